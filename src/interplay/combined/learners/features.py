"""The features that the trees may split."""

import numpy as np

from interplay.combined.sample import Sample
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.recoding import Recoding
from interplay.runtime.arrays import Array, Booleans, Floats, Integers

_MAX_BINS = 128


def choose_features(sample: Sample, columns: Integers) -> tuple[Recoding, Booleans]:
    """View each column that varies as at most `_MAX_BINS` bins, and flag the ordered ones.

    An ordered feature puts a missing cell in the median bin, and has a twin that flags it.
    """
    found: list[tuple[int, Array]] = []
    is_ordered: list[bool] = []
    for index in columns.tolist():
        column, shares = sample.schema.columns[index], sample.schema.part_of(sample.shares, index)
        if np.count_nonzero(shares) < 2:
            continue
        if not column.ordered:
            found.append((index, _by_frequency(shares)))
            is_ordered.append(False)
            continue
        if column.n_values > 1:
            found.append((index, _by_value(column, shares)))
            is_ordered.append(True)
        if shares[-1]:
            found.append((index, np.arange(len(shares)) == column.n_values))
            is_ordered.append(False)
    return Recoding.of(found), np.array(is_ordered, bool)


def _by_frequency(shares: Floats) -> Array:
    ranks = np.argsort(np.argsort(-shares, kind="stable"))
    return ranks.clip(max=min(int(np.count_nonzero(shares)), _MAX_BINS - 1))


def _by_value(column: Column, shares: Floats) -> Array:
    n_values = column.n_values
    order = np.arange(n_values) if isinstance(column, NumericColumn) else np.argsort(column.values)
    median = np.searchsorted(np.cumsum(shares[order]), shares[order].sum() / 2)
    ranks: Array = np.append(np.argsort(order), median)
    return ranks * min(n_values, _MAX_BINS) // n_values
