"""Numeric children as Gaussians, one for each class and context.

A numeric column is a parent through its bins and a child through its value, also in the sets where
it is a parent: every set then gives a density over the same columns, so they can be averaged.
"""

from collections.abc import Callable

import numpy as np

from interplay.ande.counts.moments import Moments, first_contexts, row_contexts
from interplay.ande.scoring.estimates import Estimates
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.intrinsics.vectors import vector_log
from interplay.runtime.jit import kernel

MOST_DISTANCE = 1e12  # From a mean, squared and in variances.


class GaussianChildren:
    """Log densities of the numeric columns.

    A context's Gaussian is shrunk towards its class's by m imagined rows, and a class's towards
    that of all rows, which keeps every variance positive.
    """

    def __init__(
        self, moments: Moments, estimates: Estimates, columns: Integers, in_use: Booleans
    ) -> None:
        self.columns = columns
        self._sums, self._layout, self._in_use = moments.sums, estimates.layout, in_use[columns]
        self._firsts = first_contexts(estimates.layout)
        self._m, self._skip_codes = float(estimates.smoothing.m), estimates.skip_codes[columns]
        weight, _, squares = self._sums[0].sum(axis=1)
        self._rounding = 1e-12 * squares / weight.clip(1)

    @property
    def are_scored(self) -> Booleans:
        """Flag the columns that are in use and vary."""
        _, mean, square = self._pooled[:, 0]
        return np.asarray(self._in_use & (square - mean**2 > self._rounding))

    def parameters(self, parent_set: int, rows: Rows) -> tuple[Floats, Floats]:
        """Give the (rows, classes, columns) means and variances in some rows' contexts."""
        prior, m = self._pooled, self._m
        if parent_set > 0:
            prior = (self._sums[0] + m * prior) / (self._sums[0, :1] + m)
        contexts = self._firsts[parent_set] + row_contexts(rows, self._layout, parent_set)
        _, total, squares = (self._sums[contexts] + m * prior).swapaxes(0, 1)
        weight = self._sums[contexts, 0].clip(0) + m
        means, least = total / weight, m / weight * (prior[2] - prior[1] ** 2)
        return means, np.maximum(squares / weight - means**2, least)

    @property
    def _pooled(self) -> Floats:
        """The (3, 1, columns) sums over all the rows, for a weight of one."""
        sums = self._sums[0].sum(axis=1, keepdims=True)
        return np.asarray(np.divide(sums, sums[:1], out=np.zeros_like(sums), where=sums[:1] > 1e-9))

    def for_rows(self, rows: Rows) -> Callable[[int], Floats]:
        """Give a function from a parent set to the (rows, classes, columns) log densities."""
        assert rows.numbers is not None
        k = self._layout.n_classes
        is_known = ~np.isnan(rows.numbers) & self._in_use
        is_known &= self._skip_codes != rows.codes.dense(self.columns).T
        numbers, removed = np.where(is_known, rows.numbers, 0), np.zeros((len(rows), k))
        if rows.removed is not None:
            removed[np.arange(len(rows)), rows.classes] = rows.removed
        powers = np.stack([is_known, numbers, numbers**2], axis=1)
        by_class = self._sums[0] - removed[:, None, :, None] * powers[:, :, None, :]
        pooled = by_class.sum(axis=2, keepdims=True)
        has_rows = pooled[:, :1] > 1e-9
        pooled = np.divide(pooled, pooled[:, :1], out=np.zeros_like(pooled), where=has_rows)
        spread = pooled[:, 2, 0] - pooled[:, 1, 0] ** 2
        is_known &= spread > self._rounding
        class_priors = (by_class + self._m * pooled) / (by_class[:, :1] + self._m)
        priors = np.ascontiguousarray(np.broadcast_to(pooled, by_class.shape)), class_priors

        def log_densities(parent_set: int) -> Floats:
            contexts = self._firsts[parent_set] + row_contexts(rows, self._layout, parent_set)
            prior = priors[int(parent_set > 0)]
            return _log_densities(self._sums, contexts, prior, self._m, numbers, is_known, removed)

        return log_densities


@kernel
def _log_densities(
    sums: Floats,
    contexts: Integers,
    priors: Floats,
    m: float,
    numbers: Floats,
    is_known: Array,
    removed: Floats,
) -> Floats:
    """Give (rows, classes, columns) log densities, less a constant; 0 where not known.

    `priors` is (rows, 3, classes, columns), like `sums` but for a weight of one.
    """
    out = np.empty((len(contexts), sums.shape[2], sums.shape[3]))
    for row in range(len(contexts)):
        context = np.uint64(contexts[row])
        for y in range(sums.shape[2]):
            gone = removed[row, y]
            for column in range(sums.shape[3]):
                x, centre = numbers[row, column], priors[row, 1, y, column]
                square = priors[row, 2, y, column]
                share = 1 / (max(sums[context, 0, y, column] - gone, 0) + m)
                mean = (sums[context, 1, y, column] - gone * x + m * centre) * share
                variance = (sums[context, 2, y, column] - gone * x * x + m * square) * share
                # In exact arithmetic the prior's share is a floor; this guards against rounding.
                variance = max(variance - mean * mean, m * share * (square - centre * centre))
                distance = min((x - mean) ** 2 / max(variance, 1e-300), MOST_DISTANCE)
                density = -0.5 * (distance + vector_log(variance))
                out[row, y, column] = density if is_known[row, column] else 0.0
    return out
