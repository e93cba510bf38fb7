"""One vector for each run of rows."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._inputs import Windowing, Windows
from .._utils import Array, kernel, offsets_of
from ._device import on_host, to_device
from ._placed import take


class _Maximum(torch.autograd.Function):
    """The maximum of each run on a CPU, where torch would go back one row at a time."""

    @staticmethod
    def forward(context: Any, x: Tensor, offsets: Array) -> Tensor:
        best = torch.zeros(len(offsets) - 1, x.shape[1])
        rows = torch.zeros(best.shape, dtype=torch.int32)
        _maximise(x.detach().numpy(), offsets, best.numpy(), rows.numpy())
        context.found = (
            x.shape,
            rows,
            torch.from_numpy(np.flatnonzero(np.diff(offsets))),
        )
        return best

    @staticmethod
    def backward(context: Any, by_run: Tensor) -> Any:
        shape, rows, filled = context.found
        rows, by_run = (part.index_select(0, filled) for part in (rows, by_run))
        return torch.zeros(shape).scatter_(0, rows.long(), by_run), None


@kernel
def _maximise(x: Array, offsets: Array, best: Array, rows: Array) -> None:
    for run in range(len(best)):
        top, at = best[run], rows[run]
        for t in range(offsets[run], offsets[run + 1]):
            row, is_first = x[t], t == offsets[run]
            for k in range(len(row)):
                wins = is_first | (row[k] > top[k]) | np.isnan(row[k])
                top[k], at[k] = row[k] if wins else top[k], t if wins else at[k]


class Runs:
    """Consecutive runs of rows, of these lengths."""

    def __init__(self, lengths: Array) -> None:
        self._lengths = lengths

    def pool(self, x: Tensor, mode: str, weights: Tensor | None = None) -> Tensor:
        """The "max", "mean" or (weighted) "sum" of each run. An empty one sums to zero."""
        if mode == "max" and on_host(x):
            return _Maximum.apply(x.float().contiguous(), offsets_of(self._lengths))
        # An embedding bag is torch's fastest way to these, forwards and backwards.
        every = torch.arange(len(x), device=x.device)
        starts = offsets_of(self._lengths)[:-1]
        return nn.functional.embedding_bag(
            every,
            x.float(),
            to_device(starts, x),
            mode=mode,
            per_sample_weights=weights,
        )

    def spread(self, x: Tensor) -> Tensor:
        """Row i of `x`, for each row of run i."""
        return take(x, np.repeat(np.arange(len(self._lengths)), self._lengths))

    def ends(self, window: Windowing, like: Tensor) -> tuple[Tensor, Tensor, "Runs"]:
        """The first and last row that each window answers for, and the runs of windows."""
        cut = Windows.of(self._lengths, window)
        return to_device(cut.low, like), to_device(cut.high - 1, like), Runs(cut.counts)

    def softmax(self, scores: Tensor, mode: str = "sum") -> Tensor:
        """Weights whose "sum", or "mean", is one in each run."""
        scores = scores.float()[:, None]
        powers = (scores - self.spread(self.pool(scores.detach(), "max"))).exp()
        return (powers / self.spread(self.pool(powers, mode)))[:, 0]


class Pooling(nn.Module):
    """The maximum, the mean, a mean with learned attention, or the last state.

    The last `n_backward` features come from a recurrence that ends at the first token.
    A recurrence starts afresh in each window, so a text longer than one has many last
    states, and gets their mean.
    """

    def __init__(
        self,
        width: int,
        kind: str,
        window: Windowing,
        n_backward: int,
        hidden_size: int,
    ) -> None:
        super().__init__()
        self.kind, self._window, self._n_forward = kind, window, width - n_backward
        if kind == "attention":
            self.score = nn.Sequential(
                nn.Linear(width, hidden_size),
                nn.Tanh(),
                nn.Linear(hidden_size, 1, bias=False),
            )

    def forward(self, x: Tensor, texts: Runs) -> Tensor:
        if self.kind == "attention":
            return texts.pool(x, "sum", texts.softmax(self.score(x)[:, 0]))
        if self.kind != "last":
            return texts.pool(x, self.kind)
        first, last, windows = texts.ends(self._window, x)
        forward, backward = x.index_select(0, last), x.index_select(0, first)
        ends = torch.cat(
            [forward[:, : self._n_forward], backward[:, self._n_forward :]], dim=1
        )
        return windows.pool(ends, "mean")
