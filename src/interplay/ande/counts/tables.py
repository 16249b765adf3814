"""The count tables: how they are read, added and subtracted. A model's never change in place."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from interplay.ande.counts.kernels import derive_cells, expand_tables
from interplay.ande.counts.layout import Layout
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import InputError, require
from interplay.runtime.records import Record

_CHUNK_COUNTS = 1 << 21
# Sums of fractional weights differ by about this share of the total, from rounding alone.
ROUNDING = 1e-12


class Store(NamedTuple):
    """Complete tables as kernels read them: an address beyond `dense` is looked up in `keys`."""

    dense: Array
    keys: Integers
    values: Array
    starts: Integers


@dataclass(frozen=True)
class Cells:
    """Counts that are not zero, in address order. `codes` has a row for each axis of the tables."""

    tables: Integers
    codes: Integers
    classes: Integers
    counts: Floats

    @cached_property
    def is_first(self) -> Booleans:
        """Which counts open a combination of values, rather than add another class to it."""
        return np.asarray(np.diff(np.vstack([self.tables, self.codes]), prepend=-1).any(axis=0))


@dataclass(frozen=True, eq=False)
class Counts(Record):
    """Weighted counts of class and values for every table of a layout.

    `dense` holds the dense tables; `keys` are the sorted addresses of the other counts, and
    `values` those counts. `n_rows` is the number of rows ever added, which bounds the occupied
    cells of a table. `whole` says that all weights were whole, so the sums are exact.
    """

    layout: Layout
    dense: Array
    keys: Integers
    values: Array
    n_rows: int
    whole: bool

    @property
    def class_totals(self) -> Floats:
        """The weight of each class."""
        return self.dense[: self.layout.n_classes].astype(float)

    @property
    def tolerance(self) -> float:
        """A count this near zero is zero but for rounding."""
        return 0.0 if self.whole else ROUNDING * float(self.class_totals.sum())

    @cached_property
    def first_value(self) -> Integers:
        """Where each column's codes start in `value_counts`, and where the last one's end."""
        return np.append(0, np.cumsum(self.layout.sizes))

    @cached_property
    def value_counts(self) -> Floats:
        """The weight of every code of every column, over all classes."""
        totals = np.zeros(self.first_value[-1])
        for cells in self.cells(self.layout.structure.tables_of_width(1)):
            values = self.first_value[cells.tables - 1] + cells.codes[-1]
            totals += np.bincount(values, cells.counts, len(totals))
        return totals

    def store(self, tables: Integers) -> Store:
        """Give a store in which at least these tables are complete."""
        layout, structure = self.layout, self.layout.structure
        if layout.zero_codes is None:
            return Store(self.dense, self.keys, self.values, layout.starts)
        tables = structure.with_subtables(tables)
        lengths = self._lengths[tables]
        starts = np.empty_like(layout.starts)
        starts[tables] = np.cumsum(lengths) - lengths
        dense = np.zeros(lengths.sum())
        dense[: layout.n_classes] = self.class_totals
        expand_tables(
            self.keys, self.values, tables[1:], layout.starts, self._lengths, starts, dense
        )
        shapes = structure.tables, structure.smaller_tables, tables, layout.extents
        derive_cells(layout.zero_codes, layout.n_classes, *shapes, starts, dense)
        return Store(dense, self.keys[:0], dense[:0], starts)

    def cells(self, tables: Integers, *, as_stored: bool = False) -> Iterator[Cells]:
        """Go through some tables in chunks; `as_stored` does not restore omitted cells."""
        layout = self.layout
        is_listed = ~layout.is_dense[tables] & (as_stored or layout.zero_codes is None)
        for chunk in _chunks(tables[~is_listed], self._lengths[tables[~is_listed]]):
            store, lengths = self.store(chunk), self._lengths[chunk]
            addresses = _ranges(store.starts[chunk], lengths)
            found = np.flatnonzero(np.abs(store.dense[addresses]) > self.tolerance)
            owners, addresses = np.repeat(chunk, lengths)[found], addresses[found]
            yield self._decode(owners, addresses - store.starts[owners], store.dense[addresses])
        listed = tables[is_listed]
        first = np.searchsorted(self.keys, layout.starts[listed])
        lengths = np.searchsorted(self.keys, layout.starts[listed] + self._lengths[listed]) - first
        for chunk in _chunks(np.arange(len(listed)), lengths):
            entries = _ranges(first[chunk], lengths[chunk])
            owners = np.repeat(listed[chunk], lengths[chunk])
            yield self._decode(
                owners, self.keys[entries] - layout.starts[owners], self.values[entries]
            )

    def occupied(self, table: int) -> tuple[Integers, Floats]:
        """Give the (axes, cells) codes of one table's occupied cells, and their class counts."""
        (cells,) = self.cells(np.array([table]))
        is_first = cells.is_first
        counts = np.zeros((is_first.sum(), self.layout.n_classes))
        counts[np.cumsum(is_first) - 1, cells.classes] = cells.counts
        return cells.codes[:, is_first], counts

    def retyped(self, layout: Layout, dtype: np.dtype[np.generic]) -> Self:
        """Change the counter type, and the layout for one that matches it."""
        dense, values = (part.astype(dtype, copy=False) for part in (self.dense, self.values))
        return replace(self, layout=layout, dense=dense, values=values)

    def moved(
        self, layout: Layout, dtype: np.dtype[np.generic], codes: list[Integers], classes: Integers
    ) -> Self:
        """Rewrite the counts for another layout, given the new code of each old code and class."""
        new_codes = np.concatenate([*codes, [0]])  # The last serves the padding column, -1.
        dense, entries = np.zeros(layout.n_dense, dtype), []
        as_stored = self._omits_alike(layout, new_codes)
        for cells in self.cells(np.arange(len(layout.starts)), as_stored=as_stored):
            columns = layout.structure.tables[cells.tables].T
            moved = new_codes[self.first_value[columns] + cells.codes]
            addresses = layout.addresses(cells.tables, moved, classes[cells.classes])
            is_dense = addresses < len(dense)
            dense[addresses[is_dense]] = cells.counts[is_dense]
            listed = ~is_dense
            if layout.zero_codes is not None:
                listed &= (np.append(layout.zero_codes, -1)[columns] != moved).all(axis=0)
            entries.append((addresses[listed], cells.counts[listed].astype(dtype)))
        keys, values = sum_entries(entries, dtype)
        return replace(self, layout=layout, dense=dense, keys=keys, values=values)

    def plus(self, other: Self, *, use_up: bool = False) -> Self:
        """Add counts of the same layout and type; `use_up` writes the sum over those of `other`."""
        dense = np.add(self.dense, other.dense, out=other.dense if use_up else None)
        entries = [(self.keys, self.values), (other.keys, other.values)]
        keys, values = sum_entries(entries, self.dense.dtype)
        n_rows, whole = self.n_rows + other.n_rows, self.whole and other.whole
        return type(self)(self.layout, dense, keys, values, n_rows, whole)

    def minus(self, other: Self) -> Self:
        """Subtract counts of the same layout and type, refusing if any would become negative."""
        whole = self.whole and other.whole
        tolerance = replace(self, whole=whole).tolerance
        places = np.searchsorted(self.keys, other.keys)
        if (places == len(self.keys)).any() or (self.keys[places] != other.keys).any():
            raise never_counted()
        values = self.values.copy()
        values[places] = _difference(values[places], other.values, tolerance)
        dense = _difference(self.dense, other.dense, tolerance)
        keys, values = self.keys[values > 0], values[values > 0]
        rest = type(self)(self.layout, dense, keys, values, self.n_rows, whole)
        if self.layout.zero_codes is not None:
            for chunk in _chunks(np.arange(len(self._lengths)), self._lengths):
                if rest.store(chunk).dense.min() < -tolerance:
                    raise never_counted()
        return rest

    def check(self) -> None:
        """Refuse counts that no fit could have produced."""
        dense, keys, values = self.dense, self.keys, self.values
        require(dense.dtype in (float, np.uint8, np.uint16, np.uint32), "Malformed counts.")
        require(values.dtype == dense.dtype and keys.dtype == np.int64, "Malformed counts.")
        require(keys.ndim == 1 and keys.shape == values.shape, "Malformed counts.")
        require(dense.shape == (self.layout.n_dense,), "The counts do not fit their tables.")
        fenced = np.r_[len(dense) - 1, keys, self._lengths.sum()]
        require((fenced[1:] > fenced[:-1]).all(), "The counts do not fit their tables.")
        sane = all(((part >= 0) & (part < 1e300)).all() for part in (dense, values))
        require(sane and 0 <= self.n_rows < 2**62, "A count is negative or not finite.")

    @cached_property
    def _lengths(self) -> Integers:
        return self.layout.cells * self.layout.n_classes

    def _omits_alike(self, layout: Layout, new_codes: Integers) -> bool:
        ours = self.layout.zero_codes
        if ours is None or layout.zero_codes is None:
            return False
        columns = np.repeat(np.arange(len(ours)), self.layout.sizes)
        was_omitted = _ranges(0 * ours, self.layout.sizes) == ours[columns]
        return np.array_equal(was_omitted, new_codes[:-1] == layout.zero_codes[columns])

    def _decode(self, tables: Integers, offsets: Integers, counts: Array) -> Cells:
        rest, classes = np.divmod(offsets, self.layout.n_classes)
        extents = self.layout.extents[self.layout.structure.tables[tables].T]
        codes = np.empty(extents.shape, np.int64)
        for axis in reversed(range(len(codes))):
            rest, codes[axis] = np.divmod(rest, extents[axis])
        return Cells(tables, codes, classes, counts.astype(float))


