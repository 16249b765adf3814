"""Time `auto` against `branch_and_bound` over eight rounds of the paper's boosting.

python -m benchmarks.speed.search_rounds FOLDER_OF_NINE_SETS
"""

import argparse
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.harness import best_time, print_table
from benchmarks.papers.drake_ventura import paper_encoding
from interplay import find_coefficients

ROUNDS = 8


def timed(X, residual, method, time_limit):
    def search():
        return find_coefficients(X, residual, min_order=0, method=method, time_limit=time_limit)

    start = time.perf_counter()
    result = search()
    seconds = time.perf_counter() - start
    return result, best_time(search, repeats=3) if seconds < 0.2 else seconds


def boost(X, residual, time_limit):
    """Give the seconds of both methods, and the baseline's nodes, until it first fails a proof."""
    for _ in range(ROUNDS):
        ours, our_seconds = timed(X, residual, "auto", None)
        baseline, baseline_seconds = timed(X, residual, "branch_and_bound", time_limit)
        (term,) = ours.terms
        if not baseline.optimal:
            return
        assert ours.optimal
        assert np.isclose(abs(term.coefficient), abs(baseline.terms[0].coefficient), 1e-9, 0)
        yield our_seconds, baseline_seconds, baseline.nodes_expanded
        residual = residual - term.coefficient * (-1.0) ** X[:, term.inputs].sum(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time-limit", type=float, default=60, help="for the baseline, a round")
    parser.add_argument("--sets", nargs="*", default=["*"])
    arguments = parser.parse_args()
    warm_up = np.random.default_rng(0).integers(0, 2, (200, 25))
    for method in ("auto", "branch_and_bound"):
        find_coefficients(warm_up[:, 1:], warm_up[:, 0], center=True, method=method, max_work=1e8)

    rows, ratios = [], []
    for path in sorted(p for name in arguments.sets for p in arguments.folder.glob(f"{name}.arff")):
        X, y = paper_encoding(path)
        if not (rounds := list(boost(X, y, arguments.time_limit))):
            rows.append([path.stem, X.shape[1], 0, *[""] * 4])
            continue
        ours, baseline, nodes = np.array(rounds).T
        ratios += list(baseline / ours)
        seconds = f"{baseline.sum():.3g}", f"{ours.sum():.3g}"
        ratio = f"{geometric_mean(baseline / ours):.1f}"
        rows.append([path.stem, X.shape[1], len(ours), f"{nodes.sum():,.0f}", *seconds, ratio])
    header = ["set", "inputs", "rounds", "B&B nodes", "B&B s", "auto s", "geometric mean ratio"]
    print_table(header, rows)
    print(f"\nauto is {geometric_mean(ratios):.1f} times as fast, over {len(ratios)} rounds")


if __name__ == "__main__":
    main()
