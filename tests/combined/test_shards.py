"""The pieces of boosting on every row, against slow twins."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from interplay.combined.large import statistics
from interplay.combined.large.shards import HELD_OUT, LocalShards, Shard, gathered, map_all
from interplay.combined.large.steps import Forest, Job, Stepper
from interplay.combined.learners.dealing import Dealer
from interplay.combined.learners.statistics import PRIOR_ROWS
from interplay.combined.learners.tree_kernels import FeatureTable, RoundPlan
from interplay.losses import class_outputs, log_loss
from tests.oracles import trees as oracle

seeds = st.integers(0, 2**32 - 1)
IS_ORDERED, N_KEYS, DEPTH = np.array([True, False, True]), 12, 2


def random_shard(rng, n_rows, n_classes=2):
    target = class_outputs(rng.integers(n_classes, size=n_rows), n_classes).astype(np.float32)
    return Shard(
        bins=rng.integers(0, 4, (3, n_rows), np.uint8),
        keys=rng.integers(0, N_KEYS, (1, n_rows), np.uint8),
        folds=rng.integers(0, HELD_OUT + 1, n_rows, np.uint8),
        target=target,
        weights=rng.random(n_rows, np.float32) + 0.1,
        scores=rng.standard_normal(target.shape, np.float32),
    )


def stepper_over(shards, rng):
    free = np.zeros(3, int), np.arange(3), np.zeros((0, 0), bool)
    table = FeatureTable(np.empty((3, 0), np.uint8), np.full(3, 4), IS_ORDERED, *free)
    loss, none = log_loss(shards[0].target, shards[0].weights), np.zeros((0, DEPTH), np.int32)
    dealer, held = Dealer(table, loss.target[:, :0], DEPTH, 32, rng), LocalShards(list(shards), 1)
    job = Job(table, loss.family, RoundPlan(0.5, 1.0, 1e12, 0.0), 3, dealer.nothing, none, none)
    return Stepper(held, job, dealer, rng), held


def leaves_of(shard, forest):
    trees = zip(forest.splits, forest.cuts, strict=True)
    return [np.array([oracle.leaf(row, IS_ORDERED, *own) for row in shard.bins.T]) for own in trees]


def slow_values(shard, forest, weights):
    target, scores, values = shard.target, shard.scores.astype(float), []
    classes = target[0] if len(target) == 1 else target.argmax(axis=0)
    for leaves in leaves_of(shard, forest):
        pairs = zip(*oracle.derivatives(scores, classes, weights), strict=True)
        steps = [
            [oracle.newton_step(leaves, *pair, 1.0, leaf, DEPTH) for leaf in range(2**DEPTH)]
            for pair in pairs
        ]
        values.append(0.5 * np.clip(steps, -4, 4))
        scores += values[-1][:, leaves]
    return values


@given(seeds, st.sampled_from([2, 4]), st.booleans())
def test_leaves_are_the_mean_of_what_each_shard_would_fit(seed, n_classes, spares):
    rng = np.random.default_rng(seed)
    shards = [random_shard(rng, n_rows, n_classes) for n_rows in (30, 50, 20)]
    stepper, held = stepper_over(shards, rng)
    splits, cuts = rng.integers(0, 3, (2, 5, DEPTH), np.int32)
    forest = stepper.settle(Forest(splits, cuts, None), spares_held_out=spares)
    weights = [own.weights * ((own.folds != HELD_OUT) | (not spares)) for own in shards]
    each = [slow_values(own, forest, w) for own, w in zip(shards, weights, strict=True)]
    expected = np.average(each, axis=0, weights=[own.sum() for own in weights])
    np.testing.assert_allclose(forest.values, expected, atol=1e-4)
    for old, new in zip(shards, map_all(held, lambda shard, _: shard), strict=True):
        added = [own[:, at] for own, at in zip(expected, leaves_of(old, forest), strict=True)]
        np.testing.assert_allclose(new.scores, old.scores + sum(added), atol=1e-3)


@given(seeds)
def test_the_labels_of_held_out_rows_shape_no_tree(seed):
    shards = [random_shard(np.random.default_rng([seed, i]), 60) for i in range(2)]
    flipped = [replace(own, target=abs(own.target - (own.folds == HELD_OUT))) for own in shards]
    forests = (
        stepper_over(own, np.random.default_rng(0))[0].advance(2, 3) for own in (shards, flipped)
    )
    for ours, theirs in zip(*forests, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@given(seeds)
def test_a_statistics_bins_rise_with_the_mean_of_the_other_folds(seed):
    rng = np.random.default_rng(seed)
    shards = [random_shard(rng, 150) for _ in range(3)]
    table = statistics._binned(sum(statistics._sums(own, [(0, N_KEYS)])[0] for own in shards))
    whole = Shard.joined(*shards)
    weights = whole.weights.astype(float) * (whole.folds != HELD_OUT)
    prior = np.average(whole.target[0], weights=weights)

    def mean(fold, key):
        own = weights * (whole.folds != fold) * (whole.keys[0] == key)
        return (own @ whole.target[0] + PRIOR_ROWS * prior) / (own.sum() + PRIOR_ROWS)

    means = [mean(fold, key) for fold, key in zip(whole.folds, whole.keys[0], strict=True)]
    bins = statistics._filled(whole, {1: table}).bins[1].astype(int)
    assert (np.diff(bins[np.argsort(means)]) >= 0).all()
    assert len(set(table[HELD_OUT])) == pytest.approx(N_KEYS, abs=2)


@given(seeds, st.lists(st.integers(0, 40), max_size=12))
def test_gathering_keeps_each_shards_pieces_in_order(seed, sizes):
    rng = np.random.default_rng(seed)
    batches, empty = [[random_shard(rng, n) for _ in range(2)] for n in sizes], random_shard(rng, 0)
    for index, shard in enumerate(gathered(batches, empty, 2)):
        expected = np.hstack([empty.bins, *(pieces[index].bins for pieces in batches)])
        np.testing.assert_array_equal(shard.bins, expected)
