"""Everything that a counting model knows, and the exact ways to change it: add, subtract, merge."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from interplay.ande.counts.filling import bound_stored_cells, count
from interplay.ande.counts.layout import Demand, Layout, plan
from interplay.ande.counts.moments import Moments, moment_bytes
from interplay.ande.counts.structure import Structure
from interplay.ande.counts.tables import Counts, never_counted
from interplay.encoding.codes import SparseCodes
from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.errors import require

_WIDE = 200


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts, and sums for Gaussian children, under the schema that gives their codes meaning."""

    schema: Schema
    counts: Counts
    moments: Moments | None = None

    @property
    def structure(self) -> Structure:
        """The parent sets and their tables."""
        return self.counts.layout.structure

    def shares(self) -> Floats:
        """Give each code's fraction of the rows, like `Schema.shares`; of no rows, all missing."""
        counts, first_code = self.counts, self.schema.encoder.first_code
        shifts = np.repeat(first_code[:-1] - counts.first_value[:-1], counts.layout.sizes)
        found = np.zeros(first_code[-1])
        found[shifts + np.arange(len(shifts))] = counts.value_counts.clip(0)
        found[first_code[1:] - 1] += np.add.reduceat(found, first_code[:-1]) == 0
        found /= np.repeat(np.add.reduceat(found, first_code[:-1]), np.diff(first_code))
        return found

    @classmethod
    def of(
        cls, rows: Rows, schema: Schema, structure: Structure, demand: Demand, threads: int
    ) -> Self:
        """Count a first batch, whose `demand_of` is given."""
        zero_codes = schema.encoder.zero_codes.astype(np.int64) if _omits_zeros(schema) else None
        layout = Layout(structure, demand.sizes, demand.n_classes, 0, zero_codes)
        rows = _in_form_for(rows, layout)
        demand = _with_extras(demand, layout, schema, rows.numbers is not None, rows)
        return cls._count(rows, schema, *plan(layout, demand), threads)

    def plus_rows(self, rows: Rows, schema: Schema, budget: int, threads: int) -> Self:
        """Add a batch that is encoded under an extension of the schema."""
        ours = self._make_room(schema, demand_of(rows, schema, budget), rows)
        return ours._plus(ours._count_alike(rows, threads), use_up=True)

    def minus_rows(self, rows: Rows, budget: int, threads: int) -> Self:
        """Subtract a batch, refusing if it holds more than was counted."""
        counts, k = self.counts, self.counts.layout.n_classes
        too_heavy = rows.class_totals(k) > counts.class_totals * (1 + 1e-9)
        if too_heavy.any() or (rows.codes.highest() >= counts.layout.sizes).any():
            raise never_counted()
        ours = self
        if not rows.has_whole_weights and counts.dense.dtype != float:
            ours = self._make_room(self.schema, demand_of(rows, self.schema, budget), rows)
        theirs = ours._count_alike(rows, threads)
        moments = ours.moments and theirs.moments and ours.moments.plus(theirs.moments, -1)
        return replace(ours, counts=ours.counts.minus(theirs.counts), moments=moments)

    def plus(self, other: Self, budget: int) -> Self:
        """Add another tally of the same structure, aligning categories and classes by label."""
        schema = self.schema.merged(other.schema)
        require(
            np.array_equal(self.structure.top_sets, other.structure.top_sets),
            "The models have different parent sets; fit both with the same n, max_parents, "
            "max_parent_sets and random_state.",
        )
        ours = self._make_room(schema, other._demand_under(schema, budget), None)
        return ours._plus(other._moved(schema, ours.counts.layout, ours.counts.dense.dtype))

    def check(self) -> None:
        """Refuse a tally whose parts do not belong together."""
        layout, encoder = self.counts.layout, self.schema.encoder
        require(layout.sizes.shape == encoder.n_values.shape, "The counts do not fit the schema.")
        fits = np.isin(layout.sizes - encoder.n_values, (0, 1)).all()
        require(
            fits and layout.n_classes == len(self.schema.classes),
            "The counts do not fit the schema.",
        )
        if layout.zero_codes is not None:
            require((layout.zero_codes == encoder.zero_codes).all(), "Malformed codes for zero.")
        if self.moments is not None:
            self.moments.check_shape(layout, int(encoder.is_binned.sum()))

    @classmethod
    def _count(
        cls, rows: Rows, schema: Schema, layout: Layout, dtype: np.dtype[np.generic], threads: int
    ) -> Self:
        moments = None if rows.numbers is None else Moments.of(rows, layout, threads)
        return cls(schema, count(rows, layout, dtype, threads), moments)

    def _count_alike(self, rows: Rows, threads: int) -> Self:
        layout, dtype = self.counts.layout, self.counts.dense.dtype
        return self._count(_in_form_for(rows, layout), self.schema, layout, dtype, threads)

    def _plus(self, other: Self, *, use_up: bool = False) -> Self:
        moments = self.moments and other.moments and self.moments.plus(other.moments)
        return replace(self, counts=self.counts.plus(other.counts, use_up=use_up), moments=moments)

    def _demand_under(self, schema: Schema, budget: int) -> Demand:
        counts = self.counts
        has_missing = counts.layout.sizes > self.schema.encoder.n_values
        largest = counts.class_totals.max() if counts.whole else math.inf
        sizes, k = schema.encoder.n_values + has_missing, len(schema.classes)
        return Demand(sizes, k, counts.n_rows, largest, budget, len(counts.keys))

    def _make_room(self, schema: Schema, more: Demand, rows: Rows | None) -> Self:
        """Grow and widen the tables so that they can take `more` as well."""
        now, layout = self._demand_under(schema, more.budget), self.counts.layout
        sizes = np.maximum(now.sizes, more.sizes)
        if schema is not self.schema or not np.array_equal(sizes, layout.sizes):
            zero_codes = (
                None if layout.zero_codes is None else schema.encoder.zero_codes.astype(int)
            )
            layout = replace(layout, sizes=sizes, n_classes=now.n_classes, zero_codes=zero_codes)
        demand = replace(
            now,
            sizes=sizes,
            n_rows=now.n_rows + more.n_rows,
            largest_count=now.largest_count + more.largest_count,
            n_entries=now.n_entries + more.n_entries,
        )
        rows = rows if rows is None else _in_form_for(rows, layout)
        demand = _with_extras(demand, layout, schema, self.moments is not None, rows)
        return self._moved(schema, *plan(layout, demand))

    def _moved(self, schema: Schema, layout: Layout, dtype: np.dtype[np.generic]) -> Self:
        old = self.counts.layout
        if schema == self.schema and layout.matches(old):
            return replace(self, counts=self.counts.retyped(layout, dtype))
        codes = _code_maps(self.schema, schema, old.sizes)
        position = {label: code for code, label in enumerate(schema.classes)}
        classes = np.array([position[label] for label in self.schema.classes])
        moments = self.moments and self.moments.moved(old, layout, codes, classes)
        return type(self)(schema, self.counts.moved(layout, dtype, codes, classes), moments)


