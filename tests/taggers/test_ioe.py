"""IOE1 and IOE2 in the taggers, against their definitions."""

import re
from itertools import product

import pytest

import skseq
from skseq.datasets import make_ner
from skseq.metrics import span_f1_score
from skseq.spans import convert_scheme, tags_to_spans
from skseq.taggers import CRFTagger

pytestmark = pytest.mark.parametrize("scheme", ["IOE1", "IOE2"])

#: A tag that lacks the successor that it needs.
ILLEGAL = {"IOE1": r"E(\S*) (?![IE]\1 )", "IOE2": r"I(\S*) (?![IE]\1 )"}
TYPED = ["O", "I-X", "E-X", "I-Y", "E-Y"]


def legal_sequences(tags, length, scheme):
    rows = map(list, product(tags, repeat=length))
    return sorted(r for r in rows if not re.search(ILLEGAL[scheme], " ".join([*r, ""])))


def fit(y, scheme):
    return CRFTagger(scheme=scheme).fit([["a"] * len(row) for row in y], y)


@pytest.mark.parametrize("tags", [TYPED, ["O", "I", "E"], ["I", "E"]])
def test_paths_are_the_legal_sequences(scheme, tags):
    tagger = fit(legal_sequences(tags, 3, scheme), scheme)
    for length in range(1, 6):
        found = [row for row, _ in tagger.predict_nbest([["a"] * length], 10**4)[0]]
        assert sorted(found) == legal_sequences(tags, length, scheme)
    for mode in "conlleval", "strict":
        assert span_f1_score(found, found, mode=mode, scheme=scheme) == 1


@pytest.mark.parametrize("span", ["E-X", "I-X E-X", "I-X I-X E-X"])
def test_a_spans_probability_covers_either_last_tag(scheme, span):
    rows = [f"{span} E-X O E-Y", f"{span} O O E-Y", f"{span} E-Y O O"]
    y = convert_scheme([row.split() for row in rows], scheme)
    tagger, X = fit(y, scheme), [["a"] * len(y[0])]
    everything = tagger.predict_nbest(X, 10**5)[0]
    spans = tagger.predict_spans(X)[0]
    assert spans
    for found in spans:
        total = sum(p for tags, p in everything if found[:3] in tags_to_spans(tags))
        assert found.probability == pytest.approx(total, abs=1e-5)


def test_any_part_of_a_legal_sequence_can_be_learnt(scheme):
    """No tag beside a gap is repaired, and no way to fill the gap is lost."""
    legal = legal_sequences(TYPED, 4, scheme)
    X, y = [], []
    for row, kept in product(legal, product([False, True], repeat=4)):
        X.append(row)
        y.append([tag if keep else None for tag, keep in zip(row, kept, strict=True)])
    assert list(CRFTagger(scheme=scheme).fit(X, y).predict(legal)) == legal


def test_every_length_has_a_legal_answer(scheme):
    unfinished = "E-X" if scheme == "IOE1" else "I-X"
    tagger = fit([[unfinished, None]], scheme)
    assert tagger.classes_.tolist() == ["E-X", "I-X"]
    for length in range(1, 5):
        (tags,) = tagger.predict([["a"] * length])
        assert tags in legal_sequences(TYPED, length, scheme)


def test_saving_and_warm_start(scheme, tmp_path):
    X, y = make_ner(60, scheme=scheme, random_state=0)
    X += [["Ada", "Bob"]]
    y += convert_scheme([["B-PER", "B-PER"]], scheme)
    tagger = CRFTagger(warm_start=True).fit(X, y)
    skseq.save(tagger, tmp_path / "model")
    loaded = skseq.load(tmp_path / "model")
    assert list(loaded.predict_spans(X)) == list(tagger.predict_spans(X))

    words = [["saw", "red", "Mars", "Venus"]] * 10
    new = convert_scheme([["O", "B-STAR", "I-STAR", "B-STAR"]] * 10, scheme)
    assert list(loaded.fit(words, new).predict(words)) == new
    assert loaded.scheme_ == scheme
    assert loaded.score(X, y) > 0.95
