"""Setting samples aside for validation, without leaking their copies into training."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._compute import Array, kernel, take_runs

#: Samples are near-copies if they share this much of their distinct words (Jaccard).
_SIMILAR = 0.6
_MOST, _FEWEST = 1000, 10


def _incidence(ids: Array, offsets: Array) -> sparse.csr_array:
    samples = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[ids >= 0]
    shape = len(offsets) - 1, ids.max(initial=0) + 1
    present = sparse.csr_array(
        (np.ones(len(samples), bool), (samples, ids[ids >= 0])), shape
    )
    return present.astype(np.int32)


def _near_copies(words: sparse.csr_array, chosen: Array) -> Array:
    """Pairs of a chosen sample and any sample like it.

    A near-copy lacks only so many of a sample's words. So it has one of the rarest few,
    and only those are looked up.
    """
    sizes, transposed = np.diff(words.indptr), sparse.csr_array(words.T)
    frequencies, pairs = np.diff(transposed.indptr), [np.empty((2, 0), int)]
    for part in np.array_split(chosen, 1 + len(chosen) * len(sizes) // 20_000_000):
        keys = words[part]
        rows = np.repeat(np.arange(len(part)), sizes[part])
        ranks = (
            np.argsort(np.lexsort((frequencies[keys.indices], rows)))
            - keys.indptr[rows]
        )
        keys.data[ranks > (1 - _SIMILAR) * sizes[part][rows] + 1e-9] = 0
        keys.eliminate_zeros()
        found = sparse.coo_array(keys @ transposed)
        a, b, shared = (
            part[found.row],
            found.col.astype(np.int64),
            np.zeros(found.nnz, int),
        )
        marks = np.full(words.shape[1], -1)
        _count_shared(
            words.indptr.astype(np.int64),
            words.indices.astype(np.int64),
            a,
            b,
            marks,
            shared,
        )
        alike = shared >= _SIMILAR * (sizes[a] + sizes[b] - shared)
        pairs.append(np.stack([a[alike], b[alike]]))
    return np.hstack(pairs)


@kernel
def _count_shared(
    starts: Array, words: Array, a: Array, b: Array, marks: Array, shared: Array
) -> None:
    """The words that each pair shares, if its sizes are close enough for that to matter."""
    for i in range(len(a)):
        if i == 0 or a[i] != a[i - 1]:
            for j in range(starts[a[i]], starts[a[i] + 1]):
                marks[words[j]] = a[i]
        own, other = starts[a[i] + 1] - starts[a[i]], starts[b[i] + 1] - starts[b[i]]
        if min(own, other) < _SIMILAR * max(own, other) - 1e-9:
            continue
        for j in range(starts[b[i]], starts[b[i] + 1]):
            shared[i] += marks[words[j]] == a[i]


def choose_holdout(
    word_ids: Array,
    offsets: Array,
    label_ids: Array,
    label_offsets: Array,
    *,
    share: float = 0.1,
    insist: bool = False,
) -> Array:
    """About this share of the samples, at most 1,000; none if too few are suitable.

    A family of near-copies is held out whole or not at all, and every label (an id of
    zero or more) keeps at least half of its samples in training. In formulaic text, most
    samples may be one family; `insist` then takes them one by one.
    """
    words, labels = _incidence(word_ids, offsets), _incidence(label_ids, label_offsets)
    wanted = min(int(share * (len(offsets) - 1)), _MOST)
    if wanted < _FEWEST:
        return np.empty(0, int)
    seeds = np.random.default_rng(0).permutation(len(offsets) - 1)[: 2 * wanted]
    held = _fill(_families(words, seeds, wanted), labels, wanted)
    if insist and len(held) < wanted / 2:
        held = _fill(seeds[:, None], labels, wanted)
    return np.sort(np.array(held if len(held) >= _FEWEST else [], int))


def _families(words: sparse.csr_array, seeds: Array, wanted: int) -> Iterator[Array]:
    """The seeds' small families. One is known whole if all its members have been looked at."""
    n = words.shape[0]
    pairs = _near_copies(words, seeds)
    small = np.bincount(pairs[0], minlength=n)[pairs[0]] <= wanted // 2
    relatives = np.setdiff1d(pairs[1, small], seeds)[: 10 * wanted]
    pairs = np.hstack([pairs, _near_copies(words, relatives)])
    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (n, n))
    family = connected_components(graph, directed=False)[1]
    examined = np.union1d(seeds, relatives)
    unfinished = set(np.delete(family, examined).tolist())
    for name in dict.fromkeys(family[seeds].tolist()):
        if name not in unfinished:
            yield examined[family[examined] == name]


def _fill(groups: Iterable[Array], labels: sparse.csr_array, wanted: int) -> list[int]:
    held: list[int] = []
    spare = labels.sum(axis=0) // 2
    for members in groups:
        if len(held) + len(members) <= wanted:
            used = np.bincount(
                labels.indices[take_runs(labels.indptr, members)[0]],
                minlength=len(spare),
            )
            if (used <= spare).all():
                held += members.tolist()
                spare -= used
    return held
