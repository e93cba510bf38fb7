"""The scores that do not depend on the sentence, in the forms that kernels read."""

from functools import cached_property

import numpy as np

from .._compute import LANES, Array, aligned_empty, kernel, padded_width, simd


def pad(scores: Array, fill: float = -np.inf) -> Array:
    """Copy to float32, with the last axis padded to whole vectors."""
    n_states = scores.shape[-1]
    padded = aligned_empty(*scores.shape[:-1], padded_width(n_states))
    padded[..., :n_states] = scores
    padded[..., n_states:] = fill
    return padded


class Chain:
    """Transition, start and end scores; minus infinity forbids.

    Attributes
    ----------
    transitions : array of shape (K, W)
    edges : array of shape (2, W)
        The start scores and the end scores.
    shift : float
        The largest transition score.
    factors : array of shape (2, K, W)
        ``exp(transitions - shift)``, and its transpose.
    """

    def __init__(self, transitions: Array, start: Array, end: Array) -> None:
        self.n_states = len(transitions)
        self.transitions = pad(transitions)
        self.width = self.transitions.shape[1]
        self.edges = pad(np.stack([start, end]))
        scores = self.transitions[:, : self.n_states].astype(np.float64)
        self.shift = float(scores.max()) if np.isfinite(scores).any() else 0.0
        scores -= self.shift
        factors = np.exp(
            scores, out=np.zeros_like(scores), where=scores > simd.EXP_FLOOR
        )
        self.factors = pad(np.stack([factors, factors.T]), 0.0)

    @cached_property
    def reversed(self) -> "Chain":
        """The chain that gives each path the same score when read backwards."""
        states = slice(self.n_states)
        return Chain(self.transitions[:, states].T, *self.edges[::-1, states])

    def plus(self, transitions: Array) -> "Chain":
        """This chain with these scores, padded or not, added to its transitions."""
        states = slice(self.n_states)
        total = self.transitions[:, states] + transitions[:, states]
        return Chain(total, *self.edges[:, states])


@kernel
def relative_scores(
    emissions: Array, edges: Array, first: int, stop: int, out: Array
) -> float:
    """Write one sentence's scores, each row less its largest; return the sum of those.

    The start and end scores are folded in. With zero as every row's best, one huge
    score cannot wash out the rest of the sentence.
    """
    width = emissions.shape[1]
    removed = 0.0
    for t in range(first, stop):
        row = (t - first) * width
        top = simd.splat(-np.inf)
        for b in range(0, width, LANES):
            scores = simd.load(emissions, t * width + b)
            if t == first:
                scores = scores + simd.load(edges, b)
            if t == stop - 1:
                scores = scores + simd.load(edges, width + b)
            simd.store(out, row + b, scores)
            top = simd.maximum(top, scores)
        largest = simd.largest(top)
        removed += largest
        if largest > -np.inf:
            for b in range(0, width, LANES):
                simd.store(out, row + b, simd.load(out, row + b) - simd.splat(largest))
    return removed


@kernel
def weighted_rows(weights: Array, row: int, matrix: Array, b: int) -> simd.Vector:
    """The vector at column `b` of ``weights[row] @ matrix``."""
    n_states, width = matrix.shape
    # Four sums, so that each addition need not wait for the one before.
    s0 = s1 = s2 = s3 = simd.splat(0.0)
    whole = n_states & ~3
    for i in range(0, whole, 4):
        at, cell = row * width + i, i * width + b
        s0 = simd.fma(simd.spread(weights, at), simd.load(matrix, cell), s0)
        s1 = simd.fma(simd.spread(weights, at + 1), simd.load(matrix, cell + width), s1)
        s2 = simd.fma(
            simd.spread(weights, at + 2), simd.load(matrix, cell + 2 * width), s2
        )
        s3 = simd.fma(
            simd.spread(weights, at + 3), simd.load(matrix, cell + 3 * width), s3
        )
    for i in range(whole, n_states):
        s0 = simd.fma(
            simd.spread(weights, row * width + i), simd.load(matrix, i * width + b), s0
        )
    return (s0 + s1) + (s2 + s3)


@kernel
def log_sum(a: Array, b: Array) -> float:
    """``log(sum(exp(a + b)))`` in float64, over the length of `a`."""
    top = -np.inf
    for i in range(len(a)):
        top = max(top, np.float64(a[i]) + b[i])
    if top == -np.inf:
        return top
    total = 0.0
    for i in range(len(a)):
        total += np.exp(np.float64(a[i]) + b[i] - top)
    return top + np.log(total)
