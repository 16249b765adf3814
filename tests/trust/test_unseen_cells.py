"""Cells that training never showed, and too little evidence."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import load_iris

from interplay import (
    AnDEClassifier,
    InterplayClassifier,
    InterplayRegressor,
    InterplayWarning,
    SpectralClassifier,
    SpectralRegressor,
    TANClassifier,
    explain,
)

CLASSIFIERS = [InterplayClassifier(), SpectralClassifier(), AnDEClassifier(), TANClassifier()]
MODELS = [*CLASSIFIERS, InterplayRegressor(), SpectralRegressor()]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def chance(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


def cities(share, n_rows=600):
    rng = np.random.default_rng(0)
    y = (rng.random(n_rows) < share).astype(int)
    return pd.DataFrame({"city": np.where(y, "Oslo", "Rome"), "age": rng.normal(size=n_rows)}), y


@each_model
@pytest.mark.parametrize("share", [0.5, 0.8])
def test_a_new_or_blank_city_gets_the_mean_over_the_known_ones(model, share):
    X, y = cities(share)
    new = pd.DataFrame({"city": ["Lima", None], "age": 0.0})
    assert chance(clone(model).fit(X, y), new) == pytest.approx(y.mean(), abs=0.04)


@pytest.mark.parametrize("model", [InterplayClassifier(), SpectralClassifier()], ids=repr)
def test_blanks_keep_what_training_showed_but_a_new_value_is_no_blank(model):
    X, y = cities(0.3)
    X["city"] = X.city.where(y == 0)
    X.loc[X.city.notna() & (X.age > 0), "city"] = "Bern"
    blank, new = chance(model.fit(X, y), pd.DataFrame({"city": [None, "Lima"], "age": 0.0}))
    assert blank > 0.95
    assert new == pytest.approx(y.mean(), abs=0.04)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_an_all_blank_row_gets_about_the_base_rates(model):
    X, y = load_iris(return_X_y=True)
    blank = np.full((1, 4), np.nan)
    assert clone(model).fit(X, y).predict_proba(blank)[0] == pytest.approx(1 / 3, abs=0.08)


@pytest.mark.parametrize("model", [*MODELS[:2], *MODELS[-2:]], ids=repr)
def test_half_of_an_xor_says_nothing_and_the_explanation_adds_up(model):
    X = np.random.default_rng(0).normal(size=(1500, 3))
    model = clone(model).fit(X, ((X[:, 0] > 0) ^ (X[:, 1] > 0)).astype(int))
    rows = np.array([[np.nan, 1, 0], [np.nan, -1, 0], [1, np.nan, 0], [1, 1, 0]])
    assert chance(model, rows)[:3] == pytest.approx(0.5, abs=0.06)
    found = explain(model, rows)
    total = found.base_values + found.values.sum(axis=1)
    np.testing.assert_allclose(
        softmax(total, 1)[:, 1] if total.ndim > 1 else total, chance(model, rows), atol=1e-9
    )
    if hasattr(model, "staged_predict"):
        *_, last = getattr(model, "staged_predict_proba", model.staged_predict)(rows)
        np.testing.assert_allclose(last[:, 1] if last.ndim > 1 else last, chance(model, rows))


def service_calls():
    rng = np.random.default_rng(0)
    X = np.c_[rng.choice([0, 1, 2, 3, 4, 5, 6, 9], 1500), rng.integers(0, 2, 1500)]
    return X, (rng.random(1500) < expit(X[:, 0] / 2 - 3)).astype(int)


@each_model
@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, np.uint8])
def test_a_new_count_takes_the_nearest_one_seen(model, form):
    X, y = service_calls()
    model = clone(model).fit(form(X), y)
    with pytest.warns(InterplayWarning, match="take the nearest seen"):
        new = chance(model, form(np.array([[10, 1], [200, 1], [7, 1], [8, 1]])))
    np.testing.assert_array_equal(
        new, chance(model, form(np.array([[9, 1], [9, 1], [6, 1], [9, 1]])))
    )


def test_declared_and_two_valued_columns_have_no_neighbours():
    model = AnDEClassifier(categorical={0: True}).fit(*service_calls())
    with pytest.warns(InterplayWarning, match="treated as missing, in 'x0' .*'x1'"):
        new = model.predict_proba([[10, 2]])
    np.testing.assert_array_equal(new, model.predict_proba([[np.nan, np.nan]]))


@pytest.mark.parametrize("n_rows", [8, 12])
def test_a_few_rows_of_noise_give_modest_probabilities(n_rows):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(n_rows + 300, 6)), rng.permutation(n_rows) % 2
        assert InterplayClassifier().fit(X[:n_rows], y).predict_proba(X).max() < 0.95
