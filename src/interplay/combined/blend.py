"""Weigh the parts' held-out scores for the least log loss, which also calibrates their sum."""

import numpy as np
from scipy.optimize import minimize

from interplay.combined.sample import Sample
from interplay.runtime.arrays import Floats

_STIFFNESS = 4.0  # Of the pull towards the usual weights, which matters only on small tables.
_SCALE_FREEDOM = 0.8  # The share of that pull from which the weights' common scale is spared.


def blend(parts: Floats, usual: Floats, sample: Sample) -> Floats:
    """Give a weight of at least zero for each of the (parts, rows, classes) scores."""
    by_class = np.ascontiguousarray(parts.transpose(0, 2, 1))
    flat = by_class.reshape(len(parts), -1)
    own = parts[:, np.arange(len(sample)), sample.classes] @ sample.weights

    def objective(weights: Floats) -> tuple[float, Floats]:
        scores = (weights @ flat).reshape(by_class.shape[1:])
        top = scores.max(axis=0)
        chances = np.exp(np.maximum(scores - top, -50))
        totals = chances.sum(axis=0)
        pull = _STIFFNESS * (weights - usual - _SCALE_FREEDOM * np.mean(weights - usual))
        loss = (
            sample.weights @ (top + np.log(totals)) - weights @ own + pull @ (weights - usual) / 2
        )
        return loss, flat @ (chances * (sample.weights / totals)).ravel() - own + pull

    found = minimize(objective, usual, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(usual))
    return np.asarray(found.x)
