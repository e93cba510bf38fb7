"""The dilated convolutional encoder."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..._utils import offsets_of, ranges
from ..config import ConvolutionalConfig
from ..kernels import LayerNorm, Linear, add_gated, packs_weights
from ._dropout import Dropout
from ._encoders import Encoder, register_encoder
from ._pooling import take
from ._positions import add_position_table, real_positions


@register_encoder(ConvolutionalConfig)
class Convolutional(Encoder):
    """Gated, dilated convolutions with skip connections. Dilations cycle 1, 2, 4, ..."""

    def __init__(self, config: ConvolutionalConfig, n_inputs: int) -> None:
        super().__init__()
        self.width = width = config.hidden_size
        n_layers, size = config.n_layers, config.kernel_size
        self.shifts = []
        for i in range(n_layers):
            dilation = 2 ** (i % config.max_dilation.bit_length())
            # An even kernel sees one more on the left and on the right in turn.
            reach = size - 1 if config.causal else (size - 1 + i % 2) // 2
            self.shifts.append([(k - reach) * dilation for k in range(size)])
        self.entry = Linear(n_inputs, width)
        self.norms = nn.ModuleList(LayerNorm(width) for _ in range(n_layers + 1))
        self.gates = nn.ModuleList(
            Linear(size * width, 2 * width) for _ in range(n_layers)
        )
        self.dropout = Dropout(config.dropout)
        self.positions: Tensor | None
        add_position_table(self, config.positions, config.window, width)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        real, length = real_positions(x, lengths)[..., None], x.shape[1]
        x = self.entry(x)
        if self.positions is not None:
            x = x + self.positions[:length]
        for norm, gate, shifts in zip(
            self.norms, self.gates, self.shifts, strict=False
        ):
            edges = 0, 0, -shifts[0], shifts[-1]
            padded = functional.pad(self.dropout(norm(x)) * real, edges)
            taps = [padded.narrow(1, shift - shifts[0], length) for shift in shifts]
            x = x + functional.glu(gate(torch.cat(taps, dim=-1)))
        return self.norms[-1](x)

    def forward_flat(self, words: Tensor, word_ids: Tensor, lengths: Tensor) -> Tensor:
        x, sizes = take(self.entry(words), word_ids), lengths.numpy()
        offsets = offsets_of(sizes)[:, None]
        starts, stops = offsets[:-1].repeat(sizes, 0), offsets[1:].repeat(sizes, 0)
        if self.positions is not None:
            x = x + take(self.positions, torch.from_numpy(ranges(0 * sizes, sizes)))
        gate: Any
        for norm, gate, shifts in zip(
            self.norms, self.gates, self.shifts, strict=False
        ):
            rows = np.arange(len(x))[:, None] + shifts
            rows[(rows < starts) | (rows >= stops)] = len(x)
            if packs_weights(x):
                x = add_gated(x, norm(x), rows, gate)
            else:
                table = functional.pad(self.dropout(norm(x)), (0, 0, 0, 1))
                x = x + functional.glu(
                    gate(take(table, torch.from_numpy(rows)).flatten(1))
                )
        return self.norms[-1](x)
