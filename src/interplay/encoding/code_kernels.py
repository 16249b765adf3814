"""Kernels that find the codes of numbers and of bytes."""

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.jit import borrowing_helper, borrowing_kernel, kernel

BLOCK = 256


@borrowing_helper
def _bisect(keys: Floats, values: Floats, ranks: Integers) -> None:
    """Count the keys below each value. All values take each step together, so none waits."""
    for cell in range(len(values)):
        ranks[cell] = 0
    width = len(keys) + 1
    while width > 1:
        half = width >> 1
        for cell in range(len(values)):
            ranks[cell] += half * (keys[np.uint64(ranks[cell] + half - 1)] < values[cell])
        width -= half


def rank_numbers(edges: Floats, values: Floats, blank: int) -> Array:
    """Count, in a byte, the sorted `edges` that lie below each value; a NaN gets `blank`."""
    bins = np.empty(len(values), np.uint8)
    _rank_numbers(edges, values, blank, np.empty(BLOCK, np.int64), bins)
    return bins


@borrowing_kernel
def _rank_numbers(edges: Floats, values: Floats, blank: int, ranks: Integers, bins: Array) -> None:
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        _bisect(edges, block, ranks)
        for cell in range(len(block)):
            bins[start + cell] = blank if np.isnan(block[cell]) else ranks[cell]


@borrowing_kernel
def look_up(
    values: Floats,
    runs: Integers,
    keys: Floats,
    key_codes: Integers,
    starts: Integers,
    is_binned: Array,
    n_values: Integers,
    ranks: Integers,
    codes: Array,
    unknown: Integers,
) -> None:
    """Fill `codes` for `values`, of which ``runs[j]:runs[j + 1]`` belong to column j.

    Each column's unknown categories are counted in `unknown`. `ranks` is room for a block.
    """
    for column in range(len(unknown)):
        first, stop, missing = starts[column], starts[column + 1], n_values[column]
        for start in range(runs[column], runs[column + 1], BLOCK):
            block, out = values[start : min(start + BLOCK, runs[column + 1])], codes[start:]
            _bisect(keys[first:stop], block, ranks)
            for cell in range(len(block)):
                place = np.uint64(first + ranks[cell])
                if np.isnan(block[cell]):
                    out[cell] = missing
                elif is_binned[column]:
                    out[cell] = ranks[cell]
                elif ranks[cell] < stop - first and keys[place] == block[cell]:
                    out[cell] = key_codes[place]
                else:
                    out[cell] = missing
                    unknown[column] += 1


@kernel
def translate_bytes(matrix: Array, byte_codes: Array, codes: Array, first_row: int) -> None:
    """Transpose (rows, columns) bytes into (columns, rows) codes, in tiles that fit the cache."""
    for start in range(0, matrix.shape[0], 512):
        tile = matrix[start : start + 512]
        for column in range(matrix.shape[1]):
            table, out = byte_codes[column], codes[column, first_row + start :]
            for row in range(len(tile)):
                out[row] = table[tile[row, column]]
