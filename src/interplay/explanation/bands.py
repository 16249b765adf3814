"""Where labelled rows put a curve: a check on the model, range by range."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.explanation.shapes import Curve
from interplay.runtime.arrays import Array, Floats

_Z = 1.96
_MOST_RANGES = 12
_LEAST_ROWS = 20  # With fewer, a normal interval misleads.


@dataclass(frozen=True)
class Residuals:
    """Each row's target less its prediction, and the loss's hessian in the score there.

    `variances` are those of the errors, as the model states them or else as they came out.
    """

    errors: Floats
    hessians: Floats
    variances: Floats
    weights: Floats


@dataclass(frozen=True)
class Band:
    """A 95% interval at each level of a curve, or NaN where there are too few rows."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, curve: Curve, codes: Array, residuals: Residuals) -> Self:
        """Move each range of the curve by one Newton step on its rows, less that on all rows."""
        [levels] = curve.axes
        group_of = np.arange(len(levels.by_code))
        if levels.column.ordered:
            group_of[:-1] = levels.coarse_groups(_MOST_RANGES)
        rows, errors, hessians, variances = (
            np.bincount(group_of[codes], residuals.weights * own, len(group_of))
            for own in (1, residuals.errors, residuals.hessians, residuals.variances)
        )
        divisors = np.where((rows >= _LEAST_ROWS) & (hessians > 0), hessians, np.nan)
        steps = errors / divisors - errors.sum() / (hessians.sum() or 1)
        own = group_of[levels.first_codes]
        centres, widths = curve.values + steps[own], (_Z * np.sqrt(variances) / divisors)[own]
        return cls(centres - widths, centres + widths)
