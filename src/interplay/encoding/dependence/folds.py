"""Folds that keep each unit whole."""

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers


def deal_folds(
    units: Integers, target: Array, n_folds: int, weights: Floats | None = None
) -> Integers:
    """Give each row's fold. Units are dealt round by their mean target, then size, then number.

    So even the rarest class is spread evenly, and units numbered at random give random folds.
    """
    sizes = np.bincount(units, weights)
    present = np.flatnonzero(sizes)
    totals = np.bincount(units, target if weights is None else target * weights)
    means = totals[present] / sizes[present]
    folds = np.zeros(len(sizes), np.int64)
    folds[present[np.lexsort((sizes[present], means))]] = np.arange(len(present)) % n_folds
    return np.asarray(folds[units])
