"""Finding samples that share most of their terms."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils import Array, kernel, offsets_of, ranges, split_by_size

#: Candidate pairs in memory at once.
_PAIRS = 2**23


class Copies(NamedTuple):
    """Pairs of rows, in order of query, and their Jaccard similarity."""

    queries: Array
    targets: Array
    similarities: Array


def near_copies(
    queries: sparse.csr_array,
    targets: sparse.csr_array,
    least: float,
    limit: int | None = None,
) -> Copies:
    """The pairs of rows whose sets of columns are at least this similar.

    A near-copy lacks only so many of a query's terms. So it has one of the rarest few, and
    only those are looked up. With `limit`, a term leads to no more than its first so many
    targets, which keeps the time linear where thousands of samples are alike.
    """
    postings = _with_runs(sparse.csr_array(targets.T), limit)
    frequencies = np.bincount(targets.indices, minlength=targets.shape[1])
    sizes = np.diff(queries.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(
        rows * (targets.shape[0] + 1) + frequencies[queries.indices], kind="stable"
    )
    rarest = sparse.csr_array(
        (queries.data, queries.indices[order], queries.indptr), queries.shape
    )
    keys = _with_runs(rarest, ((1 - least) * sizes + 1 + 1e-9).astype(int))
    work = offsets_of(np.diff(postings.indptr)[keys.indices])[keys.indptr]

    runs = [
        a.astype(np.int64) for m in (queries, targets) for a in (m.indptr, m.indices)
    ]
    found, marks = [], np.full(targets.shape[1], -1)
    for first, stop in split_by_size(work, _PAIRS):
        pairs = sparse.coo_array(keys[first:stop] @ postings)
        a, b = pairs.row.astype(np.int64) + first, pairs.col.astype(np.int64)
        similarities = np.zeros(pairs.nnz)
        _measure(runs[0], runs[1], runs[2], runs[3], a, b, least, marks, similarities)
        alike = similarities >= least - 1e-9
        found.append((a[alike], b[alike], similarities[alike]))
    return Copies(*map(np.concatenate, zip(*found, strict=True)))


def _with_runs(
    matrix: sparse.csr_array, limits: Array | int | None
) -> sparse.csr_array:
    """Ones, at the first so many entries of each row."""
    counts = np.diff(matrix.indptr)
    counts = counts if limits is None else np.minimum(counts, limits)
    columns = matrix.indices[ranges(matrix.indptr[:-1], counts)]
    return sparse.csr_array(
        (np.ones(len(columns), bool), columns, offsets_of(counts)), matrix.shape
    )


@kernel
def _measure(
    starts: Array,
    terms: Array,
    their_starts: Array,
    their_terms: Array,
    a: Array,
    b: Array,
    least: float,
    marks: Array,
    similarities: Array,
) -> None:
    """Each pair's similarity, if its sizes are close enough for that to matter."""
    for i in range(len(a)):
        if i == 0 or a[i] != a[i - 1]:
            for j in range(starts[a[i]], starts[a[i] + 1]):
                marks[terms[j]] = a[i]
        own = starts[a[i] + 1] - starts[a[i]]
        other, shared = their_starts[b[i] + 1] - their_starts[b[i]], 0
        if min(own, other) >= least * max(own, other) - 1e-9:
            for j in range(their_starts[b[i]], their_starts[b[i] + 1]):
                shared += marks[their_terms[j]] == a[i]
            similarities[i] = shared / (own + other - shared)
