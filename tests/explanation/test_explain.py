import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from interplay import (
    AnDEClassifier,
    InputError,
    InterplayClassifier,
    InterplayRegressor,
    SpectralClassifier,
    SpectralRegressor,
    TANClassifier,
    explain,
)
from interplay.explanation import coalitions, strengths
from tests.oracles.shapley import redrawing, shapley_values, skipping

CLASSIFIERS = [
    AnDEClassifier(0),
    AnDEClassifier(0, numeric="gaussian"),
    AnDEClassifier(1, numeric="gaussian", missing="value"),
    AnDEClassifier(2, subsumption=3, weighting="mutual_info", select=True, max_parents=5),
    TANClassifier(),
    SpectralClassifier(),
    SpectralClassifier(loss="squared", max_terms=5),
    InterplayClassifier(),
]


def centred(scores):
    return scores - scores.mean(axis=-1, keepdims=True)


def table(n_columns, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.choice(3, (600, n_columns), p=[0.5, 0.3, 0.2]).astype(float)
    signal = 2 * (X[:, 0] == X[:, 1]) + X[:, 2] * (X[:, 3] > 0) + ((X[:, :3] > 0).sum(axis=1) % 2)
    return X, np.minimum(signal + rng.random(600) * 1.3, 3.9).astype(int) * n_classes // 4


@pytest.mark.parametrize("model", CLASSIFIERS, ids=str)
@pytest.mark.parametrize(("n_columns", "n_classes"), [(5, 2), (12, 3), (70, 2), (4, 1)])
def test_contributions_add_up_to_the_probabilities(model, n_columns, n_classes):
    X, y = table(n_columns, n_classes)
    X[:, 2] += np.random.default_rng(0).normal(0, 0.2, len(X))
    X[::7, 1] = X[::9, 2] = np.nan
    X[:, -1] = 1
    found = explain(model.fit(X, y), X[:30])
    assert found.values.shape == (30, n_columns, n_classes)
    total = softmax(found.base_values + found.values.sum(axis=1), axis=1)
    np.testing.assert_allclose(total, model.predict_proba(X[:30]), atol=1e-9)
    assert not found.values[:, -1].any()
    np.testing.assert_allclose(explain(model, X[3:4]).values, found.values[3:4], atol=1e-9)


@pytest.mark.parametrize("model", [AnDEClassifier(0), AnDEClassifier(2), TANClassifier()], ids=str)
def test_counting_models_match_the_definition(model):
    X, y = table(5, 3)
    found = explain(model.fit(X, y), X[:3])
    assert found.exact
    for row, values, base in zip(X, found.values, found.base_values, strict=False):
        expected = shapley_values(skipping(model.predict_log_proba, row), 5)
        np.testing.assert_allclose(values, centred(expected[0]), atol=1e-9)
        np.testing.assert_allclose(base, centred(expected[1]), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("basis", ["xor", "and", "or"])
def test_terms_match_the_definition(basis, seed):
    X, y = table(4, 4, seed)
    model = SpectralRegressor(basis=basis, max_terms=6).fit(X, y)
    found = explain(model, X[:3])
    assert found.exact
    assert max(term.order for term in model.terms_) > 1
    for row, values, base in zip(X, found.values, found.base_values, strict=False):
        expected = shapley_values(redrawing(model.predict, X, row), 4)
        np.testing.assert_allclose([*values, base], [*expected[0], expected[1]], atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_trees_and_effects_match_the_definition(n_classes):
    X, y = table(5, n_classes)
    model = InterplayClassifier().fit(X, y)
    model.predictor_.parts.pop("counts", None)
    found = explain(model, X[:3])
    assert model.predictor_.parts["trees"].values.any()
    for row, values in zip(X, found.values, strict=False):
        expected = shapley_values(redrawing(model.predict_log_proba, X, row), 5)[0]
        np.testing.assert_allclose(values, centred(expected), atol=1e-7)


def test_sampled_values_approach_the_exact_ones(monkeypatch):
    X, y = table(10, 3)
    model = AnDEClassifier(2).fit(X, y)
    few, many = (explain(model, X[:20], permutations=n) for n in (8, 400))
    monkeypatch.setattr(coalitions, "MAX_EXACT_COLUMNS", 10)
    exact = explain(model, X[:20])
    assert (few.exact, exact.exact) == (False, True)
    errors = [
        np.abs(e.values - exact.values).sum() / np.abs(exact.values).sum() for e in (few, many)
    ]
    assert errors[1] < errors[0] / 3 < 0.1


@pytest.mark.parametrize(
    "model", [AnDEClassifier(max_parents=4), SpectralClassifier(), InterplayClassifier()], ids=str
)
def test_sparse_rows_add_up(model):
    X = sparse.random_array((400, 250), density=0.1, rng=0, format="csr").ceil()
    found = explain(model.fit(X, X.toarray()[:, :3].any(axis=1)), X[:10])
    total = softmax(found.base_values + found.values.sum(axis=1), axis=1)
    np.testing.assert_allclose(total, model.predict_proba(X[:10]), atol=1e-9)


@pytest.fixture(scope="module")
def patients():
    ages = np.tile([20.0, 30.5, 60.0, 70.5], 50)
    X = pd.DataFrame({"age": ages, "smoker": np.repeat(["no", "yes"], 100), "ward": "A"})
    return X, AnDEClassifier().fit(X, np.where((X.age > 45) & (X.smoker == "yes"), "ill", "well"))


def test_reasons_use_the_tables_own_words(patients):
    X, model = patients
    found = explain(model, X.iloc[[199, 100]])
    ill, young = found.reasons(3)
    assert {cell for cell, size in ill if size > 0} == {"age > 45.25", "smoker = yes"}
    assert [cell for cell, _ in young] == ["age <= 45.25", "smoker = yes", "ward = A"]
    odds = model.predict_log_proba(X.iloc[[199]])[0] @ [1, -1] - found.base_values[0] @ [1, -1]
    assert sum(size for _, size in ill) == pytest.approx(odds)
    assert found.reasons(1, classes="ill")[1] == [("smoker = yes", -young[1][1])]


@pytest.mark.parametrize("model", [InterplayClassifier(), SpectralClassifier()], ids=repr)
def test_reasons_name_few_ranges_that_hold_the_cell_and_respect_a_step(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": np.arange(4000.0) % 1600})
    model.fit(X, (X.dose >= 1000) ^ (rng.random(4000) < 0.05))
    assert model.schema_.columns[0].n_values > 15
    cells = pd.Series([row[0][0] for row in explain(model, X).reasons(1)])
    assert 2 <= cells.nunique() <= 14
    for cell, doses in X.dose.groupby(cells):
        query = re.sub(r"dose in \((.*), (.*)\]", r"\1 < dose <= \2", cell)
        assert X.query(query).index.equals(doses.index)
        assert doses.max() < 1050 or doses.min() > 950


def test_shap_plots_take_an_explanation(patients):
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    found = explain(patients[1], patients[0]).to_shap(positive="ill")
    log_odds = patients[1].predict_log_proba(patients[0]) @ [1, -1]
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), log_odds)
    by_class = explain(patients[1], patients[0]).to_shap()
    np.testing.assert_allclose(2 * by_class[:, :, "ill"].values, found.values)
    ax = shap.plots.waterfall(found[199], show=False)
    assert any("yes" in label.get_text() for label in ax.get_yticklabels())
    shap.plots.beeswarm(found, show=False)
    pyplot.close("all")


def test_foreign_models_and_too_many_values_are_refused(patients, monkeypatch):
    with pytest.raises(InputError, match="got a LogisticRegression"):
        explain(LogisticRegression(), [[0]])
    monkeypatch.setattr("interplay.explanation.contributions._MAX_VALUES", 60)
    with pytest.raises(InputError, match="at most 10 rows"):
        explain(patients[1], patients[0])


@pytest.mark.parametrize("model", CLASSIFIERS[2:], ids=str)
@pytest.mark.parametrize("with_rows", [False, True])
def test_strengths_find_the_pair_that_interacts(model, with_rows):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 2, (1500, 4)), rng.normal(size=1500)]
    y = (X[:, 1] != X[:, 3]) ^ (rng.random(1500) < 0.1)
    found = strengths(model.fit(X, y), X if with_rows else None)
    assert set(list(found.columns)[:2]) == set(next(iter(found.pairs))) == {"x1", "x3"}


