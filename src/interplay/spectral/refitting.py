"""Fit all the weights of a set of terms at once, under a ridge penalty."""

from dataclasses import dataclass

import numpy as np

from interplay.runtime.arrays import Array, Floats
from interplay.spectral.losses import Loss, Point

_MAX_ITERATIONS = 40
_ITERATIONS_PER_HESSIAN = 4
_MAX_HALVINGS = 20
_INTERCEPT_RIDGE = 1e-3  # As a share of the terms' ridge; it keeps an absent class finite.


@dataclass(frozen=True)
class Fit:
    """Weights (outputs, 1 + terms) for a design (1 + terms, rows) of 0 and 1; row 0 is all ones.

    `covariances` (outputs, 1 + terms, 1 + terms) inverts each output's own block of a recent
    Hessian.
    """

    design: Array
    weights: Floats
    point: Point
    covariances: Floats

    def objective(self, ridge: float) -> float:
        """Give the loss plus the penalty."""
        return _objective(self.point, self.weights, penalties(ridge, len(self.design)))

    def removal_costs(self) -> Floats:
        """Estimate by how much the objective would rise without each term, after a refit."""
        variances = np.diagonal(self.covariances, axis1=1, axis2=2)
        return np.asarray((self.weights**2 / variances).sum(axis=0)[1:] / 2)

    def weights_without(self, term: int) -> Floats:
        """Estimate the weights that such a refit would find."""
        row = 1 + term
        shift = self.weights[:, row] / self.covariances[:, row, row]
        return np.delete(self.weights - shift[:, None] * self.covariances[:, row], row, axis=1)


def penalties(ridge: float, size: int) -> Floats:
    """Give the ridge on each row of a design."""
    penalty = np.full(size, ridge)
    penalty[0] *= _INTERCEPT_RIDGE
    return penalty


def gram(design: Array, curvature: Array) -> Floats:
    """Give ``design @ diag(curvature) @ design.T``, in the form for which BLAS does half."""
    scaled = design * np.sqrt(curvature)
    return np.asarray(scaled @ scaled.T, np.float64)


def invert(hessians: Floats, penalty: Floats, dtype: np.dtype) -> Floats:
    """Add the ridge and invert; a little more on the diagonal outweighs the rounding in `dtype`."""
    diagonal = np.einsum("...ii->...i", hessians)
    diagonal += penalty + 30 * np.finfo(dtype).eps * diagonal + 1e-30
    return np.asarray(np.linalg.inv(hessians), np.float64)


def refit(
    loss: Loss, offset: Array, design: Array, weights: Floats, penalty: Floats, tolerance: float
) -> Fit:
    """Descend from `weights` until a Newton step would gain less than `tolerance`.

    This is conjugate gradients with each output's Hessian as the preconditioner: for one output,
    Newton's method, and for softmax a way to do without the blocks between classes.
    """
    point = loss.at(offset + weights.astype(design.dtype) @ design)
    value = _objective(point, weights, penalty)
    for iteration in range(_MAX_ITERATIONS):
        gradient = point.residual @ design.T - penalty * weights
        if iteration % _ITERATIONS_PER_HESSIAN == 0:
            hessians = np.array([gram(design, row) for row in point.curvature])
            covariances = invert(hessians, penalty, design.dtype)
            direction, previous, decrement = np.zeros_like(weights), gradient, 1.0
        newton = np.matmul(covariances, gradient[:, :, None])[:, :, 0]
        momentum = max(0.0, np.vdot(newton, gradient - previous) / decrement)
        previous, decrement = gradient, float(np.vdot(newton, gradient))
        if decrement <= 2 * tolerance:
            break
        direction = newton + momentum * direction
        change = direction.astype(design.dtype) @ design
        bend = loss.curvature_along(point, change) + np.vdot(penalty * direction, direction)
        step = float(np.vdot(gradient, direction) / max(bend, 1e-300))
        for _ in range(_MAX_HALVINGS):
            moved, trial = weights + step * direction, loss.at(point.scores + step * change)
            if (reached := _objective(trial, moved, penalty)) <= value + tolerance / 2:
                break
            step /= 2
        if not reached < value:
            break
        weights, point, value = moved, trial, reached
    return Fit(design, weights, point, covariances)


def _objective(point: Point, weights: Floats, penalty: Floats) -> float:
    return point.value + float(np.vdot(penalty * weights, weights)) / 2
