"""SpanExtractor on documents: line breaks, glued values, overlaps, rules and other tools."""

import copy
import pickle
import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline
from sklearn.base import clone

import skseq
from skseq._data import Lineage
from skseq.active import query
from skseq.datasets import make_forms, make_ner, make_pos
from skseq.features import Gazetteer
from skseq.inspection import feature_contributions, find_label_errors
from skseq.sampling import Augmenter
from skseq.spans import convert_scheme, tags_to_spans
from skseq.taggers import BertCRFTagger, CNNTagger, CRFTagger, HMMTagger, MEMMTagger
from skseq.text import SpanExtractor
from skseq.text._layers import merge, split_layers
from tests.helpers.corpora import raw


def marked(*texts):
    """Texts and spans from "[[Paris LOC] Bank ORG]"."""
    X, y = [], []
    for text in texts:
        plain, opened, spans = "", [], []
        for piece in re.findall(r"\[| [A-Z]+\]|.", text, re.S):
            if piece == "[":
                opened.append(len(plain))
            elif len(piece) > 1:
                spans.append((opened.pop(), len(plain), piece[1:-1]))
            else:
                plain += piece
        X.append(plain)
        y.append(spans)
    return X, y


def found(model, text):
    return [(span.text, span.label) for span in model.predict([text])[0]]


CITIES = "Paris", "Oslo", "Lima", "Rome", "Kyiv", "Bern"
NESTED = marked(
    *(f"she left [the Bank of [{city} LOC] ORG] today" for city in CITIES),
    *(f"she lives in [{city} LOC] now" for city in CITIES),
)


@pytest.fixture(scope="module")
def forms():
    return SpanExtractor().fit(*make_forms(100, random_state=0))


@pytest.fixture(scope="module")
def flat():
    return SpanExtractor().fit(*raw(100))


@pytest.fixture(scope="module")
def nested():
    return SpanExtractor().fit(*NESTED)


class TestLines:
    def test_forms(self, forms):
        assert forms.score(*make_forms(100, random_state=1)) > 0.98

    @pytest.mark.parametrize("end", ["\r\n", "\r", " \n\t", "\u2028"])
    def test_any_line_end(self, forms, end):
        (text,), _ = make_forms(1, random_state=2)
        assert found(forms, text.replace("\n", end)) == found(forms, text)

    @pytest.mark.parametrize("gap", ["\n\n", "\r\n \r\n", "\f"])
    def test_no_span_crosses_an_empty_line(self, gap):
        model = SpanExtractor().fit(*marked("in [New York LOC] now"))
        assert found(model, "in New\nYork now") == [("New\nYork", "LOC")]
        assert all(gap not in text for text, _ in found(model, f"in New{gap}York now"))

    def test_a_pretrained_encoder_takes_line_breaks(self, tiny_bert):
        X, y = marked("to\n[Ada PER]\n\n[Paris LOC]", "in [Paris LOC]\n[Ada PER]")
        tagger = BertCRFTagger(
            model_name=tiny_bert, max_epochs=30, learning_rate=0.01, random_state=0
        )
        assert SpanExtractor(tagger).fit(X * 4, y * 4).score(X, y) == 1

    def test_the_entries_of_a_list_stay_apart(self):
        model = SpanExtractor().fit(*marked("in [New York LOC] now", "[New York LOC]"))
        assert all("\n" not in text for text, _ in found(model, "New\nYork"))

    def test_unless_a_training_span_does(self):
        X, y = marked("see [part one\n\npart two TITLE]\nend")
        assert SpanExtractor().fit(X, y).score(X, y) == 1

    def test_a_margin_is_no_evidence(self):
        line = "the quick brown fox jumps over [Ada PER] and the"
        model = SpanExtractor().fit(*marked(f"{line}\n{line}\n{line}\n\n{line}"))
        assert model.align(["a\nb\n\nc"]).tokens == [["a", "b", "\n\n", "c"]]


