"""The few fitted numbers that turn AnDE's overconfident scores into honest probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from interplay.ande.scoring.orders import blend_orders, floored
from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Floats
from interplay.runtime.errors import require
from interplay.runtime.records import Record


@dataclass(frozen=True, eq=False)
class Calibration(Record):
    """Scores are a weighted sum of the classes' log prior and each order's log-probabilities.

    Attributes
    ----------
    order_weights
        For orders 0 to n.
    prior_weight
        It makes up for what the orders' weights take from the prior, so may be negative.
    floor
        No log-probability in the sum is lower. It is below zero.
    """

    order_weights: Floats
    prior_weight: float
    floor: float

    def scores(self, scorer: Scorer, rows: Rows, threads: int) -> Floats:
        """Give the (rows, classes) scores."""
        scores = blend_orders(scorer, rows, self.order_weights, self.floor, threads)
        return scores + self.prior_weight * log_prior(scorer, rows, self.floor)

    def staged_scores(
        self, scorer: Scorer, rows: Rows, stages: Iterator[Floats], threads: int
    ) -> Iterator[Floats]:
        """Calibrate a scorer's stages: the first stands for every order, the rest for the top."""
        weights, floor = self.order_weights, self.floor
        fixed = self.prior_weight * log_prior(scorer, rows, floor)
        yield fixed + weights.sum() * floored(next(stages), floor)
        for index, stage in enumerate(stages):
            if index == 0:
                fixed = fixed + blend_orders(scorer, rows, weights[: scorer.top], floor, threads)
            yield fixed + weights[scorer.top :].sum() * floored(stage, floor)

    def check(self) -> None:
        """Refuse weights that no fit could have produced."""
        weights = self.order_weights
        require(
            weights.ndim == 1
            and weights.dtype == float
            and np.isfinite([*weights, self.prior_weight, self.floor]).all()
            and self.floor < 0,
            "Malformed calibration.",
        )


def log_prior(scorer: Scorer, rows: Rows, floor: float) -> Floats:
    """Give naive Bayes with no columns, as (rows, classes); held-out rows leave the counts."""
    estimates = scorer.estimates
    totals = np.tile(estimates.counts.class_totals.astype(float), (len(rows), 1))
    if rows.removed is not None:
        totals[np.arange(len(rows)), rows.classes] -= rows.removed
    smoothed = totals.clip(0) + estimates.model.joint_strength[0] / estimates.n_classes
    return np.asarray(np.log(smoothed / smoothed.sum(axis=1, keepdims=True)).clip(floor))
