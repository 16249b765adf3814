"""Training rows to judge a choice by, each with a scorer that has not counted it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.dependence.folds import deal_folds
from interplay.encoding.rows import Rows

_FOLDS = 5
_HARMLESS_INFLATION = 1.5


@dataclass(frozen=True)
class HeldOut:
    """Leaves out one row at a time; or, if rows depend on each other, folds of whole units.

    Attributes
    ----------
    scorer
        It has counted all the `rows`.
    without
        Gives a like scorer, with some rows taken out of its counts.
    """

    scorer: Scorer
    rows: Rows
    without: Callable[[Rows], Scorer]
    rng: np.random.RandomState

    def parts(self, limit: int) -> Iterator[tuple[Scorer, Rows]]:
        """Give about `limit` rows in all. Their weights are in independent rows."""
        rows, units = self.rows, self.rows.units
        if units is None or not (units.are_wide or units.inflation > _HARMLESS_INFLATION):
            yield self.scorer, rows.held_out().sample(limit, self.rng)
            return
        folds = deal_folds(units.labels, rows.classes, _FOLDS, rows.weights)
        for fold in np.unique(folds):
            held = rows.take(np.flatnonzero(folds == fold))
            scored = replace(held, weights=held.frequencies / units.inflation)
            yield self.without(held), scored.sample(limit // _FOLDS, self.rng)

    def parts_as_new(self, limit: int) -> Iterator[tuple[Scorer, Rows]]:
        """Do as `parts`, but skip the values that would be unknown categories in a new row."""
        for scorer, rows in self.parts(limit):
            yield scorer, scorer.estimates.without_unseen_values(rows)
