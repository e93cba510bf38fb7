"""The dilated convolutional encoder."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..._utils import ranges
from ..config import ConvolutionalConfig
from ..kernels import Linear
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
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(n_layers + 1))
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
        places, ends = ranges(0 * sizes, sizes)[:, None], sizes.repeat(sizes)[:, None]
        if self.positions is not None:
            x = x + take(self.positions, torch.from_numpy(places[:, 0]))
        for norm, gate, shifts in zip(self.norms, self.gates, self.shifts, strict=False):
            is_inside = (places + shifts >= 0) & (places + shifts < ends)
            rows = np.where(is_inside, np.arange(len(x))[:, None] + shifts, len(x))
            table = functional.pad(self.dropout(norm(x)), (0, 0, 0, 1))
            x = x + functional.glu(gate(take(table, torch.from_numpy(rows)).flatten(1)))
        return self.norms[-1](x)
