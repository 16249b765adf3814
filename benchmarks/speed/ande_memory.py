"""Time and peak resident memory on wide, high-cardinality and sparse tables, one thread.

Usage: python -m benchmarks.speed.ande_memory FOLDER_OF_UCI_SETS [CASE ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from benchmarks.harness import print_table
from interplay import AnDEClassifier, read_table


def uci(folder, name):
    table = read_table(folder / f"{name}.arff.gz")
    return table.drop_columns("class"), table["class"].to_numpy()


def audiology(folder):
    return AnDEClassifier(3), *uci(folder, "audiology")


def optdigits(folder):
    return AnDEClassifier(3, max_memory="12GiB"), *uci(folder, "optdigits")


def identifiers(folder):
    """Make 100,000 rows of twenty 10-value and two 50,000-value columns, with 200 classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 200, 100_000)
    columns = {f"c{j}": (y // (j + 1) + rng.integers(0, 7, len(y))) % 10 for j in range(20)}
    texts = {name: rng.permutation(np.arange(len(y)) // 2).astype(str) for name in "ab"}
    return AnDEClassifier(), pa.table(columns | texts), y


def words(folder):
    """Make 20,000 documents of 150 words from 50,000, Zipf-distributed, with 20 topics."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 20, 20_000)
    shares = 1 / np.arange(10, 50_010)
    drawn = rng.choice(50_000, (len(y), 150), p=shares / shares.sum())
    drawn[:, :30] = (drawn[:, :30] + 2500 * y[:, None]) % 50_000
    cells = np.ones(drawn.size), (np.arange(drawn.size) // 150, drawn.ravel())
    return AnDEClassifier(max_parents=100), sparse.csr_array(cells, (len(y), 50_000)), y


def measure(case, folder):
    model, X, y = case(folder)
    start = time.perf_counter()
    model.fit(X, y)
    fitted = time.perf_counter()
    predicted = model.classes_[model.predict_proba(X).argmax(axis=1)]
    times = fitted - start, time.perf_counter() - fitted
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        case.__name__,
        *(f"{t:.1f}" for t in times),
        f"{peak:.2f}",
        f"{np.mean(predicted == y):.3f}",
    )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (audiology, optdigits, identifiers, words)}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [
            pool.submit(measure, cases[name], Path(sys.argv[1])).result()
            for name in sys.argv[2:] or cases
        ]
    print_table(["Case", "Fit, s", "Predict all rows, s", "Peak GiB", "Training accuracy"], rows)
