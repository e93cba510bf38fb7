"""The LSTM's recurrence on a CPU, without padding, from inputs that are multiplied already.

A cell is one step of one sequence. Cells are in order of step, and within a step the longest
sequence is first, so that those which go on are the first rows of the step before. Arrays
have the direction first. Gates are in torch's order: input, forget, new, output.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, kernel, offsets_of, ranges, simd
from ..packed import PackedLinear, multiply, new_tile, sigmoid, tanh
from ._prediction import share_range
from ._products import keep_packed

#: The cells whose products are in the cache at once.
_ROWS = 48


class _Cells(NamedTuple):
    """Each position's word, each cell's position in each direction, and each step's first cell."""

    word_ids: Array
    places: Array
    starts: Array


def flat_lstm(
    terms: Tensor, directions: Sequence[nn.LSTM], word_ids: Tensor, sizes: Tensor
) -> Tensor:
    """Each position's states, side by side. A state must have at least `LANES` numbers.

    Position p adds ``terms[word_ids[p]]``, of shape (n_directions, 4 * size), to its gates.
    """
    lengths = sizes.numpy()
    order = np.argsort(-lengths, kind="stable")
    counts = np.bincount(lengths)[:0:-1].cumsum()[::-1]
    owners = order[ranges(0 * counts, counts)]
    steps, offsets = np.repeat(np.arange(len(counts)), counts), offsets_of(lengths)
    places = np.stack([offsets[owners] + steps, offsets[owners + 1] - 1 - steps])
    cells = _Cells(word_ids.numpy(), places, offsets_of(counts))
    weights: list[Any] = [direction.weight_hh_l0 for direction in directions]
    packed = keep_packed(directions[0], "recurrent", lambda: list(map(_pack, weights)))
    return _Recurrence.apply(cells, packed, terms.float(), *weights)


def _pack(weight: Tensor) -> PackedLinear:
    return PackedLinear.of(weight.detach().numpy(), 0)


