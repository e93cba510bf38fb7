"""The features that a token's own mapping holds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycrfsuite import ItemSequence

from skseq._data import check_sentences
from skseq._features._extras import read_extras
from skseq.features import TokenFeatures
from skseq.taggers import CNNTagger, CRFTagger

texts = st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=300)
keys = st.text("ab:é中", min_size=1, max_size=40)
leaves = texts | st.booleans() | st.integers(-(2**40), 2**40) | st.floats(-1e9, 1e9)
values = st.recursive(
    leaves | st.lists(texts, max_size=20), lambda v: st.dictionaries(keys, v)
)


@given(
    st.lists(st.dictionaries(keys, values, max_size=20) | st.lists(texts), max_size=4)
)
def test_extra_features_mean_what_they_do_in_crfsuite(tokens):
    extras = read_extras(tokens, check_sentences([tokens], attribute_lists=True))
    pairs = list(zip(extras.names.unpack(), extras.values.tolist(), strict=True))
    for t, expected in enumerate(ItemSequence(tokens).items()):
        found = dict(pairs[extras.starts[t] : extras.starts[t + 1]])
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-30)


def test_extra_features_of_unusual_size_and_type():
    many = {str(n): n for n in range(-40_000, 40_000)}
    tokens = [
        many,
        {"k" * 70_000: ["a"] * 20},
        {np.str_("a"): np.float32(2), "\ud83d": "x"},
    ]
    extras = read_extras(tokens, check_sentences([tokens]))
    assert extras.names.unpack() == [
        *many,
        *["k" * 70_000 + ":a"] * 20,
        "a",
        "\ud83d:x",
    ]
    assert extras.values.tolist() == [*many.values(), *[1] * 20, 2, 1]


def attributes(*tokens):
    extras = read_extras(list(tokens), check_sentences([tokens], attribute_lists=True))
    return extras.names.unpack(), extras.values.tolist(), extras.starts.tolist()


def keyed(vector):
    return {f"v:{i}": number for i, number in enumerate(vector)}


@pytest.mark.parametrize(
    "vector",
    [
        [0.1, -0.3],
        (1, True, np.float32(2.5), np.True_),
        [0] * 1001,
        np.arange(24, dtype=np.float32)[::2],
        np.array([True, False]),
        np.empty(0),
    ],
)
def test_a_vector_is_a_key_for_each_number(vector):
    token = {"word": "a", "v": vector, "k": {"v": vector, "s": {"x"}}}
    expected = {"word": "a", **keyed(vector), "k": {**keyed(vector), "s": {"x"}}}
    assert attributes(token, token) == attributes(expected, expected)
    shown = TokenFeatures(["word[0]"]).fit_transform([[token], [expected]])
    assert attributes(*shown[0]) == attributes(*shown[1])
    assert list(shown[0][0])[1:][: len(vector)] == list(keyed(vector))


@pytest.mark.parametrize(
    "tagger", [CRFTagger(), CNNTagger(max_epochs=1, hidden_size=8, random_state=0)]
)
def test_taggers_read_vectors(tagger):
    vectors = np.random.default_rng(0).normal(size=(60, 4, 3))
    y = np.where(vectors[..., 0] > 0, "A", "B").tolist()
    whole, apart = (
        np.vstack(tagger.fit(X, y).predict_proba(X))
        for X in (
            [[{"word": "a", "v": v} for v in row] for row in vectors],
            [[{"word": "a", **keyed(v)} for v in row] for row in vectors],
        )
    )
    np.testing.assert_array_equal(whole, apart)


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ({"v": [1, "a"]}, "mixes"),
        ({"v": ["a", 1]}, "mixes"),
        ({"v": [1, np.nan]}, r"\['v'\]\[1\] is nan.*finite"),
        ({"v": np.array([np.inf])}, "finite"),
        ({"v": np.ones((2, 2))}, "1-D"),
        ({"v": [[1.0]]}, "1-D"),
        ({"k": {"v": {1, 2}}}, "1-D"),
        ([1.0, 2.0], "a key's list"),
    ],
)
def test_what_is_no_vector(token, message):
    with pytest.raises((TypeError, ValueError), match=rf"X\[0\]\[1\].*{message}"):
        attributes({"v": [1]}, token)
    if message == "mixes":
        with pytest.raises(TypeError, match=message):
            TokenFeatures().fit_transform([[token]])
