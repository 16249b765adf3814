"""What monotone constraints cost in log loss, where the data agree with them.

python -m benchmarks.accuracy.monotone FOLDER [--seeds N] [--tables NAME ...]

FOLDER is that of `benchmarks.accuracy.modern`. The data agree with a direction if, in a model of
curves fitted to the training rows, a curve of that direction has 90% of the column's variance.
Every such column is constrained. A loss is the mean over the seeds.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from scipy.optimize import isotonic_regression
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.protocol import Table, measure
from benchmarks.harness import print_table
from interplay import InterplayClassifier
from interplay.explanation import effects

CREDIT = ("GiveMeSomeCredit", "credit_card_clients_default", "heloc", "polish_companies_bankruptcy")
AGREEMENT = 0.9


def agreed_directions(X, y):
    directions = {}
    for name, curve in effects(InterplayClassifier(max_order=1).fit(X, y)).curves.items():
        if X[name].dtype.kind not in "if":
            continue
        is_kept = (np.array(curve.labels) != "missing") & (curve.shares > 0)
        values, shares = curve.values[is_kept], curve.shares[is_kept]
        variance = shares @ (values - np.average(values, weights=shares)) ** 2
        for direction in (1, -1):
            nearest = isotonic_regression(values, weights=shares, increasing=direction > 0).x
            if shares @ (values - nearest) ** 2 < (1 - AGREEMENT) * variance:
                directions[name] = direction
    return directions


def mean_loss(table, n_seeds, **settings):
    def loss(seed):
        return measure(lambda _: InterplayClassifier(random_state=seed, **settings), table)["loss"]

    return np.mean([loss(seed) for seed in range(n_seeds)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tables", nargs="+", default=CREDIT)
    arguments = parser.parse_args()
    lines = []
    for name in arguments.tables:
        table = Table.read(next(arguments.folder.glob(f"*/{name}.parquet")))
        train, _ = next(table.splits())
        directions = agreed_directions(table.X.iloc[train], table.y[train])
        line = [name, f"{len(directions)} of {table.X.shape[1]}"]
        for max_order in (None, 2):
            free, bound = (
                mean_loss(table, arguments.seeds, max_order=max_order, monotone=monotone)
                for monotone in (None, directions)
            )
            line += [f"{free:.4f}", f"{bound / free - 1:+.2%}"]
        lines.append(line)
    print_table(["Table", "Constrained", "Log loss", "Cost", "With `max_order=2`", "Cost"], lines)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
