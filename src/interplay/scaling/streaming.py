"""Fit from files of any size: one pass to draw a sample, and others to count and to boost."""

import copy
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from interplay.base.estimator import TableEstimator
from interplay.combined.large.sharding import Sharder
from interplay.combined.large.shards import LocalShards, Shard, Shards
from interplay.runtime.errors import check_integer, require
from interplay.scaling.cluster import count_workers, import_dask, opaque, slots, tree_sum
from interplay.scaling.counting import add_counts, count, fit_from_sample, seed_of, with_settings
from interplay.scaling.matching import Expectation
from interplay.scaling.progress import with_progress
from interplay.scaling.sampling import Reservoir, positions_of, sample_size
from interplay.scaling.shards import Placed, StreamedTable, deal_rows, join_parts
from interplay.tables.batch import Batch
from interplay.tables.labelled import LabelledRows, Labeller
from interplay.tables.options import ReadOptions
from interplay.tables.reader import Part, TableReader

Estimator = TypeVar("Estimator", bound=TableEstimator)

LOADED_CELLS = 50_000_000


def fit_file(
    estimator: Estimator,
    path: str | os.PathLike[str],
    target: str,
    *,
    ignore: Sequence[str] = (),
    weight: str | None = None,
    group: str | None = None,
    sample_rows: int | None = None,
    client: Any = None,
    **options: Any,
) -> Estimator:
    """Fit an estimator to a file, a glob or a folder, of any size, in bounded memory.

    A table within 50 million cells and 512 MiB is simply loaded. For a larger one, types and bins
    come from a uniform sample, seeded by the estimator's `random_state`, and then every row is
    counted. The default models also boost on as many rows as their `max_memory` holds. An estimator
    that does neither is fitted on the sample, with a warning.

    Parameters
    ----------
    estimator
        Fitted in place, and returned. If it has a `schema`, that decides the columns and types.
    path : path-like
    target : str
        The column to predict. Rows that have no value in it are skipped, with a warning.
    ignore : list of str
        Columns to leave out.
    weight : str, optional
        A column of row frequencies.
    group : str, optional
        A column that names each row's person or site. It is passed to `fit` as `groups`.
    sample_rows : int, optional
        The size of the sample, and the most rows to load. By default 200,000, or fewer if wide.
    client : distributed.Client, optional
        A cluster to read, count and boost on. Its workers must see the files at the same paths.
    **options
        As for `read_table`.
    """
    seed, reading = seed_of(estimator), ReadOptions(**options)
    ignore = [ignore] if isinstance(ignore, str) else ignore
    with TableReader(path, reading, [target]) as reader:
        if (schema := estimator.get_params(deep=False).get("schema")) is None:
            labeller = Labeller.choose(reader, reading, target, ignore=ignore, weight=weight)
        else:
            labeller = Expectation(schema).labeller(reader, reading, target, weight)
        Survey.take(reader, labeller.grouped_by(reader, group), seed, sample_rows, client).fit(
            estimator
        )
    return estimator


