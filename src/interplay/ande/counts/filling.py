"""Count a batch of rows, each table by the kernel that its plan names."""

import math
from itertools import product

import numpy as np

from interplay.ande.counts.kernels import count_bitsets, count_rows, derive_cells, pack_rows
from interplay.ande.counts.layout import Layout
from interplay.ande.counts.plan import BITSET_ROWS, NO_PIVOT, CountPlan, plan_counting
from interplay.ande.counts.structure import Structure
from interplay.ande.counts.tables import Counts, sum_entries
from interplay.encoding.codes import SparseCodes
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Array, Integers
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks, spans

_BLOCK_ROWS = 1 << 14
_DENSIFIED_CELLS = 1 << 26
_TASK_ROW_VISITS = 1 << 27
_PACKED_ROWS_A_VISIT = 16


def count(rows: Rows, layout: Layout, dtype: np.dtype[np.generic], threads: int) -> Counts:
    """Count rows into fresh tables."""
    if layout.zero_codes is None and isinstance(rows.codes, SparseCodes):
        blocks = spans(len(rows), _DENSIFIED_CELLS // len(layout.sizes) + 1)
        counts = count(rows.take(blocks[0]).densified(), layout, dtype, threads)
        for block in blocks[1:]:
            counts = counts.plus(count(rows.take(block).densified(), layout, dtype, threads))
        return counts
    dense = np.zeros(layout.n_dense, dtype)
    dense[: layout.n_classes] = rows.class_totals(layout.n_classes)
    if layout.zero_codes is None:
        entries = _count_dense_codes(rows, layout, dense, threads)
    else:
        entries = _count_stored_cells(rows, layout, dtype)
    return Counts(layout, dense, *sum_entries(entries, dtype), len(rows), rows.has_whole_weights)


def _count_dense_codes(
    rows: Rows, layout: Layout, dense: Array, threads: int
) -> list[tuple[Integers, Array]]:
    """Fill the dense tables, and return the entries of the sparse ones."""
    plan = plan_counting(rows, layout)
    with Progress("Counting", len(layout.starts)) as progress:
        _count_by_rows(rows, layout, plan.by_rows, dense, threads, progress)
        _count_by_bitsets(rows, layout, plan, dense, threads, progress)
    codes, columns = rows.codes.dense(), layout.structure.tables

    def list_entries(table: int) -> tuple[Integers, Array]:
        axes = codes[columns[table]] * (columns[table] >= 0)[:, None]
        addresses = layout.addresses(np.array([table]), axes, rows.classes)
        return _tally(addresses, rows.weights, dense.dtype)

    return run_tasks(list_entries, np.flatnonzero(~layout.is_dense).tolist(), threads)


def _shares(tables: Integers, n_rows: int, threads: int) -> list[Integers]:
    """Split tables into tasks: short enough for Ctrl-C to act, and enough to balance threads."""
    size = _TASK_ROW_VISITS // n_rows + 1
    if threads > 1 and len(tables) * n_rows > 1 << 20:
        size = min(size, math.ceil(len(tables) / (4 * threads)))
    return [tables[span] for span in spans(len(tables), size)]


def _count_by_rows(
    rows: Rows, layout: Layout, tables: Integers, dense: Array, threads: int, progress: Progress
) -> None:
    if not len(tables):
        return
    codes, k = rows.codes.dense(), layout.n_classes
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights

    def add(chosen: Integers) -> None:
        shapes = layout.structure.tables, chosen, layout.extents, layout.starts
        for block in spans(len(rows), _BLOCK_ROWS):
            count_rows(codes, rows.classes[block], weights[block], block.start, k, *shapes, dense)
        progress.advance(len(chosen))

    run_tasks(add, _shares(tables, len(rows), threads), threads)


def _count_by_bitsets(
    rows: Rows, layout: Layout, plan: CountPlan, dense: Array, threads: int, progress: Progress
) -> None:
    if not plan.by_pivot:
        return

    def count_under(pivot: int, inner_threads: int = 1) -> None:
        _count_under_pivot(rows, layout, plan, pivot, dense, inner_threads, progress)

    # Many brief pivots are shared out whole, which spares the threads a wait after each.
    limit = _TASK_ROW_VISITS * _PACKED_ROWS_A_VISIT // len(rows)
    brief = [p for p, tables in plan.by_pivot.items() if p != NO_PIVOT and len(tables) <= limit]
    brief = brief if len(brief) >= 4 * threads else []
    run_tasks(count_under, brief, threads)
    for pivot in sorted(plan.by_pivot.keys() - brief):
        count_under(pivot, threads)
    structure, tables = layout.structure, np.sort(np.concatenate([*plan.by_pivot.values()]))
    for chosen in _shares(tables, _BLOCK_ROWS, 1):  # In order: each needs the smaller tables.
        shapes = structure.tables, structure.smaller_tables, chosen, layout.extents
        derive_cells(plan.omitted, layout.n_classes, *shapes, layout.starts, dense)


def _count_under_pivot(
    rows: Rows,
    layout: Layout,
    plan: CountPlan,
    pivot: int,
    dense: Array,
    threads: int,
    progress: Progress,
) -> None:
    """Count each slice along the pivot as a table of the other columns, from that value's rows."""
    codes, k, size = rows.codes.dense(), layout.n_classes, int(layout.extents[pivot])
    tables, omitted = plan.by_pivot[pivot], plan.omitted
    columns = layout.structure.tables[tables]
    columns[columns == pivot] = -1
    is_used = np.zeros(len(layout.extents), bool)
    is_used[columns] = True
    first_bitset = np.append(0, np.cumsum((layout.sizes - 1) * is_used[:-1]))
    values = [0] if pivot == NO_PIVOT else [v for v in range(size) if v != omitted[pivot]]
    parts = list(product(spans(len(rows), BITSET_ROWS * size), values))
    starts = {v: layout.starts[tables] + layout.cells[tables] // size * (v * k) for v in values}

    def pack(part: tuple[slice, int]) -> tuple[Array, Integers]:
        block, value = part
        classes = rows.classes[block]
        members = np.ones(len(classes), bool) if pivot == NO_PIVOT else codes[pivot, block] == value
        return pack_rows(codes, classes, block.start, members, k, first_bitset, omitted)

    def add(chosen: Integers) -> None:
        shapes = first_bitset, omitted, columns, chosen, layout.extents
        for (_, value), (bitsets, bounds) in zip(parts, packed, strict=True):
            count_bitsets(bitsets, bounds, *shapes, starts[value], dense)
        progress.advance(len(chosen))

    packed = run_tasks(pack, parts, threads)
    visits = len(rows) // _PACKED_ROWS_A_VISIT + 1
    run_tasks(add, _shares(np.arange(len(tables)), visits, threads), threads)


def bound_stored_cells(codes: SparseCodes, structure: Structure) -> int:
    """Bound the entries that rows add to a layout that omits zeros."""
    per_row = np.diff(codes.others.indptr)
    parents = np.diff(codes.others[:, np.unique(structure.top_sets)].indptr)
    sets = [
        min(len(structure.sets), sum(math.comb(found, size) for size in range(structure.order + 1)))
        for found in range(parents.max() + 1)
    ]
    return int(per_row @ np.array(sets)[parents])


def _count_stored_cells(
    rows: Rows, layout: Layout, dtype: np.dtype[np.generic]
) -> list[tuple[Integers, Array]]:
    """List the cells without a zero, in time proportional to the input's stored values."""
    structure, codes = layout.structure, rows.codes
    assert isinstance(codes, SparseCodes)
    is_counted = np.zeros(len(layout.starts), bool)
    entries = []
    for parent_set, family in zip(structure.sets, structure.families, strict=True):
        parents = parent_set[parent_set >= 0]
        parent_codes = codes.dense(parents)
        active = np.flatnonzero((parent_codes != codes.zero_codes[parents, None]).all(axis=0))
        cells = codes.others[active].tocoo()
        is_new = ~is_counted[family[cells.col]]
        is_counted[family] = True
        row, child = active[cells.row[is_new]], cells.col[is_new]
        axes = np.zeros((structure.order + 1, len(row)), np.int64)
        child_axis = structure.order - len(parents) + np.searchsorted(parents, child)
        axes[child_axis, np.arange(len(row))] = cells.data[is_new] - 1
        for position, parent in enumerate(parents, structure.order - len(parents)):
            parent_code = parent_codes[position - structure.order, row]
            axes[position + (child < parent), np.arange(len(row))] = parent_code
        addresses = layout.addresses(family[child], axes, rows.classes[row])
        entries.append(
            _tally(addresses, None if rows.weights is None else rows.weights[row], dtype)
        )
    return entries


def _tally(
    addresses: Integers, weights: Array | None, dtype: np.dtype[np.generic]
) -> tuple[Integers, Array]:
    if weights is not None:
        return sum_entries([(addresses, weights)], dtype)
    keys, repeats = np.unique(addresses, return_counts=True)
    return keys, repeats.astype(dtype)
