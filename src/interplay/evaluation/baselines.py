"""The simple models that any other has to beat, made to take raw tables."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline

from interplay.encoding.codes import DenseCodes
from interplay.encoding.frame import Frame, SparseFrame, read_frame
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, TableLike, VectorLike

_FARTHEST = 1e3  # In standard deviations; it keeps one wild cell from deciding a score.


def baselines(for_classes: bool) -> dict[str, Pipeline]:
    """Give a constant model and a linear one, by name. Each takes a `Frame`."""
    models = {"mean": DummyRegressor(), "ridge regression": Ridge()}
    if for_classes:
        linear = LogisticRegression(max_iter=1000)
        models = {"base rate": DummyClassifier(), "logistic regression": linear}
    return {name: Pipeline([("design", _Design()), ("model", m)]) for name, m in models.items()}


class _Design(TransformerMixin, BaseEstimator):
    """One-hot categories and standardised numbers, with a missing number at its mean."""

    def fit(self, X: TableLike, y: VectorLike = None) -> Self:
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
            matrix = frame.matrix.copy()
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
