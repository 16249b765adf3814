"""Boost on the whole table in place of the sample, until the loss of a holdout stops falling."""

import math
from dataclasses import dataclass, replace

import numpy as np

from interplay.combined.blend import Member
from interplay.combined.large.sharding import Sharder
from interplay.combined.large.shards import HELD_OUT, Shard, Shards, map_all
from interplay.combined.large.statistics import with_statistics
from interplay.combined.large.steps import Forest, Job, Stepper
from interplay.combined.large.table import Table
from interplay.combined.large.units import Holdout
from interplay.combined.learners.boosting import Schedule, affordable_trees
from interplay.combined.learners.dealing import Dealer
from interplay.combined.learners.features import Features
from interplay.combined.limits import Limits
from interplay.combined.standardising import Scaling
from interplay.runtime.arrays import Array
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import warn
from interplay.runtime.progress import Progress

_ROW_MEMORY = 0.75  # Of `max_memory`; the rest is room to join pieces and to work in.
_ROWS_PER_SECOND = 40_000  # About what one worker boosts to the end, with one output.
_READINGS = 3  # To read, encode and bin the rows takes about so many times as long as to read them.
_SHARD_ROWS = 250_000, 2_000_000  # The usual and the most.
_SHARDS = 4, 16  # The least, and the most while they are not full.
_MOST_PROPOSERS, _TREES_EACH = 8, 4
_DRAWN_ROWS = 200_000  # More do not choose better splits for their time.
_USUAL_ROWS = 200_000  # A schedule is for so many. Rounds and rate grow as powers of the excess.
_ROUNDS_POWER, _RATE_POWER = 0.2, 0.25
_MOST_GROWTH = 500.0
_LEAST_PATIENCE = 3  # Steps.
_NOTABLE_HOLDOUT = 0.03  # With this share of the rows held out, the leaves are fitted again to all.


def affordable_rows(table: Table, n_features: int, n_outputs: int, limits: Limits) -> int:
    """Give the number of rows to boost on: all, unless memory or time is short."""
    seconds = max(0, limits.deadline.remaining - _READINGS * table.reading_time)
    by_time = _ROWS_PER_SECOND * seconds / (0.75 + 0.25 * n_outputs)
    by_memory = _ROW_MEMORY * limits.memory / _row_bytes(n_features, n_outputs)
    return int(min(table.n_rows, table.n_workers * min(by_time, by_memory)))


def warn_if_cramped(table: Table, n_features: int, n_outputs: int, memory: int) -> None:
    """Say what memory all the rows would need, if that is more than there is."""
    needed = table.n_rows * _row_bytes(n_features, n_outputs) / _ROW_MEMORY / table.n_workers
    if needed > memory:
        warn(
            f"The trees learn from a sample of the {table.n_rows:,} rows, as max_memory="
            f"{format_size(memory)!r} has no room for all. They need about {format_size(needed)}."
        )


@dataclass(frozen=True)
class TableBooster:
    """Does as `boost`, for a sample that the `holdout` has put in order.

    Only the scores of the holdout's rows are then held out. `memory` is each worker's, for rows.
    """

    table: Table
    holdout: Holdout
    scaling: Scaling
    memory: int

    def __call__(
        self,
        name: str,
        features: Features,
        start: Member,
        schedule: Schedule,
        limits: Limits,
        rng: np.random.Generator,
    ) -> Member:
        """Add trees to a member, as a part of this name."""
        sample = features.sample
        if not features.features or limits.deadline.expired:
            return start
        shards = self._deal(features, start, limits, rng)
        features = features.only(with_statistics(features.features, shards, sample))
        n_trained, n_held = np.sum(map_all(shards, _count_rows), axis=0).tolist()
        refits = n_held > _NOTABLE_HOLDOUT * n_trained
        run = _Run(features, shards, _grown(schedule, n_trained), n_trained, rng)
        forests = run.boost(start, self.holdout.n_rows, limits.share(0.7 if refits else 1))
        if not forests:
            return start
        held_out = run.added(Forest.joined(forests), start.held_out[0])
        if refits:
            forests = run.refit(forests)
        return replace(
            start,
            parts={**start.parts, name: features.trees(*Forest.joined(forests))},
            held_out=held_out[None],
            coverage={**start.coverage, name: (n_trained + n_held * refits) / self.table.n_rows},
        )

    def _deal(
        self, features: Features, start: Member, limits: Limits, rng: np.random.Generator
    ) -> Shards:
        sample, table = features.sample, self.table
        keyed = tuple(place for place, own in enumerate(features.features) if own.statistic)
        width = len(features.features) + 2 * len(keyed)
        # Time has already been allowed for the other stages.
        budget = replace(limits.share(time=2), memory=self.memory)
        n_rows = max(len(sample), affordable_rows(table, width, sample.n_outputs, budget))
        warn_if_cramped(table, width, sample.n_outputs, self.memory)
        sharder = Sharder(
            schema=sample.schema,
            has_numbers=sample.rows.numbers is not None,
            features=tuple(replace(own, statistic=None) for own in features.features),
            keyed=keyed,
            held_keys=self.holdout.keys,
            scaling=self.scaling,
            inflation=sample.rows.inflation,
            parts=start.parts,
            intercept=start.intercept,
            n_shards=_n_shards(n_rows, table.n_workers),
            kept_share=min(1.0, n_rows / table.n_rows),
            seed=int(rng.integers(2**63)),
        )
        return table.deal(sharder, limits.threads)


