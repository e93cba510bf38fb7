"""What needs a look inside a neural classifier: its network, blend and checkpoints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

import skseq
from skseq._data import split_ragged, split_texts
from skseq._neural.inputs import Samples
from skseq._neural.tasks.calibration import Blend, ClassShift
from skseq._neural.tasks.classification import ClassificationTask
from skseq._neural.tasks.split import Split
from skseq._utils import History
from skseq.classifiers import (
    AttentionClassifier,
    CNNClassifier,
    LSTMClassifier,
)
from skseq.classifiers._pairs import for_network
from tests.helpers.classifiers import TEST, TRAIN, small
from tests.helpers.devices import OneDevice
from tests.helpers.estimators import build
from tests.helpers.networks import training_config


def test_calibration_recovers_a_known_blend():
    rng = np.random.default_rng(0)
    network, linear = rng.normal(size=(2, 20_000, 3))
    shift = ClassShift(np.array([0.0, 1.0, -1.0]), 0.1)
    truth = Blend(0.3, np.zeros(3), 0.6, 4).shifted(shift._replace(scale=0.9))
    labels = (truth(network, linear) + rng.gumbel(size=network.shape)).argmax(axis=1)
    found = Blend(0.55, truth.offsets, 1, 4).calibrated(
        shift, network, linear, labels, np.ones(20_000), fit_linear_weight=True
    )
    assert (
        found.linear_weight,
        found.inverse_temperature,
        found.offsets[1],
    ) == pytest.approx((0.3, 0.6, 0.9), abs=0.04)


def test_the_blend_follows_its_formula():
    network, linear = np.random.default_rng(0).normal(size=(2, 5, 3))
    network[0, 1] = 5000  # whose exponential overflows
    offsets = np.array([0.0, 1.0, -2.0])
    blend = Blend(0.3, offsets, 0.6, 4)
    logits = 0.6 * (0.7 * network + 0.3 * 4 * linear + offsets)
    assert_allclose(blend(network, linear), logits)
    assert_allclose(blend(network, None), 0.6 * (network + offsets))
    assert_allclose(blend.link(logits), special.softmax(logits, axis=1))


def test_an_offset_is_cut_to_the_held_out_texts_that_it_may_take():
    network = np.stack([np.linspace(0.01, 10, 1000), np.zeros(1000)], axis=1)
    labels, counts = np.zeros(1000, int), np.array([5000, 25])
    for offset, expected in (8, 1), (0.5, 0.5):
        blend = Blend(0, np.array([0, offset], float), 3, 4)
        found = blend.capped(network, None, labels, counts).offsets
        assert found == pytest.approx([0, expected], abs=0.02)


def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path, monkeypatch):
    X, y = [f"{text} n{i} m{i} k{i}" for i, text in enumerate(TRAIN[0])], TRAIN[1]
    model = small(linear_weight="auto", checkpoint_dir=tmp_path)
    unbroken, epochs = clone(model).fit(X, y), iter(range(5, 0, -1))
    with monkeypatch.context() as patch:
        patch.setattr(History, "append", lambda *_: 1 / (next(epochs) - 1))
        with pytest.raises(ZeroDivisionError):
            model.fit(X, y)
    assert len(list(tmp_path.iterdir())) == 1
    assert_allclose(
        model.fit(X, y).predict_proba(TEST[0]),
        unbroken.predict_proba(TEST[0]),
        atol=1e-6,
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "model",
    [
        small(),
        small(LSTMClassifier, pooling="last"),
        small(AttentionClassifier, pooling="attention"),
    ],
    ids=str,
)
def test_no_tensor_is_left_on_the_cpu(model):
    model.set_params(
        expansion=TfidfVectorizer(), expansion_mode="attention", max_epochs=1
    ).fit(*TRAIN)
    data, start = model._preprocessor()(TEST[0][:3]), model.model_
    task = ClassificationTask(
        start,
        training_config(model),
        Samples.of(start.vocabulary, data.network_tokens, data.expansion),
        Split.with_validation(np.arange(3), np.ones(3), 4, np.arange(0), np.ones(0)),
        label_smoothing=0.1,
        linear_scores=None,
        prior=model._blend_,
        fit_linear_weight=False,
    )
    network = task.build_network().to("meta")
    with OneDevice():
        assert task.loss(network, np.arange(3)).is_meta


def test_the_words_that_differ_are_marked():
    found = for_network(split_texts(["A cat sat", "a dog sat", "", "x"]))
    a, b, between = "\ufde0", "\ufde1", "\ufde3"
    assert split_ragged(found.tokens(), found.offsets) == [
        ["A", a, "cat", "sat", between, "a", b, "dog", "sat"],
        [between, b, "x"],
    ]


@pytest.mark.parametrize(
    ("cls", "kernel"),
    [
        (AttentionClassifier, "_attention._Attention"),
        (CNNClassifier, "_filters.MaxFilters"),
        (LSTMClassifier, "_lstm._Recurrence"),
    ],
)
def test_the_contract_reaches_the_flat_kernels(cls, kernel, monkeypatch):
    monkeypatch.setattr(f"skseq._neural.kernels.{kernel}.forward", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        build(cls).fit(*TRAIN)


def test_parameters_from_a_numpy_grid_save(tmp_path):
    model = small(LSTMClassifier, expansion=TfidfVectorizer(), max_epochs=1)
    plain = model.get_params(deep=False).items()
    model.set_params(**{k: np.array([v])[0] for k, v in plain if np.isscalar(v)})
    skseq.save(model.fit(*TRAIN), tmp_path / "model")
    assert skseq.load(tmp_path / "model").model_.config == model.model_.config
