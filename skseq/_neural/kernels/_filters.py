"""Convolution and max pooling over each text on a CPU, without storing any window's sum.

A filter's response is a sum of one term for each word in its window. So the terms are computed for
the distinct words, and only added up for each token. There must be at least `LANES` filters.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, inline_kernel, kernel, simd


def word_terms(words: Tensor, taps: Tensor) -> Tensor:
    """Of shape (n_words, size, n_filters), for taps of shape (size, n_filters, n_inputs)."""
    terms = nn.functional.linear(words, taps.flatten(0, 1))
    return terms.float().view(-1, *taps.shape[:2])


class MaxFilters(torch.autograd.Function):
    """Each text's greatest response to each filter. Only the best windows have gradients."""

    @staticmethod
    def forward(
        context: Any, words: Tensor, taps: Tensor, word_ids: Tensor, offsets: Tensor
    ) -> Tensor:
        texts, terms = (word_ids.numpy(), offsets.numpy()), word_terms(words, taps)
        shape = len(offsets) - 1, taps.shape[1]
        best, places = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.float32)
        _forward(terms.numpy(), *texts, best, places)
        context.save_for_backward(words, taps)
        context.windows = *texts, places
        return torch.from_numpy(best)

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        words, taps = (t.detach().float().contiguous() for t in context.saved_tensors)
        grad_words, grad_taps = torch.zeros_like(words), torch.zeros_like(taps)
        tensors = grad_output.contiguous(), words, taps, grad_words, grad_taps
        _backward(*context.windows, *(tensor.numpy() for tensor in tensors))
        return grad_words, grad_taps, None, None


@kernel
def _forward(
    terms: Array,
    word_ids: Array,
    offsets: Array,
    best: Array,
    places: Array,
) -> None:
    """Each text's best sums, and their positions in it."""
    _, size, width = terms.shape
    for text in range(len(best)):
        first, stop = offsets[text], offsets[text + 1]
        for t in range(first, stop):
            left, place = t - size // 2, simd.splat(t - first)
            # Without fetching ahead, the loop waits for memory.
            ahead = word_ids[min(t + size + 2, len(word_ids) - 1)]
            for i in range(0, size * width, LANES):
                simd.prefetch(terms, ahead * size * width + i)
            for block in range(0, width, LANES):
                # The last vector overlaps.
                f, sums = min(block, width - LANES), simd.splat(0)
                for u in range(max(left, first), min(left + size, stop)):
                    row = word_ids[np.uint64(u)] * size + u - left
                    sums = sums + simd.load(terms, row * width + f)
                at = text * width + f
                top = simd.load(best, at)
                won = simd.where_greater(sums, top, place, simd.load(places, at))
                simd.store(places, at, won)
                simd.store(best, at, simd.maximum(top, sums))


@kernel
def _backward(
    word_ids: Array,
    offsets: Array,
    places: Array,
    grad_output: Array,
    words: Array,
    taps: Array,
    grad_words: Array,
    grad_taps: Array,
) -> None:
    size = len(taps)
    for f in range(places.shape[1]):
        for text in range(len(places)):
            first, stop, scale = offsets[text], offsets[text + 1], grad_output[text, f]
            left = first + int(places[text, f]) - size // 2
            for u in range(max(left, first), min(left + size, stop) if scale else 0):
                _add(grad_taps[u - left, f], words[word_ids[u]], scale)
                _add(grad_words[word_ids[u]], taps[u - left, f], scale)


@inline_kernel
def _add(total: Array, row: Array, scale: float) -> None:
    for i in range(len(row)):
        total[i] += scale * row[i]
