"""The methods that `updatable=True` gives to both default models."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.metaestimators import available_if

from interplay.base.estimator import TableEstimator
from interplay.combined.updating.cases import Cases, read_cases
from interplay.combined.updating.kept import KeptRows
from interplay.encoding.targets import Examples
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.errors import InputError, listing, require

# Shards may well differ in these, which say how to fit rather than what.
_OWN_SETTINGS = ("max_memory", "n_jobs", "random_state", "time_limit")
_Method = TypeVar("_Method")


def keeps_rows(estimator: object) -> bool:
    """Tell whether this is a default model with `updatable=True`."""
    return isinstance(estimator, RowKeepingModel) and bool(estimator.updatable)


def _check_updatable(model: object) -> bool:
    if not keeps_rows(model):
        raise AttributeError("Only a model with updatable=True has this method.")
    return True


def if_updatable(method: _Method) -> _Method:
    """Hide a method unless the model is updatable, so that `hasattr` tells the truth."""
    return cast(_Method, available_if(_check_updatable)(method))


class RowKeepingModel(TableEstimator):
    """Base of models whose `fit` starts with `_take_training`, and so takes `KeptRows` as its X."""

    kept_rows_: KeptRows | None = None
    _is_deferring = False

    @if_updatable
    def forget(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Fit again without these rows, given with the labels, weights and groups that they had.

        A batch with a row that was never learned is refused.
        """
        return self._refit(self._kept.minus(*self._read_batch(X, y, sample_weight, groups)))

    @if_updatable
    def merge(self, other: Self) -> Self:
        """Fit again with the rows of another model, which has the same columns and settings."""
        require(
            type(other) is type(self),
            f"{type(self).__name__} cannot merge with {type(other).__name__}.",
        )
        kept, added = self._kept, other._kept
        ours, theirs = self.get_params(deep=False), other.get_params(deep=False)
        unlike = [
            k for k in ours if k not in _OWN_SETTINGS and not np.array_equal(ours[k], theirs[k])
        ]
        require(not unlike, f"The models differ in {listing(unlike)}. Fit both alike.")
        names, other_names = self.schema_.names, other.schema_.names
        require(
            names == other_names,
            f"One has the columns {listing(names, 8)}, and the other {listing(other_names, 8)}.",
        )
        return self._refit(kept.merged(added))

    def without_rows(self) -> Self:
        """Give a copy that predicts alike, but holds no training rows and so is not updatable."""
        self._check_fitted()
        bare = copy.copy(self)
        bare.updatable, bare.kept_rows_ = False, None
        return bare

    def _add(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike, groups: VectorLike
    ) -> Self:
        if not self.__sklearn_is_fitted__():
            self.fit(X, y, sample_weight, groups)
            return self
        return self._refit(self._kept.plus(*self._read_batch(X, y, sample_weight, groups)))

    def _refit(self, rows: KeptRows) -> Self:
        if self._is_deferring:
            self.kept_rows_ = rows
        else:
            self.fit(rows, None)
        return self

    def _take_training(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike, groups: VectorLike
    ) -> Examples:
        """Read the rows to fit to. An updatable model keeps them, and fits to what it has kept."""
        require(
            isinstance(self.updatable, bool | np.bool_),
            f"updatable must be True or False; got {self.updatable!r}.",
        )
        if not self.updatable:
            self.kept_rows_ = None
            return self._read_training(X, y, sample_weight, groups)
        has_classes = is_classifier(self)
        if not isinstance(X, KeptRows):
            X = KeptRows.of(*read_cases(X, y, sample_weight, groups, has_classes=has_classes))
        self.kept_rows_ = X
        return self._typed(X.examples(has_classes=has_classes))

    def _read_batch(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike, groups: VectorLike
    ) -> tuple[Cases, Floats]:
        frame = self._read_untyped(X)
        self.schema_.check_columns(frame)
        return read_cases(frame, y, sample_weight, groups, has_classes=is_classifier(self))

    @property
    def _kept(self) -> KeptRows:
        self._check_fitted()
        if self.kept_rows_ is None:
            raise InputError("A model without its rows cannot change. Fit it with updatable=True.")
        return self.kept_rows_


@contextmanager
def refitting_once(model: Any) -> Iterator[None]:
    """Let the changes within a block wait for one fit at its end. Counts need no such fit."""
    if not keeps_rows(model):
        yield
        return
    before, model._is_deferring = model._kept, True
    try:
        yield
        after = model._kept
    finally:
        del model._is_deferring
        model.kept_rows_ = before
    model._refit(after)


class RowGatherer(BaseEstimator):
    """Gathers the batches of a table too large to load, as a counter would, for one fit."""

    rows_: KeptRows | None = None

    def __init__(self, *, has_classes: bool) -> None:
        self.has_classes = has_classes

    def partial_fit(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike, groups: VectorLike
    ) -> Self:
        """Add a batch."""
        batch = read_cases(X, y, sample_weight, groups, has_classes=self.has_classes)
        self.rows_ = KeptRows.of(*batch) if self.rows_ is None else self.rows_.plus(*batch)
        return self

    def merge(self, other: Any) -> Self:
        """Add what another has gathered."""
        assert self.rows_ is not None
        self.rows_ = self.rows_.merged(other.rows_)
        return self
