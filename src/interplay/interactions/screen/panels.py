"""Columns of small codes as bitsets, in panels that a kernel counts side by side."""

from typing import NamedTuple

import numpy as np

from interplay.runtime.arrays import Array, Booleans, Integers, Words
from interplay.runtime.bitsets import word_count
from interplay.runtime.intrinsics.bits import popcount
from interplay.runtime.intrinsics.lanes import LANES, aligned_zeros
from interplay.runtime.jit import kernel
from interplay.runtime.threads import run_tasks, spans

_CELLS_PER_CALL = 2**22
_NO_ROW = 255  # Pads the last word, so a column may have 255 levels.


class Panels(NamedTuple):
    """Column j is lane ``j % LANES`` of panel ``j // LANES``, which has a plane for each level.

    Attributes
    ----------
    by_lane : (planes, LANES, words)
        The rows where a column has a level.
    by_word : (planes, words, LANES)
        The same, laid out for counting all the lanes at once.
    first_plane : (panels + 1,)
    levels : (panels, LANES)
        Each column's number of levels, as float32. Spare lanes have none.
    complete : (panels, LANES)
        Whether every row has one of the column's levels.
    """

    by_lane: Words
    by_word: Words
    first_plane: Integers
    levels: Array
    complete: Booleans


def pack_panels(
    codes: Array, levels: Integers, columns: Integers, rows: Integers, threads: int
) -> Panels:
    """Pack these columns and rows, in this order. A code from a column's `levels` up is missing."""
    n_panels, n_words = -(-len(columns) // LANES), word_count(len(rows))
    lane_levels = np.zeros((n_panels, LANES), np.float32)
    lane_levels.flat[: len(columns)] = levels[columns]
    first_plane = np.append(0, np.cumsum(lane_levels.max(axis=1), dtype=np.int64))
    panels = Panels(
        by_lane=np.zeros((first_plane[-1], LANES, n_words), np.uint64),
        by_word=aligned_zeros((first_plane[-1], n_words, LANES), np.uint64),
        first_plane=first_plane,
        levels=lane_levels,
        complete=np.ones((n_panels, LANES), bool),
    )
    codes, rows = np.ascontiguousarray(codes, np.uint8), rows.astype(np.uintp)
    parts = spans(n_panels, _CELLS_PER_CALL // (LANES * len(rows)))
    run_tasks(
        lambda part: _fill(codes, columns, rows, part.start, part.stop, panels), parts, threads
    )
    return panels


@kernel
def _fill(
    codes: Array, columns: Integers, rows: Integers, start: int, stop: int, panels: Panels
) -> None:
    """Fill the bitsets and `complete` of panels `start` to `stop`."""
    cells = np.full((panels.by_lane.shape[2], 64), _NO_ROW, np.uint8)
    in_order = cells.reshape(-1)
    for index in range(start * LANES, min(stop * LANES, len(columns))):
        panel, lane, column = index // LANES, index % LANES, codes[columns[index]]
        for row in range(len(rows)):
            in_order[row] = column[rows[row]]
        n_known = 0
        for level in range(int(panels.levels[panel, lane])):
            plane = panels.first_plane[panel] + level
            for word in range(len(cells)):
                bits = np.uint64(0)
                for bit in range(64):
                    bits |= np.uint64(cells[word, bit] == np.uint8(level)) << np.uint64(bit)
                panels.by_lane[plane, lane, word] = panels.by_word[plane, word, lane] = bits
                n_known += popcount(bits)
        panels.complete[panel, lane] = n_known == len(rows)
