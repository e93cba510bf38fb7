"""Heads: scores for classes or, in a tagger, emissions, transitions and their losses."""

import numpy as np
import torch
from torch import Tensor, nn

from .._chain import Chain
from .._utils import Array, take_runs
from ._crf import CRFLoss, PlacedTargets
from ._device import to_host
from ._dropout import Dropout
from ._placed import take

#: Stands for minus infinity where autograd would make that NaN.
_NEVER = -1e4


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

    def loss(
        self, emissions: Tensor, targets: PlacedTargets, chosen: Array, objective: str
    ) -> Tensor:
        """Minus the log probability of each chosen path, or of each of its tokens' labels."""
        if self.crf and objective == "path":
            return CRFLoss.apply(emissions, self.transitions, targets, chosen)
        tokens, offsets = take_runs(targets.host.offsets, chosen)
        scores = (
            self._log_marginals(emissions, targets.table, offsets)
            if self.crf
            else emissions
        )
        masks = targets.masks.index_select(0, take(targets.rows, tokens))
        by_token = scores.logsumexp(dim=1) - (scores + masks).logsumexp(dim=1)
        return (
            by_token * take(targets.weights, np.repeat(chosen, np.diff(offsets)))
        ).sum()

    def _log_marginals(
        self, emissions: Tensor, rules: Tensor, offsets: Array
    ) -> Tensor:
        """Forward-backward in torch, up to a constant for each token.

        Training on marginals needs their derivatives, which the chain core does not give.
        """
        legal, edges = rules.clamp(min=_NEVER).split([self.rules.n_states, 2])
        moves, lengths = self.transitions + legal, np.diff(offsets)
        steps = np.arange(lengths.max())[:, None]
        real = np.flatnonzero(steps < lengths)

        def messages(tokens: Array, moves: Tensor, start: Tensor) -> Tensor:
            """What reaches each token, when step t of each sentence is ``tokens[t]``."""
            rows = take(emissions, tokens.clip(0, len(emissions) - 1))
            arriving = [start.expand(rows.shape[1:])]
            for row in rows.unbind()[:-1]:
                leaving = (arriving[-1] + row).log_softmax(dim=1)
                arriving.append((leaving[:, :, None] + moves).logsumexp(dim=1))
            return take(torch.cat(arriving), real[np.argsort(tokens.ravel()[real])])

        before = messages(offsets[:-1] + steps, moves, edges[0])
        after = messages(offsets[1:] - 1 - steps, moves.T, edges[1])
        return before + emissions + after
