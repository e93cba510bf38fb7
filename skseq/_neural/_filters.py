"""The encoder of Kim (2014): filters of several widths over the word vectors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._compute import Array, kernel, offsets_of
from .._inputs import filter_rows
from ._device import to_device
from ._pooling import Runs


class Filters(nn.Module):
    """Convolutions that multiply each distinct word once, then the maximum over each text.

    A filter's response is a sum of one term for each word in its window. So the terms
    are computed for the distinct words, and only added up for each token. Outside a
    text they are zero.
    """

    def __init__(self, n_inputs: int, kernel_sizes: list[int], n_filters: int) -> None:
        super().__init__()
        self.width, self.sizes = len(kernel_sizes) * n_filters, kernel_sizes
        self.terms = nn.ModuleList(
            nn.Linear(n_inputs, size * n_filters, bias=False) for size in kernel_sizes
        )
        for size, weight in zip(kernel_sizes, self.terms.parameters(), strict=True):
            weight.data /= np.sqrt(size)
        self.bias = nn.Parameter(torch.zeros(self.width))

    def forward(self, words: Tensor, kinds: Array, lengths: Array) -> Tensor:
        """A vector for each text. Token t is ``words[kinds[t]]``."""
        best = _BestWindows.apply if words.device.type == "cpu" else best_windows
        return self.activate(
            [best(terms, kinds, lengths) for terms in self.multiply(words)]
        )

    def multiply(self, words: Tensor) -> list[Tensor]:
        """For each size, the words' terms: (n_words, size, n_filters)."""
        return [
            layer(words).float().view(-1, size, self.width // len(self.sizes))
            for size, layer in zip(self.sizes, self.terms, strict=True)
        ]

    def recall(
        self, stored: list[Tensor], fresh: list[Tensor], kinds: Array, lengths: Array
    ) -> Tensor:
        """`forward` on a CPU, from the terms of some words and then of the others."""
        texts = kinds.astype(np.int64), offsets_of(lengths)
        return self.activate(
            [_scan(*pair, *texts)[0] for pair in zip(stored, fresh, strict=True)]
        )

    def activate(self, pooled: list[Tensor]) -> Tensor:
        """The text vectors, from each size's greatest sums."""
        return (torch.cat(pooled, dim=1) + self.bias).relu()


def best_windows(terms: Tensor, kinds: Array, lengths: Array) -> Tensor:
    """Each text's greatest sum over a window; `terms` is (n_words, size, n_filters)."""
    rows = to_device(filter_rows(kinds, lengths, terms.shape[1], len(terms)), terms)
    return Runs(lengths).pool(sum_windows(terms, rows), "max")


def sum_windows(terms: Tensor, rows: Tensor) -> Tensor:
    """Each token's sum over its window, given its `filter_rows`."""
    table = torch.cat([terms, torch.zeros_like(terms[:1])]).flatten(0, 1)
    return nn.functional.embedding(rows, table).sum(dim=1)


class _BestWindows(torch.autograd.Function):
    """`best_windows` on a CPU, where storing every window's sum would take most of the time."""

    @staticmethod
    def forward(context: Any, terms: Tensor, kinds: Array, lengths: Array) -> Tensor:
        texts = kinds.astype(np.int64), offsets_of(lengths)
        best, places = _scan(terms.detach(), terms.detach(), *texts)
        context.found = terms.shape, *texts, places
        return best

    @staticmethod
    def backward(context: Any, by_text: Tensor) -> Any:
        shape, kinds, offsets, places = context.found
        by_term = torch.zeros(shape)
        _credit(kinds, offsets, places, by_text.contiguous().numpy(), by_term.numpy())
        return by_term, None, None


def _scan(
    terms: Tensor, more: Tensor, kinds: Array, offsets: Array
) -> tuple[Tensor, Array]:
    """The best sums, and where in their texts they stand. `more` goes on from `terms`."""
    shape = len(offsets) - 1, terms.shape[2]
    best, places = np.empty(shape, np.float32), np.zeros(shape, np.int32)
    _maximise(
        terms.numpy(),
        more.numpy(),
        kinds,
        offsets,
        np.empty(shape[1], np.float32),
        best,
        places,
    )
    return torch.from_numpy(best), places


@kernel
def _maximise(
    terms: Array,
    more: Array,
    kinds: Array,
    offsets: Array,
    sums: Array,
    best: Array,
    places: Array,
) -> None:
    size = terms.shape[1]
    for text in range(len(best)):
        first, stop, top, place = (
            offsets[text],
            offsets[text + 1],
            best[text],
            places[text],
        )
        top[:] = -np.inf
        for t in range(first, stop):
            sums[:] = 0
            left = t - size // 2
            for u in range(max(left, first), min(left + size, stop)):
                word = kinds[u]
                row = (
                    terms[word, u - left]
                    if word < len(terms)
                    else more[word - len(terms), u - left]
                )
                for f in range(len(sums)):
                    sums[f] += row[f]
            for f in range(len(sums)):
                stays = sums[f] <= top[f]
                top[f] = top[f] if stays else sums[f]
                place[f] = place[f] if stays else np.int32(t - first)


@kernel
def _credit(
    kinds: Array, offsets: Array, places: Array, by_text: Array, by_term: Array
) -> None:
    size = by_term.shape[1]
    for text in range(len(places)):
        first, stop = offsets[text], offsets[text + 1]
        for f in range(places.shape[1] if stop > first else 0):
            left = first + places[text, f] - size // 2
            for u in range(
                max(left, first), min(left + size, stop) if by_text[text, f] else 0
            ):
                by_term[np.uint64(kinds[np.uint64(u)]), np.uint64(u - left), f] += (
                    by_text[text, f]
                )
