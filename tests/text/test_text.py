"""SpanExtractor and WordSegmenter."""

import pickle
import re
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skseq
from skseq._data import Columns, Strings, check_sentences
from skseq.classifiers import RetrievalClassifier
from skseq.datasets import make_messages, make_pos
from skseq.features import Gazetteer
from skseq.io import read_conll
from skseq.metrics import span_f1_macro_scorer, span_f1_score
from skseq.sampling import SequenceSampler
from skseq.taggers import BiLSTMCRFTagger, CRFTagger, HMMTagger, MEMMTagger
from skseq.text import SpanExtractor, WordSegmenter
from tests.helpers.corpora import WORDS, raw

STRINGS = st.lists(
    st.text(
        st.characters()
        | st.sampled_from([*"北京大学王明 \n\0\u0301\u200d👍", "a", "Z"])
    ),
    max_size=4,
)
NEURAL = BiLSTMCRFTagger(
    hidden_size=16, embedding_dim=16, max_epochs=4, learning_rate=0.02, random_state=0
)


@pytest.fixture(scope="module")
def extractor():
    X, y = (a + b for a, b in zip(raw(150), raw(150, "zh"), strict=True))
    return SpanExtractor(CRFTagger(class_weight={"O": 0.01})).fit(X, y)


@pytest.fixture(scope="module")
def segmenter():
    return WordSegmenter(dictionary=["大学王", "北", "aZ"]).fit(WORDS)


class TestSpanExtractor:
    @pytest.mark.parametrize("language", ["en", "zh"])
    @pytest.mark.parametrize(
        "tagger",
        [
            None,
            HMMTagger(),
            NEURAL,
            make_sampling_pipeline(
                SequenceSampler(), Gazetteer(["Paris"]), MEMMTagger()
            ),
        ],
        ids=lambda tagger: type(tagger).__name__,
    )
    def test_learns(self, tagger, language, tmp_path):
        model, (X, y) = SpanExtractor(tagger), raw(50, language, 1)
        with pytest.raises(NotFittedError):
            model.predict(X)
        score = model.fit(*raw(200, language)).score(X, y)
        assert score == pytest.approx(span_f1_score(y, model.predict(pd.Series(X))))
        assert score > 0.7
        assert model.classes_.tolist() == ["LOC", "ORG", "PER"]
        skseq.save(model, tmp_path / "model")
        for twin in skseq.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
            assert list(twin.predict(X)) == list(model.predict(X))

    @given(texts=STRINGS)
    def test_offsets_are_in_range_and_in_order(self, extractor, texts):
        predicted = extractor.predict(texts)
        assert predicted.shape == (len(texts),)
        for text, spans in zip(texts, predicted, strict=True):
            bounds = [0, *chain(*(span[:2] for span in spans)), len(text)]
            assert bounds == sorted(bounds)
            assert all(
                text[s.start : s.end].strip() == text[s.start : s.end] != ""
                for s in spans
            )
            assert all(0 < span.probability <= 1 + 1e-6 for span in spans)

    def test_offsets_count_characters(self, extractor):
        text = "👩🏽‍🔬 e\u0301\t\r\nAda lives in Paris."
        assert [text[s.start : s.end] for s in extractor.predict([text])[0]][-2:] == [
            "Ada",
            "Paris",
        ]

    def test_the_threshold_needs_no_new_fit(self):
        model, (X, _) = SpanExtractor().fit(*raw(20)), raw(50, seed=1)
        spans = list(chain(*model.predict(X)))
        sure = [span for span in spans if span.probability >= 0.9]
        assert list(chain(*model.set_params(threshold=0.9).predict(X))) == sure
        assert 0 < len(sure) < len(spans)

    def test_spans_that_do_not_fit_are_listed(self):
        X, y = ["pay $5 now  "], [[(4, 6, "SUM"), (10, 12, "PER")]]
        with pytest.warns(UserWarning, match=r"2 span\(s\).*X\[0\].*'widened'"):
            model = SpanExtractor(tokenizer=re.compile(r"\w+")).fit(X, y)
        assert model.adjustments_ == [
            (0, (4, 6, "SUM"), "widened", (5, 6, "SUM")),
            (0, (10, 12, "PER"), "blank", None),
        ]

    @pytest.mark.parametrize(
        ("X", "y", "message"),
        [
            (["Ada"], [[(0, 4, "PER")]], r"y\[0\]\[0\].*end <= 3"),
            (["Ada"], [[(1, 1, "PER")]], "start < end"),
            (["Ada"], [[("PER", 0, 3)]], "two integers and a name"),
            (["Ada"], [["B-PER"]], r"y\[0\]\[0\] is 'B-PER'"),
            (["Ada"], [None], r"y\[0\] is None"),
            (["Ada"], [[]], "no span"),
            (["Ada"], [[], []], "1 texts, but y has 2"),
            ([["Ada", "sings"]], [[]], "must be a string"),
        ],
    )
    def test_bad_input(self, X, y, message):
        with pytest.raises((TypeError, ValueError), match=message):
            SpanExtractor().fit(X, y)

    def test_searches(self):
        X, y = raw(100)
        grid = {"tagger__c2": [0.1, 1000], "threshold": [0, 0.99]}
        for scoring in None, span_f1_macro_scorer:
            search = GridSearchCV(
                SpanExtractor(CRFTagger()), grid, scoring=scoring, cv=2
            )
            assert search.fit(X, y).best_params_ == {"tagger__c2": 0.1, "threshold": 0}
        assert span_f1_score(y, cross_val_predict(SpanExtractor(), X, y)) > 0.85

    def test_weights_and_validation_reach_a_pipelines_tagger(self):
        model, held = (
            SpanExtractor(make_pipeline(Gazetteer(["Paris"]), CRFTagger())),
            raw(20, seed=1),
        )
        model.fit(*raw(30), X_val=held[0], y_val=held[1], sample_weight=np.ones(30))
        assert model.tagger_[-1].history_[-1]["val_score"] == pytest.approx(
            model.score(*held)
        )
        model.fit(["Ada"] * 2, [[(0, 3, "A")], [(0, 3, "B-C d")]], sample_weight=[1, 9])
        assert model.predict(["Ada"])[0][0].label == "B-C d"

    def test_warm_start(self):
        model = SpanExtractor(CRFTagger(warm_start=True)).fit(*raw(100))
        model.fit(["we drank Früh"], [[(9, 13, "DRINK")]])
        assert "DRINK" in model.classes_
        assert model.score(*raw(30, seed=1)) > 0.8

    def test_other_tokenizers(self):
        model = SpanExtractor(tokenizer=str.split).fit(
            ["in U.S. now"], [[(3, 7, "LOC")]]
        )
        assert model.predict(["in in  U.S. now"])[0][0][:2] == (7, 11)
        with pytest.raises(ValueError, match="unchanged and in order"):
            model.set_params(tokenizer=lambda text: text.lower().split()).predict(
                ["U.S."]
            )


