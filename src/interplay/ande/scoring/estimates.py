"""From counts to the log joint probability that one parent set gives a class and a row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from interplay.ande.counts.tables import Counts, Store
from interplay.ande.scoring.estimate_kernels import Model, score_directly, tabulate
from interplay.ande.scoring.sum_kernels import list_items, sum_slabs
from interplay.encoding.codes import DenseCodes, SparseCodes
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import check_choice, check_number

Operands: TypeAlias = tuple[Floats, Integers, int, Integers, Array, Integers, Array, Integers]


@dataclass(frozen=True)
class Smoothing:
    """The settings that turn counts into probabilities; see `AnDEClassifier`."""

    method: str = "m"
    m: float = 1.0
    min_parent_count: float = 1.0
    missing_is_value: bool = False

    def check(self) -> None:
        """Refuse settings that give no probabilities."""
        check_choice("smoothing", self.method, ("m", "laplace", "hierarchical"))
        check_number("m", self.m)
        check_number("min_parent_count", self.min_parent_count, zero=True)


@dataclass(frozen=True)
class Slabs:
    """The tabulated estimates of some parent sets, end to end; see `tabulate`."""

    sets: Integers
    values: Floats
    starts: Integers
    context_size: int


@dataclass(frozen=True)
class Items:
    """A block of rows as `sum_slabs` reads it."""

    parent_codes: Array
    offsets: Array
    bounds: Integers
    own_classes: Integers


class Estimates:
    """Smoothed estimates from one state of the counts.

    Parameters
    ----------
    n_values
        The size of each column's value set, missing aside.
    in_use, are_children
        Masks of the columns that are scored at all, and of those that are scored, by their
        codes, as children.
    """

    def __init__(
        self,
        counts: Counts,
        n_values: Integers,
        smoothing: Smoothing,
        in_use: Booleans | bool = True,
        are_children: Booleans | bool = True,
    ) -> None:
        self.counts, self.smoothing = counts, smoothing
        self.layout, self.structure = counts.layout, counts.layout.structure
        self.n_classes = k = self.layout.n_classes
        self.lanes = 2 if k <= 2 else -(-k // 4) * 4
        self.missing_codes = n_values
        has_missing = self._weight_of(n_values) > counts.tolerance
        self.n_codes = n_values + (has_missing & smoothing.missing_is_value)
        self.n_seen = self._count_seen()
        self.n_values = self.n_codes * ((self.n_seen > 1) & in_use)
        self.children = np.flatnonzero((self.n_values > 0) & are_children)
        self.n_contexts = np.append(self.n_values, 1.0)[self.structure.sets].prod(axis=1)
        self._all_zero_joints: dict[int, Floats] = {}

    @cached_property
    def model(self) -> Model:
        """Everything that the kernels need but the counts."""
        structure, smoothing = self.structure, self.smoothing
        n_values = np.append(self.n_values, 1)
        is_laplace = smoothing.method == "laplace"
        return Model(
            structure.sets,
            structure.smaller_sets,
            structure.own_tables,
            structure.families,
            self.layout.extents,
            n_values,
            np.where(is_laplace, np.maximum(n_values, 1), float(smoothing.m)),
            self._known_weights(),
            np.where(is_laplace, self.n_contexts * self.n_classes, float(smoothing.m)),
            self.n_classes,
            float(smoothing.min_parent_count - self.counts.tolerance),
            smoothing.method == "hierarchical",
        )

    def sets_of_order(self, order: int) -> Integers:
        """List the parent sets of one size whose columns are all in use."""
        return np.flatnonzero((self.structure.set_sizes == order) & (self.n_contexts > 0))

    def without_own_values(self, codes: Array, removed: Floats) -> Array:
        """Mask the cells whose column or missing value would not count, but for their own row."""
        alone = self._weight_of(codes) <= removed + self.counts.tolerance
        is_missing = codes == self.missing_codes[:, None]
        lost = alone & (is_missing | (self.n_seen == 2)[:, None])
        return np.where(lost, self.skip_codes[:, None], codes).astype(codes.dtype)

    def without_unseen_values(self, rows: Rows) -> Rows:
        """Mask the values of held-out rows that no other row has, as a new row's would be."""
        if isinstance(rows.codes, SparseCodes):  # Spelling out a wide table would cost too much.
            return rows
        codes, removed = rows.codes.dense(), 0 if rows.removed is None else rows.removed
        is_unseen = self._weight_of(codes) <= removed + self.counts.tolerance
        masked = np.where(is_unseen, self.skip_codes[:, None], codes)
        return replace(rows, codes=DenseCodes(np.ascontiguousarray(masked, codes.dtype)))

    @property
    def skip_codes(self) -> Integers:
        """For each column, a code that is skipped even if missing counts as a value."""
        return self.missing_codes + 1

    def direct(self, sets: Integers) -> Callable[[Rows], Floats]:
        """Give a function from dense rows to (sets, rows, lanes) log joints, read from counts."""
        store = self._store(sets, self.children)
        return lambda rows: self._score(store, sets, self.children, rows, 1)[:, 0]

    def terms(self, sets: Integers, children: Integers, rows: Rows) -> Floats:
        """Give (sets, 1 + children, rows, lanes) logarithms: the prior, then each child's term."""
        return self._score(self._store(sets, children), sets, children, rows, 1 + len(children))

    def naive_terms(self, rows: Rows) -> Floats:
        """Give what each column adds to naive Bayes, as (columns, rows, classes) logarithms."""
        found = self.terms(np.array([0]), self.children, rows)[0, 1:, :, : self.n_classes]
        terms = np.zeros((len(self.n_values), *found.shape[1:]))
        terms[self.children] = found
        return terms

    def slab_sizes(self, sets: Integers, held_out: bool) -> Floats:
        """Give the number of floats that tabulating each set takes."""
        return np.asarray(self.n_contexts[sets] * self._context_size(held_out))

    def tabulate(self, sets: Integers, held_out: bool, as_ratios: bool) -> Slabs:
        """Work out every estimate of some parent sets."""
        store, size = self._store(sets, self.children), self._context_size(held_out)
        bounds = np.cumsum([1, *self.n_contexts[sets]]).astype(np.int64)
        values = _aligned_zeros(bounds[-1] * size)
        slabs = values.reshape(bounds[-1], -1, self.lanes << held_out)
        slabs[0, -1] = -np.inf
        items = *self._items, self._usual
        tabulate(store, self.model, sets, *items, held_out, as_ratios, bounds, slabs)
        if self.layout.zero_codes is not None and not held_out:
            for parent_set, joints in zip(
                sets.tolist(), np.split(slabs[:, -1], bounds)[1:], strict=False
            ):
                joints[:] = self._all_zero_joints.setdefault(parent_set, joints.copy())
        return Slabs(sets, values, bounds[:-1] * size, size)

    def for_sparse_rows(self, codes: SparseCodes, sets: Integers) -> "Estimates":
        """Give estimates that score these sets alike, but tabulate only columns that the rows use.

        That needs each set's joints for a row of zeros, which the first tabulation leaves behind.
        """
        is_used = np.zeros(len(self.n_values), bool)
        is_used[codes.others.indices] = True
        is_ready = all(parent_set in self._all_zero_joints for parent_set in sets.tolist())
        if not is_ready or is_used[self.children].all():
            return self
        is_used &= np.diff(self._first_item) > 0
        narrow = Estimates(
            self.counts, self.missing_codes, self.smoothing, self.n_values > 0, is_used
        )
        narrow._all_zero_joints = self._all_zero_joints
        return narrow

    def list_items(self, rows: Rows) -> Items:
        """Prepare a block of rows for `look_up`."""
        lanes = self.lanes << (rows.removed is not None)
        if isinstance(rows.codes, SparseCodes):
            offsets, starts, lengths = self._list_stored_items(rows.codes, lanes)
        else:
            shapes = self.n_values, self._usual, self._first_item, lanes
            offsets, lengths = list_items(rows.codes.dense(), *shapes)
            starts = np.arange(0, offsets.size, offsets.shape[1])
        bounds = np.empty((len(rows), 3), np.int64)
        bounds[:, 0] = order = np.argsort(lengths.astype(np.uint16), kind="stable")
        bounds[:, 1] = starts[order]
        bounds[:, 2] = bounds[:, 1] + lengths[order]
        own_classes = rows.classes[: 0 if rows.removed is None else None]
        return Items(rows.codes.dense(self._parents), offsets.ravel(), bounds, own_classes)

    def look_up(self, slabs: Slabs, items: Items) -> Floats:
        """Give (sets, rows, lanes) log joints from tabulated estimates."""
        joints = np.empty((len(slabs.sets), len(items.bounds), self.lanes))
        sum_slabs(*self.operands(slabs, items), items.own_classes, joints)
        return joints

    def operands(self, slabs: Slabs, items: Items) -> Operands:
        """Give the arguments with which the kernels that read slabs begin."""
        return (
            slabs.values,
            slabs.starts,
            slabs.context_size,
            self._sets_by_parent[slabs.sets],
            items.parent_codes,
            self._parent_sizes,
            items.offsets,
            items.bounds,
        )

    def _score(
        self, store: Store, sets: Integers, children: Integers, rows: Rows, n_parts: int
    ) -> Floats:
        removed = np.zeros((len(rows), self.n_classes))
        if rows.removed is not None:
            removed[np.arange(len(rows)), rows.classes] = rows.removed
        out = np.zeros((len(sets), n_parts, len(rows), self.lanes))
        codes = rows.codes.dense().astype(np.uint32, copy=False)
        score_directly(store, self.model, sets, children, codes, removed, out)
        return out

    def _store(self, sets: Integers, children: Integers) -> Store:
        if self.layout.zero_codes is None:
            return self.counts.store(sets[:0])
        families = self.structure.families[np.ix_(sets, children)]
        return self.counts.store(np.append(families, self.structure.own_tables[sets]))

    def _weight_of(self, codes: Array) -> Floats:
        """Give the training weight of codes whose first axis is the column."""
        first, sizes = self.counts.first_value[:-1], self.layout.sizes
        weights = self.counts.value_counts[first + np.minimum(codes.T, sizes - 1)]
        return np.asarray((weights * (sizes > codes.T)).T)

    def _count_seen(self) -> Integers:
        """Count the values that each column has had, and has not forgotten."""
        is_seen = self.counts.value_counts > self.counts.tolerance
        n_seen = np.add.reduceat(is_seen, self.counts.first_value[:-1], dtype=np.int64)
        return np.asarray(n_seen - (self._weight_of(self.n_codes) > self.counts.tolerance))

    def _known_weights(self) -> Floats:
        own_tables, limits = self.structure.own_tables, np.append(self.n_codes, 1)
        known = np.full(len(own_tables), self.counts.class_totals.sum())
        has_gaps = (limits < self.layout.extents)[self.structure.sets].any(axis=1)
        known[has_gaps] = 0
        for cells in self.counts.cells(own_tables[has_gaps]):
            is_known = (cells.codes < limits[self.structure.tables[cells.tables].T]).all(axis=0)
            sets = np.searchsorted(own_tables, cells.tables)
            known += np.bincount(sets, cells.counts * is_known, len(known))
        return known

    @cached_property
    def _usual(self) -> Integers:
        """Each column's commonest code, or that of zero for sparse input."""
        codes = self.layout.zero_codes
        if codes is None:
            first = self.counts.first_value
            columns = np.repeat(np.arange(len(self.n_values)), self.layout.sizes)
            codes = np.lexsort((-self.counts.value_counts, columns))[first[:-1]] - first[:-1]
        return np.minimum(codes, self.n_values)

    @cached_property
    def _first_item(self) -> Integers:
        n_items = np.zeros_like(self.n_values)
        n_items[self.children] = self.n_values[self.children]
        return np.append(0, np.cumsum(n_items))

    @cached_property
    def _items(self) -> tuple[Integers, Integers]:
        """The column and the value of each item."""
        columns = np.repeat(self.children, self.n_values[self.children])
        return columns, np.arange(len(columns)) - self._first_item[columns]

    @cached_property
    def _parents(self) -> Integers:
        return np.unique(self.structure.top_sets)

    @cached_property
    def _parent_sizes(self) -> Integers:
        return np.append(self.n_values[self._parents], 1)

    @cached_property
    def _sets_by_parent(self) -> Integers:
        sets = self.structure.sets
        return np.where(sets < 0, -1, np.searchsorted(self._parents, sets))

    def _context_size(self, held_out: bool) -> int:
        return int(self._first_item[-1] + 1) * (self.lanes << held_out)

    def _list_stored_items(self, codes: SparseCodes, lanes: int) -> tuple[Array, Array, Array]:
        """Do as `list_items` for sparse rows, whose usual code is that of zero."""
        others = codes.others
        columns, first = others.indices, self._first_item
        limit, usual = self.n_values[columns], self._usual[columns]
        values = np.minimum(others.data - 1, limit)
        is_item = (values != usual) & (first[columns] < first[columns + 1])
        items = (first[columns] + np.where(values < limit, values, usual))[is_item]
        ends = np.append(0, np.cumsum(is_item))[others.indptr]
        offsets = (np.insert(items, ends[:-1], first[-1]) * lanes).astype(np.uint32)
        return offsets, ends[:-1] + np.arange(codes.n_rows), np.diff(ends) + 1


def _aligned_zeros(size: int) -> Floats:
    """Allocate on a cache line, so that no vector of lanes straddles two."""
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size]
