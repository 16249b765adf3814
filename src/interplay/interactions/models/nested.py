"""Test one set of columns: a model with a mean for each cell, against all that is simpler."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from interplay.interactions.models.baseline import Baseline, indicators, standardised
from interplay.interactions.models.design import Design, independent_columns, row_products, solve
from interplay.interactions.models.regression import (
    ClassFit,
    fit_classes,
    fit_of,
    least_squares,
    newton_step,
)
from interplay.interactions.models.tails import chi2_tail, f_tail
from interplay.interactions.study import Study
from interplay.runtime.arrays import Array, Floats, Integers

_THIN_EXPECTED = 5  # Cochran's rule for the count of a class in a cell.
_THIN_ROWS = 15  # Fewer numbers in a cell can show neither its variance nor a skew.
_UNEQUAL_LOG_P = np.log(0.01)
_ROUNDING = 1e-13  # A share of the sum of squares that is too small to be anything else.
_WILSON = 1.96**2 / 4  # What Wilson's interval adds to the squares of a binomial count.


@dataclass(frozen=True)
class Verdict:
    """The nested models' statistic, and a log p-value from the `test` that is named."""

    statistic: float
    df: int
    log_p: float
    test: str
    df_residual: float | None = None

    def checked_by(self, test: str, statistic: float) -> "Verdict":
        """Take the p-value of a second chi-squared statistic instead, if that is larger."""
        log_p = chi2_tail(statistic, self.df)
        return replace(self, log_p=log_p, test=test) if log_p > self.log_p else self


@dataclass(frozen=True)
class Outcome:
    """The number, or one class as 0 and 1, in both models. Each array has an entry for each row.

    `observed` and `expected` are weighted; `information` is the null model's working weight, and
    `squares` what the full model leaves. `prior` is added to each cell's squares.
    """

    label: str | None
    observed: Floats
    expected: Floats
    information: Floats
    squares: Floats
    prior: float


@dataclass(frozen=True)
class NestedModels(ABC):
    """The null and the full design on the rows that have every column of a set.

    `cells` gives the (columns, cells) codes of the occupied cells. Both designs have full rank.
    """

    cells: Integers
    null: Design
    full: Design
    weights: Floats

    @property
    def n_added(self) -> int:
        """The number of columns that only the full design has."""
        return self.full.width - self.null.width

    @abstractmethod
    def verdict(self) -> Verdict | None:
        """Test the interaction; give None if the rows cannot tell the two models apart."""

    @abstractmethod
    def outcomes(self) -> Iterator[Outcome]:
        """Describe the number, the second of two classes, or each of more."""


@dataclass(frozen=True)
class _ClassModels(NestedModels):
    counts: Floats  # (classes, rows)
    labels: tuple[str, ...]
    guess: Floats  # Odds within the null model, from which to start.

    @cached_property
    def _null_fit(self) -> ClassFit:
        return fit_classes(self.null, self.counts, fit_of(self.guess, self.counts))

    @cached_property
    def _full_fit(self) -> ClassFit:
        if len(self.weights) == self.full.width:
            return fit_of(self.counts, self.counts)
        return fit_classes(self.full, self.counts, self._null_fit)

    def verdict(self) -> Verdict | None:
        df = self.n_added * (len(self.counts) - 1)
        if df == 0:
            return None
        ratio = max(0.0, 2 * (self._full_fit.log_likelihood - self._null_fit.log_likelihood))
        verdict = Verdict(ratio, df, chi2_tail(ratio, df), "likelihood ratio")
        expected = self.null.cell_sums(self.weights * self._null_fit.probabilities)
        if expected.min() >= _THIN_EXPECTED:
            return verdict
        # In thin cells, the ratio overstates for a common class and the score for a rare one.
        score = newton_step(self.full, self.counts, self._null_fit)[1]
        return verdict.checked_by("score", score * self._unspent())

    def _unspent(self) -> float:
        """Give (n - k) / n for k covariates and curves, whose fitting inflates both statistics.

        A row counts by how uncertain its class is: fully at even odds, and not at all if sure.
        """
        n_rows = 2 * float(self.weights @ (1 - (self._null_fit.probabilities**2).sum(axis=0)))
        return max(0.0, 1 - len(self.null.dense) / max(n_rows, 1e-300))

    def outcomes(self) -> Iterator[Outcome]:
        for k in range(len(self.counts) == 2, len(self.counts)):
            null, full = self._null_fit.probabilities[k], self._full_fit.probabilities[k]
            count, expected = self.counts[k], self.weights * null
            squares = count * (1 - full) ** 2 + (self.weights - count) * full**2
            yield Outcome(self.labels[k], count, expected, expected * (1 - null), squares, _WILSON)


