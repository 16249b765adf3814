"""Find pairs of categorical columns whose joint values foretell a residual."""

from itertools import combinations

import numpy as np

from interplay.combined.learners.features import Feature, bin_shares, main_outputs, standardised
from interplay.combined.learners.statistics import TargetStatistic
from interplay.combined.parts.derived import Cross, pair_keys
from interplay.combined.sample import Sample
from interplay.losses import Point
from interplay.runtime.arrays import Array, Integers

_MOST_COLUMNS = 12
_MOST_CROSSES = 6
_TRIAL_ROWS = 20_000
_LEAST_CELLS = 24  # The trees can cut out fewer by themselves.
_LEAST_Z = 3.0
_PRIOR_ROWS = 3.0


def crossed_features(sample: Sample, point: Point, ranked: list[int]) -> list[Feature]:
    """Give target statistics of the best pairs among the first of some columns."""
    schema = sample.schema
    columns = sorted(
        [index for index in ranked if not schema.columns[index].ordered][:_MOST_COLUMNS]
    )
    residual, hessian = standardised(point, sample, _TRIAL_ROWS)
    codes = dict(zip(columns, sample.rows.codes.dense(np.array(columns, int)), strict=True))
    scores = {}
    for a, b in combinations(columns, 2):
        if schema.columns[a].n_values * schema.columns[b].n_values >= _LEAST_CELLS:
            keys = pair_keys(codes[a][:_TRIAL_ROWS], codes[b][:_TRIAL_ROWS])
            scores[a, b] = _agreement(np.unique(keys, return_inverse=True)[1], residual, hessian)
    features = []
    for a, b in sorted(scores, key=lambda pair: -round(scores[pair], 6))[:_MOST_CROSSES]:
        if scores[a, b] > _LEAST_Z:
            known, keys = np.unique(pair_keys(codes[a], codes[b]), return_inverse=True)
            for output in main_outputs(sample):
                statistic = TargetStatistic.of(sample, output, keys, len(known))
                bins = statistic.key_bins
                shares = bin_shares(bins[keys], sample, int(bins.max()) + 1)
                cross = Cross((a, b), known, bins[:-1], int(bins[-1]), shares)
                features.append(Feature(a, cross, statistic=statistic))
    return features


def _agreement(keys: Integers, residual: Array, hessian: Array) -> float:
    """Give the z-score of the products of the residuals of different rows with one key."""
    total = variance = 0.0
    for own, weights in zip(residual.astype(float), hessian, strict=True):
        sums, squares, fourths = (np.bincount(keys, v) for v in (own, own**2, (own**2) ** 2))
        scales = 1 / (np.bincount(keys, weights) + _PRIOR_ROWS * weights.mean())
        total += scales @ (sums**2 - squares)
        variance += 2 * scales**2 @ (squares**2 - fourths)
    return float(total / np.sqrt(max(variance, 1e-12)))
