"""Learn how large a number's errors tend to be, from the held-out ones."""

from dataclasses import replace

import numpy as np

from interplay.base.intervals import Intervals
from interplay.base.predictor import inverse_link
from interplay.combined.blend import Blend, Member
from interplay.combined.constraints import Constraints
from interplay.combined.learners.boosting import Schedule, boost
from interplay.combined.learners.features import Features
from interplay.combined.limits import Limits
from interplay.combined.sample import Sample
from interplay.losses import Poisson
from interplay.runtime.arrays import Floats

_ROWS_PER_KNOT, _MOST_KNOTS = 80, 16
_PRIOR_ROWS = 2.0  # Of the overall size, at each knot; enough that no scale is zero.
_LARGEST_SIZE = 6.0  # In scales. The trees should not chase one wild error.
_MOST_ERRORS = 999
_SCHEDULE = Schedule(
    3, rate=0.15, max_rounds=80, real_gain=2e-3, patience=0, refits=False, ridge=20.0
)


def fit_intervals(
    sample: Sample, blend: Blend, limits: Limits, rng: np.random.Generator
) -> tuple[Intervals, Floats]:
    """Fit the scale of the blend's held-out errors, and give each row's own too."""
    weights = sample.loss.weights.astype(float)
    assert sample.rows.target is not None
    predicted = inverse_link(sample.loss.link, blend.held_out)[0]
    errors = sample.rows.target - predicted
    knots, log_scales = _curve(predicted, np.abs(errors), weights)
    scales = np.exp(np.interp(predicted, knots, log_scales))
    sizes = Poisson((np.abs(errors) / scales).clip(max=_LARGEST_SIZE)[None], weights)
    of_sizes = replace(sample, loss=sizes)
    features = Features.of_columns(of_sizes, Constraints.none(sample.schema))
    level = Member.constant(of_sizes, np.zeros(1))
    trees = boost("trees", features, level, _SCHEDULE, limits, rng, halves=True)
    scales *= np.exp(trees.held_out[0, 0])
    lowest = 0.0 if sample.loss.link == "log" else -np.inf
    quantiles = _quantiles(errors / scales, weights)
    return Intervals(knots, log_scales, dict(trees.parts), quantiles, lowest), scales


def _curve(predicted: Floats, sizes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Give the mean prediction and the log mean size, in groups of about equal weight."""
    n_knots = int(np.clip(weights.sum() // _ROWS_PER_KNOT, 1, _MOST_KNOTS))
    levels = np.arange(1, n_knots) / n_knots
    edges = np.quantile(predicted, levels, weights=weights, method="inverted_cdf")
    groups = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    totals = np.bincount(groups, weights)
    overall = max(np.average(sizes, weights=weights), 1e-150)
    means = (np.bincount(groups, weights * sizes) + _PRIOR_ROWS * overall) / (totals + _PRIOR_ROWS)
    return np.bincount(groups, weights * predicted) / totals, np.log(means)


def _quantiles(errors: Floats, weights: Floats) -> Floats:
    """Give the sorted errors themselves, if they are few and of equal weight."""
    count = min(len(errors), _MOST_ERRORS)
    levels = np.arange(1, count + 1) / (count + 1)
    return np.asarray(np.quantile(errors, levels, weights=weights, method="inverted_cdf"))
