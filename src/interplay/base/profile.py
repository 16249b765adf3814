"""What a model remembers of its training columns, and how far new rows have moved from that."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtri, xlogy

from interplay.encoding.codes import Codes
from interplay.encoding.columns import NumericColumn
from interplay.encoding.frame import Frame, MatrixFrame, SparseFrame
from interplay.encoding.raw import Numbers
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Booleans, Floats, Integers, scattered
from interplay.runtime.errors import listing, require, warn

# A column's cells fall in ten bands of about equal share in training, or else are missing, out
# of range, or far out of it.
_BANDS = 13
MISSING, OUTSIDE, _FAR_OUTSIDE = 10, 11, 12
_GROSS = 0.25  # The share of the rows that must have moved,
_FALSE_ALARMS = 1e-3  # and the chance that a plain sample seems to, in any column.
_FEW_ROWS = 3  # Fewer can show no change of shares.
_MANY_ROWS = 50  # Fewer may well be one customer or a what-if grid: only new kinds of cell count.
_FAR = 10  # A number this many ranges beyond training is gross even in a single row.
_USUAL_ROWS = 1000.0
_SAMPLE_ROWS, _SAMPLE_CELLS = (64, 256), 1 << 16


@dataclass(frozen=True, eq=False)
class Profile:
    """What a model keeps of its training rows, beside each code's share.

    Attributes
    ----------
    n_rows, inflation
        Their weight, and how much weight is worth one independent row.
    ranges
        The (binned columns, 2) least and greatest numbers, rounded outwards so that neither is a
        row's own. A column that had no number has NaN.
    """

    n_rows: float
    inflation: float
    ranges: Floats

    @classmethod
    def of(cls, schema: Schema, frame: Frame, weights: Floats | None, inflation: float = 1) -> Self:
        """Describe training rows."""
        binned = np.flatnonzero(schema.encoder.is_binned)
        columns = [column for column in schema.columns if isinstance(column, NumericColumn)]
        spans = np.array([own.edges[-1] - own.edges[0] if own.edges else 0 for own in columns])
        n_rows = frame.shape[0] if weights is None else weights.sum()
        return cls(float(n_rows), float(inflation), _outwards(_extremes(frame, binned), spans))

    @classmethod
    def guessed(cls, schema: Schema) -> Self:
        """Stand in for the profile of a model that was saved without one."""
        return cls(_USUAL_ROWS, 1.0, np.full((schema.encoder.is_binned.sum(), 2), np.nan))

    def plus(self, other: Self) -> Self:
        """Describe the rows of both."""
        lows = np.fmin(self.ranges[:, 0], other.ranges[:, 0])
        highs = np.fmax(self.ranges[:, 1], other.ranges[:, 1])
        return replace(self, n_rows=self.n_rows + other.n_rows, ranges=np.c_[lows, highs])

    def check_against(self, schema: Schema) -> None:
        """Refuse a loaded profile that does not belong to the schema."""
        fits = self.ranges.shape == (schema.encoder.is_binned.sum(), 2)
        is_sound = 0 <= self.n_rows < np.inf and 1 <= self.inflation < np.inf
        require(fits and is_sound and self.ranges.dtype == float, "Malformed profile.")


@dataclass(frozen=True, eq=False)
class Monitor:
    """Compares new rows with those of training, whose `shares` are laid out by code."""

    schema: Schema
    shares: Floats
    profile: Profile

    def warn_of_drift(self, frame: Frame, codes: Codes) -> None:
        """Name the columns that have changed grossly, as judged on a bounded sample of the rows."""
        limit = int(np.clip(_SAMPLE_CELLS // frame.shape[1], *_SAMPLE_ROWS))
        if frame.shape[0] > limit:
            rows = scattered(frame.shape[0], limit)
            frame, codes = frame.take(rows), codes.take(rows)
        excess = self.excess(frame)
        if frame.shape[0] < _FEW_ROWS and not (excess > _FAR).any():
            return
        counts = self.count_bands(codes, excess)
        if changed := np.flatnonzero(self.are_gross(counts)).tolist():
            found = (f"{self.schema.names[j]!r} ({self._change(j, counts[j])})" for j in changed)
            warn(
                f"These rows differ grossly from those of training, in {listing(found)}. They are "
                "scored all the same; see drift for every column."
            )

    def excess(self, frame: Frame) -> Floats:
        """Give the (binned columns, rows) distances beyond each range, in its own widths."""
        numbers, (lows, highs, widths) = _numbers(frame, self._binned), self._limits
        return np.asarray(np.maximum(lows - numbers, numbers - highs) / widths)

    def no_counts(self) -> Floats:
        """Give what `count_bands` would for no rows."""
        return np.zeros_like(self._expected)

    def count_bands(self, codes: Codes, excess: Floats) -> Floats:
        """Give the (columns, bands) numbers of rows."""
        first_code = self.schema.encoder.first_code[:-1, None]
        bands = self._bands[codes.dense() + first_code]
        bands[self._binned] = np.where(excess > 0, OUTSIDE + (excess > _FAR), bands[self._binned])
        places = bands + _BANDS * np.arange(len(bands))[:, None]
        counts = np.bincount(places.ravel(), minlength=_BANDS * len(bands))
        return counts.reshape(-1, _BANDS).astype(float)

    def shifts(self, counts: Floats) -> Floats:
        """Give the share of the rows that would have to change band to match training."""
        return np.asarray(np.abs(counts / counts[0].sum() - self._expected).sum(axis=1) / 2)

    def are_gross(self, counts: Floats) -> Booleans:
        """Flag the columns whose shift is large, and beyond chance by a two-sample G-test."""
        n_rows, evidence = counts[0].sum(), self.profile.n_rows / self.profile.inflation
        shifts = self.shifts(counts)
        if n_rows < _MANY_ROWS:
            shifts = (counts / n_rows - self._expected)[:, MISSING:].clip(0).sum(axis=1)
        is_gross = shifts >= _GROSS
        if is_gross.any():
            new, old = counts / min(self.profile.inflation, n_rows), self._expected * evidence
            statistics = 2 * (_nats(new + old) - _nats(new) - _nats(old))
            is_gross &= statistics > chdtri(_BANDS - 1, _FALSE_ALARMS / len(counts))
        if evidence >= _MANY_ROWS:
            is_gross |= counts[:, _FAR_OUTSIDE] > n_rows / 2
        return is_gross

    def _change(self, index: int, counts: Floats) -> str:
        now, before = counts / counts.sum(), self._expected[index]
        if now[OUTSIDE:].sum() >= _GROSS:
            return f"{now[OUTSIDE:].sum():.0%} out of range"
        if abs(now[MISSING] - before[MISSING]) >= _GROSS:
            return f"{now[MISSING]:.0%} blank or unknown, against {before[MISSING]:.0%}"
        return f"shifted by {np.abs(now - before).sum() / 2:.0%}"

    @cached_property
    def _binned(self) -> Integers:
        return np.flatnonzero(self.schema.encoder.is_binned)

    @cached_property
    def _limits(self) -> tuple[Floats, Floats, Floats]:
        lows, highs = self.profile.ranges.T[:, :, None].clip(-1e300, 1e300)
        return lows, highs, np.where(highs > lows, highs - lows, np.maximum(np.abs(highs), 1))

    @cached_property
    def _columns(self) -> Integers:
        return np.repeat(np.arange(len(self.schema.columns)), self.schema.encoder.n_values + 1)

    @cached_property
    def _bands(self) -> Integers:
        """Each code's band. A category met only once goes with the unknown."""
        encoder, columns = self.schema.encoder, self._columns
        codes = np.arange(len(columns)) - encoder.first_code[columns]
        is_missing = (codes == encoder.n_values[columns]) | self._met_at_most(1)
        known = np.where(is_missing, 0, self.shares)
        totals = np.bincount(columns, known)
        below = np.cumsum(known) - known / 2 - (np.cumsum(totals) - totals)[columns]
        tenths = (MISSING * below / totals[columns].clip(1e-12)).clip(0, MISSING - 1).astype(int)
        bands = np.where(encoder.n_values[columns] <= MISSING, codes, tenths)
        return np.where(is_missing, MISSING, bands)

    @cached_property
    def _expected(self) -> Floats:
        """The bands' shares of new rows. Held out, a value met twice would be met once."""
        bands = np.where(self._met_at_most(2), MISSING, self._bands)
        places, size = self._columns * _BANDS + bands, len(self.schema.columns) * _BANDS
        return np.bincount(places, self.shares, size).astype(float).reshape(-1, _BANDS)

    def _met_at_most(self, times: int) -> Booleans:
        """Flag the codes of many-valued categories that so few independent rows had."""
        encoder, profile = self.schema.encoder, self.profile
        is_rare = self.shares * profile.n_rows < (times + 0.5) * profile.inflation
        return np.asarray(
            is_rare & (~encoder.is_binned & (encoder.n_values > MISSING))[self._columns]
        )


