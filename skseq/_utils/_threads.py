"""Threads over fixed chunks of work, so that no result depends on their number."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, Self

import joblib
import numpy as np

from ._arrays import Array


@cache
def _cores() -> int:
    return joblib.cpu_count()


def available_threads() -> int:
    """All usable cores, or the share that joblib has given this worker."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = _cores()
    return max(1, min(cores, int(share))) if share.isdecimal() else cores


def split_by_size(offsets: Array, size: int) -> list[tuple[int, int]]:
    """Split runs into ``(first, stop)`` chunks of similar size, up to about `size` elements."""
    n_runs, n_chunks = len(offsets) - 1, -(-offsets[-1] // size)
    if n_chunks <= 1:
        return [(0, n_runs)]
    cuts = np.searchsorted(offsets, np.arange(1, n_chunks) * offsets[-1] // n_chunks)
    bounds = sorted({0, *cuts.tolist(), n_runs})
    return list(pairwise(bounds))


class Workers:
    """A thread pool that starts when needed and ends with its ``with`` block.

    No thread outlives a call, so the process stays safe to fork.
    """

    def __init__(self, n_threads: int | None) -> None:
        self._n_threads = n_threads
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def _n_helpers(self, n_items: int) -> int:
        """How many threads can work beside the calling one."""
        if n_items > 1 and self._n_threads is None:
            self._n_threads = available_threads()
        return min(self._n_threads or 1, n_items) - 1

    def _submit[Result](
        self, function: Callable[..., Result], *arguments: Any
    ) -> Future[Result]:
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self._n_threads, "skseq")
        return self._pool.submit(function, *arguments)

    def stream[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Results in order, computed only a little ahead of their use."""
        if (n_helpers := self._n_helpers(len(items))) < 1:
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._submit(function, item))
            if len(pending) > 4 * (n_helpers + 1):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """All results in order, or the first item's error.

        The calling thread works too: waking another takes as long as a short kernel runs.
        """
        if (n_helpers := self._n_helpers(len(items))) < 1:
            return list(map(function, items))
        waiting = deque(enumerate(items))
        results: list[Any] = [None] * len(items)
        errors: dict[int, Exception] = {}

        def work() -> None:
            with suppress(IndexError):  # none is waiting
                while not errors:
                    i, item = waiting.popleft()
                    try:
                        results[i] = function(item)
                    except Exception as error:
                        errors[i] = error

        helpers = [self._submit(work) for _ in range(n_helpers)]
        try:
            work()
        finally:
            waiting.clear()
        for helper in helpers:
            helper.result()
        if errors:
            raise errors[min(errors)]
        return results
