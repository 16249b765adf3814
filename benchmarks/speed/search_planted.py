"""Recover planted parities from 2,000 rows with 10% label noise, and time the proof on 30 inputs.

python -m benchmarks.speed.search_planted
"""

import argparse
import time
from statistics import median

import numpy as np

from benchmarks.harness import best_time, print_table
from interplay import find_coefficients

BASELINE_SECONDS = 20  # Left alone, it takes minutes.


def planted(n_inputs, order, seed, n_rows=2000, noise=0.1):
    random = np.random.default_rng(seed)
    X = random.integers(0, 2, (n_rows, n_inputs), np.uint8)
    inputs = tuple(sorted(random.choice(n_inputs, order, replace=False).tolist()))
    flips = random.random(n_rows) < noise
    return X, (-1.0) ** (X[:, inputs].sum(axis=1) + flips), inputs


def recovery(order, seeds):
    found, seconds = 0, []
    for seed in range(seeds):
        X, y, inputs = planted(100, order, seed)
        start = time.perf_counter()
        found += find_coefficients(X, y, time_limit=10).terms[0].inputs == inputs
        seconds.append(time.perf_counter() - start)
    return [order, f"{found} of {seeds}", f"{median(seconds):.2f}", f"{max(seconds):.2f}"]


def proof(order, seed):
    X, y, inputs = planted(30, order, seed)
    ours = find_coefficients(X, y)
    our_seconds = best_time(lambda: find_coefficients(X, y))
    start = time.perf_counter()
    baseline = find_coefficients(X, y, method="branch_and_bound", time_limit=BASELINE_SECONDS)
    seconds = time.perf_counter() - start
    assert ours.optimal
    assert ours.terms[0].inputs == inputs
    return seconds, our_seconds, baseline.optimal


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--proof-seeds", type=int, default=3)
    arguments = parser.parse_args()
    for method in ("auto", "branch_and_bound"):
        find_coefficients(*planted(30, 5, 0)[:2], method=method, max_work=1e8)

    rows = [recovery(order, arguments.seeds) for order in (5, 20)]
    print_table(["order, of 100 inputs", "recovered", "median s", "longest s"], rows)
    rows = []
    for order in (5, 20):
        runs = [proof(order, seed) for seed in range(arguments.proof_seeds)]
        baseline, ours, finished = np.array(runs).T
        share = f"{finished.sum():.0f} of {len(runs)}"
        rows.append([order, f"{1e3 * median(ours):.1f}", share, f"{min(baseline / ours):,.0f}"])
    header = ["auto, ms", f"B&B proofs within {BASELINE_SECONDS} s", "ratio, at least"]
    print_table(["order, of 30 inputs", *header], rows)


if __name__ == "__main__":
    main()
