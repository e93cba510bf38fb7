"""The convolution over a word's characters, for prediction on a CPU.

The alphabet is small. So each character is multiplied once for each place in a span, and from
then on a span's response is a sum of such terms.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, kernel, simd
from ._products import keep_packed


def max_over_spans(
    table: nn.Embedding, layer: nn.Linear, spans: Tensor, offsets: Tensor
) -> Tensor:
    """For each run of spans, the maximum of ``layer(table(spans).flatten(1))``."""

    def multiply() -> Array:
        taps = layer.weight.unflatten(1, (spans.shape[1], -1))
        terms = torch.einsum("ci,fti->ctf", table.weight, taps).contiguous()
        terms[:, 0] += layer.bias
        return terms.numpy()

    best = np.empty((len(offsets) - 1, layer.out_features), np.float32)
    _maximise(
        keep_packed(layer, "terms", multiply), spans.numpy(), offsets.numpy(), best
    )
    return torch.from_numpy(best)


@kernel
def _maximise(terms: Array, spans: Array, offsets: Array, best: Array) -> None:
    _, size, width = terms.shape
    for word in range(len(best)):
        for k in range(0, width, LANES):
            top = simd.splat(-np.inf)
            for span in range(offsets[word], offsets[word + 1]):
                total = simd.splat(0)
                for tap in range(size):
                    row = spans[span, tap] * size + tap
                    total = total + simd.load_first(terms, row * width + k, width - k)
                top = simd.maximum(top, total)
            simd.store_first(best, word * width + k, top, width - k)
