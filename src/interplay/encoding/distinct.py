"""Merge equal rows, so that neither row order nor weights in place of repeats can matter."""

import numpy as np

from interplay.encoding.codes import Codes, SparseCodes
from interplay.runtime.arrays import Array, Booleans, Floats, Integers, Words


def distinct_rows(codes: Codes, extras: Array, weights: Floats | None) -> tuple[Integers, Floats]:
    """Give one row for each 64-bit hash of codes and extras, in hash order, and its weight.

    `extras` is (rows, any) numbers that must also agree, such as the target.
    """
    _, rows, groups = np.unique(row_hashes(codes, extras), return_index=True, return_inverse=True)
    return rows, np.bincount(groups, weights).astype(np.float64)


def row_hashes(codes: Codes, extras: Array) -> Words:
    """Hash each row's codes and extras."""
    rng = np.random.default_rng(0)
    hashes = mixed(extras, odd_words(extras.shape[1], rng)).sum(axis=1)
    if isinstance(codes, SparseCodes):
        varies = np.bincount(codes.others.indices, minlength=len(codes.zero_codes)) > 0
        hashes += codes.others.astype(np.uint64) @ _salts(varies, rng)
    else:
        salts = _salts(np.ptp(codes.array, axis=1) > 0, rng)
        hashes += np.einsum("c,cr->r", salts, codes.array, dtype=np.uint64)
    return np.asarray(hashes)


def mixed(numbers: Array, salts: Words) -> Words:
    """Hash each number with its salt. Zero gives zero, so a sum may skip it."""
    words = np.ascontiguousarray(numbers, np.float64).view(np.uint64)
    words = (words ^ words >> 32) * salts
    return np.asarray((words ^ words >> 29) * salts)


def scrambled(positions: Array, seed: int = 0) -> Words:
    """Hash whole numbers with SplitMix64, which is one-to-one, so that no two tie."""
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    keys = start + positions.astype(np.uint64, copy=False) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ (keys >> 31))


def odd_words(count: int, rng: np.random.Generator) -> Words:
    """Draw salts. They are odd, so that multiplying by one loses nothing."""
    return np.asarray(rng.integers(2**64, size=count, dtype=np.uint64) | 1, np.uint64)


def _salts(varies: Booleans, rng: np.random.Generator) -> Words:
    """Give a constant column no salt, so that adding one leaves the order as it was."""
    salts = np.zeros(len(varies), np.uint64)
    salts[varies] = odd_words(varies.sum(), rng)
    return salts
