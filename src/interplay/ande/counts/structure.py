"""Which subsets of the columns are parent sets, which have a count table, and how they nest.

A subset is a row of ascending column indices, padded on the left with -1. Lists of subsets are
ordered by size and then lexicographically, so every subset comes after its own subsets.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np

from interplay.runtime.arrays import Array, Integers
from interplay.runtime.errors import require
from interplay.runtime.records import Record

MAX_ORDER = 20


@dataclass(frozen=True, eq=False)
class Structure(Record):
    """The parent sets of the top order, and all that follows from them.

    Their subsets are parent sets too, for the fallback to lower orders. There is one table for
    each distinct union of a parent set and a child, however many parent sets share it.
    """

    n_columns: int
    top_sets: Integers

    @classmethod
    def over(cls, n_columns: int, parents: Integers, n: int, limit: int | None, seed: Any) -> Self:
        """Take every n of the parents, or a random `limit` of those sets."""
        from sklearn.utils import check_random_state  # Predicting must not import it.

        available = math.comb(len(parents), n)
        if limit is None or available <= 2 * limit:
            sets = list(combinations(parents.tolist(), n))
            if limit is not None and limit < available:
                chosen = check_random_state(seed).permutation(available)[:limit]
                sets = [sets[index] for index in sorted(chosen)]
        else:
            rng = check_random_state(seed)
            drawn: set[tuple[int, ...]] = set()
            while len(drawn) < limit:
                drawn.add(tuple(sorted(rng.choice(parents, n, replace=False).tolist())))
            sets = sorted(drawn)
        return cls(n_columns, np.array(sets, np.int32).reshape(len(sets), n))

    @classmethod
    def naive(cls, n_columns: int) -> Self:
        """Take only the empty set, as naive Bayes does."""
        return cls(n_columns, np.empty((1, 0), np.int32))

    @property
    def order(self) -> int:
        """The number of parents in a top set."""
        return int(self.top_sets.shape[1])

    @cached_property
    def sets(self) -> Integers:
        """The (sets, order) parent sets of every order; the first is empty."""
        levels = [self.top_sets]
        for size in range(self.order, 0, -1):
            positions = range(self.order - size, self.order)
            smaller = np.concatenate([_without(levels[0], position) for position in positions])
            levels.insert(0, smaller[np.unique(self._keys(smaller), return_index=True)[1]])
        return np.concatenate(levels)

    @cached_property
    def set_sizes(self) -> Integers:
        """The number of parents in each set."""
        return np.asarray((self.sets >= 0).sum(axis=1))

    @cached_property
    def smaller_sets(self) -> Integers:
        """For each set and position, the set without that parent."""
        return self._find_without(self.sets)

    @property
    def tables(self) -> Integers:
        """The (tables, order + 1) columns of each table; the first, of none, counts classes."""
        return self._unions[0]

    @property
    def families(self) -> Integers:
        """For each set and column, the table of their union."""
        return self._unions[1]

    @cached_property
    def own_tables(self) -> Integers:
        """For each set, the table of just its parents."""
        last_parent = self.sets[:, -1] if self.order else np.full(1, -1)
        own = self.families[np.arange(len(self.sets)), last_parent]
        return np.where(last_parent < 0, 0, own).astype(np.int32)

    @cached_property
    def smaller_tables(self) -> Integers:
        """For each table and axis, the table without that column."""
        return self._find_without(self.tables)

    def tables_of_width(self, width: int) -> Integers:
        """List the tables of exactly this many columns."""
        return np.arange(*self._width_starts[width : width + 2])

    def with_subtables(self, tables: Integers) -> Integers:
        """Add to some tables all those of their subsets, in order."""
        wanted = np.zeros(len(self.tables), bool)
        for _ in range(self.order + 2):
            wanted[tables] = True
            tables = self.smaller_tables[tables].ravel()
            tables = np.unique(tables[~wanted[tables]])
        return np.flatnonzero(wanted)

    def check(self) -> None:
        """Refuse a structure that no fit could have produced."""
        sets = self.top_sets
        require(sets.ndim == 2 and sets.dtype == np.int32 and len(sets), "Malformed parent sets.")
        require(self.order <= MAX_ORDER and 0 < self.n_columns < 2**31, "Malformed parent sets.")
        fenced = np.c_[np.full(len(sets), -1), sets, np.full(len(sets), self.n_columns)]
        require((np.diff(fenced) > 0).all(), "A parent set names a column that does not exist.")
        require((np.diff(self._keys(sets)) > 0).all(), "The parent sets are out of order.")
        n_sets = count_sets(len(np.unique(sets)), self.order, len(sets))
        require(n_sets * self.n_columns < 2**31, "The model has too many parent sets.")

    @cached_property
    def _unions(self) -> tuple[Integers, Integers]:
        children = np.arange(self.n_columns, dtype=np.int32)
        unions = np.full((1 + len(self.sets) * len(children), self.order + 1), -1, np.int32)
        by_set = unions[1:].reshape(len(self.sets), len(children), -1)
        by_set[:, :, 1:] = self.sets[:, None, :]
        by_set[:, :, 0] = children
        for axis in range(self.order):  # A child that is already a parent adds nothing.
            by_set[:, :, 0][by_set[:, :, axis + 1] == children] = -1
        for axis in range(self.order):  # One bubble pass sorts the child in among the parents.
            left, right = unions[:, axis], unions[:, axis + 1]
            left[:], right[:] = np.minimum(left, right), np.maximum(left, right)
        keys = self._keys(unions)
        order = np.argsort(keys)
        is_new = np.r_[True, np.diff(keys[order]) > 0]
        table_ids = np.empty(len(keys), np.int32)
        table_ids[order] = np.cumsum(is_new, dtype=np.int32) - 1
        return unions[order[is_new]], table_ids[1:].reshape(by_set.shape[:2])

    @cached_property
    def _width_starts(self) -> Integers:
        widths = (self.tables >= 0).sum(axis=1)
        return np.searchsorted(widths, np.arange(self.order + 4))

    def _find_without(self, subsets: Integers) -> Integers:
        keys = self._keys(subsets)
        found = np.empty_like(subsets)
        for position in range(subsets.shape[1]):
            found[:, position] = np.searchsorted(keys, self._keys(_without(subsets, position)))
        return found

    def _keys(self, subsets: Integers) -> Array:
        """Number subsets in their order; Python's integers take over where int64 would overflow."""
        base = self.n_columns + 1
        keys = np.zeros(len(subsets), np.int64 if base ** subsets.shape[1] < 2**63 else object)
        for columns in subsets.T:
            keys *= base
            keys += columns + 1
        return keys


def count_sets(n_parents: int, n: int, limit: int | None) -> int:
    """Bound the number of parent sets of all orders, without listing them."""
    full = [math.comb(n_parents, size) for size in range(n + 1)]
    if limit is None:
        return sum(full)
    return sum(min(count, limit * math.comb(n, size)) for size, count in enumerate(full))


def _without(subsets: Integers, position: int) -> Integers:
    smaller = subsets.copy()
    smaller[:, 1 : position + 1] = subsets[:, :position]
    smaller[:, 0] = -1
    return smaller
