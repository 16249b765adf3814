"""A model that reads raw tables, without scikit-learn, whose import is most of a small job."""

from dataclasses import dataclass

import numpy as np

from interplay.base.predictor import Predictor
from interplay.base.profile import Monitor
from interplay.base.protocols import HasPredictor, Predicts
from interplay.encoding.frame import Frame
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, TableLike
from interplay.runtime.errors import InputError
from interplay.runtime.threads import thread_count


class TableModel:
    """What an estimator and a `BareModel` share: a schema, and reading tables under it."""

    schema_: Schema
    n_jobs: int | None

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def _monitor(self) -> Monitor:
        if not isinstance(self, HasPredictor):
            raise InputError("This model keeps no profile of its training rows; fit it again.")
        return self.predictor_.monitor

    def _check_fitted(self) -> None:
        """Refuse a model that has yet to be fitted."""

    def _read_frame(self, X: TableLike) -> Frame:
        """Read rows for a fitted model."""
        return self.schema_.conform(self.schema_.read_frame(X, self._threads))


@dataclass(eq=False)
class BareModel(TableModel):
    """A predictor without the estimator that fitted it."""

    predictor_: Predictor
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        self.schema_ = self.predictor_.schema

    def predict_proba(self, X: TableLike) -> Floats:
        """Give the (rows, classes) probabilities."""
        rows = self.predictor_.read(self._read_frame(X), self._threads)
        return self.predictor_.predict(rows, self._threads)

    def predict(self, X: TableLike) -> Array:
        """Give each row's most probable class, or its number."""
        answers = self.predict_proba(X)
        if not self.schema_.classes:
            return answers[:, 0]
        return np.asarray(np.take(self.schema_.classes, answers.argmax(axis=1)))

    def predict_interval(self, X: TableLike, coverage: float = 0.9) -> Floats:
        """Give (rows, 2) bounds, if the predictor has intervals."""
        rows = self.predictor_.read(self._read_frame(X), self._threads)
        return self.predictor_.predict_interval(rows, coverage, self._threads)


def check_model(model: object) -> None:
    """Refuse what is not one of our models that predict."""
    if not (isinstance(model, TableModel) and isinstance(model, Predicts)):
        kind = type(model).__name__
        raise InputError(f"The first argument must be an interplay model; got a {kind}.")


def fitted_schema(model: TableModel) -> Schema:
    """Give a model's schema, refusing one that is not ours or not fitted."""
    check_model(model)
    model._check_fitted()
    return model.schema_
