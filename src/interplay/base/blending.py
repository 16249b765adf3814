"""Weigh held-out scores for the least loss, which also calibrates their sum."""

import numpy as np
from scipy.optimize import minimize

from interplay.losses import Loss
from interplay.runtime.arrays import Array, Floats

_STIFFNESS = 4.0  # Of the pull towards the usual weights, which matters only on small tables.
_SCALE_FREEDOM = 0.8  # The fraction of that pull that the weights' common scale is spared.


def best_weights(scores: Array, usual: Floats, loss: Loss) -> Floats:
    """Give a weight of at least zero for each of some (any, outputs, rows) scores."""
    flat: Array = scores.reshape(len(scores), -1).astype(loss.dtype)

    def objective(weights: Floats) -> tuple[float, Floats]:
        point = loss.at((weights.astype(loss.dtype) @ flat).reshape(scores.shape[1:]))
        pull = _STIFFNESS * (weights - usual - _SCALE_FREEDOM * np.mean(weights - usual))
        return point.value + pull @ (weights - usual) / 2, pull - flat @ point.residual.ravel()

    bounds, options = [(0, None)] * len(usual), {"ftol": 1e-7}  # Near single precision.
    found = minimize(objective, usual, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x)
