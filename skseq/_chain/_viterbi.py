"""The best path."""

import numpy as np

from .._utils import (
    LANES,
    Array,
    aligned_empty,
    inline_kernel,
    kernel,
    longest_run,
    simd,
)
from ._scores import Chain, four_sources

load, maximum, spread = simd.load, simd.maximum, simd.spread

#: A row of the lattice is shifted back to zero once its best score is this far away.
_MAX_DRIFT = 32


def viterbi(chain: Chain, emissions: Array, offsets: Array) -> Array:
    """The best state of each token, or -1 throughout a sentence with no legal path."""
    path = np.empty(len(emissions), np.int32)
    lattice = aligned_empty(longest_run(offsets), chain.width)
    scores = chain.transitions, chain.reversed.transitions, chain.sources, chain.edges
    best_paths(*scores, emissions, offsets, lattice, path)
    return path


@inline_kernel
def _best_arrivals(
    lattice: Array, t: int, transitions: Array, sources: Array, b: int
) -> simd.Vector:
    """For the vector of states at `b`, the best score of a path through token t and into each."""
    width = transitions.shape[1]
    block_sources = sources[np.uint64(b) // np.uint64(LANES)]
    at = t * width
    m0 = m1 = m2 = m3 = simd.splat(-np.inf)
    for n in range(0, block_sources[0], 4):
        i, j, k, m = four_sources(block_sources, n)
        m0 = maximum(m0, spread(lattice, at + i) + load(transitions, i * width + b))
        m1 = maximum(m1, spread(lattice, at + j) + load(transitions, j * width + b))
        m2 = maximum(m2, spread(lattice, at + k) + load(transitions, k * width + b))
        m3 = maximum(m3, spread(lattice, at + m) + load(transitions, m * width + b))
    return maximum(maximum(m0, m1), maximum(m2, m3))


@inline_kernel
def _best_state(lattice: Array, t: int, bonuses: Array, row: int) -> int:
    """The first argmax of ``lattice[t] + bonuses[row]``."""
    width = lattice.shape[1]
    top = simd.splat(-np.inf)
    for b in range(0, width, LANES):
        scores = load(lattice, t * width + b) + load(bonuses, row * width + b)
        top = maximum(top, scores)
    largest, best = simd.largest(top), 0
    for b in range(width - LANES, -1, -LANES):
        scores = load(lattice, t * width + b) + load(bonuses, row * width + b)
        lane = simd.find(scores, largest)
        best = b + lane if lane < LANES else best
    return best


@kernel
def backtrack(transposed: Array, lattice: Array, path: Array, t: int) -> None:
    """Fill ``path[:t]`` with the best way to reach ``path[t]``.

    Finding each predecessor again costs K steps a token; storing them all costs K * K.
    """
    state = int(path[t])
    for before in range(t - 1, -1, -1):
        path[before] = state = _best_state(lattice, before, transposed, state)


@kernel
def best_paths(
    transitions: Array,
    transposed: Array,
    sources: Array,
    edges: Array,
    emissions: Array,
    offsets: Array,
    lattice: Array,
    path: Array,
) -> None:
    """`viterbi`, leaving the last sentence's best prefix scores in `lattice`."""
    n_states, width = transitions.shape
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        if first == stop:
            continue

        # lattice[t, j] = emissions[t, j] + max over i of lattice[t - 1, i] + transitions[i, j].
        # A row that has drifted is moved back to zero, so that neither length nor a huge
        # score costs the later tokens any precision.
        for t in range(stop - first):
            row, top = t * width, simd.splat(-np.inf)
            for b in range(0, width, LANES):
                scores = load(emissions, first * width + row + b)
                if t:
                    arrivals = _best_arrivals(lattice, t - 1, transitions, sources, b)
                    scores = scores + arrivals
                else:
                    scores = scores + load(edges, b)
                if first + t + 1 == stop:
                    scores = scores + load(edges, width + b)
                simd.store(lattice, row + b, scores)
                top = maximum(top, scores)
            largest = simd.largest(top)
            if _MAX_DRIFT < abs(largest) < np.inf:
                for b in range(row, row + width, LANES):
                    simd.store(lattice, b, load(lattice, b) - simd.splat(largest))

        last, best = stop - first - 1, 0
        for j in range(n_states):
            if lattice[last, j] > lattice[last, best]:
                best = j
        if lattice[last, best] > -np.inf:
            path[stop - 1] = best
            backtrack(transposed, lattice, path[first:stop], last)
        else:
            for t in range(first, stop):
                path[t] = -1
