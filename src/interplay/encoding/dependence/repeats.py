"""Tell equal rows that recur by nature from those that were copied or given a large weight.

Rows recur by nature where the table is crowded: where the rows one cell away are so many that
chance would have filled this place too.
"""

import numpy as np

from interplay.encoding.dependence.ranks import Ranks
from interplay.encoding.distinct import mixed, odd_words
from interplay.runtime.arrays import Booleans, Floats

_CROWDED = 0.2  # Rows expected in a place; one neighbour across a five-valued column is enough.
_FEW_ROWS = 32  # So few distinct rows, without fractions, are the cells of a table of counts.
_ENOUGH_APART = 0.1  # The share of a class's rows that must stand apart to show its usual weight.
_PROVEN_SHARE = 0.15
_DOMINANT = 0.1  # A row that has this share of all the weight, and
_OUTLIER = 8  # this many times what is usual, was not merely copied.


def count_cases(ranks: Ranks) -> Floats:
    """Give the number of separate cases that each distinct row stands for."""
    weights = ranks.weights
    if weights.max() <= 1:
        return np.ones(len(ranks))
    recurs = _are_crowded(ranks)
    usual = _usual_weights(ranks, ~recurs)
    cases = np.ceil(weights / usual - 1e-9).clip(1)
    # To merge only the repeats that agree on their class would hide from held-out rows every twin
    # that helps, and leave every twin that misleads. So a fair share decides for all.
    if recurs[cases > 1].sum() >= _PROVEN_SHARE * np.count_nonzero(cases > 1):
        return np.asarray(cases)
    is_dominant = (cases > _OUTLIER) & (weights > _DOMINANT * weights.sum())
    return np.where(recurs | is_dominant, cases, 1)


def _are_crowded(ranks: Ranks) -> Booleans:
    columns = [*ranks.columns, ranks.target]
    if len(ranks) <= _FEW_ROWS and all(column.is_whole for column in ranks.columns):
        return np.ones(len(ranks), bool)
    salts = odd_words(len(columns), np.random.default_rng(0))
    hashes = sum(mixed(column.codes, salt) for column, salt in zip(columns, salts, strict=True))
    expected = np.zeros(len(ranks))
    for column, salt in zip(columns, salts, strict=True):
        rest = hashes - mixed(column.codes, salt)
        if np.diff(np.sort(rest)).all():  # The usual case, and far quicker than what follows.
            continue
        _, lines, sizes = np.unique(rest, return_inverse=True, return_counts=True)
        # A fraction that only this row has is no value that another would hit.
        shares = (column.counts[column.codes] - (not column.is_whole)) / len(ranks)
        expected += (sizes[lines] - 1) * shares
    return expected >= _CROWDED


def _usual_weights(ranks: Ranks, stands_apart: Booleans) -> Floats:
    """Give the weight of one case: in each class, that of the lighter rows that stand apart.

    Where too few do, it is 1; unless many uneven weights share a factor, as no true counts would.
    """
    target, weights = ranks.target, ranks.weights[ranks.weights > 0]
    classes = np.zeros(len(ranks), int) if target.n_ordered else target.codes
    has_factor = (
        len(weights) > _FEW_ROWS and np.ptp(weights) and not (weights % weights.min()).any()
    )
    usual = np.full(classes.max() + 1, max(1.0, weights.min()) if has_factor else 1.0)
    for y in np.flatnonzero(
        np.bincount(classes, stands_apart) > _ENOUGH_APART * np.bincount(classes)
    ):
        usual[y] = max(
            1, np.quantile(ranks.weights[stands_apart & (classes == y)], 0.1, method="lower")
        )
    return np.asarray(usual[classes])
