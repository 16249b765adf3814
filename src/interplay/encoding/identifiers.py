"""Spot text columns that name their rows, for learners that have no held-out evidence."""

import numpy as np

from interplay.encoding.frame import ColumnFrame, Frame
from interplay.encoding.raw import Labels
from interplay.runtime.arrays import Floats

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
