"""Feature templates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq._data import check_sentences
from skseq.datasets import make_ner, make_pos
from skseq.features import TokenFeatures
from skseq.taggers import CRFTagger


@given(
    st.lists(st.text(st.characters(exclude_characters="Σİ")), min_size=1, max_size=5)
)
def test_views_are_pythons_slices_and_lower_case(words):
    templates = ["word[0]", "word.lower[1]", "word.prefix2[-1]|word.lower.suffix3[0]"]
    tokens = TokenFeatures(templates).fit_transform([words, ["next"]])[0]
    for t, token in enumerate(tokens):
        before = words[t - 1][:2] if t else "<s>"
        after = words[t + 1].lower() if t + 1 < len(words) else "</s>"
        assert list(token.values()) == [
            words[t],
            after,
            f"{before}|{words[t][-3:].lower()}",
        ]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("McDonald's", ["XxXx'x", "XxXxxxxx'x", "mcdonald's"]),
        ("Ｂ２０年", ["XdC", "XddC", "ｂ00年"]),
        ("三十𠀀😀", ["nC😀", "nnC😀", "三十𠀀😀"]),
        ("北京两洞", ["C", "CCCC", "北京两洞"]),  # numbers since Unicode 15.1
        ("İÉ", ["X", "XX", "ié"]),
    ],
)
def test_shapes(word, expected):
    features = TokenFeatures(["word.shape[0]", "word.longshape[0]", "word.norm[0]"])
    assert list(features.fit_transform([[word]])[0][0].values()) == expected


def test_columns_and_extras():
    X = [[{"word": "a", "pos": "DT", "chunk": 7, "n": 0.5}, {"word": "b", "chunk": 8}]]
    tokens = TokenFeatures(["bias", "pos[0]", "chunk[1]|pos[0]"]).fit_transform(X)[0]
    assert tokens == [
        {"bias": 1.0, "pos[0]": "DT", "chunk[1]|pos[0]": "8|DT", "chunk": 7, "n": 0.5},
        {"bias": 1.0, "pos[0]": "", "chunk[1]|pos[0]": "</s>|", "chunk": 8},
    ]


def test_the_tagger_sees_what_token_features_shows(train):
    X = [
        [{"word": w, "pos": w[-1], "n": len(w) / 9, "l": [w[0]]} for w in s]
        for s in train[0]
    ]
    direct = CRFTagger().fit(X, train[1])
    shown = CRFTagger(templates=[]).fit(TokenFeatures().fit_transform(X), train[1])
    assert direct.state_features_ == shown.state_features_


def test_default_templates_follow_the_data():
    def chosen(X, templates="auto"):
        return TokenFeatures(templates).fit(X).templates_

    words = chosen([["some", "words"]])
    assert "word.suffix3[0]" in words
    assert chosen(make_pos(20, language="zh", random_state=0)[0]) == words
    assert "word.suffix3[0]" not in chosen(
        make_ner(20, language="zh", random_state=0)[0]
    )
    assert {"pos[-1]|pos[0]", "gazetteer2[1]"} < set(
        chosen([[{"word": "word", "pos": "X", "gazetteer2": "O"}]])
    )
    assert chosen([[{"word": "word", "pos": 0.5}]]) == words
    assert chosen([["some", "words"]], ["auto", "word[3]"]) == [*words, "word[3]"]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("word", "not a template"),
        ("word[0]|", "not a template"),
        ("word.upper[0]", "no token has"),
    ],
)
def test_bad_templates(template, message):
    with pytest.raises(ValueError, match=message):
        TokenFeatures([template]).fit([["a"]])


@pytest.mark.parametrize("templates", ["auto", None])
def test_a_long_sentence_is_encoded_in_blocks_as_it_is_whole(templates, train):
    X = [[{"word": w, "n": len(w) / 9, "l": list(w)} for w in s] for s in train[0]]
    vectorizer = CRFTagger(templates=templates).fit(X, train[1]).model_.vectorizer
    sentences = check_sentences([X[0] + X[1], X[2]])
    whole, blocks = (
        vectorizer.encode(sentences),
        [*vectorizer.encode_blocks(sentences, 4)],
    )
    sizes = [(np.diff(rows.starts), rows.ids, rows.values) for rows in [whole, *blocks]]
    assert len(blocks) > 2
    for expected, *parts in zip(*sizes, strict=True):
        assert np.concatenate(parts).tolist() == expected.tolist()


def test_a_long_sentence_is_scored_as_its_pieces_are(train):
    model = CRFTagger(templates=["word[0]", "word[1]"]).fit(*train).model_
    words = [word for row in train[0] for word in row]
    piece = model.emissions(check_sentences([words * 2]))[: len(words)]
    times = 40_000 // len(words)
    whole = model.emissions(check_sentences([words * (times + 1)]))
    assert (whole[: -len(words)] == np.tile(piece, (times, 1))).all()
