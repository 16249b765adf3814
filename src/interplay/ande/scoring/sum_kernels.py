"""Kernels that score rows from tabulated slabs, and average the parent sets' joints."""

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.intrinsics.folds import add_products, sum_vectors
from interplay.runtime.intrinsics.vectors import vector_exp
from interplay.runtime.jit import inline, kernel


@kernel
def list_items(
    codes: Array, n_values: Integers, usual: Integers, first_item: Integers, lanes: int
) -> tuple[Array, Integers]:
    """List, for each row of (columns, rows) codes, the slab rows that add up to its log joint.

    Those are the last slab row and one for each cell unlike its column's usual code, which in
    most tables is a small share. Returns (rows, columns + 2) offsets, and how many are in use.
    """
    n_columns, n_rows = codes.shape
    offsets, lengths = np.empty((n_rows, n_columns + 2), np.uint32), np.empty(n_rows, np.int64)
    for row in range(n_rows):
        offsets[row, 0], lengths[row] = first_item[-1] * lanes, 1
    for column in range(n_columns):
        limit, common, first = n_values[column], usual[column], first_item[column]
        for row in range(n_rows if first < first_item[column + 1] else 0):
            code = min(np.int64(codes[column, row]), limit)
            item = first + (code if code < limit else common)
            offsets[row, np.uint64(lengths[row])] = item * lanes
            lengths[row] += code != common
    return offsets, lengths


@inline
def _find_contexts(
    first: int,
    context_size: int,
    parents: Integers,
    codes: Array,
    n_values: Integers,
    out: Integers,
) -> None:
    """Set where each row's context starts in one set's slab; 0 if a parent is missing."""
    out[:] = 0
    for parent in parents:
        limit = n_values[parent]
        for row in range(len(out) if parent >= 0 else 0):
            code = codes[np.uint64(parent), row]
            out[row] = out[row] * limit + code if code < limit else -limit
    for row in range(len(out)):
        out[row] = first + out[row] * context_size if out[row] >= 0 else 0


@kernel
def sum_slabs(
    slabs: Floats,
    slab_starts: Integers,
    context_size: int,
    parents: Integers,
    parent_codes: Array,
    n_values: Integers,
    offsets: Array,
    bounds: Integers,
    own_classes: Integers,
    joints: Floats,
) -> None:
    """Set (sets, rows, lanes) `joints` from flat slabs.

    The first context in `slabs` sums to -inf, and serves the rows in which a parent is missing.
    `parents` is (sets, order) and indexes `parent_codes` and `n_values`. Each line of `bounds`
    holds a row and its start and stop in `offsets`; sorted by length, they make the innermost
    loop predictable, and four sets share each run of it. If `own_classes` is not empty, the slabs
    have held-out lanes too, and each row takes its own class from there.
    """
    n_sets, n_rows, lanes = joints.shape
    out, starts = joints.reshape(-1), np.empty((4, n_rows), np.int64)
    for group in range(0, n_sets, 4):
        sets = np.minimum(np.arange(group, group + 4), n_sets - 1)
        for slot, index in enumerate(sets):
            first, columns = slab_starts[index], parents[index]
            _find_contexts(first, context_size, columns, parent_codes, n_values, starts[slot])
        a, b, c, d = sets * (n_rows * lanes)
        for line in range(n_rows):
            own, start, stop = np.uint64(bounds[line, 0]), bounds[line, 1], bounds[line, 2]
            bases = starts[0, own], starts[1, own], starts[2, own], starts[3, own]
            at = bounds[line, 0] * lanes
            places = a + at, b + at, c + at, d + at
            if lanes == 2:
                sum_vectors(slabs, bases, offsets, start, stop, out, places, 0, 2)
            if lanes & 4:
                sum_vectors(slabs, bases, offsets, start, stop, out, places, lanes - 4, 4)
            for block in range(lanes >> 3):
                sum_vectors(slabs, bases, offsets, start, stop, out, places, 8 * block, 8)
            if len(own_classes):
                upper = bases[0] + lanes, bases[1] + lanes, bases[2] + lanes, bases[3] + lanes
                sum_vectors(slabs, upper, offsets, start, stop, out, places, own_classes[own], 1)


@kernel
def multiply_slabs(
    slabs: Floats,
    slab_starts: Integers,
    context_size: int,
    parents: Integers,
    parent_codes: Array,
    n_values: Integers,
    offsets: Array,
    bounds: Integers,
    totals: Floats,
) -> None:
    """Do as `sum_slabs` with slabs of factors, adding all sets' joints to (rows, lanes) `totals`.

    As a factor the first context gives zero, so it also pads the last group of four sets.
    """
    n_rows, lanes = totals.shape
    out, starts = totals.reshape(-1), np.empty((4, n_rows), np.int64)
    for group in range(0, len(parents), 4):
        starts[len(parents) - group :] = 0
        for index in range(group, min(group + 4, len(parents))):
            first, columns = slab_starts[index], parents[index]
            _find_contexts(
                first, context_size, columns, parent_codes, n_values, starts[index - group]
            )
        for line in range(n_rows):
            own, start, stop = np.uint64(bounds[line, 0]), bounds[line, 1], bounds[line, 2]
            bases = starts[0, own], starts[1, own], starts[2, own], starts[3, own]
            place = bounds[line, 0] * lanes
            if lanes == 2:
                add_products(slabs, bases, offsets, start, stop, out, place, 0, 2)
            if lanes & 4:
                add_products(slabs, bases, offsets, start, stop, out, place, lanes - 4, 4)
            for block in range(lanes >> 3):
                add_products(slabs, bases, offsets, start, stop, out, place, 8 * block, 8)


@kernel
def _exponentiate(values: Floats) -> None:
    """Replace flat logarithms with what they stand for."""
    for cell in range(len(values)):
        values[cell] = vector_exp(values[cell])


@kernel
def accumulate(joints: Floats, peak: Floats, total: Floats) -> None:
    """Add (sets, cells) log joints into running sums, which stand for ``total * exp(peak)``."""
    for first in range(0, len(peak), 512):
        top, sums = peak[first : first + 512], total[first : first + 512]
        before = top.copy()
        for index in range(len(joints)):
            terms = joints[index, first:]
            for cell in range(len(top)):
                top[cell] = terms[cell] if terms[cell] > top[cell] else top[cell]
        for cell in range(len(top)):
            sums[cell] *= vector_exp(before[cell] - top[cell])
        for index in range(len(joints)):
            terms = joints[index, first:]
            for cell in range(len(top)):
                sums[cell] += vector_exp(terms[cell] - top[cell])


@kernel
def normalise(scores: Floats) -> None:
    """Turn (rows, classes) log scores into probabilities, in place."""
    n_rows, k = scores.shape
    for row in range(n_rows):
        top = -np.inf
        for y in range(k):
            top = max(top, scores[row, y])
        for y in range(k):
            scores[row, y] -= top
    _exponentiate(scores.reshape(-1))
    for row in range(n_rows):
        total = 0.0
        for y in range(k):
            total += scores[row, y]
        for y in range(k):
            scores[row, y] /= total
