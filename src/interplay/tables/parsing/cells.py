"""One column of text, reduced to its distinct cells, and the guess at what kind of column it is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.arrays import Booleans, Integers
from interplay.tables.options import Kind
from interplay.tables.parsing import dates, numbers
from interplay.tables.parsing.categories import tidy
from interplay.tables.parsing.markers import NULL_WORDS, NUMBER_MARKERS

_FEW_VALUES = 10
_FEW_WORDS = 3
_LEADING_ROWS = 1000


@dataclass(frozen=True)
class Cells:
    """Each distinct cell once, so that it is examined once; `codes` lead from rows to `values`."""

    values: pa.Array
    codes: pa.Array

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        """Reduce a column of text, and tidy what is left."""
        # The first rows of a short vocabulary mostly show all of it, which can then come sorted.
        known = column[:_LEADING_ROWS].unique().drop_null().sort()
        if len(known) <= _LEADING_ROWS / 20:
            codes = pc.index_in(column, known).combine_chunks()
            if codes.null_count == column.null_count:
                return cls(tidy(known), codes)
        encoded = column.dictionary_encode().combine_chunks()
        return cls(tidy(encoded.dictionary.cast(pa.string())), encoded.indices)

    @cached_property
    def counts(self) -> Integers:
        """How many rows hold each value."""
        return np.bincount(self.codes.drop_null().to_numpy(), minlength=len(self.values))

    @property
    def present(self) -> Booleans:
        """Which values are not missing."""
        return self.values.is_valid().to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]

    def without(
        self, markers: tuple[str, ...] = (), *, usual: bool = False
    ) -> tuple[Self, list[str]]:
        """Make these values, and the usual markers if asked, missing; list those that were met."""
        missing = pc.is_in(self.values, pa.array(["", *markers]))
        if usual:
            lowered = pc.utf8_lower(self.values)
            missing = pc.or_(missing, pc.is_in(lowered, pa.array(NUMBER_MARKERS)))
        met = [marker for marker in self.values.filter(missing).to_pylist() if marker]
        return self.dropping(missing), met

    def dropping(self, marked: Booleans | pa.Array) -> Self:
        """Make the marked values missing."""
        return type(self)(pc.if_else(marked, None, self.values), self.codes)

    def first_row(self, among: Booleans) -> tuple[int, str]:
        """Give the first row that holds one of the marked values, and that value."""
        row = pc.index(pa.array(among).take(self.codes), True).as_py()
        return row, self.values[self.codes[max(row, 0)].as_py() or 0].as_py()


def guess_kind(cells: Cells) -> Kind:
    """Say what a column holds, once its missing markers are out. Stray cells do not sway it."""
    values, present = cells.values, cells.present
    if not numbers.matches(values, r"\d").any():
        is_boolean = numbers.matches(values, "(?i)^(true|false)$")
        return "boolean" if present.any() and (is_boolean == present).all() else "category"
    figures = is_figure(values)
    if _prevail(figures, cells):
        return "category" if _are_codes(values) else "number"
    if _prevail(dates.looks_like_date(values), cells) and not dates.are_seasons(values):
        reading = next(iter(dates.read_dates(values, None).values()))
        if 2 * np.count_nonzero(~np.isnat(reading)) > np.count_nonzero(present):
            return "date"
    if _are_durations(cells):
        return "duration"
    return "time" if _are_times(cells) else "category"


def are_words(values: Iterable[str]) -> bool:
    """Tell that tidy cells are categories whatever else the table holds.

    This spares most columns of a frame the milliseconds that Arrow takes to compile its patterns.
    """
    return not any(map(_not_a_word().fullmatch, values))


@cache
def _not_a_word() -> re.Pattern[str]:
    shapes = [*numbers.SHAPES.values(), *dates.SHAPES, "true|false", *map(re.escape, NULL_WORDS)]
    nameless = re.sub(r"\?P<\w+>", "?:", "|".join(shapes))
    return re.compile(nameless, re.IGNORECASE)


def is_figure(values: pa.Array) -> Booleans:
    """Tell which values are numbers under either decimal mark."""
    return numbers.is_number(values, ".") | numbers.is_number(values, ",")


def _are_codes(values: pa.Array) -> bool:
    """Recognise figures that name things: beside V57 and E932, zero-padded, or beyond 64 bits."""
    if np.count_nonzero(numbers.matches(values, r"^[A-Z]{1,3}\d[\d.]*$")) > _FEW_WORDS:
        return True
    if numbers.matches(values, r"\d[.,]\d").any():
        return False
    try:
        values.filter(numbers.matches(values, r"^-?\d{19,}$")).cast(pa.int64())
    except pa.ArrowInvalid:
        return True
    return bool(numbers.matches(values, r"^0\d+$").any())


def _are_durations(cells: Cells) -> bool:
    """Ask for days and a clock, or many values: "30 days" and "60 days" may be names of plans."""
    in_days = dates.looks_like_duration(cells.values)
    if not _prevail(in_days, cells):
        return False
    return bool(np.count_nonzero(in_days) > _FEW_VALUES or numbers.matches(cells.values, ":").any())


def _are_times(cells: Cells) -> bool:
    """Ask much of times of day, since scores, ratios and durations are written alike."""
    shaped = dates.looks_like_time(cells.values)
    if np.count_nonzero(shaped) <= _FEW_VALUES or not _prevail(shaped, cells):
        return False
    if (numbers.matches(cells.values, r"^\d+:\d") & ~shaped).any():
        return False
    return not np.isnat(dates.read_times(cells.values)[shaped]).any()


def _prevail(fitting: Booleans, cells: Cells) -> bool:
    """Tell whether the other values are slips, like "unknown", rather than peers, like "3+"."""
    others = cells.present & ~fitting
    if not others.any() or not fitting.any():
        return bool(fitting.any())
    fitting_rows, other_rows = cells.counts[fitting].sum(), cells.counts[others].sum()
    if other_rows <= max(1, fitting_rows / 100) and fitting_rows >= _FEW_VALUES:
        return True
    is_measure = np.count_nonzero(fitting) > _FEW_VALUES
    few_words = (
        np.count_nonzero(others) <= _FEW_WORDS and np.count_nonzero(fitting) > 3 * _FEW_VALUES
    )
    return bool(few_words or (is_measure and other_rows <= fitting_rows / 20))
