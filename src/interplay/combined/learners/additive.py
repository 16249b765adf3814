"""Single columns' effects, all fitted together: a ridge regression on the codes.

Counting treats correlated columns as separate evidence, and search spends a round on each small
effect. This part is what keeps a table of many small additive effects from being lost on both.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression

from interplay.combined.blend import Member, ScalablePart
from interplay.combined.constraints import Constraints
from interplay.combined.learners.ridge import Design
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.slopes import Slopes
from interplay.combined.sample import Sample
from interplay.encoding.codes import Codes, SparseCodes
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats
from interplay.runtime.budgets import Deadline

_NUMBER_SCALE = 0.7  # A standard deviation weighs as much as this share of an indicator.
_THIN_SHARE = 0.8
_MOST_WAVES, _WAVES_IN_ALL = 6, 200
_USUAL_WEIGHT = 0.3


def fit_additive(sample: Sample, constraints: Constraints, deadline: Deadline) -> list[Member]:
    """Fit straight lines, and then curves if there are ordered columns to bend."""
    n_ordered = sum(column.ordered and column.n_values > 2 for column in sample.schema.columns)
    n_waves = 0 if sample.schema.sparse else min(_MOST_WAVES, _WAVES_IN_ALL // max(1, n_ordered))
    members = [_fit(sample, 0, constraints, deadline.share(0.5))]
    if n_ordered and n_waves:
        members.append(_fit(sample, n_waves, constraints, deadline))
    return [replace(m, usual_weights=(_USUAL_WEIGHT / len(members),)) for m in members]


def _fit(sample: Sample, n_waves: int, constraints: Constraints, deadline: Deadline) -> Member:
    """Give the mean of the folds' models. A number's straight lines go through no bins."""
    schema = sample.schema
    has_numbers = sample.rows.numbers is not None and schema.encoder.is_binned.any()
    is_raw = has_numbers and constraints.are_none and not (schema.classes or n_waves)
    slopes = _unit_slopes(sample) if is_raw else None
    basis, codes = _basis(schema, sample.shares, n_waves, has_lines=not is_raw), _thinned(sample)
    features = codes.indicators(schema.encoder.first_code) @ basis
    if slopes:
        lines = sparse.csr_array(slopes.addends(sample.rows, schema).astype(np.float32))
        features = sparse.hstack([lines, features], "csr")
    design = Design(features, sample)
    best = design.fit(deadline)
    coefficients, intercept = design.unfold(best)
    n_slopes, by_fold = design.n_features - basis.shape[1], design.scores(best)
    tables = np.asarray(basis @ coefficients[:, n_slopes:].T, float)
    intercept = (intercept - schema.at_zero(tables, codes)).reshape(sample.n_folds, -1).mean(axis=0)
    for index in np.flatnonzero(constraints.directions).tolist():
        moves = _make_monotone(tables, sample, index, constraints.directions[index] > 0)
        by_fold += moves.T[:, None, sample.rows.codes.dense(np.array([index]))[0]]
    table = tables.reshape(len(tables), sample.n_folds, -1).mean(axis=1)
    parts: dict[str, ScalablePart] = {"effects": Effects(table)}
    if slopes:
        parts["slopes"] = replace(
            slopes, slopes=slopes.slopes * coefficients[:, :n_slopes].mean(axis=0)
        )
    held_out = by_fold[sample.folds, :, np.arange(len(sample))].T[None]
    return Member(parts, intercept + sample.base_scores, held_out, (_USUAL_WEIGHT,), by_fold)


def _make_monotone(tables: Floats, sample: Sample, index: int, rises: bool) -> Floats:
    """Put an isotonic fit in place of each of one column's (codes, any) curves; give the change."""
    own, order = sample.schema.part_of(tables, index), sample.schema.columns[index].ascending
    before, weights = own.copy(), sample.schema.part_of(sample.shares, index)[order] + 1e-9
    for curve in own.T:
        curve[order] = isotonic_regression(curve[order], weights=weights, increasing=rises).x
    return own - before


