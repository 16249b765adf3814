import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, log_loss

from interplay import (
    AnDEClassifier,
    InputError,
    InterplayClassifier,
    InterplayWarning,
    SpectralClassifier,
    SpectralRegressor,
)
from interplay.explanation import Report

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
    page = Report(SpectralClassifier().fit(X, y), X, y).html(HOSTILE)
    assert "These rows are the training data" in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; = 日本" in page
    assert not re.search("<script|<b>|\x1b|href=|http:|https:", page)
    pictures = re.findall(r'src="(.*?),(.*?)"', page)
    assert [kind for kind, _ in pictures] == ["data:image/svg+xml;base64"] * 6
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
