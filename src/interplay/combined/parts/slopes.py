"""Straight lines in numbers themselves, which go on where the bins end."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.vectors import Vector, constant, where
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.errors import require


@dataclass(frozen=True, eq=False)
class Slopes:
    """Each of some binned `columns` adds ``slope * (clip(x, low, high) - centre)`` to a number.

    A centre is the mean in training, and a blank adds nothing.
    """

    columns: Integers
    lows: Floats
    highs: Floats
    centres: Floats
    slopes: Floats
    reads_numbers: ClassVar[bool] = True

    def addends(self, rows: Rows, schema: Schema) -> Floats:
        """Give what each of its columns adds, as (rows, columns)."""
        assert rows.numbers is not None
        numbers = rows.numbers[:, schema.number_places(self.columns)].clip(self.lows, self.highs)
        numbers -= self.centres
        numbers[np.isnan(numbers)] = 0
        return np.asarray(numbers * self.slopes)

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, 1) sums."""
        return np.asarray(self.addends(rows, schema).sum(axis=1, keepdims=True))

    def scaled(self, weights: Floats) -> Self:
        """Multiply the scores by the one weight that the blend gives this part."""
        return replace(self, slopes=self.slopes * weights.item())

    def plus(self, other: Self) -> Self:
        """Add other slopes of the same lines."""
        return replace(self, slopes=self.slopes + other.slopes)

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        if not len(self.columns):
            return constant(0.0)
        offsets = cells.numbers(self.columns).clip(self.lows, self.highs) - self.centres
        return where(cells.are_blank(self.columns), 0.0, offsets * self.slopes).sum()

    def check_against(self, schema: Schema) -> None:
        """Refuse slopes that do not fit the schema."""
        arrays = self.lows, self.highs, self.centres, self.slopes
        require(
            self.columns.ndim == 1
            and schema.are_binned(self.columns.tolist())
            and not schema.classes
            and all(a.shape == self.columns.shape and np.isfinite(a).all() for a in arrays),
            "The slopes do not fit the columns.",
        )
