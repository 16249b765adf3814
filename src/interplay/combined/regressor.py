"""The default model for a number."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from interplay.base.estimator import TableRegressor, atomic, noted
from interplay.combined.constraints import Constraints, Monotone
from interplay.combined.ensemble import fit_numbers
from interplay.combined.estimator import DefaultModel
from interplay.combined.large.table import sample_and_table
from interplay.combined.updating.estimator import if_updatable
from interplay.encoding.inference import Categorical
from interplay.encoding.schema import Schema
from interplay.encoding.targets import warn_of_outlier
from interplay.losses import Poisson, Squared
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.blas import one_blas_thread
from interplay.runtime.errors import check_choice, require
from interplay.runtime.seeds import read_seed

_LOSSES = {"squared": Squared, "poisson": Poisson}
_LARGEST_TARGET = 1e150  # Squares must not overflow.
_LARGEST_COUNT = 1e12  # The Poisson loss is in single precision.


class InterplayRegressor(TableRegressor, DefaultModel):
    """Predictions of a number, with intervals, from a raw table and with nothing to tune.

    It fits straight lines, smooth curves and boosted oblivious trees, and blends them by their
    held-out predictions. A search of the residual adds any XOR, AND or OR term that they missed.

    Parameters
    ----------
    loss : {"squared", "poisson"}
        Both predict the mean. Under "poisson", for counts and amounts of at least zero, effects
        multiply and predictions are above zero.
    max_order, monotone, updatable
        As for `InterplayClassifier`.
    categorical, schema, time_limit, max_memory, n_jobs, random_state
        As for `InterplayClassifier`.

    Attributes
    ----------
    schema_, terms_, left_out_, rows_seen_
        As for `InterplayClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(1, 10, (2000, 3))
    >>> model = InterplayRegressor().fit(X, X[:, 0] * X[:, 1] + rng.normal(size=2000))
    >>> model.predict([[4, 5, 6]]).round()
    array([20.])
    >>> model.predict_interval([[4, 5, 6]], coverage=0.9).round()
    array([[18., 22.]])
    """

    def __init__(
        self,
        *,
        loss: str = "squared",
        max_order: int | None = None,
        monotone: Monotone = None,
        updatable: bool = False,
        categorical: Categorical = "auto",
        schema: Schema | None = None,
        time_limit: float | None = None,
        max_memory: str | int = "2GiB",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.max_order = max_order
        self.monotone = monotone
        self.updatable = updatable
        self.categorical = categorical
        self.schema = schema
        self.time_limit = time_limit
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    @atomic
    @noted
    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Learn from a table and its numbers.

        `groups` names each row's person or site, whose rows are then always held out together.
        """
        limits, seed = self._limits(), read_seed(self.random_state)
        X, table = sample_and_table(X)
        examples = self._take_training(X, y, sample_weight, groups)
        target = self._checked(examples.numbers())
        schema, rows = self._encode(replace(examples, target=None))
        schema = replace(schema, classes=()) if schema.classes else schema
        constraints = Constraints.read(self.max_order, self.monotone, schema)
        schema, rows = self._screen(schema, replace(rows, target=target), examples.as_quantity())
        rows = self._with_numbers(rows, schema, examples)
        make_loss = _LOSSES[self.loss]
        with one_blas_thread():
            predictor = fit_numbers(rows, schema, make_loss, constraints, limits, seed, table)
        self.predictor_ = self._finished(predictor, rows, examples)
        warn_of_outlier(target, examples.weights)
        return self

    @if_updatable
    def partial_fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Fit again with these rows added, exactly as if they had been there from the start."""
        return self._add(X, y, sample_weight, groups)

    def predict(self, X: TableLike) -> Floats:
        """Give each row's expected number."""
        return self._predict(X)[:, 0]

    def predict_interval(self, X: TableLike, coverage: float = 0.9) -> Floats:
        """Give (rows, 2) bounds between which this share of new rows' numbers should fall.

        They come from held-out errors, and are wider where those were larger.
        """
        rows = self._read_rows(X)
        return self.predictor_.predict_interval(rows, coverage, self._threads)

    def _checked(self, target: Floats) -> Floats:
        check_choice("loss", self.loss, _LOSSES)
        limit = _LARGEST_COUNT if self.loss == "poisson" else _LARGEST_TARGET
        require(np.abs(target).max() < limit, f"y must be under {limit:g} in size; rescale it.")
        require(
            self.loss != "poisson" or (target.min() >= 0 and target.any()),
            "The Poisson loss needs a y that is never negative and not all zero; its least value "
            f"is {target.min():g}.",
        )
        return target

    def _check_state(self) -> None:
        super()._check_state()
        require(not self.schema_.classes, "The classes do not fit the model.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags
