from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from interplay import InterplayClassifier, Schema
from interplay.combined import additive
from interplay.combined.additive import _log_loss
from interplay.combined.blend import blend
from interplay.combined.grid_kernels import RoundPlan, boost_grids
from interplay.combined.sample import Sample
from interplay.encoding.rows import Rows
from interplay.runtime.budgets import Deadline
from interplay.spectral.model import TermModel
from interplay.spectral.terms import Term
from tests.oracles import grids as oracle

seeds = st.integers(0, 2**32 - 1)
WHOLE_TABLE = RoundPlan(
    rate=0.5, ridge=1.0, row_share=1e9, max_rows=10**9, feature_share=1.0, noise=0.0
)


def boost_once(seed, n_classes, depth):
    rng, n_outputs = np.random.default_rng(seed), 1 if n_classes == 2 else n_classes
    bins, is_ordered = rng.integers(0, 4, (5, 90), np.uint8), rng.random(5) < 0.5
    classes, weights = rng.integers(0, n_classes, 70, np.int32), rng.random(70, np.float32)
    before = rng.standard_normal((n_outputs, 90), np.float32)
    after, (features, cuts) = before.copy(), np.zeros((2, 1, depth), np.int32)
    values = np.zeros((1, n_outputs, 2**depth), np.float32)
    data = bins, np.full(5, 4), is_ordered, classes, weights
    boost_grids(*data, after, WHOLE_TABLE, rng, features, cuts, values)

    def cells(features, cuts):
        return np.array([oracle.cell(row, is_ordered, features, cuts) for row in bins.T])

    slope, bend = oracle.derivatives(before[:, :70], classes, weights)
    return cells, list(features[0]), list(cuts[0]), values[0], slope, bend, after - before


@given(seeds, st.sampled_from([2, 3, 6]), st.integers(1, 4))
def test_a_grid_takes_shrunken_newton_steps_and_scores_held_out_rows(seed, n_classes, depth):
    cells, features, cuts, values, slope, bend, added = boost_once(seed, n_classes, depth)
    own = cells(features, cuts)
    steps = [
        [oracle.newton_step(own[:70], *pair, 1.0, cell, depth) for cell in range(2**depth)]
        for pair in zip(slope, bend, strict=True)
    ]
    np.testing.assert_allclose(values, 0.5 * np.clip(steps, -4, 4), atol=1e-4)
    np.testing.assert_allclose(added, values[:, own], atol=1e-5)


@given(seeds, st.sampled_from([2, 3]))
def test_each_condition_is_the_best_given_those_before(seed, n_classes):
    cells, features, cuts, _, slope, bend, _ = boost_once(seed, n_classes, 3)
    for level in range(3):
        gains = {
            (f, c): oracle.gain(
                cells([*features[:level], f], [*cuts[:level], c])[:70], slope, bend, 1.0
            )
            for f in range(5)
            for c in range(4)
        }
        splitting = [g for (f, c), g in gains.items() if cells([f], [c]).any()]
        assert gains[features[level], cuts[level]] == pytest.approx(max(splitting), rel=1e-3)


@given(seeds, st.integers(1, 5))
def test_the_log_loss_and_its_gradient(seed, n_classes):
    rng = np.random.default_rng(seed)
    scores = 5 * rng.standard_normal((3, n_classes, 37), np.float32)
    classes, weights = rng.integers(0, n_classes, 37, np.int32), rng.random((3, 37), np.float32)
    is_true = classes == np.arange(n_classes)[:, None]
    loss = -(log_softmax(scores.astype(float), axis=1) * is_true * weights[:, None]).sum()
    gradient = (softmax(scores, axis=1) - is_true) * weights[:, None]
    assert _log_loss(scores, classes, weights) == pytest.approx(loss, rel=1e-5, abs=1e-4)
    np.testing.assert_allclose(scores, gradient, atol=1e-5)


def test_the_blend_calibrates_a_good_part_and_drops_a_misleading_one():
    rng = np.random.default_rng(0)
    truth = np.c_[np.zeros(5000), rng.normal(0, 2, 5000)]
    classes = (rng.random(5000) < softmax(truth, axis=1)[:, 1]).astype(np.int32)
    sample = Sample(None, None, classes, np.ones(5000), np.ones(5000), None, 3, np.arange(2))
    weights = blend(
        np.array([4 * truth, -truth + rng.normal(size=truth.shape)]), np.full(2, 0.5), sample
    )
    assert weights == pytest.approx([0.25, 0], abs=0.04)


def test_folding_single_inputs_into_the_effects_changes_no_score():
    X = np.random.default_rng(0).integers(0, 3, (200, 3))
    searched = InterplayClassifier().fit(X, X[:, 0])._ensemble.searched
    single = Term("and", (4,), (4,), columns=(1,), weights=(1.0, 2.0, -3.0))
    joint = Term("xor", (0, 4), columns=(0, 1), weights=(0.5, 0.0, 0.0))
    before = replace(searched, terms=TermModel((single, joint), np.ones(3), np.zeros(2)))
    after, codes = before.with_singles_as_effects(), searched.schema.encode(X)
    assert after.terms.terms == (joint,)
    np.testing.assert_allclose(after.scores(codes, 1), before.scores(codes, 1))


def test_a_sample_of_a_large_table_follows_the_weights():
    X, y = np.arange(4)[:, None], np.array([0, 0, 1, 1], np.int32)
    schema = Schema.infer(X, y)
    rows = Rows(schema.encode(X), y, np.array([1e6, 2e6, 3e6, 4e6]))
    sample = Sample.draw(rows, schema, 1000, 3, np.random.default_rng(0))
    assert np.bincount(sample.codes.dense()[0]).tolist() == [100, 200, 300, 400]
    assert np.ptp(np.bincount(sample.folds[sample.classes == 0])) == 0


def test_leaving_out_the_commonest_cells_changes_no_effect(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.choice(3, (500, 90), p=[0.04, 0.9, 0.06])
    y = (X[:, :20].sum(axis=1) + rng.normal(size=500) > 20).astype(np.int32)
    schema = Schema.infer(X, y)
    sample = Sample.draw(Rows(schema.encode(X), y), schema, 500, 3, rng)
    shares, scores = schema.shares(sample.codes, None), []
    for threshold in (0.8, 1.0):
        monkeypatch.setattr(additive, "_THIN_SHARE", threshold)
        fitted, _ = additive.Additive.fit(sample, shares, (), Deadline())
        scores.append(softmax(fitted.scores(sample.codes, schema), axis=1))
    assert scores[0].std(axis=0).min() > 0.1
    np.testing.assert_allclose(*scores, atol=1e-3)
