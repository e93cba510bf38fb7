"""Encoders: each maps padded sequences and their lengths to `width` numbers a position.

Padding is on the right and holds anything; it never reaches a real position's output.
"""

import math
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._dropout import Dropout
from ._filters import Filters


def _real_positions(x: Tensor, lengths: Tensor) -> Tensor:
    return torch.arange(x.shape[1], device=x.device) < lengths[:, None]


class Recurrent(nn.Module):
    """Stacked LSTM, GRU or plain recurrent layers.

    Packed sequences are slow on a CPU. So the backward direction is a second forward
    network, over each sequence reversed within its own length.
    """

    def __init__(
        self,
        n_inputs: int,
        cell: str,
        hidden_size: int,
        n_layers: int,
        bidirectional: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        kind = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}[cell]
        n_directions = 1 + bool(bidirectional)
        self.width = hidden_size * n_directions
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList(
            nn.ModuleList(
                kind(size, hidden_size, batch_first=True) for _ in range(n_directions)
            )
            for size in [n_inputs] + [self.width] * (n_layers - 1)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        batch, length = x.shape[:2]
        steps, rows = (torch.arange(size, device=x.device) for size in (length, batch))
        order = (
            (lengths[:, None] - 1 - steps) % length + length * rows[:, None]
        ).flatten()

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).view_as(states)

        def run(network: nn.Module, x: Tensor) -> Tensor:
            # cuDNN's autocast is float16 whatever was asked for, and small gradients vanish.
            with torch.autocast("cuda", enabled=False) if x.is_cuda else nullcontext():
                return network(x.float())[0]

        layer: Any
        for depth, layer in enumerate(self.layers):
            x = self.dropout(x) if depth else x
            outputs = [run(layer[0], x)]
            if len(layer) > 1:
                outputs.append(reverse(run(layer[1], reverse(x))))
            x = torch.cat(outputs, dim=-1)
        return x


class Convolutional(nn.Module):
    """Gated, dilated convolutions with skip connections. Dilations cycle 1, 2, 4, ..."""

    def __init__(
        self,
        n_inputs: int,
        hidden_size: int,
        n_layers: int,
        kernel_size: int,
        max_dilation: int,
        causal: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.width = hidden_size
        self.shifts = []
        for i in range(n_layers):
            dilation = 2 ** (i % max_dilation.bit_length())
            # An even kernel leans left and right in turn.
            reach = kernel_size - 1 if causal else (kernel_size - 1 + i % 2) // 2
            self.shifts.append([(k - reach) * dilation for k in range(kernel_size)])
        self.entry = nn.Linear(n_inputs, hidden_size)
        self.norms = nn.ModuleList(
            nn.LayerNorm(hidden_size) for _ in range(n_layers + 1)
        )
        self.gates = nn.ModuleList(
            nn.Linear(kernel_size * hidden_size, 2 * hidden_size)
            for _ in range(n_layers)
        )
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        real, length = _real_positions(x, lengths)[..., None], x.shape[1]
        x = self.entry(x)
        for norm, gate, shifts in zip(
            self.norms, self.gates, self.shifts, strict=False
        ):
            padded = functional.pad(
                self.dropout(norm(x)) * real, (0, 0, -shifts[0], shifts[-1])
            )
            taps = [padded.narrow(1, shift - shifts[0], length) for shift in shifts]
            x = x + functional.glu(gate(torch.cat(taps, dim=-1)))
        return self.norms[-1](x)


class _Block(nn.Module):
    """Self-attention and a feed-forward layer, each normalised first."""

    def __init__(self, width: int, n_heads: int, dropout: float) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.split = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), Dropout(dropout))
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            Dropout(dropout),
        )

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        heads = self.split(x).view(x.shape[0], x.shape[1], 3, self.n_heads, -1)
        q, k, v = heads.permute(2, 0, 3, 1, 4).unbind()
        attended = functional.scaled_dot_product_attention(q, k, v, bias)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.feed(x)


class Transformer(nn.Module):
    """A Transformer encoder for sequences of up to `window` positions.

    With relative positions, each head has a learned bias for each signed distance. It
    starts as a peak on one neighbour, flatter from head to head, which gives small data
    the sense of direction that it cannot teach.
    """

    _REACH = 16

    def __init__(
        self,
        n_inputs: int,
        hidden_size: int,
        n_layers: int,
        n_heads: int,
        positions: str,
        window: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.width, self.kind = hidden_size, positions
        self.entry = nn.Linear(n_inputs, hidden_size)
        self.blocks = nn.ModuleList(
            _Block(hidden_size, n_heads, dropout) for _ in range(n_layers)
        )
        self.norm = nn.LayerNorm(hidden_size)
        self.positions: Tensor
        if positions == "relative":
            distance, head = (
                torch.arange(-self._REACH, self._REACH + 1),
                torch.arange(n_heads),
            )
            peak, slope = (head % 2 * 2 - 1) * (1 + head // 2), 4.0 / 3 ** (head // 2)
            biases = -slope[:, None] * (distance - peak[:, None]).abs()
            self.positions = nn.Parameter(biases.repeat(n_layers, 1, 1))
        elif positions == "learned":
            self.positions = nn.Parameter(0.1 * torch.randn(window, hidden_size))
        else:
            feature = torch.arange(hidden_size)
            angles = torch.arange(window)[:, None] / 10_000 ** (
                feature // 2 * 2 / hidden_size
            )
            waves = torch.sin(angles + feature % 2 * math.pi / 2)
            self.register_buffer("positions", waves, persistent=False)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        length = x.shape[1]
        mask = torch.where(_real_positions(x, lengths), 0.0, -torch.inf)[:, None, None]
        x, biases = self.entry(x), [mask] * len(self.blocks)
        if self.kind == "relative":
            steps = torch.arange(length, device=x.device)
            columns = (steps - steps[:, None]).clamp(
                -self._REACH, self._REACH
            ) + self._REACH
            table = self.positions.index_select(-1, columns.flatten())
            biases = [
                mask + table[i].view(-1, length, length)
                for i in range(len(self.blocks))
            ]
        else:
            x = x + self.positions[:length]
        for block, bias in zip(self.blocks, biases, strict=True):
            x = block(x, bias)
        return self.norm(x)


def build_encoder(n_inputs: int, kind: str, **options: Any) -> Any:
    """An encoder, by the name that a saved model has for it."""
    kinds = {
        "recurrent": Recurrent,
        "convolutional": Convolutional,
        "filters": Filters,
        "transformer": Transformer,
    }
    return kinds[kind](n_inputs, **options)
