"""Tracing a network, and the check of the graph against it."""

import logging
import warnings
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import BufferingHandler

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from numpy.testing import assert_allclose

from skseq import taggers
from skseq._neural import tracing
from skseq._neural._translations import TRANSLATIONS
from skseq._neural.layers import Head
from skseq._neural.layers._symbolic import is_symbolic
from skseq.export import to_onnx
from tests.helpers.model_files import FORMATS

QUICK = {"max_epochs": 2, "random_state": 0, "window": 24, "device": "cpu"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def test_a_graph_that_disagrees_is_refused(train, path, monkeypatch):
    model, forward = taggers.CNNTagger(**QUICK, n_layers=1).fit(*train), Head.forward
    monkeypatch.setattr(
        Head, "forward", lambda self, x: forward(self, x) + is_symbolic(x)
    )
    with pytest.raises(
        TypeError, match="Convolutional cannot be exported.*other scores"
    ):
        to_onnx(model, path)


def test_an_export_disturbs_nothing(train, path, monkeypatch):
    """It is quiet, and the model predicts on another thread in the middle of the trace."""
    model, X = taggers.BiLSTMCRFTagger(**QUICK).fit(*train), train[0][:5]
    expected, found = np.vstack(model.predict_proba(X)), []
    forward, log = tracing._Graph.forward, BufferingHandler(100)

    def meanwhile(self, tensors):
        with ThreadPoolExecutor(1) as pool:
            found.append(pool.submit(model.predict_proba, X).result())
        return forward(self, tensors)

    monkeypatch.setattr(tracing._Graph, "forward", meanwhile)
    for name in "", "torch", "torch.export", "torch.onnx":
        monkeypatch.setattr(logging.getLogger(name), "handlers", [log])
    level = logging.getLogger("torch.onnx").level
    with warnings.catch_warnings(record=True, action="always") as caught:
        to_onnx(model, path)
    assert not caught and not log.buffer
    assert logging.getLogger("torch.onnx").level == level
    for probabilities in found[0], model.predict_proba(X):
        assert_allclose(np.vstack(probabilities), expected, atol=1e-5)

    graph = onnx.load(path)
    assert [(own.domain, own.version) for own in graph.opset_import] == [("", 18)]
    assert not graph.functions and b"tracing.py" not in path.read_bytes()
    earlier = onnx.load(FORMATS / "2-onnx-tagger.onnx").graph
    for side in "input", "output":
        names = [{own.name for own in getattr(g, side)} for g in (graph.graph, earlier)]
        assert names[0] == names[1]


def test_translations_are_their_formulas():
    class Operators(torch.nn.Module):
        def forward(self, x, sizes, owners):
            pooled = [
                torch.ops.skseq.pool(x, sizes, owners, way) for way in (True, False)
            ]
            return *pooled, *self.others(x, sizes)

        def others(self, x, sizes):
            gelus = [
                torch.nn.functional.gelu(x, approximate=a) for a in ("none", "tanh")
            ]
            return *gelus, 0.5 - sizes, torch.rsub(x, 1, alpha=2)

    def inputs(sizes):
        x = np.random.default_rng(0).standard_normal((sum(sizes), 3), np.float32)
        return [x, np.array(sizes), np.arange(len(sizes)).repeat(sizes)]

    module, names = Operators().eval(), ["x", "sizes", "owners"]
    with tracing._quietly():
        program = torch.onnx.export(
            module,
            tuple(map(torch.tensor, inputs([2, 3]))),
            input_names=names,
            dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * 3,
            custom_translation_table=TRANSLATIONS,
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    # Runs of about one size are padded, and the others scattered.
    for sizes in [2, 0, 5, 1], [1], [0, 2] * 20 + [500], [0, 0]:
        x, counts, _ = arrays = inputs(sizes)
        runs = np.split(x, counts.cumsum()[:-1])
        expected = [
            [run.max(axis=0, initial=-3e38) for run in runs],
            [run.sum(axis=0) for run in runs],
            *module.others(torch.tensor(x), torch.tensor(counts)),
        ]
        found = session.run(None, dict(zip(names, arrays, strict=True)))
        for pair in zip(found, expected, strict=True):
            assert_allclose(*pair, atol=1e-4)
