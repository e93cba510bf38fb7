"""The n best paths."""

import numpy as np

from .._compute import Array, aligned_empty, kernel
from ._scores import Chain
from ._viterbi import backtrack, decode


def nbest(chain: Chain, emissions: Array, n: int) -> tuple[Array, Array]:
    """Up to `n` paths through one non-empty sentence, best first.

    Returns the paths, and how far each one's score lies below the best.
    """
    length = len(emissions)
    lattice = aligned_empty(*emissions.shape)
    best = decode(chain, emissions, np.array([0, length]), lattice)
    n = min(n, chain.n_states ** min(length, 64)) if best[0] >= 0 else 0
    paths = np.empty((n, length), np.int32)
    gaps = np.full(n, np.inf)
    if n:
        paths[0], gaps[0] = best, 0.0
        n = _enumerate(
            chain.reversed.transitions, lattice, paths, gaps, np.empty((n, 3), np.int64)
        )
    return paths[:n], gaps[:n]


@kernel
def _enumerate(
    transposed: Array, lattice: Array, paths: Array, gaps: Array, forks: Array
) -> int:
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
    return size
