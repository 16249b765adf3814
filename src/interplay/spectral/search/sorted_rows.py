"""Rows sorted by value into words, so that popcounts can stand in for sums of real values.

Rows that share a word have nearly the same value. A sum over a set of rows is then close to the
sum over words of a popcount times that word's value, and exactly that for a two-valued target.
Kernels use the estimate, with its known error, to discard almost every set unscored.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers, Words
from interplay.runtime.bitsets import pack, scatter

_VECTOR_WORDS = 8


@dataclass(frozen=True)
class SortedRows:
    """The place of each row, largest value first; places left over in a word stay empty.

    Attributes
    ----------
    positions : (rows,)
        Each row's bit.
    values : (64 * words,)
        The value at each bit, or zero.
    highest, lowest : (words,)
        The range of the values in each word.
    """

    positions: Integers
    values: Floats
    highest: Floats
    lowest: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Start a new word every 64 rows, and wherever the values cross to another level.

        Levels are so fine that all the errors add up to about one standard deviation of a
        coefficient, and the best coefficient is nearly always several times that.
        """
        order = np.argsort(-values, kind="stable")
        ordered = values[order]
        spacing = 4 * np.sqrt(ordered @ ordered) / len(values) or 1.0
        levels = np.floor(ordered / spacing)
        starts = np.flatnonzero(np.append(True, levels[1:] != levels[:-1]))
        sizes = np.diff(starts, append=len(values))
        padded = -(-sizes // 64) * 64
        places = np.arange(len(values)) + np.repeat(np.cumsum(padded) - padded - starts, sizes)
        n_used = int(padded.sum()) // 64
        n_words = -(-n_used // _VECTOR_WORDS) * _VECTOR_WORDS

        positions, placed = np.empty_like(places), np.zeros(64 * n_words)
        positions[order], placed[places] = places, ordered
        firsts = np.flatnonzero(places % 64 == 0)
        highest, lowest = np.zeros((2, n_words))
        highest[:n_used], lowest[:n_used] = ordered[firsts], np.minimum.reduceat(ordered, firsts)
        return cls(positions, placed, highest, lowest)

    @property
    def n_words(self) -> int:
        """The number of words, which fills whole vectors."""
        return len(self.highest)

    def arrange(self, bitsets: Words, spare_words: int = 0) -> Words:
        """Move the bits of (sets, words) bitsets to their rows' places."""
        moved = np.zeros((len(bitsets), self.n_words + spare_words), np.uint64)
        scatter(bitsets, self.positions, moved)
        return moved

    def bitset(self, flags: Array | bool = True) -> Words:
        """Give the places of the flagged rows; by default, of all."""
        placed = np.zeros(len(self.values), bool)
        placed[self.positions] = flags
        return pack(placed)
