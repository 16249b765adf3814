"""The decorators that turn plain functions into compiled kernels."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from interplay.runtime.kernel_cache import KernelCache
from interplay.runtime.linking import HelperCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

JIT_ENABLED: bool = not numba.config.DISABLE_JIT

_HELPER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": HelperCompiler}


def kernel(function: Function) -> Function:
    """Compile a function on first call, release the GIL while it runs, and cache it on disk.

    The cache watches the kernel's own file, the intrinsics, and the files of any kernels that its
    module imports by name.
    """
    return _compile(function)


def reordering_kernel(function: Function) -> Function:
    """Like `kernel`, but floating-point sums may be regrouped and fused, so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def helper(function: Function) -> Function:
    """Mark a function that only kernels call, which compiles faster than a kernel."""
    return cast(Function, numba.njit(error_model="numpy", **_HELPER)(function))


def inline(function: Function) -> Function:
    """Mark a small helper that is pasted into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def borrowing_kernel(function: Function) -> Function:
    """Like `kernel`, for one that allocates nothing: it hands arrays on without counting uses."""
    return _compile(function, _nrt=False)


def borrowing_helper(function: Function) -> Function:
    """Mark a part of such a kernel. LLVM pastes it in, which compiles faster than `inline`."""
    compile_ = numba.njit(_nrt=False, forceinline=True, error_model="numpy", **_HELPER)
    return cast(Function, compile_(function))


def _compile(function: Function, **options: object) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    if JIT_ENABLED:
        with suppress(RuntimeError):  # No folder is writable, so there is nowhere to cache.
            compiled._cache = KernelCache(function)
    return cast(Function, compiled)


class _CompileNotice(event.Listener):
    """Says once why a first run is slow. Loading from the cache raises no compile event."""

    said = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("interplay.") and not self.said:
            self.said = True
            print("interplay: compiling kernels for this CPU (first use only)...", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
