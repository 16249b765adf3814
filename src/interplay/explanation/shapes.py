"""What one column, or one pair of columns, adds to a model's score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from interplay.encoding.columns import NumericColumn
from interplay.explanation.levels import Levels
from interplay.explanation.plots import canvas, shape_plots
from interplay.explanation.scales import Scale
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.tabular import Table, Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Shape(Tabular):
    """A table with an axis for each of some columns, and then one for the scale's classes."""

    axes: tuple[Levels, ...]
    values: Floats
    scale: Scale

    @property
    def shares(self) -> Floats:
        """Each cell's share of the training rows, were the columns independent."""
        shares = [levels.shares for levels in self.axes]
        return shares[0] if len(shares) == 1 else np.outer(*shares)

    @property
    def strength(self) -> float:
        """The standard deviation of the values, by those shares."""
        squares = (self.values**2).reshape(self.shares.size, -1).mean(axis=1)
        return float(np.sqrt(self.shares.ravel() @ squares))

    @property
    def title(self) -> str:
        """The columns' names."""
        return " and ".join(levels.column.name for levels in self.axes)

    def at(self, codes: Array) -> Floats:
        """Look up rows, given the (axes, rows) codes. A cell in no level adds nothing."""
        places = [levels.of_code[own] for levels, own in zip(self.axes, codes, strict=True)]
        values = self.values[tuple(places)]
        values[np.min(places, axis=0) < 0] = 0
        return np.asarray(values)

    def cells(self) -> dict[str, Any]:
        """Give a line for each cell: its labels and its share."""
        places = np.indices(self.shares.shape).reshape(len(self.axes), -1)
        labels = (np.array(levels.labels(), object) for levels in self.axes)
        names = zip(("value", "value_2"), labels, places, strict=False)
        return {name: own[at] for name, own, at in names} | {"share": self.shares.ravel()}

    def __repr__(self) -> str:
        return str(self)

    def _with_effects(self, columns: dict[str, Any]) -> Table:
        notes = [f"What {self.title} add{'s' * (len(self.axes) == 1)} to the {self.scale.name}."]
        return Table(columns | self.scale.columns(self.values), {"share": ".1%"}, notes)


class Curve(Shape):
    """What a column adds at each of its bins or categories. Its mean in training is zero.

    Attributes
    ----------
    labels : list of str
        The bins or categories in ascending order, and then missing.
    values : array of (labels,), or of (labels, classes)
    shares : array of (labels,)
        Of the training rows.
    strength : float
        The standard deviation of the values over those rows.
    """

    @property
    def labels(self) -> list[str]:
        """The bins or categories."""
        return self.axes[0].labels()

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve over the training rows' density, on a matplotlib axis, and return that."""
        return canvas.draw(shape_plots.curve, ax, self)

    def _table(self) -> Table:
        [levels], columns = self.axes, self.cells()
        if isinstance(levels.column, NumericColumn):
            edges, missing = levels.column.edges, [np.nan] * (len(levels) - levels.n_present)
            columns |= {"low": [-np.inf, *edges, *missing], "high": [*edges, np.inf, *missing]}
        return self._with_effects(columns)


@dataclass(frozen=True, eq=False, repr=False)
class PairTable(Shape):
    """What two columns add beyond their curves. Its mean along either axis is zero.

    Attributes
    ----------
    labels : two lists of str
        Each column's ranges, or groups of categories.
    values : array of (labels, labels), or of (labels, labels, classes)
    with_curves : array
        The values plus both columns' curves: all that the two columns add.
    strength : float
        The standard deviation of the values, were the columns independent.
    """

    with_curves: Floats

    @property
    def labels(self) -> tuple[list[str], ...]:
        """Each column's ranges, or groups of categories."""
        return tuple(levels.labels() for levels in self.axes)

    def plot(self, ax: Any = None, *, with_curves: bool = False) -> Any:
        """Draw a heat map on a matplotlib axis, and return that.

        Of several classes, it shows the one in which the table varies most.
        """
        return canvas.draw(shape_plots.pair, ax, self, with_curves)

    def _table(self) -> Table:
        return self._with_effects(self.cells())
