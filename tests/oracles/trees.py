"""Oblivious trees, a row and a leaf at a time."""

import numpy as np
from scipy.special import softmax


def leaf(bins, is_ordered, features, cuts):
    meets = [
        bins[f] > cut if is_ordered[f] else bins[f] == cut
        for f, cut in zip(features, cuts, strict=True)
    ]
    return sum(2**level for level, is_met in enumerate(meets) if is_met)


def derivatives(scores, classes, weights):
    """Give (outputs, rows) residuals and Hessians of the log loss."""
    full = np.vstack([0 * scores, scores]) if len(scores) == 1 else scores
    chances, is_true = softmax(full, axis=0), classes == np.arange(len(full))[:, None]
    residual, hessian = weights * (is_true - chances), weights * chances * (1 - chances)
    return residual[-len(scores) :], hessian[-len(scores) :]


def newton_step(leaves, residual, hessian, ridge, target, depth):
    """Give one leaf's step, shrunk towards that of the leaf with one split fewer."""
    above = newton_step(leaves, residual, hessian, ridge, target, depth - 1) if depth else 0
    inside = leaves % 2**depth == target % 2**depth
    return (residual[inside].sum() + ridge * above) / (hessian[inside].sum() + ridge)


def gain(leaves, residual, hessian, ridge):
    """Give the Newton gain of a value for each leaf; the outputs share their mean Hessian."""
    width = 1 if len(residual) == 1 else 3
    return sum(
        (residual[:, leaves == c].sum(axis=1) ** 2).sum()
        / (hessian[:, leaves == c].sum() / width + ridge)
        for c in set(leaves)
    )
