"""Running our kernels on torch's own threads.

After each of torch's operations they spin for a while, waiting for the next. So they start at
once, whereas a thread of ours would first have to wake, and then share a core with one of them.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import torch

from ..._utils import Workers
from ..device import using_threads

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@cache
def _parallel_region() -> Any:
    """How GCC's and LLVM's OpenMP run a task on each thread, if torch has either."""
    function: Any = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    if function is not None:
        function.argtypes = _Task, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint
        function.restype = None
    return function


def run_on_torch_threads(calls: Sequence[Callable[[], None]]) -> None:
    """Make these short calls side by side. They must call no operation of torch."""
    if len(calls) == 1:
        calls[0]()
        return
    if (region := _parallel_region()) is None or using_threads.is_forced:
        with Workers(len(calls)) as workers:
            workers.map(lambda call: call(), calls)
        return
    waiting, errors, done = deque(calls), [], []

    def work(_: object) -> None:
        try:
            while call := _next(waiting):
                call()
                done.append(call)
        except BaseException as error:  # ctypes would only print it
            errors.append(error)

    region(_Task(work), None, len(calls), 0)
    if len(done) < len(calls) or errors:
        raise errors[0] if errors else KeyboardInterrupt


def _next[Item](waiting: deque[Item]) -> Item | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None
