"""Fit all the weights of a set of terms at once, under a ridge penalty."""

from dataclasses import dataclass

import numpy as np

from interplay.losses import Loss, Point
from interplay.runtime.arrays import Array, Floats

_MAX_ITERATIONS = 40
_ITERATIONS_PER_HESSIAN = 5
_MAX_HALVINGS = 20
_SAMPLED_ROWS = 1024
_UNSEEN_ROWS = 0.5  # Terms that agree on a sample may yet differ on about this many of its rows.
_INTERCEPT_RIDGE = 1e-3  # As a fraction of the terms' ridge; it keeps an absent class finite.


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
        """Give the loss plus the ridge penalty."""
        return _objective(self.point, self.weights, ridge_diagonal(ridge, len(self.design)))

    def removal_costs(self) -> Floats:
        """Estimate by how much the objective would rise without each term, after a refit."""
        variances = np.diagonal(self.covariances, axis1=1, axis2=2)
        return np.asarray((self.weights**2 / variances).sum(axis=0)[1:] / 2)

    def weights_without(self, term: int) -> Floats:
        """Estimate the weights that such a refit would find."""
        row = 1 + term
        shift = self.weights[:, row] / self.covariances[:, row, row]
        return np.delete(self.weights - shift[:, None] * self.covariances[:, row], row, axis=1)


def ridge_diagonal(ridge: float, size: int) -> Floats:
    """Give the ridge on each row of a design."""
    ridges = np.full(size, ridge)
    ridges[0] *= _INTERCEPT_RIDGE
    return ridges


def gram(design: Array, hessian: Array) -> Floats:
    """Give ``design @ diag(hessian) @ design.T``, in the form for which BLAS does half."""
    scaled = design * np.sqrt(hessian)
    return np.asarray(scaled @ scaled.T, np.float64)


def invert(hessians: Floats, ridges: Floats, dtype: np.dtype) -> Floats:
    """Add the ridge and invert; a little more on the diagonal outweighs the rounding in `dtype`."""
    diagonal = np.einsum("...ii->...i", hessians)
    diagonal += ridges + 30 * np.finfo(dtype).eps * diagonal + 1e-30
    return np.asarray(np.linalg.inv(hessians), np.float64)


def refit(
    loss: Loss, offset: Array, design: Array, weights: Floats, ridges: Floats, tolerance: float
) -> Fit:
    """Descend from `weights` until a Newton step would gain less than `tolerance`.

    This is conjugate gradients with each output's Hessian as the preconditioner: for one output,
    Newton's method, and for softmax a way to do without the blocks between classes.
    """
    point = loss.at(offset + weights.astype(design.dtype) @ design)
    value = _objective(point, weights, ridges)
    for iteration in range(_MAX_ITERATIONS):
        gradient = point.residual @ design.T - ridges * weights
        if iteration % _ITERATIONS_PER_HESSIAN == 0:
            covariances = invert(_hessians(design, point.hessian), ridges, design.dtype)
            direction, previous, decrement = np.zeros_like(weights), gradient, 1.0
        newton = np.matmul(covariances, gradient[:, :, None])[:, :, 0]
        momentum = max(0.0, np.vdot(newton, gradient - previous) / decrement)
        previous, decrement = gradient, float(np.vdot(newton, gradient))
        if decrement <= 2 * tolerance:
            break
        direction = newton + momentum * direction
        change = direction.astype(design.dtype) @ design
        curvature = loss.hessian_along(point, change) + np.vdot(ridges * direction, direction)
        step = float(np.vdot(gradient, direction) / max(curvature, 1e-300))
        for _ in range(_MAX_HALVINGS):
            moved, trial = weights + step * direction, loss.at(point.scores + step * change)
            if (reached := _objective(trial, moved, ridges)) <= value + tolerance / 2:
                break
            step /= 2
        if not reached < value:
            break
        weights, point, value = moved, trial, reached
    return Fit(design, weights, point, covariances)


def _hessians(design: Array, hessian: Array) -> Floats:
    """Give each output's block. With several, a sample of rows supplies the correlations.

    Rows are drawn evenly along their summed hessian, which a few rows hold for any one class.
    The diagonal is exact, so a term that the sample misses still has its true scale.
    """
    if len(hessian) == 1 or design.shape[1] <= _SAMPLED_ROWS:
        return np.array([gram(design, row) for row in hessian])
    diagonals, size = np.asarray(hessian @ design.T, np.float64), _SAMPLED_ROWS
    by_row, ticks = np.ascontiguousarray(design.astype(bool).T), (np.arange(size) + 0.5) / size
    blocks = np.empty((len(hessian), len(design), len(design)))
    for block, running in zip(blocks, hessian.cumsum(axis=1), strict=True):
        rows = running.searchsorted((ticks * running[-1]).astype(running.dtype))
        sample = by_row.take(rows, axis=0).astype(design.dtype)
        block[:] = sample.T @ sample
    counts = np.einsum("kii->ki", blocks)
    counts += _UNSEEN_ROWS
    scales = np.sqrt(diagonals / counts)
    return np.asarray(blocks * scales[:, :, None] * scales[:, None, :])


def _objective(point: Point, weights: Floats, ridges: Floats) -> float:
    return point.value + float(np.vdot(ridges * weights, weights)) / 2
