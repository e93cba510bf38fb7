"""Marginals, partition functions and expected transition counts.

The fast kernel works in scaled float32 probabilities. It detects when underflow could
have mattered, and those sentences are recomputed in float64 log space.
"""

from typing import NamedTuple

import numpy as np

from .._utils import LANES, Array, aligned_empty, kernel, longest_run, simd
from ._scores import Chain, four_sources, log_sum, relative_scores, weighted_rows

# A term that underflows is below 1e-36, and its error is multiplied by a backward message. So
# the result is accurate if no message exceeds _MAX_MESSAGE. _MESSAGE_FLOOR is added to each
# message, and is larger than anything that the message itself lost to underflow.
_MAX_MESSAGE = 1e19
_MESSAGE_FLOOR = 1e-14

_NO_PATH = np.empty(0, np.int32)
_NO_WEIGHTS = np.empty(0)


class Posterior(NamedTuple):
    """The results of forward-backward. A sentence with no legal path has log_z = -inf."""

    #: (n_tokens, W): each state's probability, times the sentence's weight.
    marginals: Array
    #: (n_sentences,): the logarithm of the sum over paths of exp(score).
    log_z: Array
    #: (K, W): weighted expected counts of the transitions, if weights were given.
    pairs: Array
    #: (n_tokens,): P(path[t] | path[t - 1]), if a path was given.
    steps: Array


def forward_backward(
    chain: Chain,
    emissions: Array,
    offsets: Array,
    weights: Array = _NO_WEIGHTS,
    path: Array = _NO_PATH,
) -> Posterior:
    """The posterior of every sentence; `weights` holds one float64 for each."""
    marginals = aligned_empty(*emissions.shape)
    log_z = np.empty(len(offsets) - 1)
    steps = np.ones(len(path))
    sums = aligned_empty(*chain.transitions.shape)
    sums.fill(0)
    alpha, ahead = aligned_empty(2, longest_run(offsets) + 1, chain.width)
    _scaled_kernel(
        chain.factors, chain.sources, chain.reversed.factors, chain.reversed.sources,
        chain.shift, chain.edges,
        emissions, offsets, weights, path,
        alpha, ahead, marginals, log_z, sums, steps,
    )  # fmt: skip
    pairs = np.multiply(sums, chain.factors, dtype=np.float64)

    for s in np.flatnonzero(np.isnan(log_z)):
        first, stop = offsets[s : s + 2]
        rows = slice(first, stop)
        removed = relative_scores(emissions, chain.edges, first, stop, ahead)
        log_z[s] = removed + _log_space_kernel(
            chain.transitions, ahead[: stop - first], weights[s] if len(weights) else 1.0,
            path[rows], np.zeros((2, stop - first, chain.n_states)),
            marginals[rows], pairs, steps[rows],
        )  # fmt: skip
    return Posterior(marginals, log_z, pairs, steps)


def segment_probabilities(
    posterior: Posterior, path: Array, starts: Array, stops: Array
) -> Array:
    """The probability that the states equal `path` on each of these disjoint ranges.

    `posterior` must have been computed with that path. Given the sentence, the states
    are a Markov chain, so this is one marginal times the steps that follow it.
    """
    factors = np.append(posterior.steps, 1.0)
    factors[starts] = posterior.marginals[starts, path[starts]]
    bounds = np.column_stack([starts, stops]).ravel()
    return np.minimum(np.multiply.reduceat(factors, bounds)[::2], 1.0)


