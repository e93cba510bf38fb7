"""Locally normalised chains, in which each step is a softmax over the next state.

The normaliser of the step into token t depends on the state at t - 1 alone. Subtracted
from that token's emissions, it turns the model into an ordinary chain.
"""

from dataclasses import replace

import numpy as np

from .._utils import LANES, Array, aligned_empty, kernel, simd
from ._loss import Targets, subtract_allowed
from ._scores import Chain, log_sum, relative_scores, weighted_rows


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
    if direction == "both":
        targets = replace(targets, weights=targets.weights / 2)
    if direction == "forward":
        return _forward_loss(chain, emissions, targets)
    loss, gradient, pairs = _forward_loss(
        chain.reversed, _flip(emissions), targets.reversed()
    )
    gradient = _flip(gradient)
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
    _normalize(
        chain.transitions, chain.reversed.factors, chain.reversed.sources, chain.shift, chain.edges,
        emissions, offsets, aligned_empty(2, chain.width), out,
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
    pairs = np.zeros(chain.transitions.shape)
    log_z = subtract_allowed(chain, scores, targets, gradient, pairs)
    loss = -(targets.weights * log_z).sum()
    expected = np.zeros_like(chain.transitions)
    normalizers = _add_softmaxes(
        chain.transitions, chain.edges, emissions, targets.offsets, targets.weights,
        aligned_empty(chain.width), gradient, expected,
    )  # fmt: skip
    return float(loss + normalizers if complete else loss), gradient, pairs + expected


@kernel
def _normalize(
    transitions: Array,
    transposed: Array,
    successors: Array,
    shift: float,
    edges: Array,
    emissions: Array,
    offsets: Array,
    scratch: Array,
    out: Array,
) -> None:
    n_states, width = transitions.shape
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        if first == stop:
            continue
        relative_scores(emissions, edges, first, stop, out[first:stop])
        for t in range(first, stop):
            for b in range(0, width, LANES):
                simd.store(scratch, b, simd.exp(simd.load(out, t * width + b)))
            if t == first:
                total = 0.0
                for j in range(n_states):
                    total += scratch[0, j]
                for j in range(n_states if total else 0):
                    out[t, j] -= np.log(total)
                continue
            for b in range(0, width, LANES):
                sums = weighted_rows(scratch, 0, transposed, successors, b)
                simd.store(scratch, width + b, sums)
            for i in range(n_states):
                if scratch[1, i] > 1e-25:
                    normalizer = np.log(scratch[1, i]) + shift
                else:  # terms that underflowed may matter
                    normalizer = log_sum(out[t], transitions[i])
                out[t - 1, i] -= normalizer if normalizer > -np.inf else np.inf
        for j in range(n_states):  # the chain adds these again
            if edges[0, j] > -np.inf:
                out[first, j] -= edges[0, j]
            if edges[1, j] > -np.inf:
                out[stop - 1, j] -= edges[1, j]


@kernel
def _add_softmaxes(
    transitions: Array,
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
    n_states, width = transitions.shape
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
                    step = simd.load(transitions if t > first else edges, i * width + b)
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
                        cell = i * width + b
                        simd.store(pairs, cell, simd.load(pairs, cell) + expected)
    return normalizers