def never_counted() -> InputError:
    """Make the error for rows that the model cannot have been trained on."""
    return InputError(
        "These rows hold more than the model counted: some were never in its training data, "
        "with these labels and weights, or were already forgotten. The model is unchanged."
    )


def sum_entries(
    entries: list[tuple[Integers, Array]], dtype: np.dtype[np.generic]
) -> tuple[Integers, Array]:
    """Join lists of addresses and counts into one, sorted and without repeats; empty the list."""
    keys = np.concatenate([np.empty(0, np.int64), *(keys for keys, _ in entries)])
    values = np.concatenate([np.empty(0, dtype), *(values for _, values in entries)])
    entries.clear()
    if (keys[1:] > keys[:-1]).all():
        return keys, values.astype(dtype, copy=False)
    order = np.argsort(keys, kind="stable")
    keys, values = keys[order], values[order]
    del order
    is_first = np.r_[True, keys[1:] != keys[:-1]]
    if not is_first.all():
        keys, values = keys[is_first], np.add.reduceat(values, np.flatnonzero(is_first))
    return keys, values.astype(dtype, copy=False)


def _difference(counts: Array, taken: Array, tolerance: float) -> Array:
    if (taken > (counts + tolerance if tolerance else counts)).any():
        raise never_counted()
    rest = counts - taken
    if tolerance:
        rest[(rest <= tolerance) & (taken > 0)] = 0
    return np.asarray(rest)


def _chunks(items: Integers, lengths: Integers) -> list[Integers]:
    """Split items into runs of about `_CHUNK_COUNTS` in length."""
    chunk = (np.cumsum(lengths) - lengths) // _CHUNK_COUNTS
    return np.split(items, np.flatnonzero(np.diff(chunk)) + 1) if len(items) else []


def _ranges(starts: Integers, lengths: Integers) -> Integers:
    """Concatenate ``range(start, start + length)`` for each pair."""
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(shifts + np.arange(len(shifts)))