def _unit_slopes(sample: Sample) -> Slopes:
    """Give the lines that standardise each binned column. They run half its range beyond it."""
    numbers, weights = sample.rows.numbers, sample.rows.frequencies
    assert numbers is not None
    known: Any = np.ma.masked_where(~(np.abs(numbers) < 1e150), numbers)  # Squares must be finite.
    lows, highs = known.min(axis=0).filled(0), known.max(axis=0).filled(0)
    centres = np.ma.filled(np.ma.average(known, axis=0, weights=weights), 0)
    spreads = np.sqrt(np.ma.filled(np.ma.average((known - centres) ** 2, 0, weights), 0))
    slopes = _NUMBER_SCALE / np.where(highs > lows, spreads + 1e-150, np.inf)
    columns, margins = np.flatnonzero(sample.schema.encoder.is_binned), (highs - lows) / 2
    return Slopes(columns, lows - margins, highs + margins, centres, slopes)


def _waves(column: Column, shares: Floats, n_waves: int) -> Iterator[Floats]:
    """Give cosines of a column's quantile, the faster ones smaller, for a ridge to smooth."""
    order = column.ascending
    quantiles = np.empty(len(shares))
    quantiles[order] = (np.cumsum(shares[order]) - shares[order] / 2) / shares.sum()
    for wave in range(1, 1 + min(n_waves, int(np.count_nonzero(shares)) - 2)):
        values = np.cos(np.pi * wave * quantiles) * _NUMBER_SCALE / wave
        yield values - np.average(values, weights=shares)


def _thinned(sample: Sample) -> Codes:
    """Leave out each column's commonest code, if most cells have it. Centring undoes the shift."""
    schema, codes, shares = sample.schema, sample.rows.codes, sample.shares
    if isinstance(codes, SparseCodes):
        return codes
    modes = np.array([schema.part_of(shares, j).argmax() for j in range(len(schema.columns))])
    is_thin = shares[schema.encoder.first_code[:-1] + modes].mean() > _THIN_SHARE
    return codes.sparse(modes) if is_thin else codes


def _basis(schema: Schema, shares: Floats, n_waves: int, has_lines: bool) -> Any:
    """Give the (codes, features) matrix: indicators of categories, and standardised numbers."""
    first_code, entries, n_features = schema.encoder.first_code, [], 0
    for index, column in enumerate(schema.columns):
        own = schema.part_of(shares, index)
        seen = np.flatnonzero(own)
        if len(seen) < 2:
            continue
        if len(seen) > 2 and column.ordered:
            curves = list(_waves(column, own[:-1], n_waves))
            if has_lines or not isinstance(column, NumericColumn):
                curves.append(_standardised(column, own[:-1], centred=not schema.sparse))
            for curve in curves:
                codes = first_code[index] + np.arange(len(curve))
                entries.append((codes, np.full(len(curve), n_features), curve))
                n_features += 1
        if isinstance(column, NumericColumn) and len(seen) > 2:
            seen = seen[seen == column.n_values]
        features = n_features + np.arange(len(seen))
        values = np.ones(len(seen))
        if len(seen) == 2:  # One feature does the work of two.
            features, values = features[[0, 0]], np.array([-1, 1]) / np.sqrt(2)
        entries.append((first_code[index] + seen, features, values))
        n_features += len(set(features.tolist()))
    rows, features, values = map(np.concatenate, zip(([0], [0], [0.0]), *entries, strict=True))
    return sparse.csr_array(
        (values.astype(np.float32), (rows, features)), (len(shares), n_features + 1)
    )


def _standardised(column: Column, shares: Floats, centred: bool) -> Floats:
    numbers = np.array(
        column.centres() if isinstance(column, NumericColumn) else column.values, float
    )
    numbers = np.nan_to_num(numbers) / 4
    numbers /= np.abs(numbers).max() or 1  # Squares must not overflow.
    numbers -= np.average(numbers, weights=shares)
    spread = np.sqrt(np.average(numbers**2, weights=shares))
    # A rare word is many deviations from its mean, but no stronger evidence for that.
    spread = spread if centred else max(spread, np.ptp(numbers) / 4)
    return np.asarray(_NUMBER_SCALE * numbers / (spread or 1))
