"""Weigh the parts' held-out scores for the least loss, which also calibrates their sum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from interplay.base.blending import best_weights
from interplay.base.predictor import Part
from interplay.losses import Loss
from interplay.runtime.arrays import Array, Floats


class ScalablePart(Part, Protocol):
    """A part that can take its weights in the blend."""

    def scaled(self, weights: Floats) -> Self:
        """Give the part with one weight for each of its member's scores."""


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
    """

    parts: Mapping[str, ScalablePart]
    intercept: Floats
    held_out: Array
    usual_weights: tuple[float, ...]


@dataclass(frozen=True)
class Blend:
    """The members' parts, scaled, and their (outputs, rows) `held_out` sum."""

    parts: dict[str, Part]
    intercept: Floats
    held_out: Floats

    @classmethod
    def of(cls, members: Sequence[Member], loss: Loss) -> Self:
        """Blend on the first rows of the sample, which the loss is of."""
        scores = np.concatenate([member.held_out[:, :, : len(loss.weights)] for member in members])
        usual = np.concatenate([member.usual_weights for member in members])
        weights = best_weights(scores, usual, loss)
        ends = np.cumsum([len(member.usual_weights) for member in members])
        parts: dict[str, Part] = {}
        intercept = np.zeros(len(loss.target))
        for member, own in zip(members, np.split(weights, ends[:-1]), strict=True):
            parts |= {name: part.scaled(own) for name, part in member.parts.items()}
            intercept += own.sum() * member.intercept
        return cls(parts, intercept, np.tensordot(weights, scores, 1))
