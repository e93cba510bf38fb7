"""What every fitted network has: a vocabulary, a config and weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import nn

from ..._features import Vectors
from ..._utils import Array, Record, Workers, available_threads
from ..config import (
    Config,
)
from ..device import (
    OwnGenerator,
    as_current,
    full_precision,
    memory_advice,
    on_host,
    resolve_device,
    using_threads,
    without_cudnn_attention,
)
from ..inputs import (
    BertVocabulary,
)
from ..kernels import map_chunks, predicting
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
            with OwnGenerator():
                network = self.build()
            for name, tensor in network.state_dict(keep_vars=True).items():
                shared = np.require(self.weights[name], requirements=["C", "W"])
                tensor.data = torch.from_numpy(shared).to(tensor.dtype)
            self._networks[key] = network.requires_grad_(False).to(key).eval()
        return self._networks[key]

    def map[Block, Result](
        self,
        function: Callable[[Block], Result],
        blocks: list[Block],
        device: str,
        n_threads: int | None,
        batch_size: int,
        precision: str = "float32",
    ) -> list[Result]:
        """Run blocks of prediction. One on each core beats torch's threads within one."""
        resolved, n_threads = resolve_device(device), n_threads or available_threads()
        with (
            memory_advice(f"Lower batch_size (now {batch_size}), or set device='cpu'."),
            full_precision(resolved),
            using_threads(n_threads),
        ):
            self.network(device)  # or each thread would build one
            if not on_host(resolved):
                return _map_on_gpu(function, blocks, resolved, n_threads)
            with predicting(n_threads, in_8_bits=precision == "int8"):
                if isinstance(self.vocabulary, BertVocabulary):
                    return list(map(function, blocks))  # it shares out smaller chunks
                return map_chunks(function, blocks)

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


def _map_on_gpu[Block, Result](
    function: Callable[[Block], Result],
    blocks: list[Block],
    gpu: torch.device,
    n_threads: int,
) -> list[Result]:
    """Threads share the host's work, which can take longer than the GPU's."""

    def run(block: Block) -> Result:
        with as_current(gpu):
            return function(block)

    with without_cudnn_attention(gpu), Workers(n_threads) as workers:
        return workers.map(run, blocks)
