"""Setting samples aside for early stopping, without leaking their copies into training."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._compute import Array

#: Samples are near-copies if they share this much of their distinct words (Jaccard).
_SIMILAR = 0.6
_SHARE, _MOST, _FEWEST = 0.1, 1000, 10


def _incidence(ids: Array, offsets: Array) -> sparse.csr_array:
    samples = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[ids >= 0]
    shape = len(offsets) - 1, ids.max(initial=0) + 1
    present = sparse.csr_array(
        (np.ones(len(samples), bool), (samples, ids[ids >= 0])), shape
    )
    return present.astype(np.int32)


def _near_copies(words: sparse.csr_array, chosen: Array) -> Array:
    """Pairs of a chosen sample and any sample like it."""
    sizes, transposed = np.diff(words.indptr), sparse.csr_array(words.T)
    pairs = [np.empty((2, 0), int)]
    for part in np.array_split(chosen, 1 + len(chosen) * len(sizes) // 10_000_000):
        shared = sparse.coo_array(words[part] @ transposed)
        a, b = part[shared.row], shared.col
        alike = shared.data >= _SIMILAR * (sizes[a] + sizes[b] - shared.data)
        pairs.append(np.stack([a[alike], b[alike]]))
    return np.hstack(pairs)


def choose_holdout(word_ids: Array, label_ids: Array, offsets: Array) -> Array:
    """About a tenth of the samples, at most 1,000; none if too few are suitable.

    A family of near-copies is held out whole or not at all, and every label (an id of
    zero or more) keeps at least half of its samples in training.
    """
    words, labels = _incidence(word_ids, offsets), _incidence(label_ids, offsets)
    n = len(offsets) - 1
    wanted = min(int(_SHARE * n), _MOST)
    seeds = np.random.default_rng(0).permutation(n)[: 2 * wanted]

    # Look at the seeds and their small families. A family is known whole if all of its
    # members have been looked at.
    pairs = _near_copies(words, seeds)
    small = np.bincount(pairs[0], minlength=n)[pairs[0]] <= wanted // 2
    relatives = np.setdiff1d(pairs[1, small], seeds)[: 10 * wanted]
    pairs = np.hstack([pairs, _near_copies(words, relatives)])
    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (n, n))
    family = connected_components(graph, directed=False)[1]
    examined = np.union1d(seeds, relatives)
    unfinished = set(np.delete(family, examined).tolist())

    held: list[int] = []
    spare = labels.sum(axis=0) // 2
    for name in dict.fromkeys(family[seeds].tolist()):
        members = examined[family[examined] == name]
        used = labels[members].sum(axis=0)
        if (
            name not in unfinished
            and len(held) + len(members) <= wanted
            and (used <= spare).all()
        ):
            held += members.tolist()
            spare -= used
    return np.sort(np.array(held if len(held) >= _FEWEST else [], int))
