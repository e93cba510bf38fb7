"""A network as an ONNX graph. `skseq.export` computes the indices that it takes."""

import io
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from .._inputs import FRAME_INPUTS, Windowing
from .._utils import Array
from ._bert import BertInputs, PieceEncoder
from ._classifying import ClassifierNetwork
from ._filters import Filters, sum_windows
from ._pooling import Runs

Feed = dict[str, Tensor]


class _Scatter(torch.autograd.Function):
    """``scatter_reduce`` as the one ONNX node; torch's own export loses the result's rank."""

    @staticmethod
    def forward(_: Any, start: Tensor, owners: Tensor, x: Tensor, how: str) -> Tensor:
        return start.scatter_reduce(0, owners, x, "amax" if how == "max" else "sum")

    @staticmethod
    def symbolic(graph: Any, start: Any, owners: Any, x: Any, how: str) -> Any:
        return graph.op("ScatterElements", start, owners, x, axis_i=0, reduction_s=how)


class _FedRuns(Runs):
    """Runs that the graph's inputs describe: each row's run, and each run's length."""

    def __init__(self, feed: Feed, name: str) -> None:
        self._feed = feed
        self._owners = feed[f"{name}_owners"]
        self._sizes = feed[f"{name}_sizes"]

    def pool(self, x: Tensor, mode: str, weights: Tensor | None = None) -> Tensor:
        x = x if weights is None else x * weights[:, None]
        start = x.new_zeros(self._sizes.shape[0], x.shape[1]) - (
            3e38 if mode == "max" else 0
        )
        owners = self._owners[:, None].expand_as(x)
        pooled = _Scatter.apply(start, owners, x, "max" if mode == "max" else "add")
        return pooled / self._sizes[:, None].float() if mode == "mean" else pooled

    def spread(self, x: Tensor) -> Tensor:
        return x.index_select(0, self._owners)

    def ends(self, window: Windowing, like: Tensor) -> tuple[Tensor, Tensor, Runs]:
        return self._feed["first"], self._feed["last"], _FedRuns(self._feed, "ends")


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    return nn.functional.embedding(indices, table)


def _bag(feed: Feed, name: str, bag: Any) -> Tensor:
    vectors = _rows(bag.table.weight, feed[f"{name}_ids"])
    return _FedRuns(feed, name).pool(vectors, "sum", feed[f"{name}_values"])


def _in_windows(feed: Feed, name: str, encoder: Any, x: Tensor) -> Tensor:
    states = encoder(_rows(x, feed[f"{name}_windows"]), feed[f"{name}_lengths"])
    return states.reshape(-1, encoder.width).index_select(0, feed[f"{name}_kept"])


def _words(feed: Feed, inputs: Any) -> Tensor:
    parts = {name: _bag(feed, name, bag) for name, bag in inputs.bags.items()}
    if (spelling := inputs.spelling) is not None:
        embedded = _rows(spelling.table.weight, feed["characters"])
        if spelling.convolves:
            features = spelling.encoder(embedded.flatten(1))
        else:
            features = _in_windows(feed, "spelling", spelling.encoder, embedded)
        spelled = _FedRuns(feed, "spelling").pool(features, "max").tanh()
        parts["spelling"] = spelled.index_select(0, feed["kinds"])
    return inputs.join(parts, feed.get("vectors"))


def _pieces(feed: Feed, inputs: PieceEncoder) -> Tensor:
    states = inputs.read_frames({name: feed[name] for name in FRAME_INPUTS})
    x = states.flatten(0, 1).index_select(0, feed["token_kept"])
    return (
        torch.cat([x, _bag(feed, "extra", inputs.extra)], dim=1)
        if isinstance(inputs, BertInputs)
        else x
    )


class _Graph(nn.Module):
    def __init__(self, network: Any, names: list[str]) -> None:
        super().__init__()
        self.network: Any = network
        self.names = names

    def forward(self, *tensors: Tensor) -> Any:
        feed, network = dict(zip(self.names, tensors, strict=True)), self.network
        encoder = network.encoder
        x = _words(feed, network.inputs) if encoder else _pieces(feed, network.inputs)
        if encoder and not isinstance(encoder, Filters):
            x = _in_windows(feed, "token", encoder, x)
        if not isinstance(network, ClassifierNetwork):
            return network.head(x)

        texts = _FedRuns(feed, "text")
        if isinstance(encoder, Filters):
            if encoder.positions is not None:
                x = _rows(x, feed["token_kinds"]) + _rows(
                    encoder.positions, feed["token_places"]
                )
            sums = (
                sum_windows(terms, feed[f"filter{i}_rows"])
                for i, terms in enumerate(encoder.multiply(x))
            )
            text = encoder.activate([texts.pool(part, "max") for part in sums])
        else:
            text = network.pooling(x, texts)
        if network.expansion:
            features = (
                feed["expansion_ids"],
                feed["expansion_values"],
                _FedRuns(feed, "expansion"),
            )
            text = torch.cat([text, network.expansion(text, *features)], dim=1)
        return network.head(text), text


def trace(
    network: nn.Module, feed: dict[str, Array], axes: dict[str, dict[int, str]]
) -> bytes:
    """The ONNX model that maps such inputs to "scores", and for a classifier "text_vectors"."""
    outputs = (
        ["scores", "text_vectors"]
        if isinstance(network, ClassifierNetwork)
        else ["scores"]
    )
    file: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # They are about shapes that might be fixed; the caller checks.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Graph(network, list(feed)).eval(),
            tuple(torch.tensor(array) for array in feed.values()),
            file,
            input_names=list(feed),
            output_names=outputs,
            dynamic_axes=axes | {name: {0: "rows"} for name in outputs},
            opset_version=18,
            dynamo=False,  # the other exporter fixes the length of a recurrence
        )
    return file.getvalue()
