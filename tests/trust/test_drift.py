"""New files that are unlike training, columns that leak, and the notes of a fit."""

import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import interplay
from interplay import (
    AnDEClassifier,
    FeatingClassifier,
    InterplayClassifier,
    InterplayRegressor,
    InterplayWarning,
    SpectralClassifier,
    SpectralRegressor,
    TANClassifier,
)
from interplay.cli.app import main
from interplay.evaluation import drift, evaluate

REGRESSORS = (InterplayRegressor, SpectralRegressor)
MODELS = {
    "default": InterplayClassifier(),
    "regressor": InterplayRegressor(),
    "ande": AnDEClassifier(),
    "tan": TANClassifier(),
    "spectral": SpectralClassifier(),
    "spectral regressor": SpectralRegressor(),
    "feating": FeatingClassifier(DecisionTreeClassifier(max_depth=2)),
}


def loans(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": np.where(rng.random(n) < 0.08, np.nan, rng.lognormal(5, 0.6, n)),
            "age": rng.integers(20, 70, n),
            "calls": rng.integers(0, 5, n),
            "home": rng.choice(["own", "rent", "other"], n),
        }
    )
    return X, (X.calls - X.income.fillna(150) / 80 + rng.logistic(size=n)).to_numpy()


def fit(model, X, risk):
    return model.fit(X, risk if isinstance(model, REGRESSORS) else risk > 0)


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return fit(MODELS[request.param], *loans(800, 0))


@pytest.mark.parametrize("n_rows", [20, 3000])
@pytest.mark.parametrize(("factor", "change"), [(1000, "out of range"), (np.nan, "100% blank")])
def test_predict_scores_a_changed_file_and_names_the_column(model, n_rows, factor, change):
    X = loans(n_rows, 1)[0]
    with pytest.warns(InterplayWarning, match=rf"training, in 'income' \([^)]*{change}[^)]*\)\."):
        assert len(model.predict(X.assign(income=X.income * factor))) == n_rows


def test_one_row_far_out_of_range_is_named(model):
    with pytest.warns(InterplayWarning, match="'income'"):
        model.predict(loans(1, 1)[0].assign(income=150_000.0))


def test_plain_samples_of_any_size_bring_no_warning(model):
    X = loans(3000, 2)[0]
    with warnings.catch_warnings(action="error"):
        for seed, size in enumerate([1, 2, 3, 5, 10, 30, 60, 200, 3000] * 2):
            model.predict(X.sample(size, random_state=seed))


def test_drift_gives_each_columns_figures(model):
    X = loans(1000, 1)[0]
    X.loc[:399, "home"], X.loc[:99, "age"], X.loc[:49, "calls"] = "boat", 200, 9
    result = drift(model, X)
    assert result.changed == ["home"]
    assert (result["home"].unseen, result["home"].out_of_range) == (0.4, None)
    assert result["home"].shift == pytest.approx(0.4)
    assert (result["age"].out_of_range, result["calls"].out_of_range) == (0.1, 0.05)
    assert result["income"].missing == X.income.isna().mean()
    assert result["income"].missing_in_training == pytest.approx(
        loans(800, 0)[0].income.isna().mean()
    )
    assert str(result).splitlines()[1].split()[:2] == ["home", "40.0%"]
    assert result.to_frame().loc["age", "out_of_range"] == 0.1


def test_a_shift_within_the_range_is_found():
    X, risk = loans(1600, 0)
    model = fit(SpectralClassifier(), X[:800], risk[:800])
    with pytest.warns(InterplayWarning, match=r"in 'age' \(shifted"):
        model.predict(X[800:][X.age[800:] > 45])


def test_a_long_tail_of_categories_is_no_drift():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"shop": [f"s{i}" for i in rng.integers(0, 1000, 3000)], "x": rng.random(3000)}
    )
    model = AnDEClassifier().fit(X[:1000], rng.integers(0, 2, 1000))
    assert drift(model, X[1000:])["shop"].shift < 0.1


