"""Weigh the parts' held-out scores for the least loss, which also calibrates their sum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from interplay.base.blending import best_weights
from interplay.base.part import Part
from interplay.base.predictor import Predictor
from interplay.combined.sample import Sample
from interplay.losses import Loss, class_scores
from interplay.runtime.arrays import Array, Floats

_LEAST_WEIGHT = 0.03  # Of the total. A part with less costs more to run and read than it gives.


class ScalablePart(Part, Protocol):
    """A part that can take its weights in the blend."""

    def scaled(self, weights: Floats) -> Self:
        """Give the part times one weight, or one for each of its member's scores."""


@dataclass(frozen=True)
class Member:
    """What one learner offers the blend.

    Attributes
    ----------
    parts, intercept
        Together, they give its (outputs,) scores.
    held_out
        The (scores, outputs, rows) that it gives the sample's first rows, unseen. Counts offer a
        score for each order, and other learners one.
    usual_weights
        What each of those scores tends to get.
    by_fold
        The (folds, outputs, rows) scores of each fold's own model, for another to start from.
    coverage
        For a part that learned from more than the sample, its share of the table's rows.
    """

    parts: Mapping[str, ScalablePart]
    intercept: Floats
    held_out: Array
    usual_weights: tuple[float, ...]
    by_fold: Array = field(default_factory=lambda: np.empty(0))
    coverage: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def constant(cls, sample: Sample, intercept: Floats | None = None) -> Self:
        """Give every row the same scores, by default the best such."""
        intercept = sample.base_scores if intercept is None else intercept
        by_fold = np.broadcast_to(intercept[:, None], (sample.n_folds, len(intercept), len(sample)))
        return cls({}, intercept, by_fold[:1], (1.0,), by_fold)

    def loss(self, sample: Sample) -> float:
        """Give the mean held-out loss of its first scores."""
        return sample.loss.mean(self.held_out[0])


@dataclass(frozen=True)
class Blend:
    """The members' parts, scaled, and their (outputs, rows) `held_out` sum."""

    parts: dict[str, Any]
    intercept: Floats
    held_out: Floats

    @classmethod
    def of(cls, members: Sequence[Member], loss: Loss) -> Self:
        """Blend on the first rows of the sample, which the loss is of."""
        scores = np.concatenate([member.held_out[:, :, : len(loss.weights)] for member in members])
        usual = np.concatenate([member.usual_weights for member in members])
        noise = min(loss.dispersion(loss.at(own), 0) for own in scores)
        weights = _sparse_weights(scores, usual, loss.reweighted(loss.weights / noise))
        ends = np.cumsum([len(member.usual_weights) for member in members])
        intercept = np.zeros(len(loss.target))
        totals: dict[tuple[str, ScalablePart], Floats] = {}
        for member, own in zip(members, np.split(weights, ends[:-1]), strict=True):
            intercept += own.sum() * member.intercept
            for named in member.parts.items():  # One member may build on another's parts.
                totals[named] = totals.get(named, 0) + own
        parts: dict[str, Part] = {}
        for (name, part), own in totals.items():
            if own.any():
                parts = joined(parts, {name: part.scaled(own)})
        return cls(parts, intercept, np.tensordot(weights, scores, 1))

    def rescaled(self, scale: float, shift: Floats) -> Self:
        """Give the blend whose scores are this one's times a scale, plus a shift."""
        parts = {name: part.scaled(np.array(scale)) for name, part in self.parts.items()}
        return type(self)(
            parts, self.intercept * scale + shift, self.held_out * scale + shift[:, None]
        )

    def head(self, n_rows: int) -> Self:
        """Keep the held-out scores of the first rows."""
        return type(self)(self.parts, self.intercept, self.held_out[:, :n_rows])

    def predictor(self, sample: Sample) -> Predictor:
        """Put the parts together under the sample's schema."""
        schema = sample.schema
        intercept = class_scores(self.intercept) if schema.classes else self.intercept
        return Predictor(schema, sample.loss.link, intercept, self.parts, sample.shares)


def joined(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Gather two sets of parts, adding up the tables that have one name."""
    shared = {name: part.plus(second[name]) for name, part in first.items() if name in second}
    return {**first, **second, **shared}


def _sparse_weights(scores: Array, usual: Floats, loss: Loss) -> Floats:
    """Do as `best_weights`, but give nothing to the scores that earn next to nothing."""
    weights = best_weights(scores, usual, loss)
    is_kept = weights >= _LEAST_WEIGHT * weights.sum()
    if weights[~is_kept].any():
        weights[is_kept] = best_weights(scores[is_kept], usual[is_kept], loss)
    return np.where(is_kept, weights, 0.0)