class TestGluedValues:
    @pytest.mark.parametrize(
        ("training", "text", "tokens"),
        [
            (["No[30158 ID]"], "NO7 10kg", "NO 7 10kg"),
            (["[10 SIZE]kg"], "NO7 25lb", "NO7 25 lb"),
            (["call[Ada PER]"], "seeBob Bob", "see Bob Bob"),
            (["[dog PET]s and cats"], "dogs cats", "dog s cats"),
            (
                ["[HIV ILL]positive", "[HBV ILL]positive"],
                "TBpositive Then",
                "TB positive Then",
            ),
            (
                ["[2024 YEAR]0105", "[1999 YEAR]1231"],
                "20110704 123456",
                "2011 0704 123456",
            ),
        ],
    )
    def test_cuts_go_as_far_as_the_spans_show(self, training, text, tokens):
        assert SpanExtractor().fit(*marked(*training)).align([text]).tokens == [
            tokens.split()
        ]

    def test_a_slip_does_not_spread(self):
        X, y = marked("to [Madri LOC]d", *["in [Madrid LOC]"] * 2)
        model = SpanExtractor().fit(X, y)
        assert model.score(X, y) == 1
        assert model.align(["to", "Madrid", "to Madrid now"]).tokens == [
            ["to"],
            ["Madrid"],
            ["to", "Madrid", "now"],
        ]

    def test_a_warm_start_keeps_and_adds_cuts(self):
        model = SpanExtractor(CRFTagger(warm_start=True)).fit(*marked("No[301 ID]"))
        model.fit(*marked("[10 SIZE]kg"))
        assert model.align(["No7 5kg"]).tokens == [["No", "7", "5", "kg"]]


@st.composite
def annotated(draw):
    text = draw(st.text("abAB12北.\u0301👍 \n", min_size=1, max_size=14))
    edges = [i for i, character in enumerate(text) if not character.isspace()] or [None]
    if edges == [None]:
        return "a", [(0, 1, "X")]
    pairs = st.tuples(*[st.sampled_from(edges)] * 2).map(sorted)
    spans = st.tuples(pairs, st.sampled_from("XY")).map(
        lambda s: (s[0][0], s[0][1] + 1, s[1])
    )
    return text, draw(st.lists(spans, min_size=1, max_size=4))


@given(st.lists(annotated(), min_size=1, max_size=3))
def test_every_training_span_reaches_a_tagger(pairs):
    X, y = map(list, zip(*pairs, strict=True))
    model = SpanExtractor(HMMTagger()).fit(X, y)
    tokens, offsets, layers = model.align(X, y)
    for row, text in enumerate(X):
        own = offsets[row]
        spans = {
            (own[first][0], own[stop - 1][1], label)
            for tags in layers
            for first, stop, label in tags_to_spans(tags[row])
        }
        assert spans == set(y[row])
        assert [text[a:b].strip() for a, b in own] == [
            token.strip() for token in tokens[row]
        ]
    for text, row in zip(X, model.predict(X), strict=True):
        assert all(
            span.text == text[span.start : span.end] == span.text.strip()
            for span in row
        )
        assert [span[:3] for span in row] == [
            span[:3] for span in model.predict([text])[0]
        ]


