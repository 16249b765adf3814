"""The kernels and statistics behind the trees' features, against slow twins."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from interplay.combined.learners.formulas import trial_gains
from interplay.combined.learners.statistics import TargetStatistic
from interplay.combined.parts.derived import CALENDAR
from interplay.combined.parts.trees import add_trees
from interplay.encoding.code_kernels import rank_numbers
from interplay.runtime.intrinsics import permutes
from tests.oracles import trees as oracle

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("has_permutes", sorted({False, permutes.HAS_PERMUTES}))
@given(seeds, st.integers(0, 9), st.integers(1, 8))
def test_a_sum_of_trees_is_a_look_up_in_each(has_permutes, seed, n_trees, depth):
    rng = np.random.default_rng(seed)
    bins, is_ordered = (
        rng.choice([0, 1, 2, 253, 254], (4, 70)).astype(np.uint8),
        rng.random(4) < 0.5,
    )
    splits = rng.integers(0, 4, (n_trees, depth), np.int32)
    cuts = rng.choice([0, 1, 253, 254], (n_trees, depth)).astype(np.int32)
    values, scores = rng.random((n_trees, 2, 2**depth), np.float32), np.zeros((2, 70))
    with mock.patch.object(permutes, "HAS_PERMUTES", has_permutes):
        add_trees(bins, is_ordered, splits, cuts, values, scores)
    expected = np.zeros((2, 70))
    for own, *tree in zip(values, splits, cuts, strict=True):
        expected += own[:, [oracle.leaf(row, is_ordered, *tree) for row in bins.T]]
    np.testing.assert_allclose(scores, expected, atol=1e-12)


@given(seeds, st.integers(0, 254))
def test_a_number_is_ranked_among_edges(seed, n_edges):
    rng = np.random.default_rng(seed)
    edges = np.sort(rng.normal(size=n_edges))
    values = rng.choice(np.r_[edges, rng.normal(size=50), np.nan, np.inf, -np.inf], 600)
    expected = [7 if np.isnan(value) else (edges < value).sum() for value in values]
    assert rank_numbers(edges, values, 7).tolist() == expected


@given(seeds, st.sampled_from([0, 1, 2]))
def test_a_formula_gains_what_a_value_for_each_bin_would(seed, operation):
    rng = np.random.default_rng(seed)
    a, b = numbers = rng.normal(size=(2, 300))
    a[rng.random(300) < 0.1] = np.nan
    residual, hessian = rng.standard_normal((2, 300), np.float32), rng.random((2, 300), np.float32)
    values = np.nan_to_num([a - 3 * b, a * b, a / b][operation], nan=-np.inf).astype(np.float32)
    values[np.isnan(a)] = -np.inf
    bins = (values[:, None] > np.sort(values[:64])[3:-1:4]).sum(axis=1)
    expected = sum(
        (r[bins == own].sum() ** 2 - h[bins == own].sum()) / (h[bins == own].sum() + 1)
        for r, h in zip(residual, hessian, strict=True)
        for own in range(16)
    )
    trial, found = np.array([[operation, 0, 1]]), np.empty(300, np.uint8)
    [gain] = trial_gains(numbers, trial, np.array([-3.0]), residual, hessian, found)
    assert found.tolist() == bins.tolist()
    assert gain == pytest.approx(expected, abs=1e-2)


def test_the_parts_of_a_date_are_those_of_the_calendar():
    seconds = np.random.default_rng(0).integers(-4e9, 8e9, 500)
    dates, parts = pd.to_datetime(seconds, unit="s"), np.append(seconds, np.nan)
    for name, expected in (
        ("weekday", dates.day_of_week),
        ("month", dates.month - 1),
        ("hour", dates.hour),
    ):
        np.testing.assert_array_equal(CALENDAR[name](parts), [*expected, np.nan])


def test_a_target_statistic_tells_no_row_of_its_own_unit():
    rng = np.random.default_rng(0)
    units = np.arange(4000) // 4
    noise, everyone = rng.normal(size=1000)[units], np.arange(4000)
    for keys, expected in (units, 0), (np.digitize(noise, [-1, 0, 1]), 0.93):
        statistic = TargetStatistic(keys, keys.max() + 1, noise, np.ones(4000), units, output=0)
        bins = statistic.held_out_bins(everyone[:3000], everyone[3000:], rng)
        assert np.corrcoef(bins + 1e-6 * rng.random(4000), noise)[0, 1] == pytest.approx(
            expected, abs=0.05
        )
