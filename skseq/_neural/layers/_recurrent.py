"""LSTM, GRU and plain recurrent encoders."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from ..config import RecurrentConfig
from ..kernels import flat_lstm, linear
from ._dropout import Dropout
from ._encoders import Encoder, register_encoder


def _run(network: nn.Module, x: Tensor, state: Any = None) -> Any:
    # cuDNN's autocast is float16 whatever was asked for, and small gradients vanish.
    with torch.autocast("cuda", enabled=False) if x.is_cuda else nullcontext():
        return network(x.float(), state)


@register_encoder(RecurrentConfig)
class Recurrent(Encoder):
    """Stacked LSTM, GRU or plain recurrent layers.

    Packed sequences are slow on a CPU. So the backward direction is a second forward
    network, over each sequence reversed within its own length.
    """

    def __init__(self, config: RecurrentConfig, n_inputs: int) -> None:
        super().__init__()
        cell = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}[config.cell]
        hidden_size, n_directions = config.hidden_size, 1 + config.bidirectional
        self.width = hidden_size * n_directions
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(
            nn.ModuleList(
                cell(size, hidden_size, batch_first=True) for _ in range(n_directions)
            )
            for size in [n_inputs] + [self.width] * (config.n_layers - 1)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        batch, length = x.shape[:2]
        steps, rows = (torch.arange(size, device=x.device) for size in (length, batch))
        reversed_steps = (lengths[:, None] - 1 - steps) % length
        order = (reversed_steps + length * rows[:, None]).flatten()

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

    def forward_flat(self, words: Tensor, word_ids: Tensor, lengths: Tensor) -> Tensor:
        x = words
        layer: Any
        for depth, layer in enumerate(self.layers):
            terms = linear(self.dropout(x) if depth else x, *layer)
            terms = terms.view(len(x), len(layer), -1)
            x = flat_lstm(terms, layer, word_ids, lengths)
            word_ids = torch.arange(len(x))
        return x

    def advance(
        self, x: Tensor, state: list[Tensor] | None
    ) -> tuple[Tensor, list[Tensor]]:
        """Go on from a state, which has a (batch, 1 or 2, width) tensor for each layer."""
        layer: Any
        new_state = []
        for depth, layer in enumerate(self.layers):
            is_lstm, hidden = isinstance(layer[0], nn.LSTM), None
            if state:
                parts = tuple(
                    part[None].contiguous() for part in state[depth].unbind(1)
                )
                hidden = parts if is_lstm else parts[0]
            x, last = _run(layer[0], self.dropout(x) if depth else x, hidden)
            parts = last if is_lstm else (last,)
            new_state.append(torch.stack([part[0].float() for part in parts], dim=1))
        return x, new_state


def bilstm(n_inputs: int, width: int) -> Recurrent:
    """One layer, with this width or one more."""
    config = RecurrentConfig(
        cell="lstm", hidden_size=(width + 1) // 2, n_layers=1, bidirectional=True, dropout=0.0
    )  # fmt: skip
    return Recurrent(config, n_inputs)
