"""Splitting texts into tokens."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from skseq._data import Strings, locate_tokens, split_ragged, split_texts, tokenize
from skseq.classifiers import RetrievalClassifier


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


def test_by_character():
    text = "ae\u0301 12北"
    assert split([text, ["as is"]], "char") == [["a", "e\u0301", *"12北"], ["as is"]]
    spans = locate_tokens([text], "char").spans
    assert spans.tolist() == [[0, 1], [1, 3], [4, 5], [5, 6], [6, 7]]


@pytest.mark.parametrize("source", [r"(a)(b)?", r"\w*", r"(?<=b)a", r" ?\w+| "])
@given(st.lists(st.text("ab 北\0"), max_size=3))
def test_a_patterns_matches_are_the_tokens(source, texts):
    pattern = re.compile(source)
    found = [[m for m in pattern.finditer(t) if m.end() > m.start()] for t in texts]
    expected = [[m[0] for m in row] for row in found]
    words, offsets, spans = locate_tokens(texts, pattern)
    assert split(texts, pattern) == split_ragged(words.unpack(), offsets) == expected
    assert spans.tolist() == [list(m.span()) for row in found for m in row]


@pytest.mark.parametrize("tokenizer", [r"\w+", re.compile(rb"\w+")])
def test_a_pattern_must_be_compiled_from_str(tokenizer):
    with pytest.raises(ValueError, match=r"re\.compile"):
        RetrievalClassifier(tokenizer=tokenizer).fit(["a"], [1])
