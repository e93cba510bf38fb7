"""Heads: scores for classes or, in a tagger, emissions and transitions."""

import torch
from torch import Tensor, nn

from ..config import ChainHeadConfig, HeadConfig
from ..kernels import Linear, linear
from ._dropout import Dropout


class Head(nn.Module):
    """Dropout, perhaps a tanh layer, and scores in float32."""

    def __init__(self, config: HeadConfig, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.hidden = nn.ModuleList([Dropout(config.dropout)])
        if config.dense_size:
            self.hidden.append(nn.Linear(n_inputs, config.dense_size))
        self.output = Linear(config.dense_size or n_inputs, n_outputs)

    def forward(self, x: Tensor) -> Tensor:
        dropout, *dense = self.hidden
        x = linear(dropout(x), *dense, activation="tanh") if dense else dropout(x)
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            return self.output(x.float())


class ChainHead(Head):
    """A head with transition scores. Without a CRF, those stay zero."""

    def __init__(self, config: ChainHeadConfig, n_inputs: int, n_states: int) -> None:
        super().__init__(config, n_inputs, n_states)
        self.transitions = nn.Parameter(torch.zeros(n_states, n_states), config.crf)