@kernel
def _scaled_kernel(
    factors: Array,
    sources: Array,
    transposed: Array,
    successors: Array,
    shift: float,
    edges: Array,
    emissions: Array,
    offsets: Array,
    weights: Array,
    path: Array,
    alpha: Array,
    ahead: Array,
    marginals: Array,
    log_z: Array,
    sums: Array,
    steps: Array,
) -> None:
    width = factors.shape[1]
    for s in range(len(offsets) - 1):
        first, length = offsets[s], offsets[s + 1] - offsets[s]
        log_z[s] = 0.0
        if length == 0:
            continue
        weight = weights[s] if len(weights) else 1.0
        removed = relative_scores(emissions, edges, first, first + length, ahead)
        for cell in range(0, length * width, LANES):
            simd.store(ahead, cell, simd.exp(simd.load(ahead, cell)))

        # alpha[t] = (alpha[t - 1] @ factors) * ahead[t] / c[t], which sums to one.
        # ahead[t] is divided by c[t] too; the product of all c is Z.
        product, safe = 1.0, True
        for t in range(length):
            mass = simd.splat(0.0)
            for b in range(0, width, LANES):
                vector = simd.load(ahead, t * width + b)
                if t:
                    vector = vector * weighted_rows(alpha, t - 1, factors, sources, b)
                simd.store(alpha, t * width + b, vector)
                mass = mass + vector
            c = simd.total(mass)
            if not c > 1 / _MAX_MESSAGE:
                safe = False
                break
            inverse = np.float32(1) / c
            for cell in range(t * width, (t + 1) * width, LANES):
                simd.store(alpha, cell, simd.load(alpha, cell) * simd.splat(inverse))
                simd.store(ahead, cell, simd.load(ahead, cell) * simd.splat(inverse))
            marginals[first + t, 0] = inverse  # kept here until the backward pass
            product *= c
            if not 1e-200 < product < 1e200:
                removed += np.log(product)
                product = 1.0

        # beta[t] = factors @ ahead[t + 1], and then ahead[t] *= beta[t].
        for t in range(length - 1 if safe else -1, -1, -1):
            row, out = t * width, (first + t) * width
            inverse = marginals[first + t, 0]
            mass = top = simd.splat(0.0)
            for b in range(0, width, LANES):
                beta = simd.splat(1.0)
                if t + 1 < length:
                    beta = weighted_rows(ahead, t + 1, transposed, successors, b)
                    beta = beta + simd.splat(_MESSAGE_FLOOR)
                top = simd.maximum(top, beta)
                simd.store(ahead, row + b, simd.load(ahead, row + b) * beta)
                simd.store(alpha, length * width + b, beta)
                vector = simd.load(alpha, row + b) * beta
                simd.store(marginals, out + b, vector)
                mass = mass + vector
            if not simd.largest(top) * inverse < _MAX_MESSAGE:
                safe = False
                break
            # The mass should be one, but rounding errors build up over a long sentence.
            scale = simd.splat(weight / simd.total(mass))
            for b in range(0, width, LANES):
                simd.store(marginals, out + b, simd.load(marginals, out + b) * scale)
            if len(path) and t + 1 < length:
                i, j = path[first + t], path[first + t + 1]
                joint = factors[i, j] * ahead[t + 1, j]
                steps[first + t + 1] = joint / alpha[length, i]

        if not safe:
            log_z[s] = np.nan
            continue
        log_z[s] = removed + np.log(product) + (length - 1) * shift
        if len(weights):
            _add_pairs(alpha, ahead, length, weight, sources, sums)


@kernel
def _add_pairs(
    alpha: Array, ahead: Array, length: int, weight: float, sources: Array, sums: Array
) -> None:
    """sums += weight * alpha[:length - 1].T @ ahead[1:length], for the legal transitions."""
    width = sums.shape[1]
    for b in range(0, width, LANES):
        block_sources = sources[b // LANES]
        for n in range(0, block_sources[0], 4):
            i, j, k, m = four_sources(block_sources, n)
            s0 = s1 = s2 = s3 = simd.splat(0.0)
            for row in range(0, (length - 1) * width, width):
                vector = simd.load(ahead, row + width + b)
                s0 = simd.fma(simd.spread(alpha, row + i), vector, s0)
                s1 = simd.fma(simd.spread(alpha, row + j), vector, s1)
                s2 = simd.fma(simd.spread(alpha, row + k), vector, s2)
                s3 = simd.fma(simd.spread(alpha, row + m), vector, s3)
            for done in range(n, min(n + 4, block_sources[0])):
                cell = block_sources[done + 1] * width + b
                total = simd.fma(simd.splat(weight), s0, simd.load(sums, cell))
                simd.store(sums, cell, total)
                s0, s1, s2 = s1, s2, s3


@kernel
def _log_space_kernel(
    transitions: Array,
    scores: Array,
    weight: float,
    path: Array,
    messages: Array,
    marginals: Array,
    pairs: Array,
    steps: Array,
) -> float:
    """One sentence, from its `relative_scores`; returns their log partition function.

    Each step is normalised on its own, so a huge score costs its neighbours no precision.
    """
    length, n_states = messages.shape[1:]
    alpha, arriving = messages[0], messages[1]
    for t in range(length):
        for j in range(marginals.shape[1]):
            marginals[t, j] = 0.0

    log_z = 0.0
    for t in range(length):
        for j in range(n_states if t else 0):
            arriving[t, j] = log_sum(alpha[t - 1], transitions[:, j])
        c = log_sum(arriving[t], scores[t])
        if c == -np.inf:
            return c
        log_z += c
        for j in range(n_states):
            alpha[t, j] = arriving[t, j] + scores[t, j] - c

    # P(i at t - 1, j at t) = P(j at t) * exp(alpha[t - 1, i] + transitions[i, j]
    # - arriving[t, j]). Each row of alpha is then overwritten with the marginals.
    later = alpha[length - 1]
    for j in range(n_states):
        later[j] = np.exp(later[j])
    for t in range(length - 1, -1, -1):
        mass = 0.0
        for j in range(n_states):
            mass += later[j]
        for j in range(n_states):
            later[j] /= mass
            marginals[t, j] = weight * later[j]
        for i in range(n_states if t else 0):
            earlier = chosen = 0.0
            for j in range(n_states):
                if later[j] > 0:
                    score = alpha[t - 1, i] + transitions[i, j] - arriving[t, j]
                    joint = later[j] * np.exp(score)
                    earlier += joint
                    pairs[i, j] += weight * joint
                    if len(path) and j == path[t]:
                        chosen = joint
            if len(path) and i == path[t - 1]:
                steps[t] = chosen / earlier if earlier else 0.0
            alpha[t - 1, i] = earlier
        later = alpha[t - 1]
    return log_z
