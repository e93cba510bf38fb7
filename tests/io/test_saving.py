"""Whatever is saved loads: by default, or with the trust that saving names."""

import collections
import enum
import functools
import os
import runpy
import sys
import types
import warnings
import zipfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from gensim.models import KeyedVectors
from imblearn.metrics import geometric_mean_score
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2, mutual_info_classif
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
)
from sklearn.naive_bayes import ComplementNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, SVR, LinearSVC

import skseq
from skseq.classifiers import CNNClassifier, RetrievalClassifier
from skseq.datasets import make_messages
from skseq.export import OnnxPredictor
from skseq.features import Gazetteer
from skseq.metrics import span_f1_macro_scorer
from skseq.model_selection import StratifiedSequenceKFold
from skseq.sampling import Augmenter
from skseq.taggers import CRFTagger, HMMTagger, MEMMTagger
from skseq.text import WordSegmenter
from tests.helpers import ROOT
from tests.helpers.model_files import FORMATS, OURS, Parts, editing
from tests.helpers.processes import run_fresh

TEXTS = make_messages(60, random_state=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skseq"


def again(model, path):
    """Saved and loaded, with no trust and no word of it."""
    with warnings.catch_warnings(action="error"):
        skseq.save(model, path)
        return skseq.load(path)


def test_whole_searches(train, test, path):
    pipeline = Pipeline(
        [("names", Gazetteer({"city": {"Paris"}})), ("tagger", CRFTagger())]
    )
    grid = [
        {"tagger": [HMMTagger(), MEMMTagger()]},
        {"tagger__c2": np.logspace(-1, 0, 2)},
    ]
    for search in (
        GridSearchCV(
            pipeline, grid, cv=StratifiedSequenceKFold(2), scoring=span_f1_macro_scorer
        ),
        RandomizedSearchCV(
            CRFTagger(), {"c2": loguniform(0.1, 1)}, n_iter=2, cv=KFold(2)
        ),
    ):
        skseq.save(search.fit(*train), path)
        loaded = skseq.load(path)
        assert list(skseq.predict_spans(loaded, test[0])) == list(
            skseq.predict_spans(search, test[0])
        )
        assert loaded.score(*test) == search.score(*test)
        assert repr(loaded.cv_results_["mean_test_score"]) == repr(
            search.cv_results_["mean_test_score"]
        )
        assert loaded.fit(*train).best_score_ > 0.7


def test_another_librarys_version_is_checked(path):
    from imblearn.over_sampling import RandomOverSampler

    skseq.save(RandomOverSampler(), path)
    with editing(path) as parts:
        parts.manifest["versions"]["imblearn"] = "0.1"
    with pytest.warns(UserWarning, match="saved with imblearn 0.1"):
        skseq.load(path)


@pytest.mark.parametrize(
    "steps",
    [
        [SVC()],
        [KNeighborsClassifier()],
        [MLPClassifier((4,), max_iter=5)],
        [MLPClassifier((4,), max_iter=5, solver="sgd")],
        [SelectKBest(chi2), LinearSVC()],
        [
            SelectKBest(functools.partial(mutual_info_classif, random_state=0)),
            ComplementNB(),
        ],
        [FunctionTransformer(np.sqrt), SGDClassifier()],
        [TruncatedSVD(20), KNeighborsClassifier()],
        [
            ColumnTransformer([("some", "passthrough", slice(9))]),
            SGDClassifier("log_loss"),
        ],
        [
            GridSearchCV(
                LogisticRegression(),
                {},
                cv=2,
                scoring=make_scorer(f1_score, average="macro"),
            )
        ],
    ],
    ids=lambda part: part if isinstance(part, str) else type(part[0]).__name__,
)
def test_scikit_learns_usual_steps_need_no_trust(steps, path):
    model = make_pipeline(TfidfVectorizer(max_features=50), *steps)
    with warnings.catch_warnings(action="ignore"):
        model.fit(*TEXTS)
    assert_array_equal(again(model, path).predict(TEXTS[0]), model.predict(TEXTS[0]))


@pytest.mark.parametrize(
    ("steps", "needed"),
    [
        ([RandomForestClassifier(3)], "Tree"),
        ([GradientBoostingClassifier(n_estimators=2)], "Tree"),
        ([TruncatedSVD(3), KNeighborsClassifier()], "KDTree"),
    ],
    ids=lambda part: part if isinstance(part, str) else type(part[0]).__name__,
)
def test_saving_says_what_will_need_trust(steps, needed, path):
    model = make_pipeline(TfidfVectorizer(), *steps).fit(*TEXTS)
    with pytest.warns(UserWarning, match=rf"pass trusted=\[.*\.{needed}'") as caught:
        skseq.save(model, path)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match=rf"not trusted.*{needed}"):
        skseq.load(path)
    names = caught[0].message.names
    with warnings.catch_warnings(action="error"):
        skseq.save(model, path, trusted=names)
    loaded = skseq.load(path, trusted=names)
    assert_allclose(loaded.predict_proba(TEXTS[0]), model.predict_proba(TEXTS[0]))


