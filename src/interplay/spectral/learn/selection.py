"""Choose among candidates by what each would add to the model, were all weights refitted."""

from dataclasses import dataclass

import numpy as np

from interplay.runtime.arrays import Array, Floats
from interplay.spectral.learn.refitting import Fit, gram, invert, ridge_diagonal

_COLLINEAR = 1e-4  # A candidate with less of its variance unexplained is rounding error.
_LUCK_PER_OUTPUT = 0.5  # Nats; the mean gain from fitting one weight to noise.


@dataclass(frozen=True)
class Choice:
    """The indices of the candidates taken, in order, and then of the others, the best first.

    `gain` is what those taken are expected to earn, in nats, net of their penalties.
    """

    taken: list[int]
    others: list[int]
    gain: float


def choose(
    fit: Fit, design: Array, penalties: Floats, ridge: float, dispersion: float, limit: int
) -> Choice:
    """Take up to `limit` rows of a (candidates, rows) design, each the best given those before.

    A candidate gains its squared residual over its hessian, once the part of it that the model
    can already express is removed. That is exact to second order for one output. With more, the
    unexplained fraction is measured once, on their pooled hessian.
    """
    point, size = fit.point, len(fit.design)
    n_outputs = len(point.residual)
    pooled = gram(np.vstack([fit.design, design]), point.hessian.sum(axis=0))
    cross, whole = pooled[:size, size:], pooled[0, 0] or 1.0
    inverse = invert(pooled[:size, :size].copy(), ridge_diagonal(ridge, size), design.dtype)
    novel = pooled[size:, size:] - cross.T @ inverse @ cross
    centred = cross[0] * (1 - cross[0] / whole)

    hessians = np.asarray(point.hessian @ design.T, np.float64)
    variances = hessians * (1 - hessians / (point.hessian.sum(axis=1)[:, None] + 1e-300))
    scales = np.maximum(variances, 0) / np.maximum(centred, 1e-300)
    gradients = np.asarray(point.residual @ design.T, np.float64)
    # A refit stops a little short, and what it leaves is no credit to a candidate.
    gradients -= (
        (point.residual @ fit.design.T - ridge_diagonal(ridge, size) * fit.weights)
        @ inverse
        @ cross
    )

    taken: list[int] = []
    gain = 0.0
    while True:
        variances = scales * np.maximum(novel.diagonal(), 0) + 1e-300
        gains = (gradients**2 / (variances + ridge)).sum(axis=0) / (2 * dispersion)
        net = _per_output(gains, variances / (variances + ridge), n_outputs) - penalties
        net[novel.diagonal() <= _COLLINEAR * cross[0]] = net[taken] = -np.inf
        best = int(net.argmax())
        if len(taken) == limit or not net[best] > 1e-6:
            others = [i for i in np.argsort(-net, kind="stable").tolist() if net[i] > -np.inf]
            return Choice(taken, others, gain)
        taken.append(best)
        gain += net[best]
        explained = novel[best] / (novel[best, best] + ridge)
        gradients = gradients - np.outer(gradients[:, best], explained)
        novel = novel - np.outer(novel[best], explained)


def _per_output(gains: Floats, freedoms: Floats, n_outputs: int) -> Floats:
    """Allow for several outputs: they share one constraint, and each gains a little by luck."""
    if n_outputs == 1:
        return gains
    return np.asarray(
        (gains - _LUCK_PER_OUTPUT * np.maximum(freedoms.sum(axis=0) - 1, 0)) * (1 - 1 / n_outputs)
    )
