"""Learning a target text for each source, with teacher forcing."""

import numpy as np
from torch import Tensor

from ..._data import Text
from ..._utils import Array
from ..config import TrainingConfig, block_size
from ..decoding import BeamSearch
from ..device import backend_of, to_device
from ..inputs import Stream, collate_sources, collate_units
from ..models import Seq2SeqModel
from ..network import Seq2SeqNetwork
from .base import Task, length_batches


class TranslationTask(Task[Seq2SeqNetwork, Seq2SeqModel]):
    """The validation score is the share of its targets that the `search` finds exactly."""

    def __init__(
        self,
        start: Seq2SeqModel,
        config: TrainingConfig,
        sources: Stream,
        targets: Stream,
        weights: Array,
        validation: tuple[Stream, list[Text]] | None,
        search: BeamSearch,
    ) -> None:
        self._start, self._batch_size = start, config.batch_size
        self._sources, self._targets = sources, targets
        self._validation, self._search = validation, search
        n_batches = len(self.batches(0, np.random.default_rng(0)))
        sizes = np.diff(targets.offsets)
        scale = n_batches / (weights * sizes).sum()
        self._weights = np.repeat(scale * weights, sizes).astype(np.float32)
        self.n_epochs = config.n_epochs(n_batches)
        self.fingerprint = start.fingerprint, sources, targets, weights, validation

    def build_network(self) -> Seq2SeqNetwork:
        return self._start.initialize(self._start.build())

    def batches(self, epoch: int, rng: np.random.Generator) -> list[Array]:
        lengths = np.diff(self._sources.offsets + self._targets.offsets)
        return length_batches(lengths, self._batch_size, rng, jitter=0.3)

    def loss(self, network: Seq2SeqNetwork, chosen: Array) -> Tensor:
        device, (ids, offsets) = network.table.weight.device, self._targets
        stream, starts = self._sources.take(chosen), offsets[chosen]
        sources = collate_sources(stream, network.config, backend_of(device))
        targets, positions = collate_units(ids, starts, offsets[chosen + 1] - starts)
        arrays = sources, targets, self._weights[positions]
        source_batch, target_batch, weights = to_device(arrays, device)
        nll, _ = network.decoder.nll(target_batch, None, *network(source_batch))
        return (nll * weights).sum()

    def end_epoch(self, network: Seq2SeqNetwork, epoch: int) -> float | None:
        if self._validation is None:
            return None
        sources, targets = self._validation
        n_right = 0
        for block in self._search.blocks(sources, block_size(self._batch_size) // 4):
            found = self._search(network, sources.take(block))
            n_right += sum(targets[i] == t for i, t in zip(block, found, strict=True))
        return n_right / len(targets)

    def result(self, network: Seq2SeqNetwork) -> Seq2SeqModel:
        return self._start.with_weights_of(network)
