"""The classic spectral learners, which take terms by their raw coefficients."""

from collections.abc import Sequence

import numpy as np

from interplay.losses import Exponential, Loss, Point, Squared
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import require
from interplay.spectral.learn.proposals import Searcher
from interplay.spectral.learn.refitting import refit, ridge_diagonal
from interplay.spectral.learn.training import Candidate, Training
from interplay.spectral.model import TermModel

_MAX_REFITTED_TERMS = 5000
_ROUNDS_PER_TERM = 10  # A term may be picked again, so rounds can outnumber terms.
_PENALISED_ORDERS = (1, 2, 3, None)


def stagewise(training: Training, deadline: Deadline) -> TermModel:
    """Drake and Ventura's Figure 1: add the best term for the residual, and leave its weight be."""
    members, coefficients = _add_in_turn(training, training.loss, deadline)
    return _from_coefficients(training, members, coefficients, np.zeros(len(training.base)))


def reweight(
    training: Training, deadline: Deadline, is_classifier: bool, refits: bool
) -> TermModel:
    """Jackson's harmonic sieve, with AdaBoost's weights: add the best term for the weighted rows.

    For a numeric target, a row's weight is the size of its error and its label the error's sign.
    """
    loss = (
        Exponential(training.loss.target > 0, training.weights) if is_classifier else training.loss
    )
    members, coefficients = _add_in_turn(training, loss, deadline)
    if refits:
        return _refitted(training, [member for member in members if member.literals])
    if is_classifier and isinstance(training.loss, Squared):
        # Near even odds, the mean of -1 and +1 is half the log-odds.
        coefficients = coefficients / 2
    return _from_coefficients(training, members, coefficients, np.zeros(len(training.base)))


def largest(
    training: Training,
    deadline: Deadline,
    threshold: float | None,
    max_order: int | None,
    refits: bool,
) -> TermModel:
    """Take the terms above a threshold (Kushilevitz and Mansour) or of low order (Linial et al.).

    Coefficients are those of the centred target, with classes as -1 and +1. If more than
    `max_terms` qualify, the largest stay.
    """
    loss, searcher = training.loss, Searcher(training, deadline)
    point = loss.at(training.offset + np.zeros_like(loss.target))
    values = point.residual * ((1 if isinstance(loss, Squared) else 2) / loss.total_weight)
    top = training.settings.max_terms
    found = [pair for row in values for pair in searcher.strongest(row, top, threshold, max_order)]
    found.sort(
        key=lambda pair: (-round(pair[0] / (np.abs(values).max() or 1), 4), len(pair[1].literals))
    )
    distinct = {training.split(training.every_row): training.candidate("xor", ())}
    for _, candidate in found:
        distinct.setdefault(training.split(candidate.cover), candidate)
    members = list(distinct.values())[1 : top + 1]
    if refits:
        return _refitted(training, members)
    steps = [_newton_steps(point, 1 - 2 * training.design([member])) for member in members]
    coefficients = np.hstack([np.empty((len(training.base), 0)), *steps])
    return _from_coefficients(training, members, coefficients, training.base)


def _add_in_turn(
    training: Training, loss: Loss, deadline: Deadline
) -> tuple[list[Candidate], Floats]:
    """Give the terms picked, the constant among them, and their (outputs, terms) coefficients."""
    settings, searcher = training.settings, Searcher(training, deadline)
    # The largest coefficient of all is often a long parity that cannot pay its penalty.
    limits = _PENALISED_ORDERS if settings.charge else (None,)
    orders = [o for o in limits if o is None or o < (settings.max_order or np.inf)]
    point = loss.at(np.zeros_like(loss.target))
    picked: dict[bytes, tuple[Candidate, Floats]] = {}
    for _ in range(_ROUNDS_PER_TERM * settings.max_terms):
        if len(picked) == settings.max_terms or deadline.expired:
            break
        neediest = point.residual[np.abs(point.residual).sum(axis=1).argmax()]
        found = [c for order in orders for _, c in searcher.strongest(neediest, 1, None, order)]
        candidates = [training.candidate("xor", ()), *found]
        candidates = [picked.get(training.split(c.cover), (c,))[0] for c in candidates]
        signs = 1 - 2 * training.design(candidates)
        steps = _newton_steps(point, signs)
        gains = point.hessian.sum(axis=1) @ steps**2 / (2 * loss.dispersion(point, len(picked)))
        net = gains * (1 - 1e-9 * np.arange(len(gains))) - [training.penalty(c) for c in candidates]
        best = int(net.argmax())
        if net[best] <= (0.01 if settings.charge else 1e-9):
            break
        step, key = loss.line_step(steps[:, best]), training.split(candidates[best].cover)
        picked[key] = candidates[best], step + (picked[key][1] if key in picked else 0)
        point = loss.at(point.scores + np.outer(step, signs[best]).astype(loss.dtype))
    coefficients = np.array([steps for _, steps in picked.values()]).reshape(-1, len(loss.target))
    return [candidate for candidate, _ in picked.values()], coefficients.T


def _newton_steps(point: Point, signs: Array) -> Floats:
    """Give (outputs, terms) steps; under the squared loss, the coefficients on the residual."""
    return np.asarray(point.residual @ signs.T / point.hessian.sum(axis=1)[:, None], np.float64)


def _from_coefficients(
    training: Training, members: Sequence[Candidate], coefficients: Floats, base: Floats
) -> TermModel:
    """Turn multiples of terms that are -1 or +1 into weights on where they hold."""
    weights = np.column_stack([base + coefficients.sum(axis=1), -2 * coefficients])
    return training.model(members, weights, stand_in=0.5)


def _refitted(training: Training, members: Sequence[Candidate]) -> TermModel:
    require(
        len(members) <= _MAX_REFITTED_TERMS,
        f"{len(members):,} terms are too many to refit; lower max_terms or set refit=False.",
    )
    loss, design = training.loss, training.design([training.candidate("and", ()), *members])
    weights = np.zeros((len(training.base), len(design)))
    point = loss.at(training.offset + np.zeros_like(loss.target))
    for _ in range(3):  # The ridge is relative to the noise, which each fit estimates better.
        dispersion = loss.dispersion(point, len(members))
        ridge = training.ridge * dispersion / loss.prior_variance
        fit = refit(
            loss,
            training.offset,
            design,
            weights,
            ridge_diagonal(ridge, len(design)),
            1e-4 * dispersion,
        )
        weights, point = fit.weights, fit.point
    return training.model(members, np.column_stack([training.base + weights[:, 0], weights[:, 1:]]))
