"""Gazetteer."""

import json
import pickle
import random
import re
import unicodedata
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import skseq
from skseq._data import Columns
from skseq.features import Gazetteer
from skseq.sampling import Augmenter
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


def plain_tags(dictionaries, tokens, lowercase):
    """The matching rules, by a search of all runs."""

    def read(text):
        text = unicodedata.normalize("NFKC", text).replace("\ufeff", "")
        text = text.casefold() if lowercase else text
        return "".join(text.split()), re.findall(r"[^\W_\u2e80-\U0010ffff]+", text)

    entries = [(name, *read(e)) for name, own in dictionaries.items() for e in own]
    tags, done = ["O"] * len(tokens), 0
    for a, b in product(range(len(tokens)), range(len(tokens), 0, -1)):
        if done <= a < b and read(tokens[a])[0] and read(tokens[b - 1])[0]:
            key, words = read(" ".join(tokens[a:b]))
            loose = max(map(len, tokens[a:b])) == 1
            names = {n for n, k, w in entries if k == key and (loose or w == words)}
            if name := "+".join(sorted(names)):
                places = "B" + "I" * (b - a - 2) + "E" if b - a > 1 else "S"
                tags[a:b], done = [f"{place}-{name}" for place in places], b
    return tags


@pytest.mark.parametrize("lowercase", [True, False])
def test_matches_are_those_of_a_plain_search(lowercase):
    rng, n_found = random.Random(0), 0
    alphabets = [
        "aAb ", "aＡ-\t甲", "sßẞS ", "e\u0301\u0323éẹ", "ᄀ\u1161가ｶﾞガ",
        "a\ufeff\u3000¨", "….𝐚a𠀀", "\0\ud800İi\u0307", "\u0b47\u0b3e\u0b4b1",
    ]  # fmt: skip
    for letters in alphabets * 8:

        def texts(count, longest, letters=letters):
            sizes = rng.choices(range(longest + 1), k=count)
            return ["".join(rng.choices(letters, k=size)) for size in sizes]

        dictionaries = {name: texts(8, 4) for name in "cab"}
        X = [texts(rng.randrange(7), rng.randint(1, 3)) for _ in range(12)]
        marked = Gazetteer(dictionaries, lowercase).fit_transform(X)
        for tokens, row in zip(X, marked, strict=True):
            expected = plain_tags(dictionaries, tokens, lowercase)
            assert [token["gazetteer"] for token in row] == expected
            n_found += sum(tag[0] == "B" for tag in expected)
    assert n_found > 100


def test_a_large_batch_is_matched_as_its_sentences_are(train):
    X = [[], *train[0]]
    gazetteer = Gazetteer([row[1:3] for row in X]).fit()
    alone = [gazetteer.transform([row])[0] for row in X]
    times = 40_000 // sum(map(len, X))
    assert list(gazetteer.transform(X * times)) == alone * times


def test_the_output_behaves_as_an_array_of_lists_of_dicts():
    X, gazetteer = [["in", "Oslo"], [], ["x"]], Gazetteer(["Oslo"]).fit()
    tags = {"Oslo": "S-entry"}
    rows = [[{"word": w, "gazetteer": tags.get(w, "O")} for w in row] for row in X]
    for read in (
        list,
        np.asarray,
        pd.Series,
        lambda out: out.tolist(),
        lambda out: out[[0, 1, 2]],
        lambda out: pd.DataFrame({"tokens": out})["tokens"],
        lambda out: np.concatenate([out, out])[3:],
        lambda out: np.append(*train_test_split(out, shuffle=False)),
        lambda out: pickle.loads(pickle.dumps(out)),
        lambda out: json.loads(json.dumps(list(out))),
    ):
        assert list(read(gazetteer.transform(X))) == rows
    assert gazetteer.transform(X).shape == (3,)
    assert (gazetteer.transform(X) == gazetteer.transform(X)).tolist() == [True] * 3
    assert "'S-entry'" in repr(gazetteer.transform(X))
    y = [["O", "B-LOC"], [], ["O"]]
    assert Augmenter().fit_resample(gazetteer.transform(X), y)[0].dtype == object


def test_a_tagger_sees_changes_to_the_output_and_none_to_the_gazetteer():
    X, gazetteer = [["a"], ["b"]] * 5, Gazetteer(["a"]).fit()
    tagger = CRFTagger(templates=["gazetteer[0]"])
    tagger.fit(marked := gazetteer.transform(X), [["yes"], ["no"]] * 5)
    earlier = gazetteer.transform(X)
    marked[0][0]["gazetteer"] = "O"
    assert list(tagger.predict(marked)[:3]) == [["no"], ["no"], ["yes"]]
    later = gazetteer.set_params(dictionaries=["b"]).fit().transform(X)
    assert list(tagger.predict(earlier)[:2]) == [["yes"], ["no"]]
    assert list(tagger.predict(later)[:2]) == [["no"], ["yes"]]


@pytest.mark.parametrize("with_pos", [False, True])
def test_a_pipeline_builds_no_tokens_and_equals_a_tagger_of_dicts(
    with_pos, train, monkeypatch
):
    X, y = train
    first = Gazetteer({f"d{n}": row[1:2] for n, row in enumerate(X[:30])})
    second = Gazetteer([row[:2] for row in X[::2]], column="gazetteer2")
    if with_pos:
        X = [[{"pos": word[-1], "word": word} for word in row] for row in X]
    dicts = list(second.fit_transform(list(first.fit_transform(X))))
    assert list(dicts[0][0]) == ["pos"] * with_pos + ["word", "gazetteer", "gazetteer2"]
    tagger = CRFTagger().fit(dicts, y)
    monkeypatch.delattr(Columns, "_texts")
    model = make_pipeline(first, second, CRFTagger()).fit(X, y)
    assert model[-1].state_features_ == tagger.state_features_
    for times, size in (1, 1), (20_000 // sum(map(len, X)), len(X)):
        expected = np.vstack(tagger.predict_proba(dicts[:size] * times))
        assert (np.vstack(model.predict_proba(X[:size] * times)) == expected).all()


@pytest.mark.parametrize(
    "other", ["b", {"word": "b"}, {"word": "b", "m": "x"}, {"word": "b", "k": 2.5}]
)
def test_tokens_keep_their_own_keys(other):
    X = [[{"word": "a", "k": "x"}, other]]
    kept = {"word": other} if isinstance(other, str) else other
    assert Gazetteer(["a"]).fit_transform(X)[0] == [
        {"word": "a", "k": "x", "gazetteer": "S-entry"},
        kept | {"gazetteer": "O"},
    ]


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


def test_polars_takes_the_sentences():
    polars = pytest.importorskip("polars")
    sentences = Gazetteer(["Paris"]).fit_transform([["in", "Paris"], ["no"]])
    assert polars.DataFrame({"tokens": sentences})["tokens"].to_list() == list(
        sentences
    )
