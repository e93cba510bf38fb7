"""An inverted index with exact BM25 search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from .._data import Sentences
from .._utils import Array, Record, are_indices, are_offsets, inline_kernel, kernel
from ._ngrams import LowercaseTexts, Ngrams

#: The weight of a match of each kind of n-gram; see `Ngrams`.
NGRAM_WEIGHTS = {"words": 1.0, "pairs": 0.5, "pieces": 0.1}
#: A character n-gram that is in more texts than this is ignored. It adds little to its words,
#: and would take most of a search's time.
_MAX_CHAR_NGRAM_DF = 5000


@dataclass(eq=False, repr=False)
class BM25Index(Record):
    """Term t is in ``texts[starts[t]:starts[t + 1]]``, and adds `impacts` to their scores.

    The terms are those of each vocabulary in turn, including its column for unknown n-grams.
    """

    vocabularies: list[Ngrams]
    k1: float
    b: float
    n_texts: int
    mean_length: float
    #: Each term's inverse document frequency, times its kind's weight.
    idf: Array
    starts: Array
    texts: Array
    impacts: Array

    def _is_consistent(self) -> bool:
        n_terms = sum(len(vocabulary) + 1 for vocabulary in self.vocabularies)
        if not (
            0 < n_terms == len(self.idf) == len(self.starts) - 1
            and are_offsets(self.starts, len(self.texts))
            and are_indices(self.texts, self.n_texts)
            and len(self.impacts) == len(self.texts)
        ):
            return False
        # A term's texts must be sorted, and impacts positive: a zero total means no candidate.
        increases = np.ones(len(self.texts) + 1, bool)
        increases[1:-1] = self.texts[1:] > self.texts[:-1]
        increases[self.starts] = True
        return bool(
            increases.all()
            and self.impacts.min(initial=1) >= np.finfo(np.float32).tiny
            and self.idf.min() >= 0
        )

    @classmethod
    def build(cls, sentences: Sentences, k1: float, b: float) -> Self:
        """BM25Index these texts."""
        lowercase, lengths = LowercaseTexts.of(sentences), np.diff(sentences.offsets)
        vocabularies = [Ngrams.empty(kind).learn(lowercase) for kind in NGRAM_WEIGHTS]
        parts, idfs = [], []
        for vocabulary in vocabularies:
            counts = vocabulary.count(lowercase)
            df = np.bincount(counts.indices, minlength=counts.shape[1])
            used = (df <= _MAX_CHAR_NGRAM_DF) | (vocabulary.kind != "pieces")
            counts.data *= used[counts.indices]
            counts.eliminate_zeros()
            parts.append(counts.tocsc())
            idf = np.log((len(lengths) + 1) / (df + 0.5))
            idfs.append(used * NGRAM_WEIGHTS[vocabulary.kind] * idf)
        counts = sparse.hstack(parts, format="csc")
        index = cls(
            vocabularies, k1, b, len(lengths), float(lengths.mean()) or 1.0,
            np.concatenate(idfs, dtype=np.float32), counts.indptr.astype(np.int64),
            counts.indices.astype(np.int32), counts.data,
        )  # fmt: skip
        index.impacts = index._saturate(counts.data, lengths, index.texts)
        index.impacts *= np.repeat(index.idf, np.diff(index.starts))
        return index

    @cached_property
    def _bounds(self) -> Array:
        """An upper bound on what each term adds to a score."""
        impacts = np.append(self.impacts, np.float32(0))
        largest = np.maximum.reduceat(impacts, self.starts[:-1])
        return largest * (np.diff(self.starts) > 0)

    def _saturate(self, counts: Array, lengths: Array, texts: Array) -> Array:
        damping = self.k1 * (1 - self.b + self.b * lengths / self.mean_length)
        return counts / (counts + damping.astype(np.float32)[texts])

    def search(self, queries: Sentences, k: int) -> tuple[Array, Array]:
        """The similarities and indices of each query's `k` best texts; 0 and -1 for none.

        A similarity is the text's score over that of the query itself, and at most one.
        Ties go to the lower index.
        """
        lowercase, lengths = LowercaseTexts.of(queries), np.diff(queries.offsets)
        parts = [vocabulary.count(lowercase) for vocabulary in self.vocabularies]
        counts = sparse.hstack(parts, format="csr")
        rows = np.repeat(np.arange(len(lengths)), np.diff(counts.indptr))
        terms = counts.indices
        unknown = self._bounds[terms] == 0  # each of these stands for several terms
        tf = self._saturate(np.where(unknown, 1, counts.data), lengths, rows)
        impacts = tf * self.idf[terms] * np.where(unknown, counts.data, 1)
        self_scores = np.bincount(rows, impacts, len(lengths))

        # Rare terms first: they settle most of the ranking, and have the shortest lists.
        terms = terms[np.lexsort((terms, -self._bounds[terms], rows))].astype(np.int64)
        scores = np.zeros((len(lengths), k), np.float32)
        found = np.full((len(lengths), k), -1)
        _search(
            counts.indptr.astype(np.int64), terms, self.starts, self.texts, self.impacts,
            self._bounds, np.zeros(self.n_texts, np.float32), np.empty(self.n_texts + 1, np.int32),
            scores, found,
        )  # fmt: skip
        return np.minimum(scores / np.maximum(self_scores, 1e-30)[:, None], 1), found


@kernel
def _search(
    query_starts: Array,
    terms: Array,
    starts: Array,
    texts: Array,
    impacts: Array,
    bounds: Array,
    totals: Array,
    candidates: Array,
    scores: Array,
    found: Array,
) -> None:
    """MaxScore (Turtle and Flood 1995), a term at a time. `totals` is zero between queries.

    Once the remaining terms cannot lift a new text into the top k, they are looked up only
    for the candidates that can still get there.
    """
    for q in range(len(scores)):
        remaining, n, is_pruned = 0.0, 0, False
        for j in range(query_starts[q], query_starts[q + 1]):
            remaining += bounds[terms[j]]
        for j in range(query_starts[q], query_starts[q + 1]):
            first, stop = starts[terms[j]], starts[terms[j] + 1]
            # Before a long posting list, it pays to try pruning.
            if stop - first > max(n, 2000):
                _rank(totals, candidates, n, scores[q], found[q])
                needed = 0.9999 * scores[q, -1] - remaining
                if needed > 0:
                    n, is_pruned = _prune(totals, candidates, n, needed), True
            if is_pruned and 16 * n < stop - first:
                for text in candidates[:n]:
                    i = _seek(texts, first, stop, text)
                    totals[text] += impacts[i] * (texts[i] == text)
            elif is_pruned:
                for i in range(first, stop):
                    text = np.uint32(texts[i])
                    totals[text] += impacts[i] * (totals[text] > 0)
            else:
                for i in range(first, stop):
                    text = np.uint32(texts[i])
                    candidates[np.uint64(n)] = text
                    n += totals[text] == 0
                    totals[text] += impacts[i]
            remaining -= bounds[terms[j]]
        _rank(totals, candidates, n, scores[q], found[q])
        _prune(totals, candidates, n, np.inf)


@inline_kernel
def _seek(texts: Array, low: int, stop: int, text: int) -> int:
    """Binary search for the last position whose text is not greater, or else the first."""
    size = stop - low
    while size > 1:
        low += size // 2 * (texts[np.uint64(low + size // 2)] <= text)
        size -= size // 2
    return low


@kernel
def _prune(totals: Array, candidates: Array, n: int, needed: float) -> int:
    kept = 0
    for text in candidates[:n]:
        stays = totals[text] >= needed
        candidates[kept] = text
        totals[text] *= stays
        kept += stays
    return kept


@kernel
def _rank(
    totals: Array, candidates: Array, n: int, scores: Array, found: Array
) -> None:
    scores[:], found[:] = 0, -1
    for text in candidates[:n]:
        score, rank = totals[text], len(scores)
        while rank and (
            score > scores[rank - 1]
            or (score == scores[rank - 1] and text < found[rank - 1])
        ):
            rank -= 1
            if rank + 1 < len(scores):
                scores[rank + 1], found[rank + 1] = scores[rank], found[rank]
            scores[rank], found[rank] = score, text
