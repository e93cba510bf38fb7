"""Gazetteer."""

import re
from itertools import pairwise, product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import skseq
from skseq.features import Gazetteer
from skseq.spans import tags_to_spans
from skseq.taggers import CRFTagger


def matches(dictionaries, tokens, **parameters):
    tokens = Gazetteer(dictionaries, **parameters).fit_transform([tokens])[0]
    return tags_to_spans([token["gazetteer"] for token in tokens])


@pytest.mark.parametrize(
    ("entries", "tokens", "expected"),
    [
        (
            ["New York", "New York Times", "York"],
            "New York Times of York",
            [(0, 3), (4, 5)],
        ),
        (["New York Times"], "New York City", []),
        (["AT&T", ["Yahoo", "!"]], "AT & T at&t Yahoo!", [(0, 3), (3, 4), (4, 5)]),
        (["notable", "a part"], "no table apart", []),
        (["中国", "中国银行"], "在 中 国 银 行 中国 银行 中国人", [(1, 5), (5, 7)]),
        (
            ["TCL集团", "Big Co"],
            "Ｔ C L 集 团 B i g C o TCL 集团",
            [(0, 5), (5, 10), (10, 12)],
        ),
        (["", " ", "\ufeffOslo\r\n"], "Oslo", [(0, 1)]),
    ],
)
def test_gazetteer_matches(entries, tokens, expected):
    assert [span[:2] for span in matches(entries, tokens.split())] == expected


@given(
    st.sets(st.text("甲乙丙", min_size=1, max_size=4)), st.text("甲乙丙", max_size=12)
)
def test_gazetteer_is_the_leftmost_longest_match(entries, text):
    expected, start = [], 0
    while start < len(text):
        size = max((len(e) for e in entries if text.startswith(e, start)), default=0)
        expected += [(start, start + size, "entry")] * bool(size)
        start += size or 1
    assert matches(entries, list(text)) == expected


@given(
    st.sets(st.text("甲乙\0", min_size=1, max_size=5)),
    st.lists(st.lists(st.text("甲乙\0 ", max_size=2), max_size=8), max_size=3),
)
def test_gazetteer_matches_whole_tokens_within_sentences(entries, X):
    found = Gazetteer(entries).fit_transform(X)
    for tokens, marked in zip(X, found, strict=True):
        pieces, expected, done = [token.replace(" ", "") for token in tokens], [], 0
        for start, stop in product(range(len(pieces)), range(len(pieces), 0, -1)):
            run = pieces[start:stop]
            if start >= done and "".join(run) in entries and run[0] and run[-1]:
                expected.append((start, done := stop, "entry"))
        assert tags_to_spans([token["gazetteer"] for token in marked]) == expected


def test_gazetteer_finds_more_runs_than_there_are_tokens():
    assert matches(["啊" * n for n in range(1, 5)], ["啊"] * 9) == [
        (0, 4, "entry"),
        (4, 8, "entry"),
        (8, 9, "entry"),
    ]


def test_gazetteer_options():
    both = {"person": ["Jordan"], "country": ["jordan"]}
    assert matches(both, ["Jordan"]) == [(0, 1, "country+person")]
    assert matches(both, ["Jordan"], lowercase=False) == [(0, 1, "person")]
    with pytest.raises(TypeError, match="Read a file"):
        Gazetteer({"city": "cities.txt"}).fit()
    with pytest.raises(TypeError, match="'city' holds nan"):
        Gazetteer({"city": ["Oslo", float("nan")]}).fit()
    with pytest.raises(ValueError, match="already have a column"):
        make_pipeline(Gazetteer(["a"]), Gazetteer(["b"])).fit_transform([["a"]])


def test_half_a_million_entries_are_shared_and_saved(tmp_path):
    names = pd.Series([f"Firm {n} Ltd" for n in range(500_000)])
    gazetteer = Gazetteer({"company": names})
    assert clone(gazetteer).dictionaries["company"] is names
    skseq.save(gazetteer.fit(), tmp_path / "model")
    tokens = skseq.load(tmp_path / "model").transform(
        [["Firm", "499999", "Ltd", "Firm"]]
    )[0]
    assert [token["gazetteer"][0] for token in tokens] == list("BIEO")


