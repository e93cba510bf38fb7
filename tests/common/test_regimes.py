"""The quick cells of benchmarks/regimes.py: no default is two points behind the usual peer."""

import importlib

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*are illegal in")


@pytest.mark.parametrize(
    ("name", "regime"),
    [
        ("MR", (20, "even", "neither", 0)),
        ("MR", (100, "three", "weights", 0.1)),
        ("waimai", (20, "tenth", "oversampling", 0)),
        ("waimai", (100, "tenth", "neither", 0.1)),
        ("CoNLL-2003", (20, "even", "neither", 0.1)),
        ("Resume", (20, "even", "neither", 0)),
        ("Resume", (100, "three", "weights", 0)),
    ],
    ids=str,
)
def test_a_cell(corpus, monkeypatch, name, regime):
    corpus("mr/rt-polarity.pos")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    regimes = importlib.import_module("regimes")
    score, peer_score, loss, peer_loss = regimes.measure(name, regimes.Regime(*regime))
    assert score > peer_score - 2
    assert loss < 1.2 * peer_loss
