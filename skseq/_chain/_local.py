"""Locally normalised chains, in which each step is a softmax over the next state.

The normaliser of the step into token t depends on the state at t - 1 alone. Subtracted
from that token's emissions, it turns the model into an ordinary chain.
"""

from dataclasses import replace

import numpy as np

from .._utils import LANES, Array, aligned_empty, kernel, simd
from ._loss import Targets, subtract_allowed
from ._packed import GROUP, Packed, multiply, scores_at
from ._scores import Chain, log_sum, relative_scores


def normalize_locally(
    chain: Chain, emissions: Array, offsets: Array, direction: str
) -> Array:
    """Emissions under which a path scores the sum of its steps' log probabilities.

    For both directions, it scores the mean of the two sums.
    """
    if direction == "forward":
        return _normalize_forward(chain, emissions, offsets)
    flipped = _normalize_forward(
        chain.reversed, _flip(emissions), offsets[-1] - offsets[::-1]
    )
    out = _flip(flipped)
    if direction == "both":
        out += _normalize_forward(chain, emissions, offsets)
        out *= 0.5
    return out


def memm_loss(
    chain: Chain, emissions: Array, targets: Targets, direction: str
) -> tuple[float, Array, Array]:
    """The negative log-likelihood of the allowed paths, averaged over directions; a `Loss`."""
    chain = chain.counting()
    if direction == "both":
        targets = replace(targets, weights=targets.weights / 2)
    if direction == "forward":
        return _forward_loss(chain, emissions, targets)
    loss, gradient, pairs = _forward_loss(
        chain.reversed, _flip(emissions), targets.reversed()
    )
    gradient = _flip(gradient)
    if chain.learned is None:
        pairs[:, : chain.n_states] = pairs[:, : chain.n_states].T.copy()
    if direction == "both":
        forward = _forward_loss(chain, emissions, targets)
        loss += forward[0]
        gradient += forward[1]
        pairs += forward[2]
    return loss, gradient, pairs


def _flip(rows: Array) -> Array:
    out = aligned_empty(*rows.shape)
    out[:] = rows[::-1]
    return out


def _normalize_forward(chain: Chain, emissions: Array, offsets: Array) -> Array:
    out = aligned_empty(*emissions.shape)
    odds, sums = aligned_empty(2, GROUP + 2, chain.width)
    _normalize(
        chain.forward, chain.factors[1], chain.shift, chain.edges,
        emissions, offsets, odds, sums, out,
    )  # fmt: skip
    return out


def _forward_loss(
    chain: Chain, emissions: Array, targets: Targets
) -> tuple[float, Array, Array]:
    # With complete labels, each token needs only its own normaliser: K terms, not K * K.
    complete = targets.are_complete(chain.n_states)
    scores = emissions
    if not complete:
        scores = _normalize_forward(chain, emissions, targets.offsets)
    gradient = aligned_empty(*emissions.shape)
    gradient.fill(0)
    pairs = np.zeros(chain.forward.values.shape)
    log_z = subtract_allowed(chain, scores, targets, gradient, pairs)
    loss = -(targets.weights * log_z).sum()
    expected = np.zeros_like(chain.forward.values)
    normalizers = _add_softmaxes(
        chain.forward, chain.edges, emissions, targets.offsets, targets.weights,
        aligned_empty(chain.width), gradient, expected,
    )  # fmt: skip
    pairs = chain.read_counts(pairs + expected)
    return float(loss + normalizers if complete else loss), gradient, pairs


@kernel
def _normalize(
    forward: Packed,
    factors: Packed,
    shift: float,
    edges: Array,
    emissions: Array,
    offsets: Array,
    odds: Array,
    sums: Array,
    out: Array,
) -> None:
    n_states, width = len(forward.lines), emissions.shape[1]
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        if first == stop:
            continue
        relative_scores(emissions, edges, first, stop, out[first:stop])
        for t in range(first, stop):
            k = (t - first) % GROUP
            if not k:
                last = min(GROUP, stop - t) - 1
                for b in range(0, (last + 1) * width, LANES):
                    simd.store(odds, b, simd.exp(simd.load(out, t * width + b)))
                multiply(odds, (0, min(1, last), min(2, last), last), factors, sums)
            if t == first:
                total = 0.0
                for j in range(n_states):
                    total += odds[0, j]
                for j in range(n_states if total else 0):
                    out[t, j] -= np.log(total)
                continue
            for i in range(n_states):
                if sums[k, i] > 1e-25:
                    normalizer = np.log(sums[k, i]) + shift
                else:  # terms that underflowed may matter
                    for b in range(0, width, LANES):
                        simd.store(odds, b, scores_at(forward, i, b))
                    normalizer = log_sum(out[t], odds[0])
                out[t - 1, i] -= normalizer if normalizer > -np.inf else np.inf
        for j in range(n_states):  # the chain adds these again
            if edges[0, j] > -np.inf:
                out[first, j] -= edges[0, j]
            if edges[1, j] > -np.inf:
                out[stop - 1, j] -= edges[1, j]


@kernel
def _add_softmaxes(
    forward: Packed,
    edges: Array,
    emissions: Array,
    offsets: Array,
    weights: Array,
    scratch: Array,
    gradient: Array,
    pairs: Array,
) -> float:
    """Add each step's softmax, weighted by how likely its previous state is.

    On entry, `gradient` holds minus those weights, so rows are visited last to first.
    Returns the weighted sum of the normalisers.
    """
    n_states, width = len(forward.lines), emissions.shape[1]
    normalizers = 0.0
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        for t in range(stop - 1, first - 1, -1):
            for i in range(n_states if t > first else 1):
                weight = -gradient[t - 1, i] if t > first else weights[s]
                if weight == 0:
                    continue
                top = simd.splat(-np.inf)
                for b in range(0, width, LANES):
                    step = (
                        scores_at(forward, i, b) if t > first else simd.load(edges, b)
                    )
                    scores = simd.load(emissions, t * width + b) + step
                    if t == stop - 1:
                        scores = scores + simd.load(edges, width + b)
                    simd.store(scratch, b, scores)
                    top = simd.maximum(top, scores)
                largest = simd.largest(top)
                mass = simd.splat(0.0)
                for b in range(0, width, LANES):
                    odds = simd.exp(simd.load(scratch, b) - simd.splat(largest))
                    simd.store(scratch, b, odds)
                    mass = mass + odds
                total = simd.total(mass)
                normalizers += weight * (largest + np.log(np.float64(total)))
                for b in range(0, width, LANES):
                    expected = simd.load(scratch, b) * simd.splat(weight / total)
                    cell = t * width + b
                    simd.store(gradient, cell, simd.load(gradient, cell) + expected)
                    if t > first:
                        cell = forward.lines[i, b // LANES] * LANES
                        simd.store(pairs, cell, simd.load(pairs, cell) + expected)
    return normalizers
