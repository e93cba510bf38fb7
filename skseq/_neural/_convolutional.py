"""The dilated convolutional encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._dropout import Dropout
from ._positions import add_position_table, real_positions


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
        positions: str | None = None,
        window: int = 0,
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
        self.positions: Tensor | None
        add_position_table(self, positions, window, hidden_size)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        real, length = real_positions(x, lengths)[..., None], x.shape[1]
        x = self.entry(x)
        if self.positions is not None:
            x = x + self.positions[:length]
        for norm, gate, shifts in zip(
            self.norms, self.gates, self.shifts, strict=False
        ):
            padded = functional.pad(
                self.dropout(norm(x)) * real, (0, 0, -shifts[0], shifts[-1])
            )
            taps = [padded.narrow(1, shift - shifts[0], length) for shift in shifts]
            x = x + functional.glu(gate(torch.cat(taps, dim=-1)))
        return self.norms[-1](x)
