"""Drake and Ventura's Figure 5 as written: the answer is the best leaf that the beam reaches.

The library's beam differs in that it scores terms at every node, and drops the nodes that cannot
beat the best of them. A node here is its rows, merged on the free inputs, as sorted 64-bit keys
and their summed values.
"""

from typing import NamedTuple

import numpy as np


class Node(NamedTuple):
    chosen: tuple[int, ...]
    free: tuple[int, ...]
    keys: np.ndarray
    values: np.ndarray


def literal_beam(X, y, width):
    """Give the inputs of the parity found, and its coefficient; X has at most 63 columns."""
    inputs = tuple(range(X.shape[1]))
    beam = [merged((), inputs, X.astype(np.int64) @ (1 << np.array(inputs)), y)]
    for _ in inputs:
        children = [child for node in beam for child in expand(node)]
        beam = sorted(children, key=lambda child: -np.abs(child.values).sum())[:width]
    return tuple(sorted(beam[0].chosen)), beam[0].values.sum() / len(y)


def merged(chosen, free, keys, values):
    keys, groups = np.unique(keys, return_inverse=True)
    return Node(chosen, free, keys, np.bincount(groups, values))


def expand(node):
    """Fix the input that Equation 7 picks: the one whose pairs of rows cancel the most."""
    bits, sizes = 1 << np.array(node.free)[:, None], np.abs(node.values)
    partners = np.searchsorted(node.keys, node.keys ^ bits).clip(max=len(sizes) - 1)
    is_paired = node.keys[partners] == node.keys ^ bits
    best = node.free[(np.minimum(sizes, sizes[partners]) * is_paired).sum(axis=1).argmax()]
    free, keys = tuple(i for i in node.free if i != best), node.keys & ~(1 << best)
    flipped = np.where(keys == node.keys, node.values, -node.values)
    yield merged(node.chosen, free, keys, node.values)
    yield merged((*node.chosen, best), free, keys, flipped)
