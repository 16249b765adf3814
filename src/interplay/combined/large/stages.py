"""Boost under one schedule, watched by held-out rows, and fit the trees' leaves again."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from interplay.combined.large.shards import Shards
from interplay.combined.large.steps import Forest, Job, Stepper
from interplay.combined.learners.boosting import Schedule, affordable_trees
from interplay.combined.learners.dealing import Dealer
from interplay.combined.learners.features import Features
from interplay.combined.limits import Limits
from interplay.losses import Loss
from interplay.runtime.arrays import Array, Booleans
from interplay.runtime.budgets import Deadline
from interplay.runtime.progress import Progress

_MOST_PROPOSERS, _TREES_EACH = 8, 2  # They all see one residual, so more would repeat each other.
_DRAWN_ROWS = 200_000  # More do not choose better splits for their time.
_LEAST_PATIENCE = 64  # Trees.


@dataclass(frozen=True)
class Watch:
    """The held-out rows: their (features, rows) bins, their loss, and their scores so far."""

    bins: Array
    is_ordered: Booleans
    loss: Loss
    scores: Array

    @property
    def mean_loss(self) -> float:
        """The loss at these scores."""
        return self.loss.mean(self.scores)

    def plus(self, forest: Forest) -> Self:
        """Add trees to the scores."""
        return replace(self, scores=forest.added_to(self.scores, self.bins, self.is_ordered))


class Stage:
    """The trees of one schedule. After each method, the shards' scores include just these."""

    def __init__(
        self,
        features: Features,
        shards: Shards,
        schedule: Schedule,
        n_rows: int,
        rng: np.random.Generator,
    ) -> None:
        table, sample, depth = features.empty_table(), features.sample, schedule.depth
        plan = schedule.round_plan(sample, n_rows)._replace(
            n_drawn=min(schedule.row_share * n_rows / len(shards), float(_DRAWN_ROWS))
        )
        target = sample.loss.target[:, :0]
        dealer = Dealer(table, target, depth, schedule.max_cuts, rng, schedule.revisits)
        none, n_tried = np.zeros((0, depth), np.int32), schedule.n_tried(len(table.bins))
        job = Job(table, sample.loss.family, plan, n_tried, dealer.nothing, none, none)
        self._stepper, self._schedule = Stepper(shards, job, dealer, rng), schedule
        self._n_proposers = min(len(shards), _MOST_PROPOSERS)
        self._n_passes = 1
        self.steps: list[Forest] = []

    def boost(self, watch: Watch, limits: Limits) -> Watch:
        """Keep the steps up to the one that did best on the held-out rows."""
        schedule, size = self._schedule, self._n_proposers * _TREES_EACH
        n_trees = affordable_trees(len(watch.scores), schedule.depth, limits.memory)
        n_kept, best, least = 0, watch, watch.mean_loss
        with Progress("Boosting on every row") as progress:
            for step in range(1, min(schedule.max_rounds, n_trees) // size + 1):
                is_stale = step > (1 + schedule.patience) * n_kept + _LEAST_PATIENCE // size
                if is_stale or limits.deadline.expired:
                    break
                self.steps.append(self._stepper.advance(self._n_proposers, _TREES_EACH))
                watch = watch.plus(self.steps[-1])
                if (loss := watch.mean_loss) < least * (1 - schedule.real_gain):
                    n_kept, best, least = step, watch, loss
                progress.advance(note=f"held-out loss {least:.4f}")
        self._take_back(self.steps[n_kept:])
        del self.steps[n_kept:]
        return best

    def correct(self, watch: Watch, deadline: Deadline) -> Watch:
        """Go through the trees again, and move their leaves, if the held-out rows gain by it.

        Early trees were fitted to a residual that held much else; later ones have cleared it.
        """
        moves, moved = [], watch
        with Progress("Correcting the leaves") as progress:
            for step in self.steps:
                if deadline.expired:
                    break
                moves.append(self._stepper.settle(step))
                moved = moved.plus(moves[-1])
                progress.advance()
        if moved.mean_loss >= watch.mean_loss:
            self._take_back(moves)
            return watch
        self.steps[: len(moves)] = map(Forest.plus, self.steps, moves)
        self._n_passes += 1
        return moved

    def clear(self) -> None:
        """Set every leaf to zero."""
        self._take_back(self.steps)
        self.steps = [step._replace(values=np.zeros_like(step.values)) for step in self.steps]

    def refit(self) -> None:
        """Fit cleared leaves as before, but to the held-out rows too."""
        for _ in range(self._n_passes):
            self.steps = [
                step.plus(self._stepper.settle(step, spares_held_out=False)) for step in self.steps
            ]

    def _take_back(self, forests: list[Forest]) -> None:
        if forests:
            taken = Forest.joined(forests)
            self._stepper.add(taken._replace(values=-taken.values))
