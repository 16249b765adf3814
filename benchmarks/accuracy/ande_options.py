"""What each option of `AnDEClassifier` does to held-out log loss and error, for AODE and A2DE.

python -m benchmarks.accuracy.ande_options FOLDER_OF_UCI_SETS

Three stratified folds of at most 3,000 rows a set. A set on which an option changes nothing is left
out of that option's row. Results are kept in benchmarks/results/, so a run resumes.
"""

import sys
import warnings
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.harness import Journal, print_table
from interplay import AnDEClassifier
from interplay.evaluation import win_draw_loss

OPTIONS = [
    {"calibrate": True},
    {"m": 8},
    {"smoothing": "laplace"},
    {"smoothing": "hierarchical"},
    {"smoothing": "hierarchical", "m": 8},
    {"min_parent_count": 30},
    {"missing": "value"},
    {"weighting": "mutual_info"},
    {"weighting": "maplmg"},
    {"weighting": "learned"},
    {"combine": "geometric"},
    {"combine": "geometric", "weighting": "learned"},
    {"subsumption": 30},
    {"select": True},
    {"max_parents": 8},
    {"max_parent_sets": 8},
    {"combine": "posterior"},
    {"numeric": "quantile"},
    {"numeric": "gaussian"},
]


def held_out(folder, name, settings):
    X, y = datasets.load(folder, name, 3000)
    return datasets.cross_validate(lambda _: AnDEClassifier(**settings), X, y, 3)


def main(folder):
    journal = Journal("ande_options")

    def measure(**settings):
        jobs = {n: partial(held_out, folder, n, settings) for n in datasets.names(folder)}
        return np.array([journal.get(f"{name} {settings}", job) for name, job in jobs.items()])

    rows = [[", ".join(f"`{k}={v!r}`" for k, v in option.items())] for option in OPTIONS]
    for n in (1, 2):
        usual = measure(n=n)
        for row, option in zip(rows, OPTIONS, strict=True):
            found = measure(n=n, **option)
            differs = np.abs(found - usual)[:, 0] > 1e-9
            loss, error = map(win_draw_loss, found[differs].T, usual[differs].T)
            change = np.median(found[differs, 0] / usual[differs, 0]) - 1
            row += [f"{loss.wins}/{loss.losses} ({change:+.1%})", f"{error.wins}/{error.losses}"]
    print_table(["Wins/losses", "AODE log loss", "AODE error", "A2DE log loss", "A2DE error"], rows)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(sys.argv[1])
