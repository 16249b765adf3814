"""Give the default models every row of a table that is not loaded, as shards here or on Dask."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, TypeAlias, TypeVar

from interplay.combined.large.sharding import Sharder
from interplay.combined.large.shards import LocalShards, Shard, Shards
from interplay.combined.large.table import deal_batches
from interplay.combined.large.units import group_keys, input_keys
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Array, VectorLike, Words
from interplay.runtime.threads import spans
from interplay.scaling.cluster import import_dask
from interplay.tables.labelled import LabelledRows

Result = TypeVar("Result")

# Raw rows, and their places in the table.
Placed: TypeAlias = tuple[LabelledRows, Array]


@dataclass(frozen=True)
class StreamedTable:
    """A `Table` that is read again to be dealt. `groups` are those of its sample, if any."""

    n_rows: int
    n_workers: int
    reading_time: float
    groups: VectorLike
    deal: Callable[[Sharder, int], Shards]

    @property
    def is_grouped(self) -> bool:
        """Whether the rows have groups."""
        return self.groups is not None

    def keys_of(self, rows: Rows) -> Words:
        """Give the rows of the sample the keys that their units will have in batches."""
        if self.groups is None or rows.units is None:
            return input_keys(rows)
        return group_keys(self.groups).take(rows.units.labels)


def deal_rows(sharder: Sharder, batches: Iterable[Placed], threads: int = 1) -> list[Shard]:
    """Deal some of a table's raw rows."""
    useful = (placed for placed in batches if placed[0].count_for_something)
    return deal_batches(sharder, lambda placed: sharder.read(*placed), useful, threads)


def join_parts(parts: Sequence[Any], n_shards: int, client: Any | None, threads: int) -> Shards:
    """Join the delayed results of `deal_rows`, since a part of a sorted table is no sample."""
    dask = import_dask()
    pieces = [part[index] for index in range(n_shards) for part in parts]
    pieces = pieces if client is None else client.persist(pieces)
    shards = [dask.delayed(Shard.joined)(*pieces[own]) for own in spans(len(pieces), len(parts))]
    if client is None:
        return LocalShards(list(dask.compute(*shards)), threads)
    # Left to itself, Dask would join them all on whichever worker read the most.
    homes = zip(shards, cycle(sorted(client.nthreads())), strict=False)
    futures = [client.compute(own, workers=home, allow_other_workers=True) for own, home in homes]
    return DaskShards(futures, client)


class DaskShards:
    """Shards that stay on a cluster's workers. Dask makes a lost one again, from its history.

    They are futures, which cost a fraction of what building a graph for each step does.
    """

    def __init__(self, futures: list[Any], client: Any) -> None:
        self._futures, self._client = futures, client

    def __len__(self) -> int:
        return len(self._futures)

    def map(
        self, function: Callable[[Shard, Any], Result], jobs: Iterable[tuple[int, Any]]
    ) -> list[Result]:
        """Give the results for some pairs of a shard's number and an argument."""
        return list(self._client.gather(self._submit(function, jobs)))

    def update(self, function: Callable[[Shard, Any], Shard], argument: Any) -> None:
        """Replace every shard with its result."""
        self._futures = self._submit(function, [(index, argument) for index in range(len(self))])

    def _submit(
        self, function: Callable[[Shard, Any], object], jobs: Iterable[tuple[int, Any]]
    ) -> list[Any]:
        # Dask does not look for tasks inside a partial, as it would in a tuple.
        pairs = [(partial(_flip, function, own), self._futures[index]) for index, own in jobs]
        return list(self._client.map(operator.call, *zip(*pairs, strict=True), pure=False))


def _flip(function: Callable[[Shard, Any], Result], argument: Any, shard: Shard) -> Result:
    return function(shard, argument)
