"""Columns of small codes as bitsets, in panels that a kernel counts side by side."""

from typing import NamedTuple

import numpy as np

from interplay.runtime.arrays import Array, Booleans, Integers, Words
from interplay.runtime.bitsets import pack, word_count
from interplay.runtime.intrinsics.lanes import LANES, aligned_zeros
from interplay.runtime.threads import run_tasks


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
    by_lane = np.zeros((first_plane[-1], LANES, n_words), np.uint64)
    by_word = aligned_zeros((first_plane[-1], n_words, LANES), np.uint64)
    complete = np.ones((n_panels, LANES), bool)

    def fill(panel: int) -> None:
        members = columns[panel * LANES :][:LANES]
        cells, planes = codes[members].take(rows, axis=1), slice(*first_plane[panel : panel + 2])
        for level, plane in enumerate(by_lane[planes]):
            plane[: len(members)] = pack(cells == level)
            plane[lane_levels[panel] <= level] = 0
        by_word[planes] = by_lane[planes].transpose(0, 2, 1)
        complete[panel, : len(members)] = cells.max(axis=1) < levels[members]

    run_tasks(fill, range(n_panels), threads)
    return Panels(by_lane, by_word, first_plane, lane_levels, complete)
