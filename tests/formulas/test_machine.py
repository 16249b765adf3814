import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from interplay.combined.parts.derived import CALENDAR, Formula
from interplay.encoding.columns import NumericColumn
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.functions import log_sum_exp, softmax, sparse_look_up, table_sum, tree_sum
from interplay.formulas.machine import Machine
from interplay.formulas.vectors import Input, join, rank, where

seeds = given(st.integers(0, 10**6))


def run(function, values):
    """Give a formula's results for each line of an array."""
    is_whole = values.dtype.kind == "i"
    inputs = [Input(1, is_whole, (), "number", j) for j in range(values.shape[1])]
    machine = Machine(function(join(inputs)))
    used = values[:, [node.column for node in machine.inputs]]
    return machine.run(np.ascontiguousarray(used, float))


@seeds
def test_arithmetic_is_numpys(seed):
    x = np.random.default_rng(seed).normal(size=(5, 6)) * 9
    found = run(lambda v: where(v > v[0], v * v[1] - 2, (1 - v) / 4 + v % 3).clip(-5, 20).sum(2), x)
    expected = np.where(x > x[:, :1], x * x[:, 1:2] - 2, (1 - x) / 4 + x % 3).clip(-5, 20)
    np.testing.assert_allclose(found, expected.reshape(5, 3, 2).sum(axis=1), atol=1e-12)


@seeds
def test_exponentials_are_scipys_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, 300)) * 10.0 ** rng.integers(4)
    found = run(lambda v: log_sum_exp([v[[j, j + 1]] for j in range(0, 300, 2)]), x)
    np.testing.assert_allclose(found, special.logsumexp(x.reshape(3, -1, 2), axis=1))
    np.testing.assert_allclose(run(softmax, x), special.softmax(x, axis=1), atol=1e-15)


@seeds
def test_a_sum_of_tables_is_a_loop_over_them(seed):
    rng = np.random.default_rng(seed)
    n_tables, codes = rng.integers(1, 600), rng.integers(4, size=(3, 5))
    tables, places = rng.normal(size=(n_tables, 4, 4, 3)), rng.integers(5, size=(n_tables, 2))
    found = run(lambda v: table_sum(list(tables.reshape(-1, 16, 3)), v, places, [4, 1]), codes)
    pairs = list(zip(tables, places, strict=True))
    np.testing.assert_allclose(found, [sum(t[*row[own]] for t, own in pairs) for row in codes])


@seeds
def test_a_sum_of_trees_is_a_walk_down_each(seed):
    rng = np.random.default_rng(seed)
    n_trees, depth, bins = rng.integers(1, 600), rng.integers(1, 9), rng.integers(4, size=(3, 5))
    tables = rng.normal(size=(n_trees, 2**depth, 2))
    places, cuts = rng.integers(5, size=(n_trees, depth)), rng.integers(4, size=(n_trees, depth))
    found = run(lambda v: tree_sum(list(tables), v, places, cuts), bins)
    reached = (bins[:, places] > cuts) @ 2 ** np.arange(depth)
    np.testing.assert_allclose(found, tables[np.arange(n_trees), reached].sum(axis=1))


@given(st.sets(st.integers(-5, 5), min_size=1))
def test_a_rank_counts_the_edges_below(edges):
    edges, numbers = np.array(sorted(edges), float), np.arange(-6, 6, 0.5)
    found = run(lambda v: rank(v, edges), numbers[:, None])
    np.testing.assert_array_equal(found.ravel(), np.searchsorted(edges, numbers))


@seeds
def test_a_sparse_look_up_is_a_dict(seed):
    rng, every_pair = np.random.default_rng(seed), np.argwhere(np.ones((7, 60)))
    pairs = every_pair[rng.random(len(every_pair)) < rng.random()]
    values = rng.integers(100, size=len(pairs))
    listed = dict(zip(map(tuple, pairs), values, strict=True))
    found = run(lambda v: sparse_look_up(v[0], v[1], 7, pairs, values, 200), every_pair)
    assert found.ravel().tolist() == [listed.get(tuple(pair), 200) for pair in every_pair]


@pytest.mark.parametrize("part", CALENDAR)
def test_the_calendar_is_numpys(part):
    schema = Schema((NumericColumn("day", (0,), "date"),))
    seconds = np.arange(-30_000, 50_000)[:, None] * 86_400.0 + np.array([-1, 0, 40_000])
    machine = Machine(Formula(part, (0,)).of_cells(Cells.of(schema, np.inf))[0])
    np.testing.assert_array_equal(
        machine.run(seconds.reshape(-1, 1)).ravel(), CALENDAR[part](seconds.ravel())
    )
