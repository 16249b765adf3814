"""Under `max_order`: boost trees that each use one column, and then trees that use a pair."""

from dataclasses import replace

import numpy as np

from interplay.combined.blend import Member
from interplay.combined.constraints import Constraints
from interplay.combined.learners.boosting import Booster, Schedule, boost
from interplay.combined.learners.features import Features, main_outputs
from interplay.combined.limits import Limits
from interplay.combined.sample import Sample
from interplay.interactions.screen.scan import rank_pairs
from interplay.runtime.arrays import Array, Booleans

_CURVES = Schedule(depth=3, rate=0.15, max_rounds=1000, feature_share=0.3, max_cuts=128)
_PAIRS = Schedule(depth=4, rate=0.1, max_rounds=2000, feature_share=0.5)
_SCAN_LEVELS = 8
# The scan is too coarse to rule a pair out, so the best so many are tried whatever they score.
_PAIRS_PER_COLUMN, _MOST_PAIRS = 2.5, 40
_SURE_SCORE = 3.0  # Seldom reached by chance. As many pairs again are tried if they reach it.


def fit_tables(
    sample: Sample,
    constraints: Constraints,
    limits: Limits,
    rng: np.random.Generator,
    booster: Booster = boost,
) -> list[Member]:
    """Boost curves; then, if the order allows, boost afresh with the pairs that they miss.

    Curves that were fitted first have taken up part of each interaction, which pairs added on top
    of them undo poorly.
    """
    features, constant = Features.of_columns(sample, constraints), Member.constant(sample)
    own_limits = limits.share(time=1 if constraints.max_order == 1 else 0.4)
    curves = booster("curve trees", features, constant, _CURVES, own_limits, rng)
    if constraints.max_order == 1 or limits.deadline.expired:
        return [replace(curves, usual_weights=(0.7,))]
    coarse = features.coarse()
    coarse = replace(coarse, are_paired=_choose_pairs(coarse, curves, limits.threads))
    pairs = booster("pair trees", coarse, constant, _PAIRS, limits, rng)
    if pairs.loss(sample) >= curves.loss(sample):
        return [replace(curves, usual_weights=(0.7,))]
    return [replace(curves, usual_weights=(0.1,)), replace(pairs, usual_weights=(0.6,))]


def _choose_pairs(features: Features, curves: Member, threads: int) -> Booleans:
    """Flag the pairs of columns that the interaction scan finds strongest in the residual."""
    sample, are_paired = features.sample, features.are_paired.copy()
    levels: dict[int, Array] = {}
    for feature, bins in zip(features.features, features.bins, strict=True):
        if feature.column not in levels or feature.statistic:
            levels[feature.column] = _levels(bins, feature.is_ordered)
    if len(levels) < 2:
        return are_paired
    columns, codes = np.array(list(levels)), np.array(list(levels.values()))
    point, weights = sample.loss.at(curves.held_out[0]), sample.loss.weights.astype(float)
    n_pairs = min(_MOST_PAIRS, int(_PAIRS_PER_COLUMN * len(columns)))
    scores: dict[tuple[int, ...], float] = {}
    for residual in point.residual[main_outputs(sample)]:
        ranked = rank_pairs(codes, residual / weights, weights, top=2 * n_pairs, threads=threads)
        for pair, score in zip(map(tuple, columns[ranked.sets]), ranked.scores, strict=True):
            scores[pair] = max(score, scores.get(pair, 0))
    for rank, pair in enumerate(sorted(scores, key=lambda pair: -scores[pair])[: 2 * n_pairs]):
        are_paired[pair] = are_paired[pair[::-1]] = rank < n_pairs or scores[pair] > _SURE_SCORE
    return are_paired


def _levels(bins: Array, is_ordered: bool) -> Array:
    """Join an ordered feature's bins by quantile, or keep a category's commonest values."""
    if not is_ordered or bins.max() < _SCAN_LEVELS:
        return bins.clip(max=_SCAN_LEVELS - 1)
    counts = np.bincount(bins)
    levels = (np.cumsum(counts) - counts / 2) * _SCAN_LEVELS // len(bins)
    return np.asarray(levels.astype(np.uint8)[bins])
