"""A row's cells, as a part's formula sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from interplay.encoding.recoding import Recoding
from interplay.encoding.schema import Schema
from interplay.formulas.vectors import Input, Vector, constant, join, look_up
from interplay.runtime.arrays import Array, Integers
from interplay.runtime.errors import InputError

Columns: TypeAlias = Integers | Sequence[int]

_LARGEST = 1e150  # Sums and products of such numbers are finite.
# A look-up costs an engine about as much, in text and in planning, as this many numbers do.
_LEAST_TABLE = 64


class TooLargeError(InputError):
    """A formula would hold more numbers than its limit."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Each column's code and number, and the `limit` on the numbers in the formula's tables."""

    schema: Schema
    by_code: tuple[Vector, ...]
    by_number: tuple[Vector, ...]
    limit: float

    @classmethod
    def of(cls, schema: Schema, limit: float) -> Self:
        """Take the cells as they come. A column without values need not be read."""
        columns = range(len(schema.columns))
        codes = tuple(
            Input(1, True, (), "code", j) if schema.columns[j].n_values else constant(0)
            for j in columns
        )
        return cls(schema, codes, tuple(Input(1, False, (), "number", j) for j in columns), limit)

    def codes(self, columns: Columns) -> Vector:
        """Give some columns' codes."""
        return join([self.by_code[j] for j in columns])

    def numbers(self, columns: Columns) -> Vector:
        """Give some binned columns' numbers, with zero for a blank."""
        return join([self.by_number[j] for j in columns]).clip(-_LARGEST, _LARGEST)

    def are_blank(self, columns: Columns) -> Vector:
        """Flag the blanks among some columns."""
        return self.codes(columns).equals(self.schema.encoder.n_values[list(columns)])

    def recoded(self, recoding: Recoding) -> Vector:
        """Give the features of a recoding."""
        tables = [recoding.table_of(feature) for feature in range(len(recoding))]
        return look_up(tables, self.codes(recoding.columns))


def table_cost(lines: Array | int, n_outputs: int) -> float:
    """Say what tables of so many lines count for against a formula's limit."""
    return float(np.maximum(lines, _LEAST_TABLE).sum() * n_outputs)
