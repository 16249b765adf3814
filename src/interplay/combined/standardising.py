"""Put a numeric target in units for which the defaults suit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.losses import Loss
from interplay.runtime.arrays import Floats
from interplay.runtime.errors import require

_LARGEST_TARGET = 1e15  # Once scaled. Its square must fit single precision.


@dataclass(frozen=True)
class Scaling:
    """From a table's numbers to those of the sample's loss. A count cannot be negative."""

    shift: float = 0.0
    scale: float = 1.0
    is_count: bool = False

    @classmethod
    def of(cls, loss: Loss) -> Self:
        """Give counts a mean of 1, and other numbers a mean of 0 and a variance of 1."""
        if loss.link == "log":
            return cls(scale=float(np.exp(loss.base_scores()[0])), is_count=True)
        return cls(float(loss.base_scores()[0]), float(np.sqrt(loss.prior_variance)))

    @property
    def to_scores(self) -> tuple[float, Floats]:
        """The factor and the shift that take scores back to the table's units."""
        return (
            (1.0, np.log([self.scale])) if self.is_count else (self.scale, np.array([self.shift]))
        )

    def of_target(self, target: Floats) -> Floats:
        """Scale some numbers, refusing any that the sample gave no reason to expect."""
        scaled = (target - self.shift) / self.scale
        require(
            not self.is_count or target.min() >= 0,
            f"The Poisson loss needs a y that is never negative; it has {target.min():g}.",
        )
        farthest = np.abs(scaled).argmax()
        require(
            abs(scaled[farthest]) < _LARGEST_TARGET,
            f"One target, {target[farthest]:g}, is out of all proportion to the rest. Check it.",
        )
        return scaled
