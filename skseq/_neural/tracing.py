"""A network as an ONNX graph: a trace of its ``forward``, by ``torch.export``."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from onnxscript import ir, optimizer
from torch import Tensor, nn

from .._utils import Array
from ._onnx_layers import cache_terms, replace_recurrences
from ._translations import TRANSLATIONS
from .device import to_device
from .inputs import BERT_INPUTS, Batch, WordBatch, graph_inputs, map_arrays, name_inputs
from .network import ClassifierNetwork, Network

_OPSET = 18
_LOGGERS = "torch", "torch.export", "torch.onnx", "onnx_ir", "onnxscript"
#: ``torch.export`` keeps its state in globals.
_EXPORT_LOCK = threading.Lock()


class _Graph(nn.Module):
    """Takes the named arrays of a batch as a list, as a graph does."""

    def __init__(self, network: Network, example: Batch[Array]) -> None:
        super().__init__()
        self.network = network
        ids = list(map(id, name_inputs(example).values()))

        def as_batch(tensors: list[Tensor]) -> Batch[Tensor]:
            by_id = dict(zip(ids, tensors, strict=True))
            # An array without a name becomes None, so that none is traced as a constant.
            return map_arrays(lambda array: by_id.get(id(array)), example)

        self._as_batch = as_batch

    def forward(self, tensors: list[Tensor]) -> Any:
        return self.network(self._as_batch(tensors))


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own workings, and on shapes that the caller checks anyway."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _free_axes(name: str, array: Array) -> dict[int, str]:
    if array.ndim == 3:  # the rows of cached filters: (n_texts, n_taps, length)
        return {0: "n_texts", 2: "text_length"}
    is_padded = name.endswith(("_windows", *BERT_INPUTS))
    return {0: f"n_{name}"} | ({1: f"{name}_length"} if is_padded else {})


def _tidy(model: ir.Model) -> None:
    """Make it one graph of standard operators, without unused inputs or the exporter's notes.

    onnxruntime folds constants and fuses operators as it loads, faster than onnxscript does.
    """
    optimizer.inline(model)
    optimizer.remove_unused_nodes(model)
    graph = model.graph
    for unused in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(unused)
    model.opset_imports.clear()
    model.opset_imports[""] = _OPSET
    nodes = list(graph.all_nodes())
    values = [
        value for node in nodes for value in [*node.inputs, *node.outputs] if value
    ]
    part: Any
    for part in graph, *nodes, *values:
        part.metadata_props.clear()


def trace(
    network: Network,
    example: Batch[Array],
    frequent_words: WordBatch[Array] | None = None,
) -> bytes:
    """The graph that maps such batches to "scores", and for a classifier "text_vectors".

    It changes the network, which must not be in use. With `frequent_words`, the graph has
    their terms.
    """
    inputs = graph_inputs(example)
    outputs = ["scores"] + ["text_vectors"] * isinstance(network, ClassifierNetwork)
    with _EXPORT_LOCK, _quietly(), torch.no_grad():
        if frequent_words is not None:  # this runs the inputs, while they still can
            cache_terms(network, to_device(frequent_words, network.device))
        replace_recurrences(network)
        program = torch.onnx.export(
            _Graph(network, example).eval(),
            (list(map(torch.tensor, inputs.values())),),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=([_free_axes(*item) for item in inputs.items()],),
            custom_translation_table=TRANSLATIONS,
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
        assert program is not None
        _tidy(program.model)
    return program.model_proto.SerializeToString()
