"""Split a model's score into curves and pair tables: its functional ANOVA, to the second order.

Means are over independent columns, each spread as in training. A model that is made of such tables
is read off. Any other is probed: a cell's value is the mean score of some background rows that are
given that cell. All cells share the background, so a monotone model has monotone curves.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from interplay.base.made_up import codes_at
from interplay.base.predictor import Predictor
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.pairs import Pairs
from interplay.combined.usage import likely_columns
from interplay.explanation.levels import Levels
from interplay.explanation.scales import Scale
from interplay.explanation.shapes import Curve, PairTable, Shape
from interplay.explanation.views import View
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.progress import Progress
from interplay.runtime.threads import spans

_MOST_CURVES = 100
_MOST_PAIR_LEVELS = 20
_FEWEST_ROWS, _MOST_ROWS = 8, 256  # Of the background. Each column's quantiles are evenly spaced.
_WORK = 2e9  # Rows scored, times what one costs: a few seconds.
_COST_OF_A_CELL = 30  # Of making it up, in the units of `View.cost`.
_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Decomposition:
    """A constant, a curve for each column by its index, and pair tables."""

    intercept: Floats
    curves: dict[int, Curve]
    pairs: list[PairTable]


def is_made_of_tables(predictor: Predictor) -> bool:
    """Tell whether a model can be read off."""
    return all(isinstance(part, Effects | Pairs) for part in predictor.parts.values())


def read_off(predictor: Predictor, scale: Scale) -> Decomposition:
    """Give the tables that a model is made of."""
    schema, parts = predictor.schema, predictor.parts.values()
    intercept = scale(predictor.intercept)
    by_code = np.zeros((len(predictor.shares), *intercept.shape))
    by_code += sum(scale(part.table) for part in parts if isinstance(part, Effects))
    curves = {}
    for index in range(len(schema.columns)):
        levels = Levels.of(predictor, index)
        values = schema.part_of(by_code, index)[levels.first_codes]
        intercept = intercept + levels.shares @ values
        curves[index] = Curve((levels,), _centred(values, [levels]), scale)
    pairs = []
    for part in (part for part in parts if isinstance(part, Pairs)):
        for *features, table in part:
            groups = {int(part.levels.columns[f]): part.levels.table_of(f) for f in features}
            axes = [Levels.of(predictor, *own) for own in groups.items()]
            cells = np.ix_(*(groups[levels.index][levels.first_codes] for levels in axes))
            pairs.append(_pair(axes, scale(table[cells]), curves, scale))
    return Decomposition(intercept, curves, pairs)


def probe(
    view: View, scale: Scale, pairs: Iterable[Sequence[int]], rng: np.random.Generator
) -> Decomposition:
    """Estimate the curves of the likeliest columns, and the tables of these pairs of them."""
    predictor, n_columns = view.predictor, len(view.schema.columns)
    columns = range(n_columns) if n_columns <= _MOST_CURVES else likely_columns(predictor).tolist()
    singles = [Levels.of(predictor, index) for index in columns[:_MOST_CURVES]]
    worded = view.schema.codes_in(view.worded())
    doubles = [[_wide_levels(predictor, index, worded) for index in pair] for pair in pairs]
    n_cells = sum(map(len, singles)) + sum(len(first) * len(second) for first, second in doubles)
    affordable = _WORK / (max(n_cells, 1) * (view.cost + _COST_OF_A_CELL * n_columns))
    background = _Background(view, scale, int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS)), rng)
    curves, tables = {}, []
    with Progress("tabulating", len(singles) + len(doubles)) as progress:
        for levels in singles:
            curves[levels.index] = Curve((levels,), background.effect([levels]), scale)
            progress.advance()
        for axes in doubles:
            tables.append(_pair(axes, background.effect(axes), curves, scale))
            progress.advance()
    return Decomposition(background.mean_beyond([*curves.values(), *tables]), curves, tables)


def probe_curve(view: View, scale: Scale, index: int) -> Curve:
    """Estimate one further column's curve."""
    levels, rng = Levels.of(view.predictor, index), np.random.default_rng(0)
    return Curve((levels,), _Background(view, scale, _FEWEST_ROWS, rng).effect([levels]), scale)


class _Background:
    """Made-up rows in a Latin hypercube, over which what a third column adds nearly cancels."""

    def __init__(self, view: View, scale: Scale, n_rows: int, rng: np.random.Generator) -> None:
        self._view, self._scale = view, scale
        ranks = np.tile((np.arange(n_rows) + 0.5) / n_rows, (len(view.schema.columns), 1))
        self._ranks = rng.permuted(ranks, axis=1)
        self._codes = codes_at(view.predictor, self._ranks)

    def effect(self, axes: Sequence[Levels]) -> Floats:
        """Give the mean score in each cell of some columns, less what fewer of them explain."""
        shape = [len(levels) for levels in axes]
        cells = np.indices(shape).reshape(len(axes), -1)
        given = [levels.codes_at(self._ranks[levels.index]) for levels in axes]
        means = []
        for block in spans(cells.shape[1], _BLOCK_CELLS // self._codes.size):
            codes = np.tile(self._codes, block.stop - block.start)
            for levels, own, places in zip(axes, given, cells[:, block], strict=True):
                codes[levels.index] = own[places].ravel()
            scores = self._scores(codes)
            means.append(scores.reshape(-1, self._codes.shape[1], scores.shape[1]).mean(axis=1))
        return _centred(self._scale(np.concatenate(means).reshape(*shape, -1)), axes)

    def mean_beyond(self, shapes: Iterable[Shape]) -> Floats:
        """Give the mean of the score less some tables."""
        rest = self._scale(self._scores(self._codes))
        for shape in shapes:
            rest -= shape.at(self._codes[[levels.index for levels in shape.axes]])
        return np.asarray(rest.mean(axis=0))

    def _scores(self, codes: Array) -> Floats:
        return self._view.predictor.summed_parts(self._view.rows_of(codes), self._view.threads)


def _wide_levels(predictor: Predictor, index: int, worded: Array) -> Levels:
    """Group a column's codes as reasons do, and further if that leaves too many."""
    levels = Levels.of(predictor, index, predictor.schema.part_of(worded, index))
    return Levels.of(predictor, index, levels.coarse_groups(_MOST_PAIR_LEVELS))


def _centred(values: Floats, axes: Sequence[Levels]) -> Floats:
    for axis, levels in enumerate(axes):
        values = values - np.expand_dims(np.tensordot(levels.shares, values, (0, axis)), axis)
    return values


def _pair(axes: list[Levels], values: Floats, curves: dict[int, Curve], scale: Scale) -> PairTable:
    own = [curves[levels.index] for levels in axes]
    first, second = (a.means(c.values, c.axes[0]) for a, c in zip(axes, own, strict=True))
    return PairTable(tuple(axes), values, scale, values + first[:, None] + second)
