"""Finding samples that share most of their terms."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils import Array, kernel, offsets_of, ranges, split_by_size

#: Candidate pairs in memory at once.
_MAX_PAIRS = 2**23


class SimilarPairs(NamedTuple):
    """Pairs of rows, in order of query, and their Jaccard similarity."""

    queries: Array
    targets: Array
    similarities: Array


def near_copies(
    queries: sparse.csr_array,
    targets: sparse.csr_array,
    threshold: float,
    limit: int | None = None,
) -> SimilarPairs:
    """The pairs of rows whose sets of columns have a Jaccard similarity of `threshold` or more.

    This is prefix filtering: a near-copy can lack only a few of a query's terms, so it has one
    of the query's rarest, and only those are looked up. `limit` caps the targets that one term
    retrieves, which keeps the time linear where thousands of samples are alike.
    """
    postings = _first_entries(sparse.csr_array(targets.T), limit)
    frequencies = np.bincount(targets.indices, minlength=targets.shape[1])
    sizes = np.diff(queries.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    rarity = rows * (targets.shape[0] + 1) + frequencies[queries.indices]
    terms = queries.indices[np.argsort(rarity, kind="stable")]
    rarest = sparse.csr_array((queries.data, terms, queries.indptr), queries.shape)
    keys = _first_entries(rarest, ((1 - threshold) * sizes + 1 + 1e-9).astype(int))
    work = offsets_of(np.diff(postings.indptr)[keys.indices])[keys.indptr]

    query_runs, target_runs = (
        (m.indptr.astype(np.int64), m.indices.astype(np.int64))
        for m in (queries, targets)
    )
    found, marks = [], np.full(targets.shape[1], -1)
    for first, stop in split_by_size(work, _MAX_PAIRS):
        pairs = sparse.coo_array(keys[first:stop] @ postings)
        a, b = pairs.row.astype(np.int64) + first, pairs.col.astype(np.int64)
        similarities = np.zeros(pairs.nnz)
        _jaccard(*query_runs, *target_runs, a, b, threshold, marks, similarities)
        kept = similarities >= threshold - 1e-9
        found.append((a[kept], b[kept], similarities[kept]))
    return SimilarPairs(*map(np.concatenate, zip(*found, strict=True)))


def _first_entries(
    matrix: sparse.csr_array, limits: Array | int | None
) -> sparse.csr_array:
    """A boolean matrix of the first `limits` entries of each row."""
    counts = np.diff(matrix.indptr)
    counts = counts if limits is None else np.minimum(counts, limits)
    columns = matrix.indices[ranges(matrix.indptr[:-1], counts)]
    ones = np.ones(len(columns), bool)
    return sparse.csr_array((ones, columns, offsets_of(counts)), matrix.shape)


@kernel
def _jaccard(
    starts: Array,
    terms: Array,
    target_starts: Array,
    target_terms: Array,
    a: Array,
    b: Array,
    threshold: float,
    marks: Array,
    similarities: Array,
) -> None:
    """Each pair's similarity; left at zero if their sizes alone rule out `threshold`."""
    for i in range(len(a)):
        if i == 0 or a[i] != a[i - 1]:
            for j in range(starts[a[i]], starts[a[i] + 1]):
                marks[terms[j]] = a[i]
        size = starts[a[i] + 1] - starts[a[i]]
        target_size, shared = target_starts[b[i] + 1] - target_starts[b[i]], 0
        if min(size, target_size) >= threshold * max(size, target_size) - 1e-9:
            for j in range(target_starts[b[i]], target_starts[b[i] + 1]):
                shared += marks[target_terms[j]] == a[i]
            similarities[i] = shared / (size + target_size - shared)
