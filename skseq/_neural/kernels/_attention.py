"""Self-attention on a CPU, without padding, and without storing any weights.

A row of `terms` is the query, the key and the value, each of them head after head. A head's
size must be a multiple of `LANES`.
"""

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


def flat_attention(
    terms: Tensor, biases: Tensor, word_ids: Tensor, lengths: Tensor
) -> Tensor:
    """Each position's attention over its sequence. Position p has ``terms[word_ids[p]]``.

    `biases` has a row for each head, whose middle is for a distance of zero. Its ends also
    serve all greater distances.
    """
    span, reach = padded_width(int(lengths.max())), biases.shape[1] // 2
    columns = torch.arange(-span, span).clamp(-reach, reach) + reach
    sequences = word_ids.numpy(), offsets_of(lengths.numpy())
    return _Attention.apply(terms.float(), biases.index_select(1, columns), *sequences)


def _inputs(
    terms: Tensor, biases: Tensor, word_ids: Array, offsets: Array
) -> list[Array]:
    """The kernels' first arguments: these, scratch space, and the positions."""
    size, span = terms.shape[1] // (3 * len(biases)), biases.shape[1] // 2
    arrays = terms.detach().numpy(), biases.detach().numpy(), word_ids, offsets
    scratch = aligned_empty(2, size, span), aligned_empty(span, span)
    return [*arrays, *scratch, np.arange(len(word_ids))]


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, terms: Tensor, biases: Tensor, word_ids: Array, offsets: Array
    ) -> Tensor:
        output = torch.zeros(len(word_ids), terms.shape[1] // 3)
        run: Any = _forward
        run(*_inputs(terms, biases, word_ids, offsets), output.numpy())
        context.save_for_backward(terms, biases)
        context.sequences = word_ids, offsets
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        inputs = _inputs(*context.saved_tensors, *context.sequences)
        grad_term, grad_bias = map(torch.zeros_like, context.saved_tensors)
        gradients = (
            t.numpy() for t in (grad_output.contiguous(), grad_term, grad_bias)
        )
        run: Any = _backward
        run(*inputs, aligned_empty(*inputs[-2].shape), *gradients)
        return grad_term, grad_bias, None, None


@inline_kernel
def _transpose(
    terms: Array, word_ids: Array, first: int, scale: float, out: Array
) -> None:
    """Write one head's keys or values, which start at column `first`, as columns."""
    for j in range(len(word_ids)):
        row = terms[word_ids[j], first:]
        for c in range(len(out)):
            out[c, j] = row[c] * np.float32(scale)
    for c in range(len(out)):
        for j in range(len(word_ids), -(-len(word_ids) // LANES) * LANES):
            out[c, j] = 0


@inline_kernel
def _dots(source: Array, rows: Array, first: int, columns: Array, out: Array) -> None:
    """``out = source[rows, first : first + len(columns)] @ columns``, four rows at a time."""
    span, width, last = columns.shape[1], source.shape[1], len(rows) - 1
    for i in range(0, len(rows), 4):
        r0, r1 = rows[i] * width, rows[min(i + 1, last)] * width
        r2, r3 = rows[min(i + 2, last)] * width, rows[min(i + 3, last)] * width
        for b in range(0, len(rows), LANES):
            s0 = s1 = s2 = s3 = simd.splat(0)
            for c in range(first, first + len(columns)):
                column = simd.load(columns, (c - first) * span + b)
                s0 = simd.fma(simd.spread(source, r0 + c), column, s0)
                s1 = simd.fma(simd.spread(source, r1 + c), column, s1)
                s2 = simd.fma(simd.spread(source, r2 + c), column, s2)
                s3 = simd.fma(simd.spread(source, r3 + c), column, s3)
            for k, total in enumerate((s0, s1, s2, s3)):
                simd.store(out, (i + k) * span + b, total)


@inline_kernel
def _attention_weights(
    terms: Array, biases: Array, word_ids: Array, head: int, keys: Array, weights: Array
) -> None:
    """Fill in one head's attention of each position of a sequence to each."""
    (size, span), length, width = keys.shape, len(word_ids), terms.shape[1]
    _transpose(terms, word_ids, width // 3 + head * size, size**-0.5, keys)
    _dots(terms, word_ids, head * size, keys, weights)
    for i in range(length):
        for b in range(0, length, LANES):
            bias = simd.load(biases, (2 * head + 1) * span - i + b)
            simd.store(weights, i * span + b, simd.load(weights, i * span + b) + bias)
    for i in range(length):
        for j in range(length, -(-length // LANES) * LANES):
            weights[i, j] = -np.inf
    for row in range(0, length * span, span):
        top, total = simd.splat(-np.inf), simd.splat(0)
        for b in range(row, row + length, LANES):
            top = simd.maximum(top, simd.load(weights, b))
        top = simd.splat(simd.largest(top))
        for b in range(row, row + length, LANES):
            powers = simd.exp(simd.load(weights, b) - top)
            simd.store(weights, b, powers)
            total = total + powers
        factor = simd.splat(np.float32(1) / simd.total(total))
        for b in range(row, row + length, LANES):
            simd.store(weights, b, simd.load(weights, b) * factor)


@inline_kernel
def _add_products(
    weights: Array, transposed: bool, source: Array, rows: Array, column: int,
    out: Array, places: Array, out_column: int,
) -> None:  # fmt: skip
    """``out[places] += weights @ source[rows]``, for one vector of each row, four at a time."""
    down, across = (1, len(weights)) if transposed else (len(weights), 1)
    for i in range(0, len(rows), 4):
        s0 = s1 = s2 = s3 = simd.splat(0)
        for j in range(len(rows)):
            at = i * down + j * across
            vector = simd.load(source, rows[j] * source.shape[1] + column)
            s0 = simd.fma(simd.spread(weights, at), vector, s0)
            s1 = simd.fma(simd.spread(weights, at + down), vector, s1)
            s2 = simd.fma(simd.spread(weights, at + 2 * down), vector, s2)
            s3 = simd.fma(simd.spread(weights, at + 3 * down), vector, s3)
        for k, total in enumerate((s0, s1, s2, s3)):
            if i + k < len(rows):
                place = places[i + k] * out.shape[1] + out_column
                simd.store(out, place, simd.load(out, place) + total)


@kernel
def _forward(
    terms: Array,
    biases: Array,
    word_ids: Array,
    offsets: Array,
    columns: Array,
    weights: Array,
    positions: Array,
    output: Array,
) -> None:
    size, width = columns.shape[1], output.shape[1]
    for s in range(len(offsets) - 1):
        own = word_ids[offsets[s] : offsets[s + 1]]
        rows = positions[offsets[s] : offsets[s + 1]]
        for head in range(len(biases)):
            _attention_weights(terms, biases, own, head, columns[0], weights)
            for c in range(head * size, (head + 1) * size, LANES):
                _add_products(
                    weights, False, terms, own, 2 * width + c, output, rows, c
                )


@kernel
def _backward(
    terms: Array,
    biases: Array,
    word_ids: Array,
    offsets: Array,
    columns: Array,
    weights: Array,
    positions: Array,
    grad_score: Array,
    grad_output: Array,
    grad_term: Array,
    grad_bias: Array,
) -> None:
    (_, size, span), width = columns.shape, grad_output.shape[1]
    scale = simd.splat(size**-0.5)
    for s in range(len(offsets) - 1):
        own = word_ids[offsets[s] : offsets[s + 1]]
        rows = positions[offsets[s] : offsets[s + 1]]
        for head in range(len(biases)):
            _attention_weights(terms, biases, own, head, columns[0], weights)
            _transpose(terms, own, 2 * width + head * size, 1, columns[1])
            # grad_score = weights * (grad_weight - the weighted mean of grad_weight)
            _dots(grad_output, rows, head * size, columns[1], grad_score)
            for i in range(len(own)):
                row, mean = i * span, simd.splat(0)
                for b in range(row, row + len(own), LANES):
                    mean = simd.fma(
                        simd.load(grad_score, b), simd.load(weights, b), mean
                    )
                mean = simd.splat(simd.total(mean))
                for b in range(0, len(own), LANES):
                    change = simd.load(grad_score, row + b) - mean
                    change = change * simd.load(weights, row + b)
                    at = (2 * head + 1) * span - i + b
                    simd.store(grad_bias, at, simd.load(grad_bias, at) + change)
                    simd.store(grad_score, row + b, change * scale)
            for c in range(head * size, (head + 1) * size, LANES):
                query, key, value = c, width + c, 2 * width + c
                _add_products(grad_score, False, terms, own, key, grad_term, own, query)
                _add_products(grad_score, True, terms, own, query, grad_term, own, key)
                _add_products(
                    weights, True, grad_output, rows, c, grad_term, own, value
                )
