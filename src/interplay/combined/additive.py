"""Single columns' effects, all fitted together: ridge logistic regression on the codes.

Counting treats correlated columns as separate evidence, and search spends a round on each small
effect. This part is what keeps a table of many small additive effects from being lost on both.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from interplay.combined.sample import Sample
from interplay.encoding.codes import Codes, SparseCodes
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.runtime.intrinsics.vectors import single_exp, vector_log
from interplay.runtime.jit import reordering_kernel

_RIDGES = (120, 30, 8, 2, 0.5, 0.12, 0.03)
_MAX_DENSE_FEATURES = 160
_NUMBER_SCALE = 0.7  # A standard deviation weighs as much as this share of an indicator.
_INTERCEPT_SCALE = 3.0
_MAX_STEPS = 30
_THIN_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Additive:
    """Scores are `intercept` plus, for each cell, the row of `effects` that its code indexes."""

    effects: Floats
    intercept: Floats

    @classmethod
    def fit(
        cls, sample: Sample, shares: Floats, ordinal: Collection[int], deadline: Deadline
    ) -> tuple[Self, Floats]:
        """Weaken the ridge while held-out loss falls; give the folds' mean and held-out scores."""
        basis, codes = _basis(sample.schema, shares, ordinal), _thinned(sample, shares)
        design = _Design(codes.indicators(sample.schema.encoder.first_code) @ basis, sample)
        weights = np.zeros((sample.n_folds * sample.n_classes, design.n_features))
        best = design.held_out(weights), weights
        for ridge in _RIDGES[0 if design.n_features > len(sample) / 10 else 1 :]:
            if deadline.expired:
                break
            weights = design.solve(weights, ridge, deadline)
            held_out = design.held_out(weights)
            if sample.loss(held_out) > sample.loss(best[0]) + 1e-4:
                break
            best = held_out, weights
        mean = best[1].reshape(sample.n_folds, sample.n_classes, -1).mean(axis=0)
        slopes, intercept = design.unfold(mean)
        effects = np.asarray(basis @ slopes.T, float)
        intercept = intercept + sample.log_prior - sample.schema.at_zero(effects, codes)
        return cls(effects, intercept), best[0]

    def scores(self, codes: Codes, schema: Schema) -> Floats:
        """Give the (rows, classes) scores."""
        return schema.summed(self.effects, codes) + self.intercept


def _thinned(sample: Sample, shares: Floats) -> Codes:
    """Leave out each column's commonest code, if most cells have it. Centring undoes the shift."""
    schema, codes = sample.schema, sample.codes
    if isinstance(codes, SparseCodes):
        return codes
    modes = np.array([schema.part_of(shares, j).argmax() for j in range(len(schema.columns))])
    is_thin = shares[schema.encoder.first_code[:-1] + modes].mean() > _THIN_SHARE
    return codes.sparse(modes) if is_thin else codes


def _basis(schema: Schema, shares: Floats, ordinal: Collection[int]) -> Any:
    """Give the (codes, features) matrix: indicators of categories, and standardised numbers."""
    first_code, entries, n_features = schema.encoder.first_code, [], 0
    for index, column in enumerate(schema.columns):
        own = schema.part_of(shares, index)
        seen = np.flatnonzero(own)
        if len(seen) < 2:
            continue
        if len(seen) > 2 and (isinstance(column, NumericColumn) or index in ordinal):
            slope = _standardised(column, own[:-1], centred=not schema.sparse)
            entries.append(
                (first_code[index] + np.arange(len(slope)), np.full(len(slope), n_features), slope)
            )
            n_features += 1
        if isinstance(column, NumericColumn) and len(seen) > 2:
            seen = seen[seen == column.n_values]
        features = n_features + np.arange(len(seen))
        values = np.ones(len(seen))
        if len(seen) == 2:  # One feature does the work of two.
            features, values = features[[0, 0]], np.array([-1, 1]) / np.sqrt(2)
        entries.append((first_code[index] + seen, features, values))
        n_features += len(set(features.tolist()))
    rows, features, values = map(np.concatenate, zip(([0], [0], [0.0]), *entries, strict=True))
    return sparse.csr_array(
        (values.astype(np.float32), (rows, features)), (len(shares), n_features + 1)
    )


def _standardised(column: Column, shares: Floats, centred: bool) -> Floats:
    numbers = np.array(
        column.centres() if isinstance(column, NumericColumn) else column.values, float
    )
    numbers = np.nan_to_num(numbers) / 4
    numbers /= np.abs(numbers).max() or 1  # Squares must not overflow.
    numbers -= np.average(numbers, weights=shares)
    spread = np.sqrt(np.average(numbers**2, weights=shares))
    # A rare word is many deviations from its mean, but no stronger evidence for that.
    spread = spread if centred else max(spread, np.ptp(numbers) / 4)
    return np.asarray(_NUMBER_SCALE * numbers / (spread or 1))


