"""Which positions each window of an encoder, or of a filter, covers."""

from typing import Any, NamedTuple

import numpy as np

from .._utils import Array, offsets_of, ranges


class Windowing(NamedTuple):
    """The most positions in a window, and the share of them that the next one reads too."""

    size: int
    overlap: float

    @classmethod
    def of(cls, design: dict[str, Any]) -> "Windowing":
        """That of a network's encoder."""
        return cls(design["window"], design["overlap"])


class Windows(NamedTuple):
    """How flat sequences are cut: `counts` overlapping windows for each.

    A window reads the positions ``starts:starts + sizes``, and answers for ``low:high``,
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
        window, margin = windowing.size, int(windowing.size * windowing.overlap / 2)
        stride = np.where(lengths > window, window - 2 * margin, window)
        counts = -(-lengths // stride)
        stop = np.repeat(lengths.cumsum(), counts)
        first, stride = stop - np.repeat(lengths, counts), np.repeat(stride, counts)
        low = first + ranges(np.zeros_like(counts), counts) * stride
        high = np.minimum(low + stride, stop)
        starts = np.maximum(low - margin, first)
        return cls(counts, starts, np.minimum(high + margin, stop) - starts, low, high)

    def pad(self, group: Array | slice = slice(None)) -> tuple[Array, Array, Array]:
        """These windows' positions as a table, their sizes, and the cells that they answer for."""
        starts, sizes = self.starts[group, None], self.sizes[group]
        positions = starts + np.arange(sizes.max())
        kept = (self.low[group, None] <= positions) & (
            positions < self.high[group, None]
        )
        return (
            np.minimum(positions, starts + sizes[:, None] - 1),
            sizes,
            np.flatnonzero(kept),
        )


def filter_rows(kinds: Array, lengths: Array, size: int, n_words: int) -> Array:
    """For each token, ``word * size + place`` of each word in its filter's window.

    Outside the text, the word is `n_words`.
    """
    starts = offsets_of(lengths + size)
    places = ranges(starts[:-1] + size, lengths)
    framed = np.full(starts[-1] + size, n_words)
    framed[places] = kinds
    return framed[places[:, None] + np.arange(size) - size // 2] * size + np.arange(
        size
    )