@dataclass(frozen=True)
class _NumberModels(NestedModels):
    values: Floats

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats]:
        centred = self.values - np.average(self.values, weights=self.weights)
        null = centred - least_squares(self.null, centred, self.weights)
        return null, null - least_squares(self.full, null, self.weights)

    @cached_property
    def _df_residual(self) -> float:
        return float(self.weights.sum() - self.full.width)

    def verdict(self) -> Verdict | None:
        rounding = _ROUNDING * self.weights.sum() * self.values.var()
        if self.n_added == 0 or self._df_residual < 1 or rounding == 0:
            return None
        null, full = self._residuals
        df, variance = self.n_added, (self.weights @ full**2 + rounding) / self._df_residual
        ratio = float(self.weights @ (null - full) ** 2 / df / variance)
        verdict = Verdict(ratio, df, f_tail(ratio, df, self._df_residual), "F", self._df_residual)
        is_thin = self.null.cell_sums(self.weights).min() < _THIN_ROWS
        if is_thin or self._variances_differ(full**2 / variance):
            return verdict.checked_by("robust score", self._robust_score())
        return verdict

    def _variances_differ(self, squares: Floats) -> bool:
        """Apply Breusch and Pagan's test. Heavy tails set it off too, as they should here."""
        squares = squares - np.average(squares, weights=self.weights)
        statistic = float(self.weights @ least_squares(self.full, squares, self.weights) ** 2) / 2
        return bool(chi2_tail(statistic, self.full.width - 1) < _UNEQUAL_LOG_P)

    def _robust_score(self) -> float:
        """Give the score statistic with a sandwich variance from the null model's residuals."""
        residuals, split = self._residuals[0], self.null.table.shape[1]
        added = np.arange(split, split + self.n_added)
        shared = np.delete(np.arange(self.full.width), added)
        gram = self.full.gram(self.weights)
        contrasts = np.eye(self.full.width)[:, added]
        contrasts[shared] = -solve(gram[shared][:, shared], gram[shared][:, added])
        score = self.full.totals(self.weights * residuals) @ contrasts
        variance = contrasts.T @ self.full.gram(self.weights * residuals**2) @ contrasts
        return float(score @ solve(variance, score))

    def outcomes(self) -> Iterator[Outcome]:
        weights, (null, full) = self.weights, self._residuals
        observed, squares = weights * self.values, weights * full**2
        prior = squares.sum() / self._df_residual
        yield Outcome(None, observed, observed - weights * null, weights, squares, prior)


