"""Choose the cheapest way to count each dense table. All of them give the same counts.

A table is filled row by row, or cell by cell from bitsets of the rows. Those bitsets may span all
the rows, or be packed afresh for each value of the table's first column, its *pivot*. A row then
takes part in one value's popcounts instead of every value's, and in none if it has the commonest.
"""

from dataclasses import dataclass

import numpy as np

from interplay.ande.counts.kernels import NO_ROW
from interplay.ande.counts.layout import Layout, table_cells
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.intrinsics.vectors import HAS_VECTOR_POPCOUNT, VECTOR_WORDS

NO_PIVOT = -1
BITSET_ROWS = 1 << 15
_SAMPLE_ROWS = 512
_FEWEST_PIVOT_ROWS = 4096
# Costs in units of one row added to one table by `count_rows`.
_COST_PER_WORD = 0.08 if HAS_VECTOR_POPCOUNT else 0.35
_COST_PER_POPCOUNT = 3.0
_COST_PER_DERIVED = 1.5
_COST_PER_PACKED = 0.8
_COST_PER_PIVOT_VALUE = 30_000.0


@dataclass(frozen=True)
class CountPlan:
    """The tables to count by rows, and those to count by bitsets under each pivot.

    Bitsets leave out each column's `omitted` code, whose cells follow by subtraction.
    """

    by_rows: Integers
    by_pivot: dict[int, Integers]
    omitted: Integers


def plan_counting(rows: Rows, layout: Layout) -> CountPlan:
    """Plan all the dense tables but that of the classes."""
    by_rows, omitted = layout.is_dense.copy(), layout.sizes - 1
    by_rows[0] = False
    if rows.weights is not None:
        return CountPlan(np.flatnonzero(by_rows), {}, omitted)
    can_pack = by_rows & (table_cells(layout.structure, 1 * (layout.sizes < NO_ROW)) > 0)
    n_rows, counted = len(rows), table_cells(layout.structure, layout.sizes - 1)
    derived = layout.cells * (layout.n_classes * _COST_PER_DERIVED)
    cost = counted * _cell_cost(n_rows, np.ceil(n_rows / BITSET_ROWS), layout.n_classes) + derived
    by_pivot = {}
    if layout.structure.order >= 2 and n_rows >= _FEWEST_PIVOT_ROWS:
        omitted, other_rows = _commonest(rows.codes.dense())
        per_value = other_rows / np.maximum(layout.sizes - 1, 1)
        n_blocks = np.ceil(n_rows / (BITSET_ROWS * layout.sizes))
        per_cell = _cell_cost(per_value, n_blocks, layout.n_classes)[layout.structure.tables[:, 0]]
        savings = np.minimum(cost, n_rows) - (counted * per_cell + derived)
        packing = _packing_costs(layout.sizes, n_rows, other_rows)
        by_pivot = _worthwhile_pivots(layout.structure.tables[:, 0], savings * can_pack, packing)
    for tables in by_pivot.values():
        by_rows[tables] = False
    if len(tables := np.flatnonzero(by_rows & can_pack & (cost < n_rows))):
        by_pivot[NO_PIVOT], by_rows[tables] = tables, False
    return CountPlan(np.flatnonzero(by_rows), by_pivot, omitted)


def _cell_cost(n_rows: Floats | int, n_blocks: Floats, n_classes: int) -> Floats:
    """Price one cell's popcounts; each class in each block is padded to a whole vector."""
    per_run = _COST_PER_POPCOUNT + VECTOR_WORDS / 2 * _COST_PER_WORD
    return n_rows / 64 * _COST_PER_WORD + n_blocks * n_classes * per_run


def _packing_costs(sizes: Integers, n_rows: int, other_rows: Floats) -> Floats:
    """Price each column as a pivot: find every value's rows, and pack the later columns again."""
    n_later = np.arange(len(sizes))[::-1]
    visits = n_rows * (sizes - 1) / 2 + other_rows * n_later
    return visits * _COST_PER_PACKED + sizes * _COST_PER_PIVOT_VALUE


def _worthwhile_pivots(firsts: Integers, savings: Floats, packing: Floats) -> dict[int, Integers]:
    """Group the widest tables by first column, where together they save more than packing costs."""
    helped = np.flatnonzero((firsts >= 0) & (savings > 0))
    saved = np.bincount(firsts[helped], savings[helped], len(packing))
    groups = np.split(helped, np.searchsorted(firsts[helped], np.arange(1, len(packing))))
    return {pivot: groups[pivot] for pivot in np.flatnonzero(saved > packing).tolist()}


def _commonest(codes: Array) -> tuple[Integers, Floats]:
    """Estimate each column's commonest code, and the number of rows that have another."""
    n_rows = codes.shape[1]
    sample = codes[:, :: n_rows // _SAMPLE_ROWS + 1]
    commonest = np.array([np.bincount(column).argmax() for column in sample])
    return commonest, n_rows * (sample != commonest[:, None]).mean(axis=1)
