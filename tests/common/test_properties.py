"""Arbitrary Unicode, label sets and lengths, for what the contract tests do not draw them for."""

import csv
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from skseq import io
from skseq.active import query
from skseq.classifiers import CNNClassifier
from skseq.features import Gazetteer, TextColumn, TokenFeatures, TopicFeatures
from skseq.generation import LanguageModel, Seq2Seq
from skseq.metrics import slice_scores, text_overlap
from skseq.sampling import (
    Augmenter,
    DifficultySampler,
    RedundancySampler,
    SequenceSampler,
)

CHARACTERS = st.characters() | st.sampled_from("a 北\0")
TOKENS = st.text(CHARACTERS, max_size=4)
LABELS = st.sampled_from(
    [st.integers(-1, 1), st.sampled_from("甲x"), st.sampled_from(["O", "B-名"])]
)
quick = settings(max_examples=25, suppress_health_check=list(HealthCheck))


@st.composite
def labelled(draw, tagged=None):
    """Sentences with a label for each token, or texts with one."""
    labels = draw(LABELS)
    if draw(st.booleans()) if tagged is None else tagged:
        rows = draw(
            st.lists(
                st.lists(st.tuples(TOKENS, labels), max_size=4), min_size=1, max_size=6
            ).filter(any)
        )
        return [[[pair[i] for pair in row] for row in rows] for i in (0, 1)]
    rows = draw(
        st.lists(
            st.tuples(st.text(CHARACTERS, max_size=9), labels), min_size=1, max_size=6
        )
    )
    return list(map(list, zip(*rows, strict=True)))


@pytest.mark.parametrize(
    "cls", [Augmenter, DifficultySampler, RedundancySampler, SequenceSampler]
)
@quick
@given(data=labelled())
@example(data=[[[], [""]], [[], [0]]])  # one fold would train on no label
def test_samplers_keep_every_small_sample_aligned(cls, data):
    X, y = cls().fit_resample(*data)
    pairs = list(zip(X, y, strict=True))
    assert all(pair in pairs for pair in zip(*data, strict=True))
    assert all(isinstance(x, str) or len(x) == len(labels) for x, labels in pairs)


@quick
@given(labelled())
def test_the_tools_take_any_samples(data):
    X, y = data
    assert sorted(query(None, X, 9)) == list(range(len(X)))
    assert text_overlap(X, X).exact == 1
    assert all(
        part.score == part.high == 1 for part in slice_scores(X, y, y, train=data)
    )


@quick
@given(labelled(tagged=True))
def test_transformers_keep_the_shape(data):
    X, _ = data
    marked = Gazetteer(X[0]).fit_transform(X)
    assert [[token["word"] for token in row] for row in marked] == X
    assert list(map(len, TokenFeatures().fit_transform(marked))) == list(map(len, X))
    assert TextColumn().fit_transform(X)[:, 0].tolist() == X


@quick
@given(labelled(tagged=False))
def test_topics_and_pairs_of_any_texts(data):
    X, y = data
    topics = TopicFeatures(
        2, corpus=["a b", "a c", "b c"] * 2, n_passes=1
    ).fit_transform(X)
    assert topics.shape == (len(X), 2) and np.isfinite(topics).all()
    pairs = list(zip(X, X[::-1], strict=True))
    model = CNNClassifier(pairs=True, max_epochs=1, n_filters=2).fit(pairs, y)
    assert np.allclose(model.predict_proba(pairs).sum(axis=1), 1)


@pytest.mark.parametrize("units", ["char", "word", "subword"])
@quick
@given(data=labelled(), encoder=st.sampled_from(["ngram", "gru", "cnn"]))
def test_generators_take_any_texts(units, data, encoder):
    X, small = data[0], {"units": units, "max_epochs": 1, "hidden_size": 4, "window": 3}
    # Lists of one token would be read as a column of strings.
    X = [X[0] * 2, *X]
    model = LanguageModel(**small, encoder=encoder).fit(X[:2])
    scores = model.score_samples(X)
    assert np.isfinite(scores).all() and (scores < 0).all()
    assert model.sample(X[0], max_length=3)[: len(X[0])] == X[0]
    assert len(Seq2Seq(**small, max_length=3).fit(X, X[::-1]).predict(X)) == len(X)


WORDS = st.text(
    st.characters(codec="utf-8", exclude_categories=["Z", "Cc", "Cf"]),
    min_size=1,
    max_size=4,
)


@quick
@given(st.lists(st.lists(WORDS, min_size=2, max_size=4), min_size=1, max_size=4))
def test_readers_give_back_what_was_written(tmp_path, sentences):
    path, texts = tmp_path / "file", [" ".join(words) for words in sentences]
    path.write_text("\r\n".join(texts), "utf-8-sig")
    assert io.read_segmented(path) == sentences

    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("text", "label"), *((f"{t}\n{t}", "x") for t in texts)]
        )
    assert io.read_csv(path) == ([f"{t}\n{t}" for t in texts], ["x"] * len(texts))

    spans = [[(0, len(words[0]), "X")] for words in sentences]
    records = ({"text": t, "label": s} for t, s in zip(texts, spans, strict=True))
    path.write_text(
        "\n".join(json.dumps(r, ensure_ascii=False) for r in records), "utf-8"
    )
    assert io.read_jsonl(path) == (texts, spans)

    blocks = (
        "".join(f"{t}\t{w}\t_\tX" + "\t_" * 6 + "\n" for t, w in enumerate(s, 1))
        for s in sentences
    )
    path.write_text("\n".join(blocks), "utf-8")
    assert io.read_conllu(path)[0] == sentences
