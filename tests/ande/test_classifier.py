"""What users rely on: scikit-learn's conventions, awkward values, and clean failures."""

import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from interplay import AnDEClassifier, Discretizer, InputError, InterplayWarning, TANClassifier
from interplay.ande.scoring import products

rng = np.random.default_rng(0)
BITS = rng.integers(0, 2, (400, 4))
XOR = BITS[:, 0] ^ BITS[:, 1]


def fitted(X, y=XOR, n=1, **settings):
    return AnDEClassifier(n, **settings).fit(X, y).predict_proba(X)


@parametrize_with_checks(
    [
        AnDEClassifier(),
        AnDEClassifier(2, smoothing="hierarchical", weighting="mutual_info", subsumption=5),
        AnDEClassifier(numeric="gaussian", max_parents=3, select=True, weighting="maplmg"),
        TANClassifier(),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_finds_that_xor_needs_a_parent():
    pipeline = make_pipeline(Discretizer(), AnDEClassifier())
    search = GridSearchCV(pipeline, {"andeclassifier__n": [0, 1]}).fit(BITS, XOR)
    assert search.best_params_ == {"andeclassifier__n": 1}
    assert pickle.loads(pickle.dumps(search)).score(BITS, XOR) == 1


@pytest.mark.parametrize("recode", [BITS + 1, 5 - BITS, np.where(BITS, "a", "b"), BITS == 1])
def test_the_names_of_categories_do_not_matter(recode):
    assert_allclose(fitted(recode), fitted(BITS), atol=1e-12)


@pytest.mark.parametrize("filler", [np.nan, 7.0, 0.25])
@pytest.mark.parametrize("n", [0, 2, 5])
def test_an_empty_or_constant_column_has_no_effect(filler, n):
    assert_allclose(fitted(np.c_[np.full(400, filler), BITS], n=n), fitted(BITS, n=n), atol=1e-12)


@pytest.mark.parametrize("odd", [2, -1])
def test_an_unknown_code_is_missing(odd):
    model = AnDEClassifier().fit(BITS, XOR)
    with pytest.warns(InterplayWarning, match="'x0'"):
        found = model.predict_proba([[odd, 1, 0, 1]])
    assert_array_equal(found, model.predict_proba([[np.nan, 1, 0, 1]]))


def test_fractions_are_binned():
    X = rng.random((400, 1))
    assert AnDEClassifier().fit(X, X[:, 0] > 0.3).score(X, X[:, 0] > 0.3) == 1


@pytest.mark.parametrize("labels", [["a", "b"], [0, 2], [False, True], [-5, 10**12]])
def test_labels_come_back_as_given_and_pair_by_position(labels):
    y = pd.Series(np.array(labels)[XOR], index=rng.permutation(400))
    found = AnDEClassifier().fit(pd.DataFrame(BITS), y).predict(BITS)
    assert [repr(label) for label in found.tolist()] == [repr(label) for label in y.tolist()]


def test_one_class_has_probability_one():
    assert_array_equal(fitted(BITS, ["only"] * 400), np.ones((400, 1)))


def test_n_above_the_column_count_acts_as_that_count():
    assert_array_equal(fitted(BITS[:, :2], n=3), fitted(BITS[:, :2], n=2))
    assert_array_equal(fitted(BITS[:, :2], n=3).argmax(axis=1), XOR)


def test_a_label_equal_to_a_column_is_near_certain():
    assert fitted(BITS, BITS[:, 2]).max(axis=1).min() > 0.97


def test_two_thousand_columns_do_not_underflow():
    found = fitted(rng.integers(0, 3, (30, 2000)), XOR[:30])
    assert_allclose(found.sum(axis=1), 1)
    assert_array_equal(found.argmax(axis=1), XOR[:30])


def test_a_second_fit_leaves_nothing_of_the_first():
    model = AnDEClassifier().fit(pd.DataFrame({"a": ["x", "y"]}), ["p", "q"])
    model.predict(pd.DataFrame({"a": ["x"]}))
    assert_array_equal(model.fit(BITS, XOR).predict_proba(BITS), fitted(BITS))
    assert not hasattr(model, "feature_names_in_")


def test_settings_changed_after_fit_take_effect():
    model = AnDEClassifier().fit(BITS, XOR)
    model.predict(BITS)
    assert_array_equal(model.set_params(m=9).predict_proba(BITS), fitted(BITS, m=9))


def test_columns_in_another_order_are_refused():
    X = pd.DataFrame(BITS, columns=list("abcd"))
    with pytest.raises(ValueError, match="same order"):
        AnDEClassifier().fit(X, XOR).predict(X[list("bacd")])


@pytest.mark.parametrize(
    "setting",
    [
        {"n": -1},
        {"n": 1.5},
        {"m": 0},
        {"smoothing": "add-one"},
        {"max_memory": "lots"},
        {"max_bins": 1},
        {"n_jobs": 0},
        {"schema": "auto"},
    ],
)
def test_a_bad_setting_is_named_and_the_model_kept(setting):
    model = AnDEClassifier().fit(BITS, XOR)
    with pytest.raises(InputError, match=next(iter(setting))):
        model.set_params(**setting).fit(BITS[:9, :2], XOR[:9])
    assert_array_equal(model.set_params(**AnDEClassifier().get_params()).predict(BITS), XOR)


@pytest.mark.parametrize("n", [1, 2])
def test_threads_and_row_order_do_not_matter(n):
    X = np.c_[rng.integers(0, 3, (70_000, 8)), rng.integers(0, 40, (70_000, 2))].astype(np.uint8)
    y, order = (X[:, 0] + X[:, 9] // 20 + rng.integers(0, 2, 70_000)) % 3, rng.permutation(70_000)
    shuffled = AnDEClassifier(n, categorical="all", n_jobs=3).fit(X[order], y[order])
    assert_array_equal(shuffled.predict_proba(X), fitted(X, y, n, categorical="all"))


@pytest.mark.parametrize(("n", "shape"), [(2, (3000, 40)), (3, (50, 300))])
def test_a_refusal_names_settings_that_fit(n, shape):
    X, y = rng.integers(0, 8, shape), rng.integers(0, 4, shape[0])
    with pytest.raises(InputError, match="over max_memory='8MiB'") as refusal:
        AnDEClassifier(n, max_memory="8MiB").fit(X, y)
    size, parents = re.search(
        r"Use max_memory='(.+)', or max_parents=(\d+)", str(refusal.value)
    ).groups()
    assert (
        AnDEClassifier(n, max_memory="8MiB", max_parents=int(parents)).fit(X, y).score(X, y) > 0.3
    )
    if n == 2:
        assert AnDEClassifier(n, max_memory=size).fit(X, y).score(X[:50], y[:50]) > 0.3


def peak_bytes(model, X, y):
    tracemalloc.start()
    try:
        model.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_column_of_50_000_values_and_200_classes_fits_the_budget():
    codes = rng.integers(0, 50_000, 100_000)
    X = pd.DataFrame(
        {"word": codes.astype(str), "a": codes % 10, "b": rng.integers(0, 10, 100_000)}
    )
    model = AnDEClassifier(max_memory="64MiB")
    assert peak_bytes(model, X, codes % 200) < 64 * 2**20
    assert model.score(X[:500], codes[:500] % 200) == 1


def test_wide_sparse_input_stays_sparse_and_equals_dense():
    X = sparse.random_array((1500, 3000), density=0.003, rng=0, format="csr").ceil() * 2
    y = (X[:, :150].sum(axis=1) > 0).astype(int)
    model = AnDEClassifier(max_parents=4).fit(X[:99], y[:99])
    assert peak_bytes(model, X, y) < 1500 * 3000
    expected = AnDEClassifier(max_parents=4).fit(X.toarray(), y).predict_proba(X.toarray())
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    assert_allclose(model.predict_proba(X[:2]), expected[:2], atol=1e-9)


@pytest.mark.parametrize("m", [1e-300, 1e-12, 1])
@pytest.mark.parametrize("n_columns", [3, 40, 150, 400])
def test_products_never_underflow_on_the_least_likely_rows(monkeypatch, n_columns, m):
    X = np.repeat([[0], [1]], 50, axis=0) * np.ones(n_columns, int)
    torn = [np.arange(n_columns) % 2, np.arange(n_columns) > n_columns // 2]
    found = AnDEClassifier(0, m=m).fit(X, X[:, 0]).predict_proba(np.array(torn, int))
    monkeypatch.setattr(products, "can_multiply", lambda estimates, order: False)
    in_logs = AnDEClassifier(0, m=m).fit(X, X[:, 0]).predict_proba(np.array(torn, int))
    np.testing.assert_allclose(found, in_logs, atol=1e-9)
