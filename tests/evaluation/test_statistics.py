from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from interplay import AnDEClassifier, InputError
from interplay.evaluation import (
    WinDrawLoss,
    bias_variance,
    decide,
    paired_permutation_test,
    rmse,
    win_draw_loss,
    zero_one_loss,
)


class Guesser(ClassifierMixin, BaseEstimator):
    """Guesses from its training rows' numbers, and logs each guess by the row's number."""

    log = None

    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return self

    def predict(self, X):
        assert self.seen_.isdisjoint(X[:, 0])
        guesses = (X[:, 0] * sum(self.seen_)) % 3
        for row, guess in zip(X[:, 0], guesses, strict=True):
            Guesser.log[row].append(guess)
        return guesses


def test_bias_and_variance_match_their_definitions():
    Guesser.log, y = [[] for _ in range(31)], np.arange(31) % 2 + (np.arange(31) > 25)
    result = bias_variance(Guesser(), np.arange(31)[:, None], y, repeats=6)
    guesses = np.array(Guesser.log)
    disagreement = np.mean([a != b for row in guesses for a, b in combinations(row, 2)])
    assert guesses.shape == (31, 6)
    assert result.error == pytest.approx(np.mean(guesses != y[:, None]))
    assert result.variance == pytest.approx(disagreement / 2)
    assert result.bias == pytest.approx(result.error - result.variance)
    assert result.rmse == pytest.approx(
        np.sqrt((guesses != y[:, None]).mean(axis=0) * 2 / 3).mean()
    )


def test_a_flexible_learner_trades_bias_for_variance():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.where(X[:, 0] > X[:, 1], "above", "below")
    stump, tree = (
        bias_variance(DecisionTreeClassifier(max_depth=d, random_state=0), X, y, 10)
        for d in (1, None)
    )
    assert tree.bias < stump.bias / 2
    assert bias_variance(SVC(), X, y, 10).variance < tree.variance


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        sparse.coo_array,
        np.ndarray.tolist,
        lambda X: pa.table(list(X.T), names=list("abc")),
    ],
)
def test_any_table_gives_the_same_result(form):
    X = np.random.default_rng(0).integers(0, 2, (60, 3))
    y = pd.Series(X[:, 0] | X[:, 1], index=np.arange(60)[::-1])
    assert bias_variance(AnDEClassifier(), form(X), y, 3) == bias_variance(
        AnDEClassifier(), X, y, 3
    )


@pytest.mark.parametrize(
    ("record", "published"),
    [((33, 2, 27), 0.259), ((20, 1, 41), 0.005), ((10, 0, 0), 0.001), ((30, 1, 31), 0.5)],
)
def test_the_sign_test_gives_webbs_p_values(record, published):
    assert WinDrawLoss(*record).p_value == pytest.approx(published, abs=5e-4)


def test_near_ties_draw():
    assert str(win_draw_loss([1, 2, 3.00001], [2, 1, 3], tolerance=1e-4)) == "1/1/1"
    assert win_draw_loss([1], [1]).p_value == 1
    with pytest.raises(InputError, match="two lists of one length"):
        win_draw_loss([1, 2], [1])


def test_the_permutation_test_counts_sign_patterns():
    # Of the eight sums of ±1, ±2 and ±4, two are at least 5, and two at most -5.
    assert paired_permutation_test([0, 2, 4], [1, 0, 0], alternative="greater") == 2 / 8
    assert paired_permutation_test([0, 2, 4], [1, 0, 0]) == 4 / 8
    assert paired_permutation_test(np.ones(50), np.ones(50)) == 1


def test_losses_by_hand():
    assert zero_one_loss(["a", "b", "c", "c"], np.array(["a", "d", "c", "c"])) == 0.25
    assert rmse(["b", "c"], [[0, 1], [1, 0]], ["a", "b"]) == pytest.approx(np.sqrt(2 / 6))


def test_a_cost_moves_the_decision_at_the_right_probability():
    model = DummyClassifier().fit([[0]] * 5, ["bad", *["good"] * 4])
    assert [decide(model, [[0]], {("bad", "good"): c})[0] for c in (3.9, 4.1)] == ["good", "bad"]
    with pytest.raises(InputError, match="of bad, good"):
        decide(model, [[0]], {("bad", "fine"): 2})
