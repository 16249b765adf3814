import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from interplay import AnDEClassifier, InputError, InterplayWarning, SpectralRegressor
from interplay.encoding.dependence.units import Units
from interplay.evaluation import bias_variance, evaluate, win_draw_loss
from interplay.evaluation.metrics import Outcomes
from interplay.evaluation.splits import latest_rows, random_folds


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    chances, truth, weights = rng.dirichlet([1] * 3, 50), rng.integers(0, 3, 50), rng.random(50)
    scores = Outcomes(truth, chances, weights).scores()
    assert scores["log_loss"] == pytest.approx(log_loss(truth, chances, sample_weight=weights))
    area = roc_auc_score(
        truth, chances, multi_class="ovr", average="weighted", sample_weight=weights
    )
    assert scores["auc"] == pytest.approx(area)


def test_calibration_error_by_hand():
    chances = np.array([[0.75, 0.25]] * 4 + [[0.05, 0.95]])
    scores = Outcomes(np.array([1, 1, 0, 0, 1]), chances, np.ones(5)).scores()
    assert scores["calibration_error"] == pytest.approx(0.8 * 0.25 + 0.2 * 0.05)


def test_nothing_leaks_from_the_held_out_rows():
    rng = np.random.default_rng(0)
    X = (
        pd.DataFrame(rng.normal(size=(200, 30)))
        .add_prefix("x")
        .assign(id=np.arange(200).astype(str))
    )
    result = evaluate(AnDEClassifier(numeric="quantile"), X, rng.integers(0, 2, 200))
    assert all(scores["auc"] < 0.6 for scores in result.scores.values())
    assert "base rate" in result.lost_to


def test_groups_keep_twins_from_flattering_a_model():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(100), 4)
    X, y = rng.normal(size=(100, 3))[patient], rng.integers(0, 2, 100)[patient]
    groupings = np.arange(400), patient
    mixed, apart = (evaluate(KNeighborsClassifier(1), X, y, groups=g) for g in groupings)
    assert mixed.scores["KNeighborsClassifier"]["accuracy"] > 0.95
    assert apart.scores["KNeighborsClassifier"]["accuracy"] < 0.65


def test_a_split_by_time_shows_a_drift():
    day = np.random.default_rng(0).permutation(500)
    X = (day % 2)[:, None]
    result = evaluate(AnDEClassifier(), X, X[:, 0] ^ (day >= 400), time=day.astype("M8[D]"))
    assert result.scores["AnDEClassifier"]["accuracy"] == 0
    assert result.split == "trained on the earliest 400 rows, tested on 100"


def test_one_period_is_never_cut_in_two():
    split = latest_rows(np.array(["2024-10", "2024-02", "2024-10", "2023-12"]), np.ones(4), 0.2)
    earlier, later = np.flatnonzero(split.trained), np.flatnonzero(split.tested)
    assert (earlier.tolist(), later.tolist()) == ([1, 3], [0, 2])


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["May", "June"], "got 'June'"),
        (["2024-2", "2024-10"], "periods"),
        ([1, np.nan], "missing in 1"),
        ([3, 3], "same time"),
    ],
)
def test_times_without_an_order_are_refused(times, cause):
    with pytest.raises(InputError, match=cause):
        latest_rows(np.array(times), np.ones(len(times)), 0.2)


def test_folds_cover_each_row_once_and_spread_the_classes():
    classes = np.repeat([0, 1, 2], [50, 5, 1])
    weights = np.ones(len(classes))
    splits = random_folds(classes, weights, Units.apart(56), 5, np.random.RandomState(0))
    tests = [np.flatnonzero(split.tested) for split in splits]
    assert sorted(np.concatenate(tests)) == list(range(56))
    assert all(np.bincount(classes[test])[:2].tolist() == [10, 1] for test in tests)


