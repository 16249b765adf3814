import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.speed.search_planted import planted
from interplay import (
    InputError,
    InterplayClassifier,
    InterplayWarning,
    SpectralClassifier,
    load,
    save,
)


@parametrize_with_checks([InterplayClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def customers(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "plan": rng.choice(["basic", "plus", "pro"], n_rows),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(45, 12, n_rows)),
            "calls": rng.poisson(1.5, n_rows).clip(max=6),
            "online": rng.random(n_rows) < 0.5,
        }
    )
    odds = 2 * ((X.plan == "basic") & X.online) - (X.age.fillna(45) - 45) / 12 + X.calls / 2 - 1.5
    return X, np.where(rng.random(n_rows) < expit(odds), "leaves", "stays"), expit(odds.to_numpy())


def held_out_loss(model, X, y, n_train):
    return log_loss(y[n_train:], model.fit(X[:n_train], y[:n_train]).predict_proba(X[n_train:]))


def test_probabilities_are_close_to_the_true_ones():
    X, y, chances = customers(6000)
    predicted = InterplayClassifier().fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 0]
    assert np.abs(predicted - chances[4000:]).mean() < 0.05


@pytest.mark.parametrize(("n_rows", "n_columns", "order"), [(2000, 30, 5), (400, 6, 3)])
def test_it_finds_a_noisy_parity(n_rows, n_columns, order):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 2, (n_rows + 5000, n_columns))
    y = X[:, 1 : order + 1].sum(axis=1) % 2 ^ (rng.random(len(X)) < 0.1)
    model = InterplayClassifier().fit(X[:n_rows], y[:n_rows])
    assert model.score(X[n_rows:], y[n_rows:]) >= 0.88


def test_identifiers_are_left_out_and_named():
    X, y, _ = customers(9000)
    tickets = np.random.default_rng(1).integers(0, 5000, len(X)).astype(str)
    with pytest.warns(InterplayWarning, match="Left out 'row', 'ticket'"):
        loss = held_out_loss(
            model := InterplayClassifier(), X.assign(row=X.index, ticket=tickets), y, 6000
        )
    assert model.left_out_ == ("row", "ticket")
    assert loss <= 1.02 * held_out_loss(InterplayClassifier(), X, y, 6000)


def test_the_common_values_of_a_useful_identifier_are_kept():
    rng = np.random.default_rng(0)
    shop = np.where(rng.random(6000) < 0.7, rng.integers(0, 20, 6000), rng.integers(20, 9000, 6000))
    y = rng.random(6000) < expit(rng.normal(0, 3, 9000)[shop])
    X, model = pd.DataFrame({"shop": shop.astype(str)}), InterplayClassifier()
    with pytest.warns(InterplayWarning, match="Pooled the rare values of 'shop'"):
        loss = held_out_loss(model, X, y, 4000)
    assert loss < 0.8 * log_loss(y, np.full(len(y), y.mean()))
    with warnings.catch_warnings(action="error"):
        model.predict(X[4000:])
        model.predict(X[:3] + "?")
    with pytest.warns(InterplayWarning, match=r"not seen in training.*'shop' \(2,000\)"):
        model.predict("0" + X[4000:])


def test_many_small_additive_effects_do_not_lose_to_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7000, 60)) + 0.5 * rng.normal(size=(7000, 1))
    y = rng.random(7000) < expit(X @ rng.normal(0, 0.2, 60))
    ours, theirs = (
        held_out_loss(m, X, y, 1500) for m in (InterplayClassifier(), LogisticRegression())
    )
    assert ours <= theirs * 1.002


def test_a_label_that_equals_a_column_is_near_certain():
    X = np.random.default_rng(0).integers(0, 2, (300, 5))
    chances = InterplayClassifier().fit(X, X[:, 2]).predict_proba(X)[:, 1]
    assert np.abs(chances - X[:, 2]).max() < 0.01


def test_order_threads_and_idle_columns_change_nothing():
    X, y, _ = customers(2500)
    expected = InterplayClassifier().fit(X, y).predict_proba(X)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = InterplayClassifier(n_jobs=2).fit(X.iloc[order], y[order])
    np.testing.assert_allclose(shuffled.predict_proba(X), expected, atol=1e-9)
    padded = X.assign(same="x", empty=np.nan)
    np.testing.assert_allclose(
        InterplayClassifier().fit(padded, y).predict_proba(padded), expected, atol=1e-6
    )


def test_one_class_is_certain_and_an_unknown_value_is_missing():
    X, y, _ = customers(200)
    assert (InterplayClassifier().fit(X, ["stays"] * 200).predict_proba(X) == 1).all()
    model = InterplayClassifier().fit(X, y)
    with pytest.warns(InterplayWarning, match=r"'plan' \(200\)"):
        unknown = model.predict_proba(X.assign(plan="gold"))
    np.testing.assert_array_equal(unknown, model.predict_proba(X.assign(plan=None)))


