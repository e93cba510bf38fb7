"""L-BFGS, with the orthant-wise extension (OWL-QN) for an L1 penalty.

SciPy's has no L1 penalty, works in float64 and uses one thread; with a million weights
it would take longer than the objective. Here the two-loop recursion runs on the inner
products of the stored vectors, so that an iteration reads them only twice.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .._utils import Array, Workers, reduction_kernel

#: Takes a point and an array to fill with the gradient; returns the value.
Function = Callable[[Array, Array], float]

_TILE = 2048
#: Relative changes of the objective below this are float32 rounding.
_NOISE = 1e-8


@dataclass(frozen=True)
class Stopping:
    """The stopping criteria and the history size of L-BFGS, under CRFsuite's names."""

    max_iterations: int | None
    epsilon: float
    period: int
    delta: float
    num_memories: int
    max_linesearch: int


def slices_of(size: int) -> list[tuple[int, int]]:
    """Fixed slices of a vector, each long enough to be worth a thread."""
    n_slices = 1 << min(3, (size // 200_000).bit_length())
    return list(pairwise(np.linspace(0, size, n_slices + 1).astype(int).tolist()))


class LBFGS:
    """Minimises ``function(x) + sum(l1 * abs(x))``; `l1` may be empty.

    Iterating yields the objective after each step. `x` is the current point.
    """

    def __init__(
        self,
        function: Function,
        x: Array,
        l1: Array,
        stopping: Stopping,
        workers: Workers,
    ) -> None:
        self.x, self.value, self.converged = x, np.inf, False
        self._function = function
        self._l1 = l1
        self._stopping = stopping
        self._workers = workers
        self._slices = slices_of(len(x))
        # Steps s in the first m rows, changes y of the gradient in the next m, and last
        # the slope: the gradient or, with L1, OWL-QN's pseudo-gradient (the smallest subgradient).
        self._m = stopping.num_memories
        self._basis = np.zeros((2 * self._m + 1, len(x)), np.float32)
        self._products = np.zeros((len(self._basis), len(self._basis)))
        self._memory: list[int] = []  # the rows of s in use, oldest first
        self._slot = 0  # the row of s that the next step takes
        buffers = np.zeros((3, len(x)), np.float32)
        self._gradient, self._trial, self._trial_gradient = buffers

    def __iter__(self) -> Iterator[float]:
        stopping = self._stopping
        self.value, _ = self._evaluate(0.0)
        converged = self._accept()
        values = [self.value]
        while not converged:
            if len(values) - 1 == stopping.max_iterations:
                return
            if not self._line_search():
                if not self._memory:
                    break
                self._memory.clear()
                continue
            converged = self._accept()
            values.append(self.value)
            yield self.value
            if len(values) > stopping.period:
                gain = values[-1 - stopping.period] - self.value
                converged |= gain < stopping.delta * self.value
        self.converged = True

    def _sum(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """The total of ``kernel(first, stop, *arguments)`` over the slices."""
        parts = self._workers.map(lambda s: kernel(*s, *arguments), self._slices)
        return np.sum(parts, axis=0)

    def _direction(self) -> Array:
        """The two-loop recursion, giving the direction's coefficients in the basis."""
        products, m = self._products, self._m
        coefficients = np.zeros(len(products))
        coefficients[-1] = -1
        if not self._memory:
            return coefficients / np.sqrt(products[-1, -1])
        alphas = {}
        for i in reversed(self._memory):
            alphas[i] = products[i] @ coefficients / products[i, m + i]
            coefficients[m + i] -= alphas[i]
        newest = self._memory[-1]
        coefficients *= products[newest, m + newest] / products[m + newest, m + newest]
        for i in self._memory:
            beta = products[m + i] @ coefficients / products[i, m + i]
            coefficients[i] += alphas[i] - beta
        return coefficients

    def _evaluate(
        self, step: float, coefficients: Array | None = None
    ) -> tuple[float, float]:
        """The objective at a trial point, and the change that the gradient predicts."""
        weights = np.array([] if coefficients is None else coefficients, np.float32)
        move = self._basis, weights, self._slot, self.x, np.float32(step)
        penalty, change = self._sum(_trial_point, *move, self._l1, self._trial)
        return self._function(self._trial, self._trial_gradient) + penalty, change

    def _line_search(self) -> bool:
        """Backtrack until the step lowers the objective enough (Armijo's condition)."""
        step, coefficients = 1.0, self._direction()
        for attempt in range(self._stopping.max_linesearch):
            value, change = self._evaluate(step, None if attempt else coefficients)
            if change < 0 and value <= self.value + 1e-4 * change:
                self.value = value
                return True
            if abs(change) <= _NOISE * self.value:
                break
            # The lowest point of a fitted parabola.
            lowest = -change / (2 * (value - self.value - change))
            step *= min(lowest, 0.5) if lowest > 0.1 else 0.1
        return False

    def _accept(self) -> bool:
        """Move to the trial point and store the step; return whether the gradient is near zero."""
        s, y = self._slot, self._m + self._slot

        def update(first: int, stop: int) -> Array:
            sums = np.zeros((2, len(self._basis) + 1))
            _update_basis(
                first, stop, self._basis, s, y, self.x, self._trial,
                self._gradient, self._trial_gradient, self._l1, sums,
            )  # fmt: skip
            return sums

        sums = self._sum(update)
        self.x, self._trial = self._trial, self.x
        self._gradient, self._trial_gradient = self._trial_gradient, self._gradient
        # The recursion never multiplies a step by an older y, nor by another step.
        self._products[[y, -1], :] = sums[:, :-1]
        self._products[:, [y, -1]] = sums[:, :-1].T
        self._memory = [i for i in self._memory if i != s]
        if self._products[s, y] > 0:  # partial labels can make the curvature negative
            self._memory.append(s)
            self._slot = (s + 1) % self._m
        return self._products[-1, -1] <= self._stopping.epsilon**2 * max(1, sums[0, -1])


@reduction_kernel
def _trial_point(
    first: int,
    stop: int,
    basis: Array,
    coefficients: Array,
    slot: int,
    x: Array,
    step: np.float32,
    l1: Array,
    trial: Array,
) -> tuple[float, float]:
    """trial = x + step * basis[slot], after setting that row if coefficients are given."""
    zero = np.float32(0)
    penalty = change = 0.0
    for a in range(first, stop, _TILE):
        b = min(a + _TILE, stop)
        direction = basis[slot, a:b]
        slope = basis[-1, a:b]
        here = x[a:b]
        there = trial[a:b]
        if len(coefficients):
            for i in range(b - a):
                direction[i] *= coefficients[slot]
        for k in range(len(coefficients)):
            row, factor = basis[k, a:b], coefficients[k]
            for i in range(b - a if k != slot and factor else 0):
                direction[i] += factor * row[i]
        for i in range(b - a):
            there[i] = here[i] + step * direction[i]
        size = predicted = zero
        costs = l1[a:b]
        for i in range(len(costs)):
            # Stay in the orthant; from zero, take the one in the descent direction.
            side = here[i] if here[i] != 0 else -slope[i]
            there[i] = there[i] if there[i] * side > 0 else zero
            size += costs[i] * abs(there[i])
        for i in range(b - a):
            predicted += slope[i] * (there[i] - here[i])
        penalty += float(size)
        change += float(predicted)
    return penalty, change


@reduction_kernel
def _update_basis(
    first: int,
    stop: int,
    basis: Array,
    s: int,
    y: int,
    old_x: Array,
    x: Array,
    old_gradient: Array,
    gradient: Array,
    l1: Array,
    sums: Array,
) -> None:
    """Set rows s, y and -1; sum the products of y and -1 with each row, and last x @ x."""
    zero = np.float32(0)
    for a in range(first, stop, _TILE):
        b = min(a + _TILE, stop)
        step, change, slope = basis[s, a:b], basis[y, a:b], basis[-1, a:b]
        here, before, g, old_g = x[a:b], old_x[a:b], gradient[a:b], old_gradient[a:b]
        norm = zero
        for i in range(b - a):
            step[i] = here[i] - before[i]
            norm += here[i] * here[i]
        for i in range(b - a):
            change[i], slope[i] = g[i] - old_g[i], g[i]
        costs = l1[a:b]
        for i in range(len(costs)):
            up, down = g[i] + costs[i], g[i] - costs[i]
            at_zero = min(up, zero) + max(down, zero)
            slope[i] = up if here[i] > 0 else down if here[i] < 0 else at_zero
            # A weight that stays at zero says nothing about the curvature among the others.
            change[i] = change[i] if step[i] != 0 else zero
        sums[0, -1] += norm
        for k in range(len(basis)):
            row, with_change, with_slope = basis[k, a:b], zero, zero
            for i in range(b - a):
                with_change += row[i] * change[i]
                with_slope += row[i] * slope[i]
            sums[0, k] += with_change
            sums[1, k] += with_slope
