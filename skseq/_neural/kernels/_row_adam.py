"""Adam for embedding tables."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._utils import Array, kernel
from ..device import on_host


class RowAdam(torch.optim.SparseAdam):
    """``SparseAdam``, without its dozen passes on a CPU and its synchronisation on a GPU.

    It also takes a dense gradient, whose rows of zeros it skips. In a group that is not "lazy",
    a row goes on moving with its momentum when it has no gradient, as in ``Adam``.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._sums: dict[Tensor, Tensor] = {}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group, table in [(g, w) for g in self.param_groups for w in g["params"]]:
            if table.grad is None:
                continue
            (beta1, beta2), is_lazy = group["betas"], group.get("lazy", True)
            state = self.state[table]
            if not state:
                mean, square = torch.zeros_like(table), torch.zeros_like(table)
                state.update(step=0, exp_avg=mean, exp_avg_sq=square)
            state["step"] += 1
            step = state["step"]
            rate = group["lr"] * math.sqrt(1 - beta2**step) / (1 - beta1**step)
            tensors = state["exp_avg"], state["exp_avg_sq"], table
            settings = rate, 1 - beta1, 1 - beta2, group["eps"]
            if on_host(table) and table.grad.is_sparse:
                gradient = table.grad.coalesce()
                rows, values = gradient.indices()[0], gradient.values()
                if not is_lazy:
                    seen = state.setdefault("seen", table.new_zeros(len(table)))
                    rows, values = _with_seen_rows(rows, values, seen)
                arrays = rows, values, *tensors
                views = [tensor.detach().numpy() for tensor in arrays]
                _update(*views, np.array(settings, np.float32))  # type: ignore[call-arg]
            else:
                gradient = table.grad if is_lazy else table.grad.to_dense()
                _update_in_torch(
                    *self._rows(table, gradient), tensors, settings, is_lazy
                )

    def _rows(self, table: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """Rows and their whole gradients. A row may repeat, and is then written twice alike."""
        if not gradient.is_sparse:
            return torch.arange(len(table), device=table.device), gradient
        if table not in self._sums:
            self._sums[table] = torch.zeros_like(table)
        sums, rows = self._sums[table], gradient._indices()[0]
        values = sums.index_add_(0, rows, gradient._values()).index_select(0, rows)
        sums.index_fill_(0, rows, 0)
        return rows, values


def _with_seen_rows(
    rows: Tensor, values: Tensor, seen: Tensor
) -> tuple[Tensor, Tensor]:
    """Mark these rows as `seen`, and add a gradient of zero for the others that are."""
    every = seen.index_fill_(0, rows, 1).nonzero()[:, 0]
    padded = values.new_zeros(len(every), values.shape[1])
    return every, padded.index_copy_(0, torch.searchsorted(every, rows), values)


def _update_in_torch(
    rows: Tensor,
    values: Tensor,
    tensors: tuple[Tensor, ...],
    settings: tuple[float, ...],
    is_lazy: bool,
) -> None:
    rate, mean_rate, square_rate, epsilon = settings
    mean, square, weight = parts = [tensor.index_select(0, rows) for tensor in tensors]
    used = values.any(dim=1, keepdim=True).float() if is_lazy else 1.0
    mean.lerp_(values, mean_rate * used)
    square.lerp_(values.square(), square_rate * used)
    weight.addcdiv_(mean * used, square.sqrt().add_(epsilon), value=-rate)
    for tensor, part in zip(tensors, parts, strict=True):
        tensor.index_copy_(0, rows, part)


@kernel
def _update(
    rows: Array,
    values: Array,
    means: Array,
    squares: Array,
    weights: Array,
    settings: Array,
) -> None:
    rate, epsilon = settings[0], settings[3]
    mean_rate, square_rate = settings[1], settings[2]
    for i in range(len(rows)):
        gradient = values[i]
        mean = means[rows[i]]
        square = squares[rows[i]]
        weight = weights[rows[i]]
        for k in range(len(gradient)):
            mean[k] += mean_rate * (gradient[k] - mean[k])
            square[k] += square_rate * (gradient[k] * gradient[k] - square[k])
            weight[k] -= rate * mean[k] / (np.sqrt(square[k]) + epsilon)
