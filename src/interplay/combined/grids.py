"""Many small AND terms, found greedily and boosted a grid at a time; see `grid_kernels`."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.combined.grid_kernels import RoundPlan, add_grids, boost_grids
from interplay.combined.sample import Sample
from interplay.encoding.codes import Codes
from interplay.encoding.columns import NumericColumn
from interplay.encoding.schema import Schema
from interplay.losses import class_scores
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import require
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks, spans

_MAX_COLUMNS = 400
_MAX_BINS = 128
_MANY_ROWS = 30_000  # With more, a grid can fill the cells of an eighth condition.
_MAX_ROUNDS = 600
_MAX_SCORE_UPDATES = 2e9
_ROUNDS_PER_CHECK = 10
_PATIENCE = 2  # Checks without a real gain on held-out rows.
_REAL_GAIN = 2e-4


@dataclass(frozen=True, eq=False)
class Features:
    """Views of columns as at most `_MAX_BINS` bins: code c is bin ``table[starts[f] + c]``.

    An ordered feature puts a missing cell in the median bin, and has a twin that flags it.
    """

    columns: Integers
    is_ordered: Booleans
    starts: Integers
    table: Array

    @classmethod
    def of(
        cls, schema: Schema, shares: Floats, columns: Integers, ordinal: Collection[int]
    ) -> Self:
        """Make features of those of the columns that vary."""
        found: list[tuple[int, bool, Array]] = []
        for index in columns.tolist():
            column, own = schema.columns[index], schema.part_of(shares, index)
            n_values = column.n_values
            if np.count_nonzero(own) < 2:
                continue
            if not isinstance(column, NumericColumn) and index not in ordinal:
                ranks = np.argsort(np.argsort(-own, kind="stable"))
                found.append(
                    (index, False, ranks.clip(max=min(int(np.count_nonzero(own)), _MAX_BINS - 1)))
                )
                continue
            order = (
                np.arange(n_values)
                if isinstance(column, NumericColumn)
                else np.argsort(column.values)
            )
            median = np.searchsorted(np.cumsum(own[order]), own[order].sum() / 2)
            bins = np.append(np.argsort(order), median) * min(n_values, _MAX_BINS) // n_values
            found += [(index, True, bins)] * (n_values > 1)
            found += [(index, False, np.arange(n_values + 1) == n_values)] * bool(own[-1])
        tables = [np.zeros(0), *(table for _, _, table in found)]
        return cls(
            np.array([index for index, _, _ in found], np.int64),
            np.array([is_ordered for _, is_ordered, _ in found], bool),
            np.cumsum([len(table) for table in tables]),
            np.concatenate(tables).astype(np.uint8),
        )

    def bins(self, codes: Codes) -> Array:
        """Give the (features, rows) bins."""
        return np.ascontiguousarray(self.table[codes.dense(self.columns) + self.starts[:-1, None]])

    def meets(self, feature: int, cut: int) -> Booleans:
        """Say which of its column's codes meet a condition."""
        bins = self.table[self.starts[feature] : self.starts[feature + 1]]
        return np.asarray(bins > cut if self.is_ordered[feature] else bins == cut)