def demand_of(rows: Rows, schema: Schema, budget: int) -> Demand:
    """Measure what a batch asks of the tables."""
    n_values, k = schema.encoder.n_values, len(schema.classes)
    sizes = n_values + (rows.codes.highest() == n_values)
    total = len(rows) if rows.weights is None else rows.weights.sum()
    require(total < 1e300, "The sample weights are too large to add up.")
    return Demand(sizes, k, len(rows), total if rows.has_whole_weights else math.inf, budget)


def _omits_zeros(schema: Schema) -> bool:
    """Narrow sparse input is quicker to count in dense blocks."""
    return schema.sparse and len(schema.columns) >= _WIDE


def _with_extras(
    demand: Demand, layout: Layout, schema: Schema, is_gaussian: bool, rows: Rows | None
) -> Demand:
    """Add the needs that depend on the structure: Gaussian sums, and cells of sparse rows."""
    n_numeric = int(schema.encoder.is_binned.sum())
    if is_gaussian:
        size = moment_bytes(layout.structure, layout.sizes, layout.n_classes, n_numeric)
        demand = replace(demand, extra_bytes=size)
    if layout.zero_codes is not None and rows is not None:
        assert isinstance(rows.codes, SparseCodes)
        n_entries = demand.n_entries + bound_stored_cells(rows.codes, layout.structure)
        demand = replace(demand, n_entries=n_entries)
    return demand


def _in_form_for(rows: Rows, layout: Layout) -> Rows:
    """Make dense rows sparse, if the layout omits zeros."""
    if layout.zero_codes is None or isinstance(rows.codes, SparseCodes):
        return rows
    return replace(rows, codes=rows.codes.sparse(layout.zero_codes))


def _code_maps(old: Schema, new: Schema, sizes: Integers) -> list[Integers]:
    """Give each column's new code for every old code in use, missing included."""
    maps = []
    for ours, theirs, size in zip(old.columns, new.columns, sizes, strict=True):
        codes = list(range(ours.n_values))
        if isinstance(ours, CategoricalColumn) and isinstance(theirs, CategoricalColumn):
            codes = [theirs.code_of(value) for value in ours.values]
            require(
                len(set(codes)) == len(codes),
                f"Column {ours.name!r} holds numbers in one model and text in the other.",
            )
        maps.append(np.array([*codes, theirs.n_values][:size]))
    return maps
