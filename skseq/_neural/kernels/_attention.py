"""Self-attention on a CPU, without padding, and without storing any weights.

A row of `terms` is the query, the key and the value, each of them head after head. A head's
size must be a multiple of `LANES`. The kernels take `LANES` queries at a time, one to a lane,
with a vector for each key. So a softmax never adds across lanes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._utils import (
    LANES,
    Array,
    aligned_empty,
    inline_kernel,
    kernel,
    offsets_of,
    padded_width,
    simd,
)
from ._dropout import dropout_mask
from ._prediction import share_range

#: Each block of weights reads its dropout mask from one of so many places in a random table.
_N_MASKS = 2**14
NO_DROPOUT = np.empty(0, np.float32)


def flat_attention(
    terms: Tensor,
    biases: Tensor | int,
    word_ids: Tensor,
    lengths: Tensor,
    dropout: float = 0,
) -> Tensor:
    """Each position's attention over its sequence. Position p has ``terms[word_ids[p]]``.

    `biases` has a row for each head, whose middle is for a distance of zero. Its ends also
    serve all greater distances. Without biases, give the number of heads.
    """
    span, masks = padded_width(int(lengths.numpy().max())), NO_DROPOUT
    if dropout:
        masks = dropout_mask(torch.Size([_N_MASKS + span * LANES]), dropout).numpy()
    if isinstance(biases, int):
        table = torch.from_numpy(no_biases(biases, lengths.numpy()))
    else:
        reach = biases.shape[1] // 2
        columns = np.arange(span, -span, -1).clip(-reach, reach) + reach
        table = biases.index_select(1, torch.from_numpy(columns))
    sequences = word_ids.numpy(), offsets_of(lengths.numpy()), masks
    return _Attention.apply(terms.float(), table, sequences)


def no_biases(n_heads: int, lengths: Array) -> Array:
    """Zero for each distance within these sequences, as the kernels take it."""
    return np.zeros((n_heads, 2 * padded_width(int(lengths.max()))), np.float32)


def attention_scratch(biases: Array, width: int) -> tuple[Array, Array]:
    """One thread's room for a head's rows, and for three blocks."""
    size, span = width // len(biases), biases.shape[1] // 2
    own = aligned_empty(4, span, size)
    # Rows past a sequence's end are multiplied too, and subnormal numbers are slow.
    own[:] = 0
    return own, aligned_empty(3, max(span, size), LANES)


def _run(
    function: Any, inputs: Sequence[Tensor], sequences: Sequence[Array], *rest: Tensor
) -> None:
    """Call a kernel. Threads share the heads."""
    terms, biases, *others = (tensor.detach().numpy() for tensor in (*inputs, *rest))

    def run(first_head: int, stop_head: int) -> None:
        scratch = attention_scratch(biases, terms.shape[1] // 3)
        function(first_head, stop_head, terms, biases, *sequences, *scratch, *others)

    work = len(sequences[0]) * biases.shape[1] * terms.shape[1]
    share_range(run, len(biases), work)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, terms: Tensor, biases: Tensor, sequences: Sequence[Array]
    ) -> Tensor:
        output = torch.empty(len(sequences[0]), terms.shape[1] // 3)
        _run(attend, (terms, biases), sequences, output)
        context.save_for_backward(terms, biases)
        context.sequences = sequences
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        inputs = context.saved_tensors
        gradients = [torch.zeros_like(tensor) for tensor in inputs]
        _run(_backward, inputs, context.sequences, grad_output.contiguous(), *gradients)
        return *gradients, None


@inline_kernel
def _gather(terms: Array, word_ids: Array, head: int, own: Array) -> None:
    """Copy one head's queries, keys and values in a sequence to `own`."""
    (_, span, size), width = own.shape, terms.shape[1]
    for j in range(len(word_ids)):
        for part in range(3):
            start = word_ids[j] * width + part * (width // 3) + head * size
            for c in range(0, size, LANES):
                simd.store(
                    own, (part * span + j) * size + c, simd.load(terms, start + c)
                )


@inline_kernel
def _four_sums(
    a: Array, start: int, down: int, across: int, b: Array, at: int, stride: int, depth: int
) -> tuple[simd.Vector, simd.Vector, simd.Vector, simd.Vector]:  # fmt: skip
    """Four rows of a product, for one vector of each row of `b`. The steps say how to read `a`."""
    s0 = s1 = s2 = s3 = simd.splat(0)
    for k in range(depth):
        vector, first = simd.load(b, at + k * stride), start + k * across
        s0 = simd.fma(simd.spread(a, first), vector, s0)
        s1 = simd.fma(simd.spread(a, first + down), vector, s1)
        s2 = simd.fma(simd.spread(a, first + 2 * down), vector, s2)
        s3 = simd.fma(simd.spread(a, first + 3 * down), vector, s3)
    return s0, s1, s2, s3


@inline_kernel
def _dots(rows: Array, length: int, block: Array, columns: Array, out: Array) -> None:
    """``out = rows[:length] @ block.T``, where the block has up to `LANES` rows."""
    size = rows.shape[1]
    if len(block) < LANES:
        for c in range(size):
            simd.store(columns, c * LANES, simd.splat(0))
    for i in range(len(block)):
        for c in range(size):
            columns[c, i] = block[i, c]
    for j in range(0, length, 4):
        sums = _four_sums(rows, j * size, size, 1, columns, 0, LANES, size)
        for k, total in enumerate(sums):
            simd.store(out, (j + k) * LANES, total)


@inline_kernel
def _softmax(scores: Array, length: int, size: int, biases: Array, at: int) -> None:
    """Over the keys, in place. The first key's biases are `at` this index."""
    top, total, scale = (
        simd.splat(-np.inf),
        simd.splat(0),
        simd.splat(1 / np.sqrt(size)),
    )
    for j in range(length):
        score = simd.fma(simd.load(scores, j * LANES), scale, simd.load(biases, at - j))
        simd.store(scores, j * LANES, score)
        top = simd.maximum(top, score)
    for j in range(0, length * LANES, LANES):
        powers = simd.exp(simd.load(scores, j) - top)
        simd.store(scores, j, powers)
        total = total + powers
    factor = simd.splat(1) / total
    for j in range(0, length * LANES, LANES):
        simd.store(scores, j, simd.load(scores, j) * factor)


@inline_kernel
def _drop(block: Array, length: int, masks: Array, head: int, position: int) -> None:
    """Apply the dropout mask, if any, of the queries from this position on."""
    at = (position * 7919 + head * 104_729) % _N_MASKS
    for j in range(0, length * LANES if len(masks) else 0, LANES):
        simd.store(block, j, simd.load(block, j) * simd.load(masks, at + j))


@inline_kernel
def _add_products(
    weights: Array, for_keys: bool, rows: Array, out: Array, word_ids: Array, column: int
) -> None:  # fmt: skip
    """Add to each of the keys, or else of the queries, the weighted sum of the others' `rows`."""
    (depth, size), (down, across) = rows.shape, (LANES, 1) if for_keys else (1, LANES)
    for c in range(0, size, LANES):
        for i in range(0, len(word_ids), 4):
            sums = _four_sums(weights, i * down, down, across, rows, c, size, depth)
            for k, total in enumerate(sums):
                if i + k < len(word_ids):
                    at = word_ids[i + k] * out.shape[1] + column + c
                    simd.store(out, at, simd.load(out, at) + total)


@kernel
def attend(
    first_head: int,
    stop_head: int,
    terms: Array,
    biases: Array,
    word_ids: Array,
    offsets: Array,
    masks: Array,
    own: Array,
    blocks: Array,
    output: Array,
) -> None:
    """Write the output of these heads."""
    queries, keys, values, columns, weights = (
        own[0],
        own[1],
        own[2],
        blocks[0],
        blocks[1],
    )
    (span, size), width = keys.shape, output.shape[1]
    for s in range(len(offsets) - 1):
        start, length = offsets[s], offsets[s + 1] - offsets[s]
        for head in range(first_head, stop_head):
            _gather(terms, word_ids[start : start + length], head, own)
            for first in range(0, length, LANES):
                stop = min(first + LANES, length)
                _dots(keys, length, queries[first:stop], columns, weights)
                _softmax(weights, length, size, biases, (2 * head + 1) * span + first)
                _drop(weights, length, masks, head, start + first)
                for c in range(0, size, LANES):
                    for i in range(first, stop, 4):
                        sums = _four_sums(
                            weights, i - first, 1, LANES, values, c, size, length
                        )
                        for k, total in enumerate(sums):
                            if i + k < stop:
                                at = (start + i + k) * width + head * size + c
                                simd.store(output, at, total)


@kernel
def _backward(
    first_head: int,
    stop_head: int,
    terms: Array,
    biases: Array,
    word_ids: Array,
    offsets: Array,
    masks: Array,
    own: Array,
    blocks: Array,
    grad_output: Array,
    grad_term: Array,
    grad_bias: Array,
) -> None:
    queries, keys, values, grad_rows = own[0], own[1], own[2], own[3]
    columns, weights, grad_score = blocks[0], blocks[1], blocks[2]
    (span, size), width = keys.shape, grad_output.shape[1]
    scale = simd.splat(1 / np.sqrt(size))
    for s in range(len(offsets) - 1):
        words, start = word_ids[offsets[s] : offsets[s + 1]], offsets[s]
        length = len(words)
        for head in range(first_head, stop_head):
            _gather(terms, words, head, own)
            column = head * size
            for i in range(length):
                for c in range(0, size, LANES):
                    vector = simd.load(grad_output, (start + i) * width + column + c)
                    simd.store(grad_rows, i * size + c, vector)
            for first in range(0, length, LANES):
                block, at = (
                    slice(first, min(first + LANES, length)),
                    (2 * head + 1) * span + first,
                )
                _dots(keys, length, queries[block], columns, weights)
                _softmax(weights, length, size, biases, at)
                # grad_score = weights * (grad_weight - the weighted mean of grad_weight)
                _dots(values, length, grad_rows[block], columns, grad_score)
                _drop(grad_score, length, masks, head, start + first)
                mean = simd.splat(0)
                for j in range(0, length * LANES, LANES):
                    mean = simd.fma(
                        simd.load(grad_score, j), simd.load(weights, j), mean
                    )
                for j in range(length):
                    change = simd.load(grad_score, j * LANES) - mean
                    change = change * simd.load(weights, j * LANES)
                    simd.store(grad_bias, at - j, simd.load(grad_bias, at - j) + change)
                    simd.store(grad_score, j * LANES, change * scale)
                _add_products(
                    grad_score, False, keys[:length], grad_term, words[block], column
                )
                _add_products(
                    grad_score, True, queries[block], grad_term, words, width + column
                )
                _drop(weights, length, masks, head, start + first)
                _add_products(
                    weights,
                    True,
                    grad_rows[block],
                    grad_term,
                    words,
                    2 * width + column,
                )
