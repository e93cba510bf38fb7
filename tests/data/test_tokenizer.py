"""Splitting texts into tokens."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from skseq._data import Strings, split_ragged, split_texts, tokenize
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
