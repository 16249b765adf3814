import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from interplay.interactions.screen.layers import class_layers, number_layers
from interplay.interactions.screen.scan import Scan, rank_pairs
from interplay.runtime.bitsets import unpack
from interplay.runtime.budgets import Deadline
from tests.oracles import interactions as oracle


def screen(codes, levels, layers, order=2, size=10**4, **how):
    scan = Scan.of(codes, np.asarray(levels), layers, order=order, size=size, threads=1)
    return scan.run(Deadline(), **how)


def random_codes(rng, n_columns, n_rows, missing):
    levels = rng.integers(2, 5, n_columns)
    codes = rng.integers(0, levels[:, None], (n_columns, n_rows))
    gaps = rng.random(codes.shape) < missing * rng.integers(0, 2, (n_columns, 1))
    return np.where(gaps, levels[:, None], codes).astype(np.uint8), levels


def complete_rows(codes, levels, columns):
    return (codes[columns] < levels[columns, None]).all(axis=0)


@given(st.integers(0, 99), st.sampled_from([2, 3]), st.sampled_from([0, 0.05]), st.booleans())
def test_for_a_number_it_is_the_interactions_sum_of_squares(seed, order, missing, weighted):
    rng, n = np.random.default_rng(seed), 900 + seed
    codes, levels = random_codes(rng, 40 if order == 2 else 6, n, missing)
    y = rng.normal(size=n) + 0.5 * (codes[0] == 1)
    weights = rng.uniform(0.5, 3, n) if weighted else np.ones(n)
    found = screen(codes, levels, number_layers(y, weights), order)
    assert len(found.sets) == found.n_screened == math.comb(len(codes), order)
    for index in rng.choice(len(found.sets), 2):
        columns = found.sets[index]
        rows = complete_rows(codes, levels, columns)
        between, within = oracle.interaction_squares(
            codes[columns][:, rows], y[rows], weights[rows]
        )
        expected = math.sqrt(between / within * weights[rows].sum())
        assert math.sqrt(found.statistics[index]) == pytest.approx(expected, rel=0.04, abs=0.1)
        assert found.dfs[index] == np.prod(levels[columns] - 1)


@pytest.mark.parametrize(("order", "n_classes", "missing"), [(2, 2, 0), (2, 3, 0.1), (3, 2, 0.1)])
def test_for_classes_it_is_near_the_likelihood_ratio_despite_main_effects(
    order, n_classes, missing
):
    rng, n = np.random.default_rng(0), 4000
    codes, levels = random_codes(rng, 4, n, missing)
    logits = 1.5 * (codes[0] == 1) + 1.5 * (codes[1] == 1) - 2 + (codes[1] == 0) * (codes[2] == 0)
    y = (rng.logistic(size=n) < logits) * rng.integers(1, n_classes, n)
    found = screen(codes, levels, class_layers(y, np.ones(n)), order)
    for columns, statistic, df in zip(found.sets, found.statistics, found.dfs, strict=True):
        rows = complete_rows(codes, levels, columns)
        expected, expected_df = oracle.likelihood_ratio(codes[columns][:, rows], y[rows])
        assert math.sqrt(statistic) == pytest.approx(math.sqrt(expected), rel=0.06, abs=0.2)
        assert df == expected_df


def test_layers_add_up_to_each_rows_weight_and_expected_class():
    rng = np.random.default_rng(0)
    y, weights, p = rng.integers(0, 2, 300), rng.integers(1, 9, 300) * 1.0, rng.random(300)
    layers, rows = class_layers(y, weights, np.c_[p, 1 - p])
    sums = np.zeros((layers.n_slots, 300))
    np.add.at(sums, layers.slots, layers.values[:, None] * unpack(layers.masks, 300))
    np.testing.assert_array_equal(sums[:2], (weights * [y == 0, y == 1])[:, rows])
    np.testing.assert_allclose(sums[2], (weights * (p - layers.rates[0]))[rows], atol=0.04)


@pytest.mark.parametrize(("order", "n_columns"), [(2, 300), (3, 70)])
def test_the_best_few_are_the_same_however_the_work_is_cut(order, n_columns):
    rng = np.random.default_rng(0)
    codes, levels = random_codes(rng, n_columns, 300, 0.02)
    layers = class_layers(rng.integers(0, 2, 300), np.ones(300))
    whole = screen(codes, levels, layers, order, size=10**5)
    assert set(map(tuple, whole.sets.tolist())) == set(combinations(range(n_columns), order))
    first, *rest = (screen(codes, levels, layers, order, 30, share=i, n_shares=3) for i in range(3))
    for best in first.merged(*rest), screen(codes, levels, layers, order, 30, threads=2):
        np.testing.assert_array_equal(best.sets, whole.sets[:30])
        assert best.n_screened == whole.n_screened


@pytest.mark.parametrize("kind", [int, float])
def test_ranking_puts_an_interaction_above_stronger_main_effects(kind):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 8, (12, 3000)).astype(np.uint8)
    codes[5] = 0
    y = (codes[0] + codes[1] + 3.0 * ((codes[3] > 3) ^ (codes[9] > 3)) - 8) / 2
    y = y + rng.logistic(size=3000)
    found = rank_pairs(codes, y if kind is float else 7 * (y > 0), rng.integers(0, 2, 3000), top=2)
    assert found.sets[0].tolist() == [3, 9]
    assert found.scores[0] > 3 > found.scores[1]


def test_ranking_takes_one_column_or_one_class():
    codes = np.random.default_rng(0).integers(0, 3, (3, 50))
    assert rank_pairs(codes[:1], codes[1], top=5).sets.shape == (0, 2)
    assert rank_pairs(codes, np.zeros(50, int), top=5).scores.max() < 0
