"""Target statistics from every row, where the sample's would know little of a rare category."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from interplay.combined.large.shards import HELD_OUT, Shard, Shards, map_all
from interplay.combined.learners.features import Feature, bin_shares
from interplay.combined.learners.statistics import PRIOR_ROWS
from interplay.combined.parts.derived import Cross
from interplay.combined.sample import Sample
from interplay.runtime.arrays import Array, Floats

_BINS = 32


def with_statistics(
    features: Sequence[Feature], shards: Shards, sample: Sample
) -> tuple[Feature, ...]:
    """Fill in the shards' statistics, each row's from the other folds; give the final features."""
    statistics = {place: f.statistic for place, f in enumerate(features) if f.statistic}
    if not statistics:
        return tuple(features)
    shapes = [(own.output, features[place].n_keys) for place, own in statistics.items()]
    by_statistic = zip(*map_all(shards, _sums, shapes), strict=True)
    tables = dict(
        zip(statistics, (_binned(np.sum(own, axis=0)) for own in by_statistic), strict=True)
    )
    shards.update(_filled, tables)
    return tuple(
        _with_bins(feature, tables[place][HELD_OUT], sample) if place in tables else feature
        for place, feature in enumerate(features)
    )


def _sums(shard: Shard, shapes: list[tuple[int, int]]) -> list[Floats]:
    """Give each statistic's (2, folds, keys) sums of the target and of the weights."""
    found: list[Array] = []
    for keys, (output, n_keys) in zip(shard.keys, shapes, strict=True):
        cells, size = shard.folds.astype(np.int64) * n_keys + keys, (HELD_OUT + 1) * n_keys
        values = shard.weights * shard.target[output], shard.weights
        found.append(np.reshape([np.bincount(cells, own, size) for own in values], (2, -1, n_keys)))
    return found


def _binned(sums: Floats) -> Array:
    """Give the (folds, keys) bins of the shrunk means, cut so that they hold about equal weight."""
    sums[:, HELD_OUT] = 0
    totals, weights = sums.sum(axis=1, keepdims=True) - sums
    prior = totals[HELD_OUT].sum() / max(weights[HELD_OUT].sum(), 1e-300)
    means = (totals + PRIOR_ROWS * prior) / (weights + PRIOR_ROWS)
    # Each edge lies halfway between two keys, lest the folds' noise move a common key across it.
    distinct, inverse = np.unique(means[HELD_OUT], return_inverse=True)
    below = np.cumsum(np.bincount(inverse, weights[HELD_OUT] + 1e-9))
    gaps = np.unique(np.searchsorted(below, below[-1] * np.arange(1, _BINS) / _BINS))
    edges = (distinct[gaps] + distinct[(gaps + 1).clip(max=len(distinct) - 1)]) / 2
    return np.asarray(np.searchsorted(edges, means), np.uint8)


def _filled(shard: Shard, tables: dict[int, Array]) -> Shard:
    bins = shard.bins.copy()
    for keys, (place, table) in zip(shard.keys, tables.items(), strict=True):
        bins[place] = table[shard.folds, keys]
    return replace(shard, bins=bins, keys=shard.keys[:0].copy())


def _with_bins(feature: Feature, bins: Array, sample: Sample) -> Feature:
    if not isinstance(feature.form, Cross):
        return replace(feature, form=bins, statistic=None)
    shares = bin_shares(bins[feature.keys(sample.rows)], sample, int(bins.max()) + 1)
    cross = replace(feature.form, key_bins=bins[:-1], other_bin=int(bins[-1]), shares=shares)
    return replace(feature, form=cross, statistic=None)
