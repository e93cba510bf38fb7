"""A network as an ONNX graph: a trace of its ``forward``."""

import io
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from .._utils import Array
from .inputs import BERT_INPUTS, Batch, graph_inputs, map_arrays, name_inputs
from .network import ClassifierNetwork, Network


class _Graph(nn.Module):
    """Takes the named arrays of a batch one by one, as a graph does."""

    def __init__(self, network: Network, example: Batch[Array]) -> None:
        super().__init__()
        self.network, self.example = network, example

    def forward(self, *tensors: Tensor) -> Any:
        arrays = name_inputs(self.example).values()
        by_id = dict(zip(map(id, arrays), tensors, strict=True))
        # An array without a name becomes None, so that none is traced as a constant.
        return self.network(map_arrays(lambda a: by_id.get(id(a)), self.example))


def trace(network: Network, example: Batch[Array]) -> bytes:
    """The graph that maps such batches to "scores", and for a classifier "text_vectors"."""
    inputs = graph_inputs(example)
    outputs = ["scores"] + ["text_vectors"] * isinstance(network, ClassifierNetwork)
    axes = {name: {0: f"n_{name}"} for name in [*inputs, *outputs]}
    for name in inputs:
        if name.endswith(("_windows", *BERT_INPUTS)):
            axes[name][1] = f"{name}_length"
    file: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # They are about shapes that might be fixed; the caller checks.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Graph(network, example).eval(),
            tuple(map(torch.tensor, inputs.values())),
            file,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,  # the other exporter fixes the length of a recurrence
        )
    return file.getvalue()
