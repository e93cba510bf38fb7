"""Learning each unit of a text from those before it."""

import numpy as np
from torch import Tensor

from ..._utils import Array, ranges
from ..config import RecurrentConfig, TrainingConfig, block_size
from ..decoding import unit_log_probabilities
from ..device import to_device
from ..inputs import Stream, collate_units
from ..layers import DecoderState
from ..models import LanguageNetworkModel
from ..network import LanguageNetwork
from .base import Task, length_batches

#: A recurrence carries its state over at most this many windows in training.
_MAX_WINDOWS = 32


class LanguageTask(Task[LanguageNetwork, LanguageNetworkModel]):
    """`validation` is a stream and its number of characters, for the mean log probability."""

    def __init__(
        self,
        start: LanguageNetworkModel,
        config: TrainingConfig,
        stream: Stream,
        weights: Array,
        validation: tuple[Stream, int] | None,
    ) -> None:
        self._start, self._batch_size = start, config.batch_size
        self._stream, self._validation = stream, validation
        self._decoder_state: DecoderState | None = None
        n_batches = len(self.batches(0, np.random.default_rng(0)))
        by_unit = np.repeat(weights, np.diff(stream.offsets))
        self._weights = (by_unit * n_batches / by_unit.sum()).astype(np.float32)
        self.n_epochs = config.n_epochs(n_batches)
        self.fingerprint = start.fingerprint, stream, weights, validation

    def build_network(self) -> LanguageNetwork:
        return self._start.initialize(self._start.build())

    def batches(self, epoch: int, rng: np.random.Generator) -> list[Array]:
        """A row of a step is a first position, a length, and whether it continues the last step's.

        Long texts are cut into runs, at other places in each epoch. The windows of a run follow
        each other in the same row of successive steps, so that a state can be carried along.
        """
        config, batch_size = self._start.config, self._batch_size
        starts, lengths = self._stream.offsets[:-1], np.diff(self._stream.offsets)
        size = window = config.context
        if isinstance(config.encoder, RecurrentConfig):
            n_windows = lengths.sum() // (4 * batch_size * window)
            size *= int(np.clip(n_windows, 1, _MAX_WINDOWS))
        shifts = np.where(lengths > size, rng.integers(size, size=len(lengths)), 0)
        counts = -(-(lengths + shifts) // size)
        firsts = np.repeat(starts - shifts, counts) + size * ranges(0 * counts, counts)
        stops = np.minimum(firsts + size, np.repeat(starts + lengths, counts))
        firsts = np.maximum(firsts, np.repeat(starts, counts))

        steps, sizes = [], stops - firsts
        # Runs are batched by their length, as if none were long.
        for runs in length_batches(sizes * min(1, 64 / size), batch_size, rng):
            runs = runs[np.argsort(-sizes[runs], kind="stable")]
            for done in range(0, sizes[runs[0]], window):
                runs = runs[sizes[runs] > done]
                left, continues = sizes[runs] - done, np.full(len(runs), done > 0)
                columns = firsts[runs] + done, np.minimum(left, window), continues
                steps.append(np.column_stack(columns))
        return steps

    def loss(self, network: LanguageNetwork, chosen: Array) -> Tensor:
        starts, lengths, continues = chosen.T
        batch, positions = collate_units(self._stream.ids, starts, lengths)
        device = network.table.weight.device
        units, weights = to_device((batch, self._weights[positions]), device)
        state = self._decoder_state if continues[0] else None
        nll, self._decoder_state = network.nll(units, state)
        return (nll * weights).sum()

    def end_epoch(self, network: LanguageNetwork, epoch: int) -> float | None:
        if self._validation is None:
            return None
        stream, n_characters = self._validation
        limit = block_size(self._batch_size) // 4
        total = unit_log_probabilities(network, stream, limit).sum()
        return float(total / n_characters)

    def result(self, network: LanguageNetwork) -> LanguageNetworkModel:
        return self._start.with_weights_of(network)
