import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, log_loss, precision_score, recall_score, roc_auc_score

from interplay import (
    AnDEClassifier,
    InputError,
    InterplayClassifier,
    InterplayRegressor,
    InterplayWarning,
    SpectralClassifier,
    SpectralRegressor,
)
from interplay.evaluation import decide
from interplay.explanation import Report
from interplay.explanation.bands import Band, Residuals
from tests.explanation.planted import loans

HOSTILE = "<script>alert(1)</script>"


def table(seed, n_classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {HOSTILE: rng.choice(["$\\nope$", "b\x1b", "日本"], 400), "size": rng.normal(size=400)}
    )
    X.loc[::20, "size"] = np.nan
    score = (X[HOSTILE] == "日本") * 2 + X["size"].fillna(0) + rng.normal(0, 0.5, 400)
    return X, np.array(["<b>", "$x^$", "_c"])[pd.qcut(score, n_classes, labels=False)]


@pytest.mark.parametrize(
    "model", [AnDEClassifier(), SpectralClassifier(), InterplayClassifier()], ids=str
)
def test_the_training_data_is_recognised_in_any_order(model):
    X, y = table(0)
    assert Report(model.fit(X, y), X[::-1], y[::-1]).on_training_data
    report = Report(model, *table(1))
    assert not report.on_training_data
    assert report.scores["log_loss"] == pytest.approx(
        log_loss(table(1)[1], model.predict_proba(table(1)[0]))
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_page_is_self_contained_and_text_stays_text(n_classes):
    X, y = table(0, n_classes)
    page = Report(SpectralClassifier().fit(X, y), X, y, positive="<b>", by=HOSTILE).html(HOSTILE)
    assert "These rows are the training data" in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; = 日本" in page
    assert not re.search("<script|<b>|\x1b|href=|http:|https:", page)
    pictures = re.findall(r'src="(.*?),(.*?)"', page)
    assert {kind for kind, _ in pictures} == {"data:image/svg+xml;base64"}
    drawings = [ElementTree.fromstring(base64.b64decode(data)) for _, data in pictures]
    texts = {text for drawing in drawings for text in drawing.itertext()}
    assert {HOSTILE, "$\\nope$", "b\\x1b", "$x^$"} <= texts


def test_plots_draw_the_right_numbers_on_a_given_axis():
    X, y = table(0, 3)
    model = AnDEClassifier().fit(X, y)
    report, axes = Report(model, X, y), Figure().subplots(2)
    assert report.plot_confusion(axes[0]) is axes[0]
    expected = confusion_matrix(y, model.predict(X))
    assert [int(text.get_text()) for text in axes[0].texts] == expected.ravel().tolist()
    assert report.plot_effect("SIZE", axes[1]).get_xticklabels()[-1].get_text() == "missing"
    with pytest.raises(InputError, match="Did you mean 'size'"):
        report.plot_effect("sise")


def test_a_regressor_gets_effects_in_its_own_units(tmp_path):
    X = pd.DataFrame({"fuel": ["gas", "oil", "oil", "oil"] * 50})
    y = np.where(X.fuel == "gas", 10.5, 2.5)
    report = Report(SpectralRegressor().fit(X, y), X, y)
    bars = report.plot_effect("fuel", Figure().subplots()).patches
    assert [bar.get_width() for bar in bars] == pytest.approx([6, -2], rel=0.05)
    report.save(tmp_path / "page.html")
    assert "<dt>R²</dt><dd>1.000</dd>" in (tmp_path / "page.html").read_text("utf-8")


def test_a_class_that_the_model_lacks_counts_as_a_mistake():
    model = AnDEClassifier().fit([[0], [1]] * 5, ["a", "c"] * 5)
    with pytest.warns(InterplayWarning, match="never saw the class 'b'"):
        report = Report(model, [[0], [1], [1], [1]], ["a", "b", "c", "c"], [1, 2, 3, 4])
    assert report.scores["accuracy"] == 0.8
    assert "Column effects" in report.html()


@pytest.fixture(scope="module")
def credit():
    return InterplayClassifier(max_order=2).fit(*loans(6000, 0)), *loans(2000, 1)


def test_the_page_draws_the_two_planted_pairs_and_every_curve(credit):
    pictures = re.findall(r'alt="(.*?)"', Report(*credit).html())
    pairs = {name[14:] for name in pictures if name.startswith("Pair table of ")}
    assert pairs == {"amount and housing", "age and purpose"}
    assert {f"Effect of {name}" for name in credit[1]} | {"ROC", "Lift"} <= set(pictures)


def test_the_rarer_class_is_plotted_unless_another_is_named(credit):
    model, X, y = credit
    rare, common = Report(*credit), Report(*credit, positive="repaid")
    assert (rare.positive, rare.effects.scale) == ("default", "log-odds of default")
    np.testing.assert_allclose(common.effects.scores(X), -rare.effects.scores(X))
    alarms, recall = rare.plot_roc(Figure().subplots()).lines[1].get_data()
    area = roc_auc_score(y == "default", model.predict_proba(X)[:, 0])
    assert np.trapezoid(recall, alarms) == pytest.approx(area, abs=1e-3)
    with pytest.raises(InputError, match="one of 'default', 'repaid'; got 'bad'"):
        Report(*credit, positive="bad")


def test_thresholds_count_what_each_rule_flags_and_costs(credit):
    model, X, y = credit
    costs = {("default", "repaid"): 4}
    lines = Report(*credit, costs=costs).thresholds.to_frame()
    flagged = model.predict_proba(X)[:, 0] > 0.3
    line = lines.set_index("threshold").loc[0.3]
    assert line.precision == pytest.approx(precision_score(y == "default", flagged))
    assert line.recall == pytest.approx(recall_score(y == "default", flagged))
    paid = np.where(y == "default", 4, 1) * (decide(model, X, costs) != y)
    assert lines[["threshold", "cost"]].iloc[-1].tolist() == pytest.approx([0.2, paid.mean()])


def test_segments_are_scored_by_weight_from_a_name_or_a_vector(credit):
    model, X, y = credit
    weights = np.arange(len(y)) % 3
    named, given = (
        Report(*credit, weights, by=by).segments.to_frame().set_index("segment")
        for by in ("Housing", list(X.housing))
    )
    pd.testing.assert_frame_equal(named, given)
    own = weights * (X.housing == "rents")
    assert named.rows["rents"] == own.sum()
    expected = log_loss(y, model.predict_proba(X), sample_weight=own)
    assert named.log_loss["rents"] == pytest.approx(expected)
    fifths = Report(*credit, by=X.income).segments.to_frame()
    assert fifths.rows.tolist() == pytest.approx([400] * 5, abs=10)
    with pytest.raises(InputError, match="one value for each of the 2,000 rows"):
        Report(*credit, by=["a", "b"])


def test_the_baselines_are_scored_on_the_same_rows(credit):
    losses = Report(*credit).to_frame().set_index("model").log_loss
    rate = np.mean(credit[2] == "default")
    assert losses["base rate"] == pytest.approx(
        log_loss(credit[2] == "default", [rate] * 2000), 0.01
    )
    assert losses["InterplayClassifier"] < losses["logistic regression"] < losses["base rate"]


def test_a_band_is_where_the_labelled_rows_put_the_curve():
    X = pd.DataFrame({"fuel": ["gas", "oil"] * 200 + ["peat"]})
    y = np.where(X.fuel == "gas", 10.5, 2.5)
    curve = Report(SpectralRegressor().fit(X, y), X, y).effects.curves["fuel"]
    codes, ones = np.array([0, 1] * 200 + [2]), np.ones(401)
    band = Band.of(curve, codes, Residuals(np.array([1, -1, 0])[codes], ones, 4 * ones, ones))
    assert (band.high + band.low)[:2] / 2 == pytest.approx(curve.values[:2] + np.array([1, -1]))
    assert (band.high - band.low)[:2] / 2 == pytest.approx([1.96 * 2 / np.sqrt(200)] * 2)
    assert np.isnan(band.low[2])


def test_a_regressor_gets_residuals_coverage_drift_and_its_notes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=600), "who": [f"c{i}" for i in range(600)]})
    y = 3 * X["size"] + rng.normal(size=600)
    with pytest.warns(InterplayWarning, match="'who'"):
        model = InterplayRegressor().fit(X[:400], y[:400])
    later = X[400:].assign(size=X["size"] + 2)
    with pytest.warns(InterplayWarning, match="differ grossly"):
        report, (low, high) = Report(model, later, y[400:]), model.predict_interval(later).T
    covered = report.coverage.to_frame().set_index("interval").covered[0.9]
    assert covered == pytest.approx(y[400:].between(low, high).mean())
    page = report.html()
    assert report.drift.changed == ["size"]
    for part in ('alt="Residuals"', "Interval coverage", "differ grossly", "&#39;who&#39;"):
        assert part in page
    with pytest.raises(InputError, match="this model predicts a number"):
        Report(model, X, y, positive=1)
