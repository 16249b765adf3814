"""Boost oblivious trees in every fold at once, until held-out loss stops falling."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from interplay.combined.blend import Member
from interplay.combined.learners.dealing import Dealer
from interplay.combined.learners.features import Features
from interplay.combined.learners.split_kernels import AT_ONCE
from interplay.combined.learners.tree_kernels import RoundPlan, Scratch, boost_trees
from interplay.combined.limits import Limits
from interplay.combined.sample import Sample
from interplay.runtime.arrays import Array, Booleans, Integers
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks

# Some trees' splits, cuts and values.
_Batch: TypeAlias = tuple[Integers, Integers, Array]

_ROUNDS_PER_CHECK = 10
_LEAST_PATIENCE = 3  # Checks.
_MAX_SCORE_UPDATES = 2e9  # Bounds the time that many classes take.
_BYTES_PER_VALUE = 12  # A float, and the copies made in gathering and scaling the trees.
_THREADED_ROWS = 2000


@dataclass(frozen=True)
class Schedule:
    """How to boost.

    Attributes
    ----------
    real_gain, patience
        It stops when held-out loss has not fallen by the one fraction for the other of the rounds.
    refits
        Whether each fold's leaves are then fitted again, to all the rows.
    ridge
        In rows of unit variance; a row of classes has a Hessian of a quarter or less.
    row_share, feature_share, max_cuts
        What a split is chosen from. Less is quicker, and the trees come to differ more.
    noise
        Added to each split's gain, in units of what chance gains.
    revisits
        How many times a full tree drops its oldest split for a new one. The first splits were
        chosen knowing nothing of the later ones.
    """

    depth: int
    rate: float
    max_rounds: int
    real_gain: float = 1e-4
    patience: float = 0.15
    refits: bool = True
    ridge: float = 2.0
    row_share: float = 0.6
    feature_share: float = 0.25
    max_cuts: int = 32
    noise: float = 3.5
    revisits: int = 0

    def round_plan(self, sample: Sample, n_trained: int) -> RoundPlan:
        """Give the kernel's settings."""
        ridge = self.ridge / 2 if sample.schema.classes else self.ridge
        n_drawn = min(self.row_share * n_trained, max(2000, len(sample) // 4))
        return RoundPlan(*map(float, (self.rate, ridge, n_drawn, self.noise)))

    def n_tried(self, n_features: int) -> int:
        """Give the number of features to try for a split."""
        return AT_ONCE * max(1, round(self.feature_share * n_features / AT_ONCE))


# `boost`, or what does the same on more rows than the sample has.
Booster: TypeAlias = Callable[
    [str, Features, Member, Schedule, Limits, np.random.Generator], Member
]


def boost(
    name: str,
    features: Features,
    start: Member,
    schedule: Schedule,
    limits: Limits,
    rng: np.random.Generator,
    *,
    halves: bool = False,
) -> Member:
    """Add to a member the mean of the folds' trees, as a part of this name.

    For a rough answer from a constant start, `halves` joins the folds into two.
    """
    sample = features.sample
    folds, n_folds = (sample.folds % 2, 2) if halves else (sample.folds, sample.n_folds)
    if not features.features or limits.deadline.expired:
        return start
    runs = [
        _Run(features, folds == fold, start.by_fold[fold], schedule, own)
        for fold, own in enumerate(rng.spawn(n_folds))
    ]
    threads = limits.threads if len(sample) > _THREADED_ROWS else 1
    n_checks = _affordable_rounds(sample, schedule, limits.memory) // _ROUNDS_PER_CHECK
    deadline = limits.deadline.share(0.7 if schedule.refits else 1)
    held_out = start.held_out[0].astype(np.float32)
    best, boosted, least = 0, start, sample.loss.mean(held_out)
    with Progress("Boosting") as progress:
        for check in range(1, n_checks + 1):
            if check > (1 + schedule.patience) * best + _LEAST_PATIENCE or deadline.expired:
                break
            run_tasks(lambda run: run.advance(held_out), runs, threads)
            if (loss := sample.loss.mean(held_out)) < least * (1 - schedule.real_gain):
                best, least, by_fold = check, loss, np.array([run.scores() for run in runs])
                boosted = replace(start, held_out=held_out[None].copy(), by_fold=by_fold)
            progress.advance(note=f"held-out loss {least:.4f}")
    if not best:
        return start
    kept = [run.batches[:best] for run in runs]
    if schedule.refits:
        nothing, mean = np.zeros(len(sample), bool), start.by_fold.mean(axis=0)
        wholes = [_Run(features, nothing, mean, schedule, own) for own in rng.spawn(n_folds)]
        for step in zip(*kept, strict=True):
            run_tasks(lambda pair: pair[0].refit(pair[1]), zip(wholes, step, strict=True), threads)
    batches = (batch for own in kept for batch in own)
    splits, cuts, values = map(np.concatenate, zip(*batches, strict=True))
    trees = features.trees(splits, cuts, values / np.float32(n_folds))
    return replace(boosted, parts={**start.parts, name: trees})


class _Run:
    """One fold's boosting, with its training rows first and its held-out rows last."""

    def __init__(
        self,
        features: Features,
        is_held: Booleans,
        start: Array,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        trains, self._held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        loss, order = features.sample.loss.take(trains), np.append(trains, self._held)
        self._scores = np.ascontiguousarray(start[:, order], np.float32)
        table, target = features.table(trains, self._held, rng), loss.target.astype(np.float32)
        plan = schedule.round_plan(features.sample, len(trains))
        self._data = table, loss.family, target, loss.weights.astype(np.float32), self._scores, plan
        self._dealer = Dealer(
            table, target, schedule.depth, schedule.max_cuts, rng, schedule.revisits
        )
        self._scratch = Scratch.of(table, target, schedule.depth, schedule.n_tried(len(table.bins)))
        self._depth, self._places = schedule.depth, np.argsort(order)
        self.batches: list[_Batch] = []

    def advance(self, held_out: Array) -> None:
        """Add some trees, and write the scores of this fold's held-out rows."""
        splits, cuts = np.zeros((2, _ROUNDS_PER_CHECK, self._depth), np.int32)
        values = np.zeros((_ROUNDS_PER_CHECK, len(held_out), 1 << self._depth), np.float32)
        draws = self._dealer.deal(_ROUNDS_PER_CHECK)
        boost_trees(*self._data, draws, self._scratch, splits, cuts, values)
        self._dealer.favour(splits, draws.orders[:, :, : len(self._scratch.tried) - AT_ONCE])
        self.batches.append((splits, cuts, values))
        held_out[:, self._held] = self._scores[:, held_out.shape[1] - len(self._held) :]

    def refit(self, batch: _Batch) -> None:
        """Add another run's trees, with their values overwritten by a fit to this one's rows."""
        boost_trees(*self._data, self._dealer.nothing, self._scratch, *batch)

    def scores(self) -> Array:
        """Give the (outputs, rows) scores so far, in the order of the sample."""
        return self._scores.take(self._places, axis=1)


def affordable_trees(n_outputs: int, depth: int, memory: int) -> int:
    """Give the number of trees that fit in some bytes."""
    return memory // (_BYTES_PER_VALUE * n_outputs << depth)


def _affordable_rounds(sample: Sample, schedule: Schedule, memory: int) -> int:
    n_values = sample.n_folds * sample.n_outputs
    by_memory = affordable_trees(n_values, schedule.depth, memory)
    return int(min(schedule.max_rounds, by_memory, _MAX_SCORE_UPDATES / (n_values * len(sample))))
