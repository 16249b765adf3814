"""The two ways to average the parent sets' joint probabilities, a few sets at a time.

Joints come as (sets, rows, lanes) logarithms, -inf where a set is ineligible, with log weights
that broadcast to (sets, rows), or None for equal weights.
"""

import numpy as np

from interplay.ande.scoring.sum_kernels import accumulate
from interplay.runtime.arrays import Floats
from interplay.runtime.jit import kernel

_EVERY_ROW = slice(None)


class ArithmeticMean:
    """A running sum of joint probabilities for each row and class, safe from underflow."""

    def __init__(self, n_rows: int, lanes: int) -> None:
        self._peak = np.full((n_rows, lanes), -np.inf)
        self._total = np.zeros((n_rows, lanes))

    def add(self, joints: Floats, log_weights: Floats | None, rows: slice = _EVERY_ROW) -> None:
        """Add some sets, using up their `joints`."""
        if log_weights is not None:
            joints += log_weights[:, :, None]
        peak, total = self._peak[rows].ravel(), self._total[rows].ravel()
        accumulate(joints.reshape(len(joints), -1), peak, total)

    def logs(self, n_classes: int) -> Floats:
        """Give the (rows, classes) log sums; -inf for a row to which nothing was added."""
        # A sum holds its own peak, so is either 0 or at least 1.
        logs = np.maximum(self._total[:, :n_classes], 1)
        np.log(logs, out=logs)
        logs += self._peak[:, :n_classes]
        return logs


class GeometricMean:
    """A running mean of log joints, over the sets that are eligible for each row."""

    def __init__(self, n_rows: int, lanes: int) -> None:
        self._weight = np.zeros(n_rows)
        self._total = np.zeros((n_rows, lanes))

    def add(self, joints: Floats, log_weights: Floats | None, rows: slice = _EVERY_ROW) -> None:
        """Add some sets."""
        weights = np.ones(joints.shape[:2])
        if log_weights is not None:
            weights *= np.exp(log_weights)
        _add_eligible(joints, weights, self._total[rows], self._weight[rows])

    def logs(self, n_classes: int) -> Floats:
        """Give the (rows, classes) means; -inf for a row to which nothing was added."""
        total, weight = self._total[:, :n_classes], self._weight[:, None]
        means = np.full(total.shape, -np.inf)
        np.divide(total, weight, out=means, where=weight > 0)
        return means


@kernel
def _add_eligible(joints: Floats, weights: Floats, total: Floats, total_weight: Floats) -> None:
    """Add joints times their (sets, rows) weights to a (rows, lanes) total, skipping any -inf."""
    for index in range(len(joints)):
        for row in range(len(total)):
            if joints[index, row, 0] > -np.inf:
                total_weight[row] += weights[index, row]
                for lane in range(total.shape[1]):
                    total[row, lane] += weights[index, row] * joints[index, row, lane]
