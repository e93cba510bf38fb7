"""What every estimator of whole texts promises. New ones are tested automatically."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import validate_data

import skseq
from skseq.classifiers import (
    BaseClassifier,
    BertClassifier,
    RetrievalClassifier,
)
from skseq.datasets import make_messages
from tests.helpers.estimators import (
    OF_TEXTS,
    apply,
    assert_changes_nothing,
    assert_needs_fitting,
    assert_same,
    briefly,
    build,
    each_of,
    fitted,
    set_known,
    with_and_without_blend,
)

FITTED = [cls for cls in OF_TEXTS if cls.__name__ != "TextColumn"]
CLASSIFIERS = [cls for cls in OF_TEXTS if issubclass(cls, BaseClassifier)]
estimator = each_of(FITTED, "estimator", "message_bert")
classifier = each_of(CLASSIFIERS, "classifier", "message_bert")


@pytest.fixture
def train():
    return make_messages(200, random_state=0)


@pytest.fixture
def test():
    return make_messages(60, random_state=1)


class TestEveryEstimator:
    def test_needs_fitting(self, estimator, train):
        assert_needs_fitting(estimator, *train)

    def test_changes_no_input_parameter_or_random_state(self, estimator, train):
        assert_changes_nothing(set_known(estimator, random_state=None), *train)

    def test_refitting_forgets(self, estimator, train, test):
        fresh = fitted(estimator, *train)
        other = make_messages(50, language="zh", weights=[1, 1, 0, 0], random_state=0)
        apply(estimator.fit(*other), other[0])
        assert_same(estimator.fit(*train), fresh, test[0])

    def test_survives_pickle_and_save(self, estimator, train, test, tmp_path):
        apply(estimator.fit(*train), test[0])
        skseq.save(estimator, tmp_path / "model")
        for twin in (
            pickle.loads(pickle.dumps(estimator)),
            skseq.load(tmp_path / "model"),
        ):
            assert_same(estimator, twin, test[0])
            assert vars(twin).keys() == vars(estimator).keys()

    def test_containers(self, estimator, train):
        X, y = train
        expected = fitted(estimator, X, y)
        containers = [
            tuple,
            np.array,
            lambda rows: np.array(rows, dtype=object)[:, None],
            lambda rows: [[row] for row in rows],
            lambda rows: pd.Series(rows, index=range(500, 500 + len(rows))),
            lambda rows: pd.DataFrame({"text": rows}),
        ]
        for wrap in containers:
            assert_allclose(apply(expected, wrap(X)), apply(expected, X), atol=1e-6)
        assert_same(
            estimator.fit(pd.DataFrame({"text": X}), pd.Series(y, dtype="category")),
            expected,
            X,
        )

    def test_token_lists_stay_as_they_are(self, estimator, train):
        X = [text.split() for text in train[0]]
        estimator.fit(X, train[1])
        word = next(row[-1] for row in X if row[-1].endswith("!"))
        assert_allclose(
            apply(estimator, [[word]])[0],
            apply(estimator, [[word], X[0], []])[0],
            atol=1e-5,
        )

    @pytest.mark.parametrize(
        "X", [[], [""], ["a"], [" ", "\0", "\ud83d", "𠀀İ", "👩‍🔬" * 9, "zzz"]]
    )
    def test_small_and_strange_input(self, estimator, train, X):
        estimator = fitted(estimator, [*train[0], ""], [*train[1], "repair"])
        result = apply(estimator, X)
        assert result.shape == (len(X), apply(estimator, ["card"]).shape[1])
        assert np.isfinite(result).all()

    def test_samples_are_independent(self, estimator, train, test):
        X = [
            *test[0] * 120,
            "",
            " ".join(test[0]),
        ]  # enough for several blocks and threads
        estimator = fitted(estimator, *train)
        together = apply(estimator, X)
        assert_allclose(apply(estimator, X[::-1])[::-1], together, atol=1e-5)
        fresh = copy.deepcopy(estimator)  # so that the threads race to fill its caches
        with ThreadPoolExecutor(8) as pool:
            alone = list(pool.map(lambda text: apply(fresh, [text])[0], X[-30:]))
        assert_allclose(alone, together[-30:], atol=1e-5)

    @pytest.mark.parametrize(
        ("X", "message"),
        [
            ("my card", "X is 'my card'.*list of texts"),
            (["a", None], r"X\[1\] is None"),
            (pd.Series(["a", "b", None]), r"X\[2\] is (None|nan)"),
            (pd.DataFrame({"text": ["a", pd.NA]}, dtype="string"), r"X\[1\] is <NA>"),
            (pd.Series([np.nan]), r"X\[0\] is nan"),
            ([["a"], [np.nan]], r"X\[1\]\[0\] is nan"),
            ([b"a"], r"X\[0\] is b'a'"),
            (pd.DataFrame({"text": ["a"], "label": ["b"]}), "one column"),
            ([["my card", "billing"]] * 3, "one column"),
            (np.ones((3, 5)), "holds numbers"),
            (sparse.eye_array(3), "holds numbers"),
        ],
    )
    def test_bad_input_is_named(self, estimator, X, message):
        with pytest.raises((TypeError, ValueError), match=message):
            estimator.fit(X, ["a", "b", "a"])
        assert vars(estimator).keys() == vars(clone(estimator)).keys()


class TestEveryClassifier:
    @pytest.mark.parametrize("language", ["en", "zh"])
    def test_learns(self, classifier, language):
        X, y = make_messages(400, language=language, random_state=0)
        set_known(classifier, encoder_learning_rate=0.005, max_epochs=6)
        for model in with_and_without_blend(classifier):
            assert model.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.7, model
            assert model.classes_.tolist() == sorted(set(y))
            probabilities = model.predict_proba(X)
            assert_allclose(probabilities.sum(axis=1), 1)
            assert_array_equal(
                model.classes_[probabilities.argmax(axis=1)], model.predict(X)
            )

    @pytest.mark.parametrize(
        "labels", [[3, -1], [True, False], [2.0, 1.0], ["甲", "乙"]]
    )
    def test_labels_keep_their_type(self, classifier, labels):
        X = ["my card", "a parcel"]
        predicted = classifier.fit(X * 5, labels * 5).predict(X).tolist()
        assert set(predicted) <= set(labels)
        assert type(predicted[0]) is type(labels[0])

    @settings(max_examples=10, suppress_health_check=list(HealthCheck))
    @given(
        rows=st.lists(
            st.tuples(st.text(st.characters(), max_size=6), st.integers(0, 2)),
            min_size=1,
            max_size=4,
        )
    )
    def test_any_texts(self, classifier, rows):
        briefly(classifier)
        X, y = zip(*rows, strict=True)
        assert_allclose(classifier.fit(X, y).predict_proba(X).sum(axis=1), 1)

    def test_the_end_of_a_long_text_counts(self, classifier, train):
        filler = "on Monday " * 10_000
        probabilities = fitted(classifier, *train).predict_proba(
            [filler + "invoice " * 2000, filler + "parcel " * 2000]
        )
        assert probabilities[0, 1] > probabilities[1, 1]
        assert probabilities[0, 2] < probabilities[1, 2]

    def test_sample_weight_is_repetition(self, classifier, train, test):
        weights = np.random.default_rng(0).integers(0, 3, len(train[0]))
        repeated = (np.repeat(part, weights)[::-1] for part in train)
        expected = clone(classifier).fit(*repeated)
        assert_same(classifier.fit(*train, sample_weight=weights), expected, test[0])

    def test_weights_settle_a_conflict(self, classifier):
        X, y = ["my card"] * 2, ["a", "b"]
        for weights, winner in ([50, 1], "a"), ([1, 50], "b"), ([1, 0], "a"):
            assert classifier.fit(X, y, sample_weight=weights).predict(X)[0] == winner
            weighted = clone(classifier).set_params(
                class_weight=dict(zip(y, weights, strict=True))
            )
            assert_same(weighted.fit(X, y), classifier, X)

    def test_balanced_weights_find_a_rare_class(self, classifier):
        data = make_messages(300, weights=[20, 20, 20, 1], random_state=0)
        rare = make_messages(100, weights=[0, 0, 0, 1], random_state=1)
        plain = classifier.fit(*data).score(*rare)
        assert (
            classifier.set_params(class_weight="balanced").fit(*data).score(*rare)
            > plain
        )
        assert_allclose(
            classifier.class_weight_ * np.unique(data[1], return_counts=True)[1], 75
        )

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"y": ["x"]}, "2 texts and y has 1"),
            ({"X": [], "y": []}, "at least one"),
            ({"y": ["x", None]}, r"y\[1\] is None"),
            ({"y": ["x", 1]}, r"y\[1\] is 1"),
            ({"y": [0.5, 1]}, r"y\[0\] is 0.5"),
            ({"y": [["O", "O"], ["O"]]}, r"y\[0\] is \['O', 'O'\]"),
            ({"y": np.eye(2)}, "OneVsRestClassifier"),
            ({"sample_weight": [1]}, "sample_weight has shape"),
            ({"X": ["a"] * 5000, "y": range(5000)}, "5,000 distinct labels"),
        ],
    )
    def test_a_failed_fit_changes_nothing(self, classifier, change, message):
        classifier = fitted(classifier, ["my card", "a parcel"], [1, 2])
        before = copy.deepcopy(classifier)
        with pytest.raises((TypeError, ValueError), match=message):
            classifier.fit(**{"X": ["a", "b"], "y": ["x", "y"]} | change)
        assert_same(classifier, before, ["card"])

    def test_string_scorers_in_a_search(self, classifier, train):
        briefly(classifier)
        scoring = ["accuracy", "f1_macro", "neg_log_loss", "roc_auc_ovr"]
        search = ms.GridSearchCV(
            classifier, {"class_weight": [None, "balanced"]}, scoring=scoring, refit="f1_macro",
            cv=2, error_score="raise",
        )  # fmt: skip
        assert search.fit(*train).cv_results_["mean_test_roc_auc_ovr"].min() > 0.7

    def test_meta_estimators_on_raw_texts(self, classifier, train, test, tmp_path):
        briefly(classifier)
        pair = [("own", classifier), ("other", RetrievalClassifier(n_neighbors=5))]
        for model in (
            CalibratedClassifierCV(classifier, cv=2),
            ensemble.VotingClassifier(pair, voting="soft"),
            ensemble.StackingClassifier(pair, cv=2),
            OneVsRestClassifier(classifier),
        ):
            skseq.save(model.fit(*train), tmp_path / "model")
            assert (
                skseq.load(tmp_path / "model").score(*test) == model.score(*test) > 0.5
            )

    def test_metadata_routing(self, classifier, train, test):
        briefly(classifier)
        weights = np.linspace(0.1, 2, len(train[0]))
        expected = clone(classifier).fit(*train, sample_weight=weights)
        with sklearn.config_context(enable_metadata_routing=True):
            classifier.set_fit_request(sample_weight=True).set_score_request(
                sample_weight=True
            )
            search = ms.GridSearchCV(classifier, {}, cv=2, error_score="raise")
            assert_same(search.fit(*train, sample_weight=weights), expected, test[0])


class ReadsNumbers:
    """Spells each row of numbers as words, so that scikit-learn's own checks can run."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.input_tags.one_d_array = tags.input_tags.string = False
        return tags

    def _spell(self, X, reset):
        rows = validate_data(self, X, reset=reset)
        return [
            " ".join(
                f"f{f}v{np.floor(2 * v):.0f}".replace("-", "m")
                for f, v in enumerate(row)
            )
            for row in rows
        ]

    def _learn_texts(self, X):
        return super()._learn_texts(self._spell(X, True))

    def _check_texts(self, X, name="X"):
        return self._spell(X, False)


def reading_numbers(cls):
    adapter = type(
        f"Numeric{cls.__name__}", (ReadsNumbers, cls), {"__module__": __name__}
    )
    globals()[adapter.__name__] = dataclass(kw_only=True, repr=False, eq=False)(adapter)
    parameters = briefly(build(cls)).get_params(deep=False)
    return adapter(**parameters)


@parametrize_with_checks([reading_numbers(cls) for cls in CLASSIFIERS])
def test_scikit_learns_own_checks(estimator, check, tiny_bert):
    if isinstance(estimator, BertClassifier):
        estimator.set_params(model_name=str(tiny_bert))
    check(estimator)
