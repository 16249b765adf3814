"""Weigh the parts' held-out scores for the least loss, which also calibrates their sum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.optimize import minimize

from interplay.base.predictor import Part
from interplay.losses import Loss
from interplay.runtime.arrays import Array, Floats

_STIFFNESS = 4.0  # Of the pull towards the usual weights, which matters only on small tables.
_SCALE_FREEDOM = 0.8  # The share of that pull from which the weights' common scale is spared.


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


def best_weights(scores: Array, usual: Floats, loss: Loss) -> Floats:
    """Give a weight of at least zero for each of some (any, outputs, rows) scores."""
    flat: Array = scores.reshape(len(scores), -1).astype(loss.dtype)

    def objective(weights: Floats) -> tuple[float, Floats]:
        point = loss.at((weights.astype(loss.dtype) @ flat).reshape(scores.shape[1:]))
        pull = _STIFFNESS * (weights - usual - _SCALE_FREEDOM * np.mean(weights - usual))
        return point.value + pull @ (weights - usual) / 2, pull - flat @ point.residual.ravel()

    bounds, options = [(0, None)] * len(usual), {"ftol": 1e-7}  # Near single precision.
    found = minimize(objective, usual, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x)
