"""Boost on the whole table in place of the sample, until the loss of a holdout stops falling."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from interplay.combined.blend import Member
from interplay.combined.large.sharding import Sharder
from interplay.combined.large.shards import HELD_OUT, Shard, Shards, map_all
from interplay.combined.large.stages import Stage, Watch
from interplay.combined.large.statistics import with_statistics
from interplay.combined.large.steps import Forest
from interplay.combined.large.table import Table
from interplay.combined.large.units import Holdout
from interplay.combined.learners.boosting import Schedule
from interplay.combined.learners.features import Features
from interplay.combined.limits import Limits
from interplay.combined.standardising import Scaling
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import warn

_ROW_MEMORY = 0.75  # Of `max_memory`; the rest is room to join pieces and to work in.
_ROWS_PER_SECOND = 40_000  # About what one worker boosts to the end, with one output.
_READINGS = 3  # To read, encode and bin the rows takes about so many times as long as to read them.
_SHARD_ROWS = 500_000, 2_000_000  # The usual and the most.
_SHARDS = 4, 16  # The least, and the most while they are not full.
_USUAL_ROWS = 200_000  # A schedule is for so many. Rounds and rate grow as powers of the excess.
_ROUNDS_POWER, _RATE_POWER = 0.2, 0.25
_MOST_GROWTH = 500.0
_OPENING_ROWS = 400_000  # With fewer, the usual trees do better alone.
# Chosen on generated tables of half a million and two million rows.
_OPENING = Schedule(5, 0.28, 320, ridge=50.0, row_share=0.3, max_cuts=256, revisits=3)
_OPENING_FEATURES = 36  # Up to so many, every one is tried for every split.
_OPENING_MEMORY = 0.25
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

    Every row of the sample is scored, but only the holdout's are unseen. `memory` is each worker's,
    for rows.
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
        """Add trees to a member, as a part of this name, and perhaps deeper ones to finish."""
        sample = features.sample
        if not features.features or limits.deadline.expired:
            return start
        shards = self._deal(features, start, limits, rng)
        features = features.only(with_statistics(features.features, shards, sample))
        n_trained, n_held = np.sum(map_all(shards, _count_rows), axis=0).tolist()
        held, scores = slice(self.holdout.n_rows), np.array(start.held_out[0])
        is_ordered, began = features.empty_table().is_ordered, time.monotonic()
        watch = Watch(features.bins[:, held], is_ordered, sample.loss.take(held), scores[:, held])
        stages = []
        if n_trained >= _OPENING_ROWS and not features.are_paired.size:
            plan = _opening(n_trained, len(features.features))
            stages.append(opening := Stage(features, shards, plan, n_trained, rng))
            watch = opening.boost(watch, limits.share(time=0.7, memory=_OPENING_MEMORY))
            watch = opening.correct(watch, limits.deadline)
            limits = limits.share(memory=1 - _OPENING_MEMORY)
        stages.append(Stage(features, shards, _grown(schedule, n_trained), n_trained, rng))
        stages[-1].boost(watch, limits)
        stages = [stage for stage in stages if stage.steps]
        for stage in stages:
            scores = Forest.joined(stage.steps).added_to(scores, features.bins, is_ordered)
        # A refit cannot be cut short, and takes less time than the boosting did.
        has_time = limits.deadline.remaining > time.monotonic() - began
        if has_time and n_held > _NOTABLE_HOLDOUT * n_trained:
            n_trained += n_held
            for stage in stages:
                stage.clear()
            for stage in stages:
                stage.refit()
        named = zip((name, f"finishing {name}"), stages, strict=False)
        parts = {own: features.trees(*Forest.joined(stage.steps)) for own, stage in named}
        return replace(
            start,
            parts={**start.parts, **parts},
            held_out=scores[None],
            coverage={**start.coverage, **dict.fromkeys(parts, n_trained / self.table.n_rows)},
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


def _grown(schedule: Schedule, n_rows: int) -> Schedule:
    growth = float(np.clip(n_rows / _USUAL_ROWS, 1, _MOST_GROWTH))
    return replace(
        schedule,
        rate=schedule.rate * growth**_RATE_POWER,
        max_rounds=int(schedule.max_rounds * growth**_ROUNDS_POWER),
    )


def _opening(n_rows: int, n_features: int) -> Schedule:
    """Plan few, small trees that are chosen with care and trusted, as only many rows allow.

    The usual trees hedge against noise with rough cuts and short steps. They take thousands of
    rounds to find a sharp threshold, so here they are left what these trees cannot express.
    """
    share = float(np.clip(_OPENING_FEATURES / n_features, _OPENING.feature_share, 1))
    return _grown(replace(_OPENING, feature_share=share), n_rows)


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