@dataclass(frozen=True, eq=False)
class Grids:
    """A sum of grids: (grids, depth) `conditions` and `cuts`; (grids, outputs, cells) `values`."""

    features: Features
    conditions: Integers
    cuts: Integers
    values: Array

    @classmethod
    def fit(
        cls,
        sample: Sample,
        shares: Floats,
        ranked: Integers,
        ordinal: Collection[int],
        limits: "Limits",
        rng: np.random.Generator,
    ) -> tuple[Self, Floats]:
        """Boost every fold in step until held-out loss stops falling.

        Gives the folds' mean, to be added to the log prior, and the held-out scores.
        """
        features = Features.of(sample.schema, shares, np.sort(ranked[:_MAX_COLUMNS]), ordinal)
        bins = features.bins(sample.codes)
        folds = [
            _Fold(sample, features, bins, *pair) for pair in enumerate(rng.spawn(sample.n_folds))
        ]
        can_learn = len(bins) and sample.n_classes > 1
        n_checks = _affordable_checks(sample, folds[0], limits.memory) if can_learn else 0
        held_out = np.tile(sample.log_prior, (len(sample), 1))
        best, best_scores, least = 0, held_out.copy(), sample.loss(held_out)
        with Progress("Boosting") as progress:
            for check in range(1, n_checks + 1):
                if check > best + _PATIENCE + 1 or limits.deadline.expired:
                    break
                run_tasks(
                    lambda fold: fold.advance(held_out),
                    folds,
                    limits.threads if len(sample) > 2000 else 1,
                )
                if (loss := sample.loss(held_out)) < least - _REAL_GAIN:
                    best, best_scores, least = check, held_out.copy(), loss
                progress.advance(note=f"held-out log loss {least:.4f}")
        parts = [folds[0].new_grids(0), *(part for fold in folds for part in fold.parts[:best])]
        conditions, cuts, values = map(np.concatenate, zip(*parts, strict=True))
        return cls(features, conditions, cuts, values / np.float32(len(folds))), best_scores

    def scores(self, codes: Codes, threads: int) -> Floats:
        """Give the (rows, classes) sums."""
        grids = self.features.is_ordered, self.conditions, self.cuts, self.values

        def score(block: slice) -> Array:
            scores = np.zeros((self.values.shape[1], block.stop - block.start))
            add_grids(self.features.bins(codes.take(block)), *grids, scores)
            return scores.T

        return class_scores(np.concatenate(run_tasks(score, spans(codes.n_rows, 2048), threads)))

    def check_against(self, schema: Schema, n_classes: int) -> None:
        """Refuse grids that do not fit the schema."""
        features, shape = self.features, self.conditions.shape
        require(
            features.columns.ndim == 1
            and ((features.columns >= 0) & (features.columns < len(schema.columns))).all()
            and features.is_ordered.shape == features.columns.shape
            and np.array_equal(
                features.starts,
                np.append(0, np.cumsum(schema.encoder.n_values[features.columns] + 1)),
            )
            and features.table.shape == (features.starts[-1],)
            and features.table.dtype == np.uint8
            and len(shape) == 2
            and 0 < shape[1] <= 8
            and self.cuts.shape == shape
            and ((self.cuts >= 0) & (self.cuts < _MAX_BINS)).all()
            and ((self.conditions >= 0) & (self.conditions < len(features.columns))).all()
            and self.values.shape == (shape[0], _outputs(n_classes), 1 << shape[1])
            and self.values.dtype == np.float32
            and np.isfinite(self.values).all(),
            "The grids do not fit the columns and classes.",
        )


@dataclass(frozen=True)
class Limits:
    """What boosting may spend."""

    deadline: Deadline
    memory: int
    threads: int


class _Fold:
    """One fold's run of boosting, with its training rows first and its held-out rows last."""

    def __init__(
        self, sample: Sample, features: Features, bins: Array, fold: int, rng: np.random.Generator
    ) -> None:
        trains, self._held = (
            np.flatnonzero(sample.folds != fold),
            np.flatnonzero(sample.folds == fold),
        )
        order, prior = np.append(trains, self._held), sample.log_prior
        start = prior[1:] - prior[0] if sample.n_classes == 2 else prior
        self._scores: Array = np.repeat(start[:, None], len(sample), axis=1).astype(np.float32)
        self._data = (
            np.ascontiguousarray(bins[:, order]),
            bins.max(axis=1).astype(np.int64) + 1,
            features.is_ordered,
            sample.classes[trains],
            sample.weights[trains].astype(np.float32),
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
        self.parts: list[tuple[Integers, Integers, Array]] = []

    def new_grids(self, count: int) -> tuple[Integers, Integers, Array]:
        conditions, cuts = np.zeros((2, count, self._depth), np.int32)
        return conditions, cuts, np.zeros((count, len(self._scores), 1 << self._depth), np.float32)

    def advance(self, held_out: Floats) -> None:
        """Add some grids, and write the scores of this fold's held-out rows."""
        self.parts.append(self.new_grids(_ROUNDS_PER_CHECK))
        boost_grids(*self._data, self._scores, self._plan, self._rng, *self.parts[-1])
        held_out[self._held] = class_scores(self._scores[:, len(held_out) - len(self._held) :].T)


def _outputs(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def _affordable_checks(sample: Sample, fold: _Fold, memory: int) -> int:
    by_memory = memory / (3 * sample.n_folds * fold.new_grids(1)[2].nbytes)
    by_work = _MAX_SCORE_UPDATES / (sample.n_folds * len(sample) * _outputs(sample.n_classes))
    return int(min(_MAX_ROUNDS, by_memory, by_work)) // _ROUNDS_PER_CHECK
