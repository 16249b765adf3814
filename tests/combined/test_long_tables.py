"""Boosting on every row, with the sample made so small that 12,000 rows are a long table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from interplay import (
    InputError,
    InterplayClassifier,
    InterplayRegressor,
    InterplayWarning,
    load,
    save,
)
from interplay.combined import training
from interplay.combined.large import booster
from interplay.combined.large.shards import HELD_OUT, Shard, map_all
from interplay.explanation import explain
from interplay.scaling import fit_dask, fit_file
from tests.exporting.engines import largest_error, run_python

N_ROWS, SAMPLE_ROWS = 12_000, 1000


@pytest.fixture(scope="module", autouse=True)
def short_sample():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_MAX_SAMPLE_ROWS", SAMPLE_ROWS)
        patch.setattr(booster, "_OPENING_ROWS", 10 * SAMPLE_ROWS)
        yield


@pytest.fixture
def dealt(monkeypatch):
    """For each run of boosting, all its shards as one, and the number of rows that it held out."""
    found, deal = [], booster.TableBooster._deal

    def spy(self, *arguments):
        shards = deal(self, *arguments)
        found.append((Shard.joined(*map_all(shards, lambda own, _: own)), self.holdout.n_rows))
        return shards

    monkeypatch.setattr(booster.TableBooster, "_deal", spy)
    return found


def shops(n_rows=N_ROWS, seed=0):
    """Give a table that a thousand rows cannot learn, its labels, and their log-odds."""
    rng, worth = np.random.default_rng(seed), np.random.default_rng(9).normal(size=40)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(4), columns=["a", "b", "c"])
    shop = rng.integers(40, size=n_rows)
    odds = 2 * np.sin(2 * X.a) * np.sign(X.b) + worth[shop] * np.sign(X.a) + X.c
    X["shop"] = np.char.add("s", shop.astype(str))
    return X, (rng.random(n_rows) < expit(odds)).astype(int), odds


def excess_loss(model):
    X, y, odds = shops(seed=1)
    return log_loss(y, model.predict_proba(X)) - log_loss(y, expit(odds))


@pytest.fixture(scope="module")
def model():
    return InterplayClassifier().fit(*shops()[:2])


def test_the_trees_learn_from_every_row_and_say_so(model):
    assert model.rows_seen_["trees"] == N_ROWS
    assert (
        excess_loss(model) < excess_loss(InterplayClassifier().fit(*shops(SAMPLE_ROWS)[:2])) / 1.5
    )


def test_the_model_saves_explains_and_exports_as_any_other(model, tmp_path):
    X = shops(50)[0]
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.rows_seen_ == model.rows_seen_
    found = explain(loaded, X)
    totals = found.base_values + found.values.sum(axis=1)
    np.testing.assert_allclose(np.diff(totals)[:, 0], model.decision_function(X), atol=1e-4)
    table = pa.Table.from_pandas(X)
    assert largest_error(run_python(loaded, table, tmp_path), model, table) < 1e-6


def test_neither_row_order_nor_threads_matter(model):
    X, y, _ = shops()
    other = InterplayClassifier(n_jobs=2).fit(X[::-1], y[::-1])
    np.testing.assert_allclose(other.predict_proba(X), model.predict_proba(X), atol=1e-6)


def test_an_updated_model_equals_one_fit_though_rows_recur(dealt):
    X, y, _ = shops(6000)
    X = X.round()
    plain = InterplayClassifier().fit(X, y)
    updated = (
        InterplayClassifier(updatable=True).fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    )
    np.testing.assert_allclose(updated.predict_proba(X), plain.predict_proba(X), atol=1e-6)
    for shard, n_held in dealt:
        assert (len(shard), (shard.folds == HELD_OUT).sum()) == (6000, n_held)
    assert len(dealt) == 2


@pytest.mark.parametrize("is_streamed", [False, True])
def test_weights_count_and_groups_are_held_out_whole(dealt, tmp_path, is_streamed):
    """A person's rows are alike, and have a label that no column foretells."""
    rng, person = np.random.default_rng(0), np.arange(6000) // 10
    X = pd.DataFrame(
        rng.normal(size=(600, 3))[person] + rng.normal(0, 0.01, (6000, 3)), columns=list("abc")
    )
    y = rng.integers(2, size=600)[person]
    weights = np.where(np.arange(6000) % 10, 1 + 2 * y, 0)
    if is_streamed:
        X.assign(y=y, w=weights, person=person).to_parquet(path := tmp_path / "rows.parquet")
        roles = {"weight": "w", "group": "person", "sample_rows": SAMPLE_ROWS}
        model = fit_file(InterplayClassifier(), path, "y", **roles)
    else:
        model = InterplayClassifier().fit(X, y, weights, groups=person)
    [(shard, n_held)] = dealt
    assert (np.bincount(shard.folds) % 9 == 0).all() or not is_streamed
    assert (shard.folds == HELD_OUT).sum() > n_held
    assert np.average(shard.target[0], weights=shard.weights) == pytest.approx(
        np.average(y, weights=weights)
    )
    chances = model.predict_proba(pd.DataFrame(rng.normal(size=(500, 3)), columns=list("abc")))[
        :, 1
    ]
    assert chances.mean() == pytest.approx(0.75, abs=0.06)
    assert chances.std() < 0.08


