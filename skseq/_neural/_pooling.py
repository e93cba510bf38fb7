"""One vector for each run of rows. An empty run gives zeros."""

import numpy as np
import torch
from torch import Tensor, nn

from .._compute import Array, offsets_of
from ._device import to_device
from ._windows import Windows


def pool(x: Tensor, lengths: Array, mode: str, weights: Tensor | None = None) -> Tensor:
    """The "max", "mean" or (weighted) "sum" of each run.

    An embedding bag is torch's fastest way to these, forwards and backwards.
    """
    every, starts = (
        torch.arange(len(x), device=x.device),
        to_device(offsets_of(lengths)[:-1], x),
    )
    return nn.functional.embedding_bag(
        every, x.float(), starts, mode=mode, per_sample_weights=weights
    )


def spread(x: Tensor, lengths: Array) -> Tensor:
    """Row i of `x`, ``lengths[i]`` times."""
    return x.index_select(0, to_device(np.repeat(np.arange(len(lengths)), lengths), x))


def softmax_by_run(scores: Tensor, lengths: Array) -> Tensor:
    """Weights that sum to one in each run."""
    scores = scores.float()[:, None]
    powers = (scores - spread(pool(scores.detach(), lengths, "max"), lengths)).exp()
    return (powers / spread(pool(powers, lengths, "sum"), lengths))[:, 0]


class Pooling(nn.Module):
    """The maximum, the mean, a mean with learned attention, or the last state.

    The last `n_backward` features come from a recurrence that ends at the first token.
    A recurrence starts afresh in each window, so a text longer than one has many last
    states, and gets their mean.
    """

    def __init__(self, width: int, kind: str, window: int, n_backward: int) -> None:
        super().__init__()
        self.kind, self._window, self._n_forward = kind, window, width - n_backward
        if kind == "attention":
            self.score = nn.Sequential(
                nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1, bias=False)
            )

    def forward(self, x: Tensor, lengths: Array) -> Tensor:
        if self.kind == "attention":
            return pool(x, lengths, "sum", softmax_by_run(self.score(x)[:, 0], lengths))
        if self.kind != "last":
            return pool(x, lengths, self.kind)
        cut = Windows.of(lengths, self._window)
        last, first = (
            x.index_select(0, to_device(at, x)) for at in (cut.high - 1, cut.low)
        )
        ends = torch.cat(
            [last[:, : self._n_forward], first[:, self._n_forward :]], dim=1
        )
        return pool(ends, cut.counts, "mean")
