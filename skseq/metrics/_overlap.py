"""Test samples that training has already seen."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from .._data import HashIndex, near_copies
from .._features import count_terms, hash_texts
from .._meta import join_words, sample_words
from .._utils import Array, Range, checked


class Overlap(NamedTuple):
    """How much of a test set is in the training set."""

    #: The share of test samples that have a copy.
    exact: float
    #: The share that have a copy or a near-copy.
    near: float
    #: For each test sample, the row of its closest such training sample, or -1.
    rows: Array
    #: For each test sample, the similarity of that one, or 0.
    similarities: Array


@checked
def text_overlap(
    X_train: Any,
    X_test: Any,
    *,
    similarity: Annotated[float, Range(0, 1, closed="right")] = 0.8,
) -> Overlap:
    """Find the test samples that are copies or near-copies of training samples.

    They inflate a score. Letter case and white space are ignored.

    Parameters
    ----------
    X_train, X_test : list of texts or of sentences
    similarity : float, default=0.8
        The minimum share of their words and word pairs that near-copies have in common
        (Jaccard). Where hundreds of training samples are alike, only the first are compared.

    Returns
    -------
    Overlap

    Examples
    --------
    >>> overlap = text_overlap(["Thank you!", "my card"], ["thank you !", "my parcel"])
    >>> overlap.exact, overlap.rows.tolist()
    (0.5, [0, -1])
    """
    train, test = sample_words(X_train, "X_train"), sample_words(X_test, "X_test")
    table = HashIndex(len(train))
    firsts = table.add(hash_texts(train))[1]
    rows = np.append(firsts, -1)[table.find(hash_texts(test))]
    exact, rest = rows >= 0, np.flatnonzero(rows < 0)

    terms = count_terms(join_words(train.take(firsts), test.take(rest)))
    found = near_copies(terms[len(firsts) :], terms[: len(firsts)], similarity, 200)
    order = np.lexsort((-found.targets, found.similarities))
    similarities = exact.astype(float)
    # The most similar pair comes last, and so overwrites the others.
    matched = rest[found.queries[order]]
    rows[matched] = firsts[found.targets[order]]
    similarities[matched] = found.similarities[order]
    shares = [float(flags.sum() / max(len(test), 1)) for flags in (exact, rows >= 0)]
    return Overlap(shares[0], shares[1], rows, similarities)
