"""Encoded rows, as counting and scoring take them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from interplay.encoding.codes import Codes, DenseCodes
from interplay.encoding.dependence.units import Units
from interplay.runtime.arrays import Array, Floats, Integers


@dataclass(frozen=True)
class Rows:
    """Codes, and what else is known of each row.

    Attributes
    ----------
    classes
        Class codes, as int32; empty for rows that are only scored.
    numbers
        The (rows, binned columns) values, if some part of the model reads them.
    removed
        For leave-one-out scoring, the weight to take out of the counts for each row.
    target
        The number to learn, in place of classes.
    units
        Which training rows must be held out together; None if each may go alone.
    """

    codes: Codes
    classes: Integers = field(default_factory=lambda: np.empty(0, np.int32))
    weights: Floats | None = None
    numbers: Floats | None = None
    removed: Floats | None = None
    target: Floats | None = None
    units: Units | None = None

    def __len__(self) -> int:
        return self.codes.n_rows

    @property
    def has_whole_weights(self) -> bool:
        """Whether the counts of these rows are whole numbers."""
        return self.weights is None or bool((self.weights % 1 == 0).all())

    @property
    def frequencies(self) -> Floats:
        """The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def inflation(self) -> float:
        """How many rows' weight is worth one independent row."""
        return 1.0 if self.units is None else self.units.inflation

    @property
    def evidence(self) -> float:
        """The number of independent rows that these are worth."""
        return float(self.frequencies.sum() / self.inflation)

    def class_totals(self, n_classes: int) -> Array:
        """Add up the weight of each class."""
        return np.bincount(self.classes, self.weights, n_classes)

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        classes = self.classes[rows] if len(self.classes) else self.classes
        parts = (self.weights, self.numbers, self.removed, self.target)
        weights, numbers, removed, target = (None if p is None else p[rows] for p in parts)
        units = self.units and self.units.take(rows)
        return type(self)(self.codes.take(rows), classes, weights, numbers, removed, target, units)

    def densified(self) -> Self:
        """Spell out sparse codes; meant for a block of rows."""
        return replace(self, codes=DenseCodes(self.codes.dense()))

    def held_out(self) -> Self:
        """Mark training rows to be scored without themselves; a weight of 3 leaves two copies."""
        return replace(self, removed=np.minimum(self.frequencies, 1))

    def sample(self, limit: int, rng: np.random.RandomState) -> Self:
        """Draw about `limit` rows, by weight, so that weights act as repeated rows do."""
        if self.frequencies.sum() <= limit:
            return self
        ends = np.cumsum(self.frequencies)
        drawn = np.searchsorted(ends, (np.arange(limit) + rng.random(limit)) * (ends[-1] / limit))
        rows, repeats = np.unique(np.minimum(drawn, len(ends) - 1), return_counts=True)
        return replace(self.take(rows), weights=repeats.astype(float))
