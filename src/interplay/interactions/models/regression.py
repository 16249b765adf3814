"""Least squares and multinomial logistic regression on a `Design` of full rank."""

from dataclasses import dataclass

import numpy as np

from interplay.interactions.models.design import Design, solve
from interplay.runtime.arrays import Floats

# Where a cell has one class only, the maximum lies at infinity, and each step closes a fixed
# share of the gap in the likelihood: about twenty reach the tolerance.
_MOST_STEPS = 60
_TOLERANCE = 1e-7
_RIDGE = 1e-11  # Keeps such a fit's information matrix invertible. It does not move the maximum.


def least_squares(design: Design, values: Floats, weights: Floats) -> Floats:
    """Give the fitted values."""
    return design.times(solve(design.gram(weights), design.totals(weights * values)))


@dataclass(frozen=True)
class ClassFit:
    """The (classes, rows) logits and probabilities of a model, and its log-likelihood."""

    logits: Floats
    probabilities: Floats
    log_likelihood: float


def fit_classes(design: Design, counts: Floats, fit: ClassFit) -> ClassFit:
    """Maximise the likelihood of (classes, rows) counts by Newton's method.

    The first `fit` must be one that the design can express, such as that of a smaller model.
    """
    for _ in range(_MOST_STEPS):
        direction, decrement = newton_step(design, counts, fit)
        while (trial := _evaluate(fit.logits + direction, counts)).log_likelihood < (
            fit.log_likelihood - _TOLERANCE
        ):
            direction /= 2
        gain, fit = trial.log_likelihood - fit.log_likelihood, trial
        if min(decrement, gain) < _TOLERANCE:
            break
    return fit


def fit_of(odds: Floats, counts: Floats) -> ClassFit:
    """Give the fit whose probabilities are proportional to (classes, rows) odds."""
    return _evaluate(np.log(odds.clip(1e-300)), counts)


def newton_step(design: Design, counts: Floats, fit: ClassFit) -> tuple[Floats, float]:
    """Give the change in the logits, and Rao's score statistic for the design at this fit."""
    chances, width = fit.probabilities[1:], design.width
    expected = counts.sum(axis=0) * chances
    gradient = np.concatenate([design.totals(gap) for gap in counts[1:] - expected])
    information = np.empty((len(chances), width, len(chances), width))
    for k in range(len(chances)):
        for m in range(k + 1):
            block = design.gram(expected[k] * ((k == m) - chances[m]))
            information[k, :, m] = information[m, :, k] = block
    square = information.reshape(len(gradient), -1)
    square.flat[:: len(square) + 1] += _RIDGE
    step = solve(square, gradient)
    direction = np.zeros(counts.shape)
    for k, coefficients in enumerate(step.reshape(-1, width), 1):
        direction[k] = design.times(coefficients)
    return direction, float(step @ gradient)


def _evaluate(logits: Floats, counts: Floats) -> ClassFit:
    logits = logits - logits.max(axis=0)
    odds = np.exp(logits)
    total = odds.sum(axis=0)
    return ClassFit(logits, odds / total, float(np.vdot(counts, logits - np.log(total))))
