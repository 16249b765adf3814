"""Which rows a fit learns from: a sample, and for the main trees of a long table, all that fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.combined.blend import Member
from interplay.combined.large.booster import TableBooster, affordable_rows, warn_if_cramped
from interplay.combined.large.table import LoadedTable, Table
from interplay.combined.large.units import Holdout
from interplay.combined.learners.boosting import Booster, boost
from interplay.combined.learners.features import MAX_COLUMNS
from interplay.combined.limits import Limits
from interplay.combined.sample import MakeLoss, Sample
from interplay.combined.standardising import Scaling
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema

_MAX_SAMPLE_ROWS = 200_000
_LONG_SAMPLE_ROWS = 80_000  # Enough to choose features and to blend, if the trees see the rest.
_MAX_SAMPLE_SCORES = 3_000_000
_LEAST_SAMPLE_ROWS = 1000
_FEW_ROWS = 3000  # Up to here, five folds are worth their time.
_ROWS_PER_SECOND = 50_000  # How many the sample gets for each second of a time limit.


@dataclass(frozen=True)
class Training:
    """A sample that stands for `n_sampled` of `n_rows`, and perhaps the `table` of them all."""

    sample: Sample
    n_sampled: int
    n_rows: int
    table: Table | None = None
    holdout: Holdout | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        schema: Schema,
        make_loss: MakeLoss,
        limits: Limits,
        rng: np.random.Generator,
        table: Table | None,
    ) -> Self:
        """Draw from some rows, which are themselves a sample if a longer `table` is given."""
        limit, n_folds = _sample_limit(schema, limits), 5 if rows.evidence <= _FEW_ROWS else 3
        sample = Sample.draw(rows, schema, make_loss, limit, n_folds, rng)
        n_rows = round(rows.frequencies.sum()) if rows.has_whole_weights else len(rows)
        if table is not None:
            n_sampled, n_rows = len(rows) if len(sample) < limit else limit, table.n_rows
        elif len(sample) == limit and (loaded := LoadedTable.of(rows, schema)).n_rows > limit:
            n_sampled, table = limit, loaded
        else:
            return cls(sample, n_rows, n_rows)
        width = min(len(schema.columns), MAX_COLUMNS)
        if affordable_rows(table, width, sample.n_outputs, limits) <= len(sample):
            warn_if_cramped(table, width, sample.n_outputs, limits.memory)
            return cls(sample, n_sampled, n_rows)
        if len(sample) > _LONG_SAMPLE_ROWS:
            sample, n_sampled = sample.head(_LONG_SAMPLE_ROWS), _LONG_SAMPLE_ROWS
        holdout = Holdout.of(sample, table.keys_of(sample.rows), table.n_rows, table.is_grouped)
        return cls(holdout.sample, n_sampled, n_rows, table, holdout)

    def held_out(self, n_rows: int) -> Sample:
        """Give the rows to blend on: the first so many, or else those kept from the main trees."""
        return self.sample.head(n_rows if self.holdout is None else self.holdout.n_rows)

    def booster(self, limits: Limits, scaling: Scaling) -> Booster:
        """Give what boosts the main trees."""
        if self.table is None or self.holdout is None:
            return boost
        return TableBooster(self.table, self.holdout, scaling, limits.memory)

    def rows_seen(
        self, parts: Iterable[str], members: Sequence[Member], n_searched: int
    ) -> dict[str, int]:
        """Say how many rows each part learned from. Tables made of trees saw what those did."""
        coverage = {name: share for member in members for name, share in member.coverage.items()}
        coverage |= {
            table: coverage[trees]
            for table, trees in (("effects", "curve trees"), ("pairs", "pair trees"))
            if trees in coverage
        }
        seen = {name: round(share * self.n_rows) for name, share in coverage.items()}
        seen["counts"] = self.n_rows
        if n_searched < len(self.sample):
            seen["terms"] = n_searched
        return {name: seen.get(name, self.n_sampled) for name in parts}


def _sample_limit(schema: Schema, limits: Limits) -> int:
    affordable = min(
        _MAX_SAMPLE_ROWS,
        _MAX_SAMPLE_SCORES / max(1, len(schema.classes)),
        _ROWS_PER_SECOND * limits.deadline.remaining,
    )
    return max(_LEAST_SAMPLE_ROWS, int(affordable))
