"""Anytime classification, fitted weights, selection, sampled sets and Gaussian children."""

from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import check_grad, minimize
from scipy.special import softmax
from sklearn.base import clone

from interplay import AnDEClassifier, InputError
from interplay.ande.extensions.maplmg import negative_log_posterior
from interplay.ande.extensions.selection import selection_errors
from tests.ande.tables import Table
from tests.oracles.ande import gaussian_density


def xor_table(n_rows=600, n_columns=6):
    X = np.random.default_rng(0).integers(0, 2, (n_rows, n_columns))
    return X, X[:, 2] ^ X[:, 4]


@pytest.mark.parametrize(("seed", "n"), list(product(range(4), range(4))))
def test_stages_run_from_naive_bayes_to_the_full_model(seed, n):
    X, y, weights = Table.random(seed).part(slice(None))
    model = AnDEClassifier(n, min_parent_count=3).fit(X, y, weights)
    stages, naive = list(model.staged_predict_proba(X)), AnDEClassifier(0).fit(X, y, weights)
    assert_allclose(stages[0], naive.predict_proba(X), atol=1e-12)
    assert_allclose(stages[-1], model.predict_proba(X), atol=1e-12)
    assert_allclose(model.predict_proba(X, time_limit=0), stages[0], atol=1e-12)
    assert_allclose(model.predict_proba(X, time_limit=1000), stages[-1], atol=1e-12)


def test_the_most_useful_parent_set_comes_first():
    X, y = xor_table()
    stages = list(AnDEClassifier(2).fit(X, y).staged_predict_proba(X))
    assert len(stages) == 1 + 15
    assert (stages[0].argmax(axis=1) == y).mean() < 0.6
    assert stages[1][np.arange(len(y)), y].min() > 0.99


def test_leave_one_out_refuses_rows_that_were_not_counted():
    X, y = xor_table()
    with pytest.raises(InputError, match="never in its training data"):
        AnDEClassifier().fit(X, y).loo_predict_proba(X[:5], 1 - y[:5])


def test_maplmg_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    right = rng.random((30, 5))
    data = right, right + rng.random((30, 5)), rng.random(30)
    parts = [lambda x, part=part: negative_log_posterior(x, *data)[part] for part in (0, 1)]
    assert check_grad(*parts, rng.normal(size=5)) < 1e-5


def test_maplmg_weights_maximise_the_held_out_posterior():
    rng = np.random.default_rng(1)
    X = rng.integers(0, 2, (60, 3))
    table = Table(X.astype(float), X[:, 0] ^ X[:, 1] ^ (rng.random(60) < 0.1), None, [2] * 3, 2)

    def joints(oracle, row):
        return np.array([oracle.scores(dict(enumerate(row)), [parent]) for parent in range(3)])

    held_out = np.array(
        [joints(table.oracle().without(t), row) for t, row in enumerate(table.rows)]
    )

    def loss(logits):
        mixed = softmax(logits) @ held_out
        return (
            -np.log(mixed[np.arange(60), table.y] / mixed.sum(1)).sum()
            - np.log(softmax(logits)).sum()
        )

    weights = softmax(minimize(loss, np.zeros(3)).x)
    expected = np.array([weights @ joints(table.oracle(), row) for row in table.rows])
    found = AnDEClassifier(weighting="maplmg").fit(X, table.y).predict_proba(X)
    assert weights[2] < 0.1
    assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("n", [0, 1, 2])
def test_selection_scores_each_candidate_as_a_model_of_its_own(n):
    X, y = xor_table(200, 5)
    model, ranked = AnDEClassifier(n).fit(X, y), np.array([3, 2, 4, 0, 1])
    rows = model._read_counted(X, y, None).held_out()
    needs, errors = selection_errors(model._averaged.scorer, ranked, rows, threads=1)
    for (step, r), c in product(enumerate(needs), range(1, 6)):
        if r > c:
            assert errors[step, c - 1] == np.inf
            continue
        kept = X[:, ranked[:c]]
        schema = AnDEClassifier().fit(kept, y).schema_
        schema = type(schema)(schema.columns, schema.classes, tuple(range(r)) or None, named=False)
        held_out = AnDEClassifier(n, schema=schema).fit(kept, y).loo_predict_proba(kept, y)
        assert errors[step, c - 1] == pytest.approx(((held_out - np.eye(2)[y]) ** 2).sum())


