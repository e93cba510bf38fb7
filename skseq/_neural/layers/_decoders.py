"""Scores for the next unit of a text, given those before it."""

import torch
from torch import Tensor, nn

from ..config import DecoderConfig
from ..inputs import UnitBatch
from ._dropout import Dropout
from ._encoders import build_encoder
from ._heads import Head
from ._pooling import take
from ._positions import sinusoids
from ._recurrent import Recurrent
from ._transformer import CrossAttention, Memory

#: What a decoder carries from one call to the next. Each tensor has a row for each sequence.
DecoderState = list[Tensor]


class Decoder(nn.Module):
    """An embedding, an encoder that never looks ahead, and a head.

    A recurrent encoder carries its state. Any other reads its earlier input again: all of it,
    or with a `stride` up to twice so many positions, of which the older half is then dropped.
    """

    def __init__(
        self,
        config: DecoderConfig,
        n_units: int,
        *,
        stride: int = 0,
        summary_width: int = 0,
        n_heads: int = 0,
    ) -> None:
        super().__init__()
        self.stride = stride
        self.table = nn.Embedding(n_units, config.embedding_dim)
        self.dropout = Dropout(config.head.dropout / 2)
        n_inputs = config.embedding_dim + summary_width
        self.encoder = build_encoder(config.encoder, n_inputs)
        width = self.encoder.width
        self.cross = CrossAttention(width, n_heads) if n_heads else None
        self.head = Head(config.head, width * (1 + bool(n_heads)), n_units)

    def forward(
        self,
        ids: Tensor,
        state: DecoderState | None = None,
        summary: Tensor | None = None,
        memory: Memory | None = None,
    ) -> tuple[Tensor, DecoderState]:
        """The head's input after each of these (batch, length) units, and the new state."""
        x = self.dropout(self.table(ids))
        if summary is not None:
            summary = summary[:, None].expand(-1, x.shape[1], -1)
            x = torch.cat([x, summary.to(x.dtype)], dim=2)
        if isinstance(self.encoder, Recurrent):
            x, state = self.encoder.advance(x, state)
            if self.cross is not None:
                x = torch.cat([x, self.cross(x, memory).tanh()], dim=2)
            return x, state
        whole = x if state is None else torch.cat([state[0], x], dim=1)
        lengths = ids.new_full((len(ids),), whole.shape[1])
        if memory is None:
            states = self.encoder(whole, lengths)
        else:
            places = torch.arange(whole.shape[1], device=ids.device)
            positions = sinusoids(places, whole.shape[2])
            states = self.encoder(whole + positions, lengths, memory)
        if self.stride and whole.shape[1] >= 2 * self.stride:
            whole = whole[:, -self.stride :]
        return states[:, -x.shape[1] :], [whole]

    def nll(
        self,
        batch: UnitBatch[Tensor],
        state: DecoderState | None = None,
        summary: Tensor | None = None,
        memory: Memory | None = None,
    ) -> tuple[Tensor, DecoderState]:
        """Minus the log probability of each target, given the true units before it.

        Also returns the new state, less the rows of the texts that have ended.
        """
        state = state and [part[: len(batch.previous)].detach() for part in state]
        x, state = self(batch.previous, state, summary, memory)
        scores = self.head(take(x.flatten(0, 1), batch.real))
        nll = nn.functional.cross_entropy(scores, batch.targets, reduction="none")
        return nll, state
