"""The layout of a word's terms, and the maximum of their sums over each text.

The filters stand in blocks of `LANES`. A word's terms are, block by block, one vector for each tap
of the block's widest filter. The taps go outwards from the window's centre (0, -1, 1, -2, ...), so
a filter of size n has the first n, and its others are zero.
"""

import numpy as np

from ..._utils import (
    LANES,
    Array,
    inline_kernel,
    kernel,
    offsets_of,
    padded_width,
    simd,
)
from ..config import FiltersConfig

#: How many tokens beyond a window's end to fetch ahead.
_AHEAD = 2


class TermLayout:
    """Where each filter's taps stand among the `n_terms` of a word."""

    def __init__(self, config: FiltersConfig) -> None:
        self._config = config
        sizes = np.repeat(np.array(config.kernel_sizes, np.int64), config.n_filters)
        self.n_filters = len(sizes)
        sizes = np.pad(sizes, (0, padded_width(len(sizes)) - len(sizes)))
        self._n_taps = sizes.reshape(-1, LANES).max(axis=1)
        self._max_taps = int(self._n_taps.max())
        starts = LANES * offsets_of(self._n_taps)
        self.n_terms = int(starts[-1])
        self._centres = (starts[:-1, None] + np.arange(LANES)).ravel()[: self.n_filters]

    def arrange(self, weights: list[Array], bias: Array) -> tuple[Array, Array]:
        """Each term's weights and bias, from those of `Filters`.

        A filter's bias goes to its central tap, which never lies outside the text.
        """
        matrix = np.zeros((self.n_terms, weights[0].shape[1]))
        centres = self._centres.reshape(len(weights), -1)
        groups = zip(self._config.kernel_sizes, centres, weights, strict=True)
        for size, own, weight in groups:
            shifts = np.arange(size) - size // 2
            taps = 2 * np.abs(shifts) - (shifts < 0)
            matrix[(LANES * taps[:, None] + own).ravel()] = weight
        biases = np.zeros(self.n_terms)
        biases[self._centres] = bias
        return matrix, biases

    def pool(self, cached: Array, fresh: Array, rows: Array, offsets: Array) -> Array:
        """The filters' output for each text, padded with zeros to whole vectors.

        Token t has the terms ``cached[rows[t]]``, or ``fresh[~rows[t]]`` if that is negative. The
        last row of `cached` is zeros.
        """
        best = np.empty((len(offsets) - 1, LANES * len(self._n_taps)), np.float32)
        window = np.empty(self._max_taps, np.int64)
        _pool(cached, fresh, rows, offsets, self._n_taps, window, best)
        return best


@inline_kernel
def _start(row: int, n_terms: int) -> int:
    """Where a row's terms start; the complement of that, among the fresh ones."""
    return row * n_terms if row >= 0 else ~(~row * n_terms)


@kernel
def _pool(
    cached: Array,
    fresh: Array,
    rows: Array,
    offsets: Array,
    n_taps: Array,
    window: Array,
    best: Array,
) -> None:
    n_terms, zeros = cached.shape[1], len(cached) - 1
    for text in range(len(best)):
        first, stop, top = offsets[text], offsets[text + 1], best[text]
        top[:] = 0  # the ReLU
        for t in range(first, stop):
            for tap in range(len(window)):
                u = t - (tap + 1) // 2 if tap & 1 else t + tap // 2
                row = rows[np.uint64(u)] if first <= u < stop else zeros
                window[tap] = _start(row, n_terms)
            # Without fetching ahead, the loop waits for memory.
            later = rows[min(t + len(window) // 2 + _AHEAD, len(rows) - 1)]
            ahead = cached[later] if later >= 0 else fresh[~later]
            at = 0
            for block in range(len(n_taps)):
                sums = simd.splat(0)
                for tap in range(n_taps[block]):
                    simd.prefetch(ahead, at)
                    start = window[np.uint64(tap)]
                    if start >= 0:
                        sums = sums + simd.load(cached, start + at)
                    else:
                        sums = sums + simd.load(fresh, ~start + at)
                    at += LANES
                f = block * LANES
                simd.store(top, f, simd.maximum(simd.load(top, f), sums))
