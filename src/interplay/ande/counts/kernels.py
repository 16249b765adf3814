"""Kernels that fill count tables.

Throughout, `codes` is (columns, rows); `tables` is the structure's (tables, order + 1) array, of
which `chosen` are to be filled; `extents` and `starts` come from the layout; `dense` holds the
dense tables. Calls for disjoint `chosen` write disjoint counts, so they may run at once.
"""

import numpy as np

from interplay.runtime.arrays import Array, Booleans, Floats, Integers, Words
from interplay.runtime.intrinsics.vectors import VECTOR_WORDS, count_shared
from interplay.runtime.jit import inline, kernel

NO_ROW = 255
_VECTOR_ROWS = 64 * VECTOR_WORDS
_CONTEXTS_AT_ONCE = 4  # Their rows stay in the first-level cache while the bitsets stream by.


@inline
def _aligned_words(n_runs: int, n_words: int) -> Words:
    """Allocate zeros on a cache line, so that no vector straddles two."""
    spare = np.zeros(n_runs * n_words + VECTOR_WORDS, np.uint64)
    first = -np.int64(spare.ctypes.data) // 8 % VECTOR_WORDS
    return spare[first : first + n_runs * n_words].reshape(n_runs, n_words)


@inline
def _same_prefix(tables: Integers, table: int, previous: int) -> bool:
    """Tell whether two tables differ only in their last column; neighbours mostly do."""
    same = previous >= 0
    for axis in range(tables.shape[1] - 1):
        same &= tables[table, axis] == tables[previous, axis]
    return same


@kernel
def count_rows(
    codes: Array,
    classes: Integers,
    weights: Floats,
    first_row: int,
    k: int,
    tables: Integers,
    chosen: Integers,
    extents: Integers,
    starts: Integers,
    dense: Array,
) -> None:
    """Add the ``len(classes)`` rows from `first_row` on, one table at a time.

    A table stays in cache while the rows stream by, and each row's position along all axes but
    the last is kept from one table to the next.
    """
    n_rows = len(classes)
    prefix = np.empty(n_rows, np.uint64)
    previous = -1
    for table in chosen:
        if not _same_prefix(tables, table, previous):
            prefix[:] = 0
            for column in tables[table, :-1]:
                if column >= 0:
                    values, size = codes[column, first_row:], np.uint64(extents[column])
                    for row in range(n_rows):
                        prefix[row] = prefix[row] * size + values[row]
        previous = table
        values, size = codes[tables[table, -1], first_row:], np.uint64(extents[tables[table, -1]])
        counts = dense[starts[table] :]
        for row in range(n_rows):
            cell = prefix[row] * size + values[row]
            counts[cell * np.uint64(k) + np.uint64(classes[row])] += weights[row]


@kernel
def pack_rows(
    codes: Array,
    classes: Integers,
    first_row: int,
    is_member: Booleans,
    k: int,
    first_bitset: Integers,
    omitted: Integers,
) -> tuple[Words, Integers]:
    """Make a bitset of rows for each code but the omitted one, as a (bitsets, words) array.

    `classes` and `is_member` start at `first_row`, and only members are packed. Column j gets
    bitsets ``first_bitset[j]:first_bitset[j + 1]``. Rows are grouped by class, and class y takes
    whole vectors of words, ``bounds[y]:bounds[y + 1]``. Only popcounts are ever taken, so rows may
    lie in any order within their class: the one used lets packing vectorise.
    """
    rows, n_members = np.empty(len(is_member) + 1, np.uint32), 0
    for row in range(len(is_member)):
        rows[n_members] = row
        n_members += is_member[row]
    bounds, filled = np.zeros(k + 1, np.int64), np.zeros(k, np.int64)
    for member in rows[:n_members]:
        filled[classes[member]] += 1
    for y in range(k):
        bounds[y + 1] = bounds[y] + (filled[y] + _VECTOR_ROWS - 1) // _VECTOR_ROWS * VECTOR_WORDS
        filled[y] = 64 * bounds[y]
    sources = np.empty(64 * bounds[k], np.uint32)
    for member in rows[:n_members]:
        sources[filled[classes[member]]] = member
        filled[classes[member]] += 1
    grouped = np.full(64 * bounds[k], NO_ROW, np.uint8)
    bitsets = _aligned_words(first_bitset[-1], bounds[k])
    packed = bitsets.view(np.uint8)
    for column in range(len(codes)):
        n_bitsets = first_bitset[column + 1] - first_bitset[column]
        values = codes[column, first_row:]
        for y in range(k if n_bitsets else 0):
            into, origins = grouped[64 * bounds[y] :], sources[64 * bounds[y] : filled[y]]
            for place in range(len(origins)):
                into[place] = values[origins[place]]
        for value in range(n_bitsets):
            for y in range(k):
                out = packed[first_bitset[column] + value, 8 * bounds[y] : 8 * bounds[y + 1]]
                for bit in range(8):
                    source = grouped[64 * bounds[y] + bit * len(out) :]
                    wanted, mask = np.uint8(value + (value >= omitted[column])), np.uint8(1 << bit)
                    for byte in range(len(out)):
                        out[byte] |= mask if source[byte] == wanted else np.uint8(0)
    return bitsets, bounds


