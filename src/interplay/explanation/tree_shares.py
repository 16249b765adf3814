"""Exact Shapley values of oblivious trees, worked out for each leaf and then looked up.

Let E redraw one player of a tree f, and let M(t) keep every player with chance t and redraw it
otherwise. The identity in `shares` then gives that player the table (1 - E) G, where G is the
integral of M(t) f / t. One G serves all the players, so a tree costs a few passes over its leaves.
"""

import numpy as np

from interplay.combined.parts.trees import MAX_DEPTH, Trees, find_leaves
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.explanation.shares import quadrature
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.jit import borrowing_helper, kernel
from interplay.runtime.threads import run_tasks, spans

_NODES, _WEIGHTS = quadrature(MAX_DEPTH)
_N_NODES = len(_NODES)  # A constant, so that the loops over it unroll.
# For each mask, the settings of its bits come first in its line of `_PATTERNS`.
_IS_OUTSIDE = np.arange(1 << MAX_DEPTH) & ~np.arange(1 << MAX_DEPTH)[:, None] != 0
_PATTERNS = np.argsort(_IS_OUTSIDE, axis=1, kind="stable").astype(np.uint8)
_N_PATTERNS = (~_IS_OUTSIDE).sum(axis=1)
_BLOCK_ROWS = 5000  # Enough that looking rows up outweighs making the tables.


def add_trees(
    trees: Trees, schema: Schema, shares: Floats, rows: Rows, values: Floats, threads: int = 1
) -> Floats:
    """Add to (rows, columns, outputs) `values`, and give the trees' mean.

    A derived feature plays as if it were a further column, and its own columns then split what it
    gets.
    """
    columns, players = np.unique(trees.features.columns, return_inverse=True)
    players = np.append(players, len(columns) + np.arange(len(trees.derived)))
    sources = [[j] for j in columns.tolist()] + [list(own.columns) for own in trees.derived]
    starts, code_bins, code_shares = _by_code(trees, schema, shares)

    def share(block: slice) -> Floats:
        bins = trees.bins(rows.take(block), schema)
        by_player = np.zeros((len(sources), values.shape[2], bins.shape[1]))
        means = _share_trees(
            (trees.is_ordered, trees.splits, trees.cuts, trees.values),
            (players, starts, code_bins, code_shares),
            bins,
            by_player,
        )
        for own, own_values in zip(sources, by_player, strict=True):
            values[block, own] += own_values.T[:, None] / len(own)
        return means

    return run_tasks(share, spans(len(rows), _BLOCK_ROWS), threads)[0]


def _by_code(trees: Trees, schema: Schema, shares: Floats) -> tuple[Integers, Array, Floats]:
    """Lay out each feature's bin and training share for each code; a derived bin is its code."""
    spreads = [schema.part_of(shares, j) for j in trees.features.columns.tolist()]
    spreads += [own.shares for own in trees.derived]
    bins = [np.arange(len(own.shares), dtype=np.uint8) for own in trees.derived]
    starts = np.cumsum([0, *map(len, spreads)])
    return starts, np.concatenate([trees.features.table, *bins]), np.concatenate(spreads)


