"""Tell rows that recur by nature from rows that were copied or given a large weight.

Both look like a weight above one. But a recurrence is fresh evidence, whereas a copy that lands in
another fold lets a model pass its test by memory.
"""

import numpy as np

from interplay.encoding.codes import Codes
from interplay.encoding.distinct import row_hashes
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Booleans, Floats, Integers

_EXPECTED_ROWS = 4  # Cells that independent columns would fill this well are bound to recur.
_PROVEN_SHARE = 0.1  # Of the repeats in a tally, at least this share shows itself to be natural,
_SINGLE_SHARE = 0.25  # and each class that has more than a few rows has this share of single ones.
_FEW_ROWS = 10
_OUTLIER = 8  # A row this many times as heavy as is usual in its class was not merely weighted.


def recurs_by_nature(schema: Schema, codes: Codes, target: Array, weights: Floats) -> Booleans:
    """Flag the rows whose cells are likely to recur by chance, or occur with another target."""
    logs = np.log(schema.shares(codes, weights).clip(1e-300))
    expected = schema.summed(logs[:, None], codes)[:, 0] + np.log(weights.sum())
    patterns = np.unique(row_hashes(codes, np.empty((codes.n_rows, 0))), return_inverse=True)[1]
    one_target = np.empty(patterns.max() + 1, target.dtype)
    one_target[patterns] = target
    is_mixed = np.bincount(patterns, target != one_target[patterns]) > 0
    return np.asarray(is_mixed[patterns] | (expected >= np.log(_EXPECTED_ROWS) - 1e-9))


def are_cases(schema: Schema, codes: Codes, classes: Integers, weights: Floats) -> Booleans:
    """Flag the rows whose weights count separate cases: all in a tally, else those that recur."""
    recurs = recurs_by_nature(schema, codes, classes, weights)
    return recurs | _is_tallied(recurs, classes, weights)


def count_observations(schema: Schema, codes: Codes, classes: Integers, weights: Floats) -> Floats:
    """Give the number of independent observations that each distinct row stands for."""
    if weights.max() <= 1:
        return np.ones(len(weights))
    recurs = recurs_by_nature(schema, codes, classes, weights)
    if _is_tallied(recurs, classes, weights):
        return weights
    singles, usual = np.where(recurs, 1, weights), np.ones(len(weights))
    for y in np.unique(classes):
        usual[classes == y] = max(1, np.median(singles[classes == y]))
    recurs |= weights > _OUTLIER * usual
    return np.where(recurs, np.ceil(weights / usual - 1e-9).clip(1), 1)


def _is_tallied(recurs: Booleans, classes: Integers, weights: Floats) -> bool:
    """Tell whether the weights as a whole look like a tally of independent rows.

    If so, all must count as such. Merging only the repeats that agree on their class would hide
    from held-out rows every twin that helps, and leave every twin that misleads.
    """
    if (weights % 1).any() or recurs[recurs | (weights > 1)].mean() < _PROVEN_SHARE:
        return False
    n_rows, n_singles = np.bincount(classes), np.bincount(classes, weights == 1)
    return bool((n_singles >= _SINGLE_SHARE * n_rows)[n_rows >= _FEW_ROWS].all())