class Custom(BaseEstimator):
    def __init__(self, part=None):
        self.part = part


@dataclass(slots=True)
class Holder:
    tagger: object

    def tag(self, X):
        return self.tagger.predict(X)


def test_own_code_must_be_trusted(path):
    with pytest.warns(UserWarning, match="basename"):
        skseq.save(Custom(FunctionTransformer(os.path.basename)), path)
    with pytest.raises(ValueError, match=r"trusted=\[.*basename.*Custom"):
        skseq.load(path)
    loaded = skseq.load(path, trusted=[Custom, f"{os.path.__name__}.basename"])
    assert loaded.part.func is os.path.basename


def test_a_model_within_own_objects_goes_through_the_table(train, test, path):
    holder = Holder(CRFTagger().fit(*train))
    trusted = [Custom, Holder, holder.tag]
    skseq.save(Custom(holder.tag), path, trusted=trusted)
    assert "skseq._" not in str(Parts(path).nodes)
    assert list(skseq.load(path, trusted=trusted).part(test[0])) == list(
        holder.tag(test[0])
    )


def test_the_example_tagger(train, test, path, monkeypatch):
    module = types.ModuleType("suffix_tagger")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    source = ROOT / "docs" / "suffix_tagger.py"
    cls = runpy.run_path(str(source), run_name=module.__name__)["SuffixTagger"]
    module.SuffixTagger, tagger = cls, cls(n_letters=2).fit(*train)
    skseq.save(tagger, path, trusted=cls)
    loaded = skseq.load(path, trusted=cls)
    assert vars(loaded).keys() == vars(tagger).keys()
    assert list(loaded.predict_spans(test[0])) == list(tagger.predict_spans(test[0]))


class Topic(enum.StrEnum):
    BILLING = "billing"


def word_vectors():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["card", "parcel"], np.eye(2, dtype=np.float32))
    return vectors


