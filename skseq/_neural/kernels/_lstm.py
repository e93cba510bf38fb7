"""The LSTM's recurrence on a CPU, without padding, from inputs that are multiplied already.

A cell is one step of one sequence. Cells are in order of step, and within a step the longest
sequence is first, so that those which go on are the first rows of the step before. Arrays
have the direction first. Gates are in torch's order: input, forget, new, output.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._utils import LANES, Array, inline_kernel, kernel, offsets_of, ranges, simd


def flat_lstm(
    terms: Tensor, weights: Tensor, word_ids: Tensor, sizes: Tensor
) -> Tensor:
    """Each position's states, side by side. A state must have at least `LANES` numbers.

    Position p adds ``terms[word_ids[p]]``, of shape (n_directions, 4 * size), to its gates.
    `weights` are the recurrent ones: (n_directions, 4 * size, size).
    """
    lengths = sizes.numpy()
    order = np.argsort(-lengths, kind="stable")
    counts = np.bincount(lengths)[:0:-1].cumsum()[::-1]
    owners = order[ranges(0 * counts, counts)]
    steps, offsets = np.repeat(np.arange(len(counts)), counts), offsets_of(lengths)
    places = np.stack([offsets[owners] + steps, offsets[owners + 1] - 1 - steps])
    with torch.autocast("cpu", enabled=False):
        return _Recurrence.apply(
            terms.float(), weights, word_ids.numpy(), places, offsets_of(counts)
        )


def _steps(starts: Array) -> list[tuple[int, int, int]]:
    """For each step: its first cell, the end of its cells, and the first of the step before."""
    bounds = starts.tolist()
    return list(zip(bounds[:-1], bounds[1:], [-1, *bounds[:-2]], strict=True))


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        terms: Tensor,
        weights: Tensor,
        word_ids: Array,
        places: Array,
        starts: Array,
    ) -> Tensor:
        (n_directions, width, size), n_cells = weights.shape, len(word_ids)
        # Without gradients, each cell's gates take the place of the last one's.
        n_kept = n_cells if any(context.needs_input_grad) else 1
        gates = torch.empty(n_directions, n_kept, width)
        memory, states = torch.empty(2, n_directions, n_cells, size)
        output = torch.empty(n_cells, n_directions * size)
        arrays = [t.detach().numpy() for t in (terms, gates, memory, states, output)]
        transposed = weights.mT.contiguous()
        for first, stop, previous in _steps(starts):
            carried = (
                torch.bmm(states[:, previous : previous + stop - first], transposed)
                if first
                else torch.zeros(n_directions, stop, width)
            )
            _forward_step(first, previous, carried.numpy(), word_ids, places, *arrays)
        context.save_for_backward(weights, gates, memory, states)
        context.layout = terms.shape, word_ids, places, starts
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        weights, gates, memory, states = context.saved_tensors
        shape, word_ids, places, starts = context.layout
        grad_terms, grad_gates = torch.zeros(shape), torch.empty_like(gates)
        tensors = gates, memory, grad_output.contiguous(), torch.empty_like(memory)
        arrays = [tensor.numpy() for tensor in (*tensors, grad_gates, grad_terms)]
        grad_state = states[:, :0].contiguous()
        for first, stop, previous in reversed(_steps(starts)):
            _backward_step(
                first, stop, previous, grad_state.numpy(), word_ids, places, *arrays
            )
            if first:
                grad_state = torch.bmm(grad_gates[:, first:stop], weights)
        counts = np.diff(starts)[1:]
        earlier = states.index_select(1, torch.from_numpy(ranges(starts[:-2], counts)))
        return grad_terms, grad_gates[:, starts[1] :].mT @ earlier, None, None, None


@inline_kernel
def _sigmoid(x: simd.Vector) -> simd.Vector:
    zero, one = simd.splat(0), simd.splat(1)
    small = simd.exp(zero - simd.maximum(x, zero - x))
    return simd.where_greater(x, zero, one, small) / (one + small)


@inline_kernel
def _tanh(x: simd.Vector) -> simd.Vector:
    return simd.fma(_sigmoid(x + x), simd.splat(2), simd.splat(-1))


@kernel
def _forward_step(
    first: int,
    previous: int,
    carried: Array,
    word_ids: Array,
    places: Array,
    terms: Array,
    gates: Array,
    memory: Array,
    states: Array,
    output: Array,
) -> None:
    """One step, given the `carried` products of the states before it."""
    n_directions, n_cells, size = memory.shape
    for d in range(n_directions):
        for row in range(carried.shape[1]):
            cell, place = d * n_cells + first + row, places[d, first + row]
            given = (word_ids[place] * n_directions + d) * 4 * size
            own = (d * carried.shape[1] + row) * 4 * size
            at = cell * 4 * size if gates.shape[1] == n_cells else 0
            for gate in range(4):
                for block in range(0, size, LANES):
                    # The last vector overlaps.
                    k = gate * size + min(block, size - LANES)
                    x = simd.load(terms, given + k) + simd.load(carried, own + k)
                    simd.store(gates, at + k, _tanh(x) if gate == 2 else _sigmoid(x))
            for block in range(0, size, LANES):
                k = min(block, size - LANES)
                c = simd.load(gates, at + k) * simd.load(gates, at + 2 * size + k)
                if first:
                    old = simd.load(memory, (cell + previous - first) * size + k)
                    c = simd.fma(simd.load(gates, at + size + k), old, c)
                h = simd.load(gates, at + 3 * size + k) * _tanh(c)
                simd.store(memory, cell * size + k, c)
                simd.store(states, cell * size + k, h)
                simd.store(output, (place * n_directions + d) * size + k, h)


@kernel
def _backward_step(
    first: int,
    stop: int,
    previous: int,
    grad_state: Array,
    word_ids: Array,
    places: Array,
    gates: Array,
    memory: Array,
    grad_output: Array,
    grad_memory: Array,
    grad_gates: Array,
    grad_terms: Array,
) -> None:
    """One step back. `grad_state` and `grad_memory` have what the next step sends to this one."""
    (n_directions, n_cells, size), one = memory.shape, simd.splat(1)
    for d in range(n_directions):
        for row in range(stop - first):
            cell, place = d * n_cells + first + row, places[d, first + row]
            for block in range(0, size, LANES):
                k = min(block, size - LANES)
                at = cell * 4 * size + k
                i, f = simd.load(gates, at), simd.load(gates, at + size)
                g, o = simd.load(gates, at + 2 * size), simd.load(gates, at + 3 * size)
                grad_h = simd.load(grad_output, (place * n_directions + d) * size + k)
                grad_c = old = simd.splat(0)
                if row < grad_state.shape[1]:
                    sent = (d * grad_state.shape[1] + row) * size + k
                    grad_h = grad_h + simd.load(grad_state, sent)
                    grad_c = simd.load(grad_memory, (cell + stop - first) * size + k)
                if first:
                    old = simd.load(memory, (cell + previous - first) * size + k)
                tanh_c = _tanh(simd.load(memory, cell * size + k))
                grad_c = simd.fma(grad_h * o, one - tanh_c * tanh_c, grad_c)
                simd.store(grad_memory, cell * size + k, grad_c * f)
                simd.store(grad_gates, at, grad_c * g * i * (one - i))
                simd.store(grad_gates, at + size, grad_c * old * f * (one - f))
                simd.store(grad_gates, at + 2 * size, grad_c * i * (one - g * g))
                simd.store(grad_gates, at + 3 * size, grad_h * tanh_c * o * (one - o))
            total, own = grad_terms[word_ids[place], d], grad_gates[d, first + row]
            for k in range(4 * size):
                total[k] += own[k]
