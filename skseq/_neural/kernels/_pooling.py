"""Max pooling on a CPU, where torch's backward pass takes one row at a time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._utils import Array, kernel


class MaxPool(torch.autograd.Function):
    """The maximum of each run of rows; zero for an empty one."""

    @staticmethod
    def forward(context: Any, x: Tensor, offsets: Tensor) -> Tensor:
        best = torch.zeros(len(offsets) - 1, x.shape[1])
        rows = torch.zeros(best.shape, dtype=torch.int32)
        _maximise(x.detach().numpy(), offsets.numpy(), best.numpy(), rows.numpy())
        context.found = x.shape, rows, offsets
        return best

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        shape, rows, offsets = context.found
        filled = torch.from_numpy(np.flatnonzero(np.diff(offsets.numpy())))
        rows, grad_output = (t.index_select(0, filled) for t in (rows, grad_output))
        return torch.zeros(shape).scatter_(0, rows.long(), grad_output), None


@kernel
def _maximise(x: Array, offsets: Array, best: Array, rows: Array) -> None:
    for run in range(len(best)):
        top, at = best[run], rows[run]
        for t in range(offsets[run], offsets[run + 1]):
            row, is_first = x[t], t == offsets[run]
            for k in range(len(row)):
                wins = is_first | (row[k] > top[k]) | np.isnan(row[k])
                top[k], at[k] = row[k] if wins else top[k], t if wins else at[k]
