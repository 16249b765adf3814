"""Find the leaves of four trees at once, in the 16-bit lanes of a signed 64-bit integer.

An engine takes about as long over each operator, whatever its width. A bin is a byte, so in
``cut - bin`` the high byte of a lane is all ones if the bin is above the cut, and else all zeros;
a mask then keeps the bit for the level that asked. Trees that ask about the same features share
those operators, which leaves about a third of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from interplay.runtime.arrays import Integers

_LANES, _LANE_BITS = 4, 16
SPREAD = 0x0001_0001_0001_0001  # Copies a bin into each lane.
# Stops a lane from borrowing from the next. It inverts the lane's top bit, so is added twice.
BIAS = 0x0000_8000_8000_8000


@dataclass(frozen=True)
class Word:
    """``BIAS`` plus the union of ``(cuts - bin * SPREAD) & mask`` over some `questions`.

    Each is a feature, its cuts and its mask. The leaf of a tree starts at the bit in `shifts`.
    """

    questions: list[tuple[int, int, int]]
    shifts: dict[int, int]


def words(features: Integers, cuts: Integers) -> Iterator[Word]:
    """Pack trees, given the (trees, depth) features and bins that they ask about."""
    depth = features.shape[1]
    repeats = np.tril(features[:, :, None] == features[:, None, :], -1).sum(axis=2)
    keys, places = np.unique(features * depth + repeats, return_inverse=True)
    places = places.reshape(features.shape)
    for trees in _alike(places):
        own_cuts, masks = dict[int, int](), dict[int, int]()
        for lane, tree in enumerate(trees):
            asked = zip(places[tree].tolist(), cuts[tree].tolist(), strict=True)
            for level, (place, cut) in enumerate(asked):
                own_cuts[place] = own_cuts.get(place, BIAS) + (cut << lane * _LANE_BITS)
                masks[place] = masks.get(place, 0) | 1 << lane * _LANE_BITS + 8 + level
        yield Word(
            [(int(keys[p]) // depth, own_cuts[p], _signed(masks[p])) for p in masks],
            {tree: lane * _LANE_BITS + 8 for lane, tree in enumerate(trees)},
        )


def _alike(places: Integers) -> Iterator[list[int]]:
    """Group the trees, each time adding the one that brings the fewest new places."""
    left = list(range(len(places)))
    while left:
        trees, is_new = list[int](), np.ones(places.max() + 1, bool)
        while left and len(trees) < _LANES:
            trees.append(left.pop(int(is_new[places[left]].sum(axis=1).argmin())))
            is_new[places[trees[-1]]] = False
        yield trees


def _signed(bits: int) -> int:
    return bits - (bits >> 63 << 64)