@dataclass(frozen=True)
class Survey:
    """What one pass over a table shows: its size, its rows or a sample, and the time taken."""

    reader: TableReader
    labeller: Labeller
    client: Any | None
    sample: LabelledRows
    n_rows: int
    is_whole: bool
    seconds: float

    @classmethod
    def take(
        cls,
        reader: TableReader,
        labeller: Labeller,
        seed: int,
        sample_rows: int | None = None,
        client: Any | None = None,
    ) -> "Survey":
        """Read the table once. The sample settles the labeller's types."""
        check_integer("sample_rows", sample_rows, 1, optional=True)
        names, start = labeller.names, time.monotonic()
        size = sample_rows or sample_size(len(names))
        loads = sample_rows is None and client is None
        reservoir = Reservoir(size, LOADED_CELLS // len(names) if loads else size, seed)
        if client is None:
            reservoir = _fill(reservoir, with_progress(reader, names, "reading"))
        else:
            fill = import_dask().delayed(_fill_from_part)
            leaves = [
                fill(opaque(reservoir), opaque(p), names) for p in reader.parts(slots(client))
            ]
            reservoir = tree_sum(leaves, Reservoir.merged, client, "reading")
        sample = labeller.label(reservoir.sample())
        if reservoir.is_whole or not len(sample):
            labeller.report_unlabelled(reservoir.rows_seen, len(sample), reader.name)
        n_rows, seconds = reservoir.rows_seen, time.monotonic() - start
        return cls(reader, labeller, client, sample, n_rows, reservoir.is_whole, seconds)

    def fit(self, estimator: Any) -> None:
        """Fit an estimator in place, reading the table again if the sample is not all of it."""
        if self.is_whole and self.client is None:
            self.sample.fit(estimator)
        else:
            n_rows = len(self.sample) if self.is_whole else self.n_rows
            n_workers, groups = count_workers(self.client), self.sample.split_by
            table = StreamedTable(n_rows, n_workers, self.seconds, groups, self._deal)
            fit_from_sample(estimator, self.sample, table, self._count_all)

    def _deal(self, sharder: Sharder, threads: int) -> Shards:
        if self.client is None:
            batches = with_progress(self.reader, self.labeller.names, "binning")
            return LocalShards(
                deal_rows(sharder, _placed(self.labeller, batches), threads), threads
            )
        task, shared = import_dask().delayed(_deal_part), (opaque(sharder), opaque(self.labeller))
        parts = [task(*shared, opaque(part)) for part in self.reader.parts(slots(self.client))]
        return join_parts(parts, sharder.n_shards, self.client, threads)

    def _count_all(self, counter: Any) -> Any:
        if self.client is None:
            batches = with_progress(self.reader, self.labeller.names, "counting")
            running = _RunningCount.of(counter, self.labeller, batches)
        else:
            task = import_dask().delayed(_RunningCount.of_part)
            shared = opaque(counter), opaque(self.labeller)
            leaves = [task(*shared, opaque(p)) for p in self.reader.parts(slots(self.client))]
            running = tree_sum(leaves, _RunningCount.plus, self.client, "counting")
        require(running.rows == self.n_rows, f"{self.reader.name} changed while it was being read.")
        if not self.is_whole:
            self.labeller.report_unlabelled(running.rows, running.labelled, self.reader.name)
        return running.model


@dataclass
class _RunningCount:
    """Counts, and how many rows went by to make them."""

    model: Any | None = None
    rows: int = 0
    labelled: int = 0

    @classmethod
    def of(cls, counter: Any, labeller: Labeller, batches: Iterable[Batch]) -> "_RunningCount":
        running = cls()
        running.model = count(counter, (running._label(labeller, batch) for batch in batches))
        return running

    @classmethod
    def of_part(cls, counter: Any, labeller: Labeller, part: Part) -> "_RunningCount":
        counter = with_settings(counter, n_jobs=None)  # The cluster supplies the threads.
        return cls.of(counter, copy.deepcopy(labeller), part.batches(labeller.names))

    def plus(self, other: "_RunningCount") -> "_RunningCount":
        model = add_counts(self.model, other.model)
        return _RunningCount(model, self.rows + other.rows, self.labelled + other.labelled)

    def _label(self, labeller: Labeller, batch: Batch) -> LabelledRows:
        rows = labeller.label(batch)
        self.rows += len(batch)
        self.labelled += len(rows)
        return rows


def _placed(labeller: Labeller, batches: Iterable[Batch]) -> Iterator[Placed]:
    for batch in batches:
        labelled, _ = labeller.with_target(batch)
        yield labeller.label(labelled), positions_of(labelled)


def _deal_part(sharder: Sharder, labeller: Labeller, part: Part) -> list[Shard]:
    return deal_rows(sharder, _placed(copy.deepcopy(labeller), part.batches(labeller.names)))


def _fill(reservoir: Reservoir, batches: Iterable[Batch]) -> Reservoir:
    for batch in batches:
        reservoir.add(batch)
    return reservoir


def _fill_from_part(empty: Reservoir, part: Part, names: Sequence[str]) -> Reservoir:
    return _fill(copy.deepcopy(empty), part.batches(names))
