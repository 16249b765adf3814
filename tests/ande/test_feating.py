import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from interplay import AnDEClassifier, FeatingClassifier, InputError


@parametrize_with_checks(
    [FeatingClassifier(AnDEClassifier(0)), FeatingClassifier(LogisticRegression())]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_votes_are_those_of_models_fitted_on_each_value():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (200, 3)), rng.integers(0, 2, 200)
    votes = np.zeros(200)
    for column in X.T:
        for value in range(3):
            rows = column == value
            votes[rows] += LogisticRegression().fit(X[rows], y[rows]).predict(X[rows])
    found = FeatingClassifier(LogisticRegression()).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found[:, 1], votes / 3)


def test_numbers_get_one_cut_and_missing_its_own_branch():
    X = np.array([0.5, 1.5, 2.5, 3.5, 10.5, 11.5, 12.5, np.nan, np.nan])[:, None]
    model = FeatingClassifier(DummyClassifier()).fit(X, list("aaaabbbcc"))
    assert model.predict([[6.9], [7.1], [np.nan]]).tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(kernel="linear"),
        KNeighborsClassifier(1),
        AnDEClassifier(0),
        make_pipeline(make_column_transformer((OneHotEncoder(), ["a", "b", "c"])), SVC()),
    ],
)
@pytest.mark.filterwarnings("error")
def test_any_estimator_learns_a_parity_of_text_columns(estimator):
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (300, 3))
    X = pd.DataFrame(np.where(bits, "on", "off"), columns=list("abc"))
    X["noise"] = np.where(rng.random(300) < 0.2, np.nan, rng.random(300))
    y, weights = bits.sum(axis=1) % 2, rng.integers(0, 3, 300)
    assert FeatingClassifier(estimator, level=3).fit(X, y, weights).score(X, y) > 0.95


def test_too_many_trees_are_refused():
    with pytest.raises(InputError, match="trees"):
        FeatingClassifier(SVC(), level=5).fit(np.eye(60), np.arange(60) % 2)