def _nats(counts: Floats) -> Floats:
    """Give each line's total times its entropy."""
    totals = counts.sum(axis=1)
    return np.asarray(xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1))


def _numbers(frame: Frame, columns: Integers) -> Array:
    """Give some columns of a conformed frame as (columns, rows) numbers."""
    if isinstance(frame, MatrixFrame):
        return frame.matrix.T[columns]
    if isinstance(frame, SparseFrame):
        return np.asarray(frame.matrix[:, columns].toarray().T)
    numbers = np.full((len(columns), frame.shape[0]), np.nan)
    for own, index in zip(numbers, columns.tolist(), strict=True):
        if isinstance(column := frame.columns[index], Numbers):
            own[:] = column.values
    return numbers


def _extremes(frame: Frame, columns: Integers) -> Floats:
    if isinstance(frame, SparseFrame):
        ends = frame.matrix.nanmin(axis=0), frame.matrix.nanmax(axis=0)
        return np.column_stack([end.toarray().ravel()[columns] for end in ends])
    if isinstance(frame, MatrixFrame) and len(columns):
        ends = np.fmin.reduce(frame.matrix), np.fmax.reduce(frame.matrix)
        return np.column_stack(ends)[columns].astype(float)
    each = (_numbers(frame, column)[0] for column in columns[:, None])
    return np.array([(np.fmin.reduce(own), np.fmax.reduce(own)) for own in each]).reshape(-1, 2)


def _outwards(extremes: Floats, spans: Array) -> Floats:
    """Round to a power of two near a 64th of the bins' span, or else of the number itself.

    The step depends on no other row, so that batches give the range which all their rows would.
    """
    extremes = extremes.clip(-1e300, 1e300)
    scales = np.where(spans[:, None] > 0, spans[:, None], np.abs(extremes)).astype(float)
    steps = 2 ** np.floor(np.log2(scales.clip(np.abs(extremes) / 1e12 + 1e-300, 1e300) / 64))
    return np.asarray(np.floor(extremes / steps * [1, -1]) * steps * [1, -1])
