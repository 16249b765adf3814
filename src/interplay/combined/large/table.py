"""A table whose every row can be dealt into shards, and the kind that is already in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import ClassVar, Protocol, Self, TypeVar

import numpy as np

from interplay.combined.large.sharding import Batch, Sharder
from interplay.combined.large.shards import LocalShards, Shard, Shards, gathered
from interplay.combined.sample import merge_copies
from interplay.encoding.dependence.units import Units
from interplay.encoding.distinct import scrambled
from interplay.encoding.raw import Value
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, Integers, TableLike, Words
from interplay.runtime.threads import run_tasks, spans

Source = TypeVar("Source")

_BATCH_CELLS = 2_000_000
_BATCHES_AT_ONCE = 8  # More would cost memory, and only wait for the reader.
_MOST_CASES = 10  # For a distinct row, on average, lest large weights make a short table slow.


class Table(Protocol):
    """All the rows, of which a fit holds only a sample."""

    @property
    def n_rows(self) -> int:
        """How many there are."""

    @property
    def n_workers(self) -> int:
        """How many processes can each hold a `max_memory` of them."""

    @property
    def reading_time(self) -> float:
        """The seconds that it takes to go through them."""

    @property
    def is_grouped(self) -> bool:
        """Whether a unit may hold rows that differ."""

    def keys_of(self, rows: Rows) -> Words:
        """Give the rows of the sample the keys that their units will have in batches."""

    def deal(self, sharder: Sharder, threads: int) -> Shards:
        """Pass every row through the sharder."""


@dataclass(frozen=True)
class Sampled:
    """An X for a default model's `fit` that is only a sample of a `table`."""

    X: TableLike
    table: Table


def sample_and_table(X: TableLike) -> tuple[TableLike, Table | None]:
    """Take apart an X that may be `Sampled`."""
    return (X.X, X.table) if isinstance(X, Sampled) else (X, None)


@dataclass(frozen=True)
class LoadedTable:
    """Encoded rows, merged and spelled out as for the sample, so that their order cannot matter.

    Attributes
    ----------
    classes
        The labels that the rows' classes index.
    picks, weights, keys
        For each case, its place among the `rows`, its weight and its unit.
    """

    rows: Rows
    classes: tuple[Value, ...]
    is_grouped: bool
    picks: Integers
    weights: Floats
    keys: Words
    n_workers: ClassVar[int] = 1
    reading_time: ClassVar[float] = 0.0

    @classmethod
    def of(cls, rows: Rows, schema: Schema) -> Self:
        """List the cases. If there are too many, each stands for `stride` of its row's."""
        units = rows.units or Units.apart(len(rows))
        distinct, weights = merge_copies(rows, schema)
        n_cases = units.n_cases[distinct]
        stride = np.ceil(n_cases.mean() / _MOST_CASES)
        counts = np.ceil(n_cases / stride).astype(np.int64)
        picks, weights = np.repeat(distinct, counts), np.repeat(weights / counts, counts)
        cases = np.arange(len(picks)) - np.repeat(np.cumsum(counts) - counts, counts)
        keys = _case_keys(units.labels[picks], (cases * stride).clip(max=2**62))
        return cls(replace(rows, units=None), schema.classes, units.are_wide, picks, weights, keys)

    @property
    def n_rows(self) -> int:
        """How many cases there are."""
        return len(self.picks)

    def keys_of(self, rows: Rows) -> Words:
        """Take the sample's cases of a row that recurs for that row's first ones."""
        assert rows.units is not None
        labels = rows.units.labels
        order, cases = np.argsort(labels, kind="stable"), np.empty(len(rows), np.int64)
        cases[order] = np.arange(len(rows)) - np.searchsorted(labels[order], labels[order])
        return _case_keys(labels, cases * (rows.units.n_cases > 1))

    def deal(self, sharder: Sharder, threads: int) -> Shards:
        """Pass every case through the sharder."""

        def read(block: slice) -> Batch:
            rows = replace(self.rows.take(self.picks[block]), weights=self.weights[block])
            return Batch(rows, self.keys[block], np.arange(block.start, block.stop), self.classes)

        blocks = spans(self.n_rows, _BATCH_CELLS // len(sharder.features))
        return LocalShards(deal_batches(sharder, read, blocks, threads), threads)


def deal_batches(
    sharder: Sharder, read: Callable[[Source], Batch], sources: Iterable[Source], threads: int
) -> list[Shard]:
    """Deal some of a table into shards, a few batches at a time."""

    def batches() -> Iterator[list[Shard]]:
        pending = iter(sources)
        while some := list(islice(pending, min(threads, _BATCHES_AT_ONCE))):
            yield from run_tasks(lambda source: sharder.pieces(read(source)), some, threads)

    return gathered(batches(), sharder.empty, sharder.n_shards)


def _case_keys(labels: Integers, cases: Array) -> Words:
    return scrambled(scrambled(labels) + cases.astype(np.uint64))
