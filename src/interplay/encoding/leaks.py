"""Name a column that alone nearly gives the target away."""

import numpy as np

from interplay.encoding.dependence.units import Units
from interplay.encoding.frame import Frame, MatrixFrame, SparseFrame, column_names
from interplay.encoding.raw import Labels, RawColumn
from interplay.encoding.targets import Examples
from interplay.runtime.arrays import Array, Booleans, Integers, scattered
from interplay.runtime.errors import listing, warn
from interplay.runtime.threads import spans

_POOL_ROWS, _SAMPLE_ROWS, _FEW_ROWS = 20_000, 600, 60
_FEW_OTHERS = 15  # Rows outside the commonest class, or value; fewer could line up by luck.
_MAX_SPARSE_COLUMNS = 500
_BLOCK_COLUMNS = 32  # Keeps the scratch arrays of a wide table small.
# The share of the target's variation that a leak explains: about 2% of classes wrong, or a rank
# correlation of 0.985.
_CLASS_LEAK, _NUMBER_LEAK = 0.91, 0.97


def warn_of_leaks(examples: Examples, units: Units | None = None) -> None:
    """Sort a sample by each column, and see whether neighbours then nearly always agree.

    A target of `Labels` is taken for classes.
    """
    target = examples.target
    assert target is not None
    if (
        examples.frame.shape[1] < 2
        or len(rows := _sample(target, examples.frame.shape[0], units)) < _FEW_ROWS
    ):
        return
    is_class, target = isinstance(target, Labels), target.take(rows)
    values = target.indices if isinstance(target, Labels) else target.values
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(rows) - counts.max() < _FEW_OTHERS:
        return
    truth = codes if is_class else (np.cumsum(counts) - counts / 2)[codes]
    usual = 1 - (counts @ counts) / len(rows) ** 2 if is_class else 2 * truth.var()
    frame, leaks = examples.frame.take(rows), []
    candidates = _candidates(frame)
    for block in spans(len(candidates), _BLOCK_COLUMNS):
        cells, are_ordered = _cells(frame, candidates[block])
        order = np.argsort(cells, axis=1, kind="stable")
        steps, cells = np.diff(truth[order]), np.take_along_axis(cells, order, axis=1)
        misses = (steps != 0 if is_class else steps**2) / usual
        # Categories are next to each other only by accident, so a change of one tells nothing.
        misses[~are_ordered[:, None] & (cells[:, 1:] != cells[:, :-1])] = 1
        is_leak = 1 - misses.mean(axis=1) >= (_CLASS_LEAK if is_class else _NUMBER_LEAK)
        leaks += candidates[block][is_leak].tolist()
    if leaks:
        names = column_names(frame)
        warn(
            f"The target is nearly given away by {listing(repr(names[j]) for j in leaks)} alone: a "
            "possible leak. Leave out what is not known at the time of prediction."
        )


def _sample(target: RawColumn, n_rows: int, units: Units | None) -> Integers:
    """Draw rows in no order, one to a unit, and about as many of each class."""
    rows = scattered(n_rows, _POOL_ROWS)
    if units is not None and _FEW_ROWS <= units.count < n_rows:
        labels = np.where(units.n_cases[rows] > 1, -1 - rows, units.labels[rows])
        rows = rows[np.sort(np.unique(labels, return_index=True)[1])]
    if len(rows) <= _SAMPLE_ROWS or not isinstance(target, Labels):
        return rows[:_SAMPLE_ROWS]
    classes = target.indices[rows]
    keys = np.arange(1, len(rows) + 1) * np.bincount(classes)[classes]
    chosen = np.argpartition(keys, _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    return rows.take(np.random.default_rng(0).permutation(chosen))


def _candidates(frame: Frame) -> Integers:
    """List the columns worth a look: all, or the fullest of a sparse table."""
    if isinstance(frame, SparseFrame):
        return np.sort(np.argsort(-np.diff(frame.matrix.indptr))[:_MAX_SPARSE_COLUMNS])
    return np.arange(frame.shape[1])


def _cells(frame: Frame, columns: Integers) -> tuple[Array, Booleans]:
    """Give some columns' (columns, rows) sort keys, and which are numbers."""
    if isinstance(frame, MatrixFrame):
        return np.ascontiguousarray(frame.matrix.T[columns]), np.ones(len(columns), bool)
    if isinstance(frame, SparseFrame):
        return frame.matrix[:, columns].toarray().T, np.ones(len(columns), bool)
    chosen = [frame.columns[index] for index in columns]
    cells = [own.indices if isinstance(own, Labels) else own.values for own in chosen]
    return np.array(cells, float), ~np.array([isinstance(own, Labels) for own in chosen])
