"""The fitted networks of the generators."""

from dataclasses import dataclass

import torch

from ..._utils import Array
from ..config import (
    LanguageConfig,
    Seq2SeqConfig,
)
from ..decoding import unit_log_probabilities
from ..device import (
    to_device,
    to_host,
)
from ..inputs import (
    Stream,
    UnitVocabulary,
)
from ..layers import DecoderState
from ..network import LanguageNetwork, Seq2SeqNetwork
from ._base import Model


@dataclass(eq=False, repr=False)
class LanguageNetworkModel(Model[UnitVocabulary, LanguageConfig, LanguageNetwork]):
    """A fitted `LanguageNetwork`."""

    def build(self) -> LanguageNetwork:
        return LanguageNetwork(self.config, self.vocabulary)

    def log_probabilities(self, stream: Stream, device: str, limit: int) -> Array:
        """For each unit. About `limit` of them are in memory at once."""
        return unit_log_probabilities(self.network(device), stream, limit)

    @torch.inference_mode()
    def advance(
        self, ids: Array, state: DecoderState | None, device: str
    ) -> tuple[Array, DecoderState]:
        """The scores of the unit that follows each row of `ids`, and the state to go on from."""
        network, stride = self.network(device), self.config.stride
        if not network.is_recurrent:  # start where scoring would
            ids = ids[:, max((ids.shape[1] - 1) // stride - 1, 0) * stride :]
        x, new_state = network(to_device(ids, network.table.weight.device), state)
        return to_host(network.head(x[:, -1])), new_state


@dataclass(eq=False, repr=False)
class Seq2SeqModel(Model[UnitVocabulary, Seq2SeqConfig, Seq2SeqNetwork]):
    """A fitted `Seq2SeqNetwork`."""

    def build(self) -> Seq2SeqNetwork:
        return Seq2SeqNetwork(self.config, self.vocabulary)
