"""A fitted network, as arrays and plain values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch
from torch import nn

from .._features import Vectors
from .._inputs import BertReader
from .._utils import Array, Record, Workers
from ._device import advising, in_float32, resolve_device, seeded, using_threads
from ._shapes import weight_shapes


@dataclass(eq=False, repr=False)
class Model(Record):
    """The reader, the options of each part of the network, and its weights."""

    #: A `WordReader`, a `BertReader` or `Units`.
    reader: Any
    design: dict[str, Any]
    weights: dict[str, Array]

    @classmethod
    def of(cls, reader: Any, design: dict[str, Any], network: nn.Module) -> Self:
        """The state of a trained network."""
        return cls(
            reader,
            design,
            {name: w.cpu().numpy() for name, w in network.state_dict().items()},
        )

    def _build(self) -> nn.Module:
        """The network, with random weights."""
        raise NotImplementedError

    def _is_consistent(self) -> bool:
        shapes = {name: weight.shape for name, weight in self.weights.items()}
        is_ours = not isinstance(self.reader, BertReader)
        return weight_shapes(self._build, len(shapes), is_ours=is_ours) == shapes

    @property
    def vectors(self) -> Vectors | None:
        """The pretrained word vectors that it keeps."""
        return getattr(self.reader, "vectors", None)

    @cached_property
    def _networks(self) -> dict[torch.device, Any]:
        return {}

    def on(self, device: Any) -> Any:
        """The network on a device, built on first use."""
        device = resolve_device(device)
        if device not in self._networks:
            with seeded(0, torch.device("cpu")):
                network = self._build()
            network.load_state_dict(
                {name: torch.tensor(w) for name, w in self.weights.items()}
            )
            self._networks[device] = network.to(device).eval()
        return self._networks[device]

    def map(
        self,
        function: Callable[[Any], Any],
        blocks: list[Any],
        device: Any,
        n_threads: int | None,
        advice: str,
    ) -> list[Any]:
        """Run blocks of prediction. One on each core beats torch's threads within one."""
        device = resolve_device(device)
        in_parallel = len(blocks) > 1 and device.type == "cpu"
        with (
            advising(advice),
            in_float32(device),
            using_threads(1 if in_parallel else n_threads),
            Workers(n_threads if in_parallel else 1) as workers,
        ):
            return workers.map(function, blocks)

    def with_outputs(self, mixtures: Array) -> Self:
        """The model whose outputs are these mixtures of its own: (n_outputs, n_new_outputs)."""
        mixed = {
            name: mixtures.T @ self.weights[name]
            for name in ("head.output.weight", "head.output.bias")
        }
        return replace(self, weights=self.weights | mixed)

    def copy_weights_to(self, network: nn.Module) -> None:
        """Start a network with larger vocabularies from this one.

        Vocabularies only grow at the end, so an old table is the top of the new one.
        """
        for name, weight in network.state_dict().items():
            place: Any = slice(len(self.weights[name])) if weight.ndim else ()
            weight.numpy()[place] = self.weights[name]
