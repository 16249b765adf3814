"""Single columns' effects, all fitted together: a ridge regression on the codes.

Counting treats correlated columns as separate evidence, and search spends a round on each small
effect. This part is what keeps a table of many small additive effects from being lost on both.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from interplay.combined.blend import Member
from interplay.combined.parts.effects import Effects
from interplay.combined.sample import Sample
from interplay.encoding.codes import Codes, SparseCodes
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.budgets import Deadline

_RIDGES = (120, 30, 8, 2, 0.5, 0.12, 0.03)
_MAX_DENSE_FEATURES = 160
_NUMBER_SCALE = 0.7  # A standard deviation weighs as much as this share of an indicator.
_INTERCEPT_SCALE = 3.0
_MAX_STEPS = 30
_THIN_SHARE = 0.8
_USUAL_WEIGHT = 0.3


def fit_additive(sample: Sample, deadline: Deadline) -> Member:
    """Weaken the ridge while held-out loss falls, and give the mean of the folds' models."""
    schema, loss = sample.schema, sample.loss
    basis, codes = _basis(schema, sample.shares), _thinned(sample)
    design = _Design(codes.indicators(schema.encoder.first_code) @ basis, sample)
    weights = np.zeros((sample.n_folds * sample.n_outputs, design.n_features))
    best, best_scores = weights, design.held_out(weights)
    for ridge in _RIDGES[0 if design.n_features > len(sample) / 10 else 1 :]:
        if deadline.expired:
            break
        weights = design.solve(weights, ridge, deadline)
        held_out = design.held_out(weights)
        if loss.mean(held_out) > loss.mean(best_scores) + 1e-4:
            break
        best, best_scores = weights, held_out
    mean = best.reshape(sample.n_folds, sample.n_outputs, -1).mean(axis=0)
    coefficients, intercept = design.unfold(mean)
    table = np.asarray(basis @ coefficients.T, float)
    intercept = intercept + sample.base_scores - schema.at_zero(table, codes)
    return Member({"effects": Effects(table)}, intercept, best_scores[None], (_USUAL_WEIGHT,))


def _thinned(sample: Sample) -> Codes:
    """Leave out each column's commonest code, if most cells have it. Centring undoes the shift."""
    schema, codes, shares = sample.schema, sample.rows.codes, sample.shares
    if isinstance(codes, SparseCodes):
        return codes
    modes = np.array([schema.part_of(shares, j).argmax() for j in range(len(schema.columns))])
    is_thin = shares[schema.encoder.first_code[:-1] + modes].mean() > _THIN_SHARE
    return codes.sparse(modes) if is_thin else codes


def _basis(schema: Schema, shares: Floats) -> Any:
    """Give the (codes, features) matrix: indicators of categories, and standardised numbers."""
    first_code, entries, n_features = schema.encoder.first_code, [], 0
    for index, column in enumerate(schema.columns):
        own = schema.part_of(shares, index)
        seen = np.flatnonzero(own)
        if len(seen) < 2:
            continue
        if len(seen) > 2 and column.ordered:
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

    Weights are (folds * outputs, features). A narrow design is rotated to make its features
    uncorrelated, which L-BFGS rewards; a wide one stays sparse.
    """

    def __init__(self, features: Any, sample: Sample) -> None:
        self._sample, self.n_features = sample, features.shape[1]
        self._means = (sample.loss.weights @ features / sample.loss.total_weight).astype(np.float32)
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
        self._losses = [
            sample.loss.reweighted(sample.loss.weights * (sample.folds != fold))
            for fold in range(sample.n_folds)
        ]
        self._offset = np.tile(sample.base_scores, sample.n_folds)

    def scores(self, weights: Floats) -> Array:
        """Give (folds, outputs, rows) scores, in single precision."""
        narrow = weights.astype(np.float32)
        scores = np.ascontiguousarray(narrow @ self._features.T)
        scores += (self._offset - narrow @ self._shift).astype(np.float32)[:, None]
        return scores.reshape(self._sample.n_folds, self._sample.n_outputs, -1)

    def held_out(self, weights: Floats) -> Floats:
        """Give each row the scores of the model that did not train on it."""
        sample = self._sample
        return np.ascontiguousarray(self.scores(weights)[sample.folds, :, np.arange(len(sample))].T)

    def solve(self, start: Floats, ridge: float, deadline: Deadline) -> Floats:
        """Minimise the penalised loss, in units that make the Hessian about even."""
        n_outputs = self._sample.n_outputs
        ridge = ridge / 2 if n_outputs == 1 else ridge  # A log-odds is two classes' scores in one.
        unit = 1 / np.sqrt(
            self._squares.clip(0) * 0.1 / (4 if n_outputs == 1 else n_outputs) + ridge
        )

        def objective(point: Floats) -> tuple[float, Floats]:
            weights = point.reshape(start.shape) * unit
            pairs = zip(self._losses, self.scores(weights), strict=True)
            points = [loss.at(scores) for loss, scores in pairs]
            residual = np.concatenate([point.residual for point in points])
            gradient = np.outer(residual.sum(axis=1), self._shift) - residual @ self._features
            value = sum(point.value for point in points) + ridge * np.vdot(weights, weights) / 2
            return value, ((gradient + ridge * weights) * unit).ravel()

        def stop_when_late(_: Floats) -> None:
            if deadline.expired:
                raise StopIteration

        options = {"maxiter": _MAX_STEPS, "ftol": 2e-4, "maxcor": 6}
        found = minimize(
            objective,
            (start / unit).ravel(),
            method="L-BFGS-B",
            jac=True,
            callback=stop_when_late,
            options=options,
        )
        return np.asarray(found.x.reshape(start.shape) * unit)

    def unfold(self, weights: Floats) -> tuple[Floats, Floats]:
        """Give (outputs, features) weights for the features as they came, and the intercept."""
        coefficients = weights if self._rotation is None else weights @ self._rotation.T
        return coefficients, -(coefficients @ self._means)
