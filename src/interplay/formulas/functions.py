"""What the formulas of several parts need, built from the few kinds of node."""

from collections.abc import Callable, Sequence

import numpy as np

from interplay.formulas.vectors import Vector, apply, index, join, leaves, look_up, where
from interplay.runtime.arrays import Array, Integers
from interplay.runtime.threads import spans

# Long sums are made in pieces of this many numbers, which bounds an engine's columns and memory.
_PIECE = 256
_LOWEST_EXPONENT = -200.0  # As good as minus infinity. PostgreSQL refuses to underflow.


def total(vectors: Sequence[Vector]) -> Vector:
    """Add up vectors of one width."""
    width = vectors[0].width
    if len(pieces := spans(len(vectors), max(2, _PIECE // width))) > 1:
        return total([total(vectors[own]) for own in pieces])
    return join(vectors).sum(width)


def table_sum(tables: Sequence[Array], source: Vector, places: Integers, strides: Array) -> Vector:
    """Add up one line of each (lines, outputs) table of scores, at the place that `index` gives."""
    places, strides = np.broadcast_arrays(places, strides)
    return _sum_of_lines(tables, lambda own: index(source, places[own], strides[own]))


def tree_sum(tables: Sequence[Array], bins: Vector, places: Integers, cuts: Integers) -> Vector:
    """Add up one line of each (leaves, outputs) table of scores: the one that `leaves` gives."""
    return _sum_of_lines(tables, lambda own: leaves(bins, places[own], cuts[own]))


def sparse_look_up(
    first: Vector, second: Vector, n_first: int, pairs: Integers, values: Array, otherwise: int
) -> Vector:
    """Give the whole number that is listed for two codes; `pairs` is (entries, 2).

    Each first code has a hash table of its own, of a size in which none of its entries collide.
    """
    seconds: list[list[int]] = [[] for _ in range(n_first)]
    for one, other in pairs.tolist():
        seconds[one].append(other)
    sizes = np.array([_size_without_collisions(own) for own in seconds])
    starts = np.cumsum(sizes) - sizes
    slots = np.full((sizes.sum(), 2), -1)
    slots[starts[pairs[:, 0]] + pairs[:, 1] % sizes[pairs[:, 0]]] = np.c_[pairs[:, 1], values]
    own = look_up([np.c_[starts, sizes]], first)
    found = look_up([slots], own[0] + second % own[1])
    return where(found[0].equals(second), found[1], otherwise)


def log_sum_exp(vectors: Sequence[Vector]) -> Vector:
    """Give the logarithm of the sum of the exponentials of vectors of one width."""
    width = vectors[0].width
    if len(vectors) == 1:
        return vectors[0]
    if len(pieces := spans(len(vectors), max(2, _PIECE // width))) > 1:
        return log_sum_exp([log_sum_exp(vectors[own]) for own in pieces])
    joined = join(vectors)
    peak = joined.max(width)
    relative = joined - peak[np.tile(np.arange(width), len(vectors))]
    return peak + apply("log", _exp(relative).sum(width))


def log_softmax(scores: Vector) -> Vector:
    """Turn the classes' scores into log-probabilities."""
    relative = scores - scores.max()
    return relative - apply("log", _exp(relative).sum())


def softmax(scores: Vector) -> Vector:
    """Turn the classes' scores into probabilities."""
    odds = _exp(scores - scores.max())
    return odds / odds.sum()


def _sum_of_lines(tables: Sequence[Array], lines: Callable[[slice], Vector]) -> Vector:
    pieces = spans(len(tables), _PIECE)
    found = [look_up(tables[own], lines(own), are_scores=True) for own in pieces]
    return total([piece.sum(tables[0].shape[1]) for piece in found])


def _exp(at_most_zero: Vector) -> Vector:
    return apply("exp", at_most_zero.clip(low=_LOWEST_EXPONENT))


def _size_without_collisions(keys: list[int]) -> int:
    size = max(1, len(keys))
    while len({key % size for key in keys}) < len(keys):
        size += 1 + size // 16
    return size