class TestOverlaps:
    @pytest.mark.parametrize(
        "tagger",
        [
            None,
            HMMTagger(),
            make_pipeline(Gazetteer(["Oslo"]), MEMMTagger()),
            CNNTagger(max_epochs=3, hidden_size=8, random_state=0),
        ],
        ids=lambda tagger: type(tagger).__name__,
    )
    def test_any_tagger_learns_nested_spans(self, tagger, tmp_path):
        skseq.save(SpanExtractor(tagger).fit(*NESTED), tmp_path / "model")
        assert found(
            skseq.load(tmp_path / "model"), "she left the Bank of Oslo today"
        ) == [
            ("the Bank of Oslo", "ORG"),
            ("Oslo", "LOC"),
        ]

    def test_crossing_spans_and_two_labels_on_one(self):
        spans = [(0, 8, "A"), (4, 13, "B"), (14, 17, "C"), (14, 17, "D")]
        X, y = ["New York Post Inc"] * 3, [spans] * 3
        assert [span[:3] for span in SpanExtractor().fit(X, y).predict(X)[0]] == spans

    def test_flat_data_has_one_tagger(self, flat, nested):
        assert (len(flat.inner_taggers_), len(nested.inner_taggers_)) == (0, 1)

    def test_a_warm_start_on_flat_data_keeps_the_layers(self):
        model = SpanExtractor(CRFTagger(warm_start=True)).fit(*NESTED)
        model.fit(*marked("we met [Ada PER] there"), X_val=NESTED[0], y_val=NESTED[1])
        assert model.score(*NESTED) == 1

    def test_a_warm_start_that_brings_nesting_forgets_nothing(self):
        model, test = (
            SpanExtractor(CRFTagger(warm_start=True)).fit(*raw(100)),
            raw(50, seed=1),
        )
        before = model.score(*test)
        assert model.fit(*NESTED).score(*test) > before - 0.05
        assert model.score(*NESTED) > 0.9

    SPANS = st.lists(
        st.tuples(st.integers(0, 6), st.integers(1, 4), st.sampled_from("XY")).map(
            lambda span: (span[0], span[0] + span[1], span[2])
        ),
        max_size=8,
    )

    @given(SPANS)
    def test_layers_hold_every_span_apart(self, spans):
        layers = split_layers(spans)
        assert set().union(*layers) == set(spans)
        for layer in layers:
            assert all(a[1] <= b[0] or b[1] <= a[0] for a, b in combinations(layer, 2))

    @given(SPANS)
    def test_merging_keeps_the_more_probable_of_rivals(self, spans):
        def are_rivals(a, b):
            first, second = (set(range(*span[:2])) for span in (a, b))
            return bool(first & second) and not (first < second or second < first)

        ranked = [
            (*span, 1 / rank) for rank, span in enumerate(dict.fromkeys(spans), 1)
        ]
        expected = []
        for span in ranked:
            expected += [span] * (
                not any(are_rivals(span, other) for other in expected)
            )
        assert set(merge(ranked[::-1], ["nested"])) == set(expected)


class TestRules:
    def test_they_change_without_a_fit(self, flat, tmp_path):
        model, text = (
            copy.copy(flat),
            "Ada lives in Paris with Aspirin, us, US and No#123456x.",
        )
        before = found(model, text)
        drugs = ["ibuprofen"]
        model.set_params(
            rules={"ID": [re.compile(r"#\d{6}")], "DRUG": drugs, "GPE": {"US"}}
        )
        assert ("Aspirin", "DRUG") not in found(model, text)
        drugs.append("aspirin")
        skseq.save(model, tmp_path / "model")
        spans = skseq.load(tmp_path / "model").predict([text])[0]
        assert [(s.text, s.label) for s in spans[:2]] == before[:2]
        assert [s.text for s in spans if s.label in model.rules] == [
            "Aspirin",
            "US",
            "#123456",
        ]
        assert {s.probability for s in spans if s.label in model.rules} == {1}

    def test_the_tagger_decodes_around_them(self):
        model = SpanExtractor().fit(*marked("at [Acme Steel Works ORG] now"))
        model.set_params(rules={"PLACE": ["Works"]})
        assert found(model, "at Acme Steel Works now") == [
            ("Acme Steel", "ORG"),
            ("Works", "PLACE"),
        ]

    def test_nothing_lies_within_a_match(self, nested):
        model = copy.copy(nested).set_params(rules={"X": ["in Oslo now", "a b"]})
        assert found(model, "she lives in Oslo now") == [("in Oslo now", "X")]
        assert ("a\n\nb", "X") not in found(model, "a\n\nb")

    def test_an_outer_span_may_hold_one(self, nested):
        model = copy.copy(nested).set_params(rules={"CITY": ["Oslo"]})
        assert found(model, "she left the Bank of Oslo today") == [
            ("the Bank of Oslo", "ORG"),
            ("Oslo", "CITY"),
        ]

    @pytest.mark.parametrize(
        "rules", [["a"], {"X": "a"}, {"X": [1]}, {"X": [["a"]]}, {"": []}]
    )
    def test_bad_rules(self, rules):
        with pytest.raises(TypeError, match="rules"):
            SpanExtractor(rules=rules).fit(*NESTED)


