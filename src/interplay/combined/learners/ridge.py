"""Ridge regression under any loss, for all the folds at once."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from interplay.combined.sample import Sample
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.budgets import Deadline

_RIDGES = (120, 30, 8, 2, 0.5, 0.12, 0.03, 0.003)
_MAX_DENSE_FEATURES = 320
_INTERCEPT_SCALE = 3.0  # Large, so that the ridge all but spares it.
_MAX_STEPS = 30
_REAL_LOSS, _REAL_GAIN = 3e-4, 1e-4  # Fractions of the held-out loss.


class Design:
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

    def fit(self, deadline: Deadline) -> Floats:
        """Weaken the ridge while held-out loss falls, and give the best weights."""
        sample = self._sample
        best = weights = np.zeros((sample.n_folds * sample.n_outputs, self.n_features))
        least = sample.loss.mean(self.held_out(weights))
        for ridge in _RIDGES[0 if self.n_features > len(sample) / 10 else 1 :]:
            if deadline.expired:
                break
            weights = self.solve(weights, ridge, deadline)
            loss = sample.loss.mean(self.held_out(weights))
            if loss > least * (1 + _REAL_LOSS):
                break
            best, gain, least = weights, least - loss, loss
            if gain < _REAL_GAIN * loss and ridge < _RIDGES[1]:
                break
        return best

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
        n_outputs, is_number = self._sample.n_outputs, not self._sample.schema.classes
        hessian = 0.8 if is_number else 0.1 / (4 if n_outputs == 1 else n_outputs)
        ridge = ridge / 2 if n_outputs == 1 else ridge  # A log-odds is two classes' scores in one.
        unit = 1 / np.sqrt(self._squares.clip(0) * hessian + ridge)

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
