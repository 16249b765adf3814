"""Fit a `Calibration` to held-out rows, as the default model fits its blend."""

import numpy as np

from interplay.ande.extensions.held_out import HeldOut
from interplay.ande.scoring.calibration import Calibration, log_prior
from interplay.ande.scoring.orders import LOWEST_LOG_PROBABILITY, score_each_order
from interplay.base.blending import best_weights
from interplay.losses import Softmax

_MAX_ROWS = 20_000  # Ample for a handful of weights.
# Where a table is too small to say, each order's evidence is taken at about these weights.
_USUAL_LOWER, _USUAL_TOP = 0.1, 0.5


def fit_calibration(held_out: HeldOut, threads: int) -> Calibration:
    """Weigh the prior, and the evidence that each order adds to it, for the least log loss."""
    n, floor = held_out.scorer.order, LOWEST_LOG_PROBABILITY
    scores, classes, frequencies = [], [], []
    for scorer, rows in held_out.parts_as_new(_MAX_ROWS):
        prior = log_prior(scorer, rows, floor)
        scores.append([prior, *(score_each_order(scorer, rows, n, floor, threads) - prior)])
        classes.append(rows.classes)
        frequencies.append(rows.frequencies)
    target = np.concatenate(classes) == np.arange(held_out.scorer.estimates.n_classes)[:, None]
    weights = best_weights(
        np.concatenate(scores, axis=1).transpose(0, 2, 1),
        usual=np.concatenate([[1.0], np.full(n, _USUAL_LOWER), [_USUAL_TOP]]),
        loss=Softmax(target, np.concatenate(frequencies)),
    )
    return Calibration(weights[1:], float(weights[0] - weights[1:].sum()), floor)
