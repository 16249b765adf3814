"""Merge equal rows, so that neither row order nor weights in place of repeats can matter."""

import numpy as np

from interplay.encoding.codes import Codes, SparseCodes
from interplay.runtime.arrays import Array, Floats, Integers


def distinct_rows(codes: Codes, extras: Array, weights: Floats | None) -> tuple[Integers, Floats]:
    """Give one row for each 64-bit hash of codes and extras, in hash order, and its weight.

    `extras` is (rows, any) numbers that must also agree, such as the target.
    """
    numbers = np.ascontiguousarray(extras, np.float64).view(np.uint64)
    n_columns = codes.others.shape[1] if isinstance(codes, SparseCodes) else len(codes.array)
    rng = np.random.default_rng(0)
    salts = rng.integers(2**64, size=n_columns + numbers.shape[1], dtype=np.uint64) | 1
    if isinstance(codes, SparseCodes):
        hashes = codes.others.astype(np.uint64) @ salts[:n_columns]
    else:
        hashes = np.einsum("c,cr->r", salts[:n_columns], codes.array, dtype=np.uint64)
    mixed = (numbers ^ numbers >> 32) * salts[n_columns:]
    hashes += ((mixed ^ mixed >> 29) * salts[n_columns:]).sum(axis=1)
    _, rows, groups = np.unique(hashes, return_index=True, return_inverse=True)
    return rows, np.bincount(groups, weights).astype(np.float64)
