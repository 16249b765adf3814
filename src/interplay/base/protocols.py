"""What a model can do beyond `fit`, declared so that streaming and the commands need not guess."""

from typing import Protocol, Self, runtime_checkable

from interplay.base.predictor import Predictor
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, TableLike, VectorLike


@runtime_checkable
class Predicts(Protocol):
    """It gives a class or a number for each row; a transformer does not."""

    def predict(self, X: TableLike) -> Array:
        """Give each row's prediction."""


@runtime_checkable
class HasPredictor(Protocol):
    """It is fitted, and all that it predicts from is one `Predictor`."""

    @property
    def predictor_(self) -> Predictor:
        """The model as plain data."""


@runtime_checkable
class Updatable(Protocol):
    """It can take more rows, give rows back, and take in another model of its kind."""

    def partial_fit(self, X: TableLike, y: VectorLike, *, sample_weight: VectorLike = None) -> Self:
        """Learn from more rows."""

    def forget(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> Self:
        """Unlearn rows."""

    def merge(self, other: Self) -> Self:
        """Add what another model has learned."""


class Counter(Updatable, Protocol):
    """An `Updatable` that is nothing but counts, so that batches add up exactly."""

    @property
    def schema_(self) -> Schema:
        """The categories, bins and classes under which it counts."""


@runtime_checkable
class Recountable(Protocol):
    """Once fitted to a sample, it can take the counts of the whole table."""

    def make_counter(self) -> Counter:
        """Give an unfitted model that counts as this one did, with its `schema` fixed."""

    def adopt_counts(self, counter: Counter) -> None:
        """Take the counts of such a model in place of those of the sample."""
