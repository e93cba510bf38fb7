"""ONNX files give what their estimators give."""

import json
import pickle

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skseq
from skseq import classifiers, taggers
from skseq.datasets import make_messages
from skseq.export import OnnxPredictor, to_onnx
from skseq.features import Gazetteer, TopicFeatures
from skseq.io import read_conll, read_csv
from tests.helpers.processes import run_fresh

QUICK = {"max_epochs": 2, "random_state": 0, "window": 24, "device": "cpu"}
TEXTS = make_messages(120, random_state=0)
ODD = ["", "a", "未知 " + "x" * 200, " ".join(TEXTS[0][:30])]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def exported(model, path):
    to_onnx(model, path)
    onnx.checker.check_model(path)
    return pickle.loads(pickle.dumps(OnnxPredictor(path)))


def build(cls, options, request):
    options = QUICK | options
    if "Bert" in cls.__name__:
        options["model_name"] = request.getfixturevalue("tiny_bert")
    if "embeddings" in options:
        options["embeddings"] = request.getfixturevalue("vector_file")
    return cls(**options)


@pytest.mark.parametrize(
    ("cls", "options"),
    [
        (taggers.BiLSTMCRFTagger, {}),
        (taggers.CNNTagger, {}),
        (taggers.AttentionTagger, {}),
        (taggers.BertCRFTagger, {}),
        (
            taggers.BiLSTMCRFTagger,
            {"cell": "gru", "n_layers": 2, "char_encoder": "lstm", "crf": False},
        ),
        (
            taggers.BiLSTMCRFTagger,
            {"cell": "rnn", "bidirectional": False, "embeddings": True},
        ),
        (
            taggers.CNNTagger,
            {"causal": True, "bigrams": True, "dense_size": 4, "char_encoder": None},
        ),
        (
            taggers.AttentionTagger,
            {"positions": "sinusoidal", "class_weight": "balanced"},
        ),
    ],
    ids=str,
)
def test_taggers(cls, options, train, test, path, request):
    model = make_pipeline(Gazetteer(["Paris"]), build(cls, options, request)).fit(
        *train
    )
    predictor = exported(model, path)
    for X in [*test[0], *map(str.split, ODD)], [["Ada"]], [[]]:
        assert list(predictor.predict(X)) == list(model.predict(X))
        assert_allclose(
            *(np.vstack(m.predict_proba(X)) for m in (predictor, model)), atol=1e-4
        )
    assert [s[:3] for s in predictor.predict_spans(test[0])[0]] == [
        s[:3] for s in skseq.predict_spans(model, test[0])[0]
    ]


@pytest.mark.parametrize(
    ("cls", "options"),
    [
        (classifiers.CNNClassifier, {}),
        (classifiers.LSTMClassifier, {}),
        (classifiers.AttentionClassifier, {}),
        (classifiers.BertClassifier, {"expansion": Gazetteer(["card"])}),
        (
            classifiers.CNNClassifier,
            {"expansion": TopicFeatures(4), "embeddings": True, "char_encoder": "cnn"},
        ),
        (
            classifiers.LSTMClassifier,
            {
                "pooling": "last",
                "expansion": Gazetteer(["card"]),
                "expansion_mode": "attention",
            },
        ),
        (
            classifiers.CNNClassifier,
            {"kernel_sizes": [5, 2], "n_filters": 3, "char_encoder": "lstm"},
        ),
        (classifiers.LSTMClassifier, {"pooling": "last", "bidirectional": False}),
        (
            classifiers.AttentionClassifier,
            {
                "pooling": "attention",
                "positions": "learned",
                "expansion": TfidfVectorizer(),
            },
        ),
    ],
    ids=str,
)
def test_classifiers(cls, options, path, request):
    model = build(cls, options, request).fit(*TEXTS)
    predictor = exported(model, path)
    for X in TEXTS[0] * 3 + ODD, [""], ["my card"], ODD[2:3], []:
        assert_allclose(predictor.predict_proba(X), model.predict_proba(X), atol=1e-4)
        assert_allclose(predictor.estimator.transform(X), model.transform(X), atol=1e-4)


def test_serving_imports_no_torch(train, test, path, tiny_bert):
    models = {
        "tagger": (
            GridSearchCV(taggers.CNNTagger(**QUICK), {}, cv=2).fit(*train),
            test[0],
        ),
        "topics": (
            classifiers.CNNClassifier(**QUICK, expansion=TopicFeatures(4)).fit(*TEXTS),
            ODD,
        ),
        "bert": (
            classifiers.BertClassifier(**QUICK, model_name=tiny_bert).fit(*TEXTS),
            ODD,
        ),
    }
    for name, (model, _) in models.items():
        to_onnx(model, path.with_name(name))
    code = """
import json, sys
from skseq.export import OnnxPredictor
for name, X in json.load(sys.stdin).items():
    print(json.dumps(OnnxPredictor(name).predict(X).tolist()))
assert not {"torch", "transformers", "gensim", "onnx"} & set(sys.modules)
"""
    inputs = json.dumps({name: X for name, (_, X) in models.items()})
    output = run_fresh(code, stdin=inputs.encode(), cwd=path.parent)
    assert list(map(json.loads, output.splitlines())) == [
        m.predict(X).tolist() for m, X in models.values()
    ]


def test_real_test_splits(corpus, path):
    train, test = (
        read_conll(corpus(f"resume_ner/{s}.char.bmes")) for s in ("dev", "test")
    )
    tagger = taggers.BiLSTMCRFTagger(**QUICK | {"window": 256}).fit(*train)
    assert list(exported(tagger, path).predict(test[0])) == list(
        tagger.predict(test[0])
    )
    (X, y), (texts, _) = (
        read_csv(corpus(f"banking77/{s}.csv")) for s in ("train", "test")
    )
    model = classifiers.CNNClassifier(**QUICK).fit(X[::4], y[::4])
    assert list(exported(model, path).predict(texts)) == list(model.predict(texts))


def test_refusals_name_the_part(train, path):
    cnn = classifiers.CNNClassifier(**QUICK)
    for model, message in [
        (taggers.CRFTagger().fit(*train), "CRFTagger has none.*skseq.save"),
        (cnn, "has none.*once it is fitted"),
        (
            VotingClassifier([("a", cnn), ("b", cnn)]).fit(*TEXTS),
            r"has 2: model.estimators_\[0\]",
        ),
        (
            make_pipeline(
                FunctionTransformer(lambda X: X), classifiers.CNNClassifier(**QUICK)
            ).fit(*TEXTS),
            r"func: .*<lambda>",
        ),
    ]:
        with pytest.raises(TypeError, match=message):
            to_onnx(model, path)
    assert not path.exists()
    path.write_bytes(b"nonsense")
    with pytest.raises(ValueError, match="damaged"):
        OnnxPredictor(path)
