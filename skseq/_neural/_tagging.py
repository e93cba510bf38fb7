"""The network of a tagger, and its fitted state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._chain import Chain, pad
from .._compute import Array, padded_width
from .._data import Record, Vectors
from ._bert import BertInputs, BertReader
from ._device import seeded
from ._embeddings import WordInputs
from ._encoders import build_encoder
from ._heads import ChainHead, to_host
from ._readers import WordReader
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

    def inherit(self, weights: dict[str, Array], moved: Array) -> None:
        """Start from an earlier model, whose states now stand at `moved`.

        Vocabularies only grow at the end, so an old table is the top of the new one.
        """
        for name, weight in self.state_dict().items():
            place: Any = slice(len(weights[name])) if weight.ndim else ()
            if name.startswith("head.output"):
                place = moved
            elif name == "head.transitions":
                place = np.ix_(moved, moved)
            weight.numpy()[place] = weights[name]


@dataclass(eq=False, repr=False)
class TaggerModel(Record):
    """A fitted `TaggerNetwork`, as arrays and plain values."""

    reader: WordReader | BertReader
    design: dict[str, Any]
    weights: dict[str, Array]

    @property
    def vectors(self) -> Vectors | None:
        """The pretrained word vectors that it keeps."""
        return getattr(self.reader, "vectors", None)

    @cached_property
    def _networks(self) -> dict[torch.device, tuple[TaggerNetwork, Chain]]:
        return {}

    def on(self, device: torch.device, rules: Chain) -> tuple[TaggerNetwork, Chain]:
        """The network on a device, built on first use, and its chain."""
        if device not in self._networks:
            with seeded(0, torch.device("cpu")):
                network = TaggerNetwork(self.reader, self.design, rules)
            network.load_state_dict(
                {name: torch.tensor(w) for name, w in self.weights.items()}
            )
            self._networks[device] = network.to(device).eval(), network.head.chain()
        return self._networks[device]
