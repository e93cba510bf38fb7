"""Marginals, partition functions and expected transition counts.

The fast kernel works in scaled float32 probabilities. It detects when underflow could
have mattered, and those sentences are recomputed in float64 log space.
"""

from typing import NamedTuple

import numpy as np

from .._utils import LANES, Array, aligned_empty, inline_kernel, kernel, simd
from ._log_space import log_space_posterior
from ._packed import GROUP, Packed, multiply, value_at
from ._scores import Chain, relative_scores

fma, load, splat, spread, store = (
    simd.fma,
    simd.load,
    simd.splat,
    simd.spread,
    simd.store,
)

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
    #: Weighted expected counts of the transitions, if weights were given; see `Loss`.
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
    if not len(weights):
        return packed_posterior(chain, emissions, offsets, weights, path)
    chain = chain.counting()
    posterior = packed_posterior(chain, emissions, offsets, weights, path)
    return posterior._replace(pairs=chain.read_counts(posterior.pairs))


def packed_posterior(
    chain: Chain,
    emissions: Array,
    offsets: Array,
    weights: Array,
    path: Array = _NO_PATH,
) -> Posterior:
    """`forward_backward`, with the pairs laid out as ``chain.forward.values``."""
    marginals = aligned_empty(*emissions.shape)
    log_z = np.empty(len(offsets) - 1)
    steps = np.ones(len(path))
    forward, backward = chain.factors
    factors = forward.values if len(weights) else forward.values[:0]
    sums = np.zeros(factors.shape, np.float32)
    negative_lengths = offsets[:-1] - offsets[1:]
    order = negative_lengths.argsort(kind="stable")
    n_rows = GROUP + 2 - sum(negative_lengths[order[:GROUP]].tolist())
    alpha, ahead = aligned_empty(2, n_rows, chain.width)
    _scaled_kernel(
        forward, backward, chain.shift, chain.edges,
        emissions, offsets, order, weights, path,
        np.empty((GROUP, 3), np.int64), np.empty(GROUP), alpha[-GROUP - 2 :],
        alpha, ahead, marginals, log_z, sums, steps,
    )  # fmt: skip
    pairs = np.multiply(sums, factors, dtype=np.float64)

    for s in np.isnan(log_z).nonzero()[0]:
        first, stop = offsets[s : s + 2]
        rows = slice(first, stop)
        removed = relative_scores(emissions, chain.edges, first, stop, ahead)
        weight = weights[s] if len(weights) else 1.0
        log_z[s] = removed + log_space_posterior(
            chain,
            ahead[: stop - first],
            weight,
            path[rows],
            marginals[rows],
            pairs,
            steps[rows],
        )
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
    forward: Packed,
    backward: Packed,
    shift: float,
    edges: Array,
    emissions: Array,
    offsets: Array,
    order: Array,
    weights: Array,
    path: Array,
    group: Array,
    scales: Array,
    products: Array,
    alpha: Array,
    ahead: Array,
    marginals: Array,
    log_z: Array,
    sums: Array,
    steps: Array,
) -> None:
    """Sentences of similar length go through the chain in groups, longest first.

    For each, `group` has its first token, its first row in `alpha` and `ahead`, and its length,
    which becomes zero if it needs log space.
    """
    width = emissions.shape[1]
    for g in range(0, len(order), GROUP):
        size, n_rows = min(GROUP, len(order) - g), 0
        for k in range(GROUP):
            first = length = 0
            if k < size:
                s = order[g + k]
                first, length = offsets[s], offsets[s + 1] - offsets[s]
                log_z[s] = max(length - 1, 0) * shift + relative_scores(
                    emissions, edges, first, first + length, ahead[n_rows:]
                )
            group[k, 0], group[k, 1], group[k, 2], scales[k] = first, n_rows, length, 1
            n_rows += length
        for cell in range(0, n_rows * width, LANES):
            store(ahead, cell, simd.exp(load(ahead, cell)))
        longest = group[0, 2]

        # alpha[t] = (alpha[t - 1] @ factors) * ahead[t] / c[t], which sums to one.
        # ahead[t] is divided by c[t] too; the product of all c is Z.
        for t in range(longest):
            if t:
                multiply(alpha, _rows_at(group, t - 1, False), forward, products)
            for k in range(size):
                if t >= group[k, 2]:
                    continue
                row, mass = (group[k, 1] + t) * width, splat(0.0)
                for b in range(0, width, LANES):
                    vector = load(ahead, row + b)
                    if t:
                        vector = vector * load(products, k * width + b)
                    store(alpha, row + b, vector)
                    mass = mass + vector
                c = simd.total(mass)
                if not c > 1 / _MAX_MESSAGE:
                    group[k, 2], log_z[order[g + k]] = 0, np.nan
                    continue
                inverse = np.float32(1) / c
                for b in range(0, width, LANES):
                    store(alpha, row + b, load(alpha, row + b) * splat(inverse))
                    store(ahead, row + b, load(ahead, row + b) * splat(inverse))
                # This is kept here until the backward pass.
                marginals[np.uint64(group[k, 0] + t), 0] = inverse
                scales[k] *= c
                if not 1e-200 < scales[k] < 1e200:
                    log_z[order[g + k]] += np.log(scales[k])
                    scales[k] = 1
        for k in range(size):
            log_z[order[g + k]] += np.log(scales[k])
            scales[k] = weights[order[g + k]] if len(weights) else 1.0

        # beta[t] = factors @ ahead[t + 1], and then ahead[t] *= beta[t].
        for done in range(longest):
            if done:
                multiply(ahead, _rows_at(group, done - 1, True), backward, products)
            for k in range(size):
                t = group[k, 2] - 1 - done
                if t < 0:
                    continue
                token, row = group[k, 0] + t, (group[k, 1] + t) * width
                inverse = marginals[np.uint64(token), 0]
                mass = top = splat(0.0)
                for b in range(0, width, LANES):
                    beta = splat(1.0)
                    if done:
                        beta = load(products, k * width + b) + splat(_MESSAGE_FLOOR)
                    top = simd.maximum(top, beta)
                    store(ahead, row + b, load(ahead, row + b) * beta)
                    vector = load(alpha, row + b) * beta
                    store(marginals, token * width + b, vector)
                    mass = mass + vector
                if not simd.largest(top) * inverse < _MAX_MESSAGE:
                    group[k, 2], log_z[order[g + k]] = 0, np.nan
                    continue
                # The mass should be one, but rounding errors build up over a long sentence.
                weight = np.float32(scales[k])
                scale = splat(weight / simd.total(mass))
                for b in range(0, width, LANES):
                    cell = token * width + b
                    store(marginals, cell, load(marginals, cell) * scale)
                    store(alpha, row + b, load(alpha, row + b) * splat(weight))
                if len(path) and done:
                    i, j = path[token], path[token + 1]
                    joint = (
                        value_at(forward, i, j, False) * ahead[group[k, 1] + t + 1, j]
                    )
                    steps[token + 1] = joint / (products[k, i] + _MESSAGE_FLOOR)

        if len(weights):
            # No transition leads into a sentence's first token, or through one that failed.
            for k in range(size):
                first, stop = group[k, 1], group[k + 1, 1] if k + 1 < GROUP else n_rows
                for cell in range(first * width, stop * width, LANES):
                    if not group[k, 2]:
                        store(alpha, cell, splat(0.0))
                    elif cell >= (first + 1) * width:
                        break
                    store(ahead, cell, splat(0.0))
            _add_pairs(alpha, ahead, n_rows, forward.bounds, forward.rows, sums)


