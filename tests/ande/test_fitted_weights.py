"""Calibration, the geometric mean and learned weights."""

import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.metrics import log_loss

import interplay
from interplay import AnDEClassifier, InputError, InterplayWarning, Schema
from tests.ande.tables import Table

OPTIONS = [
    {"calibrate": True},
    {"calibrate": True, "combine": "geometric"},
    {"weighting": "learned"},
    {"weighting": "learned", "combine": "geometric"},
    {"weighting": "learned", "combine": "posterior", "calibrate": True},
]
every_option = pytest.mark.parametrize("options", OPTIONS, ids=lambda o: str(list(o.values())))


def echoes(n_rows, seed=0):
    """Eight noisy copies of one weak clue, which counting takes for independent evidence."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < 0.3).astype(int)
    clue = y ^ (rng.random(n_rows) < 0.3)
    return clue[:, None] ^ (rng.random((n_rows, 8)) < 0.2), y


def fit(table, n, **options):
    return AnDEClassifier(n, schema=table.schema, **options).fit(*table.part(slice(None)))


def part_of(model):
    return model.predictor_.parts["counts"]


def prior_of(oracle):
    return np.log([oracle.joint({}, y) for y in range(oracle.k)])


@pytest.mark.parametrize("n", [0, 1, 2])
@pytest.mark.parametrize("combine", ["joint", "geometric"])
def test_calibrated_probabilities_follow_the_formula(n, combine):
    table = Table.random(n)
    model, oracle = fit(table, n, combine=combine, calibrate=True), table.oracle(combine=combine)
    calibration = part_of(model).calibration
    for row, found in zip(table.rows[:4], model.predict_proba(table.X), strict=False):
        orders = np.log([oracle.predict(row, order) for order in range(n + 1)]).clip(-12)
        scores = calibration.order_weights @ orders + calibration.prior_weight * prior_of(oracle)
        assert_allclose(found, softmax(scores), atol=1e-10)


@pytest.mark.parametrize("n", [0, 1, 2])
@pytest.mark.parametrize("combine", ["joint", "geometric"])
def test_learned_weights_minimise_the_loss_of_refits_without_each_row(n, combine):
    rng = np.random.default_rng(n)
    X = rng.integers(0, 2, (30, 3)).astype(float)
    y = np.where(rng.random(30) < 0.8, X[:, 0] + X[:, 1], rng.integers(0, 3, 30)).astype(int)
    X[::7, 2] = np.nan
    table, sets = Table(X, y, rng.integers(1, 3, 30), [2] * 3, 3), list(combinations(range(3), n))
    oracle = table.oracle(combine=combine)
    refits = [oracle.without(index) for index in range(30)]
    priors, joints = np.array([*map(prior_of, refits)]), np.ones((30, len(sets), 3))
    is_eligible = np.zeros((30, len(sets)), bool)
    for index, (refit, row) in enumerate(zip(refits, table.rows, strict=True)):
        for place, columns in enumerate(sets):
            if all(row[j] is not None for j in columns):
                is_eligible[index, place] = True
                joints[index, place] = refit.scores(refit.cells(row), columns)

    def loss(point):
        weights = is_eligible * np.exp(point[2:])
        weights = (weights / weights.sum(axis=1, keepdims=True))[:, :, None]
        arithmetic, geometric = np.log((weights * joints).sum(1)), (weights * np.log(joints)).sum(1)
        evidence = (geometric if combine == "geometric" else arithmetic) - priors
        logs = log_softmax((1 + point[1]) * priors + np.exp(point[0]) * evidence, axis=1)
        return point @ point / 2 - table.weights @ logs[np.arange(30), y]

    model = fit(table, n, combine=combine, weighting="learned")
    part = part_of(model)
    sharpness, prior_weight = part.calibration.order_weights[-1], part.calibration.prior_weight
    log_weights = part.log_weights[-len(sets) :]
    found = np.append([np.log(sharpness), prior_weight + sharpness - 1], log_weights)
    assert loss(found) == pytest.approx(minimize(loss, 0 * found).fun, rel=1e-3)
    assert loss(found) < loss(0 * found) - 0.05

    oracle = replace(oracle, set_weights=dict(zip(sets, np.exp(log_weights), strict=True)))
    means = np.log([oracle.predict(row, n) for row in table.rows[:8]])
    expected = softmax(sharpness * means + prior_weight * prior_of(oracle), axis=1)
    assert_allclose(model.predict_proba(X[:8]), expected, atol=1e-10)


def test_the_geometric_mean_is_that_of_scikit_bayes():
    skbn = pytest.importorskip("skbn")
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (300, 4))
    y = (X[:, 0] + X[:, 1] * (rng.random(300) < 0.7)) % 3
    theirs = skbn.AnJE(n_dependence=2, categorical_features=[0, 1, 2, 3]).fit(X, y)
    ours = AnDEClassifier(2, combine="geometric", smoothing="laplace").fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-10)


@every_option
def test_overconfidence_is_cured(options):
    (X, y), (later, truth) = echoes(3000), echoes(3000, seed=1)
    plain, cured = (AnDEClassifier(**each).fit(X, y) for each in ({}, options))
    predicted = cured.predict_proba(later)[:, 1]
    assert log_loss(truth, predicted) < 0.97 * log_loss(truth, plain.predict_proba(later))
    is_high = predicted > np.median(predicted)
    assert predicted[is_high].mean() == pytest.approx(truth[is_high].mean(), abs=0.04)


@every_option
def test_memorising_earns_no_confidence(options):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 8, (1200, 6)), rng.integers(0, 2, 1200)
    model = AnDEClassifier(2, **options).fit(X[:600], y[:600])
    assert log_loss(y[600:], model.predict_proba(X[600:])) < 0.71


@every_option
def test_a_column_of_identifiers_does_not_upset_the_weights(options):
    X, y = echoes(2000)
    named = np.column_stack([X, np.arange(2000), np.arange(2000)[::-1]])
    losses = []
    for table in (X, named):
        model = AnDEClassifier(categorical="all", **options).fit(table[:1000], y[:1000])
        losses.append(log_loss(y[1000:], model.predict_proba(table[1000:])))
    assert losses[1] == pytest.approx(losses[0], rel=0.01)


@every_option
def test_groups_keep_memory_of_a_person_from_earning_confidence(options):
    rng = np.random.default_rng(0)
    people = np.arange(160).repeat(6)
    X, y = rng.integers(0, 6, (160, 6))[people], rng.integers(0, 2, 160)[people]
    X[:, 0] = rng.integers(0, 6, len(X))
    model = AnDEClassifier(**options).fit(X[:600], y[:600], groups=people[:600])
    assert log_loss(y[600:], model.predict_proba(X[600:])) < 0.78


@every_option
def test_counts_change_exactly_under_fixed_weights(options):
    X, y = echoes(400)
    model = AnDEClassifier(2, schema=Schema.infer(X, y), **options)
    shard = pickle.loads(pickle.dumps(model)).fit(X[300:], y[300:])
    before = model.fit(X[:200], y[:200]).predict_proba(X)
    with pytest.warns(InterplayWarning, match="stay as they were"):
        model.partial_fit(X[200:300], y[200:300]).merge(shard)
    whole = AnDEClassifier(2).fit(X, y)
    assert np.array_equal(part_of(model).tally.counts.dense, part_of(whole).tally.counts.dense)
    with pytest.warns(InterplayWarning):
        assert np.array_equal(model.forget(X[200:], y[200:]).predict_proba(X), before)
    with pytest.warns(InterplayWarning):
        with_new_class = model.partial_fit(X[:1], [2]).predict_proba(X)
    assert with_new_class[:, 2].mean() < 0.05


@every_option
def test_every_way_to_predict_agrees(options, tmp_path):
    X, y = echoes(200)
    model = AnDEClassifier(2, **options).fit(X[:, :5], y)
    X, expected = X[:, :5], model.predict_proba(X[:, :5])
    interplay.save(model, tmp_path / "model")
    assert np.array_equal(interplay.load(tmp_path / "model").predict_proba(X), expected)
    assert_allclose(list(model.staged_predict_proba(X))[-1], expected)
    assert_allclose(model.predict_proba(X, time_limit=60), expected)
    assert_allclose(model.predict_proba(sparse.csr_array(X)), expected)
    held_out = model.loo_predict_proba(X, y)[:1]
    explained = interplay.explain(model, X[:5])
    scores = explained.base_values + explained.values.sum(axis=1)
    assert_allclose(softmax(scores, axis=1), expected[:5])
    with pytest.warns(InterplayWarning):
        assert_allclose(model.forget(X[:1], y[:1]).predict_proba(X[:1]), held_out)


@every_option
def test_weights_act_as_repeated_rows(options):
    X, y = echoes(100)
    repeats = np.random.default_rng(0).integers(0, 4, 100)
    weighted = AnDEClassifier(**options).fit(X, y, repeats)
    repeated = AnDEClassifier(**options).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-3)


@every_option
@pytest.mark.parametrize(
    "others",
    [{"select": True}, {"numeric": "gaussian"}, {"subsumption": 2}, {"n": 4, "max_parents": 2}],
    ids=lambda others: next(iter(others)),
)
def test_they_combine_with_the_other_options(options, others):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 0] + X[:, 1] > 0
    X[rng.random(X.shape) < 0.05] = np.nan
    assert AnDEClassifier(**options, **others).fit(X, y).score(X, y) > 0.8


@every_option
@pytest.mark.parametrize(
    ("X", "y"),
    [([["a"]], [0]), ([["a"], ["b"]], [0, 1]), ([["a"]] * 3, [0, 1, 1]), ([["a"], ["b"]], [0, 0])],
)
def test_the_least_tables_give_probabilities(options, X, y):
    assert_allclose(AnDEClassifier(**options).fit(X, y).predict_proba(X).sum(axis=1), 1)


def test_calibrate_must_be_a_flag():
    with pytest.raises(InputError, match="calibrate must be True or False"):
        AnDEClassifier(calibrate="yes").fit(*echoes(20))