@pytest.mark.parametrize(
    "model",
    [
        RetrievalClassifier(tokenizer=str.split),
        RetrievalClassifier(tokenizer=list, n_neighbors=np.int64(3), k1=np.float32(1)),
        RetrievalClassifier(class_weight=collections.defaultdict(lambda: 1, billing=2)),
        RetrievalClassifier(class_weight=types.MappingProxyType({Topic.BILLING: 2})),
        RetrievalClassifier(
            tokenizer=FrozenEstimator(WordSegmenter().fit([["a", "bc"]]))
        ),
        CNNClassifier(
            max_epochs=1,
            device=torch.device("cpu"),
            random_state=np.random.RandomState(0),
            kernel_sizes=range(1, 3),
            embeddings=word_vectors(),
            window=np.int32(9),
            dropout=0,
            expansion=Gazetteer(
                {
                    "a": pd.Series(["card"]),
                    "b": collections.deque(["parcel"]),
                    "c": collections.Counter(["bill"]),
                    "d": {1: "late"}.values(),
                    "e": np.array(["fee"]),
                }
            ),
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_whatever_our_parameters_take_needs_no_trust(model, path):
    loaded = again(model.fit(*TEXTS), path)
    assert_allclose(loaded.predict_proba(TEXTS[0]), model.predict_proba(TEXTS[0]))
    assert loaded.fit(*TEXTS).score(*TEXTS) > 0.5


def test_a_search_with_repeated_folds_and_imbalanced_learns_score(path):
    search = GridSearchCV(
        make_pipeline(TfidfVectorizer(), SVC(kernel=cosine_similarity)),
        {},
        cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0),
        scoring=make_scorer(geometric_mean_score),
    )
    refitted = again(search.fit(*TEXTS), path).fit(*TEXTS)
    assert refitted.best_score_ == search.best_score_ > 0.3


def test_pandas_columns_in_other_libraries_parameters(path):
    frame = pd.DataFrame({"text": TEXTS[0], "n": range(60)})
    words = TfidfVectorizer(vocabulary=pd.Series(["card", "parcel"]))
    model = ColumnTransformer(
        [
            ("words", words, "text"),
            ("index", "passthrough", frame.select_dtypes("number").columns),
            ("selector", "passthrough", make_column_selector("n")),
        ],
        sparse_threshold=0,
    ).fit(frame)
    assert_allclose(again(model, path).transform(frame), model.transform(frame))


def test_a_sparse_regressor(path):
    """It counts its support vectors in another way than a classifier."""
    model = make_pipeline(TfidfVectorizer(), SVR(epsilon=20))
    model.fit(TEXTS[0], list(map(len, TEXTS[0])))
    assert len(model[-1].support_) < model[-1].n_features_in_
    assert_allclose(again(model, path).predict(TEXTS[0]), model.predict(TEXTS[0]))


def test_labels_of_numpys_own_strings(path):
    y = np.array(TEXTS[1], np.dtypes.StringDType())
    model = RetrievalClassifier(n_threads=5000).fit(TEXTS[0], y)
    assert (
        again(model, path).predict(TEXTS[0]).tolist()
        == model.predict(TEXTS[0]).tolist()
    )


def test_vectors_as_synonyms_need_no_trust(path):
    augmenter = Augmenter(synonyms=word_vectors(), n_copies=1, random_state=0)
    assert again(augmenter, path).fit_resample(*TEXTS) == augmenter.fit_resample(*TEXTS)


def test_a_method_of_ours_as_a_step(path):
    segmenter = WordSegmenter().fit([["北京", "很", "大"]])
    loaded = again(FunctionTransformer(segmenter.predict), path)
    assert loaded.transform(["北京很大"])[0] == ["北京", "很", "大"]


def test_what_the_caller_set_is_kept(train, path):
    with sklearn.config_context(enable_metadata_routing=True):
        tagger = HMMTagger().set_fit_request(sample_weight=True).fit(*train)
    tagger.release = "2.1"
    loaded = again(tagger, path)
    assert loaded.release == "2.1"
    assert loaded.get_metadata_routing().fit.requests["sample_weight"] is True


def test_what_would_not_load_is_not_saved(path):
    model = RetrievalClassifier().fit(*TEXTS).set_params(n_neighbors=0)
    with pytest.raises(TypeError, match=r"model.steps\[0\]\[1\], since.*n_neighbors"):
        skseq.save(make_pipeline(model), path)
    with pytest.raises(TypeError, match="network is in an ONNX file"):
        skseq.save(OnnxPredictor(FORMATS / "1-onnx-tagger.onnx").estimator, path)
    assert not path.exists()


def test_only_zeros_are_compressed(train, path):
    model = make_pipeline(HashingVectorizer(), LinearSVC()).fit(*TEXTS)
    assert_array_equal(again(model, path)[-1].coef_, model[-1].coef_)
    assert path.stat().st_size < model[-1].coef_.nbytes / 100
    skseq.save(CRFTagger().fit(*train), path)
    with zipfile.ZipFile(path) as archive:
        assert {info.compress_type for info in archive.infolist()} == {
            zipfile.ZIP_STORED
        }


def test_checking_a_network_does_not_import_torchs_compiler():
    files = [p for p in OURS if p.suffix == ".skseq" and "bert" not in p.name]
    code = """
import sys, skseq
for path in sys.argv[1:]:
    skseq.load(path)
assert "torch" in sys.modules and not {"torch._dynamo", "sympy"} & set(sys.modules)
"""
    run_fresh(code, *files)


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    skseq.save(HMMTagger(alpha=2), path)
    path.chmod(0o600)
    with pytest.raises(TypeError, match=r"steps\[0\]\[1\]\.func: .*<lambda>"):
        skseq.save(make_pipeline(FunctionTransformer(lambda X: X), HMMTagger()), path)

    def full_disk(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(OSError, match="No space"):
            skseq.save(HMMTagger(), path)
    assert skseq.load(path).alpha == 2
    assert list(path.parent.iterdir()) == [path]
    mode = path.stat().st_mode
    skseq.save(HMMTagger(), path)
    assert path.stat().st_mode == mode
