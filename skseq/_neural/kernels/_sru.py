"""The recurrence of the simple recurrent unit on a CPU; `layers._sru` has its equations."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._utils import Array, kernel


class SRURecurrence(torch.autograd.Function):
    """One pass each way."""

    @staticmethod
    def forward(context: Any, terms: Tensor, lengths: Tensor, size: int) -> Tensor:
        gates = terms[:, :, :2].sigmoid().contiguous()
        cells, states = (terms.new_zeros(terms[:, :, 0].shape) for _ in range(2))
        context.save_for_backward(terms, gates, cells, lengths)
        context.size = size
        arrays = terms.detach().numpy(), gates.numpy(), cells.numpy(), lengths.numpy()
        _forward(*arrays, np.zeros(size, np.float32), states.numpy())
        return states

    @staticmethod
    def backward(context: Any, grad_state: Tensor) -> Any:
        terms, gates, cells, lengths = (
            t.detach().numpy() for t in context.saved_tensors
        )
        grad_term = np.zeros_like(terms)
        zeros, carried = np.zeros((2, context.size), np.float32)
        gradients = grad_state.contiguous().numpy(), grad_term
        _backward(terms, gates, cells, lengths, zeros, carried, *gradients)
        return torch.from_numpy(grad_term), None, None


@kernel
def _forward(
    terms: Array,
    gates: Array,
    cells: Array,
    lengths: Array,
    zeros: Array,
    states: Array,
) -> None:
    size = len(zeros)
    for b in range(len(terms)):
        for low in range(0, cells.shape[2], size):
            before, own = zeros, slice(low, low + size)
            for step in range(lengths[b]):
                t = lengths[b] - 1 - step if low else step
                forget, reset = gates[b, t, 0][own], gates[b, t, 1][own]
                new, skip = terms[b, t, 2][own], terms[b, t, 3][own]
                c, h = cells[b, t][own], states[b, t][own]
                for i in range(size):
                    c[i] = new[i] + forget[i] * (before[i] - new[i])
                for i in range(size):
                    h[i] = skip[i] + reset[i] * (c[i] - skip[i])
                before = c


@kernel
def _backward(
    terms: Array,
    gates: Array,
    cells: Array,
    lengths: Array,
    zeros: Array,
    carried: Array,
    grad_state: Array,
    grad_term: Array,
) -> None:
    size, one = len(zeros), np.float32(1)
    for b in range(len(terms)):
        for low in range(0, cells.shape[2], size):
            own = slice(low, low + size)
            carried[:] = 0
            for step in range(lengths[b] - 1, -1, -1):
                t = lengths[b] - 1 - step if low else step
                before = cells[b, t + 1 if low else t - 1][own] if step else zeros
                forget, reset = gates[b, t, 0][own], gates[b, t, 1][own]
                new, skip = terms[b, t, 2][own], terms[b, t, 3][own]
                c, grad_h = cells[b, t][own], grad_state[b, t][own]
                grad_forget = grad_term[b, t, 0][own]
                grad_reset = grad_term[b, t, 1][own]
                grad_new, grad_skip = grad_term[b, t, 2][own], grad_term[b, t, 3][own]
                # Short loops, since a long one has too many arrays to be vectorised.
                for i in range(size):
                    carried[i] += grad_h[i] * reset[i]
                    grad_skip[i] = grad_h[i] * (one - reset[i])
                for i in range(size):
                    grad_reset[i] = grad_skip[i] * reset[i] * (c[i] - skip[i])
                for i in range(size):
                    grad_new[i] = carried[i] * (one - forget[i])
                    carried[i] *= forget[i]
                for i in range(size):
                    grad_forget[i] = grad_new[i] * forget[i] * (before[i] - new[i])