def test_a_strength_is_the_mean_change_and_naive_bayes_has_no_pairs():
    X = np.random.default_rng(0).integers(0, 2, (2000, 3))
    found = strengths(SpectralRegressor().fit(X, 8 * X[:, 0] + 2 * X[:, 2]))
    assert found.columns == pytest.approx({"x0": 4, "x2": 1}, rel=0.1)
    assert not strengths(AnDEClassifier(0).fit(X, X[:, 0] & X[:, 1])).pairs


def test_a_pipeline_is_explained_in_the_names_that_its_steps_give(patients):
    X, y = patients[0], patients[1].predict(patients[0])
    prepare = make_column_transformer(
        (StandardScaler(), ["age"]),
        (OneHotEncoder(drop="first"), ["smoker"]),
        verbose_feature_names_out=False,
    )
    pipeline = make_pipeline(prepare, make_pipeline(AnDEClassifier())).fit(X, y)
    found = explain(pipeline, X)
    assert found.feature_names == ["age", "smoker_yes"]
    total = softmax(found.base_values + found.values.sum(axis=1), axis=1)
    np.testing.assert_allclose(total, pipeline.predict_proba(X))
    assert set(strengths(pipeline, X).columns) == {"age", "smoker_yes"}
    with pytest.raises(InputError, match="got a LogisticRegression"):
        explain(make_pipeline(prepare, LogisticRegression()), X)


def test_contributions_convert_to_frames(patients):
    X, model = patients
    found = explain(model, X)
    assert list(found.to_frame()) == list(X)
    np.testing.assert_allclose(found.to_frame(), 2 * found.values[:, :, 1])
    np.testing.assert_allclose(found.to_frame(positive="ill"), -found.to_frame())
    assert "age &gt; 45.25" in explain(model, X[-1:])._repr_html_()
    X, y = table(5, 3)
    found = explain(AnDEClassifier().fit(X, y), X[:4])
    np.testing.assert_allclose(found.to_frame().loc[3, 1], found.values[3, :, 1])


def test_importances_are_shares_of_the_mean_change():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (600, 4))
    with pytest.raises(NotFittedError):
        InterplayRegressor().feature_importances_  # noqa: B018
    y = 6 * X[:, 0] + 2 * (X[:, 2] ^ X[:, 3]) + rng.normal(0, 0.01, 600)
    found = InterplayRegressor().fit(X, y).feature_importances_
    assert found == pytest.approx([0.6, 0, 0.2, 0.2], abs=0.03)
    assert InterplayClassifier().fit(X, X[:, 1]).feature_importances_.argmax() == 1