class _Design:
    """Centred features and a constant, on which all the folds' models are fitted at once.

    Weights are (folds * classes, features). A narrow design is rotated to make its features
    uncorrelated, which L-BFGS rewards; a wide one stays sparse.
    """

    def __init__(self, features: Any, sample: Sample) -> None:
        self._sample, self.n_features = sample, features.shape[1]
        self._means = (sample.weights @ features / sample.weights.sum()).astype(np.float32)
        self._means[-1] = -_INTERCEPT_SCALE  # The last feature is all zeros until it is centred.
        self._rotation: Array | None = None
        self._shift = self._means
        if self.n_features <= _MAX_DENSE_FEATURES:
            centred = features.toarray() - self._means
            self._squares, rotation = np.linalg.eigh((centred.T @ centred).astype(float))
            self._rotation = rotation.astype(np.float32)
            features, self._shift = centred @ self._rotation, np.zeros_like(self._means)
        else:
            squares = features.multiply(features).sum(axis=0) - len(sample) * self._means**2
            self._squares = np.abs(squares)
        self._features = features
        trains = sample.folds != np.arange(sample.n_folds)[:, None]
        self._row_weights = (trains * sample.weights).astype(np.float32)
        self._offset = np.tile(sample.log_prior, sample.n_folds)

    def scores(self, weights: Floats) -> Array:
        """Give (folds, classes, rows) scores, in single precision."""
        narrow = weights.astype(np.float32)
        scores = np.ascontiguousarray(narrow @ self._features.T)
        scores += (self._offset - narrow @ self._shift).astype(np.float32)[:, None]
        return scores.reshape(self._sample.n_folds, self._sample.n_classes, -1)

    def held_out(self, weights: Floats) -> Floats:
        """Give each row the scores of the model that did not train on it."""
        sample = self._sample
        return self.scores(weights)[sample.folds, :, np.arange(len(sample))].astype(float)

    def solve(self, start: Floats, ridge: float, deadline: Deadline) -> Floats:
        """Minimise the penalised log loss, in units that make the curvature about even."""
        unit = 1 / np.sqrt(self._squares.clip(0) * 0.1 / self._sample.n_classes + ridge)

        def objective(point: Floats) -> tuple[float, Floats]:
            weights = point.reshape(start.shape) * unit
            slopes = self.scores(weights)
            loss = _log_loss(slopes, self._sample.classes, self._row_weights)
            slopes = slopes.reshape(len(weights), -1)
            gradient = slopes @ self._features - np.outer(slopes.sum(axis=1), self._shift)
            penalty = ridge * np.vdot(weights, weights) / 2
            return loss + penalty, ((gradient + ridge * weights) * unit).ravel()

        def stop_when_late(_: Floats) -> None:
            if deadline.expired:
                raise StopIteration

        options = {"maxiter": _MAX_STEPS, "ftol": 2e-4, "maxcor": 6}
        found = minimize(
            objective,
            (start / unit).ravel(),
            (),
            "L-BFGS-B",
            True,
            callback=stop_when_late,
            options=options,
        )
        return np.asarray(found.x.reshape(start.shape) * unit)

    def unfold(self, weights: Floats) -> tuple[Floats, Floats]:
        """Give (classes, features) weights for the features as they came, and the intercept."""
        slopes = weights if self._rotation is None else weights @ self._rotation.T
        return slopes, -(slopes @ self._means)


@reordering_kernel
def _log_loss(scores: Array, classes: Integers, weights: Array) -> float:
    """Sum the loss over (folds, classes, rows) scores, and overwrite them with its gradient."""
    n_folds, k, n_rows = scores.shape
    loss, top, total = 0.0, np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    for fold in range(n_folds):
        own, weight = scores[fold], weights[fold]
        top[:], total[:] = -np.inf, 0
        for y in range(k):
            for row in range(n_rows):
                top[row] = own[y, row] if own[y, row] > top[row] else top[row]
        for row in range(n_rows):
            loss += weight[row] * (top[row] - own[np.uint64(classes[row]), row])
        for y in range(k):
            for row in range(n_rows):
                own[y, row] = single_exp(own[y, row] - top[row])
                total[row] += own[y, row]
        for row in range(n_rows):
            loss += weight[row] * vector_log(np.float64(total[row]))
        for y in range(k):
            for row in range(n_rows):
                own[y, row] = weight[row] * (
                    own[y, row] / total[row] - np.float32(classes[row] == y)
                )
    return loss
