"""Learn the counting part: choose coarse bins and parents, and count every row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from interplay.ande.counts.structure import Structure
from interplay.ande.counts.tally import Tally, demand_of
from interplay.ande.extensions.information import rank_columns
from interplay.ande.scoring.orders import LOWEST_LOG_PROBABILITY, score_each_order
from interplay.combined.blend import Member
from interplay.combined.limits import Limits
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.sample import Sample
from interplay.combined.screening import running_class_totals
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.cuts import QUANTILE_BINS, Binning, entropy_gaps
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import output_scores
from interplay.runtime.arrays import Integers

# Some rows of the sample, counts that lack them, and those rows as they are to be scored.
_HeldOut: TypeAlias = tuple[Integers, BlendedCounts, Rows]

_BINNING = Binning("mdl", min_bins=3)
_SMOOTHING_ROWS = 8.0
_MAX_PARENTS = 12
_MAX_ESTIMATES = 1 << 21
_BYTES_PER_ESTIMATE = 32
_MEMORY_SHARE = 0.75  # The rest is for the trees.
_USUAL_WEIGHTS = (0.05, 0.05, 0.15)


def count_rows(rows: Rows, fine: Schema, limits: Limits) -> BlendedCounts:
    """Count every row, with the most informative columns as parents."""
    columns = tuple(_coarsened(j, column, rows) for j, column in enumerate(fine.columns))
    schema = replace(fine, columns=columns, parents=None)
    coarse_codes = fine.codes_in(schema)
    rows = replace(
        rows, codes=rows.codes.recoded(coarse_codes, fine.encoder.first_code), numbers=None
    )
    demand, n_columns = demand_of(rows, schema, limits.memory), len(columns)
    tally = Tally.of(rows, schema, Structure.naive(n_columns), demand, limits.threads)
    ranked = rank_columns(tally.counts, demand.sizes)
    limit = limits.effort * min(_MAX_ESTIMATES, _MEMORY_SHARE * limits.memory / _BYTES_PER_ESTIMATE)
    if parents := _choose_parents(ranked, demand.sizes, demand.n_classes, limit):
        structure = Structure.over(n_columns, np.array(parents), min(2, len(parents)), None, None)
        tally = Tally.of(rows, replace(schema, parents=parents), structure, demand, limits.threads)
    weights = np.ones(len(_USUAL_WEIGHTS))
    return BlendedCounts(
        tally, coarse_codes, _SMOOTHING_ROWS * rows.inflation, LOWEST_LOG_PROBABILITY, weights
    )


def leave_out(counts: BlendedCounts, rows: Rows, sample: Sample, limits: Limits) -> Member:
    """Score each row of the sample by each order, with its unit taken out of the counts.

    `rows` are all that were counted. A unit of equal rows can be taken out alone; wider ones go a
    fold at a time.
    """
    position = {label: y for y, label in enumerate(counts.tally.schema.classes)}
    present = np.array([position[label] for label in sample.schema.classes], np.int32)
    scored = counts.coarsen(sample.rows, sample.schema)
    scored = replace(scored, classes=present[scored.classes])
    parts: Iterable[_HeldOut]
    if rows.units is not None and rows.units.are_wide:
        counted = counts.coarsen(rows, sample.schema)
        parts = _without_folds(counts, counted, scored, sample.folds, limits)
    else:
        alone = Rows(scored.codes, scored.classes, removed=scored.frequencies)
        parts = [(np.arange(len(alone)), counts, alone)]
    scores = np.empty((len(_USUAL_WEIGHTS), len(scored), len(position)))
    for part, rest, held in parts:
        scores[:, part] = score_each_order(
            rest.scorer, held, len(scores) - 1, rest.floor, limits.threads
        )
    held_out = output_scores(scores[:, :, present]).transpose(0, 2, 1)
    return Member({"counts": counts}, np.zeros(sample.n_outputs), held_out, _USUAL_WEIGHTS)


def _without_folds(
    counts: BlendedCounts, rows: Rows, scored: Rows, folds: Integers, limits: Limits
) -> Iterator[_HeldOut]:
    assert rows.units is not None
    assert scored.units is not None
    for fold in np.unique(folds):
        part = np.flatnonzero(folds == fold)
        held, units = scored.take(part), scored.units.take(part)
        # A unit goes whole. Of a row that recurs, only the cases that are in this fold go.
        cases = np.bincount(units.labels, minlength=rows.units.labels.max() + 1)[rows.units.labels]
        shares = np.minimum(cases / rows.units.n_cases, 1)
        gone = replace(rows, weights=rows.frequencies * shares).take(np.flatnonzero(shares))
        tally = counts.tally.minus_rows(gone, limits.memory, limits.threads)
        yield part, replace(counts, tally=tally), Rows(held.codes)


def thinned(fine: Schema) -> Schema:
    """Keep a few evenly spaced edges of each column, where there are no rows to choose them by."""

    def thin(column: Column) -> Column:
        if not isinstance(column, NumericColumn):
            return column
        step = -(-column.n_values // QUANTILE_BINS)
        return replace(column, edges=column.edges[step - 1 :: step])

    return replace(fine, columns=tuple(map(thin, fine.columns)))


def _coarsened(index: int, column: Column, rows: Rows) -> Column:
    if not isinstance(column, NumericColumn) or column.n_values <= _BINNING.min_bins:
        return column
    totals = running_class_totals(rows.codes.dense(np.array([index]))[0], column.n_values, rows)
    return replace(column, edges=tuple(column.edges[gap] for gap in entropy_gaps(totals, _BINNING)))


def _choose_parents(ranked: Integers, sizes: Integers, k: int, limit: float) -> tuple[int, ...]:
    """Take the best columns as parents, passing over any that would need too many estimates."""
    parents: list[int] = []
    n_contexts, per_context = 1, int(sizes.sum()) * k
    for column in ranked[sizes[ranked] > 1][: 4 * _MAX_PARENTS].tolist():
        more = int(sizes[column]) * (1 + int(sizes[parents].sum()))
        if len(parents) < _MAX_PARENTS and (n_contexts + more) * per_context <= limit:
            parents.append(column)
            n_contexts += more
    return tuple(sorted(parents))