def nested_models(study: Study, baseline: Baseline, members: Integers) -> NestedModels | None:
    """Set up both models for some candidates; give None if no row has them all."""
    candidates, target = study.candidates, study.target
    levels = candidates.levels[members]
    places, n_places = _places(candidates.codes[members], levels), int(levels.prod())
    is_smooth = len(baseline.basis) or candidates.numbers.keys() & set(members.tolist())
    if target.labels and not is_smooth:
        # The rows of a cell differ in nothing but their class, so one can stand for them all.
        n_classes = len(target.labels)
        counts = np.bincount(
            places.astype(np.intp) * n_classes + target.values, study.weights, n_places * n_classes
        )
        counts = counts[: n_places * n_classes].reshape(n_places, n_classes)
        occupied = np.flatnonzero(counts.any(axis=1))
        if not len(occupied):
            return None
        cells, counts = np.array(np.unravel_index(occupied, levels)), counts[occupied].T
        sizes, dense = np.ones(len(occupied), np.intp), np.empty((0, len(occupied)))
        return _class_models(cells, sizes, dense, counts, target.labels)

    sizes = np.bincount(places)[:n_places]
    occupied = np.flatnonzero(sizes)
    if not len(occupied):
        return None
    cells, sizes = np.array(np.unravel_index(occupied, levels)), sizes[occupied]
    rows = np.argsort(places, kind="stable")[: sizes.sum()]  # A radix sort.
    dense = np.vstack([baseline.basis.take(rows, axis=1), *_smooth_terms(study, members, rows)])
    weights, values = study.weights[rows], target.values[rows]
    if not target.labels:
        return _NumberModels(cells, *_designs(cells, sizes, dense, weights), weights, values)
    counts = weights * (values == np.arange(len(target.labels))[:, None])
    return _class_models(cells, sizes, dense, counts, target.labels, baseline.fitted[:, rows])


def _places(codes: Array, levels: Integers) -> Integers:
    """Give each row's flat index in the table, or the table's size if it lacks a column."""
    places: Integers = codes[0].astype(np.uint16)
    for column, n_levels in zip(codes[1:], levels[1:].tolist(), strict=True):
        places *= n_levels
        places += column
    places[(codes >= levels.astype(codes.dtype)[:, None]).any(axis=0)] = levels.prod()
    return places


def _class_models(
    cells: Integers,
    sizes: Integers,
    dense: Floats,
    counts: Array,
    labels: tuple[str, ...],
    guess: Floats | None = None,
) -> NestedModels:
    """Keep the classes that these rows have. `guess` holds the baseline's probabilities."""
    met, weights = np.flatnonzero(counts.any(axis=1)), counts.sum(axis=0)
    if guess is None:
        guess = np.broadcast_to(counts.sum(axis=1)[:, None], counts.shape)
    designs = _designs(cells, sizes, dense, weights)
    labels = tuple(labels[k] for k in met)
    return _ClassModels(cells, *designs, weights, counts[met], labels, guess[met])


def _smooth_terms(study: Study, members: Integers, rows: Integers) -> Iterator[Floats]:
    """Give what bins miss of the lower orders: a cubic in each number, and quadratic pair terms."""
    candidates = study.candidates
    powers: dict[int, Array] = {
        index: np.cumprod([standardised(candidates.numbers[index][rows])] * 3, axis=0)
        for index in members.tolist()
        if index in candidates.numbers
    }
    yield from powers.values()
    for pair in combinations(members.tolist(), 2):
        if len(members) > 2 and powers.keys() & pair:
            yield row_products(
                *(
                    powers[j][:2] if j in powers else indicators(candidates.codes[j, rows])
                    for j in pair
                )
            )


def _designs(
    cells: Integers, sizes: Integers, dense: Floats, weights: Floats
) -> tuple[Design, Design]:
    """Give the null and the full design. The full one's extra columns end its `table`."""
    # For each column: a constant, then an indicator of each level but the first.
    factors = [np.vstack([codes >= 0, indicators(codes)[1:]]) for codes in cells]
    is_top = reduce(row_products, [np.arange(len(f))[:, None] > 0 for f in factors]).ravel()
    products = reduce(row_products, factors)
    products, is_top = products[products.any(axis=1)], is_top[products.any(axis=1)]
    design = Design(np.vstack([products[~is_top], products[is_top]]).T, sizes, dense)
    gram, top = design.gram(weights), np.arange(np.count_nonzero(~is_top), len(is_top))
    lower = independent_columns(gram, np.delete(np.arange(design.width), top))
    added = independent_columns(gram, top, lower)
    return design.select(lower), design.select(np.sort(np.concatenate([lower, added])))
