"""The default classifier on long tables and on many classes. An interrupted run resumes.

    python -m benchmarks.speed.large rows [--millions 0.5 2] [--only LightGBM]
    python -m benchmarks.speed.large census FOLDER
    python -m benchmarks.speed.large parquet [--millions 2 20]
    python -m benchmarks.speed.large classes
    python -m benchmarks.speed.large threads [--millions 1]

Times are CPU seconds on one thread, but for `threads`, which needs an idle machine.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from scipy.special import expit

import interplay
from benchmarks import datasets
from benchmarks.accuracy.generated import log_odds, many_classes, two_classes
from benchmarks.harness import Journal, code_version, peer, print_table
from benchmarks.speed.scale import run_command
from interplay import InterplayClassifier

TEST_ROWS, TEST_SEED = 500_000, 1000
GROUP_ROWS, FILE_COLUMNS = 250_000, 30
PACKAGES = {"interplay": "interplay", "LightGBM": "lightgbm"}


def make_model(name):
    if name == "LightGBM":
        return peer("lightgbm").LGBMClassifier(
            n_estimators=500, num_leaves=63, n_jobs=1, verbose=-1
        )
    InterplayClassifier().fit(*two_classes(5000))  # Loads the kernels.
    return InterplayClassifier()


def log_loss(probabilities, y):
    return float(-np.log(probabilities[np.arange(len(y)), y].clip(1e-6)).mean())


def least_loss(X, y):
    return log_loss(expit(np.outer(log_odds(X), [-1, 1])), y)


def fit_and_score(model, train, test):
    start = time.process_time()
    model.fit(*train)
    seconds = time.process_time() - start
    return {"seconds": seconds, "loss": log_loss(model.predict_proba(test[0]), test[1])}


def recorded(case, name, measure):
    return Journal("large").get(f"{case}, {name} {code_version(PACKAGES[name])}", measure)


def compare(case, names, make_train, test):
    def measure(name):
        return fit_and_score(make_model(name), make_train(), test)

    results = (recorded(case, name, partial(measure, name)) for name in names)
    return [case, *("{loss:.4f} in {seconds:.0f} s".format(**result) for result in results)]


def rows(arguments):
    test = two_classes(TEST_ROWS, seed=TEST_SEED)
    print(f"The least possible log loss is {least_loss(*test):.4f}.")
    sizes = [int(1e6 * millions) for millions in arguments.millions or [0.5, 2]]
    lines = (compare(f"{n:,} rows", arguments.only, partial(two_classes, n), test) for n in sizes)
    print_table(["table", *arguments.only], lines)


def census(arguments):
    """Keep the published split, whose training rows come first."""
    X, y = datasets.load(arguments.folder, "census-income")
    X, n = X.set_axis([f"c{i}" for i in range(X.shape[1])], axis=1), 199_523
    order = np.random.default_rng(0).permutation(len(y))
    lines = [
        compare(case, arguments.only, lambda a=a: (X.iloc[a], y[a]), (X.iloc[b], y[b]))
        for case, a, b in (
            ("census-income, published split", np.arange(n), np.arange(n, len(y))),
            (
                "census-income, a random tenth held out",
                order[len(y) // 10 :],
                order[: len(y) // 10],
            ),
        )
    ]
    print_table(["table", *arguments.only], lines)


def as_table(X, **more):
    return pa.table({**{f"x{i}": column for i, column in enumerate(X.T)}, **more})


def write_parquet(path, n_rows):
    groups = (two_classes(GROUP_ROWS, FILE_COLUMNS, seed) for seed in range(n_rows // GROUP_ROWS))
    schema = as_table(np.empty((0, FILE_COLUMNS), np.float32), y=np.empty(0, np.int8)).schema
    with pa.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for X, y in groups:
            writer.write_table(as_table(X, y=y))


def parquet(arguments):
    """Time the whole ``interplay fit`` command."""
    X, y = two_classes(TEST_ROWS, FILE_COLUMNS, TEST_SEED)

    def measure(n_rows):
        with tempfile.TemporaryDirectory() as folder:
            data, path = Path(folder) / "table.parquet", Path(folder) / "model"
            # In a process of its own, since a child's peak memory starts from that of its parent.
            script = f"import {__spec__.name} as m; m.write_parquet({str(data)!r}, {n_rows})"
            subprocess.run([sys.executable, "-c", script], check=True)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            _, peak = run_command("fit", data, "-t", "y", "--set", "n_jobs=1", "-o", path)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            model = interplay.load(path)
        return {
            "seconds": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
            "peak": peak,
            "loss": log_loss(model.predict_proba(as_table(X)), y),
            "seen": model.rows_seen_["trees"],
        }

    def line(n_rows):
        found = recorded(f"{n_rows:,} rows of Parquet", "interplay", partial(measure, n_rows))
        cells = "{seen:,}", "{loss:.4f}", "{seconds:.0f} s", "{peak:.0f} MiB"
        return [f"{n_rows:,}", *(cell.format(**found) for cell in cells)]

    print(f"The least possible log loss is {least_loss(X, y):.4f}.")
    sizes = [int(1e6 * millions) for millions in arguments.millions or [2, 20]]
    print_table(["rows", "seen by the trees", "log loss", "time", "peak memory"], map(line, sizes))


def classes(arguments):
    def measure():
        model = make_model("interplay")
        found = fit_and_score(model, many_classes(9000), many_classes(20_000, seed=TEST_SEED))
        with tempfile.TemporaryDirectory() as folder:
            interplay.save(model, path := Path(folder) / "model")
            return found | {"megabytes": path.stat().st_size / 1e6}

    found = recorded("300 classes", "interplay", measure)
    print("Log loss {loss:.4f} in {seconds:.0f} s; saved in {megabytes:.1f} MB.".format(**found))


def threads(arguments):
    [millions] = arguments.millions or [1]
    train, model, seconds = two_classes(int(1e6 * millions)), make_model("interplay"), []
    for n_jobs in (1, 2):
        start = time.perf_counter()
        model.set_params(n_jobs=n_jobs).fit(*train)
        seconds.append(time.perf_counter() - start)
    one, two = seconds
    print(f"One thread {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast.")
    # Two virtual cores may be one real one. Fits that share nothing show what the machine allows.
    start, children = time.perf_counter(), []
    for _ in range(2):
        children.append(multiprocessing.Process(target=InterplayClassifier().fit, args=train))
        children[-1].start()
    for child in children:
        child.join()
    print(
        f"Two separate fits at once: {2 * one / (time.perf_counter() - start):.2f} times as fast."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    cases = {case.__name__: case for case in (rows, census, parquet, classes, threads)}
    parser.add_argument("what", choices=cases)
    parser.add_argument("folder", nargs="?", help="holds census-income.arff.gz")
    parser.add_argument("--millions", type=float, nargs="+")
    parser.add_argument("--only", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    arguments = parser.parse_args()
    cases[arguments.what](arguments)


if __name__ == "__main__":
    main()
