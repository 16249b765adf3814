"""The counting part of the default model: AnDE of orders 0, 1 and 2, from one set of tables."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax

from interplay.ande.counts.structure import Structure
from interplay.ande.counts.tally import Tally, demand_of
from interplay.ande.extensions.information import rank_columns
from interplay.ande.scoring.estimates import Estimates, Smoothing
from interplay.ande.scoring.scorer import Scorer
from interplay.combined.screening import running_class_totals
from interplay.encoding.codes import Codes
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.cuts import Binning, entropy_gaps
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import require
from interplay.runtime.records import Record

_BINNING = Binning("mdl", min_bins=3)
_SMOOTHING = Smoothing("hierarchical", m=8.0, missing_is_value=True)
_MAX_PARENTS = 12
_MAX_ESTIMATES = 1 << 21
_BYTES_PER_ESTIMATE = 32
_MEMORY_SHARE = 0.75  # The rest is for the grids.
# Counts can be sure and wrong; no single order may say that a class is less likely than this.
_LOWEST_LOG_PROBABILITY = -12.0


@dataclass(frozen=True, eq=False)
class Counted(Record):
    """A tally under coarse bins, each a run of the default model's fine ones."""

    fine: Schema
    tally: Tally

    @classmethod
    def fit(
        cls, rows: Rows, fine: Schema, budget: int, effort: float, threads: int
    ) -> tuple[Self, Integers]:
        """Count every row, and also give the columns in order of their information.

        `effort`, at most 1, scales down the number of parents when time is short.
        """
        columns = tuple(_coarsened(j, column, rows) for j, column in enumerate(fine.columns))
        schema = replace(fine, columns=columns, parents=None)
        coarse = rows.codes.recoded(fine.codes_in(schema), fine.encoder.first_code)
        rows = replace(rows, codes=coarse)
        demand, n_columns = demand_of(rows, schema, budget), len(columns)
        tally = Tally.of(rows, schema, Structure.naive(n_columns), demand, threads)
        ranked = rank_columns(tally.counts, demand.sizes)
        limit = effort * min(_MAX_ESTIMATES, _MEMORY_SHARE * budget / _BYTES_PER_ESTIMATE)
        if parents := _choose_parents(ranked, demand.sizes, demand.n_classes, limit):
            structure = Structure.over(
                n_columns, np.array(parents), min(2, len(parents)), None, None
            )
            tally = Tally.of(rows, replace(schema, parents=parents), structure, demand, threads)
        return cls(fine, tally), ranked

    @property
    def order(self) -> int:
        """The highest order counted."""
        return self.tally.structure.order

    @cached_property
    def scorer(self) -> Scorer:
        """Scores rows of coarse codes."""
        estimates = Estimates(self.tally.counts, self.tally.schema.encoder.n_values, _SMOOTHING)
        return Scorer(estimates, self.order)

    def coarsen(self, codes: Codes) -> Codes:
        """Turn fine codes into those of the tally."""
        return codes.recoded(self._coarse_codes, self.fine.encoder.first_code)

    def log_probabilities(self, rows: Rows, order: int, threads: int) -> Floats:
        """Give one order's (rows, classes) log-probabilities for rows of coarse codes."""
        scores = log_softmax(self.scorer.log_scores(rows, threads, order), axis=1)
        return np.asarray(scores.clip(_LOWEST_LOG_PROBABILITY))

    def scores(self, rows: Rows, weights: Floats, threads: int) -> Floats:
        """Add up the orders' log-probabilities, with a weight for each."""
        scores = np.zeros((len(rows), len(self.fine.classes)))
        for order in np.flatnonzero(weights).tolist():
            scores += weights[order] * self.log_probabilities(rows, order, threads)
        return scores

    def check(self) -> None:
        """Refuse a tally that does not belong to the fine schema."""
        fine, coarse = self.fine, self.tally.schema
        require(
            np.array_equal(fine.encoder.is_binned, coarse.encoder.is_binned)
            and fine.grown_like(coarse) is fine
            and self.tally.moments is None,
            "The counts do not fit the schema.",
        )

    @cached_property
    def _coarse_codes(self) -> Array:
        return self.fine.codes_in(self.tally.schema)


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
