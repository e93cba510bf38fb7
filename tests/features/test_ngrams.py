"""The tokenizer, n-grams, the SVM and BM25, each against a plain version."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import LinearSVC

from skseq._data import Strings, split_ragged, split_texts, tokenize
from skseq._features import Index, _bm25
from skseq._features._bm25 import KINDS
from skseq._features._ngrams import Folded, Ngrams
from skseq._linear import _svm, fit_svm
from skseq.classifiers import RetrievalClassifier
from skseq.datasets import make_messages


def split(texts, tokenizer=None):
    sentences = split_texts(texts, tokenizer)
    return split_ragged(sentences.tokens(), sentences.offsets)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't pay $3.50!", "Don ' t pay $ 3 . 50 !"),
        ("我买了iPhone15，　很好", "我 买 了 iPhone15 ， 很 好"),
        ("ＧＤＰ增长カナ𠮷", "ＧＤＰ 增 长 カ ナ 𠮷"),
        ("cafe\u0301s नमस्ते 한국어 привет", "cafe\u0301s नमस्ते 한국어 привет"),
        ("hi👩🏽‍🔬👍❤️🇨🇳🇫🇷ok", "hi 👩🏽‍🔬 👍 ❤️ 🇨🇳 🇫🇷 ok"),
        ("\ufeffa\u00a0b\r\n", "\ufeff a b"),
    ],
)
def test_the_default_tokenizer(text, tokens):
    assert split([text]) == [tokens.split(" ")]


@given(st.lists(st.text(st.characters() | st.sampled_from("a 北\u0301\u200d👍🇨\0"))))
def test_tokens_cover_all_but_white_space(texts):
    words, offsets, spans = tokenize(Strings.pack(texts))
    for text, tokens, places in zip(
        texts, *(split_ragged(f, offsets) for f in (words.unpack(), spans)), strict=True
    ):
        assert "".join(tokens) == "".join(text.split())
        assert tokens == [text[start:stop] for start, stop in places]
        assert (np.diff(places.ravel()) >= 0).all()


def test_other_tokenizers():
    assert split(["我们 研究生命", ["as is"]], "jieba") == [
        ["我们", "研究", "生命"],
        ["as is"],
    ]
    assert split([["a b"], "c, d"]) == [["a b"], ["c", ",", "d"]]
    assert clone(RetrievalClassifier(tokenizer="jieba")).fit(["研究"], [1]).predict(
        ["生命"]
    ) == [1]
    for tokenizer in "spacy", str.lower:
        with pytest.raises((TypeError, ValueError), match="tokenizer must"):
            RetrievalClassifier(tokenizer=tokenizer).fit(["a"], [1])


def plain_ngrams(tokens, kind):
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
        }[kind]
    )


@pytest.mark.parametrize("kind", ["words", "pairs", "phrases", "skips", "pieces"])
@given(
    st.lists(st.lists(st.text("aAb北", max_size=5), max_size=5), min_size=1, max_size=5)
)
def test_ngram_counts(kind, texts):
    folded, expected = (
        Folded.of(split_texts(texts)),
        [plain_ngrams(t, kind) for t in texts],
    )
    counts = Ngrams.blank(kind).learn(folded).count(folded).toarray()
    columns = [[row[gram] for row in expected] for gram in set().union(*expected)]
    assert sorted(counts.T[:-1].tolist()) == sorted(columns)


def test_a_full_vocabulary_keeps_the_commonest():
    folded = Folded.of(split_texts(["a b b c c c"]))
    assert Ngrams.blank("words").learn(folded, 2).count(folded).toarray().tolist() == [
        [3, 2, 1]
    ]


def test_the_svm_is_liblinears(monkeypatch):
    monkeypatch.setattr(_svm, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(_svm, "_MOST_PASSES", 1000)
    rng = np.random.default_rng(0)
    features = sparse.csr_array(
        rng.random((80, 30), np.float32) * (rng.random((80, 30)) < 0.2)
    )
    labels, costs = rng.integers(3, size=80), rng.integers(3, size=80) / 2
    expected = (
        LinearSVC(fit_intercept=False, tol=1e-8).fit(features, labels, costs).coef_.T
    )
    assert_allclose(
        fit_svm(features, labels, costs, np.zeros((30, 3)), 0), expected, atol=1e-3
    )


def test_bm25_search_is_exhaustive(monkeypatch):
    monkeypatch.setattr(_bm25, "_COMMON_PIECE", 3000)
    rng = np.random.default_rng(0)
    words = np.array([f"{a}{b}x" for a in "abcdefghij" for b in "klmnopqrst"])
    texts = [
        words[(100 * rng.random(n) ** 4).astype(int)].tolist()
        for n in rng.integers(0, 9, 6000)
    ]
    queries = [*texts[:25], ["akx", "unknown"]]
    similarities, found = Index.build(split_texts(texts), 1.5, 0.6).search(
        split_texts(queries), 5
    )

    bags = [
        {(k, g): n for k in KINDS for g, n in plain_ngrams(t, k).items()}
        for t in texts + queries
    ]
    frequency, mean = (
        Counter(t for bag in bags[:6000] for t in bag),
        np.mean(list(map(len, texts))),
    )

    def score(query, bag, length):
        damping = 1.5 * (0.4 + 0.6 * length / mean)
        return sum(
            KINDS[t[0]]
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


class TestRetrieval:
    X = (
        "red apple",
        "green pear",
        "red apple",
        "green pear tart",
        "red apple pie",
        "blue",
    )
    y = "abaccd"

    def test_kneighbors_names_the_training_rows(self):
        similarities, rows = (
            RetrievalClassifier()
            .fit(self.X, list(self.y))
            .kneighbors(["red apple", "?"], 3)
        )
        assert rows.tolist() == [[0, 4, -1], [-1, -1, -1]]
        assert similarities[0, 0] == pytest.approx(1)
        assert 1 > similarities[0, 1] > similarities[0, 2] == 0

    def test_plain_and_weighted_votes(self):
        X, y = ["red apple", "red car door", "red van door"], ["fruit", "car", "car"]
        for options, winner in [
            ({}, "fruit"),
            ({"weights": "uniform"}, "car"),
            ({"weights": "uniform", "n_neighbors": 1}, "fruit"),
            ({"weights": "uniform", "min_similarity": 0.5}, "fruit"),
        ]:
            assert RetrievalClassifier(**options).fit(X, y).predict(["red apple"]) == [
                winner
            ]

    def test_no_vote_gives_the_shares_and_no_label(self):
        model = RetrievalClassifier(min_similarity=0.9).fit(self.X, list(self.y))
        assert_allclose(model.predict_proba(["red"]), np.array([[2, 1, 2, 1]]) / 6)
        indices, labels = model.propagate(["red", "blue", ""], 0)
        assert (indices.tolist(), labels.tolist()) == ([1], ["d"])

    def test_propagated_labels_are_as_sure_as_asked(self):
        X, y = make_messages(2000, random_state=0)
        model = RetrievalClassifier().fit(X[:500], y[:500])
        indices, labels = model.propagate(X[500:], 0.9)
        assert 300 < len(indices) < 1400
        assert np.mean(labels == np.array(y[500:])[indices]) > max(
            0.9, model.score(X[500:], y[500:])
        )
