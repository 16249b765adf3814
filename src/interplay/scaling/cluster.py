"""Dask itself: getting a client, and summing results in a tree."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import interplay
from interplay.runtime.errors import InputError, check_integer, listing, require
from interplay.runtime.extras import import_extra
from interplay.runtime.progress import Progress

_CONNECT_SECONDS = 10


def import_dask(module: str = "dask") -> ModuleType:
    """Import a module of the `dask` extra, or say how to install it."""
    return import_extra(module, "dask")


@contextmanager
def cluster_client(workers: int | None, scheduler: str | None) -> Iterator[Any | None]:
    """Start one-thread workers on this machine, or join a scheduler; with neither, give None."""
    check_integer("--workers", workers, 1, optional=True)
    require(workers is None or scheduler is None, "Give --workers or --scheduler, not both.")
    if workers is None and scheduler is None:
        yield None
        return
    distributed = import_dask("distributed")
    if scheduler is not None:
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler!r} ({error}).") from None
        with client:
            yield client
        return
    # Whoever reaches a scheduler can run code on its workers, so nothing listens beyond loopback.
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def cluster_of(client: Any | None) -> Any | None:
    """Give the client, or else Dask's current one; None if the tasks run on no cluster."""
    if client is None and "distributed" in sys.modules:
        with suppress(ValueError):
            return import_dask("distributed").get_client()
    return client if hasattr(client, "run") else None


def count_workers(client: Any | None) -> int:
    """Count a cluster's processes, or this one."""
    return 1 if client is None else max(1, len(client.nthreads()))


def check_workers(client: Any | None) -> None:
    """Refuse workers with another version of interplay, which might read or count otherwise.

    Without a `client`, those of Dask's current one are checked, if there is one.
    """

    def version() -> str | None:  # Nested, so that it is sent whole and not imported by name.
        try:
            return str(import_module("interplay").__version__)
        except ImportError:
            return None

    client = cluster_of(client)
    versions = {} if client is None else client.run(version)
    unlike = [
        f"{worker} has {found or 'none'}"
        for worker, found in versions.items()
        if found != interplay.__version__
    ]
    require(
        not unlike,
        f"Workers need the same version of interplay as here, {interplay.__version__}, but "
        f"{listing(unlike, 3)}. Install the same version everywhere.",
    )


def slots(client: Any) -> int:
    """Count the tasks that a cluster can run at once."""
    return max(1, sum(client.nthreads().values()))


def opaque(value: object) -> Any:
    """Put an object into a task graph once, and keep Dask from looking inside it for tasks."""
    return import_dask().delayed(value, traverse=False)


def tree_sum(
    leaves: Sequence[Any], add: Callable[[Any, Any], Any], client: Any | None, description: str
) -> Any:
    """Compute delayed values and combine them in pairs, on `client` or Dask's current scheduler.

    Every task is a pure function, so one that is run again after a worker's death counts once.
    """
    dask = import_dask()
    check_workers(client)
    while len(leaves) > 1:
        sums = [dask.delayed(add)(a, b) for a, b in zip(leaves[::2], leaves[1::2], strict=False)]
        leaves = [*sums, *leaves[2 * len(sums) :]]
    if client is None:
        return leaves[0].compute()
    total = client.compute(leaves[0])
    with Progress(description) as progress:
        while not total.done():
            progress.advance()
            with suppress(TimeoutError):
                total.exception(timeout=0.5)  # Waits without fetching the result.
    return total.result()
