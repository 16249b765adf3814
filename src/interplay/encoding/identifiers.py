"""Spot columns that name or number their rows."""

import numpy as np

from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.frame import ColumnFrame, Frame
from interplay.encoding.raw import Labels, Numbers
from interplay.runtime.arrays import Floats
from interplay.runtime.errors import warn

_FEW_ROWS = 50
_UNIQUE_SHARE = 0.9


def identifier_columns(frame: Frame, weights: Floats | None) -> list[int]:
    """List the text columns in which nearly every row has a value of its own."""
    total = frame.shape[0] if weights is None else weights.sum()
    if total < _FEW_ROWS or not isinstance(frame, ColumnFrame):
        return []

    def n_unique(labels: Labels) -> float:
        totals = np.bincount(labels.indices + 1, weights)[1:]
        return float(totals[totals <= 1].sum())

    return [
        index
        for index, column in enumerate(frame.columns)
        if isinstance(column, Labels) and n_unique(column) >= _UNIQUE_SHARE * total
    ]


def is_serial(column: Column, index: int, frame: Frame, n_rows: float) -> bool:
    """Tell whether each row has its own whole number, from a range about as long as the table."""
    if n_rows < _FEW_ROWS or not isinstance(column, NumericColumn) or not column.edges:
        return False
    if not n_rows / 2 < column.edges[-1] - column.edges[0] < 3 * n_rows:
        return False
    raw = frame.column(index)
    if not isinstance(raw, Numbers) or raw.unit != "number" or (raw.values % 1 != 0).any():
        return False
    return len(np.unique(raw.values)) >= n_rows


def warn_of_serial(column: Column) -> None:
    """Point out that a model leans on a row number."""
    warn(
        f"Column {column.name!r} looks like a row number, yet it predicts the target. "
        "Leave it out if that only reflects how the table is sorted."
    )
