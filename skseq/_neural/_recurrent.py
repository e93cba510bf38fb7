"""LSTM, GRU and plain recurrent encoders."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._utils import LANES, Array
from ._dropout import Dropout
from ._flat_lstm import run_lstm
from ._products import multiply


def _run(network: nn.Module, x: Tensor, state: Any = None) -> Any:
    # cuDNN's autocast is float16 whatever was asked for, and small gradients vanish.
    with torch.autocast("cuda", enabled=False) if x.is_cuda else nullcontext():
        return network(x.float(), state)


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
        self.reads_words = cell == "lstm" and hidden_size >= LANES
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

        layer: Any
        for depth, layer in enumerate(self.layers):
            x = self.dropout(x) if depth else x
            outputs = [_run(layer[0], x)[0]]
            if len(layer) > 1:
                outputs.append(reverse(_run(layer[1], reverse(x))[0]))
            x = torch.cat(outputs, dim=-1)
        return x

    def read_words(self, x: Tensor, kinds: Array, lengths: Array) -> Tensor:
        """`forward` on a CPU, for flat sequences whose position p is ``x[kinds[p]]``."""
        layer: Any
        for depth, layer in enumerate(self.layers):
            terms = multiply(
                self.dropout(x) if depth else x,
                torch.cat([part.weight_ih_l0 for part in layer]),
                torch.cat([part.bias_ih_l0 + part.bias_hh_l0 for part in layer]),
            )
            weights = torch.stack([part.weight_hh_l0 for part in layer])
            x = run_lstm(terms.view(len(x), len(layer), -1), weights, kinds, lengths)
            kinds = np.arange(len(x))
        return x

    def advance(
        self, x: Tensor, state: list[Tensor] | None
    ) -> tuple[Tensor, list[Tensor]]:
        """Go on forwards. The state has a (batch, 1 or 2, width) tensor for each layer."""
        layer: Any
        after = []
        for depth, layer in enumerate(self.layers):
            own: Any = state and [
                part[None].contiguous() for part in state[depth].unbind(1)
            ]
            is_lstm = isinstance(layer[0], nn.LSTM)
            x, own = _run(
                layer[0],
                self.dropout(x) if depth else x,
                own and (tuple(own) if is_lstm else own[0]),
            )
            after.append(
                torch.stack(
                    [part[0].float() for part in (own if is_lstm else [own])], dim=1
                )
            )
        return x, after
