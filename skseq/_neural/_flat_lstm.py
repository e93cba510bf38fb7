"""The LSTM's recurrence on a CPU, without padding, from inputs that are multiplied already.

A cell is one step of one sequence. Cells are in order of step, and within a step the longest
sequence is first, so that those which go on are the first rows of the step before. Arrays
have the direction first. Gates are in torch's order: input, forget, new, output.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._utils import LANES, Array, inline_kernel, kernel, offsets_of, ranges, simd


def run_lstm(terms: Tensor, weights: Tensor, kinds: Array, lengths: Array) -> Tensor:
    """Each position's states, side by side. A state must have at least `LANES` numbers.

    Position p adds ``terms[kinds[p]]``, of shape (n_directions, 4 * size), to its gates.
    `weights` are the recurrent ones: (n_directions, 4 * size, size).
    """
    order = np.argsort(-lengths, kind="stable")
    counts = np.bincount(lengths)[:0:-1].cumsum()[::-1]
    owners = order[ranges(0 * counts, counts)]
    steps, offsets = np.repeat(np.arange(len(counts)), counts), offsets_of(lengths)
    places = np.stack([offsets[owners] + steps, offsets[owners + 1] - 1 - steps])
    with torch.autocast("cpu", enabled=False):
        return _Recurrence.apply(
            terms.float(), weights, kinds.astype(np.int64), places, offsets_of(counts)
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
        kinds: Array,
        places: Array,
        starts: Array,
    ) -> Tensor:
        (n_directions, width, size), n_cells = weights.shape, len(kinds)
        # Without gradients, each cell's gates take the place of the last one's.
        n_kept = n_cells if any(context.needs_input_grad) else 1
        gates = torch.empty(n_directions, n_kept, width)
        memory, states = torch.empty(2, n_directions, n_cells, size)
        output = torch.empty(n_cells, n_directions * size)
        arrays = [t.detach().numpy() for t in (terms, gates, memory, states, output)]
        transposed = weights.mT.contiguous()
        for first, stop, before in _steps(starts):
            carried = (
                torch.bmm(states[:, before : before + stop - first], transposed)
                if first
                else torch.zeros(n_directions, stop, width)
            )
            _advance(first, before, carried.numpy(), kinds, places, *arrays)
        context.save_for_backward(weights, gates, memory, states)
        context.layout = terms.shape, kinds, places, starts
        return output

    @staticmethod
    def backward(context: Any, by_output: Tensor) -> Any:
        weights, gates, memory, states = context.saved_tensors
        shape, kinds, places, starts = context.layout
        by_term, by_gate = torch.zeros(shape), torch.empty_like(gates)
        tensors = gates, memory, by_output.contiguous(), torch.empty_like(memory)
        arrays = [tensor.numpy() for tensor in (*tensors, by_gate, by_term)]
        by_state = states[:, :0].contiguous()
        for first, stop, before in reversed(_steps(starts)):
            _retreat(first, stop, before, by_state.numpy(), kinds, places, *arrays)
            if first:
                by_state = torch.bmm(by_gate[:, first:stop], weights)
        counts = np.diff(starts)[1:]
        earlier = states.index_select(1, torch.from_numpy(ranges(starts[:-2], counts)))
        return by_term, by_gate[:, starts[1] :].mT @ earlier, None, None, None


@inline_kernel
def _sigmoid(x: simd.Vector) -> simd.Vector:
    zero, one = simd.splat(0), simd.splat(1)
    small = simd.exp(zero - simd.maximum(x, zero - x))
    return simd.where_greater(x, zero, one, small) / (one + small)


@inline_kernel
def _tanh(x: simd.Vector) -> simd.Vector:
    return simd.fma(_sigmoid(x + x), simd.splat(2), simd.splat(-1))


@kernel
def _advance(
    first: int,
    before: int,
    carried: Array,
    kinds: Array,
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
            given = (kinds[place] * n_directions + d) * 4 * size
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
                    old = simd.load(memory, (cell + before - first) * size + k)
                    c = simd.fma(simd.load(gates, at + size + k), old, c)
                h = simd.load(gates, at + 3 * size + k) * _tanh(c)
                simd.store(memory, cell * size + k, c)
                simd.store(states, cell * size + k, h)
                simd.store(output, (place * n_directions + d) * size + k, h)


@kernel
def _retreat(
    first: int,
    stop: int,
    before: int,
    by_state: Array,
    kinds: Array,
    places: Array,
    gates: Array,
    memory: Array,
    by_output: Array,
    by_old: Array,
    by_gate: Array,
    by_term: Array,
) -> None:
    """One step back. `by_state` and `by_old` have what the next step sends to this one."""
    (n_directions, n_cells, size), one = memory.shape, simd.splat(1)
    for d in range(n_directions):
        for row in range(stop - first):
            cell, place = d * n_cells + first + row, places[d, first + row]
            for block in range(0, size, LANES):
                k = min(block, size - LANES)
                at = cell * 4 * size + k
                i, f = simd.load(gates, at), simd.load(gates, at + size)
                g, o = simd.load(gates, at + 2 * size), simd.load(gates, at + 3 * size)
                by_h = simd.load(by_output, (place * n_directions + d) * size + k)
                by_c = old = simd.splat(0)
                if row < by_state.shape[1]:
                    sent = (d * by_state.shape[1] + row) * size + k
                    by_h = by_h + simd.load(by_state, sent)
                    by_c = simd.load(by_old, (cell + stop - first) * size + k)
                if first:
                    old = simd.load(memory, (cell + before - first) * size + k)
                shown = _tanh(simd.load(memory, cell * size + k))
                by_c = simd.fma(by_h * o, one - shown * shown, by_c)
                simd.store(by_old, cell * size + k, by_c * f)
                simd.store(by_gate, at, by_c * g * i * (one - i))
                simd.store(by_gate, at + size, by_c * old * f * (one - f))
                simd.store(by_gate, at + 2 * size, by_c * i * (one - g * g))
                simd.store(by_gate, at + 3 * size, by_h * shown * o * (one - o))
            total, own = by_term[kinds[place], d], by_gate[d, first + row]
            for k in range(4 * size):
                total[k] += own[k]
