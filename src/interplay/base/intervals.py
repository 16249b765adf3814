"""Prediction intervals: quantiles of held-out errors, scaled by how large a row's tend to be."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from interplay.base.part import Part
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats
from interplay.runtime.errors import require

_BISECTIONS = 16


@dataclass(frozen=True, eq=False)
class Intervals:
    """A row's error is its scale times a draw from one distribution, that of `errors`.

    The logarithm of the scale is a curve in the prediction, plus the scores of some `parts`.

    Attributes
    ----------
    knots, log_scales
        The curve, which is straight between the knots and level beyond them.
    errors
        Sorted. Of n, the i-th from 1 is the quantile at i / (n + 1), as in conformal prediction.
    lowest
        The least possible target.
    """

    knots: Floats
    log_scales: Floats
    parts: Mapping[str, Part]
    errors: Floats
    lowest: float

    def scales(self, predicted: Floats, rows: Rows, schema: Schema, threads: int = 1) -> Floats:
        """Give the usual size of each row's error."""
        logs = np.interp(predicted, self.knots, self.log_scales)
        for part in self.parts.values():
            logs += part.scores(rows, schema, threads)[:, 0]
        return np.asarray(np.exp(logs))

    def bounds(self, predicted: Floats, scales: Floats, coverage: float) -> Floats:
        """Give (rows, 2) bounds that leave out as much on either side, and hold the prediction."""
        low, high = np.interp(_tails(coverage), self._levels, self.errors)
        bounds = predicted[:, None] + np.outer(scales, [min(low, 0), max(high, 0)])
        return np.asarray(bounds.clip(self.lowest))

    def mixed_bounds(self, predicted: Floats, scales: Floats, coverage: float) -> Floats:
        """Give the bounds of an even mixture of (copies, rows) predictions, by bisection."""
        centres, widths = predicted[:, :, None], scales[:, :, None]
        low = (centres + widths * self.errors[0]).min(axis=0)
        high = (centres + widths * self.errors[-1]).max(axis=0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = np.interp((middle - centres) / widths, self.errors, self._levels, 0, 1)
            is_low = below.mean(axis=0) < _tails(coverage)
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        means = predicted.mean(axis=0)
        bounds = np.column_stack([np.minimum(low[:, 0], means), np.maximum(high[:, 1], means)])
        return np.asarray(bounds.clip(self.lowest))

    @property
    def _levels(self) -> Floats:
        return np.arange(1, len(self.errors) + 1) / (len(self.errors) + 1)

    def check_against(self, schema: Schema) -> None:
        """Refuse intervals that no fit could have produced."""
        arrays = self.knots, self.log_scales, self.errors
        require(
            all(array.ndim == 1 and array.size and np.isfinite(array).all() for array in arrays)
            and self.knots.shape == self.log_scales.shape
            and (np.diff(self.errors) >= 0).all()
            and self.lowest < np.inf
            and not any(part.reads_numbers for part in self.parts.values()),
            "Malformed intervals.",
        )
        for part in self.parts.values():
            part.check_against(schema)


def _tails(coverage: float) -> Floats:
    return np.array([(1 - coverage) / 2, (1 + coverage) / 2])
