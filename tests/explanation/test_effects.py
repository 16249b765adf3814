from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import sparse
from scipy.special import softmax

from interplay import (
    AnDEClassifier,
    InterplayClassifier,
    InterplayRegressor,
    InterplayWarning,
    SpectralClassifier,
    SpectralRegressor,
    TANClassifier,
)
from interplay.explanation import effects
from tests.explanation.planted import loans


@pytest.fixture(scope="module")
def book():
    X, y = loans(3000, 0)
    X.loc[::11, "amount"] = np.nan
    X["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(3000) * 7 % 900, "D")
    return X.assign(visits=np.arange(3000) % 4, branch="main"), y


@pytest.fixture(scope="module")
def tabulated(book):
    return InterplayClassifier(max_order=2).fit(*book)


def test_under_max_order_the_tables_are_the_log_odds(book, tabulated):
    found = effects(tabulated, book[0])
    assert (found.exact, found.unexplained, found.scale) == (True, 0, "log-odds of repaid")
    expected = tabulated.decision_function(book[0])
    np.testing.assert_allclose(found.scores(book[0]), expected, rtol=0, atol=1e-9)
    for table in found.pairs.values():
        np.testing.assert_allclose(table.shares.sum(axis=1) @ table.values, 0, atol=1e-9)
        np.testing.assert_allclose(table.values @ table.shares.sum(axis=0), 0, atol=1e-9)


def holds(label, cell):
    """Read a label as a person would."""
    if pd.isna(cell) or label == "missing":
        return pd.isna(cell) and label == "missing"
    if label[0] not in "(<>":
        return str(cell) in label.split(", ")
    read = pd.Timestamp if isinstance(cell, pd.Timestamp) else float
    bounds = [read(text) for text in label.strip("(<=>] ").split(", ")]
    return (label[0] == "<" or cell > bounds[0]) and (label[0] == ">" or cell <= bounds[-1])


def test_a_reader_of_the_frame_alone_gets_the_prediction(book, tabulated):
    lines = effects(tabulated).to_frame()
    for _, row in book[0][:3].iterrows():
        total = lines.effect[0] + sum(
            line.effect
            for line in lines[1:].itertuples()
            if holds(line.value, row[line.column])
            and (pd.isna(line.column_2) or holds(line.value_2, row[line.column_2]))
        )
        assert total == pytest.approx(tabulated.decision_function(book[0][:3])[row.name])


def test_several_classes_and_counts_add_up_on_their_own_scales(book):
    X = book[0][["age", "amount", "housing"]][:1000]
    counts = np.random.default_rng(0).poisson(1 + 3 * (book[1][:1000] == "default"))
    model = InterplayRegressor(max_order=2, loss="poisson").fit(X, counts)
    assert effects(model).scale == "log of the prediction"
    np.testing.assert_allclose(np.exp(effects(model).scores(X)), model.predict(X))
    model = InterplayClassifier(max_order=2).fit(X, counts.clip(max=2))
    found = effects(model)
    np.testing.assert_allclose(softmax(found.scores(X), axis=1), model.predict_proba(X))
    assert list(found.to_frame())[-3:] == ["effect_0", "effect_1", "effect_2"]
    assert found.plot().axes[0].get_legend()
    pyplot.close("all")


def test_a_blank_that_training_never_showed_is_no_sum_of_tables(book, tabulated):
    X = book[0][:100].copy()
    X.loc[:9, "income"] = np.nan
    found = effects(tabulated, X)
    assert found.unexplained > 0
    assert "10% of the rows have a blank" in found.verdict
    assert "missing" not in found.curves["income"].labels
    with pytest.warns(InterplayWarning, match="10 of the rows .* not a sum of tables"):
        found.scores(X)


def test_what_three_columns_do_together_is_left_unexplained():
    X = np.array(list(product(range(2), repeat=4)) * 40)
    y = 4.0 * X[:, 0] + 2 * (X[:, 0] ^ X[:, 1]) + 2 * (X[:, 1] ^ X[:, 2] ^ X[:, 3])
    found = effects(SpectralRegressor(basis="xor").fit(X, y + 0.5), X)
    assert not found.exact
    assert found.unexplained == pytest.approx(1 / 6, abs=0.01)
    assert found.intercept == pytest.approx(4.5, abs=0.15)
    assert found.curves["x0"].values[:2] == pytest.approx([-2, 2], abs=0.1)
    table = found.pairs["x0", "x1"]
    np.testing.assert_allclose(table.values[:2, :2], [[-1, 1], [1, -1]], atol=0.1)
    np.testing.assert_allclose(table.with_curves[:2, :2], [[-3, -1], [3, 1]], atol=0.1)


def test_naive_bayes_is_its_curves(book):
    model = AnDEClassifier(0).fit(*book)
    found = effects(model, book[0])
    assert (found.unexplained, found.pairs) == (0, {})
    np.testing.assert_allclose(found.scores(book[0]), model.predict_log_proba(book[0]) @ [-1, 1])


def test_the_default_model_shows_the_planted_shapes_and_keeps_a_direction():
    model = InterplayClassifier(monotone={"income": 1}).fit(*loans(5000, 0))
    found = effects(model, positive="default")
    assert set(list(found.pairs)[:2]) == {("amount", "housing"), ("age", "purpose")}
    assert 0 < found.unexplained < 0.15
    table = found.pairs["amount", "housing"]
    rise = dict(zip(table.labels[1], table.with_curves[-1] - table.with_curves[0], strict=True))
    assert rise == pytest.approx({"rents": 2.5, "owns": 0, "family": 0}, abs=0.8)
    income = found.curves["income"]
    assert len(income.values) == model.schema_.columns[1].n_values
    assert np.diff(income.values).max() < 1e-6


@pytest.mark.parametrize(
    "model", [AnDEClassifier(numeric="gaussian"), TANClassifier(), SpectralClassifier()], ids=str
)
def test_every_family_has_frames_plots_and_a_notebook_view(model, book):
    found = effects(model.fit(*book), book[0])
    odds = np.diff(model.predict_log_proba(book[0]))[:, 0]
    missed = np.mean((odds - found.scores(book[0])) ** 2)
    assert found.unexplained == pytest.approx(missed / odds.var(), abs=1e-6)
    assert set(found.curves) == set(book[0])
    assert np.isfinite(found.to_frame().effect).all()
    assert found.verdict.replace("'", "&#x27;") in found._repr_html_()
    assert found.curves["income"].to_frame().share.sum() == pytest.approx(1)
    assert found.plot(top=4).axes[0].get_title("left")
    pyplot.close("all")


def test_a_wide_sparse_table_gets_the_curves_that_matter():
    X = sparse.random_array((400, 300), density=0.2, rng=0, format="csr").ceil()
    found = effects(AnDEClassifier(0).fit(X, X.toarray()[:, 250]), X)
    assert (len(found.curves), next(iter(found.curves))) == (100, "x250")
