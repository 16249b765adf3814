"""How near A2DE comes to this CPU's popcount and load rates, and whether hot loops vectorise.

python -m benchmarks.speed.kernel_rates FOLDER_OF_UCI_SETS

A ceiling is the rate of a bare loop over arrays that fit the first-level cache. Ours is the work
that a whole call on connect-4 needs, over the time of the call or of its hot kernel alone.
"""

import math
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import numba
import numpy as np

from benchmarks.harness import best_time, print_table
from benchmarks.speed.ande import load
from interplay import AnDEClassifier, InterplayClassifier, find_coefficients, walsh_transform
from interplay.ande.counts import filling as counting
from interplay.ande.counts import kernels as count_kernels
from interplay.ande.scoring import products, sum_kernels
from interplay.combined.learners import tree_kernels
from interplay.runtime.intrinsics.bits import popcount
from interplay.spectral import walsh
from interplay.spectral.learn import beam
from interplay.spectral.search.methods import parities, transform

WORDS, REPEATS = 1024, 20_000
HOT_LOOPS = {
    count_kernels.pack_rows: "icmp eq",
    count_kernels.count_bitsets: "ctpop",
    sum_kernels.multiply_slabs: "fmul",
    sum_kernels.sum_slabs: "fadd",
    sum_kernels.accumulate: "fadd",
    tree_kernels.boost_trees: "fadd",
    parities._scan: "ctpop",
    transform._butterfly: "fadd",
    walsh._high_stages: "fsub",
    beam._score_moves: "ctpop",
}


@numba.njit
def bare_popcounts(first, second):
    total = 0
    for _ in range(REPEATS):
        for word in range(len(first)):
            total += popcount(first[word] & second[word])
        first[0] += np.uint64(1)  # Keeps the compiler from doing the inner loop only once.
    return total


@numba.njit(fastmath=True)
def bare_loads(first, second):
    total = 0.0
    for _ in range(REPEATS):
        for word in range(len(first)):
            total += first[word] + second[word]
        first[0] += 1
    return total


def ceiling(loop, dtype):
    """Give the steps of the inner loop in a nanosecond."""
    spare = np.ones(2 * WORDS + 8, dtype)
    arrays = spare[-spare.ctypes.data % 64 // 8 :][: 2 * WORDS].reshape(2, WORDS)
    return WORDS * REPEATS / best_time(lambda: loop(*arrays), 20) / 1e9


def whole_and_kernel(call, module, name):
    """Give the seconds of a call, and those that it spends in one kernel."""
    kernel, spent = getattr(module, name), []

    def timed(*arguments):
        start = time.perf_counter()
        kernel(*arguments)
        spent[-1] += time.perf_counter() - start

    with mock.patch.object(module, name, timed):
        whole = best_time(lambda: (spent.append(0), call()), 10, 5)
    return whole, min(spent)


def popcounts(call):
    """Give the number of words whose bits a fit counts."""
    with mock.patch.object(counting, "count_bitsets", wraps=counting.count_bitsets) as kernel:
        call()
    total = 0
    for (bitsets, _, _, _, tables, chosen, extents, *_), _ in kernel.call_args_list:
        cells = np.where(tables[chosen] >= 0, extents[tables[chosen]] - 1, 1).prod(axis=1)
        total += int(cells.sum()) * bitsets.shape[1]
    return total


def rates(X, y):
    model, (n_rows, n_columns) = AnDEClassifier(2), X.shape
    words = popcounts(lambda: model.fit(X, y))
    usual = [np.bincount(column).argmax() for column in X.T]
    loaded = math.comb(n_columns, 2) * (n_rows + np.count_nonzero(usual != X)) * 4 * 8
    counts = whole_and_kernel(lambda: model.fit(X, y), counting, "count_bitsets")
    scores = whole_and_kernel(lambda: model.predict_proba(X), products, "multiply_slabs")
    for name, work, most, times in (
        ("Counting: 64-bit popcounts", words, ceiling(bare_popcounts, np.uint64), counts),
        ("Scoring: bytes loaded", loaded, 16 * ceiling(bare_loads, np.float64), scores),
    ):
        ours = [work / seconds / 1e9 for seconds in times[::-1]]
        yield name, f"{most:.1f}", *(f"{rate:.1f} ({rate / most:.0%})" for rate in ours)


def vector_types(kernel, operation):
    code = "".join(kernel.inspect_llvm().values())
    lines = re.findall(rf".*\b(?:{operation})\b.*", code)
    return ", ".join(sorted(set(re.findall(r"<(\d+ x \w+)>", "".join(lines))))) or "scalar"


def call_every_kernel(X, y):
    AnDEClassifier(2).fit(X, y).predict_proba(X[:5000])
    InterplayClassifier().fit(X[:2000], y[:2000])
    for method in ("transform", "enumerate"):
        find_coefficients(X[:2000, :18] > 0, 1 - 2 * (y[:2000] > 1), method=method)
    walsh_transform(np.ones(2**20))


def main(folder):
    rows = load(Path(folder) / "connect-4.arff.gz")
    print_table(["A nanosecond", "Ceiling", "Kernel", "Whole call"], list(rates(*rows)))
    call_every_kernel(*rows)
    found = [[k.__name__, op, vector_types(k, op)] for k, op in HOT_LOOPS.items()]
    print_table(["Kernel", "Operation", "Vectors"], found)


if __name__ == "__main__":
    # A kernel from the cache keeps no code to read, so a new process compiles them all afresh.
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        os.environ["NUMBA_CACHE_DIR"] = cache
        pool.submit(main, sys.argv[1]).result()
