"""Give the default models every row of a table that is not loaded, as shards here or on Dask."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, TypeAlias, TypeVar

from interplay.combined.large.sharding import Sharder
from interplay.combined.large.shards import Shard, Shards
from interplay.combined.large.table import deal_batches
from interplay.combined.large.units import group_keys, input_keys
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Array, VectorLike, Words
from interplay.runtime.threads import spans
from interplay.scaling.cluster import import_dask, opaque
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


class DaskShards:
    """Shards that stay on a cluster's workers. Dask makes a lost one again, from its history."""

    def __init__(self, parts: Sequence[Any], n_shards: int, client: Any | None) -> None:
        """Join the delayed results of `deal_rows`, since a part of a sorted table is no sample."""
        self._client, join = client, import_dask().delayed(Shard.joined)
        pieces = self._persisted([part[index] for index in range(n_shards) for part in parts])
        shards = [join(*pieces[own]) for own in spans(len(pieces), len(parts))]
        if client is None:
            self._shards = self._persisted(shards)
            return
        # Left to itself, Dask would join them all on whichever worker read the most.
        homes = zip(shards, cycle(sorted(client.nthreads())), strict=False)
        self._shards = [
            client.persist(shard, workers=home, allow_other_workers=True) for shard, home in homes
        ]

    def __len__(self) -> int:
        return len(self._shards)

    def map(
        self, function: Callable[[Shard, Any], Result], jobs: Iterable[tuple[int, Any]]
    ) -> list[Result]:
        """Give the results for some pairs of a shard's number and an argument."""
        tasks = self._tasks(function, jobs)
        return list(import_dask().compute(*tasks, scheduler=self._client, optimize_graph=False))

    def update(self, function: Callable[[Shard, Any], Shard], argument: Any) -> None:
        """Replace every shard with its result."""
        jobs = [(index, argument) for index in range(len(self))]
        self._shards = self._persisted(self._tasks(function, jobs))

    def _tasks(
        self, function: Callable[[Shard, Any], object], jobs: Iterable[tuple[int, Any]]
    ) -> list[Any]:
        jobs, call = list(jobs), import_dask().delayed(_call)
        # An argument that all the jobs share is sent once.
        sent = {id(argument): opaque(partial(_flip, function, argument)) for _, argument in jobs}
        return [call(sent[id(argument)], self._shards[index]) for index, argument in jobs]

    def _persisted(self, tasks: list[Any]) -> list[Any]:
        client = self._client
        return list(import_dask().persist(*tasks) if client is None else client.persist(tasks))


def _flip(function: Callable[[Shard, Any], Result], argument: Any, shard: Shard) -> Result:
    return function(shard, argument)


def _call(function: Callable[[Shard], Result], shard: Shard) -> Result:
    return function(shard)
