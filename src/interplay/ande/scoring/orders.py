"""Blend the log-probabilities of orders 0 to n, which all come from one set of counts."""

import numpy as np
from scipy.special import log_softmax

from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Floats

# Counts can be sure and wrong; no single order may say that a class is less likely than this.
LOWEST_LOG_PROBABILITY = -12.0


def floored(scores: Floats, floor: float) -> Floats:
    """Turn (rows, classes) scores into log-probabilities, and raise any below the floor to it."""
    return np.asarray(log_softmax(scores, axis=1).clip(floor))


def blend_orders(scorer: Scorer, rows: Rows, weights: Floats, floor: float, threads: int) -> Floats:
    """Give the (rows, classes) sum of each order's floored log-probabilities times its weight."""
    scores = np.zeros((len(rows), scorer.estimates.n_classes))
    for order in np.flatnonzero(weights).tolist():
        scores += weights[order] * floored(scorer.log_scores(rows, threads, order), floor)
    return scores


def score_each_order(scorer: Scorer, rows: Rows, n: int, floor: float, threads: int) -> Floats:
    """Give the (n + 1, rows, classes) floored log-probabilities of rows that are held out."""
    scores = np.empty((n + 1, len(rows), scorer.estimates.n_classes))
    # Rows that lose exactly one copy can be scored from slabs, if they are kept apart.
    is_single = np.ones(len(rows), bool) if rows.removed is None else rows.removed == 1
    for part in filter(len, (np.flatnonzero(is_single), np.flatnonzero(~is_single))):
        for order, own in enumerate(scores):
            own[part] = floored(scorer.log_scores(rows.take(part), threads, order), floor)
    return scores
