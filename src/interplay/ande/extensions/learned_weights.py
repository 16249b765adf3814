"""Weighted AnDE and ALR (Zaidi, Webb and others): weights fitted to the conditional likelihood.

A class's score is ``prior_weight * log P(y) + sharpness * log mean``, where the mean of the parent
sets' joints is arithmetic or geometric, with a weight for each set. The joints are held out, since
weights fitted to a row's own counts would reward the sets that memorise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from interplay.ande.extensions.held_out import HeldOut
from interplay.ande.scoring.calibration import Calibration, log_prior
from interplay.losses import Loss, Softmax
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.blas import one_blas_thread

_MAX_ROWS, _MIN_ROWS = 20_000, 200
_MAX_JOINTS = 1 << 24  # 64 MiB, which every step of the fit reads twice.
_PENALTY = 1.0  # A unit normal prior on each parameter, centred on the plain model.
_MAX_STEPS, _TOLERANCE = 100, 1e-4  # Held-out loss stops falling well before either.
_LARGEST_LOG_WEIGHT = 20.0  # Keeps a trial step finite in single precision.
_NEGLIGIBLE = -50.0  # A joint this far below the largest is raised, since denormals are slow.
_NO_FLOOR = -700.0  # The logarithm of about the least probability that a float can hold.


@dataclass(frozen=True)
class Joints:
    """The held-out rows for which some parent set is eligible.

    Attributes
    ----------
    logs : (sets, classes, rows)
        Log joints, less the row's largest, in single precision; -inf for an ineligible set.
    prior : (classes, rows)
        Log-probabilities.
    """

    logs: Array
    prior: Floats
    loss: Loss

    @classmethod
    def of(cls, held_out: HeldOut, threads: int) -> Self:
        """Score as many rows as memory allows."""
        sets, k = held_out.scorer.sets[-1], held_out.scorer.estimates.n_classes
        limit = int(np.clip(_MAX_JOINTS // (len(sets) * k), _MIN_ROWS, _MAX_ROWS))
        parts = list(held_out.parts_as_new(limit))
        starts = np.cumsum([0, *(len(rows) for _, rows in parts)])
        logs = np.full((len(sets), k, starts[-1]), -np.inf, np.float32)
        for (scorer, rows), start in zip(parts, starts, strict=False):
            if scorer.top == held_out.scorer.top:  # A fold may have lost all its top sets.
                for some, block, joints in scorer.joints(rows, threads):
                    own = slice(start + block.start, start + block.stop)
                    logs[np.searchsorted(sets, some), :, own] = joints.transpose(0, 2, 1)
        largest = logs.max(axis=(0, 1))
        is_scored = largest > -np.inf
        logs = logs.compress(is_scored, axis=2)
        logs -= largest[is_scored]
        prior = np.concatenate([log_prior(scorer, rows, _NO_FLOOR) for scorer, rows in parts])
        classes = np.concatenate([rows.classes for _, rows in parts])[is_scored]
        frequencies = np.concatenate([rows.frequencies for _, rows in parts])[is_scored]
        return cls(logs, prior[is_scored].T, Softmax(classes == np.arange(k)[:, None], frequencies))


class Arithmetic:
    """The logarithm of a weighted sum of joints. Each is scaled once, so a step takes no `exp`."""

    def __init__(self, logs: Array) -> None:
        self._peak = logs.max(axis=0)
        scaled = np.maximum(logs - self._peak, _NEGLIGIBLE)
        self._joints = np.exp(scaled, out=scaled).reshape(len(logs), -1)

    def at(self, weights: Array) -> tuple[Array, Array]:
        """Give the (classes, rows) log means, and the sums behind them."""
        sums = (weights @ self._joints).reshape(self._peak.shape)
        return self._peak + np.log(sums), sums

    def gradient(self, means: Array, sums: Array, residual: Array) -> Array:
        """Give the derivative by each weight of the sum of the means times the residual."""
        return np.asarray(self._joints @ (residual / sums).ravel())


class Geometric:
    """A weighted mean of the log joints of each row's eligible sets."""

    def __init__(self, logs: Array) -> None:
        is_eligible = logs[:, :1] > -np.inf
        self._is_eligible = is_eligible[:, 0].astype(logs.dtype)
        self._logs = np.where(is_eligible, logs, 0).reshape(len(logs), -1)

    def at(self, weights: Array) -> tuple[Array, Array]:
        """Give the (classes, rows) log means, and each row's total weight."""
        sums = weights @ self._is_eligible
        return (weights @ self._logs).reshape(-1, len(sums)) / sums, sums

    def gradient(self, means: Array, sums: Array, residual: Array) -> Array:
        """Give the derivative by each weight of the sum of the means times the residual."""
        scaled = residual / sums
        return np.asarray(self._logs @ scaled.ravel() - self._is_eligible @ (scaled * means).sum(0))


def learn_weights(held_out: HeldOut, threads: int) -> tuple[Floats, Calibration]:
    """Give a log weight for every parent set, and the calibration that goes with them."""
    scorer, joints = held_out.scorer, Joints.of(held_out, threads)
    found = np.zeros(2 + len(joints.logs))
    if joints.logs.size:
        mean = (Geometric if scorer.combine == "geometric" else Arithmetic)(joints.logs)
        with one_blas_thread():
            found = _descend(mean, joints)
    log_weights = np.zeros(len(scorer.estimates.structure.sets))
    log_weights[scorer.sets[-1]] = found[2:]
    order_weights = np.append(np.zeros(scorer.order), sharpness := np.exp(found[0]))
    return log_weights, Calibration(order_weights, float(1 + found[1] - sharpness), _NO_FLOOR)


def _descend(mean: Arithmetic | Geometric, joints: Joints) -> Floats:
    """Minimise by L-BFGS, in units in which every parameter has about the same curvature."""
    n_sets, total = len(joints.logs), joints.loss.total_weight
    curvatures = _PENALTY + total * np.append([0.2, 0.05], np.full(n_sets, 0.1 / n_sets**2))
    units = 1 / np.sqrt(curvatures)

    def scaled(steps: Floats) -> tuple[float, Floats]:
        value, gradient = objective(steps * units, mean, joints)
        return value, gradient * units

    found = minimize(
        scaled,
        np.zeros(len(units)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _MAX_STEPS, "ftol": _TOLERANCE},
    )
    return np.asarray((found.x * units).clip(-_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT))


def objective(point: Floats, mean: Arithmetic | Geometric, joints: Joints) -> tuple[float, Floats]:
    """Give the penalised log loss and its gradient; the plain model is at zero.

    `point` has the log sharpness, the prior's total weight less one, and each set's log weight.
    """
    factors = np.exp(point.clip(-_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT))
    sharpness, weights = factors[0], factors[2:].astype(np.float32)
    means, sums = mean.at(weights)
    evidence = means - joints.prior
    fit = joints.loss.at((1 + point[1]) * joints.prior + sharpness * evidence)
    gains = np.append(
        [sharpness * np.vdot(evidence, fit.residual), np.vdot(joints.prior, fit.residual)],
        sharpness * weights * mean.gradient(means, sums, fit.residual),
    )
    return fit.value + _PENALTY * float(point @ point) / 2, _PENALTY * point - gains
