"""Exact Shapley values of the parts of a model that look at a few columns at a time.

A column that is left out is replaced by an independent draw from its training `shares`. Each
function adds to (rows, columns, outputs) `values` and gives the part's mean, which is its base.

All rest on one identity (Owen, 1972): a column's value is its mean effect when every other column
is kept with chance t, integrated over t from 0 to 1. The integrand is a polynomial of degree under
the number of columns, so a few Gauss-Legendre nodes are exact.
"""

from functools import cache

import numpy as np

from interplay.combined.parts.pairs import Pairs
from interplay.combined.parts.trees import Trees, find_leaves
from interplay.encoding.codes import Codes
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.jit import kernel
from interplay.spectral.model import Terms
from interplay.spectral.terms import Term

# A term is `constant + scale * product`, of one factor a condition: (if it fails, if it holds).
_AS_PRODUCT = {"and": (0, 1, (0, 1)), "or": (1, -1, (1, 0)), "xor": (0.5, -0.5, (1, -1))}


def add_effects(
    effects: Floats, schema: Schema, shares: Floats, codes: Codes, values: Floats
) -> Floats:
    """Explain a sum of single columns' (codes, outputs) effects."""
    first_code = schema.encoder.first_code[:-1]
    means = np.add.reduceat(shares[:, None] * effects, first_code)
    values += effects[codes.dense().T + first_code] - means
    return np.asarray(means.sum(axis=0))


def add_terms(terms: Terms, schema: Schema, shares: Floats, codes: Codes, values: Floats) -> Floats:
    """Explain a sum of XOR, AND and OR terms."""
    base = terms.scale * terms.model.intercept
    for term, weights in zip(terms.model.terms, terms.scale * terms.model.weights, strict=True):
        constant, scale, _ = _AS_PRODUCT[term.basis]
        tables = _factors(term, terms)
        columns = np.array(list(tables), int)
        means = np.array([table @ schema.part_of(shares, j) for j, table in tables.items()])
        base += weights * (constant + scale * means.prod())
        if tables:
            pairs = zip(tables.values(), codes.dense(columns), strict=True)
            factors = np.array([table[own] for table, own in pairs])
            values[:, columns] += scale * _share_product(factors, means).T[:, :, None] * weights
    return base


def _factors(term: Term, terms: Terms) -> dict[int, Floats]:
    """Give each column's factor for each of its codes."""
    fails, holds = _AS_PRODUCT[term.basis][2]
    tables: dict[int, Floats] = {}
    for column, is_met in terms.literals(term):
        tables[column] = tables.get(column, 1.0) * np.where(is_met, holds, fails)
    return tables


def _share_product(factors: Floats, means: Floats) -> Floats:
    """Share out the products of (columns, rows) factors."""
    deviations, others = factors - means[:, None], np.zeros(factors.shape)
    ones = np.ones((1, factors.shape[1]))
    for node, weight in zip(*_quadrature(len(means)), strict=True):
        mixed = means[:, None] + node * deviations
        before = np.cumprod(np.vstack([ones, mixed[:-1]]), axis=0)
        after = np.cumprod(np.vstack([ones, mixed[:0:-1]]), axis=0)[::-1]
        others += weight * before * after
    return deviations * others


def add_pairs(pairs: Pairs, codes: Codes, values: Floats) -> Floats:
    """Explain tables that have no main effects: each column of a pair gets half."""
    levels = pairs.levels.apply(codes)
    for first, second, table in pairs:
        half = table[levels[first], levels[second]] / 2
        values[:, pairs.levels.columns[[first, second]]] += half[:, None]
    return np.zeros(values.shape[2])


def add_trees(trees: Trees, schema: Schema, shares: Floats, rows: Rows, values: Floats) -> Floats:
    """Explain a sum of trees, by working out the values of each leaf and looking the rows up.

    A derived feature takes part as if it were a further column, and its own columns then split
    what it gets.
    """
    n_columns, base = len(schema.columns), np.zeros(trees.values.shape[1])
    players = np.append(trees.features.columns, n_columns + np.arange(len(trees.derived)))
    spreads = {j: schema.part_of(shares, j) for j in trees.features.columns.tolist()}
    spreads |= {n_columns + place: own.shares for place, own in enumerate(trees.derived)}
    bins = trees.bins(rows, schema)
    by_player = np.zeros((n_columns + len(trees.derived), len(rows), values.shape[2]))
    for splits, cuts, table in zip(trees.splits, trees.cuts, trees.values, strict=True):
        patterns: dict[int, Array] = {}  # The bits of the leaf that each of a player's codes sets.
        for level, (feature, cut) in enumerate(zip(splits, cuts, strict=True)):
            player = int(players[feature])
            patterns[player] = patterns.get(player, 0) + (trees.answers(feature, cut) << level)
        own = np.array(list(patterns))
        masks = (own[:, None] == players[splits]) @ (1 << np.arange(len(cuts)))
        chances: Array = np.array(
            [np.bincount(p, spreads[j], table.shape[1]) for j, p in patterns.items()]
        )
        leaves = find_leaves(bins, trees.is_ordered, splits, cuts)
        by_leaf = np.ascontiguousarray(table.T, float)
        nodes, weights = _quadrature(len(own))
        base += _share_tree(by_leaf, masks, chances, nodes, weights, own, leaves, by_player)
    for feature, own_values in zip(trees.derived, by_player[n_columns:], strict=True):
        by_player[list(feature.columns)] += own_values / len(feature.columns)
    values += by_player[:n_columns].transpose(1, 0, 2)
    return base


@kernel
def _share_tree(
    table: Floats,
    masks: Integers,
    chances: Floats,
    nodes: Floats,
    weights: Floats,
    columns: Integers,
    leaves: Array,
    values: Floats,
) -> Floats:
    """Add one (leaves, outputs) tree's shares to (all columns, rows, outputs) `values`.

    Its i-th column sets the bits ``masks[i]`` of a leaf, to a pattern p with ``chances[i, p]``.
    Returns the tree's mean.
    """
    for own in range(len(masks)):
        effect = table - _mixed(table, masks[own], chances[own], 0.0)
        shares = np.zeros_like(table)
        for node in range(len(nodes)):
            mixed = effect
            for other in range(len(masks)):
                if other != own:
                    mixed = _mixed(mixed, masks[other], chances[other], nodes[node])
            shares += weights[node] * mixed
        for row in range(len(leaves)):
            for output in range(table.shape[1]):
                values[columns[own], row, output] += shares[leaves[row], output]
    for own in range(len(masks)):
        table = _mixed(table, masks[own], chances[own], 0.0)
    return np.copy(table[0])


@kernel
def _mixed(table: Floats, mask: int, chances: Floats, kept: float) -> Floats:
    """Give the tree's mean when one column is kept with this chance, and otherwise redrawn."""
    mixed = kept * table
    for pattern in range(len(table)):
        chance = (1 - kept) * chances[pattern]
        for leaf in range(len(table) if chance else 0):
            for output in range(table.shape[1]):
                mixed[leaf, output] += chance * table[leaf & ~mask | pattern, output]
    return mixed


@cache
def _quadrature(n_columns: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss((n_columns + 1) // 2)
    return (nodes + 1) / 2, weights / 2
