"""An inverted index with exact BM25 search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from .._data import Sentences
from .._utils import Array, Record, are_indices, are_offsets, inline_kernel, kernel
from ._ngrams import Folded, Ngrams

#: How much a match of each kind of n-gram counts.
KINDS = {"words": 1.0, "pairs": 0.5, "pieces": 0.1}
#: A piece that is in more texts than this says little that its words do not, and would
#: take most of a search's time. It counts for nothing.
_COMMON_PIECE = 5000


@dataclass(eq=False, repr=False)
class Index(Record):
    """Term t is in ``texts[starts[t]:starts[t + 1]]``, and adds `impacts` to their scores.

    The terms are those of each vocabulary in turn, with its column for the unknown.
    """

    vocabularies: list[Ngrams]
    k1: float
    b: float
    n_texts: int
    mean_length: float
    #: Each term's inverse document frequency, times its kind's weight.
    rarities: Array
    starts: Array
    texts: Array
    impacts: Array

    def _is_consistent(self) -> bool:
        n_terms = sum(len(vocabulary) + 1 for vocabulary in self.vocabularies)
        if not (
            0 < n_terms == len(self.rarities) == len(self.starts) - 1
            and are_offsets(self.starts, len(self.texts))
            and are_indices(self.texts, self.n_texts)
            and len(self.impacts) == len(self.texts)
        ):
            return False
        # Within a term, the texts rise. A total of zero marks a text that is no candidate.
        rises = np.ones(len(self.texts) + 1, bool)
        rises[1:-1] = self.texts[1:] > self.texts[:-1]
        rises[self.starts] = True
        return bool(
            rises.all()
            and self.impacts.min(initial=1) >= np.finfo(np.float32).tiny
            and self.rarities.min() >= 0
        )

    @classmethod
    def build(cls, sentences: Sentences, k1: float, b: float) -> Self:
        """Index these texts."""
        folded, lengths = Folded.of(sentences), np.diff(sentences.offsets)
        vocabularies = [Ngrams.blank(kind).learn(folded) for kind in KINDS]
        parts, rarities = [], []
        for vocabulary in vocabularies:
            counts = vocabulary.count(folded)
            frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
            used = (frequencies <= _COMMON_PIECE) | (vocabulary.kind != "pieces")
            counts.data *= used[counts.indices]
            counts.eliminate_zeros()
            parts.append(counts.tocsc())
            rarities.append(
                used
                * KINDS[vocabulary.kind]
                * np.log((len(lengths) + 1) / (frequencies + 0.5))
            )
        counts = sparse.hstack(parts, format="csc")
        index = cls(
            vocabularies, k1, b, len(lengths), float(lengths.mean()) or 1.0,
            np.concatenate(rarities, dtype=np.float32), counts.indptr.astype(np.int64),
            counts.indices.astype(np.int32), counts.data,
        )  # fmt: skip
        index.impacts = index._saturate(counts.data, lengths, index.texts)
        index.impacts *= np.repeat(index.rarities, np.diff(index.starts))
        return index

    @cached_property
    def _bounds(self) -> Array:
        """The most that each term adds to a score."""
        most = np.maximum.reduceat(
            np.append(self.impacts, np.float32(0)), self.starts[:-1]
        )
        return most * (np.diff(self.starts) > 0)

    def _saturate(self, counts: Array, lengths: Array, texts: Array) -> Array:
        damping = self.k1 * (1 - self.b + self.b * lengths / self.mean_length)
        return counts / (counts + damping.astype(np.float32)[texts])

    def search(self, queries: Sentences, k: int) -> tuple[Array, Array]:
        """The similarities and numbers of each query's `k` best texts; 0 and -1 for none.

        A similarity is the text's score over that of the query itself, and at most one.
        Of equal scores, the lower number comes first.
        """
        folded, lengths = Folded.of(queries), np.diff(queries.offsets)
        counts = sparse.hstack(
            [v.count(folded) for v in self.vocabularies], format="csr"
        )
        rows = np.repeat(np.arange(len(lengths)), np.diff(counts.indptr))
        terms = counts.indices
        unknown = self._bounds[terms] == 0  # each of these stands for several terms
        own = self._saturate(np.where(unknown, 1, counts.data), lengths, rows)
        own = np.bincount(
            rows,
            own * self.rarities[terms] * np.where(unknown, counts.data, 1),
            len(lengths),
        )

        # Rare terms first: they settle most of the ranking, and have the shortest lists.
        terms = terms[np.lexsort((terms, -self._bounds[terms], rows))].astype(np.int64)
        scores = np.zeros((len(lengths), k), np.float32)
        found = np.full((len(lengths), k), -1)
        _search(
            counts.indptr.astype(np.int64), terms, self.starts, self.texts, self.impacts,
            self._bounds, np.zeros(self.n_texts, np.float32), np.empty(self.n_texts + 1, np.int32),
            scores, found,
        )  # fmt: skip
        return np.minimum(scores / np.maximum(own, 1e-30)[:, None], 1), found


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

    Once the terms that are left cannot lift a new text among the best, they are only
    looked up for the candidates that can still get there.
    """
    for q in range(len(scores)):
        left, n, closed = 0.0, 0, False
        for j in range(query_starts[q], query_starts[q + 1]):
            left += bounds[terms[j]]
        for j in range(query_starts[q], query_starts[q + 1]):
            first, stop = starts[terms[j]], starts[terms[j] + 1]
            # Long enough to be worth a look at the ranking.
            if stop - first > max(n, 2000):
                _rank(totals, candidates, n, scores[q], found[q])
                needed = 0.9999 * scores[q, -1] - left
                if needed > 0:
                    n, closed = _prune(totals, candidates, n, needed), True
            if closed and 16 * n < stop - first:
                for text in candidates[:n]:
                    i = _seek(texts, first, stop, text)
                    totals[text] += impacts[i] * (texts[i] == text)
            elif closed:
                for i in range(first, stop):
                    text = np.uint32(texts[i])
                    totals[text] += impacts[i] * (totals[text] > 0)
            else:
                for i in range(first, stop):
                    text = np.uint32(texts[i])
                    candidates[np.uint64(n)] = text
                    n += totals[text] == 0
                    totals[text] += impacts[i]
            left -= bounds[terms[j]]
        _rank(totals, candidates, n, scores[q], found[q])
        _prune(totals, candidates, n, np.inf)


@inline_kernel
def _seek(texts: Array, low: int, stop: int, text: int) -> int:
    """The last place whose text is not greater, or else the first."""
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
        score, place = totals[text], len(scores)
        while place and (
            score > scores[place - 1]
            or (score == scores[place - 1] and text < found[place - 1])
        ):
            place -= 1
            if place + 1 < len(scores):
                scores[place + 1], found[place + 1] = scores[place], found[place]
            scores[place], found[place] = score, text
