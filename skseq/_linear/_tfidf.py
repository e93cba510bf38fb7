"""Linear scores of TF-IDF vectors, straight from the texts' n-grams."""

import numpy as np

from .._features import LowercaseTexts, Ngrams
from .._utils import LANES, Array, inline_kernel, kernel, reduction_kernel, simd

#: A text's n-grams are counted in a hash table with so many slots for each, so that few collide.
_SLOTS_PER_NGRAM = 8
#: The table starts with 2**12 slots, enough for about 50 words, and grows for longer texts.
_FIRST_BITS = 12
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
#: One plus the logarithm of the counts from one on.
_SUBLINEAR = 1 + np.log(np.arange(1, 65, dtype=np.float32))


class TfidfScorer:
    """Holds the scratch space of one thread."""

    def __init__(self) -> None:
        self._allocate(_FIRST_BITS)

    def _allocate(self, bits: int) -> None:
        capacity = (1 << bits) // _SLOTS_PER_NGRAM
        self._scratch = (
            bits,
            np.zeros((1 << bits, 2), np.int32),
            np.empty(capacity, np.int32),
            np.empty(capacity, np.float32),
        )

    def add(
        self,
        texts: LowercaseTexts,
        ngrams: Ngrams,
        scales: Array,
        length: float,
        weights: Array,
        scores: Array,
    ) -> None:
        """Add to each text's `scores` the product of its vector and `weights`.

        The vector has ``(1 + log(count)) * scale`` for each known n-gram, and a norm of `length`.
        """
        ids, (_, starts, runs, offsets) = ngrams.find(texts)
        data, done = (ids, starts, runs, offsets, scales, float(length), weights), 0
        while (done := _add_scores(*data, *self._scratch, done, scores)) < len(scores):
            self._allocate(self._scratch[0] + 2)


@kernel
def _add_scores(
    ngrams: Array,
    starts: Array,
    runs: Array,
    offsets: Array,
    scales: Array,
    length: float,
    weights: Array,
    bits: int,
    table: Array,
    ids: Array,
    values: Array,
    done: int,
    scores: Array,
) -> int:
    """Go on from text `done` until one does not fit the table; return the new `done`."""
    for text in range(done, len(scores)):
        size = 0
        for run in runs[offsets[text] : offsets[text + 1]]:
            for i in range(starts[run], starts[run + 1]):
                ngram = ngrams[np.uint64(i)]
                simd.prefetch(scales, ngram)
                simd.prefetch(weights, ngram * weights.shape[1])
                size = _count(ngram, table, bits, ids, size)
                if size == len(ids):
                    return text
        n_known, squares = 0, 0.0
        for i in range(size):
            slot = np.uint64(ids[i])
            ngram, count = table[slot, 0], table[slot, 1]
            table[slot, 1] = 0
            if 0 <= ngram < len(scales):
                value = _sublinear(count) * scales[np.uint64(ngram)]
                ids[np.uint64(n_known)], values[np.uint64(n_known)] = ngram, value
                n_known, squares = n_known + 1, squares + value * value
        factor = np.float32(length / (np.sqrt(squares) + 1e-12))
        _add_rows(ids[:n_known], values, factor, weights, scores[text])
    return len(scores)


@inline_kernel
def _count(ngram: int, table: Array, bits: int, slots: Array, size: int) -> int:
    """Count an n-gram in a table of ids and counts, of which `size` `slots` are in use."""
    slot = (np.uint64(ngram) * _GOLDEN_RATIO) >> np.uint64(64 - bits)
    # As one product, the condition is one branch, which is seldom taken.
    while np.int64(table[slot, 1]) * (table[slot, 0] - ngram):
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    count = table[slot, 1]
    table[slot, 0], table[slot, 1], slots[np.uint64(size)] = ngram, count + 1, slot
    return size + (count == 0)


@inline_kernel
def _sublinear(count: int) -> np.float32:
    if count <= len(_SUBLINEAR):
        return _SUBLINEAR[np.uint64(count - 1)]
    return np.float32(1 + np.log(count))


@reduction_kernel
def _add_rows(
    ids: Array, values: Array, factor: np.float32, weights: Array, scores: Array
) -> None:
    """``scores += factor * values @ weights[ids]``."""
    n_classes = len(scores)
    if n_classes < LANES:
        for k in range(n_classes):
            total = np.float32(0)
            for i in range(len(ids)):
                total += values[i] * weights[np.uint32(ids[i]), k]
            scores[k] += factor * total
        return
    # The last vector may overlap the one before it, so it starts from the scores as they were.
    last = n_classes - LANES
    tail = simd.load(scores, last)
    for block in range(0, n_classes, LANES):
        k, sums = min(block, last), simd.splat(0)
        for i in range(len(ids)):
            row = simd.load(weights, ids[i] * n_classes + k)
            sums = simd.fma(simd.spread(values, i), row, sums)
        before = tail if k == last else simd.load(scores, k)
        simd.store(scores, k, simd.fma(simd.splat(factor), sums, before))
