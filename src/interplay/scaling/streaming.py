"""Fit from files of any size: one pass to draw a sample, and one to count every row."""

import copy
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from interplay.base.estimator import TableEstimator
from interplay.runtime.errors import check_integer, require
from interplay.scaling.cluster import import_dask, opaque, slots, tree_sum
from interplay.scaling.counting import add_counts, count, fit_by_counting, seed_of, with_settings
from interplay.scaling.matching import Expectation
from interplay.scaling.progress import with_progress
from interplay.scaling.sampling import Reservoir, sample_size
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
    """Fit an estimator to a file, a glob or a folder, in memory that does not grow with the rows.

    A table within 50 million cells and 512 MiB is simply loaded. For a larger one, types and bins
    come from a uniform sample, seeded by the estimator's `random_state`, and then every row is
    counted. An estimator that does not count is fitted on the sample, with a warning.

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
        A cluster to read and count on. Its workers must see the files at the same paths.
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
    """What one pass over a table shows: its size, and its rows or a sample of them."""

    reader: TableReader
    labeller: Labeller
    client: Any | None
    sample: LabelledRows
    n_rows: int
    is_whole: bool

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
        names = labeller.names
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
        return cls(reader, labeller, client, sample, reservoir.rows_seen, reservoir.is_whole)

    def fit(self, estimator: Any) -> None:
        """Fit an estimator in place, reading the table again if the sample is not all of it."""
        if self.is_whole and self.client is None:
            self.sample.fit(estimator)
        else:
            n_rows = len(self.sample) if self.is_whole else self.n_rows
            fit_by_counting(estimator, self.sample, n_rows, self._count_all)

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


def _fill(reservoir: Reservoir, batches: Iterable[Batch]) -> Reservoir:
    for batch in batches:
        reservoir.add(batch)
    return reservoir


def _fill_from_part(empty: Reservoir, part: Part, names: Sequence[str]) -> Reservoir:
    return _fill(copy.deepcopy(empty), part.batches(names))
