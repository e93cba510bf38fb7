"""The layout of a word's terms, and the maximum of their sums over each text.

The filters stand in blocks of `LANES`. A word's terms are, block by block, one vector for each tap
of the block's widest filter. The taps go outwards from the window's centre (0, -1, 1, -2, ...), so
a filter of size n has the first n, and its others are zero.
"""

import numpy as np

from ..._utils import LANES, Array, kernel, offsets_of, padded_width, simd
from ..config import FiltersConfig


class TermLayout:
    """Where each filter's taps stand among the `n_terms` of a word."""

    def __init__(self, config: FiltersConfig) -> None:
        self._config = config
        sizes = np.repeat(np.array(config.kernel_sizes, np.int64), config.n_filters)
        self.n_filters = len(sizes)
        sizes = np.pad(sizes, (0, padded_width(len(sizes)) - len(sizes)))
        self._n_taps = sizes.reshape(-1, LANES).max(axis=1)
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
        _pool(cached, fresh, rows, offsets, self._n_taps, best)
        return best


@kernel
def _pool(
    cached: Array, fresh: Array, rows: Array, offsets: Array, n_taps: Array, best: Array
) -> None:
    """Block by block, so that the maximum stays in a register. Token by token is twice as slow."""

    def terms_at(own: Array, t: int) -> Array:
        row = own[np.uint64(t)] if 0 <= t < len(own) else len(cached) - 1
        return cached[row] if row >= 0 else fresh[~row]

    for text in range(len(best)):
        own, at = rows[offsets[text] : offsets[text + 1]], 0
        for block in range(len(n_taps)):
            n, top = n_taps[block], simd.splat(0)  # zero is the ReLU's floor
            # The tokens under the first four taps slide along in registers too.
            earlier = before = terms_at(own, -1)
            centre = terms_at(own, 0)
            for t in range(len(own)):
                after = terms_at(own, t + 1)
                sums = simd.load(centre, at)
                if n > 1:
                    sums = sums + simd.load(before, at + LANES)
                if n > 2:
                    sums = sums + simd.load(after, at + 2 * LANES)
                if n > 3:
                    sums = sums + simd.load(earlier, at + 3 * LANES)
                    for tap in range(4, n):
                        terms = terms_at(
                            own, t + (~(tap >> 1) if tap & 1 else tap >> 1)
                        )
                        sums = sums + simd.load(terms, at + tap * LANES)
                top = simd.maximum(top, sums)
                earlier, before, centre = before, centre, after
            simd.store(best[text], block * LANES, top)
            at += n * LANES
