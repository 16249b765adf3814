"""How a table differs from the one that a model was fitted to."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from interplay.base.model import TableModel, fitted_schema
from interplay.base.profile import OUTSIDE, Monitor
from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.frame import Frame
from interplay.encoding.raw import Labels, RawColumn
from interplay.runtime.arrays import TableLike
from interplay.runtime.display import Field, as_html, as_text
from interplay.runtime.errors import listing
from interplay.runtime.extras import import_extra
from interplay.runtime.threads import spans

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class ColumnDrift:
    """How one column has changed. Each figure is a share of the rows.

    Attributes
    ----------
    shift
        Those that would have to move for the column to be spread as in training: the total
        variation distance, over at most ten bands of values, the blanks and the out of range.
    missing, missing_in_training
        The blank cells. In training, a pooled column's rare values count too.
    unseen
        The categories that the model does not know.
    out_of_range
        The numbers beyond those of training; None for categories, or if the model is too old.
    is_gross
        Whether at least a quarter of the rows have moved, by more than chance would move them.
    """

    name: str
    shift: float
    missing: float
    missing_in_training: float
    unseen: float
    out_of_range: float | None
    is_gross: bool


@dataclass(frozen=True, repr=False)
class Drift:
    """Each column's change, the largest first. Index it by a column's name, or print it."""

    columns: tuple[ColumnDrift, ...]
    n_rows: int

    @property
    def changed(self) -> list[str]:
        """The names of the columns that have changed grossly."""
        return [column.name for column in self.columns if column.is_gross]

    def __getitem__(self, name: str) -> ColumnDrift:
        return {column.name: column for column in self.columns}[name]

    def to_frame(self) -> Any:
        """Give a pandas frame, indexed by column name."""
        return (
            import_extra("pandas", "pandas").DataFrame(map(asdict, self.columns)).set_index("name")
        )

    def lines(self) -> list[str]:
        """Give the lines of the printed table."""
        return as_text(*self._display())

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        return as_html(*self._display())

    def _display(self) -> tuple[list[Field], list[str]]:
        fields = [Field("column", [column.name for column in self.columns], is_number=False)]
        for name in ("shift", "missing", "missing_in_training", "unseen", "out_of_range"):
            shares = (getattr(column, name) for column in self.columns)
            cells = ["-" if share is None else f"{share:.1%}" for share in shares]
            fields.append(Field(name.replace("_", " "), cells))
        verdict = f"a gross change in {listing(map(repr, self.changed), 10)}"
        rows = f"{self.n_rows:,} row{'s' if self.n_rows > 1 else ''}"
        return fields, [f"{rows}: {verdict if self.changed else 'no gross change'}."]


def drift(model: TableModel, X: TableLike) -> Drift:
    """Compare a table with a model's training rows, column by column. It needs no target.

    Columns that the model left out are not listed.

    Examples
    --------
    >>> from interplay import AnDEClassifier
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> model = AnDEClassifier().fit(X[:300], X[:300].sum(axis=1) > 0)
    >>> drift(model, X[300:]).changed, drift(model, X[300:] * [1, 1000]).changed
    ([], ['x1'])
    """
    fitted_schema(model)
    tracker = DriftTracker(model._monitor)
    tracker.add(model._read_frame(X))
    return tracker.result()


class DriftTracker:
    """Adds up the changes in a table that passes by in batches."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._n_rows = monitor, 0
        self._bands = monitor.no_counts()
        self._cells = np.zeros((len(monitor.schema.columns), 3))  # Blank, unseen, out of range.

    def add(self, frame: Frame) -> None:
        """Take more rows, already read under the model's schema."""
        self._n_rows += frame.shape[0]
        for block in spans(frame.shape[0], _BLOCK_CELLS // frame.shape[1] + 1):
            rows = frame.take(block)
            codes = self._monitor.schema.encode(rows, quiet=True)
            self._bands += self._monitor.count_bands(codes, self._monitor.excess(rows))
            for index, column in enumerate(self._monitor.schema.columns):
                cells = rows.column(index)
                is_blank = (
                    cells.indices < 0 if isinstance(cells, Labels) else np.isnan(cells.values)
                )
                self._cells[index, 0] += is_blank.sum()
                if isinstance(column, CategoricalColumn):
                    self._cells[index, 1:] += _count_new(column, cells)

    def result(self) -> Drift:
        """Describe the rows so far."""
        monitor, schema = self._monitor, self._monitor.schema
        shifts, are_gross = monitor.shifts(self._bands), monitor.are_gross(self._bands)
        has_range = np.zeros(len(schema.columns), bool)
        has_range[schema.encoder.is_binned] = ~np.isnan(monitor.profile.ranges[:, 0])
        columns = []
        for j, column in enumerate(schema.columns):
            missing, unseen, beyond = (self._cells[j] / self._n_rows).tolist()
            outside = float(self._bands[j, OUTSIDE:].sum() / self._n_rows) if has_range[j] else None
            if isinstance(column, CategoricalColumn) and column.is_left_out:
                continue
            if isinstance(column, CategoricalColumn) and column.takes_nearest:
                outside = beyond
            before = float(schema.part_of(monitor.shares, j)[-1])
            columns.append(
                ColumnDrift(
                    column.name,
                    float(shifts[j]),
                    missing,
                    before,
                    unseen,
                    outside,
                    bool(are_gross[j]),
                )
            )
        return Drift(tuple(sorted(columns, key=lambda own: -own.shift)), self._n_rows)


def _count_new(column: CategoricalColumn, cells: RawColumn) -> tuple[int, int]:
    """Count the cells of unknown value, and those of them beyond the ends of an ordered column."""
    labels = cells.as_labels()
    counts = np.bincount(labels.indices + 1, minlength=len(labels.levels) + 1)[1:]
    new = [
        (level, n)
        for level, n in zip(labels.levels, counts, strict=True)
        if column.code_of(level) < 0
    ]
    n_beyond = 0
    if column.takes_nearest:
        low, high = min(map(float, column.values)), max(map(float, column.values))
        n_beyond = sum(
            n for value, n in new if not isinstance(value, str) and not low <= value <= high
        )
    return sum(n for _, n in new), n_beyond
