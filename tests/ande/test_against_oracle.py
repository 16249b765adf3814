"""Every path through counting and scoring gives what the formulas give."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from interplay import AnDEClassifier, TANClassifier
from tests.ande.tables import Table

pytestmark = pytest.mark.usefixtures("path")
seeds = st.integers(0, 10**6)
options = st.fixed_dictionaries(
    {
        "smoothing": st.sampled_from(["m", "laplace", "hierarchical"]),
        "m": st.sampled_from([1.0, 0.3]),
        "min_parent_count": st.sampled_from([1, 0, 4]),
        "weighting": st.sampled_from([None, "mutual_info"]),
        "subsumption": st.sampled_from([None, 2]),
        "combine": st.sampled_from(["joint", "posterior", "geometric"]),
    }
)


def fit(table, n, **options):
    return AnDEClassifier(n, schema=table.schema, **options).fit(*table.part(slice(None)))


@given(seeds, st.integers(0, 4), options)
def test_probabilities(seed, n, options):
    table = Table.random(seed)
    X = np.random.default_rng(seed).permuted(table.X, axis=0)[:3]
    queries = Table(X, table.y, None, table.sizes, table.k).rows
    expected = [table.oracle(**options).predict(row, n) for row in queries]
    model = fit(table, n, **options)
    assert_allclose(model.predict_proba(X), expected, atol=1e-10)
    assert_allclose(model.predict_proba(sparse.csr_array(X)), expected, atol=1e-10)


@given(seeds, st.integers(0, 3), options, st.sampled_from(["skip", "value"]))
@settings(max_examples=25)
def test_leave_one_out_equals_refitting(seed, n, options, missing):
    table = Table.random(seed, n_rows=14)
    held_out = fit(table, n, missing=missing, **options).loo_predict_proba(*table.part(slice(None)))
    for row in range(len(table.y)):
        weights = np.array(table.oracle().without(row).weights)
        refit = AnDEClassifier(n, schema=table.schema, missing=missing, **options)
        refit.fit(table.X, table.y, weights)
        assert_allclose(held_out[row], refit.predict_proba(table.X[[row]])[0], atol=1e-9)


@given(seeds, st.integers(1, 3))
@settings(max_examples=10)
def test_only_chosen_columns_are_parents(seed, n):
    table = Table.random(seed)
    model = fit(table, n, max_parents=3)
    expected = [table.oracle().predict(row, n, model.schema_.parents) for row in table.rows[:4]]
    assert len(model.schema_.parents) == 3
    assert_allclose(model.predict_proba(table.X[:4]), expected, atol=1e-10)


@given(seeds, st.integers(0, 2))
@settings(max_examples=10)
def test_missing_as_a_value_equals_filling_it_in(seed, n):
    X, y, weights = Table.random(seed).part(slice(None))
    filled = np.nan_to_num(X, nan=9)
    assert_allclose(
        AnDEClassifier(n, missing="value").fit(X, y, weights).predict_proba(X),
        AnDEClassifier(n).fit(filled, y, weights).predict_proba(filled),
        atol=1e-10,
    )


@given(seeds, st.sampled_from(["m", "laplace", "hierarchical"]))
@settings(max_examples=10)
def test_tan(seed, smoothing):
    table = Table.random(seed, n_rows=40)
    oracle = table.oracle(smoothing=smoothing)
    model = TANClassifier(smoothing=smoothing, schema=table.schema).fit(*table.part(slice(None)))
    nodes, tree = [j for j in range(5) if oracle.varies(j)], model.parents_.tolist()
    lengths = [[i < j and 9 - oracle.conditional_information(i, j) for j in nodes] for i in nodes]
    found = sum(9 - oracle.conditional_information(j, tree[j]) for j in nodes[1:])
    assert found == pytest.approx(minimum_spanning_tree(lengths).sum())
    expected = [oracle.predict_tree(row, tree) for row in table.rows[:5]]
    assert_allclose(model.predict_proba(table.X[:5]), expected, atol=1e-10)
