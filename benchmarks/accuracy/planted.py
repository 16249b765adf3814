"""The default model on tables made to defeat it: a parity, identifiers, and small effects.

python -m benchmarks.accuracy.planted FOLDER_OF_UCI_SETS
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.accuracy.uci import MAX_ROWS, MODELS
from benchmarks.harness import peer, print_table
from benchmarks.speed.search_planted import planted

HELD_OUT = 10_000
IDENTIFIED = ("adult", "german", "magic", "nursery", "pima", "sick", "vehicle")


def held_out(name, X, y):
    """Give the log loss and the accuracy on the last rows."""
    model = MODELS[name](X).fit(X[:-HELD_OUT], y[:-HELD_OUT])
    chances = model.predict_proba(X[-HELD_OUT:])
    return log_loss(y[-HELD_OUT:], chances), np.mean(chances.argmax(axis=1) == y[-HELD_OUT:])


def parity():
    tables = [planted(30, 5, seed, 2000 + HELD_OUT) for seed in range(10)]
    for name in ["interplay", "forest", *["lightgbm"] * bool(peer("lightgbm"))]:
        scores = [held_out(name, pd.DataFrame(X), y < 0)[1] for X, y, _ in tables]
        yield name, f"{min(scores):.1%}", f"{max(scores):.1%}"


def with_identifiers(folder, name):
    """The rows are shuffled first, since some sets are sorted by class."""
    (X, y), rng = datasets.load(folder, name, MAX_ROWS), np.random.default_rng(0)
    order = rng.permutation(len(y))
    X, y = X.iloc[order].reset_index(drop=True), y[order]
    wider = X.assign(row_id=np.arange(len(y)), code=rng.integers(0, 5000, len(y)).astype(str))
    before, after = (datasets.cross_validate(MODELS["interplay"], t, y)[0] for t in (X, wider))
    return name, f"{before:.4f}", f"{after:.4f}", f"{after / before - 1:+.1%}"


def small_effects(n_rows, n_columns, seed):
    """Half the columns are numbers and half four-valued categories; each adds a little."""
    rng, shape = np.random.default_rng(seed), (n_rows + HELD_OUT, n_columns // 2)
    numbers, codes = rng.normal(size=shape), rng.integers(0, 4, shape)
    effects = rng.normal(size=(4, shape[1]))[codes, np.arange(shape[1])]
    scores = (numbers @ rng.normal(size=shape[1]) + effects.sum(axis=1)) * 2 / n_columns**0.5
    X = (
        pd.DataFrame(numbers)
        .add_prefix("n")
        .join(pd.DataFrame(codes).astype("category").add_prefix("c"))
    )
    return X, rng.random(len(X)) < expit(scores)


def additive(n_rows, n_columns):
    tables = [small_effects(n_rows, n_columns, seed) for seed in range(3)]
    losses = (np.mean([held_out(m, *t)[0] for t in tables]) for m in ("interplay", "logistic"))
    return f"{n_rows:,} rows, {n_columns} columns", *(f"{loss:.4f}" for loss in losses)


def main(folder):
    print_table(["Accuracy on a parity, 10 seeds", "Least", "Most"], parity())
    rows = (with_identifiers(folder, name) for name in IDENTIFIED)
    print_table(["Log loss", "As it is", "With two identifiers", "Change"], rows)
    rows = (additive(*shape) for shape in ((500, 40), (2000, 100), (20_000, 100)))
    print_table(["Log loss on small effects", "interplay", "logistic"], rows)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(sys.argv[1])
