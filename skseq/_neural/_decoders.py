"""Scores for the next unit of a text, given those before it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._utils import Array
from ._dropout import Dropout
from ._encoders import build_encoder
from ._heads import Head
from ._placed import padded_runs, take
from ._positions import sinusoids
from ._recurrent import Recurrent
from ._transformer import CrossAttention, Memory

#: What a decoder carries from one call to the next. Each tensor has a row for each sequence.
State = list[Tensor]


class Decoder(nn.Module):
    """An embedding, an encoder that never looks ahead, and a head.

    A recurrent encoder carries its state. Any other reads its earlier input again: all of it,
    or with a `stride` up to twice so many positions, of which the older half is then dropped.
    """

    def __init__(
        self,
        n_units: int,
        embedding_dim: int,
        encoder: dict[str, Any],
        head: dict[str, Any],
        stride: int = 0,
        summary_width: int = 0,
        n_heads: int = 0,
    ) -> None:
        super().__init__()
        self.stride = stride
        self.table = nn.Embedding(n_units, embedding_dim)
        self.dropout = Dropout(head["dropout"] / 2)
        self.encoder = build_encoder(embedding_dim + summary_width, **encoder)
        width = self.encoder.width
        self.cross = CrossAttention(width, n_heads) if n_heads else None
        self.head = Head(width * (1 + bool(n_heads)), n_units, **head)

    def forward(
        self,
        ids: Tensor,
        state: State | None = None,
        summary: Tensor | None = None,
        memory: Memory | None = None,
    ) -> tuple[Tensor, State]:
        """The head's input after each of these (batch, length) units, and the new state."""
        x = self.dropout(self.table(ids))
        if summary is not None:
            x = torch.cat(
                [x, summary[:, None].expand(-1, x.shape[1], -1).to(x.dtype)], dim=2
            )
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
            states = self.encoder(
                whole + sinusoids(places, whole.shape[2]), lengths, memory
            )
        is_full = self.stride and whole.shape[1] >= 2 * self.stride
        return states[:, -x.shape[1] :], [
            whole[:, -self.stride :] if is_full else whole
        ]

    def surprise(
        self,
        ids: Tensor,
        starts: Array,
        lengths: Array,
        state: State | None,
        *source: Any,
    ) -> tuple[Tensor, Array, State]:
        """Minus the log probability of each unit in these runs of `ids`, given the true ones
        before it. Also returns the units' positions, and the new state.
        """
        at, real = padded_runs(starts, lengths)
        # A text's first unit follows the last text's closing boundary, or the very last's.
        x, state = self(take(ids, (at - 1) % len(ids)), state, *source)
        scores = self.head(take(x.flatten(0, 1), np.flatnonzero(real)))
        found = nn.functional.cross_entropy(
            scores, take(ids, at[real]), reduction="none"
        )
        return found, at[real], state