@inline
def _match(
    bitsets: Words,
    first_bitset: Integers,
    omitted: Integers,
    prefix: Integers,
    extents: Integers,
    context: int,
    out: Words,
) -> int:
    """Set `out` to the rows with one combination of the prefix's values, and give its position."""
    out[:] = ~np.uint64(0)
    position, stride = 0, 1
    for column in prefix[::-1]:
        if column >= 0:
            context, value = divmod(context, extents[column] - 1)
            position += (value + (value >= omitted[column])) * stride
            stride *= extents[column]
            for word in range(len(out)):
                out[word] &= bitsets[np.uint64(first_bitset[column] + value), word]
    return position


@kernel
def count_bitsets(
    bitsets: Words,
    bounds: Integers,
    first_bitset: Integers,
    omitted: Integers,
    tables: Integers,
    chosen: Integers,
    extents: Integers,
    starts: Integers,
    dense: Array,
) -> None:
    """Add packed rows by AND and popcount, to the cells in which no column has its omitted code.

    `derive_cells` supplies the rest, once all rows are in.
    """
    k, n_words = len(bounds) - 1, bitsets.shape[1]
    matching = _aligned_words(_CONTEXTS_AT_ONCE, n_words)
    positions = np.empty(_CONTEXTS_AT_ONCE, np.int64)
    first = 0
    while first < len(chosen):
        stop = first + 1
        while stop < len(chosen) and _same_prefix(tables, chosen[stop], chosen[first]):
            stop += 1
        prefix = tables[chosen[first], :-1]
        n_contexts = 1
        for column in prefix:
            n_contexts *= extents[column] - 1 if column >= 0 else 1
        for context in range(0, n_contexts, _CONTEXTS_AT_ONCE):
            n_slots = min(_CONTEXTS_AT_ONCE, n_contexts - context)
            for slot in range(n_slots):
                positions[slot] = _match(
                    bitsets, first_bitset, omitted, prefix, extents, context + slot, matching[slot]
                )
            for table in chosen[first:stop]:
                column = tables[table, -1]
                for value in range(first_bitset[column + 1] - first_bitset[column]):
                    own = (first_bitset[column] + value) * n_words
                    code = value + (value >= omitted[column])
                    for slot in range(n_slots):
                        cell = starts[table] + (positions[slot] * extents[column] + code) * k
                        for y in range(k):
                            at, size = bounds[y], bounds[y + 1] - bounds[y]
                            count = count_shared(
                                matching, slot * n_words + at, bitsets, own + at, size
                            )
                            dense[np.uint64(cell + y)] += count
        first = stop


@inline
def _derive_slice(
    dense: Array, first: int, shape: tuple[int, int, int], omitted: int, sums: int
) -> None:
    """Fill ``[:, omitted, :]`` of the table at `first`, given its sums along the middle axis."""
    outer, size, inner = shape
    target, stride = first + omitted * inner, size * inner
    for cell in range(outer * inner if size == 1 else 0):
        dense[target + cell] = dense[sums + cell]
    source, source_stride = sums, inner
    for value in range(size):
        if value == omitted:
            continue
        for block in range(outer):
            into, rest = target + block * stride, source + block * source_stride
            own, cell = into + (value - omitted) * inner, 0
            while cell < inner:  # A range would be vectorised, which costs more than it saves here.
                taken = dense[np.uint64(own + cell)]
                dense[np.uint64(into + cell)] = dense[np.uint64(rest + cell)] - taken
                cell += 1
        source, source_stride = target, stride


@kernel
def derive_cells(
    omitted: Integers,
    k: int,
    tables: Integers,
    smaller_tables: Integers,
    chosen: Integers,
    extents: Integers,
    starts: Integers,
    dense: Array,
) -> None:
    """Fill the cells in which some column has its `omitted` code, from complete smaller tables.

    Summing a table along an axis gives the table without that column, which fixes the one
    unknown slice. After each axis, the cells are right whose later axes omit nothing; the others
    hold partial sums, never negative, until their own axis overwrites them.
    """
    for table in chosen:
        outer = 1
        for axis in range(tables.shape[1]):
            column, inner = tables[table, axis], k
            for later in range(axis + 1, tables.shape[1]):
                inner *= extents[tables[table, later]]
            if column >= 0 and omitted[column] < extents[column]:
                sums, shape = starts[smaller_tables[table, axis]], (outer, extents[column], inner)
                _derive_slice(dense, starts[table], shape, omitted[column], sums)
            outer *= extents[column]


@kernel
def expand_tables(
    keys: Integers,
    values: Array,
    chosen: Integers,
    starts: Integers,
    lengths: Integers,
    new_starts: Integers,
    dense: Floats,
) -> None:
    """Copy sparse tables, given as sorted addresses and their values, to places in `dense`."""
    for table in chosen:
        entry = np.searchsorted(keys, starts[table])
        while entry < len(keys) and keys[entry] < starts[table] + lengths[table]:
            dense[keys[entry] - starts[table] + new_starts[table]] = values[entry]
            entry += 1
