"""What `find_interactions` gives: sets of columns, and the cells of each."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import pyarrow as pa

from interplay.runtime.display import Field, as_html, as_text, p_text
from interplay.runtime.errors import listing
from interplay.runtime.extras import import_extra
from interplay.runtime.text import signed_format
from interplay.tables.writer import write_tables


class _Tabular(ABC):
    """Prints as a table, and converts to one."""

    @abstractmethod
    def to_arrow(self) -> pa.Table:
        """Give the full figures as an Arrow table."""

    @abstractmethod
    def _display(self) -> tuple[list[Field], list[str]]:
        """Give the columns to print, and the notes under them."""

    def to_frame(self) -> Any:
        """Give the full figures as a pandas frame."""
        import_extra("pandas", "pandas")
        return self.to_arrow().to_pandas()

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the full figures. A name that ends in .tsv or .parquet gets that format."""
        write_tables([self.to_arrow()], Path(path))

    def __repr__(self) -> str:
        return "\n".join(as_text(*self._display()))

    def _repr_html_(self) -> str:
        return as_html(*self._display())


@dataclass(frozen=True)
class Cell:
    """The rows that share one value of each column of a set.

    Attributes
    ----------
    values : tuple of str
    label : str or None
        The class whose rate is given; None for a numeric target.
    count : float
        The number of rows, or their weight.
    mean : float
        The rate of the class, or the mean of the target.
    expected : float
        The same under the null model, which has the covariates and all lower orders.
    effect, low, high : float
        `mean` less `expected`, and its 95% interval. That does not allow for the set having been
        picked as one of the strongest.
    """

    values: tuple[str, ...]
    label: str | None
    count: float
    mean: float
    expected: float
    effect: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Cells(_Tabular, Sequence[Cell]):
    """The occupied cells of one set: for a number, for the second of two classes, or for each."""

    _cells: tuple[Cell, ...]
    columns: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]  # Each column's values, in order.
    target: str

    def __len__(self) -> int:
        return len(self._cells)

    @overload
    def __getitem__(self, index: int) -> Cell: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Cell]: ...
    def __getitem__(self, index: int | slice) -> Cell | Sequence[Cell]:
        return self._cells[index]

    @property
    def labels(self) -> list[str]:
        """The classes whose rates are given; none for a numeric target."""
        return list(dict.fromkeys(cell.label for cell in self if cell.label is not None))

    @property
    def measure(self) -> str:
        """Say what `mean` is, such as ``rate of outcome = ill``."""
        if len(self.labels) == 1:
            return f"rate of {self.target} = {self.labels[0]}"
        return f"{'rate of each' if self.labels else 'mean'} {self.target}"

    def to_arrow(self, names: Sequence[str] | None = None) -> pa.Table:
        """Give a row for each cell. Its values stand under `names`, or their columns' own."""
        figures: dict[str, list[Any]] = {"label": [cell.label for cell in self]}
        for name in "count", "mean", "expected", "effect", "low", "high":
            figures[name] = [getattr(cell, name) for cell in self]
        if not self.labels:
            del figures["label"]
        values = {
            f"{name} (value)" if name in figures else name: [cell.values[index] for cell in self]
            for index, name in enumerate(names or self.columns)
        }
        return pa.table(values | figures)

    def _display(self) -> tuple[list[Field], list[str]]:
        signed = "+z.1%" if self.labels else signed_format(cell.effect for cell in self)
        plain = signed.removeprefix("+")
        fields = [
            Field(name, [cell.values[index] for cell in self], is_number=False)
            for index, name in enumerate(self.columns)
        ]
        if len(self.labels) > 1:
            fields.append(Field(self.target, [str(cell.label) for cell in self], is_number=False))
        fields += [
            Field("count", [_count_text(cell.count) for cell in self]),
            Field("rate" if self.labels else "mean", [format(cell.mean, plain) for cell in self]),
            Field("expected", [format(cell.expected, plain) for cell in self]),
            Field("effect", [format(cell.effect, signed) for cell in self]),
            Field(
                "95% interval", [f"{cell.low:{signed}} to {cell.high:{signed}}" for cell in self]
            ),
        ]
        return fields, [f"An effect is the {self.measure}, less what the lower orders predict."]