class _Run:
    """One run over the shards, and the sample on which it is watched."""

    def __init__(
        self,
        features: Features,
        shards: Shards,
        schedule: Schedule,
        n_rows: int,
        rng: np.random.Generator,
    ) -> None:
        self._features, self._schedule, sample = features, schedule, features.sample
        self._table = table = features.empty_table()
        plan = schedule.round_plan(sample, n_rows)._replace(
            n_drawn=min(schedule.row_share * n_rows / len(shards), float(_DRAWN_ROWS))
        )
        dealer = Dealer(table, sample.loss.target[:, :0], schedule.depth, schedule.max_cuts, rng)
        none, n_tried = np.zeros((0, schedule.depth), np.int32), schedule.n_tried(len(table.bins))
        job = Job(table, sample.loss.family, plan, n_tried, dealer.nothing, none, none)
        self._stepper = Stepper(shards, job, dealer, rng)
        self._n_proposers = min(len(shards), _MOST_PROPOSERS)
        self._taken: list[Forest] = []

    def boost(self, start: Member, n_held: int, limits: Limits) -> list[Forest]:
        """Give the steps up to the one that did best on the sample's first rows."""
        schedule, sample = self._schedule, self._features.sample
        loss, scores = sample.loss.take(slice(n_held)), start.held_out[0, :, :n_held]
        n_trees = affordable_trees(sample.n_outputs, schedule.depth, limits.memory)
        n_steps = min(schedule.max_rounds, n_trees) // (self._n_proposers * _TREES_EACH)
        best, least = 0, loss.mean(scores)
        with Progress("Boosting on every row") as progress:
            for step in range(1, n_steps + 1):
                if step > (1 + schedule.patience) * best + _LEAST_PATIENCE:
                    break
                self._taken.append(self._stepper.advance(self._n_proposers, _TREES_EACH))
                scores = self.added(self._taken[-1], scores)
                if (mean := loss.mean(scores)) < least * (1 - schedule.real_gain):
                    best, least = step, mean
                progress.advance(note=f"held-out loss {least:.4f}")
                if limits.deadline.expired:
                    break
        return self._taken[:best]

    def refit(self, forests: list[Forest]) -> list[Forest]:
        """Take back every step, and fit these steps' leaves again, to the held-out rows too."""
        taken = Forest.joined(self._taken)
        self._stepper.add(taken._replace(values=-taken.values))
        return [self._stepper.settle(forest, spares_held_out=False) for forest in forests]

    def added(self, forest: Forest, scores: Array) -> Array:
        """Add trees to the scores of the sample's first rows."""
        return forest.added_to(np.array(scores), self._features.bins, self._table.is_ordered)


def _grown(schedule: Schedule, n_rows: int) -> Schedule:
    growth = float(np.clip(n_rows / _USUAL_ROWS, 1, _MOST_GROWTH))
    return replace(
        schedule,
        rate=schedule.rate * growth**_RATE_POWER,
        max_rounds=int(schedule.max_rounds * growth**_ROUNDS_POWER),
    )


def _row_bytes(n_features: int, n_outputs: int) -> int:
    """A byte for each bin and the fold, and a float for the weight and each target and score."""
    return n_features + 1 + 4 * (1 + 2 * n_outputs)


def _n_shards(n_rows: int, n_workers: int) -> int:
    """Give a power of two, which threads share out evenly; or more, to keep a cluster at work."""
    usual, most = (n_rows / size for size in _SHARD_ROWS)
    even = np.clip(2 ** round(math.log2(usual)), *_SHARDS)
    return math.ceil(max(even, most, min(n_workers, usual)))


def _count_rows(shard: Shard, _: None) -> tuple[int, int]:
    n_held = int(np.count_nonzero(shard.folds == HELD_OUT))
    return len(shard) - n_held, n_held
