"""Ordered features of the trees that are more than a look-up of one column's code.

Each gives a row a bin, and has `shares`: how the training rows were spread over its bins.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from interplay.encoding.code_kernels import rank_numbers
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.functions import sparse_look_up
from interplay.formulas.vectors import Vector, rank, where
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import require

Operation: TypeAlias = Literal["sum", "product", "ratio", "weekday", "month", "hour"]

_DAY, _HOUR = 86_400, 3600
_MOST_DAYS = 3e6  # Past the year 9999.


def _month(seconds: Floats) -> Floats:
    days = np.nan_to_num(np.floor(seconds / _DAY)).clip(-_MOST_DAYS, _MOST_DAYS)
    months = days.astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return np.where(np.isfinite(seconds), months % 12, np.nan)


def _month_of(days: Vector) -> Vector:
    """Count in cycles of 400 years that start on 1 March, so that leap days come last."""
    day = (days + 719_468) % 146_097
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day_of_year = day - (year * 365 + year // 4 - year // 100)
    return ((day_of_year * 5 + 2) // 153 + 2) % 12


# Of a moment in UTC. Monday and January are 0; 1 January 1970 was a Thursday.
CALENDAR: dict[Operation, Callable[[Floats], Floats]] = {
    "weekday": lambda seconds: (np.floor(seconds / _DAY) + 3) % 7,
    "month": _month,
    "hour": lambda seconds: np.floor(seconds / _HOUR) % 24,
}


@dataclass(frozen=True)
class Formula:
    """Arithmetic on two binned columns a and b, or a part of one column's dates.

    A sum is ``a + factor * b``. A ratio to zero is blank, as is anything of a blank.
    """

    operation: Operation
    columns: tuple[int, ...]
    factor: float = 1.0

    def values(self, rows: Rows, schema: Schema) -> Floats:
        """Give each row's number, or NaN."""
        assert rows.numbers is not None
        a, b = (rows.numbers[:, place] for place in schema.number_places(self.columns)[[0, -1]])
        with np.errstate(all="ignore"):
            if self.operation == "sum":
                return np.asarray(a + self.factor * b)
            if self.operation == "product":
                return np.asarray(a * b)
            if self.operation == "ratio":
                return np.asarray(a / np.where(b == 0, np.nan, b))
            return CALENDAR[self.operation](a)

    def of_cells(self, cells: Cells) -> tuple[Vector, Vector]:
        """Give one row's number, and whether it is blank, as formulas."""
        numbers, is_blank = cells.numbers(self.columns), cells.are_blank(self.columns).max()
        a, b = numbers[0], numbers[len(self.columns) - 1]
        if self.operation == "sum":
            return a + b * self.factor, is_blank
        if self.operation == "product":
            return a * b, is_blank
        if self.operation == "ratio":
            is_zero = b.equals(0.0)
            return a / where(is_zero, 1.0, b), is_blank + is_zero
        seconds = a.clip(-_MOST_DAYS * _DAY, _MOST_DAYS * _DAY)
        if self.operation == "hour":
            return seconds // _HOUR % 24, is_blank
        days = seconds // _DAY
        return (days + 3) % 7 if self.operation == "weekday" else _month_of(days), is_blank

    def text(self, schema: Schema) -> str:
        """Write the formula in the table's own names."""
        a, b = (schema.columns[self.columns[place]].name for place in (0, -1))
        if self.operation in CALENDAR:
            return f"{self.operation} of {a}"
        if self.operation != "sum":
            return f"{a} {'*' if self.operation == 'product' else '/'} {b}"
        times = "" if abs(self.factor) == 1 else f"{abs(self.factor):g} * "
        return f"{a} {'+' if self.factor > 0 else '-'} {times}{b}"


@dataclass(frozen=True, eq=False)
class BinnedFormula:
    """Its bin is the number of `edges` below the formula's value, or else `blank_bin`."""

    formula: Formula
    edges: Floats
    blank_bin: int
    shares: Floats
    reads_numbers: ClassVar[bool] = True

    @property
    def columns(self) -> tuple[int, ...]:
        """The columns that it is made from."""
        return self.formula.columns

    def bins(self, rows: Rows, schema: Schema) -> Array:
        """Give each row's bin."""
        return rank_numbers(self.edges, self.formula.values(rows, schema), self.blank_bin)

    def bin_formula(self, cells: Cells) -> Vector:
        """Give one row's bin as a formula."""
        value, is_blank = self.formula.of_cells(cells)
        return where(is_blank, self.blank_bin, rank(value, self.edges))

    def text(self, schema: Schema) -> str:
        """Name the feature in the table's own names."""
        return self.formula.text(schema)

    def check_against(self, schema: Schema) -> None:
        """Refuse a feature that does not fit the schema."""
        require(
            len(self.columns) == (1 if self.formula.operation in CALENDAR else 2)
            and schema.are_binned(self.columns)
            and self.edges.ndim == 1
            and (np.diff(self.edges) > 0).all()
            and self.shares.shape == (len(self.edges) + 1,)
            and 0 <= self.blank_bin <= len(self.edges) < 255,
            "A derived input does not fit the columns.",
        )


@dataclass(frozen=True, eq=False)
class Cross:
    """A bin for each pair of two columns' codes that training showed, and `other_bin` for the rest.

    `keys` are sorted, and are those of `pair_keys`.
    """

    columns: tuple[int, int]
    keys: Integers
    key_bins: Array
    other_bin: int
    shares: Floats
    reads_numbers: ClassVar[bool] = False

    def bins(self, rows: Rows, schema: Schema) -> Array:
        """Give each row's bin."""
        return np.append(self.key_bins, np.uint8(self.other_bin))[self.places(rows)]

    def places(self, rows: Rows) -> Integers:
        """Give each row's place among the `keys`, or their number if its pair is not there."""
        keys = pair_keys(*rows.codes.dense(np.array(self.columns)))
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, len(self.keys))

    def bin_formula(self, cells: Cells) -> Vector:
        """Give one row's bin as a formula."""
        columns, pairs = list(self.columns), np.c_[self.keys >> 32, self.keys & 0xFFFFFFFF]
        sizes = cells.schema.encoder.n_values[columns] + 1
        order = np.argsort(-sizes, kind="stable")  # Many short lists hash into less room.
        first, second = (cells.by_code[columns[place]] for place in order)
        return sparse_look_up(
            first, second, sizes.max(), pairs[:, order], self.key_bins, self.other_bin
        )

    def text(self, schema: Schema) -> str:
        """Name the feature in the table's own names."""
        return " with ".join(schema.columns[index].name for index in self.columns)

    def check_against(self, schema: Schema) -> None:
        """Refuse a feature that does not fit the schema."""
        require(
            all(0 <= index < len(schema.columns) for index in self.columns)
            and self.keys.ndim == self.shares.ndim == 1
            and self.keys.size
            and (np.diff(self.keys) > 0).all()
            and self.key_bins.shape == self.keys.shape
            and self.key_bins.dtype == np.uint8
            and 0 <= self.other_bin < 255,
            "A derived input does not fit the columns.",
        )


Derived: TypeAlias = BinnedFormula | Cross


def pair_keys(first: Array, second: Array) -> Integers:
    """Give one number for each pair of codes."""
    return np.asarray(first.astype(np.int64) << 32 | second)
