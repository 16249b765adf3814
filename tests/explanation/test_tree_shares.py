from itertools import product

import numpy as np
import pytest

from interplay import Schema
from interplay.combined.parts.derived import Cross, pair_keys
from interplay.combined.parts.trees import Trees
from interplay.encoding.codes import DenseCodes
from interplay.encoding.recoding import Recoding
from interplay.encoding.rows import Rows
from interplay.explanation.tree_shares import add_trees
from tests.oracles.shapley import redrawing, shapley_values


def random_trees(rng, n_columns, n_values, depth, outputs):
    """Give a table and trees on it, with two features for each column."""
    X = rng.choice(n_values, (200, n_columns), p=rng.dirichlet(np.full(n_values, 9)))
    schema, size = Schema.infer(X), 2 * n_columns
    features = [(j // 2, rng.permutation(n_values + 1)) for j in range(size)]
    splits = np.array([rng.permutation(size)[np.arange(depth) % size] for _ in range(3)])
    splits[0] = 2 * (np.arange(depth) % n_columns)
    cuts = rng.integers(0, n_values, splits.shape)
    values = rng.normal(size=(3, outputs, 2**depth)).astype(np.float32)
    return X, schema, Trees(Recoding.of(features), rng.random(size) < 0.5, splits, cuts, values)


def rows_of(X):
    return Rows(DenseCodes(np.ascontiguousarray(np.transpose(X), np.uint8)))


def shared(trees, schema, X):
    values = np.zeros((*X.shape, trees.values.shape[1]))
    return values, add_trees(
        trees, schema, schema.shares(rows_of(X).codes, None), rows_of(X), values
    )


@pytest.mark.parametrize(
    ("n_columns", "n_values", "depth", "outputs"),
    [(1, 4, 1, 1), (2, 5, 8, 1), (4, 3, 6, 3), (8, 2, 8, 1)],
)
def test_values_match_the_definition(n_columns, n_values, depth, outputs):
    X, schema, trees = random_trees(
        np.random.default_rng(depth), n_columns, n_values, depth, outputs
    )
    values, base = shared(trees, schema, X)
    game = redrawing(lambda rows: trees.scores(rows_of(rows), schema, 1), X, X[7])
    expected = shapley_values(game, n_columns)
    np.testing.assert_allclose(values[7], expected[0], atol=1e-6)
    np.testing.assert_allclose(base, expected[1], atol=1e-6)


def test_the_columns_of_a_derived_input_split_its_value():
    X = np.array(list(product(range(2), repeat=3)))
    keys, bins = pair_keys(*X[:4, 1:].T), np.array([0, 0, 0, 1], np.uint8)
    both = Cross((0, 2), keys, bins, 0, np.array([0.75, 0.25]))
    first, leaves = np.zeros((1, 1), int), np.array([[[0, 8]]], np.float32)
    trees = Trees(Recoding.of([]), np.ones(1, bool), first, first, leaves, (both,))
    values, base = shared(trees, Schema.infer(X), X)
    np.testing.assert_allclose(values[[0, 7], :, 0], [[-1, 0, -1], [3, 0, 3]])
    assert base == pytest.approx([2])
