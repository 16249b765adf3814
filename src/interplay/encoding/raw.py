"""One column of user data, whatever library it came from, as `Numbers` or as `Labels`."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.encoding.units import Unit, format_moment, seconds_of
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import InputError
from interplay.tables.arrow_types import from_decimals, plain_column
from interplay.tables.parsing.column_type import ColumnType

Value: TypeAlias = str | bool | int | float

_EXACT_IN_FLOAT = 2**53
_INT64 = range(-(2**63), 2**63)  # Beyond it, a whole number is a code, and is kept as text.


@dataclass(frozen=True)
class Numbers:
    """Floats with NaN for missing, or integers that are too large for floats to tell apart."""

    values: Array
    unit: Unit = "number"
    reading: ColumnType = field(default_factory=ColumnType)

    @property
    def is_moment(self) -> bool:
        """Whether these are dates or times of day, rather than amounts."""
        return self.unit in ("date", "time")

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        return replace(self, values=self.values[rows])

    def as_labels(self) -> "Labels":
        """Read each distinct number as a category."""
        known = ~np.isnan(self.values)
        distinct, inverse = np.unique(self.values[known], return_inverse=True)
        indices = np.full(len(known), -1, np.int32)
        indices[known] = inverse
        name = partial(format_moment, unit=self.unit) if self.is_moment else plain_number
        return Labels(indices, [name(number) for number in distinct.tolist()])


@dataclass(frozen=True)
class Labels:
    """Categorical cells as indices into `levels`, with -1 for missing.

    Levels count as values of the column, even where no row has them, only if `declared`. If the
    table held plain text, and so `is_untyped`, they may yet turn out to be numbers or dates.
    """

    indices: Integers
    levels: list[Value]
    declared: bool = False
    is_untyped: bool = False
    reading: ColumnType = field(default_factory=ColumnType)

    @property
    def has_text(self) -> bool:
        """Whether any level is text."""
        return any(isinstance(level, str) for level in self.levels)

    @property
    def are_integers(self) -> bool:
        """Whether the levels are all integers, as are long ones beside a blank."""
        return all(type(level) is int and level in _INT64 for level in self.levels)

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        return replace(self, indices=self.indices[rows])

    def as_labels(self) -> Self:
        """Give the column itself, as `Numbers.as_labels` gives its conversion."""
        return self

    def renamed(self, levels: Sequence[Value | None]) -> Self:
        """Give each level a new value, which others may share, or None to make it missing."""
        if levels == self.levels and not self.declared:
            return replace(self, is_untyped=False)
        index: dict[Value, int] = {}
        codes = [-1 if level is None else index.setdefault(level, len(index)) for level in levels]
        indices = np.array([*codes, -1], np.int32)[self.indices]
        return replace(self, indices=indices, levels=list(index), is_untyped=False)

    def met(self) -> list[Value]:
        """List the levels that some row has, sorted."""
        present = np.zeros(len(self.levels) + 1, bool)
        present[self.indices] = True
        return sorted({self.levels[i] for i in np.flatnonzero(present[:-1])}, key=value_order)

    def value_set(self) -> list[Value]:
        """List the declared levels in their own order, or else those met."""
        return list(dict.fromkeys(self.levels)) if self.declared else self.met()


RawColumn: TypeAlias = Numbers | Labels


def value_order(value: Value) -> tuple[bool, Any]:
    """Sort key that puts numbers before text."""
    return isinstance(value, str), value


def sortable(column: RawColumn) -> Array:
    """Give numbers that sort as the cells do, and are NaN where those are missing."""
    if isinstance(column, Numbers):
        return column.values
    rank = {level: r for r, level in enumerate(sorted(set(column.levels), key=value_order))}
    return np.asarray(np.array([*map(rank.get, column.levels), np.nan], float)[column.indices])


def plain_number(number: float) -> Value:
    """Turn 3.0 into 3, so that a whole number prints alike however it was stored."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def from_numpy(cells: Array) -> RawColumn:
    """Read a one-dimensional array of any dtype."""
    kind = cells.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported; pass real and imaginary parts as columns.")
    if kind == "b":
        return Labels(cells.astype(np.int8), [False, True])
    if kind in "iu" and cells.size and max(-int(cells.min()), int(cells.max())) > _EXACT_IN_FLOAT:
        return Numbers(cells) if int(cells.max()) in _INT64 else from_objects(cells.tolist())
    if kind in "iuf":
        return Numbers(np.ascontiguousarray(cells, np.float64))
    if kind in "mM":
        return Numbers(_seconds(cells), "date" if kind == "M" else "duration")
    try:
        return from_arrow(pa.array(cells, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError, ValueError):  # Cells of mixed types.
        return from_objects(cells.tolist())


def from_arrow(cells: Any, reading: ColumnType | None = None) -> RawColumn:
    """Read an Arrow array, chunked or not. A dictionary declares its column's categories.

    `reading` says how the array was parsed from text, if it was.
    """
    if reading is not None:
        column = replace(from_arrow(cells), reading=reading)
        if isinstance(column, Labels):
            return replace(column, is_untyped=False)
        return replace(column, unit="duration") if reading.kind == "duration" else column
    kind, types = cells.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return from_arrow(plain_column(pa.chunked_array(cells)))
    if types.is_dictionary(kind):
        return _from_dictionary(cells)
    if types.is_string_view(kind):
        return from_arrow(cells.cast(pa.large_string()))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_boolean(kind):
        return replace(
            _from_dictionary(pc.dictionary_encode(cells)), declared=False, is_untyped=True
        )
    if types.is_time(kind):
        ticks = cells.cast(pa.time64("us"), safe=False).cast(pa.int64())
        return Numbers(ticks.to_numpy(zero_copy_only=False) / 1e6, "time")
    if types.is_decimal(kind):
        return from_arrow(from_decimals(cells))
    if types.is_null(kind):
        return from_arrow(cells.cast(pa.float64()))
    if types.is_integer(kind) and cells.null_count:
        return _from_nullable_integers(cells)
    if types.is_primitive(kind) and not types.is_interval(kind):
        return from_numpy(cells.to_numpy(zero_copy_only=False))
    return from_objects(cells.to_pylist())


def from_categories(indices: Integers, categories: list[Any]) -> Labels:
    """Read indices into declared categories, of which some may themselves stand for missing."""
    levels = [_as_value(category) for category in categories]
    known = np.array([level is not None for level in levels], bool)
    if not known.all():
        indices = np.append(np.where(known, np.cumsum(known) - 1, -1), -1)[indices]
    return Labels(indices, [level for level in levels if level is not None], declared=True)


def from_objects(cells: list[Any]) -> RawColumn:
    """Read Python objects one by one. What is not a number or a Boolean is read as text."""
    values = [_as_value(cell) for cell in cells]
    if not any(isinstance(value, str | bool) for value in values) and not any(map(_is_long, cells)):
        return Numbers(np.array(values, np.float64))
    index: dict[Value, int] = {}
    indices = [-1 if value is None else index.setdefault(value, len(index)) for value in values]
    return Labels(np.array(indices, np.int32), list(index), is_untyped=True)


def _seconds(cells: Array) -> Floats:
    origin = np.zeros((), cells.dtype)
    return np.asarray((cells - origin).astype("m8[us]") / np.timedelta64(1, "s"))


def _from_dictionary(cells: Any) -> Labels:
    if isinstance(cells, pa.ChunkedArray):
        if cells.num_chunks == 1:
            return _from_dictionary(cells.chunk(0))
        if any(chunk.dictionary.null_count for chunk in cells.chunks):  # Arrow cannot unify these.
            return _from_dictionary_chunks(list(map(_from_dictionary, cells.chunks)))
        # Together, the chunks may have more values than their own indices can count.
        wide = pa.dictionary(pa.int32(), cells.type.value_type)
        cells = cells.cast(wide).unify_dictionaries().combine_chunks()
    indices = cells.indices if cells.null_count == 0 else cells.indices.cast("int32").fill_null(-1)
    values = cells.dictionary
    values = from_decimals(values) if pa.types.is_decimal(values.type) else values
    return from_categories(indices.to_numpy(), values.to_pylist())


def _from_dictionary_chunks(chunks: Sequence[Labels]) -> Labels:
    starts = np.cumsum([0, *(len(chunk.levels) for chunk in chunks)])
    indices = [
        np.where(chunk.indices < 0, -1, chunk.indices + start)
        for chunk, start in zip(chunks, starts, strict=False)
    ]
    levels = [level for chunk in chunks for level in chunk.levels]
    return Labels(np.concatenate(indices), levels, declared=True).renamed(levels)


def _from_nullable_integers(cells: Any) -> RawColumn:
    """Only floats can mark a missing number, so integers that they would round become labels."""
    if any(map(_is_long, pc.min_max(cells).as_py().values())):
        return replace(_from_dictionary(pc.dictionary_encode(cells)), declared=False)
    return Numbers(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _is_long(value: object) -> bool:
    return isinstance(value, int) and abs(value) > _EXACT_IN_FLOAT


def _as_value(cell: object) -> Value | None:
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, Integral):
        return int(cell) if int(cell) in _INT64 else str(cell)
    if isinstance(cell, Real):
        return None if np.isnan(float(cell)) else plain_number(float(cell))
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # pandas, without importing it
        return None
    if isinstance(cell, datetime.date):
        return format_moment(seconds_of(cell), "date")
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
