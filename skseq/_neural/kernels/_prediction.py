"""Whether this thread is predicting with fixed weights, in what precision, on how many cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import torch

from ..._utils import Workers


class Prediction(NamedTuple):
    """What `predicting` has set."""

    n_threads: int
    in_8_bits: bool
    workers: Workers


_CURRENT: ContextVar[Prediction | None] = ContextVar("prediction", default=None)


def current_prediction() -> Prediction | None:
    """None outside `predicting`."""
    return _CURRENT.get()


@contextmanager
def predicting(n_threads: int, in_8_bits: bool = False) -> Iterator[None]:
    """Within it, layers may keep their weights packed: those must never change again."""
    with Workers(n_threads) as workers:
        token = _CURRENT.set(Prediction(n_threads, in_8_bits, workers))
        try:
            yield
        finally:
            _CURRENT.reset(token)


def map_chunks[Chunk, Result](
    function: Callable[[Chunk], Result], chunks: Sequence[Chunk]
) -> list[Result]:
    """In prediction a chunk has a core to itself, unless that would leave most cores idle."""
    prediction = _CURRENT.get()
    if prediction is None or 2 * len(chunks) <= prediction.n_threads:
        return list(map(function, chunks))
    grad_mode = torch.inference_mode if torch.is_inference_mode_enabled() else torch.no_grad

    def alone(chunk: Chunk) -> Result:
        with predicting(1, prediction.in_8_bits), grad_mode():
            return function(chunk)

    return prediction.workers.map(alone, chunks)
