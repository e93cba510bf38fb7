"""The network of a tagger, and its fitted state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._chain import Chain, Targets, pad
from .._data import Sentences
from .._inputs import BertReader, Windowing
from .._utils import Array, take_runs
from ._bert import BertInputs
from ._crf import PlacedTargets, best_paths
from ._device import on_host, to_device, to_host
from ._embeddings import WordInputs
from ._encoders import build_encoder
from ._heads import ChainHead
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
        self.window = Windowing.of(design)

    def forward(self, data: Any, tokens: Array, lengths: Array) -> Tensor:
        """The emissions of these tokens of the placed `data`, as sentences of these lengths."""
        x = self.inputs(data, tokens, lengths)
        return self.head(
            run_in_windows(self.encoder, x, lengths, self.window) if self.encoder else x
        )

    def objective(
        self, data: Any, targets: Targets, kind: str
    ) -> Callable[[Array], Tensor]:
        """The loss of any batch of sentences, given the reader's `data` for them all."""
        data = self.inputs.place(data)
        placed = PlacedTargets(self.head.rules, targets, self.head.transitions)

        def loss(batch: Array) -> Tensor:
            tokens, offsets = take_runs(targets.offsets, batch)
            return self.head.loss(
                self(data, tokens, np.diff(offsets)), placed, batch, kind
            )

        return loss

    @torch.inference_mode()
    def run(self, data: Any, offsets: Array) -> Tensor:
        """All emissions of the reader's `data`."""
        if not offsets[-1]:
            return self.head.transitions[:0].clone()
        return self(self.inputs.place(data), np.arange(offsets[-1]), np.diff(offsets))

    def emissions(self, data: Any, offsets: Array) -> Array:
        """The same on the host, padded for the chain core."""
        return pad(to_host(self.run(data, offsets)))


@dataclass(eq=False, repr=False)
class TaggerModel(Model):
    """A fitted `TaggerNetwork`."""

    @property
    def transitions(self) -> Array:
        """The score of each move, legal or not."""
        return self.weights["head.transitions"]

    def in_states(self, mixtures: Array, rules: Chain) -> "TaggerModel":
        """The model of other states, each a mixture of those whose legal moves are `rules`."""
        model = self.with_outputs(mixtures)
        model.weights["head.transitions"] = rules.mix(self.transitions, mixtures)
        return model

    def _build(self) -> TaggerNetwork:
        """For emissions alone: it does not know the legal moves."""
        n = len(self.transitions)
        rules = Chain(np.zeros_like(self.transitions), *np.zeros((2, n)))
        return TaggerNetwork(self.reader, self.design, rules)

    def score(
        self, sentences: Sentences, rules: Chain, device: Any
    ) -> tuple[Chain, Array]:
        """The chain, and these sentences' emissions."""
        network = self.on(device)
        emissions = network.emissions(self.reader.read(sentences), sentences.offsets)
        return rules.plus(self.transitions), emissions

    def decodes_on(self, device: Any) -> bool:
        """Whether `decode` would spare the emissions a trip to the host."""
        return not on_host(self.on(device).head.transitions)

    @torch.inference_mode()
    def decode(
        self,
        sentences: Sentences,
        chain: Chain,
        share: float,
        others: Array,
        device: Any,
    ) -> Array:
        """The best paths, for this share of the network's emissions plus the `others`."""
        network = self.on(device)
        emissions = network.run(self.reader.read(sentences), sentences.offsets)
        emissions = to_device(others, emissions)[:, : chain.n_states].add(
            emissions, alpha=share
        )
        return best_paths(chain, emissions, sentences.offsets)
