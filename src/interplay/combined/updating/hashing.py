"""Hashes of cells that depend on their values alone, whatever batch they came in.

Model files hold these hashes, so they are part of the format and must never change.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from interplay.encoding.raw import Value
from interplay.runtime.arrays import Floats, Integers, Words


def number_words(numbers: Floats) -> Words:
    """Give the bits of each number; all NaNs are alike, and so are both zeros."""
    return np.where(np.isnan(numbers), np.uint64(2**64 - 1), (numbers + 0.0).view(np.uint64))


def level_words(levels: Sequence[Value]) -> Words:
    """Give a word for each level, and last for a missing cell. A number's is that of its float."""
    words = number_words(np.array([*(v if is_float(v) else 0 for v in levels), np.nan], float))
    for index, level in enumerate(levels):
        if not is_float(level):
            text = f"{type(level).__name__} {level}".encode(errors="surrogatepass")
            words[index] = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest())
    return words


def is_float(level: Value) -> bool:
    """Tell whether a float holds a value exactly."""
    return not isinstance(level, str) and float(level) == level


def cell_hashes(words: Words, columns: Integers) -> Words:
    """Hash cells together with their columns' indices. A row's hash is the sum of its cells'."""
    return mixed(mixed(words) + mixed(columns.astype(np.uint64)) * np.uint64(3))


def mixed(words: Words) -> Words:
    """Scramble words one-to-one, by a step of SplitMix64."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ (words >> 31))
