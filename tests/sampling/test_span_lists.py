"""Samplers on raw texts with character spans."""

import pickle
import random
import re

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline

from skseq._data import ragged
from skseq._meta import lineage_of, strata_of
from skseq.datasets import make_ner
from skseq.sampling import (
    Augmenter,
    DifficultySampler,
    RedundancySampler,
    SequenceSampler,
)
from skseq.spans import tags_to_spans
from skseq.text import SpanExtractor


def as_text(tokens, tags):
    starts = np.cumsum([0, *(len(token) + 1 for token in tokens)]).tolist()
    spans = [(starts[a], starts[b] - 1, k) for a, b, k in tags_to_spans(tags)]
    return " ".join(tokens), spans


def as_texts(X, y):
    return tuple(map(list, zip(*map(as_text, X, y), strict=True)))


def random_text(rng):
    """A text with nested spans. Spans of type K, and nothing else, look like "k( ... )k"."""
    text, spans, stack = "", [], []
    for step in range(30):
        text += rng.choice([" ", " ", " ", " ", " ", "\n", "\r\n", "\t", "  "])
        if step < 22 and rng.random() < 0.3:
            stack.append((len(text), rng.choice("ab")))
            text += stack[-1][1] + "("
        elif stack and (step >= 22 or rng.random() < 0.5):
            start, name = stack.pop()
            text += ")" + name
            spans.append((start, len(text), name.upper()))
        else:
            text += rng.choice(["big", "big dog", "dog", "x-y", "北京", "🙂"])
    return random_text(rng) if stack else (text, spans)


def parse(text):
    spans, stack = [], []
    for match in re.finditer(r"[ab]\(|\)([ab])", text):
        if match[1]:
            spans.append((stack.pop(), match.end(), match[1].upper()))
        else:
            stack.append(match.start())
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def test_nested_offsets_and_white_space_survive_every_edit():
    rng = random.Random(0)
    X, y = zip(*(random_text(rng) for _ in range(40)), strict=True)
    options = {
        "synonyms": {"big": ["very large"], "big dog": ["hound"], "京": ["方向"]},
        "mentions": {"A": ["a( new )a"]},
        "swap_rate": 0.5,
    }
    augmenter = Augmenter(**options, n_copies=10, drop_rate=0.3, random_state=0)
    texts, spans = augmenter.fit_resample(X, y)
    assert (texts[:40], spans[:40]) == (list(X), list(y)) and len(texts) > 400
    assert any("new" in text for text in texts)
    for i, s in list(enumerate(augmenter.sample_indices_))[40:]:
        assert spans[i] == parse(texts[i])
        assert re.findall(r"[^\S ]", texts[i]) == re.findall(r"[^\S ]", X[s])
        assert "xy" not in texts[i]


def test_any_spans_keep_their_text_when_words_are_dropped():
    rng = random.Random(1)
    for _ in range(60):
        text = "".join(rng.choices("ab -\n北", k=30))
        starts = rng.choices(range(26), k=4)
        y = [(a, a + rng.randint(1, 4), str(k)) for k, a in enumerate(starts)]
        # Each span is the only mention of its type, so a swap must change nothing.
        augmenter = Augmenter(n_copies=3, swap_rate=0.5, drop_rate=0.5, random_state=0)
        for copy, spans in zip(*augmenter.fit_resample([text], [y]), strict=True):
            found = sorted((k, copy[a:b].strip()) for a, b, k in spans)
            assert found == [(k, text[a:b].strip()) for a, b, k in y]
            assert re.findall(r"\s", copy) == re.findall(r"\s", text)


def test_mentions_are_swapped_as_for_tags():
    X, y = make_ner(40, random_state=0)
    X = [[re.sub(r"\W", "x", token) for token in row] for row in X]
    augmenter = Augmenter(mentions={"LOC": ["New York"]}, drop_rate=0, random_state=0)
    expected = as_texts(*augmenter.fit_resample(X, y))
    assert augmenter.fit_resample(*as_texts(X, y)) == expected
    with pytest.raises(ValueError, match="has the key 'loc'"):
        Augmenter(mentions={"loc": ["Oslo"]}).fit(*as_texts(X, y))


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("a b c", [(0, 3, "A"), (2, 5, "A")]),
        ("a b", [(0, 3, "A"), (0, 3, "B")]),
        ("a\nb", [(0, 3, "A")]),
        ("ab", [(0, 1, "A")]),
        ("a", []),
    ],
)
def test_spans_that_are_not_swapped(text, spans):
    augmenter = Augmenter(mentions={"A": ["new"]}, swap_rate=1, drop_rate=0)
    assert augmenter.fit_resample([text], [spans]) == ([text], [spans])


@pytest.mark.parametrize("container", [list, ragged, pd.Series])
def test_copies_keep_their_lineage(container):
    X, y = map(container, as_texts(*make_ner(30, random_state=0)))
    augmenter, sampler = Augmenter(n_copies=2, random_state=0), SequenceSampler()
    X, y = sampler.fit_resample(*augmenter.fit_resample(X, y))
    lineage = lineage_of(X, pickle.loads(pickle.dumps(y)))
    origins = augmenter.sample_indices_[sampler.sample_indices_]
    assert (lineage.copied == (sampler.sample_indices_ >= 30)).all()
    np.testing.assert_equal(
        lineage.families[:, None] == lineage.families, origins[:, None] == origins
    )


@pytest.mark.parametrize(
    "sampler", [Augmenter(n_copies=2, random_state=0), SequenceSampler()]
)
def test_in_a_pipeline(sampler, train, test):
    X, y = as_texts(*train)
    model = make_pipeline(sampler, SpanExtractor())
    assert model.fit(X, y).score(*as_texts(*test)) > 0.6
    assert len(
        model.fit(pd.DataFrame({"text": X}), y).predict(pd.DataFrame({"text": X}))
    ) == len(X)


def test_long_texts_get_fewer_copies():
    X, _ = Augmenter(random_state=0).fit_resample(["a " * 100_000], [[(0, 1, "A")]])
    assert len(X) == 3


def test_strata_are_those_of_tags(train):
    assert strata_of(as_texts(*train)[1]).tolist() == strata_of(train[1]).tolist()


@pytest.mark.parametrize("sampler", [RedundancySampler(), DifficultySampler()])
@pytest.mark.parametrize("y", [[[], [(0, 1, "A")]], [[], []]])
def test_samplers_that_refuse_spans(sampler, y):
    with pytest.raises(ValueError, match=r"holds lists of \(start, end, label\)"):
        sampler.fit_resample(["a", "b"], y)
