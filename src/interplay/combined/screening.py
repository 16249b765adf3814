"""Leave out or pool the columns that look like identifiers, on held-out evidence."""

from dataclasses import replace

import numpy as np

from interplay.encoding.columns import CategoricalColumn, Column
from interplay.encoding.cuts import mdl_gaps
from interplay.encoding.frame import Frame
from interplay.encoding.identifiers import is_serial, warn_of_serial
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import listing, warn

_EVIDENCE = 3.0  # Nats by which a column must beat the base rate on held-out rows.
_SHRINKAGES = (2, 8, 32, 128, 512)
_LEAST_COUNTS = (32, 16, 8, 4, 2)
_KEPT_GAIN = 0.98


def screen(schema: Schema, frame: Frame, rows: Rows) -> tuple[Schema, Rows]:
    """Pool such columns, wholly or in part, and say which they are."""
    columns = tuple(_screen(j, column, frame, rows) for j, column in enumerate(schema.columns))
    changed = [new for old, new in zip(schema.columns, columns, strict=True) if new is not old]
    if left_out := [repr(column.name) for column in changed if not column.n_values]:
        warn(f"Left out {listing(left_out)}: like an identifier, and no help on held-out rows.")
    if pooled := [repr(column.name) for column in changed if column.n_values]:
        warn(f"Pooled the rare values of {listing(pooled)}, which do not help on held-out rows.")
    if not changed:
        return schema, rows
    screened = replace(schema, columns=columns)
    codes = rows.codes.recoded(schema.codes_in(screened), schema.encoder.first_code)
    return screened, replace(rows, codes=codes)


def _screen(index: int, column: Column, frame: Frame, rows: Rows) -> Column:
    if column.n_values <= 10 or getattr(column, "pooled", False):
        return column
    if isinstance(column, CategoricalColumn):
        return _screen_categories(column, rows.codes.dense(np.array([index]))[0], rows)
    if not is_serial(column, index, frame, rows.frequencies.sum()):
        return column
    codes = rows.codes.dense(np.array([index]))[0]
    if not mdl_gaps(running_class_totals(codes, column.n_values, rows), 2):
        return CategoricalColumn(column.name, (), pooled=True)
    warn_of_serial(column)
    return column


def _screen_categories(column: CategoricalColumn, codes: Array, rows: Rows) -> Column:
    totals = np.bincount(codes, rows.frequencies, column.n_values + 1)
    n_seen, n_rows = np.count_nonzero(totals[:-1]), totals.sum()
    if n_seen <= min(max(50, n_rows / 100), max(10, n_rows / 2), 1000):
        return column
    gains, others = _held_out_gains(codes, totals, rows)
    if gains.sum() < _EVIDENCE:
        return replace(column, values=(), pooled=True)
    enough = (c for c in _LEAST_COUNTS if gains[others >= c].sum() >= _KEPT_GAIN * gains.sum())
    kept = np.flatnonzero(totals[:-1] >= next(enough, 0))
    if len(kept) >= n_seen:
        return column
    values, share = tuple(column.values[code] for code in kept), 1 - totals[kept].sum() / n_rows
    return replace(column, values=values, pooled=True, pooled_share=float(share))


def _held_out_gains(codes: Array, totals: Array, rows: Rows) -> tuple[Floats, Floats]:
    """Give what each row's value adds to its log-likelihood, and the weight of rows sharing it.

    A value predicts its other rows' classes, shrunk to the base rate by whatever does best.
    """
    weights, removed = rows.frequencies, np.minimum(rows.frequencies, 1)
    class_totals = np.bincount(rows.classes, weights)
    prior = (class_totals / class_totals.sum())[rows.classes]
    cells = np.unique(codes.astype(int) * len(class_totals) + rows.classes, return_inverse=True)[1]
    alike, others = np.bincount(cells, weights)[cells] - removed, totals[codes] - removed
    gains = [weights * np.log((alike / prior + m) / (others + m)) for m in _SHRINKAGES]
    return max(gains, key=np.sum), others


def running_class_totals(codes: Integers, n_values: int, rows: Rows) -> Floats:
    """Give the class totals of the first 0, 1, 2, ... bins of a column."""
    k = int(rows.classes.max()) + 1
    cells = (codes.astype(int) + 1) * k + rows.classes
    totals = np.bincount(cells, rows.weights, (n_values + 2) * k).reshape(-1, k)
    return np.cumsum(totals[:-1], axis=0, dtype=float)
