"""Fit and predict on a Dask data frame, a partition at a time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from interplay.combined.large.sharding import Sharder
from interplay.combined.large.shards import Shard, Shards
from interplay.runtime.arrays import Integers
from interplay.runtime.errors import check_integer, require
from interplay.scaling.answers import Answers
from interplay.scaling.cluster import (
    check_workers,
    cluster_of,
    count_workers,
    import_dask,
    opaque,
    tree_sum,
)
from interplay.scaling.counting import add_counts, count, fit_from_sample, seed_of, with_settings
from interplay.scaling.sampling import sample_size
from interplay.scaling.shards import StreamedTable, deal_rows, join_parts
from interplay.tables.labelled import LabelledRows
from interplay.tables.names import match_names

Estimator = TypeVar("Estimator")


def fit_dask(
    estimator: Estimator,
    frame: Any,
    target: str,
    *,
    weight: str | None = None,
    group: str | None = None,
    sample_rows: int | None = None,
    client: Any = None,
) -> Estimator:
    """Fit an estimator to a Dask data frame, counting each partition where it lives.

    Types and bins come from a uniform sample, seeded by the estimator's `random_state`. Partition
    counts are then summed in a tree. For the default models, each worker also boosts on as many
    rows as `max_memory` holds. An estimator that does neither is fitted on the sample, with a
    warning. The frame is computed three or four times, so persist one that is costly to make.

    Parameters
    ----------
    estimator
        Fitted in place, and returned.
    frame : dask.dataframe.DataFrame
    target : str
        The column to predict; all others, but for `weight` and `group`, are inputs.
    weight : str, optional
        A column of row frequencies.
    group : str, optional
        A column that names each row's person or site. It is passed to `fit` as `groups`.
    sample_rows : int, optional
        The size of the sample. By default 200,000, or fewer for a wide frame.
    client : distributed.Client, optional
        By default, Dask's current client or scheduler.
    """
    seed = seed_of(estimator)
    check_integer("sample_rows", sample_rows, 1, optional=True)
    roles = _Roles(
        *_find(frame, [target]), *(name and _find(frame, [name])[0] for name in (weight, group))
    )
    size = sample_rows or sample_size(len(frame.columns))
    check_workers(client)
    # Dask may fuse partitions for one graph and not for another, so all passes share one list.
    partitions, began, cluster = frame.to_delayed(), time.monotonic(), cluster_of(client)
    starts = _find_starts(partitions, client)
    seconds = time.monotonic() - began
    sample = roles.split(_draw_sample(partitions, starts, size, seed, client))

    def deal(sharder: Sharder, threads: int) -> Shards:
        task, shared = import_dask().delayed(_deal), (opaque(sharder), opaque(roles))
        parts = [task(*shared, *own) for own in zip(partitions, starts.tolist(), strict=False)]
        return join_parts(parts, sharder.n_shards, cluster, threads)

    def count_all(counter: Any) -> Any:
        # The cluster supplies the threads.
        task, shared = import_dask().delayed(_count), opaque(with_settings(counter, n_jobs=None))
        leaves = [task(shared, partition, opaque(roles)) for partition in partitions]
        return tree_sum(leaves, add_counts, client, "counting")

    table = StreamedTable(int(starts[-1]), count_workers(cluster), seconds, sample.split_by, deal)
    fit_from_sample(estimator, sample, table, count_all)
    return estimator


def predict_dask(model: Any, frame: Any, *, keep: Sequence[str] = ()) -> Any:
    """Give a lazy frame of the `keep` columns, ``prediction``, and ``p_<label>`` for each class.

    It has the index and partitions of `frame`, whose columns are matched to the model's by name.
    """
    answers = Answers(with_settings(model, n_jobs=None))
    inputs, keep = _find(frame, model.schema_.names), _find(frame, keep)
    answers.check_kept(keep)
    check_workers(None)
    names = dict(zip(inputs, model.schema_.names, strict=True))
    meta = _predict(frame._meta, answers, names, keep)
    return frame.map_partitions(_predict, opaque(answers), names, keep, meta=meta)


def _find(frame: Any, names: Sequence[str]) -> list[str]:
    require(
        isinstance(frame, import_dask("dask.dataframe").DataFrame),
        f"frame must be a Dask data frame; got a {type(frame).__name__}.",
    )
    require(all(isinstance(name, str) for name in frame.columns), "Column names must be text.")
    return match_names(names, list(frame.columns), "The frame")


def _find_starts(partitions: Sequence[Any], client: Any) -> Integers:
    """Give the overall position of each partition's first row, and then the number of rows."""
    dask = import_dask()
    starts = np.cumsum([0, *dask.compute(*map(dask.delayed(len), partitions), scheduler=client)])
    require(starts[-1], "The frame has no rows.")
    return starts


def _draw_sample(
    partitions: Sequence[Any], starts: Integers, size: int, seed: int, client: Any
) -> Any:
    """Choose rows by their overall positions, so that partitioning does not change the sample."""
    dask, n_rows = import_dask(), int(starts[-1])
    chosen = np.sort(np.random.default_rng(seed).choice(n_rows, min(size, n_rows), replace=False))
    shares = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    pieces = [
        dask.delayed(_take)(partition, rows - start)
        for partition, rows, start in zip(partitions, shares, starts, strict=False)
        if len(rows)
    ]
    return import_dask("pandas").concat(dask.compute(*pieces, scheduler=client))


def _take(partition: Any, rows: Integers) -> Any:
    return partition.iloc[rows]


@dataclass(frozen=True)
class _Roles:
    """The columns that are not inputs."""

    target: str
    weight: str | None = None
    group: str | None = None

    def __post_init__(self) -> None:
        require(len(set(self.names)) == len(self.names), "target, weight and group must differ.")

    @property
    def names(self) -> list[str]:
        return [name for name in (self.target, self.weight, self.group) if name is not None]

    def split(self, rows: Any) -> LabelledRows:
        weights = (
            None if self.weight is None else rows[self.weight].to_numpy(np.float64, na_value=np.nan)
        )
        groups = None if self.group is None else rows[self.group]
        return LabelledRows(rows.drop(columns=self.names), rows[self.target], weights, groups)


def _deal(sharder: Sharder, roles: _Roles, partition: Any, start: int) -> list[Shard]:
    return deal_rows(sharder, [(roles.split(partition), start + np.arange(len(partition)))])


def _count(counter: Any, partition: Any, roles: _Roles) -> Any:
    return count(counter, [roles.split(partition)])


def _predict(partition: Any, answers: Answers, names: dict[str, str], keep: list[str]) -> Any:
    found = pa.table(answers.of(partition[list(names)].rename(columns=names))).to_pandas()
    return partition[keep].assign(**{name: found[name].array for name in found})
