"""The model that every set is tested against: covariates, and the curves that the target shows.

Bins leave part of a smooth effect unexplained, and so does a straight line. Columns that are
correlated with the culprit then seem to interact. So any numeric column that clearly helps to
predict the target gets a spline here, as fine as the data call for.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import numpy as np
from scipy.interpolate import BSpline

from interplay.interactions.models.design import Design
from interplay.interactions.models.regression import fit_classes, fit_of, least_squares
from interplay.interactions.models.tails import chi2_tail
from interplay.interactions.study import Study
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.budgets import Deadline

# Gives (columns, rows) bases for one effect: first one that should detect it, then alternatives.
Effect: TypeAlias = Callable[[], Iterator[Floats]]

# An effect that misses this level is too weak to make an interaction significant in its place.
_ENTRY_LOG_P = math.log(1e-3)
_PIECES = (8, 1, 2, 4, 16, 32, 64)
_ROWS_PER_PARAMETER = 15  # With fewer, the likelihood ratio strays from chi-squared.
_MOST_PARAMETERS = 200
_PASSES = 4  # Each effect that enters lowers the noise, and may bring others to light.


@dataclass(frozen=True)
class Baseline:
    """A (columns, rows) basis, orthonormal under the weights and without a constant, and its fit.

    `fitted` holds (classes, rows) probabilities, or one row of means.
    """

    basis: Floats
    fitted: Floats

    @classmethod
    def fit(cls, study: Study, deadline: Deadline, effects: Sequence[Effect] = ()) -> Self:
        """Fit the covariates, and those curves and further effects that earn their place."""
        covariates, weights = study.covariates, study.weights
        basis = np.full((1, len(weights)), 1 / math.sqrt(weights.sum()))
        for index, codes in enumerate(covariates.codes):
            values = covariates.numbers.get(index)
            columns = indicators(codes) if values is None else standardised(values)[None]
            basis = np.vstack([basis, _beyond(basis, columns, weights)])
        numbers = [*covariates.numbers.values(), *study.candidates.numbers.values()]
        effects = [*(partial(_splines, values, weights) for values in numbers), *effects]
        limit = len(basis) + min(_MOST_PARAMETERS, int(weights.sum() / _ROWS_PER_PARAMETER))
        baseline, entered = cls._on(basis[1:], study), set[int]()
        for _ in range(_PASSES if effects else 0):
            selection = _Selection(basis, baseline.residuals(study), weights, limit, deadline)
            selection.offer(effects, entered)
            if len(selection.basis) == len(basis):
                break
            basis = selection.basis
            baseline = cls._on(basis[1:], study)
        return baseline

    @classmethod
    def _on(cls, basis: Floats, study: Study) -> Self:
        design, observed = Design.with_intercept(basis), outcomes(study)
        if study.target.labels:
            counts = observed * study.weights
            shares = fit_of(np.broadcast_to(counts.sum(axis=1)[:, None], counts.shape), counts)
            fit = fit_classes(design, counts, shares) if len(basis) else shares
            return cls(basis, fit.probabilities)
        return cls(basis, least_squares(design, observed[0], study.weights)[None])

    def residuals(self, study: Study) -> Floats:
        """Give a row for each class, for the second of two, or for the number."""
        residuals = outcomes(study) - self.fitted
        return residuals[1:] if len(residuals) == 2 else residuals


def outcomes(study: Study) -> Floats:
    """Give the target as one row of numbers, or as a row of 0 and 1 for each class."""
    values, n_classes = study.target.values, len(study.target.labels)
    return np.asarray(values == np.arange(n_classes)[:, None] if n_classes else values[None], float)


def indicators(codes: Array) -> Floats:
    """Give a row of 0 and 1 for each code that occurs."""
    return np.asarray(codes == np.unique(codes)[:, None], float)


def standardised(values: Floats) -> Floats:
    """Centre and scale, reading an infinity as the finite value next to it."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0 * values
    return np.asarray(
        (values.clip(finite.min(), finite.max()) - finite.mean()) / (finite.std() or 1)
    )


def _splines(values: Floats, weights: Floats) -> Iterator[Floats]:
    """Give cubic splines with knots at quantiles, and a line; all are zero for a missing cell."""
    known = ~np.isnan(values)
    x = standardised(values[known])
    if not np.isfinite(x).all() or not x.any():
        return
    rising = np.argsort(x)
    shares = np.cumsum(weights[known][rising]) / weights[known].sum()
    for n_pieces in _PIECES:
        inner = x[rising[np.searchsorted(shares, np.arange(1, n_pieces) / n_pieces)]]
        knots = np.pad(np.unique([x.min(), *inner, x.max()]), 3, "edge")
        basis = np.zeros((len(knots) - 4, len(values)))
        basis[:, known] = BSpline(knots, np.eye(len(basis)), 3)(x).T
        yield basis
    line = np.zeros((2, len(values)))
    line[:, known] = np.ones(len(x)), x
    yield line


def _beyond(basis: Floats, columns: Floats, weights: Floats) -> Floats:
    """Give an orthonormal basis for what some columns add to an orthonormal basis."""
    columns = columns / np.sqrt((columns**2 @ weights).clip(1e-300))[:, None]
    columns = columns - ((columns * weights) @ basis.T) @ basis
    sizes, directions = np.linalg.eigh((columns * weights) @ columns.T)
    kept = sizes > 1e-8
    return np.asarray((directions[:, kept] / np.sqrt(sizes[kept])).T @ columns)


@dataclass
class _Selection:
    """One pass of forward selection, by least squares on the (outcomes, rows) residuals."""

    basis: Floats
    residuals: Floats
    weights: Floats
    limit: int
    deadline: Deadline

    def offer(self, effects: Sequence[Effect], entered: set[int]) -> None:
        """Try the promising effects, strongest first, and those that entered for a finer basis."""
        promise = {}
        for index, effect in enumerate(effects):
            if self.deadline.expired:
                break
            if (first := next(effect(), None)) is not None:
                promise[index] = self._try(first)[0]
        for index in sorted(promise, key=promise.__getitem__):
            if len(self.basis) < self.limit and (promise[index] < _ENTRY_LOG_P or index in entered):
                trials = map(self._try, effects[index]())
                fitting = (t for t in trials if len(self.basis) + len(t[1]) <= self.limit)
                log_p, added = min(fitting, key=lambda trial: trial[0], default=(0, self.basis))
                if log_p < _ENTRY_LOG_P:
                    entered.add(index)
                    self.basis = np.vstack([self.basis, added])
                    self.residuals = self.residuals - self._loadings(added) @ added

    def _try(self, columns: Floats) -> tuple[float, Floats]:
        """Give the log p-value of adding some columns, and what they add to the basis."""
        added, n_outcomes = _beyond(self.basis, columns, self.weights), len(self.residuals)
        variances = np.average(self.residuals**2, axis=1, weights=self.weights).clip(1e-300)
        statistic = float((self._loadings(added) ** 2).sum(axis=1) @ (1 / variances))
        return chi2_tail(statistic, n_outcomes * len(added)) if len(added) else 0.0, added

    def _loadings(self, added: Floats) -> Floats:
        return (self.residuals * self.weights) @ added.T