def test_a_regressor_meets_the_mean_and_ridge_regression():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=300), "kind": rng.choice(["a", "b"], 300)})
    result = evaluate(
        SpectralRegressor(), X, 3 * X.x + (X.kind == "a"), sample_weight=np.full(300, 2)
    )
    assert result.lost_to == ["ridge regression"]
    assert result.scores["mean"]["r2"] < 0 < 0.9 < result.scores["SpectralRegressor"]["r2"]


def test_a_table_of_counts_scores_as_its_cases_do():
    X, y = np.repeat(list("abcd"), 2)[:, None], np.tile([0, 1], 4)
    counts = [900, 100, 200, 800, 700, 300, 100, 900]
    counted = evaluate(AnDEClassifier(), X, y, sample_weight=counts)
    spelled = evaluate(AnDEClassifier(), X.repeat(counts, axis=0), y.repeat(counts))
    for name, scores in spelled.scores.items():
        assert counted.scores[name] == pytest.approx(scores, abs=0.02)


def test_a_heavy_row_is_never_both_trained_and_tested_on():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), rng.integers(0, 2, 300)
    with pytest.warns(InterplayWarning, match="counts as many cases"):
        result = evaluate(AnDEClassifier(3, numeric="quantile"), X, y, sample_weight=[50] * 300)
    assert result.scores["AnDEClassifier"]["accuracy"] < 0.6


def test_a_test_set_of_no_weight_is_refused():
    X, y, weights = [[0], [1]] * 10, [0, 1] * 10, [1] * 16 + [0] * 4
    with pytest.raises(InputError, match="weight of zero"):
        evaluate(AnDEClassifier(), X, y, time=np.arange(20), sample_weight=weights)


def test_the_base_rate_ranks_at_chance_however_the_groups_differ():
    groups = np.arange(300) // 100
    y = np.random.default_rng(0).random(300) < 0.2 + 0.3 * groups
    result = evaluate(AnDEClassifier(), np.arange(300)[:, None] % 2, y, groups=groups)
    assert result.scores["base rate"]["auc"] == pytest.approx(0.5)


def test_a_sparse_table_of_counts_scores_as_its_cases_do():
    rng = np.random.default_rng(0)
    patterns, risks = rng.integers(0, 6, (400, 6)), rng.choice([0.1, 0.9], 400)
    drawn = rng.integers(0, 400, 1200)
    cases = pd.DataFrame(patterns[drawn]).assign(y=rng.random(1200) < risks[drawn])
    counts = cases.value_counts().reset_index()
    model = AnDEClassifier(3)
    spelled = evaluate(model, cases.iloc[:, :6], cases.y)
    tallied = evaluate(model, counts.iloc[:, :6], counts.y, sample_weight=counts["count"])
    accuracies = [result.scores["AnDEClassifier"]["accuracy"] for result in (spelled, tallied)]
    assert accuracies[0] > 0.7
    assert accuracies[1] == pytest.approx(accuracies[0], abs=0.03)


def test_iso_text_orders_rows_as_its_dates_do():
    days = pd.Series(pd.date_range("2024-01-01", periods=50)).sample(frac=1, random_state=0)
    by_text, by_date = (latest_rows(t, np.ones(50), 0.2) for t in (days.astype(str), days))
    assert by_text.tested.sum() == 10
    assert by_text.tested.tolist() == by_date.tested.tolist()


def test_results_convert_to_frames_and_show_in_a_notebook():
    X = np.random.default_rng(0).integers(0, 2, (200, 3))
    result = evaluate(AnDEClassifier(), X, X[:, 0] ^ X[:, 1], folds=2)
    assert result.to_frame().set_index("model").to_dict("index") == result.scores
    assert "100.0%</td>" in result._repr_html_()
    split = bias_variance(AnDEClassifier(), X, X[:, 0], repeats=2)
    assert split.to_frame().iloc[0].to_dict() == vars(split)
    assert win_draw_loss([1, 1, 2], [2, 2, 2]).to_frame().iloc[0].tolist() == [2, 1, 0, 0.25]
