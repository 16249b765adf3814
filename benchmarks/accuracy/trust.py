"""What the checks on a table cost, how often drift warns for nothing, and how intervals cover.

python -m benchmarks.accuracy.trust FOLDER

FOLDER is that of `benchmarks.accuracy.modern`.
"""

import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.modern import MANY_REPEATS, geometric_mean, ours, read_tables, warm_up
from benchmarks.accuracy.protocol import measure
from benchmarks.harness import print_table
from interplay.combined import estimator
from interplay.encoding.dependence.units import Units
from interplay.evaluation import drift

N_SPLITS = 200
MOST_SCORED = 5000


def unchecked(table):
    """Measure a model that looks for no dependent rows and no leaks, and keeps no profile."""
    with (
        patch.object(estimator, "find_units", lambda own, *_: Units.apart(own.frame.shape[0])),
        patch.object(estimator, "warn_of_leaks", lambda *_: None),
        patch.object(estimator.Profile, "of", lambda *_: None),
    ):
        return measure(ours, table)


def cost(title, tables):
    runs = [(measure(ours, table), unchecked(table)) for table in tables]
    loss = geometric_mean([checked["loss"] / plain["loss"] for checked, plain in runs])
    fit = sum(checked["fit"] for checked, _ in runs) / sum(plain["fit"] for _, plain in runs)
    return title, len(tables), f"{loss:.4f}", f"{fit:.3f}"


def false_alarms(table, rng):
    """Tell whether `predict` and `drift` warn of random rows that were held out of training."""
    rows = rng.permutation(len(table.y))
    n_scored = min(round(MOST_SCORED ** rng.random()), len(rows) // 2)
    later, train = table.X.iloc[rows[:n_scored]], rows[n_scored:]
    model = ours(table.has_classes, max_order=1).fit(table.X.iloc[train], table.y[train])
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(later)
    warned = any("differ grossly" in str(warning.message) for warning in caught)
    return warned, bool(drift(model, later).changed)


def coverage_by_fifth(table):
    train, test = next(table.splits())
    model, later = ours(False).fit(table.X.iloc[train], table.y[train]), table.X.iloc[test]
    low, high = model.predict_interval(later).T
    is_covered = (low <= table.y[test]) & (table.y[test] <= high)
    fifths = np.array_split(np.argsort(model.predict(later)), 5)
    return table.name, *(f"{is_covered[fifth].mean():.1%}" for fifth in fifths)


def main(folder):
    tables = read_tables(folder / "tune") + read_tables(folder / "report")
    warm_up("interplay", folder)
    classes = [table for table in tables if table.has_classes]
    rows = [
        cost("Under 10% repeated rows", [t for t in classes if t.repeated_share < MANY_REPEATS]),
        cost("The rest", [t for t in classes if t.repeated_share >= MANY_REPEATS]),
    ]
    print_table(["With the checks, over without", "Class tables", "Log loss", "Fit time"], rows)

    rng = np.random.default_rng(0)
    alarms = np.sum([false_alarms(tables[n % len(tables)], rng) for n in range(N_SPLITS)], axis=0)
    print_table(["Random splits", "predict warns", "drift warns"], [[N_SPLITS, *alarms]])

    rows = [coverage_by_fifth(table) for table in tables if table.name == "diamonds"]
    print_table(["90% interval, by prediction", "Lowest fifth", "2", "3", "4", "Highest"], rows)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(Path(sys.argv[1]))
