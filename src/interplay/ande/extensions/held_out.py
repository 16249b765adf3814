"""Training rows to judge a choice by, each with a scorer that has not counted it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.rows import Rows


@dataclass(frozen=True)
class HeldOut:
    """Leaves out one row at a time, from a scorer that has counted all the `rows`."""

    scorer: Scorer
    rows: Rows
    rng: np.random.RandomState

    def parts(self, limit: int) -> Iterator[tuple[Scorer, Rows]]:
        """Give about `limit` rows in all."""
        yield self.scorer, self.rows.held_out().sample(limit, self.rng)
