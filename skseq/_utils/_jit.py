"""The decorators that compile every numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def _ignoring_os_errors(write: Callable[..., None]) -> Callable[..., None]:
    def attempt(*arguments: Any) -> None:
        with suppress(OSError):
            write(*arguments)

    return attempt


def kernel[Function: Callable[..., Any]](
    function: Function, **options: Any
) -> Function:
    """Compile on first use, without the GIL, and cache the result on disk.

    Kernels allocate nothing: callers pass outputs and scratch space in. That lets
    numba drop reference counts, whose atomic updates make threads wait for each other.

    numba renews a cached kernel only when its own file changes. After editing one that
    others call, delete the ``*.nbi`` files.
    """
    options |= {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": False,
    }
    compiled: Any = numba.njit(function, **options)
    with suppress(RuntimeError):  # no writable folder: compile in each process instead
        compiled.enable_caching()
        # numba would let a full disk fail the call that it has just compiled.
        cache = compiled._cache
        cache.save_overload = _ignoring_os_errors(cache.save_overload)
    return compiled


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that is inlined, for steps so small that the call would cost more."""
    return kernel(function, forceinline=True)


def reduction_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise.

    Full ``fastmath`` is never used: minus infinity marks what is forbidden.
    """
    return kernel(function, fastmath={"reassoc", "contract"})
