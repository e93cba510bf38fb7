"""The features that a token's own mapping holds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycrfsuite import ItemSequence

from skseq._data import check_sentences
from skseq._features._extras import read_extras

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
