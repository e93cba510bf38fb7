"""The n best paths."""

import numpy as np

from .._utils import Array, aligned_empty, kernel, longest_run
from ._scores import Chain
from ._viterbi import backtrack, best_paths


def nbest(
    chain: Chain, emissions: Array, offsets: Array, n: int
) -> tuple[Array, Array]:
    """Up to `n` paths through each sentence, best first.

    Returns the paths, (n, n_tokens), and how far each one's score lies below its sentence's
    best, (n_sentences, n). That is infinity where a sentence has no more paths.
    """
    longest = longest_run(offsets)
    n = min(n, chain.n_states ** min(longest, 64))
    paths = np.zeros((n, len(emissions)), np.int32)
    gaps = np.full((len(offsets) - 1, n), np.inf)
    _rank(
        chain.transitions, chain.reversed.transitions, chain.sources, chain.edges, emissions,
        offsets, aligned_empty(longest, chain.width), paths[0], paths, gaps,
        np.empty((n, 3), np.int64),
    )  # fmt: skip
    return paths, gaps


@kernel
def _rank(
    transitions: Array,
    transposed: Array,
    sources: Array,
    edges: Array,
    emissions: Array,
    offsets: Array,
    lattice: Array,
    best: Array,
    paths: Array,
    gaps: Array,
    forks: Array,
) -> None:
    for s in range(len(gaps)):
        first, stop = offsets[s], offsets[s + 1]
        bounds = offsets[s : s + 2]
        best_paths(
            transitions, transposed, sources, edges, emissions, bounds, lattice, best
        )
        if first == stop or best[first] >= 0:
            gaps[s, 0] = 0.0
            _enumerate(transposed, lattice, paths[:, first:stop], gaps[s], forks)


@kernel
def _enumerate(
    transposed: Array, lattice: Array, paths: Array, gaps: Array, forks: Array
) -> None:
    # Every other path has one parent: it equals the parent after some token t, takes
    # another state at t, and reaches that state in the best way. Its own children fork
    # before t. `forks` holds (parent, t, state), kept in order of `gaps`.
    n, length = paths.shape
    size = 1
    for rank in range(n):
        if rank == size:
            break
        path, limit = paths[rank], length
        if rank:
            parent, limit = forks[rank, 0], forks[rank, 1]
            for t in range(limit + 1, length):
                path[t] = paths[parent, t]
            path[limit] = forks[rank, 2]
            backtrack(transposed, lattice, path, limit)
        for t in range(limit):
            for state in range(len(transposed)):
                taken, other = lattice[t, path[t]], lattice[t, state]
                if t + 1 < length:
                    taken += transposed[path[t + 1], path[t]]
                    other += transposed[path[t + 1], state]
                gap = gaps[rank] + (np.float64(taken) - other)
                if state == path[t] or not gap < gaps[n - 1]:
                    continue
                size = min(size + 1, n)
                slot = size - 1
                while gaps[slot - 1] > gap:
                    gaps[slot] = gaps[slot - 1]
                    for field in range(3):
                        forks[slot, field] = forks[slot - 1, field]
                    slot -= 1
                gaps[slot] = gap
                forks[slot, 0], forks[slot, 1], forks[slot, 2] = rank, t, state
