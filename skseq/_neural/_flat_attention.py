"""Self-attention on a CPU, without padding, and without storing any weights.

A row of `terms` is the query, the key and the value, each of them head after head. A head's
size must be a multiple of `LANES`.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._utils import (
    LANES,
    Array,
    aligned_empty,
    inline_kernel,
    kernel,
    offsets_of,
    padded_width,
    simd,
)


def attend(terms: Tensor, biases: Tensor, kinds: Array, lengths: Array) -> Tensor:
    """What each position finds in its sequence. Position p has ``terms[kinds[p]]``.

    `biases` has a row for each head, whose middle is for a distance of zero. Its ends also
    serve all greater distances.
    """
    span, reach = padded_width(int(lengths.max())), biases.shape[1] // 2
    columns = torch.arange(-span, span).clamp(-reach, reach) + reach
    sequences = kinds.astype(np.int64), offsets_of(lengths)
    return _Attention.apply(terms.float(), biases.index_select(1, columns), *sequences)


def _inputs(terms: Tensor, biases: Tensor, kinds: Array, offsets: Array) -> list[Array]:
    """The kernels' first arguments: these, scratch space, and the positions."""
    size, span = terms.shape[1] // (3 * len(biases)), biases.shape[1] // 2
    arrays = terms.detach().numpy(), biases.detach().numpy(), kinds, offsets
    scratch = aligned_empty(2, size, span), aligned_empty(span, span)
    return [*arrays, *scratch, np.arange(len(kinds))]


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, terms: Tensor, biases: Tensor, kinds: Array, offsets: Array
    ) -> Tensor:
        found = torch.zeros(len(kinds), terms.shape[1] // 3)
        run: Any = _attend
        run(*_inputs(terms, biases, kinds, offsets), found.numpy())
        context.save_for_backward(terms, biases)
        context.sequences = kinds, offsets
        return found

    @staticmethod
    def backward(context: Any, by_found: Tensor) -> Any:
        inputs = _inputs(*context.saved_tensors, *context.sequences)
        by_term, by_bias = map(torch.zeros_like, context.saved_tensors)
        gradients = (t.numpy() for t in (by_found.contiguous(), by_term, by_bias))
        run: Any = _retreat
        run(*inputs, aligned_empty(*inputs[-2].shape), *gradients)
        return by_term, by_bias, None, None


@inline_kernel
def _transpose(
    terms: Array, kinds: Array, first: int, scale: float, out: Array
) -> None:
    """Write one head's keys or values, which start at column `first`, as columns."""
    for j in range(len(kinds)):
        row = terms[kinds[j], first:]
        for c in range(len(out)):
            out[c, j] = row[c] * np.float32(scale)
    for c in range(len(out)):
        for j in range(len(kinds), -(-len(kinds) // LANES) * LANES):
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
def _weigh(
    terms: Array, biases: Array, kinds: Array, head: int, keys: Array, weights: Array
) -> None:
    """Fill in one head's attention of each position of a sequence to each."""
    (size, span), length, width = keys.shape, len(kinds), terms.shape[1]
    _transpose(terms, kinds, width // 3 + head * size, size**-0.5, keys)
    _dots(terms, kinds, head * size, keys, weights)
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
def _add_mixes(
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
def _attend(
    terms: Array,
    biases: Array,
    kinds: Array,
    offsets: Array,
    columns: Array,
    weights: Array,
    positions: Array,
    found: Array,
) -> None:
    size, width = columns.shape[1], found.shape[1]
    for s in range(len(offsets) - 1):
        own = kinds[offsets[s] : offsets[s + 1]]
        rows = positions[offsets[s] : offsets[s + 1]]
        for head in range(len(biases)):
            _weigh(terms, biases, own, head, columns[0], weights)
            for c in range(head * size, (head + 1) * size, LANES):
                _add_mixes(weights, False, terms, own, 2 * width + c, found, rows, c)


@kernel
def _retreat(
    terms: Array,
    biases: Array,
    kinds: Array,
    offsets: Array,
    columns: Array,
    weights: Array,
    positions: Array,
    by_score: Array,
    by_found: Array,
    by_term: Array,
    by_bias: Array,
) -> None:
    (_, size, span), width = columns.shape, by_found.shape[1]
    scale = simd.splat(size**-0.5)
    for s in range(len(offsets) - 1):
        own = kinds[offsets[s] : offsets[s + 1]]
        rows = positions[offsets[s] : offsets[s + 1]]
        for head in range(len(biases)):
            _weigh(terms, biases, own, head, columns[0], weights)
            _transpose(terms, own, 2 * width + head * size, 1, columns[1])
            # by_score = weights * (by_weight - the weighted mean of by_weight)
            _dots(by_found, rows, head * size, columns[1], by_score)
            for i in range(len(own)):
                row, mean = i * span, simd.splat(0)
                for b in range(row, row + len(own), LANES):
                    mean = simd.fma(simd.load(by_score, b), simd.load(weights, b), mean)
                mean = simd.splat(simd.total(mean))
                for b in range(0, len(own), LANES):
                    change = simd.load(by_score, row + b) - mean
                    change = change * simd.load(weights, row + b)
                    at = (2 * head + 1) * span - i + b
                    simd.store(by_bias, at, simd.load(by_bias, at) + change)
                    simd.store(by_score, row + b, change * scale)
            for c in range(head * size, (head + 1) * size, LANES):
                query, key, value = c, width + c, 2 * width + c
                _add_mixes(by_score, False, terms, own, key, by_term, own, query)
                _add_mixes(by_score, True, terms, own, query, by_term, own, key)
                _add_mixes(weights, True, by_found, rows, c, by_term, own, value)
