"""Scans for interactions beside ``plink1.9 --fast-epistasis boost``, on PLINK's dummy genotypes.

Run ``python -m benchmarks.speed.interactions [pairs] [threads] [memory]``. PLINK is timed as a
process, and `find_interactions` from an array in memory to its finished result.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from bed_reader import open_bed

from benchmarks.harness import best_time, print_table
from interplay import find_interactions

# Samples, variants for pairs, and variants for triples.
SIZES = ((2000, 4000, 250), (20_000, 1500, 150))


def plink(*arguments):
    subprocess.run(["plink1.9", *map(str, arguments)], check=True, capture_output=True)


def dummy(folder, n_samples, n_variants, missing=0):
    prefix = folder / "dummy"
    plink("--dummy", n_samples, n_variants, missing, "--seed", 1, "--make-bed", "--out", prefix)
    return prefix


def read(prefix, dtype="int8"):
    with open_bed(prefix.with_suffix(".bed")) as bed:
        return bed.read(dtype=dtype, order="C"), bed.pheno == "2"


def boost_time(prefix):
    options = "--allow-no-sex", "--fast-epistasis", "boost", "--threads", 1
    return best_time(lambda: plink("--bfile", prefix, *options, "--out", prefix), repeats=2)


def scan_rate(X, y, repeats=3, **settings):
    """Give the sets times samples that are tested in a second."""
    results = []
    seconds = best_time(lambda: results.append(find_interactions(X, y, **settings)), repeats)
    return results[0].n_tested * len(y) / seconds


def against_plink(folder, n_samples, n_variants, n_for_triples):
    rng, work = np.random.default_rng(0), n_variants * (n_variants - 1) / 2 * n_samples
    prefix = dummy(folder, n_samples, n_variants)
    (X, y), peer = read(prefix), work / boost_time(prefix)
    covariates = rng.normal(size=(n_samples, 5))
    confounded = covariates.sum(axis=1) / 2 + rng.logistic(size=n_samples) > 0
    adjust = range(n_variants, n_variants + 5)
    rates = {
        "pairs": scan_rate(X, y),
        "triples": scan_rate(X[:, :n_for_triples], y, order=3),
        "pairs, five covariates": scan_rate(np.c_[X, covariates], confounded, adjust=adjust),
        "pairs, a numeric target": scan_rate(X, rng.normal(size=n_samples)),
    }
    yield f"{n_samples:,}", "PLINK, pairs", f"{peer:.2g}", "1"
    for name, rate in rates.items():
        yield f"{n_samples:,}", name, f"{rate:.2g}", f"{rate / peer:.1f}"


def pairs(folder):
    rows = (row for size in SIZES for row in against_plink(folder, *size))
    print_table(["Samples", "Scan", "Sets x samples a second", "Times PLINK"], rows)


def threads(folder):
    def speed_up(n_samples, n_variants):
        X, y = read(dummy(folder, n_samples, n_variants))
        # In turns, so that both meet the same state of the machine.
        rates = [[scan_rate(X, y, repeats=1, n_jobs=n) for n in (1, 2)] for _ in range(3)]
        one, two = np.max(rates, axis=0)
        return f"{n_samples:,} x {n_variants:,}", f"{two / one:.2f}"

    sizes = (2000, 12_000), (20_000, 5000)
    print_table(["Samples x variants", "Two threads"], (speed_up(*size) for size in sizes))


def memory(folder):
    bed, start = dummy(folder, 2000, 50_000).with_suffix(".bed"), time.perf_counter()
    command = [sys.executable, "-m", "interplay", "interactions", bed, "--threads", "2"]
    subprocess.run(command, check=True, capture_output=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"\n50,000 variants, 2,000 samples: {time.perf_counter() - start:.0f} s, {peak:.0f} MiB")


if __name__ == "__main__":
    if not shutil.which("plink1.9"):
        sys.exit("skipped: plink1.9 is not installed")
    # Memory comes first: a child's peak starts from the size of the process that forked it.
    for part in memory, pairs, threads:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
