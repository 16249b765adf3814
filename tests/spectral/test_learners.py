from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import hadamard
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from interplay import (
    Binarizer,
    InputError,
    InterplayWarning,
    SpectralClassifier,
    SpectralRegressor,
    inverse_walsh_transform,
    read_table,
    walsh_transform,
)
from interplay.cli.demo import tic_tac_toe
from interplay.encoding.conditions import BooleanInputs
from interplay.encoding.schema import Schema
from interplay.spectral.learn.beam import Beam, Residual
from interplay.spectral.learn.training import BoostSettings, Training

STRATEGIES = ["boost", "reweight", "threshold", "low_order"]


@parametrize_with_checks([SpectralClassifier(), SpectralRegressor(), Binarizer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def bits(n_rows, n_inputs, seed=0):
    return np.random.default_rng(seed).integers(0, 2, (n_rows, n_inputs))


def test_the_papers_settings_give_its_figure_1():
    X, y = bits(200, 6), np.random.default_rng(1).normal(size=200)
    settings = {"basis": "xor", "refit": False, "charge": 0, "method": "branch_and_bound"}
    model = SpectralRegressor(max_terms=5, **settings).fit(X, y)
    sets = [s for order in range(7) for s in combinations(range(6), order)]
    signs, fitted, taken = np.array([(-1.0) ** X[:, s].sum(axis=1) for s in sets]), 0, set()
    while len(taken) < 5:
        coefficients = signs @ (y - fitted) / 200
        taken.add(best := np.abs(coefficients).argmax())
        fitted = fitted + coefficients[best] * signs[best]
    np.testing.assert_allclose(model.predict(X), fitted, atol=1e-9)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_strategy_learns_and_its_last_stage_is_the_model(strategy, refit, n_classes):
    X = bits(500, 8)
    y = (X[:, 0] ^ X[:, 1]) * (1 + X[:, 2] * (n_classes - 2))
    model = SpectralClassifier(strategy=strategy, refit=refit, max_order=3, max_terms=6).fit(X, y)
    assert model.score(X, y) == 1
    assert len(model.terms_) <= 6
    stages = list(model.staged_predict_proba(X))
    assert len(stages) == len(model.terms_)
    np.testing.assert_allclose(stages[-1], model.predict_proba(X), atol=1e-9)


def test_a_rule_prints_in_the_tables_own_words():
    ages = np.tile([20.5, 40, 50, 70], 100)
    X = pd.DataFrame(
        {"age": ages, "smoker": np.repeat(["no", "yes"], 200), "noise": bits(400, 1)[:, 0]}
    )
    model = SpectralClassifier().fit(X, (X.age > 45) & (X.smoker == "yes"))
    assert str(model).splitlines()[-1].endswith("25.0%  age > 45 AND smoker = yes")
    assert model.terms_[0].columns == (0, 1)
    assert model.predict_proba(X).max(axis=1).min() > 0.95


def test_refitted_weights_are_those_of_ridge_logistic_regression():
    X = bits(400, 3)
    y = X.sum(axis=1) + np.random.default_rng(1).normal(size=400) > 1.5
    model = SpectralClassifier(strategy="low_order", max_order=1, ridge=2.0).fit(X, y)
    peer = LogisticRegression(C=0.5, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=3e-3)


@given(st.integers(0, 2**32 - 1))
def test_the_beam_finds_the_single_input_and_the_pair_that_gain_most(seed):
    rng = np.random.default_rng(seed)
    X, y = np.c_[bits(80, 3, seed), rng.normal(size=80)], rng.normal(size=80)
    schema = Schema.infer(X, max_bins=2)
    inputs = BooleanInputs.for_learning(schema, schema.encode(X))
    settings = BoostSettings("squared", max_order=2, charge=0, beam_width=50)
    training = Training(inputs, y[:, None], None, None, settings)
    residual = training.loss.target[0] - y.mean()

    def gain(holds):
        support = holds.mean()
        return (residual @ holds) ** 2 / (2 * (80 * support * (1 - support) + 1))

    sampled = Residual.sample(residual, np.ones(80), 80, np.zeros(80))
    found = training.design(Beam(training).propose(sampled, 1.0, 1.0, []))
    singles = training.inputs.matrix().toarray().T.astype(bool)
    pairs = [t for a, b in combinations(singles, 2) for t in (a ^ b, a & b, a & ~b, ~a & b, a | b)]
    assert max(map(gain, found)) == pytest.approx(max(map(gain, [*singles, *pairs])), rel=1e-6)


def test_it_finds_a_noisy_parity_and_stops():
    X = bits(2000, 30)
    y = X[:, [2, 9, 11, 20, 27]].sum(axis=1) % 2 ^ (np.random.default_rng(1).random(2000) < 0.1)
    assert [term.columns for term in SpectralClassifier().fit(X, y).terms_] == [(2, 9, 11, 20, 27)]


@pytest.mark.parametrize("seed", range(5))
def test_pure_noise_gets_at_most_one_term(seed):
    rng = np.random.default_rng(seed)
    X, y = np.c_[bits(500, 10, seed + 9), rng.normal(size=(500, 10))], rng.integers(0, 2, 500)
    assert len(SpectralClassifier().fit(X, y).terms_) <= 1


def test_tic_tac_toe():
    X, y = tic_tac_toe()
    is_test = np.arange(958) % 4 == 0
    model = SpectralClassifier(max_terms=20).fit(X.filter(~is_test), y[~is_test])
    assert (y == "x wins").sum() == 626
    assert model.score(X.filter(is_test), y[is_test]) >= 0.98


def test_sparse_rows_and_threads_give_the_dense_model():
    X = (np.random.default_rng(0).random((600, 40)) < 0.15).astype(float)
    y = (X[:, 3] + X[:, 7] + X[:, 30]) > 0
    expected = SpectralClassifier().fit(X, y).predict_proba(X)
    model = SpectralClassifier(n_jobs=2).fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(model.predict_proba(sparse.csr_array(X)), expected, atol=1e-3)


@pytest.mark.parametrize(
    "setting", [{"basis": "nand"}, {"max_terms": 0}, {"method": "decode"}, {"loss": "hinge"}]
)
def test_a_bad_setting_is_named_and_leaves_the_model(setting):
    X = bits(50, 3)
    model = SpectralClassifier().fit(X, X[:, 0])
    with pytest.raises(InputError, match=next(iter(setting))):
        model.set_params(**setting).fit(X, 1 - X[:, 0])
    assert model.score(X, X[:, 0]) == 1


def test_the_binarizer_keeps_missing_cells_out_and_sparse_input_sparse():
    X = pd.DataFrame({"n": [1.5, 2.5, np.nan, 9.5], "c": ["a", "b", "c", None], "same": 1})
    binarizer = Binarizer(max_thresholds=2, flag_missing=True).fit(X)
    names = ["n > 2", "n > 6", "n is missing", "c = a", "c = b", "c = c", "c is missing"]
    assert binarizer.get_feature_names_out().tolist() == names
    assert binarizer.transform(X)[2:].tolist() == [[0, 0, 1, 0, 0, 1, 0], [1, 1, 0, 0, 0, 0, 1]]
    assert Binarizer().fit_transform(sparse.eye_array(50)).nnz == 50


def test_input_counts_equal_the_papers_table_1(shared):
    counts = {"chess": 38, "german": 24, "heart": 20, "pima": 8, "spect": 22, "voting": 16}
    for name, count in (counts | {"wbc1": 9, "wbc2": 32, "wbc3": 30}).items():
        table = read_table(shared / "data" / "spectral" / f"{name}.arff")
        binarizer = Binarizer(max_thresholds=1, method="mdl", categorical=[])
        assert (
            binarizer.fit_transform(table.drop_columns("class"), table["class"]).shape[1] == count
        )


@pytest.mark.parametrize("n_inputs", [0, 1, 2, 3, 5, 10])
def test_the_walsh_transform_is_the_hadamard_product(n_inputs):
    values = np.random.default_rng(0).normal(size=2**n_inputs)
    expected = hadamard(2**n_inputs) @ values / 2**n_inputs
    np.testing.assert_allclose(walsh_transform(values), expected, atol=1e-12)


@pytest.mark.parametrize("n_inputs", [12, 17, 18, 23])
def test_a_long_transform_finds_planted_coefficients_and_inverts(n_inputs):
    indices = np.arange(2**n_inputs)
    planted = np.random.default_rng(0).choice(len(indices), 3, replace=False)
    values = sum(
        size * (1 - 2.0 * (np.bitwise_count(indices & s) & 1)) for size, s in enumerate(planted, 1)
    )
    coefficients = walsh_transform(values, n_jobs=2)
    assert (coefficients[planted].tolist(), np.count_nonzero(coefficients)) == ([1, 2, 3], 3)
    np.testing.assert_array_equal(inverse_walsh_transform(coefficients), values)


def test_a_term_on_a_row_number_is_pointed_out():
    X = pd.DataFrame({"row": range(200), "size": np.random.default_rng(0).random(200)})
    with pytest.warns(InterplayWarning, match="'row' looks like a row number"):
        SpectralRegressor().fit(X, np.sort(X["size"]))


def test_a_strong_trend_is_learned_from_twenty_rows():
    x = np.arange(20.0) / 2
    assert SpectralRegressor().fit(x[:, None], x).score(x[:, None] + 0.1, x + 0.1) > 0.9


def test_a_target_with_most_of_the_variance_is_pointed_out():
    X = np.random.default_rng(0).random((200, 3))
    with pytest.warns(InterplayWarning, match="One target, 999,"):
        SpectralRegressor().fit(X, np.r_[999, X[1:, 0]])
