"""What every fitted network has: a vocabulary, a config and weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import nn

from ..._features import Vectors
from ..._utils import Array, Record, Workers
from ..config import (
    Config,
)
from ..device import (
    memory_advice,
    resolve_device,
    seeded,
    using_threads,
    without_tf32,
)
from ..inputs import (
    BertVocabulary,
)
from ._shapes import weight_shapes


@dataclass(eq=False, repr=False)
class Model[Vocab, Conf: Config, Net: nn.Module](Record):
    """A vocabulary, a config and weights. Before training, it has only pretrained weights."""

    vocabulary: Vocab
    config: Conf
    weights: dict[str, Array]

    def build(self) -> Net:
        """The network, with random weights."""
        raise NotImplementedError

    def _is_consistent(self) -> bool:
        shapes = {name: weight.shape for name, weight in self.weights.items()}
        only_own_layers = not isinstance(self.vocabulary, BertVocabulary)
        expected = weight_shapes(self.build, len(shapes), only_own_layers)
        return shapes == expected

    @property
    def vectors(self) -> Vectors | None:
        """The pretrained word vectors that it keeps."""
        return getattr(self.vocabulary, "vectors", None)

    @cached_property
    def _networks(self) -> dict[torch.device, Net]:
        return {}

    def network(self, device: str) -> Net:
        """The network on a device, built on first use."""
        key = resolve_device(device)
        if key not in self._networks:
            with seeded(0, torch.device("cpu")):
                network = self.build()
            weights = {name: torch.tensor(w) for name, w in self.weights.items()}
            network.load_state_dict(weights)
            self._networks[key] = network.to(key).eval()
        return self._networks[key]

    def map[Block, Result](
        self,
        function: Callable[[Block], Result],
        blocks: list[Block],
        device: str,
        n_threads: int | None,
        batch_size: int,
    ) -> list[Result]:
        """Run blocks of prediction. One on each core beats torch's threads within one."""
        resolved = resolve_device(device)
        in_parallel = len(blocks) > 1 and resolved.type == "cpu"
        with (
            memory_advice(f"Lower batch_size (now {batch_size}), or set device='cpu'."),
            without_tf32(resolved),
            using_threads(1 if in_parallel else n_threads),
            Workers(n_threads if in_parallel else 1) as workers,
        ):
            return workers.map(function, blocks)

    def with_outputs(self, mixtures: Array) -> Self:
        """The model whose outputs are these mixtures of its own: (n_outputs, n_new_outputs)."""
        names = "head.output.weight", "head.output.bias"
        mixed = {name: mixtures.T @ self.weights[name] for name in names}
        return replace(self, weights=self.weights | mixed)

    def with_weights_of(self, network: Net) -> Self:
        """The model of a trained network."""
        weights = {name: w.cpu().numpy() for name, w in network.state_dict().items()}
        return replace(self, weights=weights)

    def initialize(self, network: Net) -> Net:
        """The network, with the weights that this model has copied into it.

        Vocabularies only grow at the end, so an old table is the top of the new one.
        """
        for name, weight in network.state_dict().items():
            if (own := self.weights.get(name)) is not None:
                weight.numpy()[slice(len(own)) if own.ndim else ()] = own
        return network

    @property
    def fingerprint(self) -> object:
        """What tells apart the models that fits start from.

        A pretrained encoder is left out, since an unused part of it may be random.
        """
        weights = {k: w for k, w in self.weights.items() if ".pretrained." not in k}
        return self.vocabulary, repr(self.config), weights
