"""What every estimator of sentences promises. New ones are found and tested automatically."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, product

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from sklearn import model_selection as ms
from sklearn.base import clone, is_classifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skseq
from skseq.datasets import make_ner, make_pos
from skseq.features import Gazetteer
from skseq.metrics import span_f1_score, span_f1_scorer, token_accuracy_score
from skseq.sampling import SequenceSampler
from skseq.spans import convert_scheme, tags_to_spans
from skseq.taggers import BaseTagger, BertCRFTagger, HMMTagger
from tests.helpers.estimators import (
    OF_SENTENCES,
    apply,
    assert_changes_nothing,
    assert_needs_fitting,
    assert_same,
    briefly,
    each_of,
    fitted,
    has_parameter,
    set_known,
    with_and_without_blend,
)

SCHEMES = ["IO", "IOB1", "IOB2", "IOE1", "IOE2", "BIOES", "BILOU", "BMES"]


TAGGERS = [cls for cls in OF_SENTENCES if issubclass(cls, BaseTagger)]
estimator = each_of(OF_SENTENCES, "estimator", "tiny_bert")
tagger = each_of(TAGGERS, "tagger", "tiny_bert")


def in_pipeline(estimator):
    last = [] if isinstance(estimator, BaseTagger) else [("tagger", HMMTagger())]
    if type(estimator).__name__ == "TokenFeatures":
        last = [("tagger", skseq.taggers.CRFTagger())]
    return Pipeline([("step", estimator), *last])


@pytest.fixture(scope="module")
def warm_pool():
    """Keep joblib from replacing a worker that grows by 300 MB, as imports alone make it."""
    code = """