def test_a_gazetteer_finds_names_that_training_never_saw():
    firms, others = (
        [f"{chr(0x4E00 + n)}{chr(0x5E00 + n)}" for n in range(k, 80, 2)] for k in (0, 1)
    )
    X = [
        list(f"去{word}了") for pair in zip(firms, others, strict=True) for word in pair
    ]
    y = [["O", "B-ORG", "I-ORG", "O"], ["O"] * 4] * 40
    model = make_pipeline(Gazetteer({"firm": firms}), CRFTagger()).fit(X[:40], y[:40])
    assert (
        model.score(X[40:], y[40:])
        == 1
        > CRFTagger().fit(X[:40], y[:40]).score(X[40:], y[40:])
    )


@pytest.mark.parametrize(
    ("source", "tokens", "expected"),
    [
        (r"#\d{6}", "# 123456 #123456 #1234567", [(0, 2), (2, 3)]),
        (r"\d+ ?mg", "5 mg or 5mg 5 mgs 5 MG", [(0, 2), (3, 4)]),
        (r"(?i)^\d+ mg$", "a 5 MG b", [(1, 3)]),
        (r"\d\.\d mg", "2 . 5 mg", [(0, 4)]),
        (r"Dr\. [A-Z]\w+", "see Dr. Who now", [(1, 3)]),
        (r"\d{6}", "123 456", []),
        (r"\d+年\d+月", "在 2024 年 5月 和 2 4 年 5 月", [(1, 4), (5, 10)]),
        (r"a|a-b", "a - b", [(0, 3)]),
        (r"x*", "a", []),
        (r"x+", "x " * 70, [(0, 64), (64, 70)]),
    ],
)
def test_patterns(source, tokens, expected):
    found = matches([re.compile(source)], tokens.split())
    assert [span[:2] for span in found] == expected


@pytest.mark.parametrize(
    "source",
    [r"a+ ?b", r"^a-?b$", r"\ba+\b", r"(a$|b-)", r"a(?!-)", r"[ab-]++", r"\\$|a\b ?b"],
)
@given(st.lists(st.lists(st.sampled_from(["a", "b", "ab", "-", "\\"]), max_size=6)))
def test_patterns_match_as_a_search_of_all_runs_does(source, sentences):
    def is_match(run):
        tight = run[0]
        for left, right in pairwise(run):
            is_spaced = (left + right).isalpha() and len(left + right) > 2
            tight += " " * is_spaced + right
        return re.fullmatch(source, tight) or re.fullmatch(source, " ".join(run))

    marked = Gazetteer([re.compile(source)]).fit_transform(sentences)
    for tokens, row in zip(sentences, marked, strict=True):
        expected, done = [], 0
        for a, b in product(range(len(tokens)), range(len(tokens), 0, -1)):
            if done <= a < b and is_match(tokens[a:b]):
                expected.append((a, done := b, "entry"))
        assert tags_to_spans([token["gazetteer"] for token in row]) == expected


def test_the_longest_of_strings_and_patterns_wins():
    dictionaries = {"a": ["5 mg", "7 mg daily", "9"], "b": [re.compile(r"\d ?mg")]}
    text = "5 mg 7 mg daily 9 mg"
    assert matches(dictionaries, text.split()) == [
        (0, 2, "a+b"),
        (2, 5, "a"),
        (5, 7, "b"),
    ]
    assert matches(dictionaries, ["", "8", " ", "mg", ""]) == [(1, 4, "b")]
    counts = Gazetteer(dictionaries, output="counts").fit_transform([text, "", "3mg"])
    assert counts.tolist() == [[2, 2], [0, 0], [0, 1]]
    with pytest.raises(TypeError, match="pattern of str"):
        Gazetteer([re.compile(b"a")]).fit()
