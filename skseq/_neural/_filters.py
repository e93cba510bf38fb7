"""The encoder of Kim (2014): filters of several widths over the word vectors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._inputs import filter_rows
from .._utils import LANES, Array, inline_kernel, kernel, offsets_of, ranges, simd
from ._device import on_host
from ._placed import take
from ._pooling import Runs
from ._positions import add_position_table

#: The tokens whose windows are in memory at once, outside the CPU's kernel.
_CHUNK = 32_768


class Filters(nn.Module):
    """Convolutions that multiply each distinct word once, then the maximum over each text.

    A filter's response is a sum of one term for each word in its window. So the terms
    are computed for the distinct words, and only added up for each token. Outside a
    text they are zero. With `positions`, each token is a word of its own.
    """

    def __init__(
        self,
        n_inputs: int,
        kernel_sizes: list[int],
        n_filters: int,
        positions: str | None = None,
        window: int = 0,
    ) -> None:
        super().__init__()
        self.width, self.sizes = len(kernel_sizes) * n_filters, kernel_sizes
        #: Whether the CPU's kernel can run: it reads whole vectors of filters.
        self.is_wide = n_filters >= LANES
        self.terms = nn.ModuleList(
            nn.Linear(n_inputs, size * n_filters, bias=False) for size in kernel_sizes
        )
        for size, weight in zip(kernel_sizes, self.terms.parameters(), strict=True):
            weight.data /= np.sqrt(size)
        self.bias = nn.Parameter(torch.zeros(self.width))
        self.positions: Tensor | None
        add_position_table(self, positions, window, n_inputs)

    def forward(self, words: Tensor, kinds: Array, lengths: Array) -> Tensor:
        """A vector for each text. Token t is ``words[kinds[t]]``."""
        taps = self._taps()
        if self.positions is not None:
            places = np.minimum(ranges(0 * lengths, lengths), len(self.positions) - 1)
            words = take(words, kinds) + take(self.positions, places)
            kinds = np.arange(len(kinds))
        if on_host(words) and self.is_wide:
            return self.activate(
                [_BestWindows.apply(words, t, kinds, lengths) for t in taps]
            )
        sums = window_sums(words, taps, kinds, lengths)
        return self.activate([Runs(lengths).pool(sums, "max")])

    def respond(self, x: Tensor, lengths: Array) -> Tensor:
        """A vector for each row of `x`, before any pooling."""
        return self.activate([window_sums(x, self._taps(), np.arange(len(x)), lengths)])

    def _taps(self) -> list[Tensor]:
        layers: Any = self.terms
        return [
            layer.weight.view(size, -1, layer.in_features)
            for size, layer in zip(self.sizes, layers, strict=True)
        ]

    def multiply(self, words: Tensor) -> list[Tensor]:
        """For each size, the words' terms: (n_words, size, n_filters)."""
        return [_multiply(words, taps) for taps in self._taps()]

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


def _multiply(words: Tensor, taps: Tensor) -> Tensor:
    return (
        nn.functional.linear(words, taps.flatten(0, 1))
        .float()
        .view(-1, *taps.shape[:2])
    )