def test_sparse_rows_are_compared_too():
    X = sparse.random_array((600, 6), density=0.5, rng=0).tocsr()
    model = AnDEClassifier().fit(X[:400], np.arange(400) % 2)
    assert drift(model, X[400:]).changed == []
    assert drift(model, X[400:].multiply([1, 1, 99, 1, 1, 1])).changed == ["x2"]


def test_batches_and_shards_give_the_profile_of_one_fit():
    X, risk = loans(600, 0)
    whole = fit(AnDEClassifier(), X, risk)
    first, second = (
        fit(AnDEClassifier(schema=whole.schema_), X[a:b], risk[a:b]) for a, b in [(0, 9), (9, 300)]
    )
    joined = first.merge(second).partial_fit(X[300:], risk[300:] > 0).predictor_.profile
    assert joined.n_rows == 600
    assert joined.ranges.tolist() == whole.predictor_.profile.ranges.tolist()
    assert not np.isin(joined.ranges[0], X.income).any()


def test_a_model_without_a_profile_predicts_in_silence_and_drifts_by_its_shares():
    X, risk = loans(600, 0)
    model = fit(SpectralClassifier(), X, risk)
    model.predictor_, X = replace(model.predictor_, profile=None), X.assign(income=X.income * 1000)
    with warnings.catch_warnings(action="error"):
        model.predict(X)
    assert drift(model, X).changed == ["income"]
    assert drift(model, X)["income"].out_of_range is None


def test_the_commands_compare_a_file_with_a_saved_model(tmp_path, capsys):
    X, risk = loans(600, 0)
    interplay.save(fit(AnDEClassifier(), X, risk), tmp_path / "m.interplay")
    X.assign(income=X.income * 1000).to_csv(tmp_path / "new.csv", index=False)
    files = [str(tmp_path / "m.interplay"), str(tmp_path / "new.csv")]
    with pytest.raises(SystemExit):
        main(["drift", *files, "--json"])
    assert json.loads(capsys.readouterr().out)["changed"] == ["income"]
    with pytest.raises(SystemExit):
        main(["predict", *files])
    assert "differ grossly from those of training, in 'income'" in capsys.readouterr().err


@pytest.mark.parametrize("name", MODELS)
def test_fit_names_a_leak_and_nothing_else(name):
    X, risk = loans(300, 0)
    leak = 3 * risk if "regressor" in name else np.where(risk > 0, "chased", None)
    model = type(MODELS[name])(**MODELS[name].get_params(deep=False))
    with pytest.warns(InterplayWarning, match="by 'letter' alone: a possible leak"):
        fit(model, X.assign(letter=leak), risk)


def test_a_leak_of_a_rare_class_is_found_in_a_long_table():
    X, risk = loans(30_000, 0)
    with pytest.warns(InterplayWarning, match="'refund' alone"):
        AnDEClassifier().fit(X.assign(refund=(risk > 6) * X.age), risk > 6)


def test_evaluate_names_a_leak_once_for_any_estimator():
    X, risk = loans(300, 0)
    X = X[["age", "calls"]].assign(score=risk)
    for estimator in LogisticRegression(), AnDEClassifier():
        with pytest.warns(InterplayWarning, match="'score' alone") as notes:
            evaluate(estimator, X, risk > 0, folds=2)
        assert len(notes) == 1


def test_a_tick_box_gets_a_note_unless_blanks_are_a_value():
    X, risk = loans(300, 0)
    X["insured"] = np.where(X.age > 50, "x", None)
    with pytest.warns(InterplayWarning, match="'insured'.*missing=\"value\""):
        fit(AnDEClassifier(), X, risk)
    with warnings.catch_warnings(action="error"):
        fit(AnDEClassifier(missing="value"), X, risk)


def test_a_saved_model_keeps_its_notes_but_no_rows_target(tmp_path):
    X, risk = loans(300, 0)
    risk = np.append(risk[1:], 98765)
    with warnings.catch_warnings(action="ignore"):
        model = SpectralRegressor().fit(X.assign(id=[f"r{i}" for i in range(300)]), risk)
    interplay.save(model, tmp_path / "m.interplay")
    assert interplay.load(tmp_path / "m.interplay").predictor_.notes == (
        "Left out 'id': like an identifier.",
        "One target has most of the variance.",
    )