def test_sparse_words():
    X = sparse.random_array((1500, 3000), density=0.01, rng=0, format="lil")
    y = np.random.default_rng(0).integers(0, 3, 1500)
    X[np.arange(1500), y * 7] = 1
    X = (X.tocsr() > 0).astype(float)
    assert InterplayClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95


def test_2000_columns_give_finite_probabilities():
    X = np.random.default_rng(0).integers(0, 3, (150, 2000))
    probabilities = InterplayClassifier().fit(X, X[:, 9]).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == X[:, 9]).all()


def test_it_shrinks_to_its_budgets():
    X = np.random.default_rng(0).integers(0, 9, (3000, 20))
    y = (X[:, 0] + X[:, 1]) // 4
    assert len(pickle.dumps(InterplayClassifier().fit(X, y))) > 400_000
    assert len(pickle.dumps(InterplayClassifier(max_memory=400_000).fit(X, y))) < 400_000
    hurried = InterplayClassifier(time_limit=0).fit(X, y)
    assert "trees" not in hurried.predictor_.parts
    assert hurried.score(X, y) > 0.5


def clouds(n_rows, n_columns, n_classes):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    return 2 * rng.normal(size=(n_classes, n_columns))[y] + rng.normal(size=(n_rows, n_columns)), y


@pytest.mark.parametrize("shape", [(1500, 8, 150), (400, 1000, 2)])
def test_many_classes_or_columns_stay_within_max_memory(shape):
    X, y = clouds(*shape)
    model = InterplayClassifier(max_memory="1MB").fit(X[:-200], y[:-200])
    assert len(pickle.dumps(model)) < 1e6
    assert model.score(X[-200:], y[-200:]) > 0.6


def test_a_wide_table_in_a_hurry_gets_fewer_bins():
    model = InterplayClassifier(time_limit=0).fit(*clouds(400, 1000, 2))
    assert model.schema_.encoder.n_values.max() == 16


def test_a_model_that_cannot_shrink_enough_says_so():
    with pytest.warns(InterplayWarning, match="The model takes .*, over max_memory='50KiB'"):
        model = InterplayClassifier(max_memory="50KiB").fit(*clouds(600, 8, 150))
    assert len(pickle.dumps(model)) > 50 * 1024


@pytest.mark.filterwarnings("ignore:The model takes")
def test_the_memory_that_a_refusal_asks_for_is_enough():
    X = np.random.default_rng(0).integers(0, 9, (300, 200))
    with pytest.raises(InputError, match="over max_memory='1B'") as refusal:
        InterplayClassifier(max_memory=1).fit(X, X[:, 0] % 2)
    needed = re.findall("Use max_memory='(.*?)'", str(refusal.value))[0]
    assert InterplayClassifier(max_memory=needed).fit(X, X[:, 0] % 2).score(X, X[:, 0] % 2) > 0.9


def test_a_saved_model_predicts_the_same(tmp_path):
    X, y, _ = customers(500)
    save(model := InterplayClassifier().fit(X, y), tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("model", [InterplayClassifier(), SpectralClassifier()])
def test_a_noisy_parity_among_many_columns_is_found_when_nothing_else_is(model):
    X, y, inputs = planted(100, 4, seed=0, noise=0.2)
    assert model.fit(X, y).terms_[0].columns == inputs


@pytest.mark.parametrize("kind", ["all five", "survey", "by class", "lognormal"])
@pytest.mark.filterwarnings("ignore:Weights are frequencies")
def test_large_weights_do_not_pass_for_evidence(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5500, 5))
    y = X[:, 0] + rng.logistic(size=len(X)) > 2
    weights = {
        "all five": np.full(len(y), 5),
        "survey": rng.integers(500, 3000, len(y)),
        "by class": np.where(y, 3, 0.6),
        "lognormal": rng.lognormal(-0.5, 1, len(y)),
    }[kind]
    ours, linear = (
        log_loss(
            y[500:],
            model.fit(X[:500], y[:500], sample_weight=weights[:500]).predict_proba(X[500:]),
            sample_weight=weights[500:],
        )
        for model in (InterplayClassifier(), LogisticRegression())
    )
    assert ours < 1.08 * linear


def test_a_table_of_counts_is_learned_cell_by_cell():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 2, [0] * 4 + [1] * 4
    counts = [900, 200, 300, 950, 100, 800, 700, 50]
    chances = InterplayClassifier().fit(X, y, sample_weight=counts).predict_proba(X[:4])[:, 1]
    np.testing.assert_allclose(chances, [0.1, 0.8, 0.7, 0.05], atol=0.02)
