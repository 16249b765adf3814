"""Limit the threads of linear algebra."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS to one thread: these products are small, and `n_jobs` must not change results."""
    limiter: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limiter


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
