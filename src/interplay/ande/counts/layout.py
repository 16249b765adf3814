"""Where each count lives in memory, and how much memory that takes.

A table is a C-ordered array with an axis for each of its columns and then one for the class.
All tables share one range of addresses: those stored densely first, then the sparse ones.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from interplay.ande.counts.structure import Structure, count_sets
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, require
from interplay.runtime.records import Record

# Finding the distinct tables takes this many bytes for each parent set and child, at the peak.
_INDEX_BYTES = 40
_KEY_BYTES = 8
_ALWAYS_DENSE = 1 << 18
_SMALL_MODEL_BYTES = 1 << 27


@dataclass(frozen=True, eq=False)
class Layout(Record):
    """The shapes and addresses of a structure's tables.

    Attributes
    ----------
    sizes
        Each column's axis length: its values, and one more if any cell was missing.
    dense_limit
        A table of more counts than this stores only those that are not zero.
    zero_codes
        For wide sparse input, each column's code for zero. Cells with such a code are left out
        of storage, since they follow from the smaller tables by subtraction.
    """

    structure: Structure
    sizes: Integers
    n_classes: int
    dense_limit: int
    zero_codes: Integers | None = None

    @cached_property
    def extents(self) -> Integers:
        """`sizes`, then a 1 for the padding column -1."""
        return np.append(self.sizes, 1)

    @cached_property
    def cells(self) -> Integers:
        """The number of value combinations in each table."""
        cells = table_cells(self.structure, self.sizes)
        require(cells.sum() * self.n_classes < 2**62, "The tables are too large to index; lower n.")
        return cells.astype(np.int64)

    @cached_property
    def is_dense(self) -> Booleans:
        """Which tables store every count; that of the classes always does."""
        dense = self.cells * self.n_classes <= self.dense_limit
        dense[0] = True
        return dense

    @cached_property
    def n_dense(self) -> int:
        """The number of counts in the dense tables."""
        return int(self.cells[self.is_dense].sum()) * self.n_classes

    @cached_property
    def starts(self) -> Integers:
        """The address of each table's first count."""
        order = np.argsort(~self.is_dense, kind="stable")
        starts = np.empty(len(order), np.int64)
        starts[order] = (np.cumsum(self.cells[order]) - self.cells[order]) * self.n_classes
        return starts

    def addresses(self, tables: Integers, codes: Array, classes: Integers) -> Integers:
        """Locate counts by table, by codes with a row for each axis, and by class."""
        cell = np.zeros(len(classes), np.int64)
        for columns, axis_codes in zip(self.structure.tables[tables].T, codes, strict=True):
            cell = cell * self.extents[columns] + axis_codes
        return self.starts[tables] + cell * self.n_classes + classes

    def matches(self, other: "Layout") -> bool:
        """Tell whether a layout of the same structure puts every count at the same address."""
        return self is other or (
            self.n_classes == other.n_classes
            and np.array_equal(self.sizes, other.sizes)
            and self.omits_like(other)
            and (self.dense_limit == other.dense_limit or self.n_dense == other.n_dense)
        )

    def omits_like(self, other: "Layout") -> bool:
        """Tell whether both leave out the same codes, or none."""
        if self.zero_codes is None or other.zero_codes is None:
            return self.zero_codes is other.zero_codes
        return np.array_equal(self.zero_codes, other.zero_codes)

    def check(self) -> None:
        """Refuse a layout that no fit could have produced."""
        for array in (self.sizes, self.sizes if self.zero_codes is None else self.zero_codes):
            fits = array.shape == (self.structure.n_columns,) and array.dtype == np.int64
            require(fits and array.min() >= 0, "Malformed table sizes.")
        require(self.sizes.min() > 0 and 0 < self.n_classes < 2**31, "Malformed table sizes.")
        require(0 <= self.dense_limit < 2**62, "Malformed table sizes.")
        require(self.zero_codes is None or self.dense_limit == 0, "Malformed table sizes.")


def table_cells(structure: Structure, sizes: Integers) -> Floats:
    """Count the value combinations of each table, in floats because they may be astronomical."""
    extents = np.append(sizes, 1.0)
    cells = np.ones(len(structure.tables))
    for columns in structure.tables.T:
        cells *= extents[columns]
    return cells


