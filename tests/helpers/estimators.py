"""Every public estimator, found automatically, and the means to test them all alike."""

import copy
import importlib
import inspect
import pickle
import pkgutil
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

import skseq
from skseq.classifiers import CNNClassifier


def discover():
    for module in pkgutil.iter_modules(skseq.__path__):
        if not module.name.startswith("_"):
            module = importlib.import_module(f"skseq.{module.name}")
            for item in (getattr(module, name) for name in module.__all__):
                is_estimator = inspect.isclass(item) and issubclass(item, BaseEstimator)
                if is_estimator and not inspect.isabstract(item):
                    yield item


ESTIMATORS = list(discover())
OF_SENTENCES = [cls for cls in ESTIMATORS if get_tags(cls()).input_tags.dict]
OF_TEXTS = [cls for cls in ESTIMATORS if get_tags(cls()).input_tags.one_d_array]

_NEURAL = {"learning_rate": 0.02, "random_state": 0, "device": "cpu"}
_TAGGER = _NEURAL | {"max_epochs": 7}
_WORD_TAGGER = _TAGGER | {"hidden_size": 32, "n_layers": 1, "batch_size": 8}
_WORD_TAGGER |= {"embedding_dim": 16, "char_features": 16}
_WORD_TAGGER |= {"input_dropout": 0.1, "dropout": 0.1}
_CLASSIFIER = _NEURAL | {"max_epochs": 4, "embedding_dim": 16, "affix_dim": 8}
_CLASSIFIER |= {"dropout": 0.1}
#: What an estimator needs to do its job on the synthetic data, and quickly.
PARAMETERS = {
    "AttentionTagger": _WORD_TAGGER,
    "BertCRFTagger": _TAGGER
    | {"mixed_precision": False, "encoder_learning_rate": 0.01},
    "BiLSTMCRFTagger": _WORD_TAGGER,
    "CNNTagger": _WORD_TAGGER,
    # test_crfsuite.py covers the stand-in's own defaults.
    "CRF": {"templates": "auto", "scheme": "auto"},
    "Gazetteer": {"dictionaries": {"city": ["Paris", "Bank of Oslo"]}},
    # As with the defaults, the flat CPU kernels run: they need 16 numbers for each head,
    # state or group of filters. TextEmbedder's narrow network takes torch's own layers.
    "AttentionClassifier": _CLASSIFIER | {"hidden_size": 32, "n_heads": 2},
    "CNNClassifier": _CLASSIFIER | {"n_filters": 20},
    "LSTMClassifier": _CLASSIFIER | {"hidden_size": 20},
    "TextEmbedder": {"estimator": CNNClassifier(**_CLASSIFIER, n_filters=8)},
    "BertClassifier": _NEURAL | {"mixed_precision": False, "max_epochs": 2},
    "TopicFeatures": {
        "n_topics": 8,
        "topics_per_model": 4,
        "n_passes": 3,
        "random_state": 0,
    },
}


def has_parameter(model, name):
    return name in model.get_params(deep=False)


def set_known(model, **parameters):
    """Set those of the parameters that the model has."""
    known = parameters.keys() & model.get_params(deep=False)
    return model.set_params(**{name: parameters[name] for name in known})


def build(cls, **parameters):
    """An estimator with its `PARAMETERS`, and with those of these that it has."""
    return set_known(clone(cls(**PARAMETERS.get(cls.__name__, {}))), **parameters)


def each_of(classes, name, encoder):
    """A fixture that gives each of these estimators, and each neural one on a GPU too.

    `encoder` names the fixture with the folder of a pretrained encoder.
    """
    cases = []
    for cls in classes:
        cases.append(pytest.param((cls, "cpu"), id=cls.__name__))
        if has_parameter(cls(), "device"):
            case, marks = (cls, "cuda"), pytest.mark.cuda
            cases.append(pytest.param(case, id=f"{cls.__name__}-cuda", marks=marks))

    @pytest.fixture(params=cases, name=name)
    def fixture(request):
        cls, device = request.param
        model = build(cls, device=device)
        if has_parameter(model, "model_name"):
            model.set_params(model_name=request.getfixturevalue(encoder))
        return model

    return fixture


def briefly(model):
    """Train a network for a few steps only, where the check does not rest on accuracy."""
    return set_known(model, max_epochs=2, batch_size=48)


def with_and_without_blend(model):
    """The model, and then its network alone, whose faults a linear model would hide."""
    yield model
    if has_parameter(model, "linear_weight"):
        yield clone(model).set_params(linear_weight=0)


_fits = {}


def fitted(model, *data):
    """A fitted copy of the model. Equal calls in one process share a single fit."""
    key = pickle.dumps(
        (type(model), sorted(model.get_params(deep=False).items()), data)
    )
    if key not in _fits:
        _fits[key] = clone(model).fit(*data)
    return copy.deepcopy(_fits[key])


def apply(model, X):
    """A classifier's probabilities, a tagger's labels or a transformer's output."""
    if is_classifier(model):
        return model.predict_proba(X)
    return (model.predict if hasattr(model, "predict") else model.transform)(X)


def assert_same(first, second, X, atol=None):
    """Two models give the same answers: exactly for sentences, to 1e-6 for texts."""
    found, expected = apply(first, X), apply(second, X)
    is_ragged = found.dtype == object
    if atol is None:
        atol = 0 if is_ragged else 1e-6
    if "'cuda'" in repr(first.get_params()):  # where sums come in any order
        atol = max(atol, 1e-2)
    if is_ragged:
        assert list(found) == list(expected), first
        if not hasattr(first, "predict_proba"):
            return
        found, expected = (np.vstack(m.predict_proba(X)) for m in (first, second))
    assert_allclose(found, expected, atol=atol, err_msg=type(first).__name__)


def assert_needs_fitting(model, X, y):
    """It refuses input until `fit`, which returns it, and a clone refuses again."""
    with pytest.raises(NotFittedError):
        apply(model, X)
    assert model.fit(X, y) is model
    with pytest.raises(NotFittedError):
        apply(clone(model), X)


def assert_changes_nothing(model, X, y):
    """Using a model leaves its data, its parameters and the global random state alone."""

    def snapshot():
        state = np.random.get_state()[1:3]  # noqa: NPY002
        return repr((X, y, model.get_params(), random.getstate())), state

    before = copy.deepcopy(snapshot())
    apply(model.fit(X, y), X)
    np.testing.assert_equal(snapshot(), before)
