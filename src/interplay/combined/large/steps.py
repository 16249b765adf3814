"""One step of boosting over shards.

A few shards each propose some trees. Every shard then fits the leaves of all those trees to its own
rows, and all take the mean. So the number of trees does not grow with that of the shards, and only
trees travel between them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from interplay.combined.large.shards import HELD_OUT, Shard, Shards, map_all
from interplay.combined.learners.dealing import Dealer
from interplay.combined.learners.tree_kernels import (
    Draws,
    FeatureTable,
    RoundPlan,
    Scratch,
    boost_trees,
)
from interplay.combined.parts.trees import add_trees
from interplay.runtime.arrays import Array, Booleans, Integers
from interplay.runtime.threads import spans

_BLOCK_ROWS = 4096  # Whose bins stay in the cache while all of a step's trees are added.


class Forest(NamedTuple):
    """Some trees, as `Trees` keeps them."""

    splits: Integers
    cuts: Integers
    values: Array

    @classmethod
    def joined(cls, forests: "list[Forest]") -> "Forest":
        """Lay forests end to end."""
        return cls(*map(np.concatenate, zip(*forests, strict=True)))

    def plus(self, other: "Forest") -> "Forest":
        """Add the values of trees with the same splits."""
        return self._replace(values=self.values + other.values)

    def added_to(self, scores: Array, bins: Array, is_ordered: Booleans) -> Array:
        """Give new (outputs, rows) scores."""
        added = np.empty_like(scores)
        for block in spans(scores.shape[1], _BLOCK_ROWS):
            own = scores[:, block].astype(float, order="C")
            add_trees(np.ascontiguousarray(bins[:, block]), is_ordered, *self, own)
            added[:, block] = own
        return added


@dataclass(frozen=True)
class Job:
    """Trees for a shard to fit. Those without `draws` keep their splits.

    The `table` has no rows. `seed` is for the random numbers, of which the draws have too few.
    """

    table: FeatureTable
    family: int
    plan: RoundPlan
    n_tried: int
    draws: Draws
    splits: Integers
    cuts: Integers
    seed: int = 0
    spares_held_out: bool = True


class Stepper:
    """Takes the steps of one run. The `job` is a pattern, with no trees."""

    def __init__(self, shards: Shards, job: Job, dealer: Dealer, rng: np.random.Generator) -> None:
        self._shards, self._job, self._dealer, self._rng = shards, job, dealer, rng
        self._turn = 0

    def advance(self, n_proposers: int, n_each: int) -> Forest:
        """Add trees that the next few shards propose."""
        places = (self._turn + np.arange(n_proposers)) % len(self._shards)
        self._turn += n_proposers
        jobs = [self._proposal(n_each) for _ in places]
        proposed = self._shards.map(_fit, zip(places.tolist(), jobs, strict=True))
        for job, (forest, _) in zip(jobs, proposed, strict=True):
            self._dealer.favour(forest.splits, job.draws.orders[:, :, : job.n_tried])
        return self.settle(Forest.joined([forest for forest, _ in proposed]))

    def settle(self, forest: Forest, *, spares_held_out: bool = True) -> Forest:
        """Add trees, with their leaves fitted anew to all the shards."""
        job = replace(
            self._job, splits=forest.splits, cuts=forest.cuts, spares_held_out=spares_held_out
        )
        forests, weights = zip(*map_all(self._shards, _fit, job), strict=True)
        values = np.average([own.values for own in forests], axis=0, weights=weights)
        settled = forest._replace(values=values.astype(np.float32))
        self.add(settled)
        return settled

    def add(self, forest: Forest) -> None:
        """Add trees as they are."""
        self._shards.update(_added, (forest, self._job.table.is_ordered))

    def _proposal(self, n_trees: int) -> Job:
        blank = np.zeros((n_trees, self._job.splits.shape[1]), np.int32)
        draws, seed = self._dealer.deal(n_trees), int(self._rng.integers(2**63))
        return replace(self._job, draws=draws, splits=blank, cuts=blank, seed=seed)


def _fit(shard: Shard, job: Job) -> tuple[Forest, float]:
    """Boost from a copy of the shard's scores; give the trees, and the weight behind them."""
    (n_trees, depth), draws = job.splits.shape, job.draws
    values = np.zeros((n_trees, len(shard.scores), 1 << depth), np.float32)
    forest = Forest(job.splits.copy(), job.cuts.copy(), values)
    if len(draws.starts):
        rng = np.random.default_rng(job.seed)
        draws = draws._replace(uniform=rng.random(len(draws.uniform) + len(shard), np.float32))
    weights = shard.weights * (shard.folds != HELD_OUT) if job.spares_held_out else shard.weights
    table = job.table._replace(bins=shard.bins)
    scratch = Scratch.of(table, shard.target, depth, job.n_tried)
    data = table, job.family, shard.target, weights, shard.scores.copy(), job.plan
    boost_trees(*data, draws, scratch, *forest)
    return forest, float(weights.sum(dtype=float)) + 1e-300


def _added(shard: Shard, trees: tuple[Forest, Booleans]) -> Shard:
    forest, is_ordered = trees
    return replace(shard, scores=forest.added_to(shard.scores, shard.bins, is_ordered))
