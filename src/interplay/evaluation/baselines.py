"""The simple models that any other has to beat, made to take raw tables."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from interplay.encoding.codes import DenseCodes
from interplay.encoding.dependence.units import Units
from interplay.encoding.frame import Frame, SparseFrame, read_frame
from interplay.encoding.schema import Schema
from interplay.evaluation.metrics import Outcomes, in_classes
from interplay.evaluation.splits import Split, random_folds
from interplay.runtime.arrays import Array, Floats, TableLike

_FARTHEST = 1e3  # In standard deviations; it keeps one wild cell from deciding a score.
_RIDGES = 10.0 ** np.arange(4, -3, -1)
_INNER_FOLDS = 3
_ENOUGH_HELD_OUT = 2000  # So many rows choose a ridge well enough, without the other folds.


def baselines(for_classes: bool) -> dict[str, Any]:
    """Give a constant model and a linear one, by name."""
    if for_classes:
        return {"base rate": Constant(True), "logistic regression": Linear(True)}
    return {"mean": Constant(False), "ridge regression": Linear(False)}


class _Baseline(BaseEstimator):
    """A scikit-learn model that takes a `Frame`, and is told which rows depend on which."""

    model_: Any

    def __init__(self, for_classes: bool) -> None:
        self.for_classes = for_classes

    @property
    def classes_(self) -> Array:
        return np.asarray(self.model_.classes_)

    def predict(self, X: Frame) -> Array:
        return np.asarray(self.model_.predict(self._inputs(X)))

    def predict_proba(self, X: Frame) -> Floats:
        return np.asarray(self.model_.predict_proba(self._inputs(X)))

    def _inputs(self, X: Frame) -> Any:
        return np.zeros((X.shape[0], 1))


class Constant(_Baseline):
    """The base rate, or the mean."""

    def fit(self, X: Frame, y: Array, sample_weight: Floats | None = None) -> Self:
        """Learn from the target alone."""
        model = DummyClassifier() if self.for_classes else DummyRegressor()
        self.model_ = model.fit(self._inputs(X), y, sample_weight=sample_weight)
        return self


class Linear(_Baseline):
    """Logistic or linear regression, with the ridge that does best on held-out training rows."""

    def fit(self, X: Frame, y: Array, units: Units, sample_weight: Floats | None = None) -> Self:
        """Weaken the ridge while the inner folds' loss falls, and then fit to every row."""
        self._design = _Design().fit(X)
        inputs, weights = (
            self._inputs(X),
            np.ones(len(y)) if sample_weight is None else sample_weight,
        )
        truth = np.unique(y, return_inverse=True)[1] if self.for_classes else y
        paths = [
            self._losses(inputs, truth, split, units.inflation)
            for split in self._inner_splits(truth, weights, units)
        ]
        self.ridge_, least = 1.0, np.inf
        for ridge, losses in zip(_RIDGES, zip(*paths, strict=True), strict=False):
            if sum(losses) > 1.01 * least:
                break
            if sum(losses) < least:
                self.ridge_, least = ridge, sum(losses)
        self.model_ = self._with_ridge(self._model(), self.ridge_)
        self.model_.fit(inputs, y, sample_weight=weights / units.inflation)
        return self

    def _inner_splits(self, truth: Array, weights: Floats, units: Units) -> list[Split]:
        if units.count < _INNER_FOLDS:
            return []
        strata = truth if self.for_classes else np.zeros(len(truth), int)
        splits = random_folds(strata, weights, units, _INNER_FOLDS, np.random.RandomState(0))
        splits = [
            own for own in splits if own.tested.any() and len(set(truth[own.trained > 0])) > 1
        ]
        return splits[:1] if units.count > _INNER_FOLDS * _ENOUGH_HELD_OUT else splits

    def _losses(self, inputs: Any, truth: Array, split: Split, inflation: float) -> Iterator[float]:
        """Yield a split's total held-out loss under each ridge in turn."""
        train, test, model = (
            np.flatnonzero(split.trained),
            np.flatnonzero(split.tested),
            self._model(),
        )
        for ridge in _RIDGES:
            self._with_ridge(model, ridge)
            model.fit(inputs[train], truth[train], sample_weight=split.trained[train] / inflation)
            if self.for_classes:
                chances = model.predict_proba(inputs[test])
                chances = in_classes(chances, model.classes_, range(truth.max() + 1))
                losses = Outcomes(truth[test], chances, split.tested[test]).log_losses()
            else:
                losses = (model.predict(inputs[test]) - truth[test]) ** 2
            yield float(losses @ split.tested[test])

    def _model(self) -> Any:
        return LogisticRegression(max_iter=300, warm_start=True) if self.for_classes else Ridge()

    def _with_ridge(self, model: Any, ridge: float) -> Any:
        return model.set_params(C=1 / ridge) if self.for_classes else model.set_params(alpha=ridge)

    def _inputs(self, X: Frame) -> Any:
        return self._design.transform(X)


class _Design:
    """One-hot categories and standardised numbers, with a missing number at its mean."""

    def fit(self, X: TableLike) -> Self:
        frame = read_frame(X)
        if not isinstance(frame, SparseFrame):
            self.schema_ = Schema.infer(frame)
            numbers = np.ma.masked_invalid(self._numbers(frame))
            self._means = numbers.mean(axis=0).filled(0)
            self._scales = np.ma.masked_equal(numbers.std(axis=0), 0).filled(1)
        return self

    def transform(self, X: TableLike) -> Any:
        frame = read_frame(X)
        if isinstance(frame, SparseFrame):
            matrix = frame.matrix.tocsr(copy=True)
            matrix.data[~np.isfinite(matrix.data)] = 0
            return matrix
        encoder = self.schema_.encoder
        numbers = np.nan_to_num((self._numbers(frame) - self._means) / self._scales)
        codes = self.schema_.encode(frame, quiet=True).dense(np.flatnonzero(~encoder.is_binned))
        first_code = np.append(0, np.cumsum(encoder.n_values[~encoder.is_binned] + 1))
        parts = numbers.clip(-_FARTHEST, _FARTHEST), DenseCodes(codes).indicators(first_code)
        return sparse.hstack(parts, format="csr", dtype=float) if len(codes) else parts[0]

    def _numbers(self, frame: Frame) -> Floats:
        columns = np.flatnonzero(self.schema_.encoder.is_binned).tolist()
        numbers = [self.schema_.numbers(frame, index) for index in columns]
        return np.array(numbers).reshape(len(columns), frame.shape[0]).T
