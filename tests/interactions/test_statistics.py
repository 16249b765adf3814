from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from benchmarks.accuracy.interaction_nulls import KINDS, false_alarms
from interplay import InterplayWarning, find_interactions
from interplay.interactions.models.tails import chi2_tail, f_tail
from tests.oracles import interactions as oracle


def members(interaction):
    return [int(name[1:]) for name in interaction.columns]


@pytest.mark.parametrize("n_covariates", [0, 2])
@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_statistics_are_those_of_statsmodels_nested_models(n_classes, order, n_covariates):
    rng, n = np.random.default_rng(order + n_classes), 2500
    X = rng.integers(0, [2, 3, 3, 4][: order + 1], (n, order + 1)).astype(float)
    covariates = rng.normal(size=(n, n_covariates)) + X[:, :1]
    y = 0.4 * X[:, 1] + 0.3 * (X[:, 0] == X[:, 2]) + 0.3 * covariates.sum(axis=1)
    y = y + rng.normal(size=n)
    if n_classes:
        y = (y - y.mean() + rng.logistic(size=n) > 0) * rng.integers(1, n_classes, n)
    X[rng.random(X.shape) < 0.03] = np.nan
    adjust = range(order + 1, order + 1 + n_covariates)
    result = find_interactions(np.c_[X, covariates], y, order=order, adjust=adjust)
    assert len(result.interactions) == result.n_tested == order + 1
    for found in result.interactions:
        rows = ~np.isnan(X[:, members(found)]).any(axis=1)
        data = X[rows][:, members(found)].T, y[rows], covariates[rows]
        if n_classes:
            statistic, df = oracle.likelihood_ratio(*data)
            p_value = stats.chi2.sf(statistic, df)
        else:
            statistic, p_value, df = oracle.f_test(*data)
        assert (found.statistic, found.df) == (pytest.approx(statistic, abs=1e-5), df)
        assert found.p_value == pytest.approx(p_value, rel=1e-4)
        assert found.p_adjusted == pytest.approx(min(1, p_value * result.n_tested), rel=1e-4)
        assert found.n_rows == rows.sum()


def test_empty_cells_take_degrees_of_freedom_and_thin_ones_a_second_test():
    rng = np.random.default_rng(3)
    X = rng.binomial(2, 0.2, (900, 2))
    X = X[X.sum(axis=1) < 4]
    y = (rng.random(len(X)) < np.where(X.sum(axis=1) == 3, 0.9, 0.5)).astype(int)
    (found,) = find_interactions(X, y).interactions
    statistic, df = oracle.likelihood_ratio(X.T, y)
    pearson = sum(c.count * c.effect**2 / (c.expected * (1 - c.expected)) for c in found.cells)
    assert (found.statistic, found.df, df) == (pytest.approx(statistic, abs=1e-4), 3, 3)
    assert (found.test, found.p_value) == ("score", pytest.approx(stats.chi2.sf(pearson, 3), 1e-4))


def test_unequal_variances_get_wooldridges_robust_score_test():
    rng = np.random.default_rng(1)
    X = rng.binomial(2, 0.25, (3000, 2))
    y = rng.normal(size=3000) * 3.0 ** X.sum(axis=1)
    (found,) = find_interactions(X, y).interactions
    null, _ = oracle.nested_designs(X.T)
    both = np.c_[y, oracle.indicators(X.T)[:, [4, 5, 7, 8]]]
    residuals = both - null @ np.linalg.lstsq(null, both)[0]
    statistic = 3000 - np.linalg.lstsq(residuals[:, :1] * residuals[:, 1:], np.ones(3000))[1][0]
    assert (found.test, found.p_value) == (
        "robust score",
        pytest.approx(stats.chi2.sf(statistic, 4)),
    )
    assert found.statistic == pytest.approx(oracle.f_test(X.T, y)[0])


@pytest.mark.parametrize("is_class", [True, False])
def test_the_screen_loses_none_of_the_strongest(is_class):
    rng = np.random.default_rng(0)
    X = rng.binomial(2, rng.uniform(0.1, 0.5, 40), (1500, 40))
    y = X[:, :3] @ [1.5, 1, -1] + rng.logistic(size=1500)
    y = y > 1 if is_class else y
    everything = find_interactions(X, y, top=780).interactions
    assert {found.columns for found in everything} == set(
        combinations([f"x{index}" for index in range(40)], 2)
    )
    assert find_interactions(X, y, top=10).interactions == everything[:10]


def test_a_pair_whose_rates_add_but_whose_odds_do_not_survives_the_screen():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (6000, 150))
    y = rng.random(6000) < 0.01 + 0.25 * X[:, 20] + 0.25 * X[:, 90]
    assert find_interactions(X, y, top=1).interactions[0].columns == ("x20", "x90")


