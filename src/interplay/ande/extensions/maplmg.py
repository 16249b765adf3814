"""MAPLMG (Cerquides and López de Mántaras, 2005): parent-set weights fitted by leave-one-out."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Floats

_MAX_ROWS = 20_000
_MAX_JOINTS = 1 << 23


def fit_log_weights(scorer: Scorer, rows: Rows, rng: np.random.RandomState, threads: int) -> Floats:
    """Give a log weight for every parent set; sets not in use get the mean weight."""
    sets = scorer.sets[-1]
    rows = rows.held_out().sample(min(_MAX_ROWS, max(100, _MAX_JOINTS // len(sets))), rng)
    right, every = np.empty((2, len(rows), len(sets)))
    for some, block, joints in scorer.joints(rows, threads):
        places = np.searchsorted(sets, some)
        right[block, places] = joints[:, np.arange(joints.shape[1]), rows.classes[block]].T
        every[block, places] = np.logaddexp.reduce(joints, axis=2).T
    is_scored = np.isfinite(right).any(axis=1)
    # A factor common to a row's terms only shifts the objective, so each is scaled to peak at 1.
    scaled = [
        np.exp(q - q.max(axis=1, keepdims=True)) for q in (right[is_scored], every[is_scored])
    ]
    found = minimize(
        negative_log_posterior,
        np.zeros(len(sets)),
        (*scaled, rows.frequencies[is_scored]),
        "L-BFGS-B",
        jac=True,
        options={"maxiter": 300, "ftol": 1e-14, "gtol": 1e-8},
    )
    log_weights = np.full(len(scorer.estimates.structure.sets), -np.log(len(sets)))
    log_weights[sets] = log_softmax(found.x)
    return log_weights


def negative_log_posterior(
    logits: Floats, right: Floats, every: Floats, frequencies: Floats
) -> tuple[float, Floats]:
    """Give the objective and its gradient, for weights that are the softmax of `logits`.

    `right` and `every` are (rows, sets): each row's held-out joint with its own class, and summed
    over the classes. The prior on the weights is a Dirichlet with all parameters 2.
    """
    log_weights = log_softmax(logits)
    weights = np.exp(log_weights)
    hit, total = (np.maximum(joints @ weights, 1e-300) for joints in (right, every))
    value = frequencies @ (np.log(hit) - np.log(total)) + log_weights.sum()
    pull = weights * ((frequencies / hit) @ right - (frequencies / total) @ every) + 1
    return -value, weights * pull.sum() - pull