@kernel
def _share_trees(
    trees: tuple[Booleans, Integers, Integers, Array],
    features: tuple[Integers, Integers, Array, Floats],
    bins: Array,
    values: Floats,
) -> Floats:
    """Add to (players, outputs, rows) `values`, and give the mean of each output.

    `trees` is the arrays of a `Trees`, and `features` is each one's player and then `_by_code`.
    A player's mask, the bits of a leaf that it sets, is kept at the first of its levels.
    """
    is_ordered, splits, cuts, scores = trees
    players, depth, n_leaves = features[0], splits.shape[1], scores.shape[2]
    means, masks = np.zeros(scores.shape[1]), np.zeros(depth, np.int64)
    chances, mixed = np.zeros((depth, n_leaves)), np.zeros((n_leaves, _N_NODES))
    integral, own, redrawn = np.zeros(n_leaves), np.zeros(n_leaves), np.zeros(_N_NODES)
    for tree in range(len(splits)):
        leaves = find_leaves(bins, is_ordered, splits[tree], cuts[tree])
        _find_masks(players, splits[tree], masks)
        for level in range(depth):
            if masks[level]:
                _find_chances(trees, features, tree, level, masks[level], chances[level])
        for output in range(len(means)):
            _integrate(scores[tree, output], masks, chances, mixed, redrawn, integral)
            means[output] += scores[tree, output, 0]
            for level in range(depth):
                if masks[level]:
                    _less_redrawn(integral, masks[level], chances[level], own)
                    means[output] -= own[0]  # At any leaf, the values add up to the score less it.
                    by_row = values[players[splits[tree, level]], output]
                    for row in range(len(leaves)):
                        by_row[row] += own[leaves[row]]
    return means


@borrowing_helper
def _find_masks(players: Integers, splits: Integers, masks: Integers) -> None:
    for level in range(len(splits)):
        masks[level], first = 0, 0
        while players[splits[first]] != players[splits[level]]:
            first += 1
        masks[first] |= 1 << level


@borrowing_helper
def _find_chances(
    trees: tuple[Booleans, Integers, Integers, Array],
    features: tuple[Integers, Integers, Array, Floats],
    tree: int,
    first: int,
    mask: int,
    chances: Floats,
) -> None:
    """Give the chance that a redrawn player sets its bits of a leaf to each pattern."""
    is_ordered, splits, cuts, _ = trees
    _, starts, code_bins, code_shares = features
    for pattern in range(len(chances)):
        chances[pattern] = 0
    start, stop = starts[splits[tree, first]], starts[splits[tree, first] + 1]
    for code in range(stop - start):
        pattern, level = 0, first
        while mask >> level:
            if mask >> level & 1:
                feature, cut = splits[tree, level], cuts[tree, level]
                own = code_bins[starts[feature] + code]
                pattern |= (own > cut if is_ordered[feature] else own == cut) << level
            level += 1
        chances[pattern] += code_shares[start + code]


@borrowing_helper
def _integrate(
    table: Array, masks: Integers, chances: Floats, mixed: Floats, redrawn: Floats, out: Floats
) -> None:
    """Give G for each leaf, by way of the (leaves, nodes) values of M(t) f."""
    for leaf in range(len(table)):
        for node in range(_N_NODES):
            mixed[leaf, node] = table[leaf]
    for level in range(len(masks)):
        mask, rest = masks[level], 0
        patterns = _PATTERNS[mask, : _N_PATTERNS[mask]]
        while mask and rest < len(table):
            for node in range(_N_NODES):
                redrawn[node] = 0
            for pattern in patterns:
                for node in range(_N_NODES):
                    redrawn[node] += chances[level, pattern] * mixed[rest | pattern, node]
            for pattern in patterns:
                for node in range(_N_NODES):
                    kept = _NODES[node] * (mixed[rest | pattern, node] - redrawn[node])
                    mixed[rest | pattern, node] = redrawn[node] + kept
            rest = ((rest | mask) + 1) & ~mask
    for leaf in range(len(table)):
        out[leaf] = 0
        for node in range(_N_NODES):
            out[leaf] += _WEIGHTS[node] / _NODES[node] * mixed[leaf, node]


@borrowing_helper
def _less_redrawn(table: Floats, mask: int, chances: Floats, out: Floats) -> None:
    """Give (1 - E) of a table."""
    rest, patterns = 0, _PATTERNS[mask, : _N_PATTERNS[mask]]
    while rest < len(table):
        redrawn = 0.0
        for pattern in patterns:
            redrawn += chances[pattern] * table[rest | pattern]
        for pattern in patterns:
            out[rest | pattern] = table[rest | pattern] - redrawn
        rest = ((rest | mask) + 1) & ~mask