def test_a_pair_that_a_covariate_drowns_survives_the_screen():
    rng = np.random.default_rng(0)
    X, age = rng.integers(0, 3, (1000, 150)), rng.normal(size=1000)
    y = 30 * age + (X[:, 5] == X[:, 70]) + rng.normal(size=1000)
    first = find_interactions(np.c_[X, age], y, adjust=["x150"]).interactions[0]
    assert (first.columns, first.p_adjusted < 1e-9) == (("x5", "x70"), True)


def test_outliers_in_thin_cells_do_not_crowd_out_a_real_pair():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, [0.5, 0.5] + [0.15] * 1500, (1000, 1502))
    y = 0.7 * ((X[:, 0] == 1) ^ (X[:, 1] == 1)) + rng.normal(size=1000)
    y[:6] += [14, -14] * 3
    result = find_interactions(X, y, top=1)
    assert (result.interactions[0].columns, result.complete) == (("x0", "x1"), True)


def test_more_significant_sets_than_can_be_tested_are_owned_up_to():
    base = np.random.default_rng(0).integers(0, 2, (200, 2))
    with pytest.warns(InterplayWarning, match="stronger one may be missing"):
        assert not find_interactions(np.tile(base, 23), base.sum(axis=1) == 1, top=1).complete


@pytest.mark.parametrize("kind", KINDS)
def test_tables_with_no_interaction_seldom_show_one(kind):
    # A plain test errs on most of these tables. The benchmark measures the rate itself.
    n_tables = 3 if "curves" in kind else 10
    assert false_alarms(kind, n_tables) <= n_tables // 4


@pytest.mark.parametrize("is_class", [True, False])
def test_a_product_of_correlated_numbers_is_found_among_curves(is_class):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 1)) * 0.5 + rng.normal(size=(2000, 6))
    y = X[:, 0] ** 2 + X[:, 2] * X[:, 4] + rng.logistic(size=2000)
    first = find_interactions(X, y > 1 if is_class else y).interactions[0]
    assert (first.columns, first.p_adjusted < 1e-9) == (("x2", "x4"), True)


@pytest.mark.parametrize("is_class", [True, False])
def test_intervals_of_effects_cover_at_about_their_level(is_class):
    rng, covered = np.random.default_rng(0), []
    X = rng.integers(0, 3, (900, 2))
    signal = 0.5 * X[:, 0] + (X[:, 0] == X[:, 1]) - 1

    def draw():
        if is_class:
            return rng.random(900) < expit(signal)
        return signal + rng.normal(size=900) * (1 + X[:, 1])

    tables = [find_interactions(X, draw()).interactions[0].cells for _ in range(60)]
    truth = np.mean([[cell.effect for cell in cells] for cells in tables], axis=0)
    for cells in tables:
        covered += [c.low < effect < c.high for c, effect in zip(cells, truth, strict=True)]
    assert 0.92 < np.mean(covered) < 0.98


def test_cells_hold_counts_means_and_the_additive_fit():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"diet": rng.choice(["a", "b"], 400), "count": rng.choice([5, 7, 9], 400)})
    y = pd.Series(rng.normal(size=400), name="level")
    cells = find_interactions(X, y).interactions[0].cells.to_frame()
    design = pd.get_dummies(X.astype(str)).to_numpy(float)
    rows = X.assign(y=y, fit=design @ np.linalg.lstsq(design, y)[0]).groupby(["diet", "count"])
    assert cells["count (value)"].tolist() == ["5", "7", "9"] * 2
    np.testing.assert_allclose(cells["count"], rows.size())
    np.testing.assert_allclose(cells[["mean", "expected"]], rows.mean())
    np.testing.assert_allclose(cells.effect, rows.y.mean() - rows.fit.mean())


@pytest.mark.parametrize("is_class", [True, False])
def test_drawn_targets_correct_less_than_bonferroni_where_columns_repeat(is_class):
    rng = np.random.default_rng(0)
    base = rng.integers(0, 2, (1000, 3))
    y = 2 * base[:, 0] + 0.3 * (base[:, 1] ^ base[:, 2]) + rng.logistic(size=1000)
    X, y = np.tile(base, 3), y > 1 if is_class else y
    plain = find_interactions(X, y, top=1).interactions[0]
    result = find_interactions(X, y, top=1, permutations=39)
    assert (result.permutations, result.interactions[0].p_value) == (39, plain.p_value)
    # There are three distinct pairs among the 36.
    expected = 1 - (1 - plain.p_value) ** 3
    assert result.interactions[0].p_adjusted == pytest.approx(expected, abs=0.12)
    assert result.interactions[0].p_adjusted < plain.p_adjusted


def test_tails_go_on_smoothly_where_floats_give_out():
    assert chi2_tail(1400, 4) == pytest.approx(np.log(701) - 700, abs=1e-4)
    assert f_tail(5000, 2, 1000) == pytest.approx(-500 * np.log(11))