import torch  # slow enough that each worker gets one task
from joblib.externals.loky import process_executor
process_executor._MAX_MEMORY_LEAK_SIZE = 2**32
"""
    Parallel(2)(delayed(exec)(code, {}) for _ in range(2))


def briefly_if_blended(estimator):
    """For checks that need fair labels, which a blended CRF gives from the start."""
    return (
        briefly(estimator) if has_parameter(estimator, "linear_weight") else estimator
    )


@cache
def legal_sequences(classes, scheme):
    """All those of four tags."""
    candidates = list(map(list, product(classes, repeat=4)))
    pairs = zip(candidates, convert_scheme(candidates, scheme), strict=True)
    return sorted(tags for tags, converted in pairs if tags == converted)


def with_column(X, **columns):
    return [[{"word": word, **columns} for word in sentence] for sentence in X]


class TestEveryEstimator:
    def test_needs_fitting(self, estimator, train):
        briefly(estimator)
        assert_needs_fitting(estimator, *train)

    def test_changes_no_input_parameter_or_random_state(self, estimator, train):
        X = with_column(train[0], pos="X", size=0.5)
        assert_changes_nothing(briefly(estimator), X, train[1])

    def test_refitting_forgets(self, estimator, train, test):
        briefly(estimator)
        fresh = fitted(estimator, *train)
        other = make_ner(20, language="zh", scheme="BMES", random_state=0)
        apply(estimator.fit(*other), other[0])
        assert_same(estimator.fit(*train), fresh, test[0])

    def test_survives_pickle_and_save(self, estimator, train, test, tmp_path):
        briefly(estimator)
        model = in_pipeline(estimator).fit(*train)
        model.predict(test[0])
        skseq.save(model, tmp_path / "model")
        for twin in pickle.loads(pickle.dumps(model)), skseq.load(tmp_path / "model"):
            assert_same(model, twin, test[0])
            assert vars(twin[0]).keys() == vars(model[0]).keys()
            assert_same(clone(twin).fit(*train), model, test[0])

    @pytest.mark.parametrize("equal_lengths", [False, True])
    def test_containers(self, estimator, train, equal_lengths):
        briefly_if_blended(estimator)
        X, y = ([row[: 3 if equal_lengths else None] for row in part] for part in train)
        expected = clone(estimator).fit(X, y)
        containers = [
            tuple,
            lambda rows: np.array(rows, dtype=object),
            lambda rows: pd.Series(rows, index=range(500, 500 + len(rows))),
            lambda rows: [np.array(row) for row in rows],
        ]
        for wrap in containers:
            result = apply(estimator.fit(wrap(X), wrap(y)), wrap(X))
            assert (result.shape, result.dtype) == ((len(X),), object)
            assert list(result) == list(apply(expected, X))
            assert_same(estimator, expected, X)

    @pytest.mark.parametrize(
        "X",
        [[], [[]], [["Ada"]], [[], ["a", "b"], []], [["", " ", "\0", "\ud83d", "𠀀İ"]]],
    )
    def test_small_and_strange_input(self, estimator, train, X):
        result = apply(fitted(estimator, train[0] + [[]], train[1] + [[]]), X)
        assert (result.shape, result.dtype) == ((len(X),), object)
        assert list(map(len, result)) == list(map(len, X))

    def test_samples_are_independent(self, estimator, train, test):
        X = test[0] * 60  # enough for several blocks and threads
        model = fitted(estimator, *train)
        together = apply(model, X)
        assert list(apply(model, X[::-1]))[::-1] == list(together)
        fresh = copy.deepcopy(model)  # so that the threads race to fill its caches
        with ThreadPoolExecutor(8) as pool:
            alone = pool.map(lambda sentence: apply(fresh, [sentence])[0], X[-60:])
        assert list(alone) == list(together[-60:])

    @pytest.mark.parametrize(
        ("X", "message"),
        [
            ("Ada lives here", "X is 'Ada lives here'.*list of sentences"),
            (["Ada", "lives"], r"X\[0\] is 'Ada'.*must be a list"),
            ([["Ada"], None], r"X\[1\] is None"),
            ([["Ada"], ["b", np.nan]], r"X\[1\]\[1\] is nan"),
            ([[("Ada", "NNP")]], r"X\[0\]\[0\] is \('Ada', 'NNP'\)"),
            ([[{"word": 3}]], r"X\[0\]\[0\]\['word'\] is 3"),
            ([[{"text": "Ada"}]], r"X\[0\]\[0\] lacks \['word'\]"),
            (pd.DataFrame({"tokens": [["Ada"]]}), "is a table"),
        ],
    )
    def test_bad_input_is_named(self, estimator, train, X, message):
        model = fitted(estimator, *train)
        with pytest.raises((TypeError, ValueError), match=message):
            apply(model, X)

    def test_searches(self, estimator, train, warm_pool):
        pipeline = in_pipeline(briefly_if_blended(estimator))
        grid = {f"{pipeline.steps[-1][0]}__class_weight": [None, "balanced"]}
        options = {"cv": 3, "n_jobs": 2, "error_score": "raise"}
        for search in (
            ms.GridSearchCV(pipeline, grid, **options),
            ms.RandomizedSearchCV(
                pipeline, grid, n_iter=2, scoring=span_f1_scorer, **options
            ),
            ms.HalvingGridSearchCV(pipeline, grid, factor=2, random_state=0, **options),
        ):
            assert search.fit(*train).best_score_ > 0.7
            assert list(map(len, search.predict(train[0]))) == list(map(len, train[0]))

    def test_cross_validation(self, estimator, train):
        briefly_if_blended(estimator)
        X, y = train
        # One fold has sentences of equal length.
        X, y = ([row[:4] for row in part[:18]] + part[18:] for part in (X, y))
        assert (
            span_f1_score(y, ms.cross_val_predict(in_pipeline(estimator), X, y)) > 0.7
        )
        _, _, scores = ms.learning_curve(
            in_pipeline(estimator), X, y, train_sizes=[5, 72]
        )
        assert scores[0].mean() < scores[1].mean()


class TestEveryTagger:
    def test_learns(self, tagger, train, test):
        assert not is_classifier(tagger)
        # The random BERT scores 0.75 to 0.89 by seed, and a GPU draws other dropout masks.
        other_draw = isinstance(tagger, BertCRFTagger) and tagger.device == "cuda"
        for variant in with_and_without_blend(tagger):
            model = fitted(variant, *train)
            score, predicted = model.score(*test), model.predict(test[0])
            assert score == pytest.approx(span_f1_score(test[1], predicted))
            assert score > (0.7 if other_draw else 0.8), model
            assert model.classes_.tolist() == sorted(set(chain(*train[1])))

    def test_plain_labels_are_scored_by_token(self, tagger):
        X, y = make_pos(150, random_state=0)
        score = tagger.fit(X[:100], y[:100]).score(X[100:], y[100:])
        assert tagger.scheme_ is None
        assert score == token_accuracy_score(y[100:], tagger.predict(X[100:])) > 0.9
        with pytest.raises(ValueError, match="mark no spans"):
            tagger.predict_spans(X)

    @pytest.mark.parametrize("class_weight", [None, {"LOC": 5, "O": 0.5}])
    @pytest.mark.parametrize("scheme", SCHEMES)
    def test_all_methods_describe_one_distribution(self, tagger, scheme, class_weight):
        briefly_if_blended(tagger)
        X, y = make_ner(60, scheme=scheme, random_state=3)
        X += [["Ada", "Bob", "Ash", "Tom", "Lee", "Kim"]]
        y += convert_scheme(
            [["B-PER", "B-PER", "I-PER", "B-PER", "I-PER", "I-PER"]], scheme
        )
        tagger.set_params(class_weight=class_weight).fit(X, y)
        assert tagger.scheme_ == scheme
        X = [["Zed", "May", "Zork", "Group"]]
        everything = tagger.predict_nbest(X, 10**9)[0]
        sequences, probabilities = zip(*everything, strict=True)

        assert sorted(sequences) == legal_sequences(tuple(tagger.classes_), scheme)
        assert sum(probabilities) == pytest.approx(1, abs=1e-5)
        assert list(probabilities) == sorted(probabilities, reverse=True)
        assert tagger.predict(X)[0] == sequences[0]
        assert tagger.predict_nbest(X, 3)[0] == everything[:3]

        matches = np.array(sequences, dtype=object)[:, :, None] == tagger.classes_
        assert_allclose(
            tagger.predict_proba(X)[0],
            np.tensordot(probabilities, matches, 1),
            atol=1e-5,
        )
        spans = tagger.predict_spans(X)[0]
        assert [span[:3] for span in spans] == tags_to_spans(sequences[0]) != []
        for span in spans:
            holding = [
                p
                for tags, p in everything
                if p > 1e-9 and span[:3] in tags_to_spans(tags)
            ]
            assert span.probability == pytest.approx(sum(holding), abs=1e-5)

        inner = {label for label in tagger.classes_ if label.endswith("LOC")}
        best = next(tags for tags in sequences if tags[0] == "O" and tags[2] in inner)
        assert tagger.predict(X, [["O", None, inner, None]])[0] == best

    def test_probabilities_do_not_depend_on_the_batch(self, tagger, train, test):
        X = [[], *test[0] * 60, []]
        tagger = fitted(tagger, *train)
        methods = (
            tagger.predict_proba,
            tagger.predict_spans,
            partial(tagger.predict_nbest, n=2),
        )
        for method in methods:
            together = method(X)
            assert together.shape == (len(X),)
            for s in 0, 5, -3, -1:
                for found, alone in zip(together[s], method([X[s]])[0], strict=True):
                    assert list(found) == [
                        pytest.approx(item, abs=1e-5) for item in alone
                    ]
            assert method([]).shape == (0,)
        assert tagger.predict_proba([[]])[0].shape == (0, 7)
        constraints = [None] * (len(X) - 2) + [["B-ORG"] * len(X[-2]), []]
        assert tagger.predict(X, constraints)[-2] == constraints[-2]

    def test_threads_change_nothing(self, tagger, test):
        briefly(tagger)
        neural = has_parameter(tagger, "max_epochs")
        data = make_ner(60 if neural else 2500, random_state=0)
        one, three = (clone(tagger).set_params(n_threads=n).fit(*data) for n in (1, 3))
        assert_same(one, three, test[0] * 60, atol=1e-2 * neural)

    def test_a_sentence_of_100_000_tokens(self, tagger):
        X, y = (list(chain(*part)) * 26 for part in make_ner(420, random_state=0))
        assert len(X) > 100_000
        batch_size = 2 if isinstance(tagger, BertCRFTagger) else 16
        set_known(tagger, max_epochs=1, batch_size=batch_size, window=64)
        assert tagger.fit([X], [y]).score([X], [y]) > 0.95
        assert_allclose(tagger.predict_proba([X])[0].sum(axis=1), 1)
        assert (
            np.median([span.probability for span in tagger.predict_spans([X])[0]]) > 0.9
        )
        assert tagger.predict_nbest([X], 2)[0][0][0] == tagger.predict([X])[0]

    @settings(
        max_examples=20,
        suppress_health_check=[
            HealthCheck.function_scoped_fixture,
            HealthCheck.differing_executors,
        ],
    )
    @given(data=st.data())
    def test_any_tokens_and_labels(self, tagger, data):
        briefly(tagger)
        labels = data.draw(
            st.sampled_from([st.integers(-2, 2), st.sampled_from("甲乙xy")])
        )
        pairs = st.tuples(st.text(st.characters(), max_size=4), labels)
        rows = data.draw(
            st.lists(st.lists(pairs, max_size=4), min_size=1, max_size=4).filter(any)
        )
        X, y = ([[pair[i] for pair in row] for row in rows] for i in (0, 1))
        model = tagger.fit(X, y)
        assert list(model.predict(X, y)) == y
        assert_allclose(np.vstack(model.predict_proba(X)).sum(axis=1), 1)

    def test_integer_labels(self, tagger, train, test):
        names = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"]
        y, y_test = (
            [[names.index(t) for t in row] for row in part[1]] for part in (train, test)
        )
        expected = fitted(tagger, *train)
        predicted = (
            tagger.set_params(label_names=names).fit(train[0], y).predict(test[0])
        )
        assert {type(label) for label in chain(*predicted)} == {int}
        assert [[names[i] for i in row] for row in predicted] == list(
            expected.predict(test[0])
        )
        assert tagger.classes_.tolist() == list(range(7))
        assert tagger.score(test[0], y_test) == expected.score(*test)
        briefly(tagger).set_params(label_names=None)
        assert tagger.fit(train[0], y).scheme_ is None
        with pytest.raises(TypeError, match="labels of that type"):
            tagger.score(*test)

    def test_a_mistyped_label(self, tagger, train, test):
        briefly(tagger)
        X, y = train
        clean = fitted(tagger, X, y)
        s = next(s for s, row in enumerate(y) if row[0] == "B-PER")
        y[s][0] = "B_PER"
        with pytest.raises(
            ValueError, match=rf"'B_PER' \(1 times, first at y\[{s}\]\[0\]"
        ):
            tagger.fit(X, y)
        assert_same(
            tagger.set_params(label_names={"B_PER": "B-PER"}).fit(X, y), clean, test[0]
        )

    def test_illegal_sequences_are_read_as_conlleval_does(self, tagger, train, test):
        briefly(tagger)
        X, y = train[0] + [["in", "Oslo"]] * 2, train[1]
        with pytest.warns(
            UserWarning, match=r"2 tag.*y\[90\]\[1\] \(I-LOC read as B-LOC"
        ) as caught:
            tagger.fit(X, y + [["O", "I-LOC"]] * 2)
        assert len(caught) == 1
        assert_same(tagger, clone(tagger).fit(X, y + [["O", "B-LOC"]] * 2), test[0])

    def test_every_length_has_a_legal_answer(self, tagger):
        tagger.fit([list("中国人民")], [list("BEBE")])
        for tags in tagger.predict([list("中国人民好")[:n] for n in range(1, 6)]):
            assert convert_scheme([tags], "BMES") == [tags]

    def test_unseen_labels_are_missed(self, tagger, train):
        X = [["Ada", "visited", "Paris", "."]]
        tagger = fitted(tagger, *train)
        assert tagger.score(X, [["B-PER", "O", "B-PLANET", "O"]]) == 0.5
        assert tagger.fit(X, [["O"] * 4]).score(X, [["B-PER", "O", "O", "O"]]) == 0

    def test_partial_labels(self, tagger, train, test):
        rng = np.random.default_rng(0)
        y = [
            [None if rng.random() < 0.4 else label for label in row] for row in train[1]
        ]
        set_known(
            tagger, batch_size=8
        )  # in fewer steps, BERT's score depends on the seed
        assert tagger.fit(train[0], [None, *y[1:]]).score(*test) > 0.75
        assert None not in tagger.classes_
        assert tagger.score(train[0], y) > 0.9

    def test_types_without_a_prefix_are_io_tags(self, tagger, train, test):
        briefly_if_blended(tagger)

        def bare(y):
            return [[tag.partition("-")[2] or "O" for tag in row] for row in y]

        expected = clone(tagger).fit(train[0], convert_scheme(train[1], "IO"))
        predicted = tagger.fit(train[0], bare(train[1])).predict(test[0])
        assert tagger.classes_.tolist() == ["LOC", "O", "ORG", "PER"]
        assert list(predicted) == bare(expected.predict(test[0]))
        test[1][0][:2] = "B-NEW", "I-NEW"
        score = expected.score(test[0], convert_scheme(test[1], "IO"))
        assert tagger.score(test[0], bare(test[1])) == score
        assert span_f1_score(bare(test[1]), predicted) == pytest.approx(score)

    def test_labels_that_only_look_like_tags(self, tagger):
        X = [list("abcdefghij")] * 5
        sizes = [list("SSSSMSSSSS")] * 4 + [list("SSSSSSSSSM")]
        score = tagger.fit(X, sizes).score(X, sizes)
        assert (tagger.scheme_, tagger.classes_.tolist()) == (None, ["M", "S"])
        assert score == token_accuracy_score(sizes, tagger.predict(X)) < 1
        tagger.fit([["to", "a@b", "now"]], [["O", "E-mail", "O"]])
        assert tagger.classes_.tolist() == ["E-mail", "O"]
        unclear = [["O", "O", "x", "y", "z"]]
        with pytest.raises(ValueError, match="scheme='IO'.*scheme=None"):
            tagger.fit([list("abcde")], unclear)
        assert (
            tagger.set_params(scheme="IO").fit([list("abcde")], unclear).scheme_ == "IO"
        )

    def test_minus_100_is_unlabelled(self, tagger, train, test):
        briefly(tagger)
        names = sorted(set(chain(*train[1])))
        y = [[None, *map(names.index, row[1:])] for row in train[1]]
        marked = [np.array([-100, *row[1:]]) for row in y]
        expected = clone(tagger.set_params(label_names=names)).fit(train[0], y)
        assert_same(tagger.fit(train[0], marked), expected, test[0])
        assert tagger.score(train[0], marked) == tagger.score(train[0], y)

    def test_spans_alone_are_refused(self, tagger, train):
        briefly(tagger)
        y = [[None if tag == "O" else tag for tag in row] for row in train[1]]
        with pytest.raises(ValueError, match="no 'O'.*scheme='IOB2'"):
            tagger.fit(train[0], y)
        assert "O" not in tagger.set_params(scheme="IOB2").fit(train[0], y).classes_

    def test_sample_weight_settles_a_conflict(self, tagger):
        set_known(tagger, batch_size=40)
        X, y = [["Ada"]] * 200, [["B-PER"], ["B-LOC"]] * 100
        for weights, winner in ([9, 1], "B-PER"), ([1, 9], "B-LOC"), ([0, 1], "B-LOC"):
            assert tagger.fit(X, y, sample_weight=weights * 100).predict(X[:1])[0] == [
                winner
            ]

    def test_sample_weight_is_repetition(self, tagger, train, test):
        if has_parameter(tagger, "max_epochs"):
            pytest.skip("its batches would differ")
        if "delta" in tagger.get_params():
            tagger.set_params(delta=0, c1=0, c2=1, all_possible_states=False)
        weights = np.random.default_rng(0).integers(0, 3, len(train[0]))
        repeated = ([part[s] for s in np.repeat(range(90), weights)] for part in train)
        tagger.set_params(class_weight="balanced")
        expected = clone(tagger).fit(*repeated)
        assert_same(
            tagger.fit(*train, sample_weight=weights), expected, test[0], atol=5e-3
        )
        chosen = [1] * 10 + [0] * 20
        assert tagger.score(*test, chosen) == tagger.score(test[0][:10], test[1][:10])

    def test_class_weight_multiplies_the_odds_of_spans(self, tagger, train, test):
        briefly(tagger)
        plain = fitted(tagger, *train)
        ones = dict.fromkeys(["O", "PER", "LOC", "ORG"], 1)
        assert_same(tagger.set_params(class_weight=ones).fit(*train), plain, test[0])

        tagger.set_params(class_weight={"PER": 6, "O": 2}).fit(*train)
        factor = {"PER": 3, "LOC": 0.5, "ORG": 0.5}
        X = [["Zed", "Zork"]]
        expected = {
            tuple(tags): p * np.prod([factor[span[2]] for span in tags_to_spans(tags)])
            for tags, p in plain.predict_nbest(X, 100)[0]
        }
        # Two fits on a GPU differ a little, since sums come in any order there.
        tolerance = 1e-2 if getattr(tagger, "device", None) == "cuda" else 1e-4
        for tags, p in tagger.predict_nbest(X, 100)[0]:
            assert p == pytest.approx(
                expected[tuple(tags)] / sum(expected.values()), rel=tolerance
            )

    @pytest.mark.parametrize(
        "weights", [{"B-PER": 2}, {"per": 2}, {"PER": 0}, {1: 2}, "auto"]
    )
    def test_bad_class_weight(self, tagger, train, weights):
        with pytest.raises(ValueError, match="class_weight"):
            tagger.set_params(class_weight=weights).fit(*train)

    def test_history_and_progress_bar(self, tagger, train, test, capsys):
        if has_parameter(tagger, "max_epochs"):
            tagger.set_params(early_stopping=False, batch_size=32)
        tagger.set_params(class_weight="balanced").fit(
            *train, X_val=test[0], y_val=test[1]
        )
        assert capsys.readouterr() == ("", "")
        assert (
            tagger.history_[-1]["iteration"] == tagger.n_iter_ == len(tagger.history_)
        )
        assert tagger.history_[-1]["val_score"] == tagger.score(*test)
        assert 0 < tagger.history_[-1]["loss"] <= tagger.history_[0]["loss"]
        briefly(tagger).set_params(verbose=True).fit(*train)
        assert "loss=" in capsys.readouterr().err

    def test_metadata_routing(self, tagger, train, test):
        briefly(tagger)
        weights = np.linspace(0.1, 2, 90)
        expected = clone(tagger).fit(*train, sample_weight=weights)
        with sklearn.config_context(enable_metadata_routing=True):
            tagger.set_fit_request(sample_weight=True).set_score_request(
                sample_weight=True
            )
            search = ms.GridSearchCV(
                tagger, {"verbose": [False]}, cv=2, error_score="raise"
            )
            assert_same(search.fit(*train, sample_weight=weights), expected, test[0])

            steps = Gazetteer(["Paris"]), tagger
            pipeline = make_pipeline(*steps).set_params(transform_input=["X_val"])
            search = ms.GridSearchCV(pipeline, {}, cv=2, error_score="raise")
            best = search.fit(*train, X_val=test[0], y_val=test[1]).best_estimator_
            assert best.score(*test) in [
                step["val_score"] for step in best[-1].history_
            ]

    def test_columns(self, tagger, train, test):
        briefly(tagger)
        assert_same(
            clone(tagger).fit(with_column(train[0]), train[1]),
            tagger.fit(*train),
            test[0],
        )
        X = with_column(train[0], pos="X")
        if isinstance(tagger, HMMTagger):
            assert_same(clone(tagger).fit(X, train[1]), tagger, test[0])
            return
        with pytest.raises(ValueError, match=r"X\[0\]\[0\] lacks \['pos'\]"):
            tagger.fit(X, train[1]).predict(test[0])
        with pytest.raises(ValueError, match="X_val.*transform_input"):
            tagger.fit(X, train[1], X_val=test[0], y_val=test[1])

    @pytest.mark.parametrize(
        "value", [np.nan, -np.inf, 1e30, 10**400, None, [0.5, "a"], np.ones((2, 2))]
    )
    def test_bad_feature_values(self, tagger, train, value):
        briefly(tagger)
        if isinstance(tagger, HMMTagger):
            pytest.skip("it reads the word alone")
        X, bad = with_column(train[0], size=1), with_column(train[0], size=1)
        bad[4][1]["size"] = value
        for call in (
            lambda: tagger.fit(bad, train[1]),
            lambda: fitted(tagger, X, train[1]).predict(bad),
        ):
            with pytest.raises((TypeError, ValueError), match=r"X\[4\]\[1\]\['size'\]"):
                call()

    @pytest.mark.parametrize("size", [1e-30, 1e6, -1e14])
    def test_huge_feature_values(self, tagger, train, test, size):
        rng = np.random.default_rng(0)
        X, X_test = (
            [
                [{"word": word, "noise": size * rng.random()} for word in row]
                for row in part[0]
            ]
            for part in (train, test)
        )
        assert tagger.fit(X, train[1]).score(X_test, test[1]) > 0.8
        marginals = tagger.predict_proba(with_column(test[0], noise=1e15))
        assert_allclose(np.vstack(marginals).sum(axis=1), 1)

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"y": [["O", "O"]]}, "X has 2 sentences but y has 1"),
            ({"y": [["O", "O"], []]}, r"X\[1\] has 1 tokens but y\[1\] has 0"),
            ({"y": ["O", "O"]}, r"y\[0\] is 'O'"),
            ({"y": [["O", 1], ["O"]]}, r"y\[0\]\[1\] is 1 but"),
            ({"y": [["O", np.nan], ["O"]]}, r"y\[0\]\[1\] is nan.*None"),
            ({"y": [[None, None], [None]]}, "no labelled token"),
            ({"y": [["B-X", None], ["S-X"]]}, r"No legal BIOES sequence.*y\[0\]"),
            ({"X": [], "y": []}, "no labelled token"),
            ({"sample_weight": [1]}, "sample_weight has shape"),
            ({"sample_weight": [1, -1]}, r"sample_weight\[1\]"),
            ({"sample_weight": [0, 0]}, "zero for every sample"),
            ({"X_val": [["a"]]}, "both X_val and y_val"),
            ({"X_val": [["a"]], "y_val": [[1]]}, r"y_val\[0\]\[0\] is 1"),
            ({"X": [["a"] * 5000], "y": [range(5000)]}, "5,000 distinct labels"),
            ({"X": [["a"] * 64_000], "y": [list(range(4000)) * 16]}, "limit is 62,500"),
        ],
    )
    def test_a_failed_fit_changes_nothing(self, tagger, train, test, change, message):
        briefly(tagger)
        arguments = {"X": [["a", "b"], ["c"]], "y": [["B-X", "O"], ["O"]]} | change
        with pytest.raises((TypeError, ValueError), match=message):
            tagger.fit(**arguments)
        assert vars(tagger).keys() == vars(clone(tagger)).keys()
        tagger, before = (fitted(tagger, *train) for _ in range(2))
        with pytest.raises((TypeError, ValueError), match=message):
            tagger.fit(**arguments)
        assert_same(tagger, before, test[0])

    def test_bad_constraints(self, tagger, train):
        X = [["Ada"], ["in", "Oslo"]]
        tagger = fitted(tagger, *train)
        with pytest.raises(ValueError, match=r"No legal sequence.*X\[1\]"):
            tagger.predict(X, [None, ["O", "I-LOC"]])
        with pytest.raises(ValueError, match=r"constraints\[1\]\[0\] asks for 'B-X'"):
            tagger.predict(X, [None, [{"O", "B-X"}, None]])

    def test_random_samplers_in_a_search(self, tagger, train):
        briefly_if_blended(tagger)
        from imblearn.over_sampling import RandomOverSampler
        from imblearn.pipeline import make_pipeline as make_sampling_pipeline
        from imblearn.under_sampling import RandomUnderSampler

        samplers = [
            cls(random_state=0) for cls in (RandomOverSampler, RandomUnderSampler)
        ]
        pipeline = make_sampling_pipeline(SequenceSampler(), tagger)
        search = ms.GridSearchCV(
            pipeline, {"sequencesampler__sampler": samplers}, cv=2, error_score="raise"
        )
        assert search.fit(*train).best_score_ > 0.6

    def test_is_reached_through_pipelines_and_searches(self, tagger, train, test):
        briefly_if_blended(tagger)
        from imblearn import FunctionSampler
        from imblearn.pipeline import make_pipeline as make_sampling_pipeline

        shout = FunctionTransformer(
            lambda X: [[word.upper() for word in row] for row in X]
        )
        sampler = FunctionSampler(
            func=lambda X, y: (X[:50], np.fromiter(y, object)[:50]), validate=False
        )
        pipeline = make_sampling_pipeline(shout, "passthrough", sampler, tagger)
        search = ms.GridSearchCV(pipeline, {}, cv=2).fit(
            train[0], np.fromiter(train[1], object)
        )
        inner, X = search.best_estimator_[-1], shout.transform(test[0])
        assert list(skseq.predict_spans(search, test[0])) == list(
            inner.predict_spans(X)
        )
        assert list(skseq.predict_nbest(search, test[0], 2)) == list(
            inner.predict_nbest(X, 2)
        )
