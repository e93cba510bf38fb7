"""The Transformer, with attention or another mixer."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..config import TransformerConfig
from ..kernels import LayerNorm, Linear, flat_attention, linear
from ._dropout import add_linear
from ._encoders import Encoder, register_encoder
from ._pooling import take
from ._positions import add_position_table, real_positions
from ._recurrent import bilstm


def padding_biases(x: Tensor, lengths: Tensor) -> Tensor:
    """The additive attention mask for the padding of `x`."""
    return torch.where(real_positions(x, lengths), 0.0, -torch.inf)[:, None, None]


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, n_heads: int, biases: Tensor
) -> Tensor:
    q, k, v = (
        x.view(x.shape[0], x.shape[1], n_heads, -1).transpose(1, 2)
        for x in (queries, keys, values)
    )
    output = functional.scaled_dot_product_attention(q, k, v, biases)
    return output.transpose(1, 2).flatten(2)


class Memory(NamedTuple):
    """Padded sequences for a decoder to attend to."""

    states: Tensor
    biases: Tensor


class CrossAttention(nn.Module):
    """Each position's attention over a `Memory`."""

    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.query = nn.Sequential(LayerNorm(width), nn.Linear(width, width))
        self.merge = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        # The memory is not projected, or each step of decoding would do that again.
        states, biases = memory
        return self.merge(_attend(self.query(x), states, states, self.n_heads, biases))


class _Block(nn.Module):
    """A layer that mixes positions, and one that does not, each normalised first."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        width, n_taps, self.dropout = config.hidden_size, config.n_taps, config.dropout
        self.n_heads, self.mixer = config.n_heads, config.mixer
        self.split = nn.Sequential(LayerNorm(width))
        mixed = width
        if self.mixer == "attention":
            self.split.append(Linear(width, 3 * width))
        elif self.mixer == "rnn":
            self.recurrent = bilstm(width, width)
            mixed = self.recurrent.width
        else:  # depthwise here, and pointwise in `merge`
            self.taps = nn.Parameter(torch.randn(n_taps, width) / n_taps**0.5)
        self.merge = nn.ModuleList([nn.Linear(mixed, width)])
        self.cross = (
            CrossAttention(width, self.n_heads) if config.cross_attention else None
        )
        self.feed = nn.ModuleDict(
            {
                "0": LayerNorm(width),
                "1": nn.Linear(width, 2 * width),
                "3": nn.Linear(2 * width, width),
            }
        )

    def _mix(self, x: Tensor, lengths: Tensor, biases: Tensor) -> Tensor:
        if self.mixer == "attention":
            q, k, v = x.view(x.shape[0], x.shape[1], 3, -1).unbind(2)
            return _attend(q, k, v, self.n_heads, biases)
        if self.mixer == "rnn":
            return self.recurrent(x, lengths)
        n_taps = len(self.taps)
        x = x * real_positions(x, lengths)[..., None]
        padded = functional.pad(x, (0, 0, n_taps // 2, n_taps // 2))
        terms = [padded.narrow(1, k, x.shape[1]) * self.taps[k] for k in range(n_taps)]
        return sum(terms[1:], terms[0])

    def forward(
        self, x: Tensor, lengths: Tensor, biases: Tensor, memory: Memory | None
    ) -> Tensor:
        return self.finish(x, self._mix(self.split(x), lengths, biases), memory)

    def finish(self, x: Tensor, mixed: Tensor, memory: Memory | None = None) -> Tensor:
        """The block's output, given its input and the mixer's output."""
        rate, (norm, expand, contract) = (
            self.dropout * self.training,
            self.feed.values(),
        )
        x = add_linear(x, mixed, self.merge[0], rate)
        if self.cross is not None:
            x = x + self.cross(x, memory)
        return add_linear(x, linear(norm(x), expand, activation="gelu"), contract, rate)


@register_encoder(TransformerConfig)
class Transformer(Encoder):
    """A Transformer. With absolute positions, it takes sequences of up to `window`.

    With relative ones, each head has a learned bias for each signed distance up to `reach`. It
    starts as a peak on one neighbour, flatter from head to head, which supplies the word order
    that small data could not teach. The other mixers see the order anyway.
    """

    def __init__(self, config: TransformerConfig, n_inputs: int) -> None:
        super().__init__()
        self.width, self.causal = config.hidden_size, config.causal
        self.reach, self.is_relative = config.reach, config.is_relative
        self.entry = Linear(n_inputs, self.width)
        self.blocks = nn.ModuleList(_Block(config) for _ in range(config.n_layers))
        self.norm = LayerNorm(self.width)
        self.positions: Tensor
        if self.is_relative:
            distance = torch.arange(-self.reach, self.reach + 1)
            head = torch.arange(config.n_heads)
            peak, slope = (head % 2 * 2 - 1) * (1 + head // 2), 4.0 / 3 ** (head // 2)
            biases = -slope[:, None] * (distance - peak[:, None]).abs()
            self.positions = nn.Parameter(biases.repeat(config.n_layers, 1, 1))
        else:
            add_position_table(self, config.positions, config.window, self.width)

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

    def forward_flat(self, words: Tensor, word_ids: Tensor, lengths: Tensor) -> Tensor:
        block: Any
        x = self.entry(words)
        for block, biases in zip(self.blocks, self.positions, strict=True):
            mixed = flat_attention(block.split(x), biases, word_ids, lengths)
            x = block.finish(take(x, word_ids) if block is self.blocks[0] else x, mixed)
            word_ids = torch.arange(len(x))
        return self.norm(x)
