"""The network of a tagger, and its fitted state."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._chain import Chain, pad
from .._compute import Array, padded_width
from .._data import Sentences
from .._inputs import BertReader
from ._bert import BertInputs
from ._device import resolve_device
from ._embeddings import WordInputs
from ._encoders import build_encoder
from ._heads import ChainHead, to_host
from ._model import Model
from ._windows import run_in_windows


class TaggerNetwork(nn.Module):
    """Inputs, an optional encoder, and a head, each built from its entry in `design`."""

    def __init__(self, reader: Any, design: dict[str, Any], rules: Chain) -> None:
        super().__init__()
        kind = BertInputs if isinstance(reader, BertReader) else WordInputs
        self.inputs: Any = kind(reader, **design["inputs"])
        self.encoder = design["encoder"] and build_encoder(
            self.inputs.width, **design["encoder"]
        )
        self.head = ChainHead(
            (self.encoder or self.inputs).width, rules, **design["head"]
        )
        self.window = design["window"]

    def forward(self, data: Any, tokens: Array, lengths: Array) -> Tensor:
        """The emissions of these tokens of the reader's `data`, as sentences of these lengths."""
        x = self.inputs(data, tokens, lengths)
        return self.head(
            run_in_windows(self.encoder, x, lengths, self.window) if self.encoder else x
        )

    def emissions(self, data: Any, offsets: Array) -> Array:
        """All emissions of `data`, padded for the chain core."""
        if not offsets[-1]:
            return np.empty((0, padded_width(self.head.rules.n_states)), np.float32)
        with torch.inference_mode():
            return pad(to_host(self(data, np.arange(offsets[-1]), np.diff(offsets))))


@dataclass(eq=False, repr=False)
class TaggerModel(Model):
    """A fitted `TaggerNetwork`."""

    def on(self, device: torch.device) -> TaggerNetwork:
        """The network on a device, for emissions alone: it does not know the legal moves."""
        n = len(self.weights["head.transitions"])
        return self._on(
            device,
            lambda: TaggerNetwork(
                self.reader, self.design, Chain(np.zeros((n, n)), *np.zeros((2, n)))
            ),
        )

    def score(
        self, sentences: Sentences, rules: Chain, device: Any
    ) -> tuple[Chain, Array]:
        """The chain, and these sentences' emissions."""
        network = self.on(resolve_device(device))
        emissions = network.emissions(self.reader.read(sentences), sentences.offsets)
        return rules.plus(self.weights["head.transitions"]), emissions
