"""Compiled patterns in model files."""

import re
import shutil

import pytest
from numpy.testing import assert_allclose

import skseq
from skseq.classifiers import CNNClassifier, RetrievalClassifier
from skseq.datasets import make_messages
from skseq.export import OnnxPredictor, to_onnx
from skseq.features import Gazetteer
from tests.helpers.model_files import FORMATS, editing


@pytest.mark.parametrize(
    "tokenizer",
    ["char", re.compile(r"[a-z] +", re.I | re.X | re.A), re.compile("(?ms).|\ud83d")],
    ids=["char", "flags", "inline flags"],
)
def test_tokenizers_load_without_trust(tokenizer, tmp_path):
    X, y = make_messages(20, random_state=0)
    model = RetrievalClassifier(tokenizer=tokenizer).fit(X, y)
    skseq.save(model, tmp_path / "model")
    loaded = skseq.load(tmp_path / "model")
    assert loaded.tokenizer == tokenizer
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X))


def test_an_export_keeps_patterns(tmp_path):
    X, y = make_messages(40, random_state=0)
    dictionaries = {"a": ["card", re.compile(r"MY \w+", re.I)]}
    model = CNNClassifier(
        tokenizer=re.compile(r"\w+"), expansion=Gazetteer(dictionaries), max_epochs=1
    )
    to_onnx(model.fit(X, y), tmp_path / "model.onnx")
    loaded = OnnxPredictor(tmp_path / "model.onnx").estimator
    assert loaded.expansion_.dictionaries == dictionaries
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize(
    "damage",
    [
        ["(", 32],
        ["a", int(re.DEBUG)],
        ["a", -1],
        ["a", int(re.A | re.U)],
        [1, 32],
        ["a"],
    ],
)
def test_a_damaged_pattern(damage, tmp_path):
    shutil.copy(FORMATS / "2-patterns.skseq", path := tmp_path / "model")
    with editing(path) as parts:
        next(n for n in parts.nodes if n[:2] == ["builtin", "pattern"])[2] = damage
    with pytest.raises(ValueError, match="is damaged"):
        skseq.load(path)
