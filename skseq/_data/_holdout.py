"""Setting samples aside for validation, without leaking their copies into training."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._utils import Array, take_runs
from ._copies import near_copies
from ._lineage import Lineage

#: Samples are near-copies if they share this much of their distinct words (Jaccard).
_MIN_SIMILARITY = 0.6
_MAX_HELD_OUT, _MIN_HELD_OUT = 1000, 10


def _incidence(ids: Array, offsets: Array) -> sparse.csr_array:
    samples = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[ids >= 0]
    shape = len(offsets) - 1, ids.max(initial=0) + 1
    ones = np.ones(len(samples), bool)
    return sparse.csr_array((ones, (samples, ids[ids >= 0])), shape).astype(np.int32)


def _near_copies(words: sparse.csr_array, chosen: Array) -> Array:
    """Pairs of a chosen sample and any sample like it."""
    found = near_copies(words[chosen], words, _MIN_SIMILARITY)
    return np.stack([chosen[found.queries], found.targets])


def choose_holdout(
    word_ids: Array,
    offsets: Array,
    label_ids: Array,
    label_offsets: Array,
    lineage: Lineage,
    *,
    share: float = 0.1,
    split_clusters: bool = False,
) -> tuple[Array, Array]:
    """The indices to hold out, and those to train on, without copies of the held-out samples.

    About `share` of the originals is held out, at most 1,000; none if too few are suitable.
    A cluster of near-copies is held out whole or not at all, and every label (an id of
    zero or more) keeps at least half of its samples in training. In formulaic text, most
    samples may be one cluster; with `split_clusters`, single samples are then held out.
    """
    originals = lineage.originals()
    words = _incidence(word_ids, offsets)[originals]
    labels = _incidence(label_ids, label_offsets)[originals]
    wanted, held = min(int(share * len(originals)), _MAX_HELD_OUT), []
    if wanted >= _MIN_HELD_OUT:
        seeds = np.random.default_rng(0).permutation(len(originals))[: 2 * wanted]
        held = _take_groups(_small_clusters(words, seeds, wanted), labels, wanted)
        if split_clusters and len(held) < wanted / 2:
            held = _take_groups(seeds[:, None], labels, wanted)
    chosen = np.sort(originals[held if len(held) >= _MIN_HELD_OUT else []])
    return chosen, lineage.unrelated(chosen)


def _small_clusters(
    words: sparse.csr_array, seeds: Array, wanted: int
) -> Iterator[Array]:
    """The seeds' clusters of near-copies, but only those whose members were all searched."""
    n = words.shape[0]
    pairs = _near_copies(words, seeds)
    small = np.bincount(pairs[0], minlength=n)[pairs[0]] <= wanted // 2
    neighbors = np.setdiff1d(pairs[1, small], seeds)[: 10 * wanted]
    pairs = np.hstack([pairs, _near_copies(words, neighbors)])
    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (n, n))
    clusters = connected_components(graph, directed=False)[1]
    examined = np.union1d(seeds, neighbors)
    unfinished = set(np.delete(clusters, examined).tolist())
    for cluster in dict.fromkeys(clusters[seeds].tolist()):
        if cluster not in unfinished:
            yield examined[clusters[examined] == cluster]


def _take_groups(
    groups: Iterable[Array], labels: sparse.csr_array, wanted: int
) -> list[int]:
    held: list[int] = []
    spare = labels.sum(axis=0) // 2
    for members in groups:
        if len(held) + len(members) <= wanted:
            entries, _ = take_runs(labels.indptr, members)
            used = np.bincount(labels.indices[entries], minlength=len(spare))
            if (used <= spare).all():
                held += members.tolist()
                spare -= used
    return held
