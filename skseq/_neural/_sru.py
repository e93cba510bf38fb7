"""The simple recurrent unit (Lei and Zhang 2017).

Its gates read the input alone, so one product serves all positions, and only this runs in turn::

    c[t] = forget[t] * c[t - 1] + (1 - forget[t]) * new[t]
    h[t] = reset[t] * c[t] + (1 - reset[t]) * skip[t]

`terms` has the shape (batch, length, 4, n_directions * size), with the four in that order of
forget, reset, new and skip, and the gates before their sigmoid.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._utils import Array, kernel
from ._device import on_host
from ._dropout import Dropout
from ._positions import real_positions


class SimpleRecurrent(nn.Module):
    """Stacked layers, for sequences of up to `window` positions."""

    def __init__(
        self,
        n_inputs: int,
        hidden_size: int,
        n_layers: int,
        bidirectional: bool,
        window: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.size, self.window = hidden_size, window
        self.width = hidden_size * (1 + bool(bidirectional))
        self.dropout = Dropout(dropout)
        sizes = [n_inputs] + [self.width] * (n_layers - 1)
        layers = [nn.Linear(size, 4 * self.width) for size in sizes]
        for layer in layers:
            # From the start, some units forget at once and others remember for long.
            layer.bias.data[: self.width].view(-1, hidden_size)[:] = torch.linspace(
                -1, 3, hidden_size
            )
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            terms = layer(self.dropout(x) if depth else x).float()
            terms = terms.view(x.shape[0], x.shape[1], 4, self.width)
            if on_host(x) and not torch.jit.is_tracing():
                x = _Recurrence.apply(terms, lengths, self.size)
            else:
                longest = self.window if torch.jit.is_tracing() else x.shape[1]
                x = recur_by_doubling(terms, lengths, self.size, longest)
        return x


def recur_by_doubling(
    terms: Tensor, lengths: Tensor, size: int, longest: int
) -> Tensor:
    """The recurrence in a logarithmic number of steps, each over all positions."""
    forget, reset, new, skip = terms.unbind(2)
    forget, reset, length = forget.sigmoid(), reset.sigmoid(), terms.shape[1]
    added = (1 - forget) * new * real_positions(terms, lengths)[..., None]
    cells = []
    for backward, (kept, c) in enumerate(
        zip(forget.split(size, 2), added.split(size, 2), strict=True)
    ):
        for step in range((longest - 1).bit_length()):
            edges = (0, 0, 0, 2**step) if backward else (0, 0, 2**step, 0)
            earlier, kept_earlier = (
                nn.functional.pad(part, edges).narrow(1, backward * 2**step, length)
                for part in (c, kept)
            )
            c, kept = c + kept * earlier, kept * kept_earlier
        cells.append(c)
    return skip + reset * (torch.cat(cells, dim=2) - skip)


class _Recurrence(torch.autograd.Function):
    """The recurrence on a CPU, in one pass each way."""

    @staticmethod
    def forward(context: Any, terms: Tensor, lengths: Tensor, size: int) -> Tensor:
        gates = terms[:, :, :2].sigmoid().contiguous()
        cells, states = (terms.new_zeros(terms[:, :, 0].shape) for _ in range(2))
        context.save_for_backward(terms, gates, cells, lengths)
        context.size = size
        arrays = terms.detach().numpy(), gates.numpy(), cells.numpy(), lengths.numpy()
        _advance(*arrays, np.zeros(size, np.float32), states.numpy())
        return states

    @staticmethod
    def backward(context: Any, by_state: Tensor) -> Any:
        terms, gates, cells, lengths = (
            t.detach().numpy() for t in context.saved_tensors
        )
        by_term = np.zeros_like(terms)
        zeros, carried = np.zeros((2, context.size), np.float32)
        _retreat(
            terms,
            gates,
            cells,
            lengths,
            zeros,
            carried,
            by_state.contiguous().numpy(),
            by_term,
        )
        return torch.from_numpy(by_term), None, None


@kernel
def _advance(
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
def _retreat(
    terms: Array,
    gates: Array,
    cells: Array,
    lengths: Array,
    zeros: Array,
    carried: Array,
    by_state: Array,
    by_term: Array,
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
                c, by_h = cells[b, t][own], by_state[b, t][own]
                by_forget, by_reset = by_term[b, t, 0][own], by_term[b, t, 1][own]
                by_new, by_skip = by_term[b, t, 2][own], by_term[b, t, 3][own]
                # Short loops, since a long one has too many arrays to be vectorised.
                for i in range(size):
                    carried[i] += by_h[i] * reset[i]
                    by_skip[i] = by_h[i] * (one - reset[i])
                for i in range(size):
                    by_reset[i] = by_skip[i] * reset[i] * (c[i] - skip[i])
                for i in range(size):
                    by_new[i] = carried[i] * (one - forget[i])
                    carried[i] *= forget[i]
                for i in range(size):
                    by_forget[i] = by_new[i] * forget[i] * (before[i] - new[i])