class TestWordSegmenter:
    @pytest.mark.parametrize(
        "tagger",
        [None, HMMTagger(), NEURAL, make_pipeline(Gazetteer(["北京"]), CRFTagger())],
        ids=lambda tagger: type(tagger).__name__,
    )
    def test_learns(self, tagger, tmp_path):
        model = WordSegmenter(tagger).fit(WORDS[:250], X_val=WORDS[250:])
        skseq.save(model, tmp_path / "model")
        assert (
            skseq.load(tmp_path / "model").score(WORDS[250:])
            == model.score(WORDS[250:])
            > 0.8
        )

    @given(texts=STRINGS)
    def test_no_character_is_lost(self, segmenter, texts):
        for text, words in zip(texts, segmenter.predict(texts), strict=True):
            assert "".join(words) == "".join(text.split())
            assert all(word and word in text for word in words)
            assert words == segmenter.predict([text])[0]

    def test_white_space_and_marks(self, segmenter):
        assert segmenter.predict(["上 海", "", " "]).tolist() == [["上", "海"], [], []]
        assert "👩🏽‍🔬" in "|".join(segmenter.predict(["我们👩🏽‍🔬很新"])[0])

    @given(
        word=st.from_regex(r"[a-zA-Zéａ-ｚ]{3,9}", fullmatch=True),
        number=st.from_regex(r"[0-9０-９]{2,6}", fullmatch=True),
    )
    def test_runs_of_letters_and_digits_stay_whole(self, segmenter, word, number):
        first, second, third = segmenter.predict(
            [f"{word}很新，王明在{word}", f"我们有{number}个", f"{word} {word}"]
        )
        assert first.count(word) == 2
        assert any(number in own for own in second)
        assert third == [word, word]

    def test_runs_are_cut_where_that_is_the_task(self):
        rows = [["the", "cat", "sat"], ["the", "dog", "ran"]] * 5
        assert WordSegmenter().fit(rows).predict(["thecatran"])[0] == [
            "the",
            "cat",
            "ran",
        ]

    def test_a_term_may_join_letters_and_characters(self):
        model = WordSegmenter(dictionary=["DNA检测"]).fit(WORDS)
        assert "DNA检测" in model.predict(["王明在DNA检测"])[0]

    def test_takes_no_labels(self, segmenter):
        for method in WordSegmenter().fit, segmenter.score:
            with pytest.raises(TypeError, match="takes no y"):
                method([list("北京")], [list("BE")])

    def test_a_dictionarys_terms_come_out_whole(self):
        model = WordSegmenter(
            dictionary=["\ufeff住在北", "住在", "AI", "很重要的"]
        ).fit(WORDS)
        assert clone(model).dictionary is model.dictionary
        first, second, third = model.predict(
            ["王明住在北京。", "很重 要的", "MAIN和AI"]
        )
        assert first[:2] == ["王明", "住在北"]
        assert "很重要的" not in second
        assert third[-1] == "AI"
        assert (
            model.predict(["MAIN"])[0]
            == WordSegmenter().fit(WORDS).predict(["MAIN"])[0]
        )
        with pytest.raises(TypeError, match="Read a file"):
            WordSegmenter(dictionary="words.txt").fit(WORDS)

    def test_the_lexicon_hides_a_word_from_its_only_sentence(self):
        rows = [
            ["北京", "很", "大"],
            ["北京", "很", "大"],
            *([word, "上海"] for word in "甲乙丙丁"),
        ]
        seen = []
        spy = FunctionTransformer(lambda X: seen.extend(X) or X)
        WordSegmenter(make_pipeline(spy, CRFTagger()), lexicon=["很大的", "很大"]).fit(
            rows
        )
        assert [token["gazetteer_start"] for token in seen[0]] == ["0", "0", "2", "0"]
        assert [token["gazetteer_end"] for token in seen[2]] == ["0", "0", "2"]

    def test_the_lexicon_helps_on_real_text(self, corpus):
        train, dev = (
            read_conll(
                corpus(f"uner_chinese_gsdsimp/zh_gsdsimp-ud-{split}.iob2"),
                label_column=2,
            )[0]
            for split in ("train", "dev")
        )
        assert (
            WordSegmenter().fit(train).score(dev)
            > WordSegmenter(lexicon=False).fit(train).score(dev) + 0.015
        )

    def test_warm_start_keeps_the_lexicon(self):
        model = WordSegmenter(CRFTagger(warm_start=True)).fit(WORDS)
        known = set(model._lexicon_.keys)
        assert model.fit([["蓝瘦香菇", "很", "新"]]).score(WORDS) > 0.95
        assert set(model._lexicon_.keys) > known

    def test_in_a_search_and_as_a_tokenizer(self, segmenter, tmp_path):
        assert (
            GridSearchCV(WordSegmenter(), {"lexicon": [True, False]}, cv=2)
            .fit(WORDS)
            .best_score_
            > 0.85
        )
        X, y = make_messages(300, language="zh", random_state=0)
        model = clone(RetrievalClassifier(tokenizer=segmenter))
        assert model.tokenizer is segmenter
        skseq.save(model.fit(X[:250], y[:250]), tmp_path / "model")
        assert skseq.load(tmp_path / "model").score(X[250:], y[250:]) > 0.5


@pytest.mark.parametrize("tagger", [CRFTagger(), NEURAL], ids=["crf", "neural"])
def test_packed_columns_are_mappings(tagger, train):
    X, y = train
    pos = make_pos(len(X), random_state=0)[1]
    packed = Columns.of(
        check_sentences(X), dict.fromkeys(["pos", "other"], Strings.pack(*pos))
    )
    plain = [
        [{"word": w, "pos": p, "other": p} for w, p in zip(*pair, strict=True)]
        for pair in zip(X, pos, strict=True)
    ]
    expected = clone(tagger).fit(plain, y).predict_proba(plain)
    np.testing.assert_allclose(
        np.vstack(clone(tagger).fit(packed, y).predict_proba(packed)),
        np.vstack(expected),
        atol=1e-5,
    )
