"""How a model is scored on one of the modern tables.

The rows are shuffled and cut to 15,000, and row i is in fold i mod 3. Fold 0 is scored, or all
three in a table of at most 3,000 rows. Times are CPU seconds on one thread, summed over the folds.
"""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

MAX_ROWS = 15_000
SMALL_ROWS = 3000
MOST_CLASSES = 8
# The target of this table takes seven whole values, but its source poses it as a regression.
_SCALES = {"wine_quality"}


@dataclass(frozen=True)
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    has_classes: bool
    repeated_share: float

    @classmethod
    def read(cls, path: Path):
        X = pd.read_parquet(path)
        y = X.pop("target")
        repeated_share = float(X.duplicated().mean())
        has_classes = y.nunique() <= MOST_CLASSES and path.stem not in _SCALES
        y = np.unique(y, return_inverse=True)[1] if has_classes else y.to_numpy(float)
        rows = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
        X = X.iloc[rows].reset_index(drop=True)
        return cls(path.stem, X, y[rows], has_classes, repeated_share)

    def splits(self):
        folds = np.arange(len(self.y)) % 3
        for fold in range(3 if len(self.y) <= SMALL_ROWS else 1):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def measure(make, table):
    """Give the loss and the times of `make(has_classes)`. A first prediction counts as fitting."""
    losses, covered, fit_time, predict_time = [], [], 0.0, 0.0
    for train, test in table.splits():
        model, rows, later = make(table.has_classes), table.X.iloc[train], table.X.iloc[test]
        predict, y = model.predict_proba if table.has_classes else model.predict, table.y[test]
        start = time.process_time()
        model.fit(rows, table.y[train])
        predict(rows.iloc[:1])
        fitted = time.process_time()
        predicted = predict(later)
        fit_time += fitted - start
        predict_time += time.process_time() - fitted
        if table.has_classes:
            chances = (predicted * (model.classes_ == y[:, None])).sum(axis=1)
            losses.append(-np.log(chances.clip(1e-6)).mean())
        else:
            losses.append(np.sqrt(np.mean((predicted - y) ** 2)))
        if hasattr(model, "predict_interval"):
            low, high = model.predict_interval(later).T
            covered.append(np.mean((low <= y) & (y <= high)))
    coverage = float(np.mean(covered)) if covered else None
    loss = float(np.mean(losses))
    return {"loss": loss, "fit": fit_time, "predict": predict_time, "coverage": coverage}