def test_selection_drops_copies_that_mislead_naive_bayes():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 2000)
    strong, weak = y ^ (rng.random(2000) < 0.1), y ^ (rng.random(2000) < 0.3)
    X = np.c_[strong, np.tile(weak, (8, 1)).T]
    assert AnDEClassifier(0).fit(X, y).score(X, y) < 0.75
    assert AnDEClassifier(0, select=True).fit(X, y).score(X, y) > 0.88


def test_a_sample_of_parent_sets_is_seeded_and_averaged():
    X, y = xor_table(80)
    model = AnDEClassifier(2, max_parent_sets=4).fit(X, y)
    oracle = Table(X.astype(float), y, None, [2] * 6, 2).oracle()
    sets = [tuple(chosen) for chosen in model._tally.counts.layout.structure.top_sets.tolist()]
    expected = sum(oracle.scores(dict(enumerate(X[0])), chosen) for chosen in sets)
    assert len(set(sets) & set(combinations(range(6), 2))) == 4
    assert_allclose(model.predict_proba(X)[0], expected / expected.sum())
    assert (clone(model).fit(X, y).predict_proba(X) == model.predict_proba(X)).all()
    assert (
        clone(model).set_params(random_state=1).fit(X, y).predict_proba(X) != model.predict_proba(X)
    ).any()


def mixed_table():
    rng = np.random.default_rng(0)
    y, group = rng.integers(0, 2, (2, 60))
    return np.c_[group, rng.normal(y ^ group, 0.5), rng.normal(0, 1 + y)], y


@pytest.mark.parametrize("n", [0, 1, 2])
def test_gaussian_children_match_the_formulas(n):
    X, y = mixed_table()
    model = AnDEClassifier(n, numeric="gaussian", min_parent_count=0).fit(X, y)
    codes = model.schema_.encode(X).dense().T
    oracle = Table(codes.astype(float), y, None, list(codes.max(axis=0) + 1), 2).oracle()
    for row in range(5):
        scores = np.zeros(2)
        for columns, label in product(combinations(range(3), n), range(2)):
            parents = {j: codes[row, j] for j in columns}
            context = (y == label) & (codes == codes[row])[:, columns].all(axis=1) if n else None
            score = oracle.joint(parents, label)
            score *= 1 if 0 in parents else oracle.conditional(0, codes[row, 0], parents, label)
            for j in (1, 2):
                score *= gaussian_density(X[row, j], X[:, j], y == label, context)
            scores[label] += score
        assert_allclose(model.predict_proba(X[[row]])[0], scores / scores.sum(), atol=1e-10)


def test_gaussian_leave_one_out_equals_refitting():
    X, y = mixed_table()
    X[::7, 1] = np.nan
    model = AnDEClassifier(numeric="gaussian").fit(X, y)
    held_out = model.loo_predict_proba(X, y)
    for row in range(10):
        refit = clone(model).set_params(schema=model.schema_).fit(X, y, np.arange(60) != row)
        assert_allclose(held_out[row], refit.predict_proba(X[[row]])[0], atol=1e-9)


def test_gaussians_ignore_units_constants_and_infinities():
    X, y = mixed_table()
    model = AnDEClassifier(numeric="gaussian")
    expected = model.fit(X, y).predict_proba(X)
    shifted = np.c_[X * [1, 1e-6, 1e3] + [0, 1, 1e9], np.full(60, 0.1)]
    assert_allclose(model.fit(shifted, y).predict_proba(shifted), expected, atol=1e-6)
    assert np.isfinite(model.predict_proba([[0, np.inf, -1e90, 5]])).all()


@pytest.mark.parametrize(("n", "weighting"), list(product(range(4), ["maplmg", "mutual_info"])))
def test_all_options_work_together(n, weighting):
    X, y = mixed_table()
    X = np.c_[X, X[:, 0], np.where(X[:, 1] > 1, np.nan, 1)]
    model = AnDEClassifier(
        n,
        smoothing="hierarchical",
        missing="value",
        weighting=weighting,
        subsumption=5,
        select=True,
        max_parents=4,
        max_parent_sets=3,
        combine="posterior",
        numeric="gaussian",
    ).fit(X, y)
    assert (model.loo_predict_proba(X, y).argmax(axis=1) == y).mean() > 0.6
    assert_allclose(list(model.staged_predict_proba(X))[-1], model.predict_proba(X), atol=1e-12)
