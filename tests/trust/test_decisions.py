"""What `evaluate` gives for real decisions: a fair baseline, spreads, and the rare class."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, recall_score

from interplay import AnDEClassifier, SpectralRegressor
from interplay.evaluation import evaluate


def test_the_linear_baselines_do_not_overfit_a_wide_table_of_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 100)), rng.normal(size=150)
    assert (
        evaluate(AnDEClassifier(0), X, y > 0, folds=3).scores["logistic regression"]["log_loss"]
        < 0.75
    )
    assert evaluate(SpectralRegressor(), X, y, folds=3).scores["ridge regression"]["r2"] > -0.1


def test_the_rare_class_is_scored_as_scikit_learn_scores_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = np.where(2 * X[:, 0] + rng.logistic(size=1000) > 3, "fraud", "good")
    result = evaluate(LogisticRegression(), X, y, time=np.arange(1000))
    model, scores = LogisticRegression().fit(X[:800], y[:800]), result.scores["LogisticRegression"]
    area = average_precision_score(y[800:] == "fraud", model.predict_proba(X[800:])[:, 0])
    assert (result.rare_class, scores["average_precision"]) == ("fraud", pytest.approx(area))
    assert scores["recall"] == recall_score(y[800:], model.predict(X[800:]), pos_label="fraud")
    assert result.spreads["LogisticRegression"].keys() == scores.keys()


@pytest.mark.parametrize("by_time", [False, True])
def test_a_spread_is_near_the_binomial_standard_error(by_time):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (4000, 2))
    y, time = X[:, 0] ^ (rng.random(4000) < 0.3), np.arange(4000) if by_time else None
    spread = evaluate(AnDEClassifier(), X, y, time=time).spreads["AnDEClassifier"]["accuracy"]
    assert 0.4 < spread / np.sqrt(0.21 / (800 if by_time else 4000)) < 2.5
