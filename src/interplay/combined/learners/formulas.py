"""Features that are formulas: parts of dates, and arithmetic that foretells a residual."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from interplay.combined.learners.features import Feature, bin_shares, standardised
from interplay.combined.parts.derived import BinnedFormula, Formula, Operation
from interplay.combined.sample import Sample
from interplay.encoding.code_kernels import rank_numbers
from interplay.encoding.columns import NumericColumn
from interplay.losses import Point
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.jit import reordering_kernel

_DAY = 86_400
# A part of a date, its number of values, and the span of seconds in which it comes round twice.
_CALENDAR: tuple[tuple[Operation, int, int], ...] = (
    ("hour", 24, 2 * _DAY),
    ("weekday", 7, 14 * _DAY),
    ("month", 12, 400 * _DAY),
)
_OPERATIONS: tuple[Operation, ...] = ("sum", "product", "ratio")
_TRIAL_BINS = 16
_FORMULA_BINS = 128
_MOST_COLUMNS = 40
_TRIAL_ROWS = 6000
_SHORTLIST = 60
_MOST_FORMULAS = 12
_PROVEN_Z = 3.0
_LEADING_COLUMNS, _MOST_DIRECT, _DIRECT_Z = 10, 2, 10.0  # For the trial on the target itself.
_TAKEN_SHARE = 0.7  # Of what a chosen formula explains; the next is judged on the rest.


def calendar_features(sample: Sample, columns: list[int]) -> Iterator[Feature]:
    """Give the hour, weekday and month of the date columns, where they vary and recur."""
    if sample.rows.numbers is None:
        return
    for index in columns:
        column = sample.schema.columns[index]
        if not (isinstance(column, NumericColumn) and column.unit == "date" and column.edges):
            continue
        for operation, n_values, span in _CALENDAR:
            if column.edges[-1] - column.edges[0] >= span:
                feature = _binned(
                    Formula(operation, (index,)), sample, np.arange(n_values - 1) + 0.5
                )
                if np.count_nonzero(feature.shares) > 1:
                    yield Feature(index, feature)


def arithmetic_features(
    sample: Sample, point: Point, ranked: list[int]
) -> tuple[list[Feature], list[Feature]]:
    """Try sums, products and ratios of all pairs among the first of some columns.

    A formula is judged on the residual at a point, and on the target itself, where it has to say
    far more than either of its columns. Gives the best few in two lists: those that gain more than
    chance would, and the others, which may still help a deep tree by letting it cut at a slant.
    """
    schema = sample.schema
    are_cut = schema.encoder.is_binned & (schema.encoder.n_values > 1)
    columns = [index for index in ranked if are_cut[index]][:_MOST_COLUMNS]
    proven: list[Feature] = []
    hopeful: list[Feature] = []
    if len(columns) > 1 and sample.rows.numbers is not None:
        numbers = sample.rows.numbers[:_TRIAL_ROWS, schema.number_places(columns)].T.copy()
        formulas = [f for pair in combinations(columns, 2) for f in _formulas(sample, *pair)]
        level = sample.loss.at(np.repeat(sample.base_scores[:, None], len(sample), axis=1))
        on_target, on_residual = (
            _Trials(numbers, columns, *standardised(own, sample, _TRIAL_ROWS))
            for own in (level, point)
        )
        leading = [f for f in formulas if set(f.columns) <= set(columns[:_LEADING_COLUMNS])]
        found = {
            f: z for f, z in islice(on_target.best_first(leading), _MOST_DIRECT) if z > _DIRECT_Z
        }
        found = dict(islice(on_residual.best_first(formulas), _MOST_FORMULAS)) | found
        for formula, z in found.items():
            feature = Feature(formula.columns[0], _binned(formula, sample, None))
            (proven if z > _PROVEN_Z else hopeful).append(feature)
    return proven, hopeful


class _Trials:
    """Judges formulas of some (columns, rows) numbers by what they gain beyond their columns."""

    def __init__(
        self, numbers: Floats, columns: list[int], residual: Array, hessian: Array
    ) -> None:
        self._numbers, self._residual, self._hessian = numbers, residual, hessian
        self._places = {column: place for place, column in enumerate(columns)}
        self._singles = self._coded([Formula("sum", (column, column), 0) for column in columns])
        self._bins = np.empty(numbers.shape[1], np.uint8)

    def best_first(self, formulas: list[Formula]) -> Iterator[tuple[Formula, float]]:
        """Give formulas with their z-scores, each judged on what those before it left."""
        while formulas:
            trials, factors = self._coded(formulas)
            alone = self._gains(*self._singles).clip(0)
            gains = self._gains(trials, factors) - alone[trials[:, 1:]].max(axis=1)
            best, *rest = np.argsort(-gains, kind="stable")[:_SHORTLIST]
            yield formulas[best], gains[best] / np.sqrt(2 * _TRIAL_BINS * len(self._residual))
            self._gains(trials[[best]], factors[[best]])
            for own, weights in zip(self._residual, self._hessian, strict=True):
                steps = np.bincount(self._bins, own) / (np.bincount(self._bins, weights) + 1)
                own -= _TAKEN_SHARE * weights * steps[self._bins]
            formulas = [formulas[index] for index in rest]

    def _coded(self, formulas: list[Formula]) -> tuple[Integers, Floats]:
        trials = [
            [_OPERATIONS.index(f.operation), *map(self._places.get, f.columns)] for f in formulas
        ]
        return np.array(trials), np.array([f.factor for f in formulas], float)

    def _gains(self, trials: Integers, factors: Floats) -> Floats:
        return trial_gains(
            self._numbers, trials, factors, self._residual, self._hessian, self._bins
        )


def _formulas(sample: Sample, a: int, b: int) -> Iterator[Formula]:
    """Add and subtract columns as they are if their spreads are alike, and else at like spreads."""
    first, second = (sample.schema.columns[index] for index in (a, b))
    assert isinstance(first, NumericColumn)
    assert isinstance(second, NumericColumn)
    if first.unit != "number" or second.unit != "number":
        if first.unit == second.unit:
            yield Formula("sum", (a, b), -1.0)
        return
    yield Formula("product", (a, b))
    yield Formula("ratio", (a, b))
    ratio = _spread(first) / _spread(second)
    factors = [1.0] if 1 / 8 < ratio < 8 else []
    if not 1 / 2 < ratio < 2 and 1e-30 < ratio < 1e30:
        factors.append(float(f"{ratio:.1g}"))
    yield from (Formula("sum", (a, b), sign * factor) for factor in factors for sign in (-1, 1))


def _spread(column: NumericColumn) -> float:
    edges, margin = column.edges, len(column.edges) // 8
    return float(edges[-1 - margin] - edges[margin]) or 1.0


def _binned(formula: Formula, sample: Sample, edges: Array | None) -> BinnedFormula:
    """Cut a formula's values at the given edges, or else between quantiles."""
    values = formula.values(sample.rows, sample.schema)
    known = np.sort(values[np.isfinite(values)])
    if edges is None:
        ticks = known[:: len(known) // _FORMULA_BINS + 1]
        ticks = np.unique(ticks[ticks < known[-1:]])
        above = known[np.searchsorted(known, ticks, side="right")]
        edges = np.unique(ticks / 2 + above / 2)
    blank_bin = int(np.searchsorted(edges, known[len(known) // 2])) if len(known) else 0
    shares = bin_shares(rank_numbers(edges, values, blank_bin), sample, len(edges) + 1)
    return BinnedFormula(formula, edges, blank_bin, shares)


@reordering_kernel
def trial_gains(
    numbers: Floats, trials: Integers, factors: Floats, residual: Array, hessian: Array, bins: Array
) -> Floats:
    """Give the Newton gain, less that of chance, of a value for each bin of each trial formula.

    A line of `trials` is an index into `_OPERATIONS` and two rows of (columns, rows) `numbers`.
    The edges are quantiles of the first few values, and a NaN is in the lowest bin. `bins` is left
    holding those of the last trial.
    """
    gains, values = np.zeros(len(trials)), np.empty(numbers.shape[1], np.float32)
    probe = np.empty(4 * _TRIAL_BINS, np.float32)
    for trial in range(len(trials)):
        operation, a, b = trials[trial, 0], numbers[trials[trial, 1]], numbers[trials[trial, 2]]
        factor = factors[trial]
        if operation == 0:
            for row in range(len(values)):
                values[row] = a[row] + factor * b[row]
        elif operation == 1:
            for row in range(len(values)):
                values[row] = a[row] * b[row]
        else:
            for row in range(len(values)):
                values[row] = a[row] / b[row]
        for at in range(len(probe)):  # An insertion sort, which compiles far faster than NumPy's.
            value = values[at % len(values)]
            probe[at] = value if value == value else -np.inf
            while at and probe[at - 1] > probe[at]:
                probe[at - 1], probe[at], at = probe[at], probe[at - 1], at - 1
        bins[:] = 0
        for at in range(3, len(probe) - 1, 4):
            edge = probe[at]
            for row in range(len(values)):
                bins[row] += values[row] > edge
        for output in range(len(residual)):
            sums = np.zeros((_TRIAL_BINS, 2), np.float32)
            for row in range(len(values)):
                sums[bins[row], 0] += residual[output, row]
                sums[bins[row], 1] += hessian[output, row]
            for total, weight in sums:
                gains[trial] += (total * total - weight) / (weight + 1)
    return gains
