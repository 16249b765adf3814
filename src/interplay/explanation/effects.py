"""`effects`: a model as curves and pair tables, and the share of it that they leave out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from interplay.encoding.rows import Rows
from interplay.explanation.decomposition import is_made_of_tables, probe, read_off
from interplay.explanation.plots import canvas
from interplay.explanation.scales import Scale
from interplay.explanation.shapes import Curve, PairTable, Shape
from interplay.explanation.strengths import Strengths, strengths_on
from interplay.explanation.views import View, view_of
from interplay.runtime.arrays import Floats, TableLike
from interplay.runtime.errors import check_integer, warn
from interplay.runtime.seeds import read_seed
from interplay.runtime.tabular import Table, Tabular

_MOST_PAIRS = 12
_MOST_CHECKED_ROWS = 10_000
_CHECKING_WORK = 1e8  # Rows times what one costs to score.
_ROUNDING = 1e-24  # A variance that arithmetic alone can leave.
_NO_SUM = (
    "a blank or a category that training never showed, so the prediction is a mean over stand-ins "
    "for it, and not a sum of tables"
)


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Tabular):
    """A model's score as an intercept, plus a curve for each column, plus tables for some pairs.

    Attributes
    ----------
    scale : str
        What the score is, such as "log-odds of default", "prediction" or "log of the prediction".
    intercept : float, or an array of (classes,)
    curves : dict
        From a column's name to its `Curve`, the strongest first.
    pairs : dict
        From two names to their `PairTable`, the strongest first.
    exact : bool
        Whether the model is these very tables, as under `max_order`.
    unexplained : float
        The mean square of the score less the tables, as a share of the score's variance.
    """

    scale: str
    intercept: Any
    curves: dict[str, Curve]
    pairs: dict[tuple[str, str], PairTable]
    exact: bool
    unexplained: float
    _view: View
    _scale: Scale
    _gapped_share: float = 0.0

    @property
    def verdict(self) -> str:
        """Say in a sentence or two how much of the model the tables are."""
        words = f"The tables leave {self.unexplained:.1%} of the score's variance unexplained."
        if self.exact and not self._gapped_share:
            return "The tables are the whole model: they add up to every score."
        if self._gapped_share:
            words += f" {100 * self._gapped_share:.3g}% of the rows have {_NO_SUM}."
        return f"{words} They add up to every other score." if self.exact else words

    def scores(self, X: TableLike) -> Floats:
        """Add up the intercept and every table, for each row."""
        rows = self._view.read(X)
        if n_gapped := _count_gapped(self._view, rows):
            warn(f"{n_gapped:,} of the rows have {_NO_SUM}.")
        return self._summed(rows)

    def to_frame(self) -> Any:
        """Give a pandas frame with a line for the intercept and for each cell of each table."""
        headers = ("column", "value", "column_2", "value_2", "share")
        columns: dict[str, list[Any]] = {header: [None] for header in headers}
        columns["column"], columns["share"] = ["(intercept)"], [1.0]
        values = [np.reshape(self.intercept, (1, -1))]
        for shape in self._shapes:
            cells, size = shape.cells(), shape.shares.size
            for header, levels in zip(("column", "column_2"), shape.axes, strict=False):
                cells[header] = [levels.column.name] * size
            for header, lines in columns.items():
                lines.extend(cells.get(header, [None] * size))
            values.append(shape.values.reshape(size, -1))
        return Table(columns | self._scale.columns(np.concatenate(values))).to_frame()

    def plot(self, top: int = 12) -> Any:
        """Draw the `top` strongest curves and tables, and return the matplotlib figure."""
        check_integer("top", top, 1)
        return canvas.grid([shape.plot for shape in self._shapes[:top]])

    def __repr__(self) -> str:
        return str(self)

    @property
    def _shapes(self) -> list[Curve | PairTable]:
        shapes: list[Curve | PairTable] = [*self.curves.values(), *self.pairs.values()]
        return sorted(shapes, key=_weakness)

    def _summed(self, rows: Rows) -> Floats:
        sums = np.zeros((len(rows), *np.shape(self.intercept))) + self.intercept
        for shape in self._shapes:
            sums += shape.at(rows.codes.dense(np.array([levels.index for levels in shape.axes])))
        return np.asarray(sums)

    def _table(self) -> Table:
        shapes = self._shapes
        return Table(
            {
                "effect of": [shape.title for shape in shapes],
                "strength": [shape.strength for shape in shapes],
                "cells": [shape.shares.size for shape in shapes],
            },
            notes=[f"A strength is a standard deviation of the {self.scale}.", self.verdict],
        )


def effects(
    model: Any, X: TableLike = None, *, positive: Any = None, random_state: Any = 0
) -> Effects:
    """Give a model's curves, at the full resolution of its bins, and its strongest pair tables.

    Under `max_order` they are the model. Otherwise they are its partial dependence on each column,
    or on the 100 likeliest to matter, and on up to 12 pairs.

    Parameters
    ----------
    model : a fitted default, AnDE, TAN or spectral model, or a pipeline that ends in one
    X : table, optional
        The rows on which to choose the pairs and measure `unexplained`. Without any, rows are made
        up with independent columns.
    positive : label, optional
        The class to score against the others. By default, that is the second of two; of more, each
        class has a score, and their softmax is the prediction.
    random_state : int, RandomState or None

    Examples
    --------
    >>> from interplay import SpectralRegressor
    >>> X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (100, 1))
    >>> found = effects(SpectralRegressor().fit(X, 8.5 * X[:, 0] * X[:, 1] + 4 * X[:, 0]))
    >>> found.curves["x0"].values[:2].round(), found.pairs["x0", "x1"].values[:2, :2].round()
    (array([-4.,  4.]), array([[ 2., -2.],
           [-2.,  2.]]))
    """
    view = view_of(model)
    scale = Scale.of(view.schema.classes, view.predictor.link, positive)
    return effects_on(view, scale, None if X is None else view.read(X), read_seed(random_state))


def effects_on(
    view: View, scale: Scale, rows: Rows | None, seed: int = 0, known: Strengths | None = None
) -> Effects:
    """Do as `effects`, for rows that are already encoded, and whose strengths may be `known`."""
    rng, names = np.random.default_rng(seed), view.schema.names
    if is_exact := is_made_of_tables(view.predictor):
        found = read_off(view.predictor, scale)
    else:
        strongest = list((known or strengths_on(view, rows, seed)).pairs)[:_MOST_PAIRS]
        found = probe(view, scale, [sorted(map(names.index, pair)) for pair in strongest], rng)
    unchecked = Effects(
        scale=scale.name,
        intercept=found.intercept if scale.classes else float(found.intercept),
        curves={curve.title: curve for curve in sorted(found.curves.values(), key=_weakness)},
        pairs={
            (names[table.axes[0].index], names[table.axes[1].index]): table
            for table in sorted(found.pairs, key=_weakness)
        },
        exact=is_exact,
        unexplained=0.0,
        _view=view,
        _scale=scale,
    )
    size = int(np.clip(_CHECKING_WORK / view.cost, 100, _MOST_CHECKED_ROWS))
    if rows is None:
        return _checked(unchecked, view.imagine(size, rng))
    return _checked(unchecked, rows.take(np.sort(rng.permutation(len(rows))[:size])))


def _checked(found: Effects, rows: Rows) -> Effects:
    """Measure what the tables miss of some rows' scores."""
    view, weights = found._view, rows.frequencies
    scores = found._scale(view.predictor.scores(rows, view.threads))
    missed, spread = (
        float(np.average(gaps**2, 0, weights).sum())
        for gaps in (scores - found._summed(rows), scores - np.average(scores, 0, weights))
    )
    is_rounding = missed <= _ROUNDING * np.square(scores).max()
    return replace(
        found,
        unexplained=0.0 if is_rounding else missed / max(missed, spread),
        _gapped_share=_count_gapped(view, rows) / len(rows),
    )


def _count_gapped(view: View, rows: Rows) -> int:
    stand_ins = view.predictor.stand_ins
    return len(stand_ins.rows_with_gaps(rows, view.schema)) if stand_ins else 0


def _weakness(shape: Shape) -> float:
    return -shape.strength
