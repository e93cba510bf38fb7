"""The best path."""

import numpy as np

from .._compute import LANES, Array, aligned_empty, kernel, simd
from ._scores import Chain, relative_scores


def viterbi(chain: Chain, emissions: Array, offsets: Array) -> Array:
    """The best state of each token, or -1 throughout a sentence with no legal path."""
    return decode(chain, emissions, offsets, aligned_empty(*emissions.shape))


def decode(chain: Chain, emissions: Array, offsets: Array, lattice: Array) -> Array:
    """`viterbi`, leaving the last sentence's best prefix scores in `lattice`."""
    path = np.empty(len(emissions), np.int32)
    _viterbi(chain.transitions, chain.edges, emissions, offsets, lattice, path)
    return path


@kernel
def backtrack(transitions: Array, lattice: Array, path: Array, t: int) -> None:
    """Fill ``path[:t]`` with the best way to reach ``path[t]``.

    Finding each predecessor again costs K steps a token; storing them all costs K * K.
    """
    for before in range(t - 1, -1, -1):
        following = np.uint32(path[before + 1])
        best, best_score = 0, np.float32(-np.inf)
        for i in range(len(transitions)):
            score = lattice[np.uint64(before), i] + transitions[i, following]
            if score > best_score:
                best, best_score = i, score
        path[before] = best


@kernel
def _viterbi(
    transitions: Array,
    edges: Array,
    emissions: Array,
    offsets: Array,
    lattice: Array,
    path: Array,
) -> None:
    n_states, width = transitions.shape
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        if first == stop:
            continue
        relative_scores(emissions, edges, first, stop, lattice)

        # lattice[t, j] += max over i of lattice[t - 1, i] + transitions[i, j], with
        # each row then lowered to a best of zero, so that length costs no precision.
        for row in range(width, (stop - first) * width, width):
            top = simd.splat(-np.inf)
            for b in range(0, width, LANES):
                even = odd = simd.splat(-np.inf)
                for i in range(0, n_states, 2):
                    j = min(i + 1, n_states - 1)
                    from_i = simd.spread(lattice, row - width + i)
                    from_j = simd.spread(lattice, row - width + j)
                    even = simd.maximum(
                        even, from_i + simd.load(transitions, i * width + b)
                    )
                    odd = simd.maximum(
                        odd, from_j + simd.load(transitions, j * width + b)
                    )
                scores = simd.maximum(even, odd) + simd.load(lattice, row + b)
                simd.store(lattice, row + b, scores)
                top = simd.maximum(top, scores)
            largest = simd.largest(top)
            if largest > -np.inf:
                for b in range(row, row + width, LANES):
                    simd.store(lattice, b, simd.load(lattice, b) - simd.splat(largest))

        last, best = stop - first - 1, 0
        for j in range(n_states):
            if lattice[last, j] > lattice[last, best]:
                best = j
        if lattice[last, best] > -np.inf:
            path[stop - 1] = best
            backtrack(transitions, lattice, path[first:stop], last)
        else:
            for t in range(first, stop):
                path[t] = -1
