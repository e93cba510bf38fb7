"""Which positions each window of an encoder, or of a filter, covers."""

from typing import NamedTuple

import numpy as np

from ..._utils import Array, offsets_of, ranges, split_by_size
from ._batch import FlatWindows, PaddedWindows

#: Positions that share the work on their distinct words.
_FLAT_POSITIONS = 4096
MIN_ROUNDED_ROWS = 256


def round_rows(n: int) -> int:
    """The next of a few sizes, at most an eighth more, for which products are compiled."""
    step = 1 << max(n.bit_length() - 4, 0) if n >= MIN_ROUNDED_ROWS else 1
    return -(-n // step) * step


class Windowing(NamedTuple):
    """The most positions in a window, and the share of them that the next one reads too."""

    size: int
    overlap: float


class Windows(NamedTuple):
    """How flat sequences are cut: `counts` overlapping windows for each.

    A window reads the positions ``starts:starts + sizes``. Its output is used for ``low:high``,
    in its middle.
    """

    counts: Array
    starts: Array
    sizes: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, lengths: Array, windowing: Windowing) -> "Windows":
        """The windows over sequences of these lengths."""
        if len(lengths) == 1 and 0 < lengths[0] <= windowing.size:  # one sample a call
            zero = np.zeros(1, int)
            return cls(zero + 1, zero, lengths, zero, lengths)
        window, margin = windowing.size, int(windowing.size * windowing.overlap / 2)
        stride = np.where(lengths > window, window - 2 * margin, window)
        counts = -(-lengths // stride)
        stop = np.repeat(lengths.cumsum(), counts)
        first, stride = stop - np.repeat(lengths, counts), np.repeat(stride, counts)
        low = first + ranges(np.zeros_like(counts), counts) * stride
        high = np.minimum(low + stride, stop)
        starts = np.maximum(low - margin, first)
        return cls(counts, starts, np.minimum(high + margin, stop) - starts, low, high)

    def padded(
        self, max_cells: int, border: tuple[int, int] = (0, 0)
    ) -> PaddedWindows[Array]:
        """In groups of up to so many padded positions, the longest windows first.

        The encoder's output has a `border` of further cells before and after each window.
        """
        if len(self.sizes) == 1:
            positions = np.arange(self.sizes[0])
            return PaddedWindows([(positions[None], self.sizes)], positions + border[0])
        order, groups, n_done = np.argsort(-self.sizes, kind="stable"), [], 0
        kept = np.empty(self.high[-1], int)
        while len(order):
            length = self.sizes[order[0]]
            n_windows = max(1, max_cells // length)
            group, order = order[:n_windows], order[n_windows:]
            starts, sizes = self.starts[group, None], self.sizes[group]
            positions = starts + np.arange(length)
            low, high = self.low[group, None], self.high[group, None]
            rows, columns = np.nonzero((low <= positions) & (positions < high))
            width = length + sum(border)
            kept[positions[rows, columns]] = n_done + rows * width + border[0] + columns
            groups.append((np.minimum(positions, starts + sizes[:, None] - 1), sizes))
            n_done += len(group) * width
        return PaddedWindows(groups, kept)

    def flat(self, word_ids: Array, rounds_rows: bool) -> list[FlatWindows[Array]]:
        """Without padding, for an encoder that multiplies each distinct word once."""
        if len(self.sizes) == 1 and not rounds_rows:
            every = np.arange(len(word_ids))
            return [FlatWindows(word_ids.astype(int), every, self.sizes, slice(None))]
        chunks = []
        for bounds in split_by_size(offsets_of(self.sizes), _FLAT_POSITIONS):
            starts, sizes, low, high = (part[slice(*bounds)] for part in self[1:])
            rows, ids = np.unique(word_ids[ranges(starts, sizes)], return_inverse=True)
            kept: Array | slice = slice(len(ids))
            if (high - low < sizes).any():
                kept = ranges(offsets_of(sizes)[:-1] + low - starts, high - low)
            if rounds_rows:  # with spare words, and spare sequences of one token
                spare = np.ones(round_rows(len(ids)) - len(ids), int)
                rows = np.resize(rows, round_rows(len(rows)))
                ids, sizes = np.append(ids, 0 * spare), np.append(sizes, spare)
            chunks.append(FlatWindows(rows, ids, sizes, kept))
        return chunks


def neighbours(word_ids: Array, lengths: Array, size: int, n_words: int) -> Array:
    """The `size` words around each token. Outside its text, the word is `n_words`."""
    starts = offsets_of(lengths + size)
    places = ranges(starts[:-1] + size, lengths)
    padded = np.full(starts[-1] + size, n_words)
    padded[places] = word_ids
    return padded[places[:, None] + np.arange(size) - size // 2]
