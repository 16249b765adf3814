"""A short cut for a matrix of small whole numbers, such as genotypes, which may be very wide."""

import numpy as np

from interplay.runtime.arrays import Array
from interplay.runtime.jit import kernel
from interplay.runtime.threads import run_tasks, spans

OTHER = 255
_MISSING = 254
_TILE = 64


def small_codes(matrix: Array, most_levels: int, threads: int) -> tuple[Array, Array]:
    """Read a (rows, columns) matrix as (columns, rows) codes, each number standing for itself.

    Also give each column's number of levels, which is its code for NaN; or `OTHER`, if it has
    anything but NaN and whole numbers under `most_levels`. Such a column's codes mean nothing.

    >>> codes, levels = small_codes(np.array([[0, 0.5], [np.nan, 1], [1, 2]]), 10, threads=1)
    >>> codes[0].tolist(), levels.tolist()
    ([0, 2, 1], [2, 255])
    """
    codes, levels = np.empty(matrix.shape[::-1], np.uint8), np.zeros(matrix.shape[1], np.uint8)

    def fill(part: slice) -> None:
        _transpose_codes(matrix, part.start, most_levels, codes[part], levels[part])

    run_tasks(fill, spans(len(codes), 8 * _TILE), threads)
    return codes, levels


@kernel
def _transpose_codes(matrix: Array, first: int, limit: int, codes: Array, levels: Array) -> None:
    """Fill `codes` and `levels` for the columns from `first` on, a tile of rows at a time."""
    tile = np.empty((_TILE, len(codes)), np.uint8)
    for top in range(0, len(matrix), _TILE):
        height = min(_TILE, len(matrix) - top)
        for row in range(height):
            values, line = matrix[top + row, first:], tile[row]
            for column in range(len(line)):
                value = values[column]
                code = np.uint8(value if (value >= 0) & (value < limit) else 0)
                n_levels = np.uint8(code + 1) if code == value else np.uint8(OTHER)
                line[column] = code if value == value else np.uint8(_MISSING)
                levels[column] = max(levels[column], n_levels if value == value else np.uint8(0))
        for column in range(len(codes)):
            out = codes[column, top:]
            for row in range(height):
                out[row] = tile[row, column]
    for column in range(len(codes)):
        out, missing = codes[column], levels[column]
        for row in range(len(out)):
            out[row] = min(out[row], missing)
