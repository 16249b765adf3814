import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from interplay import InputError, InterplayRegressor, explain, load, save


@parametrize_with_checks([InterplayRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def rmse(model, X, y, truth, n_train):
    predicted = model.fit(X[:n_train], y[:n_train]).predict(X[n_train:])
    return np.sqrt(np.mean((predicted - truth[n_train:]) ** 2))


def flats(n_rows, seed=0):
    """Give flats, their rents, and the expected rents. The noise grows with the rent."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": rng.lognormal(4, 0.5, n_rows),
            "rate": rng.uniform(5, 20, n_rows),
            "town": rng.choice(list("abcdefghijkl"), n_rows),
            "floor": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(0, 30, n_rows)),
        }
    )
    means = (X.area * X.rate * (1 + 0.05 * X.town.map("abcdefghijkl".index))).to_numpy(float)
    return X, means * rng.gamma(50, 1 / 50, n_rows), means


@pytest.fixture(scope="module")
def rents():
    X, y, _ = flats(9000)
    return InterplayRegressor().fit(X[:3000], y[:3000]), X[3000:], y[3000:]


@pytest.mark.parametrize(("n_rows", "noise"), [(40, 1.0), (150, 0.05), (300, 2.0)])
def test_it_keeps_up_with_ridge_on_small_linear_tables(n_rows, noise):
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows + 2000, 6))
        y = X @ rng.normal(size=6) + rng.normal(0, noise, len(X))
        ours, theirs = (rmse(m, X, y, y, n_rows) for m in (InterplayRegressor(), RidgeCV()))
        ratios.append(ours / theirs)
    assert np.mean(ratios) < 1.03


def test_it_finds_a_noisy_parity():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (4000, 30))
    truth = 10.0 * (X[:, 1:6].sum(axis=1) % 2)
    assert rmse(model := InterplayRegressor(), X, truth + rng.normal(0, 2, 4000), truth, 2000) < 0.6
    assert model.terms_[0].columns == (1, 2, 3, 4, 5)
    assert abs(model.terms_[0].weight) == pytest.approx(10, rel=0.05)


@pytest.mark.filterwarnings("ignore:One target")
def test_a_skewed_target_does_not_throw_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 5))
    truth = np.exp(0.7 * X[:, 0] + 0.4 * (X[:, 1] > 0) + 0.5)
    y = truth * rng.lognormal(-0.5, 1, len(X))
    assert rmse(InterplayRegressor(), X, y, truth, 3000) < rmse(RidgeCV(), X, y, truth, 3000)


def test_the_poisson_loss_predicts_positive_rates():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 4))
    truth = np.exp(X[:, 0] - 0.5 * X[:, 1] - 1)
    y, model = rng.poisson(truth), InterplayRegressor(loss="poisson")
    assert rmse(model, X, y, truth, 3000) < rmse(InterplayRegressor(), X, y, truth, 3000)
    assert model.predict(X).min() > 0
    assert model.predict_interval(X).min() >= 0
    found = explain(model, X[:20])
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(X[:20]))
    with pytest.raises(InputError, match="never negative"):
        model.fit(X, y - 1)


def test_the_unit_of_the_target_does_not_matter():
    X, y, means = flats(3000)
    errors = [rmse(InterplayRegressor(), X, y * u, means * u, 1000) / u for u in (1e-12, 1, 1e12)]
    assert max(errors) < 1.2 * min(errors)
    np.testing.assert_array_equal(InterplayRegressor().fit(X, 0 * y + 7).predict(X), 7)


def test_intervals_cover_cheap_and_dear_rows_alike(rents):
    model, X, y = rents
    low, high = model.predict_interval(X).T
    fifths = np.argsort(model.predict(X)).reshape(5, -1)
    assert ((low <= y) & (y <= high))[fifths].mean(axis=1) == pytest.approx(0.9, abs=0.045)
    assert (high - low)[fifths[-1]].mean() > 3 * (high - low)[fifths[0]].mean()
    low, high = model.predict_interval(X, coverage=0.5).T
    assert ((low <= y) & (y <= high)).mean() == pytest.approx(0.5, abs=0.04)
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict_interval(X, coverage=90)


def test_intervals_allow_for_a_blank_that_training_never_showed(rents):
    model, X, y = rents
    low, high = model.predict_interval(X[:1000].assign(area=np.nan)).T
    assert ((low <= y[:1000]) & (y[:1000] <= high)).mean() == pytest.approx(0.9, abs=0.05)


def test_arithmetic_is_found_and_explained_in_the_tables_own_columns(rents, tmp_path):
    model, X, _ = rents
    derived = [f for p in model.predictor_.parts.values() for f in getattr(p, "derived", ())]
    assert "area * rate" in {feature.text(model.schema_) for feature in derived}
    X = X[:40].assign(rate=X.rate[:40].mask(np.arange(40) % 4 == 0))
    found = explain(model, X)
    assert found.feature_names == list(X)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(X))
    save(model, tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict(X), model.predict(X))
    np.testing.assert_array_equal(
        load(tmp_path / "m").predict_interval(X), model.predict_interval(X)
    )


def test_weekday_month_and_hour_carry_on_past_the_last_date():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(
        np.sort(rng.integers(0, 3 * 8760, 4000)), "h"
    )
    truth = np.asarray(3.0 * (when.day_of_week >= 5) + 2 * (when.month == 12) + 2 * (when.hour < 7))
    X, y = pd.DataFrame({"when": when}), truth + rng.normal(size=4000)
    assert rmse(InterplayRegressor(), X, y, truth, 3000) < 0.4


def test_pairs_of_many_valued_categories_are_learned():
    rng = np.random.default_rng(0)
    shop, item = rng.integers(0, 25, (2, 9000))
    truth = rng.normal(size=(25, 25))[shop, item]
    X = pd.DataFrame({"shop": shop.astype(str), "item": item.astype(str)})
    assert rmse(InterplayRegressor(), X, truth + rng.normal(0, 0.5, 9000), truth, 6000) < 0.3
