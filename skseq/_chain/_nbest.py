"""The n best paths."""

import numpy as np

from .._utils import LANES, Array, inline_kernel, kernel, longest_run, simd
from ._packed import Packed, scores_at
from ._scores import Chain
from ._viterbi import backtrack, best_paths, new_lattice

#: A path that may be among the best. It equals path `parent` after `token`, takes `state`
#: there, and reaches that state in the best way. The earlier `serial` wins a tie.
_FORK = np.dtype(
    [
        ("gap", "f8"),
        ("serial", "i8"),
        ("parent", "i8"),
        ("token", "i4"),
        ("state", "i4"),
    ]
)


def nbest(
    chain: Chain, emissions: Array, offsets: Array, n: int
) -> tuple[Array, Array]:
    """Up to `n` paths through each sentence, best first.

    Returns the paths, (n, n_tokens), and how far each one's score lies below its sentence's
    best, (n_sentences, n). That is infinity where a sentence has no more paths.
    """
    n = min(n, chain.n_states ** min(longest_run(offsets), 64))
    paths = np.zeros((n, len(emissions)), np.int32)
    gaps = np.full((len(offsets) - 1, n), np.inf)
    _rank(
        chain.forward, chain.backward, chain.edges, emissions, offsets,
        new_lattice(chain, offsets), paths[0], paths, gaps, np.empty(2 * n + 1, _FORK),
    )  # fmt: skip
    return paths, gaps


@kernel
def _rank(
    forward: Packed,
    backward: Packed,
    edges: Array,
    emissions: Array,
    offsets: Array,
    lattice: Array,
    best: Array,
    paths: Array,
    gaps: Array,
    heap: Array,
) -> None:
    for s in range(len(gaps)):
        first, stop = offsets[s], offsets[s + 1]
        best_paths(
            forward, backward, edges, emissions, offsets[s : s + 2], lattice, best
        )
        if first == stop or best[first] >= 0:
            gaps[s, 0] = 0.0
            _enumerate(backward, lattice, paths[:, first:stop], gaps[s], heap)


@kernel
def _enumerate(
    backward: Packed, lattice: Array, paths: Array, gaps: Array, heap: Array
) -> None:
    # Every path but the best is a fork of one parent, and its own children fork before its
    # token. The forks wait in a heap. When that is full, those that cannot be among the n best
    # are dropped, and later ones must lie below the `bound` that this gives.
    n, length = paths.shape
    width, scratch = lattice.shape[1], len(lattice) - 1
    size, serial, bound = 0, 0, np.inf
    for rank in range(n):
        path, limit = paths[rank], length
        if rank:
            if not size:
                break
            size = _pop(heap, size)
            fork = heap[size]
            gaps[rank], limit = fork["gap"], fork["token"]
            for t in range(limit + 1, length):
                path[t] = paths[fork["parent"], t]
            path[limit] = fork["state"]
            backtrack(backward, lattice, path, limit)
        wanted = n - 1 - rank
        for t in range(limit if wanted else 0):
            for b in range(0, width, LANES):
                scores = simd.load(lattice, t * width + b)
                if t + 1 < length:
                    scores = scores + scores_at(backward, path[t + 1], b)
                simd.store(lattice, scratch * width + b, scores)
            taken = np.float64(lattice[scratch, path[t]])
            for state in range(len(backward.lines)):
                gap = gaps[rank] + (taken - lattice[scratch, state])
                if not gap < bound or state == path[t]:
                    continue
                fork = heap[size]
                fork["gap"], fork["serial"], fork["parent"] = gap, serial, rank
                fork["token"], fork["state"] = t, state
                size, serial = _push(heap, size), serial + 1
                if size == len(heap) - 1:
                    size = _keep_best(heap, size, wanted)
                    bound = heap[size - 1]["gap"]


@inline_kernel
def _precedes(heap: Array, i: int, j: int) -> bool:
    a, b = heap[np.uint64(i)], heap[np.uint64(j)]
    return a["gap"] < b["gap"] or (a["gap"] == b["gap"] and a["serial"] < b["serial"])


@kernel
def _push(heap: Array, size: int) -> int:
    """Take in ``heap[size]``, and return the new size. The last element is scratch."""
    spare, hole = len(heap) - 1, size
    heap[spare] = heap[hole]
    while hole and _precedes(heap, spare, (hole - 1) >> 1):
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole] = heap[spare]
    return size + 1


@kernel
def _pop(heap: Array, size: int) -> int:
    """Return the new size, with the best fork moved to just behind the heap."""
    spare, hole, size = len(heap) - 1, 0, size - 1
    heap[spare] = heap[size]
    heap[size] = heap[0]
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += child + 1 < size and _precedes(heap, child + 1, child)
        if _precedes(heap, spare, child):
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = heap[spare]
    return size


@kernel
def _keep_best(heap: Array, size: int, count: int) -> int:
    """Keep `count` forks, at most half of them. They end up sorted, which is also a heap."""
    for i in range(count):
        _pop(heap, size - i)
    for i in range(count):
        heap[i] = heap[size - 1 - i]
    return count
