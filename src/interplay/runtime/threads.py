"""Run serial, GIL-free kernels side by side.

Numba's own ``parallel=True`` is avoided: depending on its backend it kills forked children or
aborts when two threads call at once. Threads here live for one call, so a fork inherits none.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from interplay.runtime.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is one, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, cores + 1 + int(n_jobs))


def run_tasks(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> list[Result]:
    """Apply a function to each task and give the results in order.

    An error or Ctrl-C drops the tasks not yet started, so keep each well under a second.
    """
    tasks = list(tasks)
    if threads <= 1 or len(tasks) <= 1:
        return [function(task) for task in tasks]
    pending, results = deque(enumerate(tasks)), dict[int, Result]()

    def work() -> None:
        try:
            while taken := _take(pending):
                results[taken[0]] = function(taken[1])
        finally:
            pending.clear()

    # The caller works too: were it to wait, each result would wake it at a worker's expense.
    n_helpers = min(threads, len(tasks)) - 1
    with ThreadPoolExecutor(n_helpers, thread_name_prefix="interplay") as pool:
        helpers = [pool.submit(work) for _ in range(n_helpers)]
        work()
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(tasks))]


def _take(pending: deque[Task]) -> Task | None:
    try:
        return pending.popleft()
    except IndexError:
        return None


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into the fewest near-equal slices of at most `size`.

    >>> [(span.start, span.stop) for span in spans(10, 4)]
    [(0, 3), (3, 6), (6, 10)]
    """
    count = -(-length // max(1, size))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
