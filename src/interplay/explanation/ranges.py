"""Wider ranges in which to word reasons, since a model's own bins can be too narrow to read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from interplay.encoding.columns import NumericColumn
from interplay.encoding.cuts import quantile_gaps
from interplay.encoding.recoding import Recoding
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats

Edge = tuple[int, float]  # A column's index, and one of its bin edges.


def cut_only_at(schema: Schema, edges: Iterable[Edge]) -> Schema:
    """Join bins across all other edges. A column with none of these stays as it is."""
    kept, columns = defaultdict(set), list(schema.columns)
    for index, edge in edges:
        kept[index].add(edge)
    for index, column in _numeric(schema):
        columns[index] = replace(column, edges=tuple(sorted(kept[index])) or column.edges)
    return replace(schema, columns=tuple(columns))


def all_edges(schema: Schema) -> Iterator[Edge]:
    """List every edge."""
    return ((index, edge) for index, column in _numeric(schema) for edge in column.edges)


def deciles(schema: Schema, shares: Floats) -> Iterator[Edge]:
    """List the edges that part each column's training rows into about ten equal groups."""
    for index, column in _numeric(schema):
        totals = np.append(0.0, np.cumsum(schema.part_of(shares, index)[:-1]))
        yield from ((index, column.edges[gap]) for gap in quantile_gaps(totals, 10))


def thresholds(schema: Schema, flags: Recoding) -> Iterator[Edge]:
    """List the edges at which some condition starts or stops holding."""
    for feature, index in enumerate(flags.columns.tolist()):
        if isinstance(column := schema.columns[index], NumericColumn):
            gaps = np.flatnonzero(np.diff(flags.table_of(feature)[:-1]))
            yield from ((index, column.edges[gap]) for gap in gaps)


def _numeric(schema: Schema) -> Iterator[tuple[int, NumericColumn]]:
    return ((j, c) for j, c in enumerate(schema.columns) if isinstance(c, NumericColumn))
