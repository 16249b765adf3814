"""MAPLMG (Cerquides and López de Mántaras, 2005): parent-set weights fitted by leave-one-out."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from interplay.ande.extensions.held_out import HeldOut
from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Floats, Integers

_MAX_ROWS = 20_000
_MAX_JOINTS = 1 << 23


def fit_log_weights(held_out: HeldOut, threads: int) -> Floats:
    """Give a log weight for every parent set; sets not in use get the mean weight."""
    scorer, sets = held_out.scorer, held_out.scorer.sets[-1]
    parts = held_out.parts(min(_MAX_ROWS, max(100, _MAX_JOINTS // len(sets))))
    found_parts = [(*_joints(own, sets, rows, threads), rows.frequencies) for own, rows in parts]
    right, every, frequencies = map(np.concatenate, zip(*found_parts, strict=True))
    is_scored = np.isfinite(right).any(axis=1)
    # A factor common to a row's terms only shifts the objective, so each is scaled to peak at 1.
    scaled = [
        np.exp(q - q.max(axis=1, keepdims=True)) for q in (right[is_scored], every[is_scored])
    ]
    found = minimize(
        negative_log_posterior,
        np.zeros(len(sets)),
        args=(*scaled, frequencies[is_scored]),
        method="L-BFGS-B",
        jac=True,
        options={"maxiter": 300, "ftol": 1e-14, "gtol": 1e-8},
    )
    log_weights = np.full(len(scorer.estimates.structure.sets), -np.log(len(sets)))
    log_weights[sets] = log_softmax(found.x)
    return log_weights


def _joints(scorer: Scorer, sets: Integers, rows: Rows, threads: int) -> tuple[Floats, Floats]:
    """Give the (rows, sets) log joints with each row's own class, and with any class."""
    right, every = np.full((2, len(rows), len(sets)), -np.inf)
    for some, block, joints in scorer.joints(rows, threads):
        places = np.searchsorted(sets, some)
        right[block, places] = joints[:, np.arange(joints.shape[1]), rows.classes[block]].T
        every[block, places] = np.logaddexp.reduce(joints, axis=2).T
    return right, every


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
    gains = weights * ((frequencies / hit) @ right - (frequencies / total) @ every) + 1
    return -value, weights * gains.sum() - gains
