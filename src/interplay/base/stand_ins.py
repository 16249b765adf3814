"""Average a prediction over a column's training values, where a cell is blank or unknown.

A model has learned nothing about a blank that training never showed, and its parts would read one
as some arbitrary value. So such a row is scored once for each of a few made-up rows, which fill its
gaps, and the predictions are averaged.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from interplay.encoding.codes import DenseCodes, SparseCodes
from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import require

N_STAND_INS = 32  # A value's share of them is within about 2% of its share in training.
_STRATA = 4  # Of a numeric target.
# With this many values, and this share of rows alone with theirs, held-out rows met new values.
_MANY_VALUES, _LONE_SHARE = 128, 0.01


@dataclass(frozen=True, eq=False)
class StandIns:
    """Made-up rows in which each column is spread as in training, within each class.

    Attributes
    ----------
    codes
        A (columns, stand-ins) array.
    numbers
        The (stand-ins, binned columns) centres of those bins.
    fills_blanks
        Flags the columns in which training showed no blank.
    fills_unknown
        Flags those of the other columns in which an unknown category is still filled.
    """

    codes: Array
    numbers: Floats
    fills_blanks: Booleans
    fills_unknown: Booleans

    @classmethod
    def of(cls, schema: Schema, rows: Rows, shares: Floats) -> Self:
        """Take evenly spaced quantiles of each column, and pair them at random within a class."""
        rng, strata = np.random.default_rng(0), _strata(rows)
        ticks = (np.arange(N_STAND_INS) + 0.5) / N_STAND_INS
        totals = np.bincount(strata, rows.weights)
        own_strata = np.searchsorted(np.cumsum(totals), ticks * totals.sum()).clip(
            max=len(totals) - 1
        )
        is_varied = np.add.reduceat(shares > 0, schema.encoder.first_code[:-1]) > 1
        orders = [np.array([*column.ascending, column.n_values]) for column in schema.columns]
        codes = np.empty((len(orders), N_STAND_INS), schema.encoder.dtype)
        shuffles = np.zeros(codes.shape)
        shuffles[is_varied] = rng.random((is_varied.sum(), N_STAND_INS))
        for stratum in np.unique(own_strata):
            inside, places = rows.take(np.flatnonzero(strata == stratum)), own_strata == stratum
            levels = (shuffles[:, places].argsort(axis=1) + 0.5) / places.sum()
            codes[:, places] = _quantiles(
                schema, schema.shares(inside.codes, inside.weights), orders, levels
            )
        is_closed = is_varied & ~_expects_new_values(schema, shares, rows.frequencies.sum())
        has_blanks = shares[schema.encoder.first_code[1:] - 1] > 0
        return cls(
            codes,
            schema.centres(codes),
            is_closed & ~has_blanks,
            is_closed & has_blanks & ~schema.encoder.is_binned,
        )

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def rows_with_gaps(self, rows: Rows, schema: Schema) -> Integers:
        """List the rows that have a cell to fill."""
        codes, missing = rows.codes, schema.encoder.n_values
        has_gaps = np.zeros(len(rows), bool)
        columns = np.flatnonzero(self.fills_blanks & (codes.highest() == missing))
        for column in columns.tolist():
            has_gaps |= codes.dense(np.array([column]))[0] == missing[column]
        if not isinstance(codes, SparseCodes):
            for column, is_unknown in codes.unknown.items():
                has_gaps |= is_unknown & self.fills_unknown[column]
        return np.flatnonzero(has_gaps)

    def gaps(self, rows: Rows, schema: Schema) -> Booleans:
        """Flag the (columns, rows) cells to fill."""
        gaps = (rows.codes.dense() == schema.encoder.n_values[:, None]) & self.fills_blanks[:, None]
        if not isinstance(rows.codes, SparseCodes):
            for column, is_unknown in rows.codes.unknown.items():
                gaps[column] |= is_unknown & self.fills_unknown[column]
        return np.asarray(gaps)

    def filled(self, rows: Rows, schema: Schema) -> Rows:
        """Give all the rows filled from the first stand-in, then from the second, and so on."""
        gaps = self.gaps(rows, schema)
        codes = np.where(gaps[:, None], self.codes[:, :, None], rows.codes.dense()[:, None])
        filled = Rows(DenseCodes(np.ascontiguousarray(codes.reshape(len(codes), -1))))
        if rows.numbers is None:
            return filled
        numbers = np.where(gaps[schema.encoder.is_binned].T, self.numbers[:, None], rows.numbers)
        return replace(filled, numbers=numbers.reshape(len(filled), numbers.shape[2]))

    def grown(self, old: Schema, new: Schema) -> Self:
        """Follow the missing code, in a schema with further categories."""
        added = new.encoder.n_values - old.encoder.n_values
        codes = self.codes + (self.codes == old.encoder.n_values[:, None]) * added[:, None]
        return replace(self, codes=codes.astype(new.encoder.dtype))

    def check_against(self, schema: Schema) -> None:
        """Refuse stand-ins that do not fit the columns."""
        encoder = schema.encoder
        require(
            self.codes.ndim == 2
            and self.codes.shape[:1] == self.fills_blanks.shape == self.fills_unknown.shape
            and self.fills_blanks.shape == encoder.n_values.shape
            and 0 < len(self) <= 1024
            and self.codes.dtype == encoder.dtype
            and (self.codes <= encoder.n_values[:, None]).all()
            and self.numbers.shape == (len(self), encoder.is_binned.sum()),
            "The stand-ins for blanks do not fit the columns.",
        )


def _strata(rows: Rows) -> Integers:
    if rows.target is None:
        return rows.classes
    levels = np.arange(1, _STRATA) / _STRATA
    edges = np.quantile(rows.target, levels, weights=rows.frequencies, method="inverted_cdf")
    return np.searchsorted(edges, rows.target)


def _quantiles(schema: Schema, shares: Floats, orders: list[Integers], levels: Floats) -> Integers:
    """Give each column's codes at its (columns, any) levels, for all the columns in one search."""
    first_code, order = schema.encoder.first_code, np.concatenate(orders)
    ends = np.cumsum(shares[order + np.repeat(first_code[:-1], np.diff(first_code))])
    # Column j's shares run from j to j + 1. The nudge settles ties, whatever the rounding.
    return np.asarray(order[np.searchsorted(ends, levels + np.arange(len(levels))[:, None] + 1e-7)])


def _expects_new_values(schema: Schema, shares: Floats, n_rows: float) -> Booleans:
    """Flag the columns in which the fit has already learned what an unknown value means."""
    lone = np.add.reduceat(shares * (shares * n_rows < 1.5), schema.encoder.first_code[:-1])
    is_open = (schema.encoder.n_values > _MANY_VALUES) & (lone > _LONE_SHARE)
    is_pooled = [isinstance(c, CategoricalColumn) and c.pooled for c in schema.columns]
    return np.asarray((is_open & ~schema.encoder.is_binned) | is_pooled)
