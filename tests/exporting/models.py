"""Small models of every kind, and new rows with blanks and values that they never saw."""

import warnings
from functools import cache

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from interplay import (
    AnDEClassifier,
    InterplayClassifier,
    InterplayRegressor,
    SpectralClassifier,
    SpectralRegressor,
    TANClassifier,
)

SMALL = "400kB"
MODELS = {
    "default-two": (InterplayClassifier(max_memory=SMALL), "two"),
    "default-three": (InterplayClassifier(max_memory=SMALL), "three"),
    "pairs": (InterplayClassifier(max_order=2, max_memory=SMALL), "two"),
    "curves": (InterplayClassifier(max_order=1), "three"),
    "monotone": (InterplayClassifier(monotone={"other": 1}, max_memory=SMALL), "two"),
    "updatable": (InterplayClassifier(updatable=True, max_memory=SMALL), "three"),
    "updatable-number": (InterplayRegressor(updatable=True, max_memory=SMALL), "number"),
    "regressor": (InterplayRegressor(max_memory=SMALL), "number"),
    "poisson": (InterplayRegressor(loss="poisson", max_order=1), "count"),
    "naive-bayes": (AnDEClassifier(0, smoothing="laplace"), "two"),
    "aode": (AnDEClassifier(weighting="mutual_info", missing="value"), "three"),
    "a2de": (AnDEClassifier(2, min_parent_count=150, weighting="maplmg"), "three"),
    "selective": (AnDEClassifier(select=True, combine="posterior", subsumption=3), "two"),
    "gaussian": (AnDEClassifier(numeric="gaussian", max_parents=3, subsumption=3), "three"),
    "geometric": (AnDEClassifier(combine="geometric", weighting="learned"), "three"),
    "calibrated": (AnDEClassifier(calibrate=True, smoothing="hierarchical"), "two"),
    "tan": (TANClassifier(), "three"),
    "spectral-two": (SpectralClassifier(max_terms=4, loss="squared"), "two"),
    "spectral-three": (SpectralClassifier(max_terms=6), "three"),
    "spectral-number": (SpectralRegressor(max_terms=8), "number"),
}


def draw(n_rows, seed):
    rng = np.random.default_rng(seed)
    size, other = rng.normal(size=(2, n_rows)).round(2)
    colour, visits = rng.choice(["red", "green", "bleu é"], n_rows), rng.integers(0, 5, n_rows) * 2
    day, member = rng.integers(19000, 19400, n_rows), rng.random(n_rows) < 0.4
    X = {
        "size": pa.array(size, mask=rng.random(n_rows) < 0.05),
        "other": other,
        "colour": pa.array(colour, mask=rng.random(n_rows) < 0.05),
        "is red": np.where(colour == "red", "it is", "it is not"),
        "day": day.astype("M8[D]"),
        "visits": visits,
        "member": member,
        "id": [f"row {seed}-{number}" for number in range(n_rows)],
    }
    signal = size * (2 * (colour == "red") - 1) + (day % 7 < 2) + member * (visits - 4) / 4
    signal += 2 * (size > other) + other + rng.normal(size=n_rows) / 3
    targets = {
        "two": signal > 1,
        "three": np.array(["low", "mid", "top"])[np.digitize(signal, (0, 2))],
    }
    return pa.table(X), targets | {
        "number": 1000 * signal,
        "count": rng.poisson(np.exp(signal / 3)),
    }


@cache
def fitted(name, **settings):
    (model, target), (X, targets) = MODELS[name], draw(600, 0)
    with warnings.catch_warnings(action="ignore"):
        return clone(model).set_params(**settings).fit(X, targets[target])


@cache
def new_rows():
    """Ten ordinary rows, then one for each odd cell, and last one that is all blank."""
    rows = draw(30, 1)[0].to_pylist()
    odd = [("size", 40.0), ("other", -40.0), ("colour", "puce"), ("is red", "maybe"), ("visits", 3)]
    odd += [("visits", 77), ("colour", "?"), ("other", float("nan")), *((n, None) for n in rows[0])]
    for row, (name, cell) in zip(rows[10:], odd, strict=False):
        row[name] = cell
    return pa.Table.from_pylist([*rows, dict.fromkeys(rows[0])])
