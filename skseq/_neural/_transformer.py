"""The Transformer, and what may stand in for its attention."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .._utils import LANES, Array
from ._dropout import Dropout
from ._flat_attention import attend
from ._placed import take
from ._positions import add_position_table, real_positions
from ._products import Linear
from ._recurrent import Recurrent


def padding_biases(x: Tensor, lengths: Tensor) -> Tensor:
    """What keeps attention off the padding of `x`."""
    return torch.where(real_positions(x, lengths), 0.0, -torch.inf)[:, None, None]


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, n_heads: int, biases: Tensor
) -> Tensor:
    q, k, v = (
        x.view(x.shape[0], x.shape[1], n_heads, -1).transpose(1, 2)
        for x in (queries, keys, values)
    )
    return (
        functional.scaled_dot_product_attention(q, k, v, biases)
        .transpose(1, 2)
        .flatten(2)
    )


class Memory(NamedTuple):
    """Padded sequences for a decoder to attend to."""

    states: Tensor
    biases: Tensor


class CrossAttention(nn.Module):
    """What each position finds in a `Memory`."""

    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.merge = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        # The memory is not projected, or each step of decoding would do that again.
        found = _attend(
            self.query(x), memory.states, memory.states, self.n_heads, memory.biases
        )
        return self.merge(found)


class _Block(nn.Module):
    """A layer that mixes positions, and one that does not, each normalised first."""

    def __init__(
        self,
        width: int,
        n_heads: int,
        mixer: str,
        n_taps: int,
        crosses: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.n_heads, self.mixer = n_heads, mixer
        self.split = nn.Sequential(nn.LayerNorm(width))
        mixed = width
        if mixer == "attention":
            self.split.append(Linear(width, 3 * width))
        elif mixer == "rnn":
            self.recurrent = Recurrent(width, "lstm", (width + 1) // 2, 1, True, 0.0)
            mixed = self.recurrent.width
        else:  # depthwise here, and pointwise in `merge`
            self.taps = nn.Parameter(torch.randn(n_taps, width) / n_taps**0.5)
        self.merge = nn.Sequential(Linear(mixed, width), Dropout(dropout))
        self.cross = CrossAttention(width, n_heads) if crosses else None
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            Linear(width, 2 * width),
            nn.GELU(),
            Linear(2 * width, width),
            Dropout(dropout),
        )

    def _mix(self, x: Tensor, lengths: Tensor, biases: Tensor) -> Tensor:
        if self.mixer == "attention":
            q, k, v = x.view(x.shape[0], x.shape[1], 3, -1).unbind(2)
            return _attend(q, k, v, self.n_heads, biases)
        if self.mixer == "rnn":
            return self.recurrent(x, lengths)
        n_taps = len(self.taps)
        padded = functional.pad(
            x * real_positions(x, lengths)[..., None], (0, 0, *[n_taps // 2] * 2)
        )
        terms = [padded.narrow(1, k, x.shape[1]) * self.taps[k] for k in range(n_taps)]
        return sum(terms[1:], terms[0])

    def forward(
        self, x: Tensor, lengths: Tensor, biases: Tensor, memory: Memory | None
    ) -> Tensor:
        return self.finish(x, self._mix(self.split(x), lengths, biases), memory)

    def finish(self, x: Tensor, mixed: Tensor, memory: Memory | None = None) -> Tensor:
        """The block's output, given its input and what the mixer made of it."""
        x = x + self.merge(mixed)
        if self.cross is not None:
            x = x + self.cross(x, memory)
        return x + self.feed(x)


class Transformer(nn.Module):
    """A Transformer. With absolute positions, it takes sequences of up to `window`.

    With relative ones, each head has a learned bias for each signed distance up to `reach`. It
    starts as a peak on one neighbour, flatter from head to head, which gives small data the sense
    of direction that it cannot teach. The other mixers have that sense by nature.
    """

    def __init__(
        self,
        n_inputs: int,
        hidden_size: int,
        n_layers: int,
        n_heads: int,
        positions: str,
        window: int,
        dropout: float,
        reach: int,
        n_taps: int,
        mixer: str = "attention",
        causal: bool = False,
        crosses: bool = False,
    ) -> None:
        super().__init__()
        self.width, self.causal, self.reach = hidden_size, causal, reach
        self.is_relative = positions == "relative" and mixer == "attention"
        self.reads_words = (
            self.is_relative and not causal and hidden_size % (n_heads * LANES) == 0
        )
        self.entry = Linear(n_inputs, hidden_size)
        self.blocks = nn.ModuleList(
            _Block(hidden_size, n_heads, mixer, n_taps, crosses, dropout)
            for _ in range(n_layers)
        )
        self.norm = nn.LayerNorm(hidden_size)
        self.positions: Tensor
        if self.is_relative:
            distance, head = torch.arange(-reach, reach + 1), torch.arange(n_heads)
            peak, slope = (head % 2 * 2 - 1) * (1 + head // 2), 4.0 / 3 ** (head // 2)
            biases = -slope[:, None] * (distance - peak[:, None]).abs()
            self.positions = nn.Parameter(biases.repeat(n_layers, 1, 1))
        else:
            add_position_table(self, positions, window, hidden_size)

    def forward(
        self, x: Tensor, lengths: Tensor, memory: Memory | None = None
    ) -> Tensor:
        length, mask = x.shape[1], padding_biases(x, lengths)
        steps = torch.arange(length, device=x.device)
        distances = steps - steps[:, None]
        if self.causal:
            mask = torch.where(distances > 0, -torch.inf, 0.0)[None, None]
        x, biases = self.entry(x), [mask] * len(self.blocks)
        if self.is_relative:
            columns = distances.clamp(-self.reach, self.reach) + self.reach
            table = self.positions.index_select(-1, columns.flatten())
            biases = [
                mask + table[i].view(-1, length, length)
                for i in range(len(self.blocks))
            ]
        elif self.positions is not None:
            x = x + self.positions[:length]
        for block, bias in zip(self.blocks, biases, strict=True):
            x = block(x, lengths, bias, memory)
        return self.norm(x)

    def read_words(self, words: Tensor, kinds: Array, lengths: Array) -> Tensor:
        """`forward` on a CPU, for flat sequences whose position p is ``words[kinds[p]]``."""
        block: Any
        x = self.entry(words)
        for block, biases in zip(self.blocks, self.positions, strict=True):
            mixed = attend(block.split(x), biases, kinds, lengths)
            x, kinds = block.finish(take(x, kinds), mixed), np.arange(len(kinds))
        return self.norm(x)
