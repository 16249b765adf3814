"""Rows that no table held, with which to probe a predictor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from interplay.base.predictor import Predictor
from interplay.encoding.codes import DenseCodes
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats


def draw_codes(predictor: Predictor, n_rows: int, rng: np.random.Generator) -> Array:
    """Draw (columns, rows) codes whose columns are independent, each spread as in training."""
    return codes_at(predictor, rng.random((len(predictor.schema.columns), n_rows)))


def codes_at(predictor: Predictor, ranks: Floats) -> Array:
    """Give each column's codes at its (columns, rows) quantiles of the training rows."""
    schema = predictor.schema
    codes = np.empty(ranks.shape, schema.encoder.dtype)
    for index, own in enumerate(ranks):
        ends = np.cumsum(schema.part_of(predictor.shares, index))
        codes[index] = np.searchsorted(ends, own * ends[-1])
    return codes


def with_centres(predictor: Predictor, codes: Array) -> Rows:
    """Make rows of (columns, rows) codes. A number is the centre of its bin."""
    numbers = predictor.schema.centres(codes) if predictor.reads_numbers else None
    return Rows(DenseCodes(codes), numbers=numbers)


def with_cells(schema: Schema, rows: Rows, donors: Rows, columns: Sequence[int]) -> Rows:
    """Take the cells of some columns from other rows."""
    is_taken = np.isin(np.arange(len(schema.columns)), columns)
    codes = DenseCodes(np.where(is_taken[:, None], donors.codes.dense(), rows.codes.dense()))
    if rows.numbers is None or donors.numbers is None:
        return replace(rows, codes=codes)
    numbers = np.where(is_taken[schema.encoder.is_binned], donors.numbers, rows.numbers)
    return replace(rows, codes=codes, numbers=numbers)
