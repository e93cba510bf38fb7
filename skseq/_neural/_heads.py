"""Heads: scores for classes or, in a tagger, emissions, transitions and their losses."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._chain import Chain, Targets, crf_loss, pad
from .._compute import Array
from ._device import to_device
from ._dropout import Dropout

#: Stands for minus infinity where autograd would make that NaN.
_NEVER = -1e4


def to_host(tensor: Tensor) -> Array:
    """As a float32 NumPy array."""
    return tensor.detach().float().cpu().numpy()


class CRFLoss(torch.autograd.Function):
    """`crf_loss` for autograd. The chain core finds the gradients with the loss."""

    @staticmethod
    def forward(
        context: Any,
        emissions: Tensor,
        transitions: Tensor,
        rules: Chain,
        targets: Targets,
    ) -> Tensor:
        chain = rules.plus(to_host(transitions))
        loss, *gradients = crf_loss(chain, pad(to_host(emissions)), targets)
        arrays = [
            gradient[:, : rules.n_states].astype(np.float32) for gradient in gradients
        ]
        context.save_for_backward(*(to_device(array, emissions) for array in arrays))
        return emissions.new_tensor(loss)

    @staticmethod
    def backward(context: Any, scale: Tensor) -> Any:
        by_token, by_transition = context.saved_tensors
        return scale * by_token, scale * by_transition, None, None


class Head(nn.Module):
    """Dropout, perhaps a tanh layer, and scores in float32."""

    def __init__(
        self, n_inputs: int, n_outputs: int, dense_size: int | None, dropout: float
    ) -> None:
        super().__init__()
        self.hidden = nn.Sequential(Dropout(dropout))
        if dense_size:
            self.hidden.extend([nn.Linear(n_inputs, dense_size), nn.Tanh()])
        self.output = nn.Linear(dense_size or n_inputs, n_outputs)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.hidden(x).float()
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            return self.output(hidden)


class ChainHead(Head):
    """Scores for a chain whose legal moves are `rules`.

    Without `crf`, each token has its own softmax and all legal moves score zero.
    """

    def __init__(
        self,
        n_inputs: int,
        rules: Chain,
        crf: bool,
        dense_size: int | None,
        dropout: float,
    ) -> None:
        super().__init__(n_inputs, rules.n_states, dense_size, dropout)
        self.rules, self.crf = rules, crf
        self.transitions = nn.Parameter(
            torch.zeros(rules.n_states, rules.n_states), crf
        )

    def chain(self) -> Chain:
        """The current chain."""
        return self.rules.plus(to_host(self.transitions))

    def loss(self, emissions: Tensor, targets: Targets, objective: str) -> Tensor:
        """Minus the log probability of each path, or of each token's label."""
        if self.crf and objective == "path":
            return CRFLoss.apply(emissions, self.transitions, self.rules, targets)
        scores = (
            self._log_marginals(emissions, targets.offsets) if self.crf else emissions
        )
        masks = to_device(targets.masks[targets.rows, : self.rules.n_states], emissions)
        by_token = scores.logsumexp(dim=1) - (scores + masks).logsumexp(dim=1)
        return by_token @ to_device(targets.token_weights.astype(np.float32), emissions)

    def _log_marginals(self, emissions: Tensor, offsets: Array) -> Tensor:
        """Forward-backward in torch, up to a constant for each token.

        Training on marginals needs their derivatives, which the chain core does not give.
        """
        states = slice(self.rules.n_states)
        legal, edges = (
            to_device(np.maximum(scores[:, states], _NEVER), emissions)
            for scores in (self.rules.transitions, self.rules.edges)
        )
        moves, lengths = self.transitions + legal, np.diff(offsets)
        steps = np.arange(lengths.max())[:, None]
        real = np.flatnonzero(steps < lengths)

        def messages(tokens: Array, moves: Tensor, start: Tensor) -> Tensor:
            """What reaches each token, when step t of each sentence is ``tokens[t]``."""
            rows = emissions[to_device(tokens.clip(0, len(emissions) - 1), emissions)]
            arriving = [start.expand(rows.shape[1:])]
            for row in rows.unbind()[:-1]:
                leaving = (arriving[-1] + row).log_softmax(dim=1)
                arriving.append((leaving[:, :, None] + moves).logsumexp(dim=1))
            return torch.cat(arriving)[
                to_device(real[np.argsort(tokens.ravel()[real])], emissions)
            ]

        before = messages(offsets[:-1] + steps, moves, edges[0])
        after = messages(offsets[1:] - 1 - steps, moves.T, edges[1])
        return before + emissions + after