class TestFromTagger:
    @pytest.mark.parametrize("scheme", ["IOB1", "BIOES"])
    @pytest.mark.parametrize("language", ["en", "zh"])
    def test_gives_the_taggers_spans(self, language, scheme, tmp_path):
        X, y = make_ner(100, language=language, random_state=0)
        tagger = CRFTagger().fit(X, convert_scheme(y, scheme))
        skseq.save(SpanExtractor.from_tagger(tagger), tmp_path / "model")
        model, join = (
            skseq.load(tmp_path / "model"),
            " ".join if language == "en" else "".join,
        )
        assert model.classes_.tolist() == ["LOC", "ORG", "PER"]
        for words, spans in zip(X[:20], tagger.predict_spans(X), strict=False):
            expected = [(join(words[s.start : s.end]), s.label) for s in spans]
            assert found(model, join(words)) == expected

    def test_splits_as_corpora_do(self):
        model = SpanExtractor.from_tagger(
            HMMTagger().fit([["Ada", "sings"]], [["B-PER", "O"]])
        )
        (tokens,) = model.align(
            ["Mr. O'Neil's well-known U.S. firm didn't pay 3.5 (北京)."]
        ).tokens
        assert tokens == [
            "Mr.",
            "O'Neil",
            "'s",
            "well-known",
            "U.S.",
            "firm",
            "did",
            "n't",
            "pay",
            "3.5",
            "(",
            "北",
            "京",
            ")",
            ".",
        ]

    def test_needs_spans_and_tokens_that_it_can_find(self):
        with pytest.raises(ValueError, match="Chinese words"):
            SpanExtractor.from_tagger(
                HMMTagger().fit([["李明", "喜欢"]], [["B-PER", "O"]])
            )
        with pytest.raises(ValueError, match="raw text.*pos"):
            SpanExtractor.from_tagger(
                CRFTagger().fit([[{"word": "a", "pos": "N"}]], [["B-X"]])
            )
        with pytest.raises(ValueError, match="mark no spans"):
            SpanExtractor.from_tagger(HMMTagger().fit(*make_pos(9, random_state=0)))


def test_a_span_has_its_text_and_four_values(flat):
    (spans,) = skseq.predict_spans(make_pipeline(flat), ["Ada lives in Paris."])
    start, end, label, _ = span = pickle.loads(pickle.dumps(spans[1]))
    assert (start, end, label, span.text) == (13, 18, "LOC", "Paris")
    assert repr(span).endswith("text='Paris')")


class TestTools:
    def test_label_errors(self):
        X, y = (part * 3 for part in NESTED)
        y[0] = [span for span in y[0] if span[2] != "LOC"]
        y[7] = [(13, 17, "ORG")]
        errors = find_label_errors(SpanExtractor(), X, y)
        assert {(0, 21), (7, 13)} <= {error[:2] for error in errors[:6]}
        assert (7, 13, "B-ORG", "B-LOC") in [error[:4] for error in errors]

    def test_contributions_add_up_to_the_odds_of_two_answers(self, forms):
        X, (spans,) = make_forms(1, random_state=3)
        paths = forms.tagger_.predict_nbest(forms.align(X).tokens, 2)[0]
        offsets, totals = forms.align(X).offsets[0], []
        for tags, _ in paths:
            own = [
                (offsets[a][0], offsets[b - 1][1], t) for a, b, t in tags_to_spans(tags)
            ]
            (terms,) = feature_contributions(forms, X, [own])
            totals.append(sum(term.value for term in terms))
        assert totals[0] - totals[1] == pytest.approx(
            np.log(paths[0][1] / paths[1][1]), abs=1e-2
        )
        assert {span[0] for span in spans} <= {term.token for term in terms}

    def test_query(self, nested):
        pool = [NESTED[0][0], "she sold Zanzibar Holdings", NESTED[0][7]]
        assert query(nested, pool, 1).tolist() == [1]

    def test_augmented_copies_keep_their_marks(self, monkeypatch):
        seen, fit = [], HMMTagger.fit
        monkeypatch.setattr(
            HMMTagger, "fit", lambda self, X, y: seen.append(y) or fit(self, X, y)
        )
        clone(make_pipeline(Augmenter(random_state=0), SpanExtractor(HMMTagger()))).fit(
            *NESTED
        )
        assert [len(Lineage.of(y).originals()) for y in seen] == [len(NESTED[0])] * 2