@dataclass(frozen=True, repr=False)
class Interaction:
    """One set of columns, tested for an effect beyond all its smaller subsets.

    Attributes
    ----------
    columns : tuple of str
    statistic : float
        The likelihood ratio for classes, or F for a number.
    df : int
        Its degrees of freedom, which count only the cells that have rows.
    df_residual : float or None
        Those of an F statistic's denominator.
    p_value : float
        For this set alone.
    p_adjusted : float
        Family-wise: it allows for every set that was tested.
    test : str
        Where `p_value` comes from: "likelihood ratio" or "F"; or "score" or "robust score", if
        thin cells or unequal variances called for a second test and that gave the larger value.
    n_rows : float
        The rows that have all the columns, or their weight.
    cells : sequence of Cell
        Prints as a table, and has `to_frame` and `to_csv`.
    """

    columns: tuple[str, ...]
    statistic: float
    df: int
    df_residual: float | None
    p_value: float
    p_adjusted: float
    test: str
    n_rows: float
    cells: Cells

    @property
    def name(self) -> str:
        """The columns, joined as in ``age x smoker``."""
        return " x ".join(self.columns)

    def plot(self, ax: Any = None) -> Any:
        """Draw the cells against the null model on a matplotlib axis, and give the axis."""
        from interplay.interactions.plots import plot_cells

        return plot_cells(self, ax)

    def __repr__(self) -> str:
        return f"Interaction({self.name!r}, {self._summary()})"

    def __str__(self) -> str:
        return "\n".join(as_text(*self._display()))

    def _repr_html_(self) -> str:
        return as_html(*self._display())

    def _display(self) -> tuple[list[Field], list[str]]:
        fields, notes = self.cells._display()
        return fields, [*notes, f"{self.name}: {self._summary()}"]

    def _summary(self) -> str:
        return (
            f"statistic={self.statistic:.2f}, df={self.df}, p_value={p_text(self.p_value)}, "
            f"p_adjusted={p_text(self.p_adjusted)}"
        )


@dataclass(frozen=True, repr=False)
class InteractionResult(_Tabular):
    """The strongest sets of one order.

    Attributes
    ----------
    interactions : tuple of Interaction
        Smallest `p_value` first.
    n_tested : int
        The sets that `p_adjusted` allows for: those scanned, or all that a search could propose.
    complete : bool
        Whether every set of the order was examined.
    order, n_columns : int
        The columns in a set, and those that sets were drawn from.
    covariates : tuple of str
    permutations : int
        The drawn targets behind `p_adjusted`; with none, it is Bonferroni's.
    """

    interactions: tuple[Interaction, ...]
    n_tested: int
    complete: bool
    order: int
    n_columns: int
    covariates: tuple[str, ...]
    permutations: int

    def plot(self, ax: Any = None) -> Any:
        """Draw each set's p-value on a matplotlib axis, and give the axis."""
        from interplay.interactions.plots import plot_sets

        return plot_sets(self, ax)

    def to_arrow(self) -> pa.Table:
        """Give a row for each set."""
        found = self.interactions
        table = {"columns": pa.array([each.name for each in found], pa.string())}
        for index in range(self.order):
            table[f"column_{index + 1}"] = pa.array([i.columns[index] for i in found], pa.string())
        for name in "statistic", "df", "df_residual", "p_value", "p_adjusted", "test", "n_rows":
            table[name] = pa.array([getattr(each, name) for each in found])
        if all(each.df_residual is None for each in found):
            del table["df_residual"]
        return pa.table(table)

    def all_cells(self) -> pa.Table:
        """Give a row for each cell of each set, as an Arrow table."""
        names = [f"value_{index + 1}" for index in range(self.order)]
        tables = [
            each.cells.to_arrow(names).add_column(
                0, "columns", pa.repeat(each.name, len(each.cells))
            )
            for each in self.interactions
        ]
        return pa.concat_tables(tables) if tables else self.to_arrow().select(["columns"])

    def _display(self) -> tuple[list[Field], list[str]]:
        found = self.interactions
        fields = [
            Field("columns", [each.name for each in found], is_number=False),
            Field("statistic", [f"{each.statistic:.2f}" for each in found]),
            Field("df", [str(each.df) for each in found]),
            Field("p-value", [p_text(each.p_value) for each in found]),
            Field("adjusted", [p_text(each.p_adjusted) for each in found]),
            Field("rows", [_count_text(each.n_rows) for each in found]),
            Field("test", [each.test for each in found], is_number=False),
        ]
        return fields, self._notes()

    def _notes(self) -> list[str]:
        n_sets = math.comb(self.n_columns, self.order)
        kind = {2: "pair", 3: "triple"}.get(self.order, f"{self.order}-way set") + "s" * (
            n_sets > 1
        )
        sets = f"{n_sets:,} {kind} of {self.n_columns:,} columns"
        if self.complete:
            extent = f"Complete: {sets}."
        elif self.n_tested < n_sets:
            extent = f"Incomplete: time ran out after {self.n_tested:,} of the {sets}."
        else:
            extent = f"Incomplete: only the most promising of the {sets} were tested."
        method = f"{self.permutations:,} drawn targets" if self.permutations else "Bonferroni"
        notes = [f"{extent} Adjusted p-values are family-wise ({method})."]
        if self.covariates:
            notes.append(f"Covariates: {listing(self.covariates, 12)}.")
        return notes


def _count_text(count: float) -> str:
    return f"{count:,.1f}".removesuffix(".0")
