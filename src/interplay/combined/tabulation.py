"""Turn trees of one or two columns each into curves and pair tables, which score the same."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from interplay.combined.blend import Blend, joined
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.pairs import Pairs
from interplay.combined.parts.trees import Trees, add_trees
from interplay.combined.sample import Sample
from interplay.encoding.recoding import Recoding
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, Integers

_SPARED_NATS = 5e-5  # The loss a row that is worth giving up, in all, for fewer tables to read.


def tabulated(blend: Blend, schema: Schema, shares: Floats) -> Blend:
    """Replace the trees with tables, and move each pair's main effects into its columns' curves."""
    curves = np.zeros((len(shares), len(blend.intercept)))
    parts = {name: part for name, part in blend.parts.items() if not isinstance(part, Trees)}
    levels: list[tuple[int, Array]] = []
    tables = []
    for trees in (part for part in blend.parts.values() if isinstance(part, Trees)):
        for columns, own in sorted(_by_columns(trees).items()):
            own_levels, table = _table(own, columns)
            if len(columns) == 1:
                schema.part_of(curves, columns[0])[:] += table[own_levels[0]]
                continue
            for axis, (column, by_code) in enumerate(zip(columns, own_levels, strict=True)):
                other_shares = schema.part_of(shares, columns[1 - axis])
                means = np.tensordot(
                    np.bincount(own_levels[1 - axis], other_shares), table, (0, 1 - axis)
                )
                schema.part_of(curves, column)[:] += means[by_code]
                table -= np.expand_dims(means, 1 - axis)
            levels += zip(columns, own_levels, strict=True)
            tables.append(table)
    parts = joined(parts, {"effects": Effects(curves)})
    if tables:
        parts["pairs"] = Pairs(Recoding.of(levels), tuple(tables))
    return replace(blend, parts=parts)


def without_faint_pairs(blend: Blend, sample: Sample) -> Blend:
    """Drop the weakest pair tables, while together they are worth next to nothing.

    That averages the model over one of the pair's columns, so a monotone model stays so.
    """
    parts = dict(blend.parts)
    if not isinstance(pairs := parts.pop("pairs", None), Pairs):
        return blend
    head = sample.head(blend.held_out.shape[1])
    loss, levels = head.loss, pairs.levels.apply(head.rows.codes)
    point = loss.at(blend.held_out)
    curvatures = [loss.hessian_along(point, table[levels[a], levels[b]].T) for a, b, table in pairs]
    weakest = np.argsort(curvatures, kind="stable")
    spared = 2 * _SPARED_NATS * loss.total_weight * loss.dispersion(point, 0)
    if len(kept := np.sort(weakest[np.cumsum(np.take(curvatures, weakest)) > spared])):
        parts["pairs"] = pairs.take(kept)
    return replace(blend, parts=parts)


def _by_columns(trees: Trees) -> dict[tuple[int, ...], Trees]:
    groups = defaultdict(list)
    for tree, columns in enumerate(trees.features.columns[trees.splits].tolist()):
        groups[tuple(sorted(set(columns)))].append(tree)
    return {
        columns: replace(
            trees, splits=trees.splits[own], cuts=trees.cuts[own], values=trees.values[own]
        )
        for columns, own in groups.items()
    }


def _table(trees: Trees, columns: tuple[int, ...]) -> tuple[list[Integers], Floats]:
    """Group each column's codes that no split parts, and score every combination of the groups."""
    splits = sorted(
        set(zip(trees.splits.ravel().tolist(), trees.cuts.ravel().tolist(), strict=True))
    )
    examples = []
    levels: list[Integers] = []
    for column in columns:
        answers = [
            trees.answers(f, cut) for f, cut in splits if trees.features.columns[f] == column
        ]
        _, first, by_code = np.unique(
            np.packbits(answers, axis=0), return_index=True, return_inverse=True, axis=1
        )
        examples.append(np.sort(first))
        levels.append(np.argsort(np.argsort(first))[by_code.ravel()])
    grid = dict(zip(columns, np.meshgrid(*examples, indexing="ij"), strict=True))
    shape = [len(codes) for codes in examples]
    bins = np.zeros((len(trees.features), np.prod(shape)), np.uint8)
    for feature in np.unique(trees.splits).tolist():
        bins[feature] = trees.features.table_of(feature)[
            grid[trees.features.columns[feature]].ravel()
        ]
    scores = np.zeros((trees.values.shape[1], bins.shape[1]))
    add_trees(bins, trees.is_ordered, trees.splits, trees.cuts, trees.values, scores)
    return levels, scores.T.reshape(*shape, -1).copy()
