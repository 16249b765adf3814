"""Grids, a row and a cell at a time."""

import numpy as np
from scipy.special import softmax


def cell(bins, is_ordered, features, cuts):
    meets = [
        bins[f] > cut if is_ordered[f] else bins[f] == cut
        for f, cut in zip(features, cuts, strict=True)
    ]
    return sum(2**level for level, is_met in enumerate(meets) if is_met)


def derivatives(scores, classes, weights):
    """Give (outputs, rows) residuals and curvatures of the log loss."""
    full = np.vstack([0 * scores, scores]) if len(scores) == 1 else scores
    chances, is_true = softmax(full, axis=0), classes == np.arange(len(full))[:, None]
    slope, bend = weights * (is_true - chances), weights * chances * (1 - chances)
    return slope[-len(scores) :], bend[-len(scores) :]


def newton_step(cells, slope, bend, ridge, target, depth):
    """Give one cell's step, shrunk towards that of the cell with one condition fewer."""
    above = newton_step(cells, slope, bend, ridge, target, depth - 1) if depth else 0
    inside = cells % 2**depth == target % 2**depth
    return (slope[inside].sum() + ridge * above) / (bend[inside].sum() + ridge)


def gain(cells, slope, bend, ridge):
    """Give the Newton gain of a value for each cell; the outputs share their mean curvature."""
    width = 1 if len(slope) == 1 else 3
    return sum(
        (slope[:, cells == c].sum(axis=1) ** 2).sum() / (bend[:, cells == c].sum() / width + ridge)
        for c in set(cells)
    )