@pytest.mark.filterwarnings("ignore:These rows differ")
@pytest.mark.parametrize("max_order", [None, 1, 2])
def test_constraints_hold(max_order):
    X, y, _ = shops(6000)
    model = InterplayClassifier(max_order=max_order, monotone={"a": 1}).fit(X, y)
    assert max(model.rows_seen_.values()) == 6000
    scores = [model.decision_function(X[:200].assign(a=a)) for a in np.linspace(-3, 3, 25)]
    assert np.diff(scores, axis=0).min() > -1e-6
    if max_order:
        assert set(model.predictor_.parts) <= {"effects", "pairs"}


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_the_regressor_learns_from_every_row_of_a_sorted_file(loss, tmp_path, dealt):
    (X, _, odds), (new, _, new_odds), rng = shops(), shops(seed=1), np.random.default_rng(0)
    amounts, new_amounts = (rng.poisson(100 * expit(own)) for own in (odds, new_odds))
    X.assign(y=amounts).sort_values("y").to_csv(path := tmp_path / "rows.csv", index=False)
    model = fit_file(InterplayRegressor(loss=loss), path, "y", sample_rows=SAMPLE_ROWS)
    [(shard, n_held)] = dealt
    assert (shard.folds == HELD_OUT).sum() == n_held
    assert model.rows_seen_["trees"] == N_ROWS
    assert model.score(new, new_amounts) > 0.85
    low, high = model.predict_interval(new).T
    assert np.mean((low <= new_amounts) & (new_amounts <= high)) == pytest.approx(0.9, abs=0.05)


def test_a_negative_count_beyond_the_sample_is_refused(tmp_path):
    X, y, _ = shops()
    X.assign(y=np.append(-1, y[1:])).to_parquet(path := tmp_path / "rows.parquet")
    with pytest.raises(InputError, match="never negative; it has -1"):
        fit_file(InterplayRegressor(loss="poisson"), path, "y", sample_rows=100)


def test_a_frame_is_boosted_on_dasks_own_scheduler():
    dd = pytest.importorskip("dask.dataframe")
    X, y, _ = shops()
    frame = dd.from_pandas(X.assign(y=y).sort_values("y", ignore_index=True), npartitions=3)
    model = fit_dask(InterplayClassifier(), frame, "y", sample_rows=SAMPLE_ROWS)
    assert model.rows_seen_["trees"] == N_ROWS
    assert excess_loss(model) < 0.07


def test_rows_that_max_memory_cannot_hold_are_left_out_with_a_warning(dealt):
    X, y, _ = shops(40_000)
    with pytest.warns(InterplayWarning, match="sample of the 40,000 rows, as max_memory='500KiB'"):
        InterplayClassifier(max_memory="500KiB").fit(X, y)
    [(shard, _)] = dealt
    assert 250 * 1024 < shard.__sizeof__() < 500 * 1024


def test_a_time_limit_that_has_passed_leaves_the_rows_undealt(dealt):
    X, y, _ = shops()
    model = InterplayClassifier(time_limit=0).fit(X, y)
    assert not dealt
    assert model.rows_seen_["counts"] == N_ROWS


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("sample_rows", [1, 3, 20])
def test_a_tiny_sample_still_gives_a_model(sample_rows, tmp_path):
    X, y, _ = shops(25)
    X.assign(y=y).to_parquet(path := tmp_path / "rows.parquet")
    for model in InterplayClassifier(), InterplayRegressor():
        assert np.isfinite(fit_file(model, path, "y", sample_rows=sample_rows).predict(X)).all()
