"""Deal out the random choices that make one tree differ from the next."""

from functools import cached_property

import numpy as np

from interplay.combined.learners.split_kernels import SKETCHES
from interplay.combined.learners.tree_kernels import Draws, FeatureTable
from interplay.runtime.arrays import Array, Integers

_STARTS = 1 << 13  # Places from which a tree may read the random numbers.
_JITTERS = 17 * 256  # What the kernel reads of them for noise.
_FAVOUR = 0.6  # The share of the tries that goes by merit, lest idle features crowd out good ones.
_MEMORY = 0.9  # What is left of a merit after a batch of trees.
_MOST_FAVOUR = 4.0


class Dealer:
    """Draws for one run of boosting. A feature that has been winning is tried more often."""

    def __init__(
        self,
        table: FeatureTable,
        target: Array,
        depth: int,
        max_cuts: int,
        rng: np.random.Generator,
        revisits: int = 0,
    ) -> None:
        self._n_choices = depth + revisits
        self._rng, self._depth, (self._n_outputs, self._n_rows) = rng, depth, target.shape
        shifts = np.ceil(np.log2(table.n_bins / max_cuts)).clip(0) * table.is_ordered
        self._shifts = shifts.astype(np.int64)
        self._wins, self._tries = np.zeros((2, len(shifts)))
        self._favours = np.ones(len(shifts))

    def deal(self, n_trees: int) -> Draws:
        """Give the draws for some trees."""
        rng, n_features, shape = self._rng, len(self._shifts), (n_trees, self._n_outputs)
        lanes, signs = np.tile(np.arange(shape[1]), (n_trees, 1)), np.ones(shape, np.float32)
        if self._n_outputs > SKETCHES:
            lanes, signs = (
                rng.integers(SKETCHES, size=shape),
                signs - 2 * rng.integers(2, size=shape).astype(np.float32),
            )
        offsets = (rng.random((n_trees, n_features)) * (1 << self._shifts)).astype(np.int64)
        orders = np.argsort(rng.random((n_trees, self._n_choices, n_features)) / self._favours)
        starts = rng.integers(_STARTS, size=n_trees)
        return Draws(self._uniform, starts, lanes, signs, self._shifts, offsets, orders)

    @cached_property
    def nothing(self) -> Draws:
        """Draws for no tree at all."""
        return self.deal(0)

    def favour(self, splits: Integers, tried: Integers) -> None:
        """Take note of some trees' splits, of which the early ones count most, and of the tries."""
        credits, n_features = (
            np.tile(1 / np.arange(1, self._depth + 1), len(splits)),
            len(self._wins),
        )
        self._wins = _MEMORY * self._wins + np.bincount(splits.ravel(), credits, n_features)
        self._tries = _MEMORY * self._tries + np.bincount(tried.ravel(), minlength=n_features)
        merits = self._wins / (self._tries + self._tries.mean() / 10)
        self._favours = (1 - _FAVOUR + _FAVOUR * merits / merits.mean()).clip(max=_MOST_FAVOUR)

    @cached_property
    def _uniform(self) -> Array:
        return self._rng.random(_STARTS + max(self._n_rows, _JITTERS), np.float32)