def window_sums(
    words: Tensor, taps: list[Tensor], kinds: Array, lengths: Array
) -> Tensor:
    """Each token's response to each filter; taps are (size, n_filters, n_inputs).

    A GPU has arithmetic to spare, but each launch counts. So all filters are padded to
    one size, and one product serves them.
    """
    size = max(map(len, taps))
    lefts = [size // 2 - len(group) // 2 for group in taps]
    padded = [
        nn.functional.pad(group.transpose(0, 1), (0, 0, left, size - left - len(group)))
        for group, left in zip(taps, lefts, strict=True)
    ]
    matrix, table = torch.cat(padded).flatten(1), nn.functional.pad(words, (0, 0, 0, 1))
    windows = filter_rows(kinds, lengths, size, len(words)) // size
    sums = [
        nn.functional.linear(
            take(table, windows[first : first + _CHUNK]).flatten(1), matrix
        )
        for first in range(0, len(windows), _CHUNK)
    ]
    return torch.cat(sums)


def sum_windows(terms: Tensor, rows: Tensor) -> Tensor:
    """Each token's sum over its window, given its `filter_rows`."""
    table = torch.cat([terms, torch.zeros_like(terms[:1])]).flatten(0, 1)
    return nn.functional.embedding(rows, table).sum(dim=1)


class _BestWindows(torch.autograd.Function):
    """Each text's greatest `window_sums` on a CPU, for one group of at least `LANES` filters.

    It stores no window's sum, and only the best windows have gradients.
    """

    @staticmethod
    def forward(
        context: Any, words: Tensor, taps: Tensor, kinds: Array, lengths: Array
    ) -> Tensor:
        texts = (kinds.astype(np.int64), offsets_of(lengths))
        terms = _multiply(words, taps)
        best, places = _scan(terms, terms, *texts)
        context.save_for_backward(words, taps)
        context.found = *texts, places
        return best

    @staticmethod
    def backward(context: Any, by_text: Tensor) -> Any:
        words, taps = (
            tensor.detach().float().contiguous().numpy()
            for tensor in context.saved_tensors
        )
        kinds, offsets, places = context.found
        by_word = np.zeros_like(words)
        by_tap = np.zeros_like(taps)
        _credit(
            kinds,
            offsets,
            places,
            by_text.contiguous().numpy(),
            words,
            taps,
            by_word,
            by_tap,
        )
        return torch.from_numpy(by_word), torch.from_numpy(by_tap), None, None


def _scan(
    terms: Tensor, more: Tensor, kinds: Array, offsets: Array
) -> tuple[Tensor, Array]:
    """The best sums, and where in their texts they stand. `more` goes on from `terms`."""
    shape = len(offsets) - 1, terms.shape[2]
    best, places = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.float32)
    _maximise(terms.numpy(), more.numpy(), kinds, offsets, best, places)
    return torch.from_numpy(best), places


@kernel
def _maximise(
    terms: Array, more: Array, kinds: Array, offsets: Array, best: Array, places: Array
) -> None:
    n_words, size, width = terms.shape
    for text in range(len(best)):
        first, stop = offsets[text], offsets[text + 1]
        for t in range(first, stop):
            left, place = t - size // 2, simd.splat(t - first)
            # Without fetching ahead, the loop waits for memory.
            coming = kinds[min(t + size + 2, len(kinds) - 1)]
            for i in range(0, size * width if coming < n_words else 0, LANES):
                simd.prefetch(terms, coming * size * width + i)
            for block in range(0, width, LANES):
                # The last vector overlaps.
                f, sums = min(block, width - LANES), simd.splat(0)
                for u in range(max(left, first), min(left + size, stop)):
                    word = kinds[np.uint64(u)]
                    if word < n_words:
                        sums = sums + simd.load(
                            terms, (word * size + u - left) * width + f
                        )
                    else:
                        sums = sums + simd.load(
                            more, ((word - n_words) * size + u - left) * width + f
                        )
                at = text * width + f
                top = simd.load(best, at)
                simd.store(
                    places,
                    at,
                    simd.where_greater(sums, top, place, simd.load(places, at)),
                )
                simd.store(best, at, simd.maximum(top, sums))


@kernel
def _credit(
    kinds: Array,
    offsets: Array,
    places: Array,
    by_text: Array,
    words: Array,
    taps: Array,
    by_word: Array,
    by_tap: Array,
) -> None:
    size = len(taps)
    for f in range(places.shape[1]):
        for text in range(len(places)):
            first, stop, scale = offsets[text], offsets[text + 1], by_text[text, f]
            left = first + int(places[text, f]) - size // 2
            for u in range(max(left, first), min(left + size, stop) if scale else 0):
                _add(by_tap[u - left, f], words[kinds[u]], scale)
                _add(by_word[kinds[u]], taps[u - left, f], scale)


@inline_kernel
def _add(total: Array, row: Array, scale: float) -> None:
    for i in range(len(row)):
        total[i] += scale * row[i]
