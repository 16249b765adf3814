"""Sets of rows as bits: row r is bit ``r % 64`` of word ``r // 64``, and spare bits are zero."""

from typing import Any

import numpy as np

from interplay.runtime.arrays import Array, Booleans, Integers, Words
from interplay.runtime.intrinsics.bits import lowest_bit
from interplay.runtime.jit import kernel


def word_count(n_bits: int) -> int:
    """Give the number of words that hold this many bits."""
    return -(-n_bits // 64)


def pack(flags: Array) -> Words:
    """Pack the last axis of a Boolean array into words.

    >>> pack(np.array([True, False, True]))
    array([5], dtype=uint64)
    """
    n_bits = flags.shape[-1]
    packed = np.zeros((*flags.shape[:-1], 8 * word_count(n_bits)), np.uint8)
    packed[..., : -(-n_bits // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def all_bits(n_bits: int) -> Words:
    """Give the set of every row."""
    words = np.full(word_count(n_bits), 2**64 - 1, np.uint64)
    words[-1:] >>= -n_bits % 64
    return words


def unpack(words: Words, n_bits: int) -> Booleans:
    """Undo `pack`."""
    packed = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(packed, axis=-1, count=n_bits, bitorder="little").view(np.bool_)


def pack_sparse_columns(matrix: Any) -> Words:
    """Give the (columns, words) bitsets of the cells that a CSR or CSC matrix stores."""
    cells = matrix.tocoo()
    n_words = word_count(matrix.shape[0])
    rows, columns = cells.row.astype(np.int64), cells.col.astype(np.int64)
    bitsets = np.zeros((matrix.shape[1], n_words), np.uint64)
    # No cell is stored twice, so adding sets bits; NumPy has a fast path for `add.at` alone.
    np.add.at(bitsets.ravel(), columns * n_words + (rows >> 6), (1 << (rows & 63)).view(np.uint64))
    return bitsets


def transpose(bitsets: Words, n_bits: int) -> Words:
    """Turn (sets, words of rows) into (rows, words of sets), 64 sets at a time."""
    transposed = np.empty((n_bits, word_count(len(bitsets))), np.uint64)
    for word in range(transposed.shape[1]):
        flags = unpack(bitsets[64 * word : 64 * word + 64], n_bits)
        transposed[:, word] = pack(np.ascontiguousarray(flags.T))[:, 0]
    return transposed


@kernel
def scatter(bitsets: Words, positions: Integers, moved: Words) -> None:
    """Set bit ``positions[r]`` of `moved` wherever `bitsets` has bit r; both are (sets, words)."""
    for index in range(len(bitsets)):
        for word in range(bitsets.shape[1]):
            bits = bitsets[index, word]
            while bits:
                position = np.uint64(positions[np.uint64(64 * word + lowest_bit(bits))])
                moved[index, position >> np.uint64(6)] |= np.uint64(1) << (position & np.uint64(63))
                bits &= bits - np.uint64(1)
