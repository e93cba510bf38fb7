"""What the contributors' page says."""

import ast
import re
import runpy
import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

import skseq
from skseq._neural.config import EncoderConfig, RecurrentConfig, TransformerConfig
from skseq.classifiers import EmbeddingClassifier
from skseq.datasets import make_messages
from skseq.export import OnnxPredictor, to_onnx
from skseq.spans import convert_scheme
from skseq.taggers import AttentionTagger
from tests.helpers import ROOT
from tests.helpers.processes import run_fresh


def test_the_example_tagger_has_every_method(train, test):
    cls = runpy.run_path(str(ROOT / "docs" / "suffix_tagger.py"))["SuffixTagger"]
    search = GridSearchCV(cls(), {"n_letters": [1, 3]}, error_score="raise").fit(*train)
    X = [[], *test[0]]
    predicted = list(search.predict(X))
    assert search.score(*test) > 0.5
    assert convert_scheme(predicted, "IOB2") == predicted
    assert [ranked[0][0] for ranked in skseq.predict_nbest(search, X, 2)] == predicted


def test_the_example_encoder_learns_saves_and_exports(
    train, test, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(ROOT / "docs")
    from context_encoder import ContextConfig, ContextTagger

    class ContextClassifier(EmbeddingClassifier):
        def _encoder_config(self):
            return ContextConfig.from_estimator(
                self, hidden_size=32, n_layers=1, use_mean=True
            )

    options = {
        "linear_weight": 0,
        "max_epochs": 12,
        "batch_size": 16,
        "random_state": 0,
    }
    texts = make_messages(120, random_state=0)
    assert ContextClassifier(**options).fit(*texts).score(*texts) > 0.8
    tagger = ContextTagger(**options, learning_rate=0.01).fit(*train)
    assert tagger.score(*test) > 0.4
    skseq.save(tagger, tmp_path / "model", trusted=[ContextTagger])
    to_onnx(tagger, tmp_path / "model.onnx", trusted=[ContextTagger])
    expected = np.vstack([tagger.predict_proba([row])[0] for row in test[0]])
    for model in (
        tagger,
        skseq.load(tmp_path / "model", trusted=[ContextTagger]),
        OnnxPredictor(tmp_path / "model.onnx", trusted=[ContextTagger]),
    ):
        assert_allclose(np.vstack(model.predict_proba(test[0])), expected, atol=1e-4)
    code = f"""
import sys, skseq
sys.path.append({str(ROOT / "docs")!r})
print(skseq.load("model", trusted=["context_encoder.ContextTagger"]).model_.config.encoder.kind)
"""
    assert run_fresh(code, cwd=tmp_path) == "context\n"


def test_a_new_encoder_cannot_take_or_inherit_a_kind():
    for base, body in (EncoderConfig, {"kind": "recurrent"}), (RecurrentConfig, {}):
        with pytest.raises(TypeError, match="needs a kind that no other encoder has"):
            type("Mine", (base,), body)


def test_a_config_takes_a_parameter_before_a_constant():
    tagger = AttentionTagger()
    tagger.reach = 2
    assert TransformerConfig.from_estimator(tagger).reach == 2


def test_the_page_shows_the_layers_that_are_checked():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    (contract,) = settings["tool"]["importlinter"]["contracts"]
    page = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    rows = re.findall(r"^\| [\w ]+ \| (`.*`) \| [^`]*\|$", page, re.M)
    assert [row.replace("`", "").replace(",", " |") for row in rows] == contract[
        "layers"
    ]


def test_no_module_imports_a_private_module_of_another_folder():
    sources, strays = list((ROOT / "skseq").rglob("*.py")), []
    assert len(sources) > 100
    for path in sources:
        imports = re.findall(r"from (\.+)([\w.]+) import", path.read_text("utf-8"))
        for dots, name in imports:
            module = path.parents[len(dots) - 1] / f"{name.replace('.', '/')}.py"
            if (
                module.exists()
                and module.name[0] == "_"
                and module.parent != path.parent
            ):
                strays.append((path, name))
    assert strays == []


def test_no_forward_gets_or_computes_an_array():
    """Or a trace would hold it as a constant."""
    folder, methods = ROOT / "skseq" / "_neural", []
    for path in [folder / "network.py", *folder.glob("layers/*.py")]:
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        methods += [
            ast.unparse(n) for n in nodes if getattr(n, "name", "") == "forward"
        ]
    assert len(methods) > 15
    assert [
        code for code in methods if re.search(r"\bnp\.|numpy|\bArray\b", code)
    ] == []
