"""The simple recurrent unit (Lei and Zhang 2017).

Its gates read the input alone, so one product serves all positions, and only this runs in turn::

    c[t] = forget[t] * c[t - 1] + (1 - forget[t]) * new[t]
    h[t] = reset[t] * c[t] + (1 - reset[t]) * skip[t]

`terms` has the shape (batch, length, 4, n_directions * size), with the four in that order of
forget, reset, new and skip, and the gates before their sigmoid.
"""

import torch
from torch import Tensor, nn

from ..config import SRUConfig
from ..device import on_host
from ..kernels import SRURecurrence
from ._dropout import Dropout
from ._encoders import Encoder, register_encoder
from ._positions import real_positions
from ._symbolic import is_symbolic


@register_encoder(SRUConfig)
class SimpleRecurrent(Encoder):
    """Stacked layers."""

    def __init__(self, config: SRUConfig, n_inputs: int) -> None:
        super().__init__()
        self.size = config.hidden_size
        self.width = self.size * (1 + config.bidirectional)
        self.dropout = Dropout(config.dropout)
        sizes = [n_inputs] + [self.width] * (config.n_layers - 1)
        layers = [nn.Linear(size, 4 * self.width) for size in sizes]
        for layer in layers:
            # From the start, some units forget at once and others remember for long.
            forget_biases = layer.bias.data[: self.width].view(-1, self.size)
            forget_biases[:] = torch.linspace(-1, 3, self.size)
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            terms = layer(self.dropout(x) if depth else x).float()
            terms = terms.view(x.shape[0], x.shape[1], 4, self.width)
            in_kernel = on_host(x) and not is_symbolic(x)
            x = (SRURecurrence.apply if in_kernel else recur)(terms, lengths, self.size)
        return x


def recur(terms: Tensor, lengths: Tensor, size: int) -> Tensor:
    """The states, outside the CPU's kernel."""
    forget, reset, new, skip = terms.unbind(2)
    forget, reset = forget.sigmoid(), reset.sigmoid()
    added = (1 - forget) * new * real_positions(terms, lengths)[..., None]
    scan = torch.ops.skseq.scan if is_symbolic(terms) else _parallel_scan
    directions = zip(forget.split(size, 2), added.split(size, 2), strict=True)
    cells = [scan(*pair, bool(backward)) for backward, pair in enumerate(directions)]
    return skip + reset * (torch.cat(cells, dim=2) - skip)


def _parallel_scan(kept: Tensor, c: Tensor, backward: bool) -> Tensor:
    """The cells in a logarithmic number of steps, each over all positions."""
    length = c.shape[1]
    for step in range((length - 1).bit_length()):
        edges = (0, 0, 0, 2**step) if backward else (0, 0, 2**step, 0)
        earlier, kept_earlier = (
            nn.functional.pad(part, edges).narrow(1, backward * 2**step, length)
            for part in (c, kept)
        )
        c, kept = c + kept * earlier, kept * kept_earlier
    return c
