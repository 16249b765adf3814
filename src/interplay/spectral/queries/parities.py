"""Parities as bitsets of rows, and the three products that least squares needs of them.

A parity is -1 on the rows of its cover and +1 on the others.
"""

from collections.abc import Sequence

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, Words
from interplay.runtime.bitsets import pack
from interplay.runtime.intrinsics.bits import popcount
from interplay.runtime.jit import kernel, reordering_kernel
from interplay.spectral.search.problem import Inputs


def input_covers(masks: Booleans) -> Words:
    """Give the (inputs, words) rows of the masks in which each input is 1."""
    return pack(np.ascontiguousarray(masks.T))


def parity_covers(inputs: Words, sets: Sequence[Inputs]) -> Words:
    """Give the (sets, words) rows in which an odd number of a set's inputs are 1."""
    covers = np.empty((len(sets), inputs.shape[1]), np.uint64)
    for cover, members in zip(covers, sets, strict=True):
        np.bitwise_xor.reduce(inputs.take(members, axis=0), out=cover)
    return covers


@kernel
def gram(covers: Words, n_rows: int) -> Floats:
    """Give the (sets, sets) sums of products: two parities differ where just one cover holds."""
    products = np.empty((len(covers), len(covers)))
    for first in range(len(covers)):
        for second in range(first + 1):
            differences = 0
            for word in range(covers.shape[1]):
                differences += popcount(covers[first, word] ^ covers[second, word])
            products[first, second] = products[second, first] = n_rows - 2 * differences
    return products


@reordering_kernel
def correlate(covers: Words, values: Floats) -> Floats:
    """Give each parity's sum of products with the (rows,) values."""
    padded = np.zeros(64 * covers.shape[1])
    for row in range(len(values)):
        padded[row] = values[row]
    sums = np.empty(len(covers))
    for index in range(len(covers)):
        total = 0.0
        for word in range(covers.shape[1]):
            bits, block = covers[index, word], padded[64 * word : 64 * word + 64]
            for bit in range(len(block)):
                total += -block[bit] if bits >> np.uint64(bit) & np.uint64(1) else block[bit]
        sums[index] = total
    return sums


@kernel
def weighted_sum(covers: Words, coefficients: Floats, n_rows: int) -> Floats:
    """Give the (rows,) sums of the parities times their coefficients."""
    padded = np.zeros(64 * covers.shape[1])
    for word in range(covers.shape[1]):
        block = padded[64 * word : 64 * word + 64]
        for index in range(len(covers)):
            bits, value = covers[index, word], coefficients[index]
            for bit in range(len(block)):
                block[bit] += -value if bits >> np.uint64(bit) & np.uint64(1) else value
    return padded[:n_rows]
