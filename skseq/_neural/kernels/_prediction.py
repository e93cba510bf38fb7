"""Whether this thread is predicting with fixed weights, in what precision, on how many cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch

from ..._utils import Workers
from ..device import using_threads
from ._openmp import run_on_torch_threads

#: The fewest multiplications that are worth waking a thread for.
_MIN_WORK = 2**22


class Prediction(NamedTuple):
    """What `predicting` has set."""

    n_threads: int
    in_8_bits: bool


_CURRENT: ContextVar[Prediction | None] = ContextVar("prediction", default=None)


def current_prediction() -> Prediction | None:
    """None outside `predicting`."""
    return _CURRENT.get()


@contextmanager
def predicting(n_threads: int, in_8_bits: bool = False) -> Iterator[None]:
    """Within it, layers may keep their weights packed: those must never change again."""
    token = _CURRENT.set(Prediction(n_threads, in_8_bits))
    try:
        yield
    finally:
        _CURRENT.reset(token)


def share_range(function: Callable[[int, int], None], size: int, work: int) -> None:
    """Call ``function(first, stop)`` on parts of a range, on as many threads as `work` is worth.

    That is about the number of multiplications in all.
    """
    prediction = _CURRENT.get()
    n_threads = prediction.n_threads if prediction else torch.get_num_threads()
    if (n_parts := min(n_threads, size, work // _MIN_WORK)) <= 1:
        function(0, size)
        return
    parts = pairwise(size * i // n_parts for i in range(n_parts + 1))
    run_on_torch_threads([partial(function, *part) for part in parts])


def map_chunks[Chunk, Result](
    function: Callable[[Chunk], Result], chunks: Sequence[Chunk], evenly: bool = False
) -> list[Result]:
    """In prediction a chunk has a core to itself, unless that would leave most cores idle.

    If cores can share a chunk about as well, divide `evenly`: all work on those that are left over.
    """
    prediction = _CURRENT.get()
    if prediction is None or not 1 < prediction.n_threads < 2 * len(chunks):
        return list(map(function, chunks))
    grad_mode = (
        torch.inference_mode if torch.is_inference_mode_enabled() else torch.no_grad
    )

    def alone(chunk: Chunk) -> Result:
        with predicting(1, prediction.in_8_bits), grad_mode():
            return function(chunk)

    count = len(chunks) - evenly * (len(chunks) % prediction.n_threads)
    with using_threads(1), Workers(prediction.n_threads) as workers:
        results = workers.map(alone, chunks[:count])
    return results + list(map(function, chunks[count:]))
