"""The check of a traced graph against its network."""

import pytest

from skseq import taggers
from skseq._neural.layers._pooling import _Scatter
from skseq.export import to_onnx

QUICK = {"max_epochs": 2, "random_state": 0, "window": 24, "device": "cpu"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def test_a_graph_that_disagrees_is_refused(train, path, monkeypatch):
    model = taggers.CNNTagger(**QUICK).fit(*train)
    scatter = _Scatter.apply  # only a trace calls it
    monkeypatch.setattr(_Scatter, "apply", lambda *inputs: 2 * scatter(*inputs))
    with pytest.raises(
        TypeError, match="Convolutional cannot be exported.*other scores"
    ):
        to_onnx(model, path)
