"""Boost oblivious trees in every fold at once, until held-out loss stops falling."""

import math

import numpy as np

from interplay.combined.blend import Member
from interplay.combined.learners.features import choose_features
from interplay.combined.learners.tree_kernels import RoundPlan, boost_trees
from interplay.combined.limits import Limits
from interplay.combined.parts.trees import Trees
from interplay.combined.sample import Sample
from interplay.runtime.arrays import Array, Booleans, Integers
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks

_MAX_COLUMNS = 400
_MANY_ROWS = 30_000  # With more, a tree can fill the leaves of an eighth split.
_MAX_ROUNDS = 600
_MAX_SCORE_UPDATES = 2e9
_ROUNDS_PER_CHECK = 10
_PATIENCE = 2  # Checks without a real gain on held-out rows.
_REAL_GAIN = 2e-4
_USUAL_WEIGHT = 0.5


def fit_trees(sample: Sample, ranked: Integers, limits: Limits, rng: np.random.Generator) -> Member:
    """Give the mean of the folds' trees, which start from the base scores."""
    features, is_ordered = choose_features(sample, np.sort(ranked[:_MAX_COLUMNS]))
    bins = features.apply(sample.rows.codes)
    folds = [
        _Fold(sample, bins, is_ordered, *pair) for pair in enumerate(rng.spawn(sample.n_folds))
    ]
    n_checks = _affordable_checks(sample, folds[0], limits.memory) if len(bins) else 0
    held_out = np.repeat(sample.base_scores[:, None], len(sample), axis=1).astype(np.float32)
    best, best_scores, least = 0, held_out.copy(), sample.loss.mean(held_out)
    threads = limits.threads if len(sample) > 2000 else 1
    with Progress("Boosting") as progress:
        for check in range(1, n_checks + 1):
            if check > best + _PATIENCE + 1 or limits.deadline.expired:
                break
            run_tasks(lambda fold: fold.advance(held_out), folds, threads)
            if (loss := sample.loss.mean(held_out)) < least - _REAL_GAIN:
                best, best_scores, least = check, held_out.copy(), loss
            progress.advance(note=f"held-out loss {least:.4f}")
    batches = [folds[0].new_trees(0), *(batch for fold in folds for batch in fold.batches[:best])]
    splits, cuts, values = map(np.concatenate, zip(*batches, strict=True))
    trees = Trees(features, is_ordered, splits, cuts, values / np.float32(len(folds)))
    parts = {"trees": trees} if best else {}
    return Member(parts, sample.base_scores, best_scores[None], (_USUAL_WEIGHT,))


class _Fold:
    """One fold's run of boosting, with its training rows first and its held-out rows last."""

    def __init__(
        self, sample: Sample, bins: Array, is_ordered: Booleans, fold: int, rng: np.random.Generator
    ) -> None:
        trains = np.flatnonzero(sample.folds != fold)
        self._held, loss = np.flatnonzero(sample.folds == fold), sample.loss.take(trains)
        start = sample.base_scores[:, None]
        self._scores: Array = np.repeat(start, len(sample), axis=1).astype(np.float32)
        self._data = (
            np.ascontiguousarray(bins[:, np.append(trains, self._held)]),
            bins.max(axis=1).astype(np.int64) + 1,
            is_ordered,
            loss.family,
            loss.target.astype(np.float32),
            loss.weights.astype(np.float32),
        )
        self._depth = int(np.clip(math.log2(len(sample)) - 4, 3, 7)) + (len(sample) > _MANY_ROWS)
        self._plan = RoundPlan(
            rate=float(np.clip(0.1 * (len(sample) / 500) ** 0.3, 0.07, 0.2)),
            ridge=1.0,
            row_share=0.6,
            max_rows=max(2000, len(sample) // 4),
            feature_share=0.5,
            noise=3.5,
        )
        self._rng = rng
        self.batches: list[tuple[Integers, Integers, Array]] = []

    def new_trees(self, count: int) -> tuple[Integers, Integers, Array]:
        splits, cuts = np.zeros((2, count, self._depth), np.int32)
        return splits, cuts, np.zeros((count, len(self._scores), 1 << self._depth), np.float32)

    def advance(self, held_out: Array) -> None:
        """Add some trees, and write the scores of this fold's held-out rows."""
        self.batches.append(self.new_trees(_ROUNDS_PER_CHECK))
        boost_trees(*self._data, self._scores, self._plan, self._rng, *self.batches[-1])
        held_out[:, self._held] = self._scores[:, held_out.shape[1] - len(self._held) :]


def _affordable_checks(sample: Sample, fold: _Fold, memory: int) -> int:
    by_memory = memory / (3 * sample.n_folds * fold.new_trees(1)[2].nbytes)
    by_work = _MAX_SCORE_UPDATES / (sample.n_folds * len(sample) * sample.n_outputs)
    return int(min(_MAX_ROUNDS, by_memory, by_work)) // _ROUNDS_PER_CHECK
