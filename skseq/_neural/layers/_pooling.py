"""One vector for each run of rows."""

from typing import Literal

import torch
from torch import Tensor, nn

from ..config import ClassifierConfig
from ..device import on_host
from ..inputs import Runs, WindowEnds
from ..kernels import MaxPool
from ._symbolic import is_symbolic


def take(source: Tensor, indices: Tensor) -> Tensor:
    """The rows at these indices, which may have any shape."""
    if indices.ndim == 1:
        return source.index_select(0, indices)
    if is_symbolic(indices):  # one node
        return nn.functional.embedding(indices, source)
    return source.index_select(0, indices.flatten()).unflatten(0, indices.shape)


def pool(
    x: Tensor,
    runs: Runs[Tensor],
    mode: Literal["max", "mean", "sum"],
    weights: Tensor | None = None,
) -> Tensor:
    """The maximum, mean or (weighted) sum of each run. An empty one sums to zero."""
    if is_symbolic(x):  # an embedding bag would be exported as a loop
        x = x if weights is None else x * weights[:, None]
        pooled = torch.ops.skseq.pool(x, runs.sizes, runs.owners, mode == "max")
        return pooled / runs.sizes[:, None].float() if mode == "mean" else pooled
    if mode == "max" and on_host(x):
        return MaxPool.apply(x.float().contiguous(), runs.offsets)
    # An embedding bag is torch's fastest way to these, forwards and backwards.
    rows = torch.arange(len(x), device=x.device)
    return nn.functional.embedding_bag(
        rows, x.float(), runs.offsets[:-1], mode=mode, per_sample_weights=weights
    )


def softmax(
    scores: Tensor, runs: Runs[Tensor], mode: Literal["sum", "mean"] = "sum"
) -> Tensor:
    """Weights whose sum, or mean, is one in each run."""
    scores = scores.float()[:, None]
    powers = (scores - take(pool(scores.detach(), runs, "max"), runs.owners)).exp()
    return (powers / take(pool(powers, runs, mode), runs.owners))[:, 0]


class Pooling(nn.Module):
    """The maximum, the mean, a mean with learned attention, or the last state.

    A backward recurrence has its last state at the first token. A recurrence starts afresh in
    each window, so a text longer than one has many last states, and gets their mean.
    """

    def __init__(self, config: ClassifierConfig, width: int) -> None:
        super().__init__()
        self.mode = config.pooling
        is_bidirectional = getattr(config.encoder, "bidirectional", False)
        self._n_forward = width // 2 if is_bidirectional else width
        if self.mode == "attention":
            self.score = nn.Sequential(
                nn.Linear(width, config.pooling_size),
                nn.Tanh(),
                nn.Linear(config.pooling_size, 1, bias=False),
            )

    def forward(
        self, x: Tensor, texts: Runs[Tensor], ends: WindowEnds[Tensor] | None
    ) -> Tensor:
        if self.mode == "attention":
            return pool(x, texts, "sum", softmax(self.score(x)[:, 0], texts))
        if self.mode != "last":
            return pool(x, texts, self.mode)
        assert ends is not None
        forward = take(x, ends.last)[:, : self._n_forward]
        backward = take(x, ends.first)[:, self._n_forward :]
        return pool(torch.cat([forward, backward], dim=1), ends.runs, "mean")
