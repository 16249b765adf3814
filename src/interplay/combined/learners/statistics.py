"""Target statistics: a category, or a pair of them, seen as the mean target of its other rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from interplay.combined.sample import Sample
from interplay.runtime.arrays import Array, Floats, Integers

PRIOR_ROWS = 3.0
_BINS = 32
_INNER_FOLDS = 5


@dataclass(frozen=True)
class TargetStatistic:
    """Bins of a key's mean residual from the base score, shrunk towards zero.

    `keys` holds each row's, below `n_keys`, and `residual` is weighted.
    """

    keys: Integers
    n_keys: int
    residual: Floats
    weights: Floats
    units: Integers
    output: int

    @classmethod
    def of(cls, sample: Sample, output: int, keys: Integers, n_keys: int) -> Self:
        """Take one output of the sample's target."""
        target, weights = sample.loss.target[output], sample.loss.weights.astype(float)
        residual = weights * (target - np.average(target, weights=weights))
        return cls(keys.astype(np.int64), n_keys, residual, weights, sample.units, output)

    @cached_property
    def key_bins(self) -> Array:
        """Each key's bin from all the rows, and last that of a key which none has."""
        sums, totals = (
            np.bincount(self.keys, v, self.n_keys + 1) for v in (self.residual, self.weights)
        )
        return self._binned(sums, totals)

    def held_out_bins(self, trains: Integers, held: Integers, rng: np.random.Generator) -> Array:
        """Give some training rows' bins, and then some held-out rows', from the training rows.

        A training row sees only those in other inner folds. Leaving out just the row itself would
        give its target away: of two rows with one key, that with the lower mean has the higher.
        """
        folds = rng.integers(_INNER_FOLDS, size=self.units.max() + 1)[self.units[trains]]
        cells, shape = folds * self.n_keys + self.keys[trains], (_INNER_FOLDS, self.n_keys)
        sums, totals = (
            np.bincount(cells, values[trains], np.prod(shape)).reshape(shape)
            for values in (self.residual, self.weights)
        )
        others = self._binned(sums.sum(axis=0) - sums, totals.sum(axis=0) - totals)
        whole = self._binned(sums.sum(axis=0), totals.sum(axis=0))
        return np.append(others.ravel()[cells], whole[self.keys[held]])

    def _binned(self, sums: Array, totals: Array) -> Array:
        """Cut evenly across the range that most rows' means lie in."""
        low, high = self._range
        places = (sums / (totals + PRIOR_ROWS) - low) / (high - low)
        return np.asarray((places * _BINS + 1e-6).clip(0, _BINS - 1).astype(np.uint8))

    @cached_property
    def _range(self) -> tuple[float, float]:
        sums, totals = (
            np.bincount(self.keys, v, self.n_keys) for v in (self.residual, self.weights)
        )
        low, high = np.quantile((sums / (totals + PRIOR_ROWS))[self.keys], (0.005, 0.995))
        margin = max(0.1 * (high - low), 1e-9)
        return low - margin, high + margin