@inline_kernel
def _rows_at(group: Array, step: int, from_end: bool) -> tuple[int, int, int, int]:
    """Each sentence's row after so many steps. One that has ended gets a row in use."""

    def row(k: int) -> int:
        if step >= group[k, 2]:
            return 0
        return group[k, 1] + (group[k, 2] - 1 - step if from_end else step)

    return row(0), row(1), row(2), row(3)


@kernel
def _add_pairs(
    alpha: Array, ahead: Array, length: int, bounds: Array, rows: Array, sums: Array
) -> None:
    """sums += alpha[:length - 1].T @ ahead[1:length], for the listed transitions."""
    width = alpha.shape[1]
    for v in range(len(bounds)):
        for line in range(bounds[v, 0], bounds[v, 1], GROUP):
            i, j, k, m = rows[line], rows[line + 1], rows[line + 2], rows[line + 3]
            s0 = s1 = s2 = s3 = splat(0.0)
            for row in range(0, (length - 1) * width, width):
                vector = load(ahead, row + width + v * LANES)
                s0 = fma(spread(alpha, row + i), vector, s0)
                s1 = fma(spread(alpha, row + j), vector, s1)
                s2 = fma(spread(alpha, row + k), vector, s2)
                s3 = fma(spread(alpha, row + m), vector, s3)
            for cell in range(line * LANES, (line + GROUP) * LANES, LANES):
                store(sums, cell, load(sums, cell) + s0)
                s0, s1, s2 = s1, s2, s3
