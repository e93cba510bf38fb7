"""Forward-backward in float64 logarithms, for sentences whose probabilities would underflow."""

import numpy as np

from .._utils import LANES, Array, inline_kernel, kernel
from ._packed import Background, Packed, value_at
from ._scores import Chain, log_sum

#: A term this far below a sum does not change it.
_NEGLIGIBLE = -40.0


def log_space_posterior(
    chain: Chain,
    scores: Array,
    weight: float,
    path: Array,
    marginals: Array,
    pairs: Array,
    steps: Array,
) -> float:
    """One sentence, from its `relative_scores`; returns their log partition function.

    It sets `marginals`, and `steps` if there is a path. It adds to `pairs` unless that is empty.
    """
    alpha, arriving = np.zeros((2, *scores.shape))
    scratch = np.zeros((4, chain.width))
    marginals[:] = 0
    return _log_space_kernel(
        chain.forward, chain.backward, scores, weight, path,
        alpha, arriving, scratch, scratch[2:].ravel(), marginals, pairs, steps,
    )  # fmt: skip


@kernel
def _log_space_kernel(
    forward: Packed,
    backward: Packed,
    scores: Array,
    weight: float,
    path: Array,
    alpha: Array,
    arriving: Array,
    rows: Array,
    scratch: Array,
    marginals: Array,
    pairs: Array,
    steps: Array,
) -> float:
    # Each step is normalised on its own, so a huge score costs its neighbours no precision.
    length, width = scores.shape
    log_z = 0.0
    for t in range(length):
        if t:
            _log_multiply(alpha[t - 1], forward, arriving[t], scratch)
        c = log_sum(arriving[t], scores[t])
        if c == -np.inf:
            return c
        log_z += c
        for j in range(width):
            alpha[t, j] = arriving[t, j] + scores[t, j] - c

    # log P(i at t - 1, j at t) = alpha[t - 1, i] + transitions[i, j] + ratio[j], where ratio[j] is
    # log P(j at t) - arriving[t, j]. Each row of alpha is then overwritten with log P.
    ratio, beta = rows[0], rows[1]
    for t in range(length - 1, -1, -1):
        mass = 0.0
        for j in range(width):
            mass += np.exp(alpha[t, j])
        log_mass = np.log(mass)
        for j in range(width):
            later = alpha[t, j] - log_mass
            marginals[t, j] = weight * np.exp(later)
            ratio[j] = later - arriving[t, j] if later > -np.inf else later
        if not t:
            break
        for v in range(len(forward.bounds) if len(pairs) else 0):
            for line in range(forward.bounds[v, 0], forward.bounds[v, 1]):
                before = alpha[t - 1, forward.rows[line]]
                for lane in range(LANES):
                    joint = (
                        before + forward.values[line, lane] + ratio[v * LANES + lane]
                    )
                    if joint > _NEGLIGIBLE:
                        pairs[line, lane] += weight * np.exp(joint)
        _log_multiply(ratio, backward, beta, scratch)
        if len(path):
            i, j = path[t - 1], path[t]
            joint = value_at(forward, i, j, True) + ratio[j]
            steps[t] = np.exp(joint - beta[i]) if joint > -np.inf else 0.0
        for i in range(width):
            alpha[t - 1, i] += beta[i]
    return log_z


@kernel
def _log_add(a: float, b: float) -> float:
    top, gap = max(a, b), -abs(a - b)
    return top + np.log1p(np.exp(gap)) if gap > _NEGLIGIBLE else top


@kernel
def _log_multiply(logs: Array, scores: Packed, out: Array, scratch: Array) -> None:
    """``out = log(exp(logs) @ exp(scores))``."""
    for v in range(len(scores.bounds)):
        first, stop = scores.bounds[v, 0], scores.bounds[v, 1]
        for lane in range(LANES):
            top, total = -np.inf, 0.0
            for line in range(first, stop):
                top = max(top, logs[scores.rows[line]] + scores.values[line, lane])
            for line in range(first, stop):
                gap = logs[scores.rows[line]] + scores.values[line, lane] - top
                if gap > _NEGLIGIBLE:
                    total += np.exp(gap)
            out[v * LANES + lane] = top + np.log(total)
    _log_add_background(scores.background, logs, out, scratch)


@inline_kernel
def _log_add_background(
    background: Background | None, logs: Array, out: Array, scratch: Array
) -> None:
    if background is not None:
        terms, bounds, places, masks = background
        width = len(logs)
        for i in range(width):
            scratch[i] = logs[i] + terms[0, i]
        for b in range(0, width, LANES):
            scratch[width + b // LANES] = log_sum(logs[b : b + LANES], terms[0, b:])
        for v in range(width // LANES):
            rest = -np.inf
            for m in range(bounds[v], bounds[v + 1]):
                for lane in range(LANES):
                    if masks[m, lane]:
                        rest = _log_add(rest, scratch[places[m] + lane])
            for j in range(v * LANES, (v + 1) * LANES):
                out[j] = _log_add(out[j], rest + terms[1, j])
