import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from interplay import Discretizer, InputError
from tests.oracles.cuts import mdl_edges


def column(values):
    return np.array(values)[:, None]


def edges(values, y=None, sample_weight=None, **settings):
    model = Discretizer(categorical=[], **settings).fit(column(values), y, sample_weight)
    return model.schema_.columns[0].edges


@parametrize_with_checks([Discretizer(), Discretizer(method="quantile")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_iris_has_the_published_cuts():
    X, y = load_iris(return_X_y=True)
    assert edges(X[:, 0], y) == pytest.approx((5.55, 6.15))
    assert edges(X[:, 0], y, max_bins=2) == pytest.approx((5.55,))


@given(st.integers(0, 10**6))
def test_mdl_matches_the_oracle_for_any_row_order_and_weights(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 25, 80) / 4
    y = (x + rng.normal(0, 0.6, 80)).clip(0, 6).astype(int) // 2
    weights = rng.integers(0, 4, 80)
    expected = mdl_edges(list(np.repeat(x, weights)), list(np.repeat(y, weights)))
    order = rng.permutation(80)
    assert edges(x[order], y[order], weights[order]) == pytest.approx(expected)


def test_quantile_bins_hold_equal_shares():
    x = np.random.default_rng(0).random(100_000)
    codes = Discretizer(method="quantile", max_bins=4).fit_transform(column(x))
    assert np.bincount(codes.ravel().astype(int)) == pytest.approx([25_000] * 4, abs=10)


def test_heavy_ties_still_give_several_bins():
    assert edges([0] * 8 + [1, 2], method="quantile", max_bins=3) == (0.5, 1.5)
    assert edges([0] * 80 + [1, 2, 3, 4], method="quantile", max_bins=3) == (0.5, 2.5)


def test_nan_stays_missing():
    codes = Discretizer().fit_transform(column([0, 1, np.nan, 3]))
    np.testing.assert_array_equal(codes.ravel(), [0, 1, np.nan, 2])


@pytest.mark.parametrize(
    "values",
    [
        1 + np.arange(40) * 1e-10,
        1e18 + np.arange(40) * 128.0,
        10**18 + np.arange(40),
        np.linspace(-1.7e308 / 2, 1.7e308 / 2, 40) * 2,
    ],
)
def test_extreme_values_are_cut_like_any_others(values):
    y = np.arange(40) >= 17
    np.testing.assert_array_equal(Discretizer().fit_transform(column(values), y).ravel(), y)


def test_infinity_falls_in_the_end_bins():
    X = column([-np.inf, 0.5, 1.5, 2.5, 3.5, np.inf])
    codes = Discretizer(method="quantile", max_bins=2).fit_transform(X)
    assert codes.ravel().tolist() == [0, 0, 0, 1, 1, 1]


def test_mdl_needs_classes():
    with pytest.raises(InputError, match="continuous"):
        Discretizer(method="mdl").fit(column([1.5, 2.5]), [0.1, 0.2])
