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
from ._packed import GROUP, Packed, add_background, has_background, scores_at
from ._scores import Chain

load, maximum, spread = simd.load, simd.maximum, simd.spread

#: A row of the lattice is shifted back to zero once its best score is this far away.
_MAX_DRIFT = 32


def viterbi(chain: Chain, emissions: Array, offsets: Array) -> Array:
    """The best state of each token, or -1 throughout a sentence with no legal path."""
    path = np.empty(len(emissions), np.int32)
    lattice = new_lattice(chain, offsets)
    best_paths(
        chain.forward, chain.backward, chain.edges, emissions, offsets, lattice, path
    )
    return path


def new_lattice(chain: Chain, offsets: Array) -> Array:
    """Room for the longest sentence, and two rows of scratch."""
    return aligned_empty(longest_run(offsets) + 2, chain.width)


@inline_kernel
def _best_arrivals(lattice: Array, t: int, forward: Packed, b: int) -> simd.Vector:
    """For the vector of states at `b`, the best listed way through token t and into each."""
    at, v = t * lattice.shape[1], np.uint64(b) // np.uint64(LANES)
    values = forward.values
    m0 = m1 = m2 = m3 = simd.splat(-np.inf)
    for line in range(forward.bounds[v, 0], forward.bounds[v, 1], GROUP):
        rows, cell = forward.rows[np.uint64(line) :], line * LANES
        m0 = maximum(m0, spread(lattice, at + rows[0]) + load(values, cell))
        m1 = maximum(m1, spread(lattice, at + rows[1]) + load(values, cell + LANES))
        m2 = maximum(m2, spread(lattice, at + rows[2]) + load(values, cell + 2 * LANES))
        m3 = maximum(m3, spread(lattice, at + rows[3]) + load(values, cell + 3 * LANES))
    return maximum(maximum(m0, m1), maximum(m2, m3))


@inline_kernel
def _best_state(lattice: Array, t: int, backward: Packed, after: int) -> int:
    """The first of the best states at token t, given the state after it."""
    width = lattice.shape[1]
    top = simd.splat(-np.inf)
    for b in range(0, width, LANES):
        scores = load(lattice, t * width + b) + scores_at(backward, after, b)
        top = maximum(top, scores)
    largest, best = simd.largest(top), 0
    for b in range(width - LANES, -1, -LANES):
        scores = load(lattice, t * width + b) + scores_at(backward, after, b)
        lane = simd.find(scores, largest)
        best = b + lane if lane < LANES else best
    return best


@kernel
def backtrack(backward: Packed, lattice: Array, path: Array, t: int) -> None:
    """Fill ``path[:t]`` with the best way to reach ``path[t]``.

    Finding each predecessor again costs K steps a token; storing them all costs K * K.
    """
    state = int(path[t])
    for before in range(t - 1, -1, -1):
        path[before] = state = _best_state(lattice, before, backward, state)


@kernel
def best_paths(
    forward: Packed,
    backward: Packed,
    edges: Array,
    emissions: Array,
    offsets: Array,
    lattice: Array,
    path: Array,
) -> None:
    """`viterbi`, leaving the last sentence's best prefix scores in `lattice`."""
    n_states, width = len(forward.lines), lattice.shape[1]
    scratch = len(lattice) - 2
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        if first == stop:
            continue

        # lattice[t, j] = emissions[t, j] + max over i of lattice[t - 1, i] + transitions[i, j].
        # A row that has drifted is moved back to zero, so that neither length nor a huge
        # score costs the later tokens any precision.
        for t in range(stop - first):
            row, top = t * width, simd.splat(-np.inf)
            if t and has_background(forward.background):
                for b in range(row, row + width, LANES):
                    simd.store(lattice, b, top)
                add_background(
                    forward.background, lattice, t - 1, lattice, t, scratch, True
                )
            for b in range(0, width, LANES):
                scores = load(emissions, first * width + row + b)
                if t:
                    arrivals = _best_arrivals(lattice, t - 1, forward, b)
                    if has_background(forward.background):
                        arrivals = maximum(arrivals, load(lattice, row + b))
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
            backtrack(backward, lattice, path[first:stop], last)
        else:
            for t in range(first, stop):
                path[t] = -1
