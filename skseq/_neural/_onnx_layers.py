"""The modules that stand in for some of a network's while it is traced for ONNX."""

from typing import Any

import torch
from torch import Tensor, nn

from .inputs import Bags, FilterWindows, Runs, WordBatch
from .layers import Encoder, Filters, Recurrent
from .network import Network

#: For each cell: its operator, its attributes, and torch's gates in the operator's order.
_CELLS: dict[str, tuple[str, dict[str, Any], list[int]]] = {
    "LSTM": ("LSTM", {}, [0, 3, 1, 2]),
    "GRU": ("GRU", {"linear_before_reset": 1}, [1, 0, 2]),
    "RNN_TANH": ("RNN", {}, [0]),
}


class OnnxRecurrent(Encoder):
    """A `Recurrent` as one operator for each layer, which takes any length.

    torch's exporter would fix a plain recurrence's length, and takes long over the others.
    """

    def __init__(self, encoder: Recurrent) -> None:
        super().__init__()
        layers: Any = encoder.layers
        first, self.width = layers[0][0], encoder.width
        self._operator, attributes, gates = _CELLS[first.mode]
        self._size, self._n_directions = first.hidden_size, len(layers[0])
        direction = "bidirectional" if self._n_directions > 1 else "forward"
        self._attributes = attributes | {
            "hidden_size": self._size,
            "direction": direction,
        }

        def stack(cells: nn.ModuleList, name: str) -> Tensor:
            weights = torch.stack([cell.get_parameter(name) for cell in cells])
            return weights.unflatten(1, (len(gates), -1))[:, gates].flatten(1, 2)

        self.layers = nn.ModuleList()
        for cells in layers:
            weights = [stack(cells, f"weight_{part}_l0") for part in ("ih", "hh")]
            biases = [stack(cells, f"bias_{part}_l0") for part in ("ih", "hh")]
            self.layers.append(nn.ParameterList([*weights, torch.cat(biases, dim=1)]))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        x, lengths = x.transpose(0, 1), lengths.int()
        length, batch = x.shape[:2]
        weights: Any
        for weights in self.layers:
            states = torch.onnx.ops.symbolic(
                self._operator,
                (x, *weights, lengths),
                self._attributes,
                dtype=x.dtype,
                shape=(length, self._n_directions, batch, self._size),
            )
            x = states.transpose(1, 2).reshape(length, batch, self.width)
        return x.transpose(0, 1)


class CachedFilters(Filters):
    """`Filters` that look up the terms of frequent words, for batches of an `OnnxFilterClassifier`.

    The graph holds those words' vectors, which are smaller than their terms. Their product is a
    constant, which onnxruntime computes as it loads the graph.
    """

    def __init__(self, filters: Filters, frequent_words: Tensor) -> None:
        Encoder.__init__(self)
        self.sizes, self.width, self.bias = filters.sizes, filters.width, filters.bias
        self.matrix = nn.Parameter(
            torch.cat(filters.taps()).flatten(0, 1).T.contiguous()
        )
        self.frequent_words = nn.Parameter(
            nn.functional.pad(frequent_words, (0, 0, 0, 1))
        )

    def forward(
        self, words: Tensor, windows: FilterWindows[Tensor], texts: Runs[Tensor]
    ) -> Tensor:
        cached = (self.frequent_words @ self.matrix).index_select(0, windows.word_ids)
        terms, n_filters = (
            torch.cat([cached, words @ self.matrix]),
            self.width // len(self.sizes),
        )
        best = torch.ops.skseq.max_filters(
            terms, *windows.neighbours, self.sizes, n_filters
        )
        return self.activate([best])


class TemplateBag(nn.Module):
    """A `BagEmbedding` of words that have one attribute for each template."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = table

    def forward(self, bags: Bags[Tensor]) -> Tensor:
        return nn.functional.embedding(bags.ids, self.table).sum(dim=1)


def replace_recurrences(network: Network) -> None:
    """After this, the network can only be traced."""
    for name, module in list(network.named_modules()):
        if type(module) is Recurrent:
            network.set_submodule(name, OnnxRecurrent(module))


def cache_terms(network: Network, frequent_words: WordBatch[Tensor]) -> None:
    """Make a network with filters take the batches of an `OnnxFilterClassifier`."""
    assert isinstance(network.encoder, Filters)
    bags: Any = network.inputs.bags
    bags.update({name: TemplateBag(bag.table.weight) for name, bag in bags.items()})
    network.encoder = CachedFilters(network.encoder, network.inputs(frequent_words))