@dataclass(frozen=True)
class Demand:
    """What the tables will have to hold, known before they are allocated.

    `largest_count` is infinite if some weight is fractional. `n_entries` bounds the stored counts
    of wide sparse input, and `extra_bytes` is what the model keeps beside its counts.
    """

    sizes: Integers
    n_classes: int
    n_rows: int
    largest_count: float
    budget: int
    n_entries: int = 0
    extra_bytes: int = 0

    @property
    def narrowest(self) -> np.dtype[np.generic]:
        """The smallest type that holds every count exactly; float64 does up to 9e15."""
        kinds = (np.uint8, np.uint16, np.uint32)
        return np.dtype(next((t for t in kinds if self.largest_count <= np.iinfo(t).max), float))

    def worst_case(self, n_parents: int, n: int, n_sets: int | None = None) -> float:
        """Bound the bytes of a model whose parents are the largest columns."""
        sizes = np.sort(self.sizes)[::-1].astype(float)
        products = np.zeros(n + 2)  # Sums of products of 0, 1, 2, ... of the parents' sizes.
        products[0] = 1
        for size in sizes[:n_parents]:
            products[1:] += size * products[:-1]
        cells = products.sum() + products[:-1].sum() * sizes[n_parents:].sum()
        n_tables = count_sets(n_parents, n, n_sets) * len(sizes)
        dense = min(cells, n_tables * sizes[: n + 1].prod()) * self.n_classes
        sparse = n_tables * float(self.n_rows) * (_KEY_BYTES + self.narrowest.itemsize)
        counts = min(dense * self.narrowest.itemsize, sparse)
        return float(n_tables * _INDEX_BYTES + counts + self.extra_bytes)

    def refusal(self, needed: float, n: int) -> InputError:
        """Say what the model needs, and which settings would fit."""
        low, high = 0, len(self.sizes)
        while n and high - low > 1:
            middle = (low + high) // 2
            fits = self.worst_case(middle, min(n, middle)) <= self.budget
            low, high = (middle, high) if fits else (low, middle)
        smaller = f"max_parents={low}" if low else "a lower n" if n else "fewer columns or bins"
        return InputError(
            f"The model needs about {format_size(needed)}, over max_memory="
            f"{format_size(self.budget)!r}. Use max_memory={format_size(needed)!r}, or {smaller}."
        )

    def check_index(self, n_parents: int, n: int, n_sets: int | None) -> None:
        """Refuse before even listing the parent sets, if their index alone is too large."""
        n_tables = count_sets(n_parents, n, n_sets) * len(self.sizes)
        if n_tables * _INDEX_BYTES > self.budget:
            raise self.refusal(self.worst_case(n_parents, n, n_sets), n)
        require(n_tables < 2**31, "There are too many parent sets; set max_parents or lower n.")


def plan(layout: Layout, demand: Demand) -> tuple[Layout, np.dtype[np.generic]]:
    """Choose which of a layout's tables are sparse and the counter type, or refuse.

    Small models count in float64, so that their kernels compile only once.
    """
    index = layout.structure.families.size * _INDEX_BYTES + demand.extra_bytes
    counts = layout.cells * layout.n_classes
    narrow = demand.narrowest
    entry_bytes = _KEY_BYTES + narrow.itemsize
    break_even = demand.n_rows * entry_bytes // narrow.itemsize
    # A power of four, so that a growing model seldom changes its layout.
    roomy = max(_ALWAYS_DENSE, 4 ** math.ceil(math.log(break_even + 1, 4)))
    for limit in (roomy, break_even) if layout.zero_codes is None else (0,):
        is_dense = counts <= limit
        n_entries = demand.n_rows * np.count_nonzero(~is_dense) if limit else demand.n_entries
        n_dense = int(counts.sum(where=is_dense))
        needed = index + n_dense * narrow.itemsize + int(n_entries) * entry_bytes
        if needed <= demand.budget:
            wide = index + n_dense * 8 + n_entries * (_KEY_BYTES + 8)
            is_small = wide <= min(_SMALL_MODEL_BYTES, demand.budget)
            chosen = layout if limit == layout.dense_limit else replace(layout, dense_limit=limit)
            return chosen, np.dtype(float) if is_small else narrow
    raise demand.refusal(needed, layout.structure.order)
