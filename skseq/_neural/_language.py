"""The network of a language model, and its fitted state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._inputs import Stream
from .._utils import Array, ranges
from ._decoders import Decoder, State
from ._device import to_device, to_host
from ._model import Model
from ._placed import take
from ._recurrent import Recurrent
from ._training import length_batches

#: A recurrence carries its state over at most this many windows in training.
_LONGEST_RUN = 32


def stream_batches(
    stream: Stream,
    window: int,
    batch_size: int,
    carries: bool,
    rng: np.random.Generator,
) -> list[Array]:
    """An epoch's steps. A row is a first position, a length, and whether it goes on.

    Long texts are cut into runs, at other places in each epoch. The windows of a run follow
    each other in the same row of successive steps, so that a state can be carried along.
    """
    starts, lengths = stream.offsets[:-1], np.diff(stream.offsets)
    fill = lengths.sum() // (4 * batch_size * window)
    size = window * (int(np.clip(fill, 1, _LONGEST_RUN)) if carries else 1)
    shifts = np.where(lengths > size, rng.integers(size, size=len(lengths)), 0)
    counts = -(-(lengths + shifts) // size)
    firsts = np.repeat(starts - shifts, counts) + size * ranges(0 * counts, counts)
    stops = np.minimum(firsts + size, np.repeat(starts + lengths, counts))
    firsts = np.maximum(firsts, np.repeat(starts, counts))

    steps = []
    # Runs are batched by their length, as if none were long.
    for runs in length_batches((stops - firsts) * min(1, 64 / size), batch_size, rng):
        runs = runs[np.argsort(firsts[runs] - stops[runs], kind="stable")]
        for done in range(0, (stops - firsts)[runs[0]], window):
            own = firsts[runs] + done
            rows = np.column_stack(
                [own, (stops[runs] - own).clip(0, window), own > firsts[runs]]
            )
            steps.append(rows[rows[:, 1] > 0])
    return steps


class LanguageNetwork(Decoder):
    """A decoder with nothing to read but its own text."""

    def __init__(self, reader: Any, design: dict[str, Any]) -> None:
        options = dict(design)
        context = options.pop("context")
        super().__init__(len(reader), **options)
        self.context = context
        self.carries = isinstance(self.encoder, Recurrent)

    def _surprise(
        self, ids: Tensor, rows: Array, state: State | None
    ) -> tuple[Tensor, Array, State]:
        """`surprise` for a step's rows. Those of the state that have ended are dropped."""
        state = state and [part[: len(rows)].detach() for part in state]
        return self.surprise(ids, rows[:, 0], rows[:, 1], state)

    def objective(self, stream: Stream, weights: Array) -> Callable[[Array], Tensor]:
        """The weighted sum of the surprise in each of the `stream_batches`, taken in order."""
        ids, factors = (
            to_device(a, self.table.weight)
            for a in (stream.ids, weights.astype(np.float32))
        )
        state: State | None = None

        def loss(rows: Array) -> Tensor:
            nonlocal state
            surprise, at, state = self._surprise(
                ids, rows, state if rows[0, 2] else None
            )
            return (surprise * take(factors, at)).sum()

        return loss

    @torch.inference_mode()
    def log_probabilities(self, stream: Stream, limit: int) -> Array:
        """For each unit. About `limit` of them are in memory at once."""
        ids, found = to_device(stream.ids, self.table.weight), np.empty(len(stream.ids))
        # Without a carried state, each unit has at least half a window of context.
        size = 256 if self.carries else self.stride
        lengths = np.diff(stream.offsets)
        order = np.argsort(-lengths, kind="stable")
        while len(order):
            texts, order = np.split(
                order, [max(limit // min(lengths[order[0]], size), 1)]
            )
            state = None
            for done in range(0, lengths[texts[0]], size):
                texts = texts[lengths[texts] > done]
                rows = np.column_stack(
                    [
                        stream.offsets[texts] + done,
                        (lengths[texts] - done).clip(0, size),
                    ]
                )
                surprise, at, state = self._surprise(ids, rows, state)
                found[at] = -to_host(surprise)
        return found


@dataclass(eq=False, repr=False)
class LanguageNetworkModel(Model):
    """A fitted `LanguageNetwork`."""

    def _build(self) -> LanguageNetwork:
        return LanguageNetwork(self.reader, self.design)

    def log_probabilities(self, stream: Stream, device: Any, limit: int) -> Array:
        """For each unit."""
        return self.on(device).log_probabilities(stream, limit)

    @torch.inference_mode()
    def advance(self, ids: Array, state: Any, device: Any) -> tuple[Array, Any]:
        """The scores of the unit that follows each row of `ids`, and the state to go on from."""
        network = self.on(device)
        if not network.carries:  # start where scoring would
            ids = ids[
                :, max((ids.shape[1] - 1) // network.stride - 1, 0) * network.stride :
            ]
        x, state = network(to_device(ids, network.table.weight), state)
        return to_host(network.head(x[:, -1])), state
