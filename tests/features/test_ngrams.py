"""N-grams and BM25, each against a plain version."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skseq._data import split_texts
from skseq._features import BM25Index, _bm25
from skseq._features._bm25 import NGRAM_WEIGHTS
from skseq._features._ngrams import LowercaseTexts, Ngrams


def plain_ngrams(tokens, family):
    words = [token.lower() for token in tokens]
    framed = [None, *words, None] if words else []
    pairs = list(zip(framed, framed[1:], strict=False))  # noqa: RUF007
    marked = [f"<{word}>" for word in words if len(word) > 1]
    return Counter(
        {
            "words": words,
            "pairs": pairs,
            "phrases": words + pairs,
            "skips": zip(framed, framed[2:], strict=False),
            "pieces": (
                w[i : i + n]
                for w in marked
                for n in (3, 4, 5)
                for i in range(len(w) - n + 1)
            ),
        }[family]
    )


@pytest.mark.parametrize("family", ["words", "pairs", "phrases", "skips", "pieces"])
@given(
    st.lists(st.lists(st.text("aAb北", max_size=5), max_size=5), min_size=1, max_size=5)
)
def test_ngram_counts(family, texts):
    folded, expected = (
        LowercaseTexts.of(split_texts(texts)),
        [plain_ngrams(t, family) for t in texts],
    )
    counts = Ngrams.empty(family).learn(folded).count(folded).toarray()
    columns = [[row[gram] for row in expected] for gram in set().union(*expected)]
    assert sorted(counts.T[:-1].tolist()) == sorted(columns)


def test_a_full_vocabulary_keeps_the_commonest():
    folded = LowercaseTexts.of(split_texts(["a b b c c c"]))
    assert Ngrams.empty("words").learn(folded, 2).count(folded).toarray().tolist() == [
        [3, 2, 1]
    ]


def test_bm25_search_is_exhaustive(monkeypatch):
    monkeypatch.setattr(_bm25, "_MAX_CHAR_NGRAM_DF", 3000)
    rng = np.random.default_rng(0)
    words = np.array([f"{a}{b}x" for a in "abcdefghij" for b in "klmnopqrst"])
    texts = [
        words[(100 * rng.random(n) ** 4).astype(int)].tolist()
        for n in rng.integers(0, 9, 6000)
    ]
    queries = [*texts[:25], ["akx", "unknown"]]
    similarities, found = BM25Index.build(split_texts(texts), 1.5, 0.6).search(
        split_texts(queries), 5
    )

    bags = [
        {(k, g): n for k in NGRAM_WEIGHTS for g, n in plain_ngrams(t, k).items()}
        for t in texts + queries
    ]
    frequency, mean = (
        Counter(t for bag in bags[:6000] for t in bag),
        np.mean(list(map(len, texts))),
    )

    def score(query, bag, length):
        damping = 1.5 * (0.4 + 0.6 * length / mean)
        return sum(
            NGRAM_WEIGHTS[t[0]]
            * np.log(6001 / (frequency[t] + 0.5))
            * bag[t]
            / (bag[t] + damping)
            for t in query
            if t in bag and (t[0] != "pieces" or frequency[t] <= 3000)
        )

    for q, query in enumerate(bags[6000:]):
        scores = np.array(
            [score(query, bag, len(t)) for bag, t in zip(bags, texts, strict=False)]
        )
        best = -np.sort(-scores)[:5]
        assert_allclose(np.where(found[q] < 0, 0, scores[found[q]]), best, rtol=1e-5)
        own = score(query, query, len(queries[q])) or 1
        assert_allclose(similarities[q], np.minimum(best / own, 1), rtol=1e-4)
