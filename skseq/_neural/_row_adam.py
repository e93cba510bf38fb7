"""Adam for embedding tables."""

import math
from typing import Any

import numpy as np
import torch

from .._compute import Array, kernel


class RowAdam(torch.optim.SparseAdam):
    """``SparseAdam``, which on a CPU takes a dozen passes over the rows. This takes one."""

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        if not group["params"][0].is_cpu:
            super().step()
            return
        first, second = group["betas"]
        for table in group["params"]:
            if table.grad is None:
                continue
            state, gradient = self.state[table], table.grad.coalesce()
            if not state:
                state.update(
                    step=0,
                    exp_avg=torch.zeros_like(table),
                    exp_avg_sq=torch.zeros_like(table),
                )
            state["step"] += 1
            rate = (
                group["lr"]
                * math.sqrt(1 - second ** state["step"])
                / (1 - first ** state["step"])
            )
            tensors = (
                gradient.indices()[0],
                gradient.values(),
                state["exp_avg"],
                state["exp_avg_sq"],
                table,
            )
            rows, values, means, squares, weights = (
                tensor.detach().numpy() for tensor in tensors
            )
            settings = np.array([rate, 1 - first, 1 - second, group["eps"]], np.float32)
            _update(rows, values, means, squares, weights, settings)


@kernel
def _update(
    rows: Array,
    values: Array,
    means: Array,
    squares: Array,
    weights: Array,
    settings: Array,
) -> None:
    rate, fast, slow, epsilon = settings[0], settings[1], settings[2], settings[3]
    for i in range(len(rows)):
        gradient, mean, square, weight = (
            values[i],
            means[rows[i]],
            squares[rows[i]],
            weights[rows[i]],
        )
        for k in range(len(gradient)):
            mean[k] += fast * (gradient[k] - mean[k])
            square[k] += slow * (gradient[k] * gradient[k] - square[k])
            weight[k] -= rate * mean[k] / (np.sqrt(square[k]) + epsilon)
