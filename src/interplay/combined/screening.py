"""Leave out identifiers, and pool the rare values of columns with many, on held-out evidence."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from interplay.encoding.columns import CategoricalColumn, Column
from interplay.encoding.cuts import mdl_gaps
from interplay.encoding.dependence.units import Units
from interplay.encoding.frame import Frame
from interplay.encoding.identifiers import is_identifier, warn_of_serial
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.errors import listing, warn

_FEW_VALUES = 10
_MANY_ROWS = 16  # With so many independent rows, a value can show its worth in an interaction.
_EVIDENCE = 3.0  # Nats by which a column must beat the base rate on held-out rows.
_SHRINKAGES = (2, 8, 32, 128, 512)
_LEAST_COUNTS = (32, 16, 8, 4, 2)
_KEPT_GAIN = 0.98
_TARGET_BINS = 3  # A numeric target is judged as low, middling or high.
_MAX_PARTNERS = 8


def screen(schema: Schema, frame: Frame, rows: Rows) -> tuple[Schema, Rows]:
    """Pool such columns, wholly or in part, and say which they are."""
    judge = _Judge(schema, frame, rows)
    columns = tuple(map(judge.screened, range(len(schema.columns))))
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


def running_class_totals(codes: Integers, n_values: int, rows: Rows) -> Floats:
    """Give the evidence for each class in the first 0, 1, 2, ... bins of a column."""
    k = int(rows.classes.max()) + 1
    cells = (codes.astype(int) + 1) * k + rows.classes
    totals = np.bincount(cells, rows.weights, (n_values + 2) * k).reshape(-1, k)
    return np.cumsum(totals[:-1] / rows.inflation, axis=0, dtype=float)


class _Judge:
    """Judges the columns of one table, with each unit held out in turn."""

    def __init__(self, schema: Schema, frame: Frame, rows: Rows) -> None:
        self._schema, self._frame = schema, frame
        self._rows = rows if rows.target is None else replace(rows, classes=_binned(rows))
        self._units = rows.units or Units.apart(len(rows))

    def screened(self, index: int) -> Column:
        """Give the column as the model should have it."""
        column = self._schema.columns[index]
        if column.n_values <= _FEW_VALUES or getattr(column, "pooled", False):
            return column
        if isinstance(column, CategoricalColumn):
            return self._pooled(column, self._codes(index))
        if not is_identifier(self._frame.column(index), self._units):
            return column
        if not mdl_gaps(running_class_totals(self._codes(index), column.n_values, self._rows), 2):
            return CategoricalColumn(column.name, (), pooled=True)
        warn_of_serial(column.name)
        return column

    def _pooled(self, column: CategoricalColumn, codes: Integers) -> Column:
        """Keep the commonest values, that hold nearly all of the column's gain."""
        n_seen, n_units = np.count_nonzero(np.bincount(codes)[: column.n_values]), self._units.count
        if n_seen <= min(max(50, n_units / 100), max(_FEW_VALUES, n_units / 2), 1000):
            return column
        sizes, gains = self._units.count_by(codes), self._gains(codes)
        if gains.sum() < _EVIDENCE:
            if np.average(sizes[codes] >= _MANY_ROWS, weights=self._rows.weights) >= 0.5:
                return column
            partners = self._partners if np.median(sizes[sizes > 0]) > 1 else []
            joint = (self._gains(2 * codes + half, half) for half in partners)
            if all(own.sum() < 2 * _EVIDENCE for own in joint):
                return replace(column, values=(), pooled=True)
            return column
        wanted = _KEPT_GAIN * gains.sum()
        least = next((c for c in _LEAST_COUNTS if gains[sizes[codes] > c].sum() >= wanted), 0)
        kept = np.flatnonzero(sizes[: column.n_values] >= least)
        if len(kept) >= n_seen:
            return column
        share = np.average(~np.isin(codes, kept), weights=self._rows.weights)
        values = tuple(column.values[code] for code in kept)
        return replace(column, values=values, pooled=True, pooled_share=float(share))

    def _gains(self, codes: Integers, given: Integers | None = None) -> Floats:
        """Give what each row's value adds to its log-likelihood, beyond a `given` column's.

        A value predicts the classes of its other units, shrunk to the prior by whatever does best.
        """
        rows, k = self._rows, int(self._rows.classes.max()) + 1
        weights = rows.frequencies / rows.inflation
        given = np.zeros(len(rows), int) if given is None else given
        cells = given * k + rows.classes
        prior = np.bincount(cells, weights)[cells] / np.bincount(given, weights)[given]
        alike = self._units.total_of_others(codes * k + rows.classes, weights)
        others = self._units.total_of_others(codes, weights)
        gains = (weights * np.log((alike / prior + m) / (others + m)) for m in _SHRINKAGES)
        return np.asarray(max(gains, key=np.sum))

    @cached_property
    def _partners(self) -> list[Integers]:
        """Halve the columns of fewest values, as the likeliest partners in an interaction."""
        n_values = self._schema.encoder.n_values
        fewest = [j for j in np.argsort(n_values, kind="stable") if n_values[j] > 1]
        halves = []
        for codes in map(self._codes, fewest[:_MAX_PARTNERS]):
            below = np.cumsum(np.bincount(codes, self._rows.weights))
            halves.append((codes > np.abs(below - below[-1] / 2).argmin()).astype(int))
        return halves

    def _codes(self, index: int) -> Integers:
        return np.asarray(self._rows.codes.dense(np.array([index]))[0], np.int64)


def _binned(rows: Rows) -> Integers:
    assert rows.target is not None
    shares = np.arange(1, _TARGET_BINS) / _TARGET_BINS
    edges = np.quantile(rows.target, shares, weights=rows.frequencies, method="inverted_cdf")
    return np.searchsorted(edges, rows.target).astype(np.int32)
