import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from interplay import Schema
from interplay.base.blending import best_weights
from interplay.combined.blend import Blend
from interplay.combined.constraints import Constraints
from interplay.combined.learners import additive
from interplay.combined.learners.dealing import Dealer
from interplay.combined.learners.residual import with_terms
from interplay.combined.learners.tree_kernels import FeatureTable, RoundPlan, Scratch, boost_trees
from interplay.combined.sample import Sample
from interplay.encoding.conditions import BooleanInputs
from interplay.encoding.dependence.units import find_units
from interplay.encoding.rows import Rows
from interplay.encoding.targets import Examples
from interplay.losses import class_outputs, log_loss
from interplay.runtime.budgets import Deadline
from interplay.spectral.model import TermModel, Terms
from interplay.spectral.terms import Term
from tests.oracles import trees as oracle

seeds = st.integers(0, 2**32 - 1)
WHOLE_TABLE = RoundPlan(rate=0.5, ridge=1.0, n_drawn=1e12, noise=0.0)


def boost_once(seed, n_classes, depth, revisits=0):
    rng, n_outputs = np.random.default_rng(seed), 1 if n_classes == 2 else n_classes
    bins, is_ordered = rng.integers(0, 4, (5, 90), np.uint8), rng.random(5) < 0.5
    classes, weights = rng.integers(0, n_classes, 70, np.int32), rng.random(70, np.float32)
    before = rng.standard_normal((n_outputs, 90), np.float32)
    after, (features, cuts) = before.copy(), np.zeros((2, 1, depth), np.int32)
    values = np.zeros((1, n_outputs, 2**depth), np.float32)
    loss = log_loss(class_outputs(classes, n_classes), weights)
    free = np.zeros(5, int), np.zeros(5, int), np.zeros((0, 0), bool)
    table = FeatureTable(bins, np.full(5, 4), is_ordered, *free)
    draws = Dealer(table, loss.target, depth, max_cuts=32, rng=rng, revisits=revisits).deal(1)
    data = table, loss.family, loss.target, weights, after, WHOLE_TABLE
    boost_trees(*data, draws, Scratch.of(table, loss.target, depth, 5), features, cuts, values)

    def leaves(features, cuts):
        return np.array([oracle.leaf(row, is_ordered, features, cuts) for row in bins.T])

    residual, hessian = oracle.derivatives(before[:, :70], classes, weights)
    return leaves, list(features[0]), list(cuts[0]), values[0], residual, hessian, after - before


@given(seeds, st.sampled_from([2, 3, 6]), st.integers(1, 4))
def test_a_tree_takes_shrunken_newton_steps_and_scores_held_out_rows(seed, n_classes, depth):
    leaves, features, cuts, values, residual, hessian, added = boost_once(seed, n_classes, depth)
    own = leaves(features, cuts)
    steps = [
        [oracle.newton_step(own[:70], *pair, 1.0, leaf, depth) for leaf in range(2**depth)]
        for pair in zip(residual, hessian, strict=True)
    ]
    np.testing.assert_allclose(values, 0.5 * np.clip(steps, -4, 4), atol=1e-4)
    np.testing.assert_allclose(added, values[:, own], atol=1e-5)


@given(seeds, st.sampled_from([2, 3]), st.sampled_from([0, 1, 4]))
def test_each_split_is_the_best_given_those_before(seed, n_classes, revisits):
    """After revisits, only the last split still has all those that it was chosen beside."""
    leaves, features, cuts, _, residual, hessian, _ = boost_once(seed, n_classes, 3, revisits)
    for level in range(2 if revisits else 0, 3):
        gains = {
            (f, c): oracle.gain(
                leaves([*features[:level], f], [*cuts[:level], c])[:70], residual, hessian, 1.0
            )
            for f in range(5)
            for c in range(4)
        }
        splitting = [g for (f, c), g in gains.items() if leaves([f], [c]).any()]
        assert gains[features[level], cuts[level]] == pytest.approx(max(splitting), rel=1e-3)


def test_the_blend_calibrates_a_good_part_and_drops_a_misleading_one():
    rng = np.random.default_rng(0)
    truth = np.c_[np.zeros(5000), rng.normal(0, 2, 5000)]
    classes = (rng.random(5000) < softmax(truth, axis=1)[:, 1]).astype(np.int32)
    scores = np.array([4 * truth[:, 1], rng.normal(size=5000) - truth[:, 1]])[:, None]
    weights = best_weights(scores, np.full(2, 0.5), log_loss(classes[None], np.ones(5000)))
    assert weights == pytest.approx([0.25, 0], abs=0.04)


def test_folding_single_inputs_into_the_effects_changes_no_score():
    X = np.random.default_rng(0).integers(0, 3, (200, 3))
    schema = Schema.infer(X, X[:, 0])
    inputs = BooleanInputs.for_learning(schema, schema.encode(X))
    single = Term("and", (4,), (4,), columns=(1,), weights=(1.0, 2.0, -3.0))
    joint = Term("xor", (0, 4), columns=(0, 1), weights=(0.5, 0.0, 0.0))
    model, rows = TermModel((single, joint), np.ones(3), np.zeros(2)), Rows(inputs.codes)
    blend = with_terms(Blend({}, np.zeros(3), np.zeros((3, 200))), model, inputs)
    assert blend.parts["terms"].model.terms == (joint,)
    np.testing.assert_allclose(
        blend.intercept + sum(part.scores(rows, schema, 1) for part in blend.parts.values()),
        Terms.of(model, inputs.conditions, schema).scores(rows, schema, 1),
    )


def test_a_sample_of_a_large_table_follows_the_weights():
    X, y = np.arange(4)[:, None], np.array([0, 0, 1, 1], np.int32)
    schema = Schema.infer(X, y)
    examples = Examples.read(X, y, [1e6, 2e6, 3e6, 4e6])
    rows = Rows(schema.encode(X), y, examples.weights, units=find_units(examples))
    sample = Sample.draw(rows, schema, log_loss, 1000, 3, np.random.default_rng(0))
    assert np.bincount(sample.rows.codes.dense()[0]).tolist() == [100, 200, 300, 400]
    assert np.ptp(np.bincount(sample.folds[sample.rows.classes == 0])) == 0


def test_leaving_out_the_commonest_cells_changes_no_effect(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.choice(3, (500, 90), p=[0.04, 0.9, 0.06])
    y = (X[:, :20].sum(axis=1) + rng.normal(size=500) > 20).astype(np.int32)
    schema = Schema.infer(X, y)
    sample = Sample.draw(Rows(schema.encode(X), y), schema, log_loss, 500, 3, rng)
    scores = []
    for threshold in (0.8, 1.0):
        monkeypatch.setattr(additive, "_THIN_SHARE", threshold)
        member = additive.fit_additive(sample, Constraints.none(schema), Deadline())[0]
        effects = member.parts["effects"].scores(sample.rows, schema, 1)
        scores.append(expit(member.intercept + effects))
    assert scores[0].std(axis=0).min() > 0.1
    np.testing.assert_allclose(*scores, atol=1e-3)
