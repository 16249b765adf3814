"""Spot columns that name or number their rows."""

import numpy as np

from interplay.encoding.dependence.units import Units
from interplay.encoding.frame import ColumnFrame, Frame
from interplay.encoding.raw import Labels, Numbers, RawColumn
from interplay.runtime.errors import warn

_FEW_ROWS = 50
_UNIQUE_SHARE = 0.9
_SERIAL_SPAN = 3  # Row numbers may have gaps, as those of a filtered table do.


def is_identifier(column: RawColumn, units: Units) -> bool:
    """Tell whether nearly every independent row has a value of its own, that is no measurement.

    Text is none, and nor are whole numbers from a range about as long as the table.
    """
    least = _UNIQUE_SHARE * units.count
    if isinstance(column, Numbers):
        span = np.ptp(column.values.astype(float))
        could_be = least <= span + 1 < _SERIAL_SPAN * units.count and column.unit == "number"
        could_be = could_be and not (column.values % 1).any()
    else:
        could_be = len(column.levels) >= least
    if units.count < _FEW_ROWS or not could_be:
        return False
    codes = column.as_labels().indices + 1
    return bool(np.count_nonzero(units.count_by(codes)[1:] == 1) >= least)


def text_identifiers(frame: Frame, units: Units) -> list[int]:
    """List the identifiers that have no order, and so can say nothing of a new row."""
    return [
        index
        for index, column in enumerate(frame.columns if isinstance(frame, ColumnFrame) else ())
        if isinstance(column, Labels) and is_identifier(column, units)
    ]


def warn_of_serial(name: str) -> None:
    """Point out that a model leans on a row number."""
    warn(
        f"Column {name!r} looks like a row number, yet it predicts the target. "
        "Leave it out if that only reflects how the table is sorted."
    )
