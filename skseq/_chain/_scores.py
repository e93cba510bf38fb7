"""The scores that do not depend on the sentence, in the forms that kernels read."""

from functools import cached_property

import numpy as np

from .._utils import (
    LANES,
    Array,
    aligned_empty,
    inline_kernel,
    kernel,
    padded_width,
    simd,
)

fma, load, spread = simd.fma, simd.load, simd.spread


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
    factors : array of shape (K, W)
        ``exp(transitions - shift)``.
    sources : uint32 array of shape (W / LANES, K + 4)
        For each vector of states: the number of their legal predecessors, then those
        predecessors. A tag scheme forbids most transitions, so this halves the work.
    """

    def __init__(self, transitions: Array, start: Array, end: Array) -> None:
        self.n_states = len(transitions)
        self.transitions = pad(transitions)
        self.width = self.transitions.shape[1]
        self.edges = pad(np.stack([start, end]))
        scores = self.transitions[:, : self.n_states].astype(np.float64)
        self.shift = float(scores.max()) if np.isfinite(scores).any() else 0.0
        scores -= self.shift
        in_range = scores > simd.EXP_FLOOR
        self.factors = pad(np.exp(scores, out=np.zeros_like(scores), where=in_range), 0)
        legal = self.transitions > -np.inf
        allowed = legal.reshape(self.n_states, -1, LANES).any(axis=2).T
        order = np.argsort(~allowed, axis=1, kind="stable")
        self.sources = np.zeros((self.width // LANES, self.n_states + 4), np.uint32)
        self.sources[:, 0] = allowed.sum(axis=1)
        self.sources[:, 1 : self.n_states + 1] = order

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

    def mix(self, transitions: Array, mixtures: Array) -> Array:
        """The transitions between mixtures of states: means over the legal transitions.

        Each column of `mixtures` has the shares of the K states in one mixture.
        """
        legal = np.isfinite(self.transitions[:, : self.n_states])
        sums, shares = (mixtures.T @ a @ mixtures for a in (transitions * legal, legal))
        return sums / np.maximum(shares, np.float32(1e-9))


@kernel
def relative_scores(
    emissions: Array, edges: Array, first: int, stop: int, out: Array
) -> float:
    """Write one sentence's scores, minus each row's maximum; return the maxima's sum.

    The start and end scores are folded in. With zero as every row's best, one huge
    score cannot wash out the rest of the sentence.
    """
    width = emissions.shape[1]
    removed = 0.0
    for t in range(first, stop):
        row = (t - first) * width
        top = simd.splat(-np.inf)
        for b in range(0, width, LANES):
            scores = load(emissions, t * width + b)
            if t == first:
                scores = scores + load(edges, b)
            if t == stop - 1:
                scores = scores + load(edges, width + b)
            simd.store(out, row + b, scores)
            top = simd.maximum(top, scores)
        largest = simd.largest(top)
        removed += largest
        if largest > -np.inf:
            for b in range(0, width, LANES):
                simd.store(out, row + b, load(out, row + b) - simd.splat(largest))
    return removed


@inline_kernel
def weighted_rows(
    weights: Array, row: int, matrix: Array, sources: Array, b: int
) -> simd.Vector:
    """The vector at column `b` of ``weights[row] @ matrix``."""
    width, block_sources = matrix.shape[1], sources[np.uint64(b) // np.uint64(LANES)]
    at, count = row * width, np.int64(block_sources[0])
    s0 = s1 = s2 = s3 = simd.splat(0.0)  # independent sums, which the CPU can overlap
    for n in range(0, count & ~3, 4):
        i, j, k, m = four_sources(block_sources, n)
        s0 = fma(spread(weights, at + i), load(matrix, i * width + b), s0)
        s1 = fma(spread(weights, at + j), load(matrix, j * width + b), s1)
        s2 = fma(spread(weights, at + k), load(matrix, k * width + b), s2)
        s3 = fma(spread(weights, at + m), load(matrix, m * width + b), s3)
    for n in range(count & ~3, count):
        i = block_sources[np.uint64(n + 1)]
        s0 = fma(spread(weights, at + i), load(matrix, i * width + b), s0)
    return (s0 + s1) + (s2 + s3)


@inline_kernel
def four_sources(block_sources: Array, n: int) -> tuple[np.int64, ...]:
    """States n to n + 3 in a row of `Chain.sources`. Past its count, they are filler."""
    four = block_sources[np.uint64(n + 1) :]
    return np.int64(four[0]), np.int64(four[1]), np.int64(four[2]), np.int64(four[3])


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
