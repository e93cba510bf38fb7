"""Tag schemes."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq.spans import convert_scheme, detect_scheme, spans_to_tags, tags_to_spans

SPANS = [(0, 3, "a-b"), (3, 4, "a-b"), (5, 7, "C")]
TAGS = {
    "IOB1": "I-a-b I-a-b I-a-b B-a-b O I-C I-C",
    "IOB2": "B-a-b I-a-b I-a-b B-a-b O B-C I-C",
    "IOE1": "I-a-b I-a-b E-a-b I-a-b O I-C I-C",
    "IOE2": "I-a-b I-a-b E-a-b E-a-b O I-C E-C",
    "BIOES": "B-a-b I-a-b E-a-b S-a-b O B-C E-C",
    "BILOU": "B-a-b I-a-b L-a-b U-a-b O B-C L-C",
    "BMES": "B-a-b M-a-b E-a-b S-a-b O B-C E-C",
}


@pytest.mark.parametrize(("source", "target"), list(product(TAGS, TAGS)))
def test_schemes(source, target):
    tags = TAGS[source].split()
    assert spans_to_tags(SPANS[::-1], 7, source) == tags
    assert tags_to_spans(tags) == SPANS
    assert detect_scheme([tags]) == source
    assert convert_scheme([tags, []], target) == [TAGS[target].split(), []]


@given(st.lists(st.from_regex(r"O|[BIMESLU](-[XY])?", fullmatch=True), max_size=12))
def test_one_sentence_is_read_as_a_corpus_is(tags):
    (legal,) = convert_scheme([tags], "BIOES")
    assert spans_to_tags(tags_to_spans(tags), len(tags), "BIOES") == legal
    assert tags_to_spans(tuple(tags)) == tags_to_spans(tags)


def test_io_merges_touching_spans():
    (tags,) = convert_scheme([TAGS["IOB2"].split()], "io")
    assert tags_to_spans(tags) == [(0, 4, "a-b"), (5, 7, "C")]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 2), st.integers(1, 4), st.sampled_from(["", "X", "é.1"])
        )
    ),
    st.sampled_from(list(TAGS)),
)
def test_spans_survive_every_scheme(pieces, scheme):
    spans, end = [], 0
    for gap, size, label in pieces:
        spans.append((end + gap, end := end + gap + size, label))
    assert tags_to_spans(spans_to_tags(spans, end + 1, scheme)) == spans


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("I-PER O I-LOC I-LOC", "IO"),
        ("B-PER O B-LOC O I-LOC", "IOB2"),
        ("E-PER I-PER O I-LOC", "IOE1"),
        ("E-PER I-PER", "IOE1"),
        ("I-PER E-PER O E-LOC E-LOC O I-LOC", "IOE2"),
        ("B-X I-X E-X O S-X O B-X E-X O I-X E-X O E-X", "BIOES"),
        ("I-X E-X O S-X", "BIOES"),
        ("I E I I E E", None),
        ("I E I E O", None),
        ("E-PER E-LOC", None),
        ("B E S B M E", "BMES"),
        ("B E S", "BMES"),
        ("B I B B I", "IOB2"),
        ("O O", "IOB2"),
        ("NOUN VERB", None),
        ("O PER LOC", None),
        ("O O O PER PER LOC", "IO"),
        ("O O E-mail O", "IO"),
        ("O O S O M O", "IO"),
        ("O O O E-mail phone", "IO"),
        ("E-mail E-mail phone", None),
        ("S S S S M S S S S S", None),
        ("U U U U L U U U U U", None),
        ("S S S S S S S S B E", "BMES"),
        ("S M L M S L", None),
        ("N O S V A L E U D P", None),
        ("n v b e m s u p d a", None),
        ("A B B B B B B B B B", None),
    ],
)
def test_detection(tags, scheme):
    assert detect_scheme([tags.split()]) == scheme


@pytest.mark.parametrize(
    "typo", ["B_PER", "b-PER", "PER", "B-PER ", "B-", "B", "0", "E-PER", "X-PER"]
)
def test_one_mistyped_tag_is_named(typo):
    with pytest.raises(
        ValueError, match=rf"IOB2.*'{typo}' \(1 times, first at y\[20\]\[1\]"
    ):
        detect_scheme([["B-PER", "I-PER", "O", "B-LOC"]] * 20 + [["O", typo]])


@pytest.mark.parametrize(
    "tags", ["B_PER I_PER O", "b-per i-per o", "PER-B PER-I O", "b e s b m e"]
)
def test_home_made_tags_ask_for_names(tags):
    with pytest.raises(ValueError, match="label_names"):
        detect_scheme([tags.split()])


def test_label_names():
    assert convert_scheme([[1, 2, 0]], "BMES", label_names=["O", "B-X", "I-X"]) == [
        ["B-X", "E-X", "O"]
    ]
    with pytest.raises(ValueError, match=r"y\[0\]\[1\] is -1"):
        detect_scheme([[0, -1]], label_names=["O"])


@pytest.mark.parametrize(
    "spans", [[(0, 2, "X"), (1, 3, "Y")], [(2, 2, "X")], [(2, 4, "X")]]
)
def test_impossible_spans(spans):
    with pytest.raises(ValueError, match="overlap|empty or lies outside"):
        spans_to_tags(spans, 3)


@pytest.mark.parametrize(
    ("tags", "stray", "message"),
    [
        ("I-PER O", "E-mail", "IO span.*'E-mail'"),
        ("I-PER O", "E-mail E-mail", "IO span.*'E-mail'"),
        ("I-PER O", "I-PER E-PER", "IO span.*'E-PER'"),
        ("I-PER O", "E-PER I-PER O E-PER", "IO span.*'E-PER'"),
        ("E-PER I-PER O", "E-mail", "'E-mail'"),
        ("I-PER E-PER O", "B-PER E-PER", "IOE2.*'B-PER'"),
        ("E-PER I-PER O", "S-PER", "IOE1.*'S-PER'"),
    ],
)
def test_a_stray_tag_neither_makes_nor_unmakes_ioe(tags, stray, message):
    with pytest.raises(ValueError, match=message):
        detect_scheme([tags.split()] * 20 + [stray.split()])


def test_an_email_label_among_iob_tags_is_named():
    with pytest.raises(ValueError, match="IOB.*'E-mail'"):
        detect_scheme([["B-PER", "I-PER", "O", "E-mail"]] * 5)