def _run(
    function: Any, cells: _Cells, layers: list[PackedLinear], *tensors: Tensor
) -> None:
    """Call a kernel for each direction."""
    arrays = [tensor.detach().numpy() for tensor in tensors]

    def run(first: int, stop: int) -> None:
        for d in range(first, stop):
            panels, columns, width = layers[d]
            scratch = new_tile(), np.empty((_ROWS, width), np.float32)
            function(d, *cells, panels, columns, *scratch, *arrays)

    work = len(layers) * len(cells.word_ids) * layers[0].panels.size
    share_range(run, len(layers), work)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, cells: _Cells, packed: list[PackedLinear], terms: Tensor, *weights: Tensor
    ) -> Tensor:  # fmt: skip
        (_, n_directions, width), n_cells = terms.shape, len(cells.word_ids)
        # Without gradients, each cell's gates take the place of the last one's.
        n_kept = n_cells if any(context.needs_input_grad) else 1
        gates = torch.empty(n_directions, n_kept, width)
        memory, states = torch.empty(2, n_directions, n_cells, width // 4)
        output = torch.empty(n_cells, n_directions * width // 4)
        _run(_forward, cells, packed, terms, gates, memory, states, output)
        context.save_for_backward(gates, memory, states, *weights)
        context.layout = terms.shape, cells
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        gates, memory, states, *weights = context.saved_tensors
        shape, cells = context.layout
        grad_terms, grad_gates = torch.zeros(shape), torch.empty_like(gates)
        gradients = (
            grad_output.contiguous(),
            torch.empty_like(memory),
            grad_gates,
            grad_terms,
        )
        _run(_backward, cells, [_pack(w.T) for w in weights], gates, memory, *gradients)
        starts, counts = cells.starts, np.diff(cells.starts)[1:]
        earlier = states.index_select(1, torch.from_numpy(ranges(starts[:-2], counts)))
        return None, None, grad_terms, *(grad_gates[:, starts[1] :].mT @ earlier)


@kernel
def _forward(
    d: int, word_ids: Array, places: Array, starts: Array,
    panels: Array, columns: Array, tile: Array, carried: Array,
    terms: Array, gates: Array, memory: Array, states: Array, output: Array,
) -> None:  # fmt: skip
    """Run direction `d`. `carried` gets the products of the states one step back."""
    n_directions, n_cells, size = memory.shape
    for step in range(len(starts) - 1):
        back = starts[step] - starts[max(step - 1, 0)]
        for first in range(starts[step], starts[step + 1], _ROWS):
            stop = min(first + _ROWS, starts[step + 1])
            if step:
                earlier, out = (
                    states[d, first - back : stop - back],
                    carried[: stop - first],
                )
                multiply(earlier, panels, columns, tile, out)
            for row in range(stop - first):
                cell, place = d * n_cells + first + row, places[d, first + row]
                given = (word_ids[place] * n_directions + d) * 4 * size
                at = (cell if gates.shape[1] == n_cells else d) * 4 * size
                for gate in range(4):
                    for block in range(0, size, LANES):
                        # The last vector overlaps.
                        k = gate * size + min(block, size - LANES)
                        x = simd.load(terms, given + k)
                        if step:
                            x = x + simd.load(carried, row * 4 * size + k)
                        simd.store(gates, at + k, tanh(x) if gate == 2 else sigmoid(x))
                for block in range(0, size, LANES):
                    k = min(block, size - LANES)
                    c = simd.load(gates, at + k) * simd.load(gates, at + 2 * size + k)
                    if step:
                        old = simd.load(memory, (cell - back) * size + k)
                        c = simd.fma(simd.load(gates, at + size + k), old, c)
                    h = simd.load(gates, at + 3 * size + k) * tanh(c)
                    simd.store(memory, cell * size + k, c)
                    simd.store(states, cell * size + k, h)
                    simd.store(output, (place * n_directions + d) * size + k, h)


@kernel
def _backward(
    d: int, word_ids: Array, places: Array, starts: Array,
    panels: Array, columns: Array, tile: Array, grad_state: Array,
    gates: Array, memory: Array,
    grad_output: Array, grad_memory: Array, grad_gates: Array, grad_terms: Array,
) -> None:  # fmt: skip
    """Go back through direction `d`. `grad_state` gets what the next step sends to this one."""
    (n_directions, n_cells, size), one = memory.shape, simd.splat(1)
    for step in range(len(starts) - 2, -1, -1):
        back = starts[step] - starts[max(step - 1, 0)]
        ahead, end = (
            starts[step + 1] - starts[step],
            starts[min(step + 2, len(starts) - 1)],
        )
        for first in range(starts[step], starts[step + 1], _ROWS):
            stop = min(first + _ROWS, starts[step + 1])
            later = grad_gates[d, first + ahead : min(stop + ahead, end)]
            out = grad_state[: len(later)]
            multiply(later, panels, columns, tile, out)
            for row in range(stop - first):
                cell, place = d * n_cells + first + row, places[d, first + row]
                for block in range(0, size, LANES):
                    k = min(block, size - LANES)
                    at = cell * 4 * size + k
                    i, f = simd.load(gates, at), simd.load(gates, at + size)
                    g, o = (
                        simd.load(gates, at + 2 * size),
                        simd.load(gates, at + 3 * size),
                    )
                    grad_h = simd.load(
                        grad_output, (place * n_directions + d) * size + k
                    )
                    grad_c = old = simd.splat(0)
                    if row < len(later):
                        grad_h = grad_h + simd.load(grad_state, row * size + k)
                        grad_c = simd.load(grad_memory, (cell + ahead) * size + k)
                    if step:
                        old = simd.load(memory, (cell - back) * size + k)
                    tanh_c = tanh(simd.load(memory, cell * size + k))
                    grad_c = simd.fma(grad_h * o, one - tanh_c * tanh_c, grad_c)
                    simd.store(grad_memory, cell * size + k, grad_c * f)
                    simd.store(grad_gates, at, grad_c * g * i * (one - i))
                    simd.store(grad_gates, at + size, grad_c * old * f * (one - f))
                    simd.store(grad_gates, at + 2 * size, grad_c * i * (one - g * g))
                    simd.store(
                        grad_gates, at + 3 * size, grad_h * tanh_c * o * (one - o)
                    )
                total, own = grad_terms[word_ids[place], d], grad_gates[d, first + row]
                for k in range(4 * size):
                    total[k] += own[k]
