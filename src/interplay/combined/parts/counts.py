"""AnDE of orders 0, 1 and 2, from one set of count tables."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from interplay.ande.counts.tally import Tally
from interplay.ande.formulas import CountsFormula
from interplay.ande.scoring.estimates import Estimates, Smoothing
from interplay.ande.scoring.orders import blend_orders
from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.vectors import Vector, look_up
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.errors import require
from interplay.runtime.records import Record


@dataclass(frozen=True, eq=False)
class BlendedCounts(Record):
    """Scores are a weighted sum of each order's log-probabilities, none below the `floor`.

    Attributes
    ----------
    tally
        Its bins are coarse, each a run of the model's fine ones.
    coarse_codes
        The tally's code for each of the model's, laid out by ``encoder.first_code``.
    m
        The weight of hierarchical smoothing, under which missing is a value.
    weights
        For orders 0, 1 and 2.
    """

    tally: Tally
    coarse_codes: Array
    m: float
    floor: float
    weights: Floats
    reads_numbers: ClassVar[bool] = False

    @cached_property
    def scorer(self) -> Scorer:
        """Scores rows of coarse codes."""
        smoothing = Smoothing("hierarchical", m=self.m, missing_is_value=True)
        estimates = Estimates(self.tally.counts, self.tally.schema.encoder.n_values, smoothing)
        return Scorer(estimates, self.tally.structure.order)

    def coarsen(self, rows: Rows, schema: Schema) -> Rows:
        """Turn rows under the model's schema into rows under the tally's."""
        codes = rows.codes.recoded(self.coarse_codes, schema.encoder.first_code)
        return replace(rows, codes=codes, numbers=None)

    def coarse_scores(self, coarse: Rows, threads: int) -> Floats:
        """Give the (rows, classes) scores of rows under the tally's schema."""
        return blend_orders(self.scorer, coarse, self.weights, self.floor, threads)

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, classes) scores."""
        return self.coarse_scores(self.coarsen(rows, schema), threads)

    def scaled(self, weights: Floats) -> Self:
        """Multiply the orders' weights by those of the blend."""
        return replace(self, weights=self.weights * weights)

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        codes = [
            look_up([cells.schema.part_of(self.coarse_codes, j)], code)
            for j, code in enumerate(cells.by_code)
        ]
        return CountsFormula(self.scorer, codes, cells).blended_orders(self.weights, self.floor)

    def check_against(self, schema: Schema) -> None:
        """Refuse a tally that does not belong to the schema."""
        coarse = self.tally.schema
        require(
            np.array_equal(schema.encoder.is_binned, coarse.encoder.is_binned)
            and schema.grown_like(coarse) is schema
            and self.tally.moments is None
            and self.coarse_codes.dtype == coarse.encoder.dtype
            and np.array_equal(self.coarse_codes, schema.codes_in(coarse)),
            "The counts do not fit the schema.",
        )
        require(
            self.weights.shape == (3,)
            and np.isfinite([*self.weights, self.m, self.floor]).all()
            and self.m > 0,
            "Malformed blend weights.",
        )
