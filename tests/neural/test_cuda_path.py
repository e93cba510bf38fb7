"""The code that a GPU runs. Without one, it runs on CPU tensors, in Triton's interpreter."""

import json
import os
import shutil
import threading
import time
import traceback
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from torch.utils._python_dispatch import TorchDispatchMode

from skseq._chain import Chain, Targets, crf_loss, pad, viterbi
from skseq._neural import device as _device
from skseq._neural._ranks import Ranks
from skseq._neural.kernels import CRFLoss, DeviceTargets, _crf, best_paths
from skseq._neural.layers import Head
from skseq._neural.network import TaggerNetwork
from skseq._neural.trainer import _Optimizer
from skseq._utils import offsets_of
from skseq.classifiers import (
    AttentionClassifier,
    BertClassifier,
    CNNClassifier,
    LSTMClassifier,
)
from skseq.datasets import make_dates, make_messages, make_ner
from skseq.generation import LanguageModel, Seq2Seq
from skseq.taggers import AttentionTagger, BertCRFTagger, BiLSTMCRFTagger, CNNTagger
from tests.helpers import ROOT
from tests.helpers.processes import run_fresh

_triton = pytest.importorskip("skseq._neural.kernels._triton")
pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning:triton", "error:The CRF's Triton kernels"
)
#: Without dropout, both paths compute the same function.
PLAIN = {"max_epochs": 2, "batch_size": 4, "random_state": 0, "dropout": 0}
SMALL = PLAIN | {"embedding_dim": 8, "input_dropout": 0, "word_dropout": 0}
MODELS = [
    BiLSTMCRFTagger(
        **SMALL, hidden_size=8, char_encoder="lstm", class_weight={"PER": 3}
    ),
    CNNTagger(**SMALL, hidden_size=8, crf=False, optimizer="rmsprop"),
    AttentionTagger(**SMALL, hidden_size=16, n_heads=2, objective="marginal"),
    BertCRFTagger(**PLAIN, mixed_precision=False),
    CNNClassifier(
        **SMALL, n_filters=16, expansion=TfidfVectorizer(), expansion_mode="attention"
    ),
    LSTMClassifier(**SMALL, hidden_size=8, pooling="last", optimizer="sgd"),
    AttentionClassifier(**SMALL, hidden_size=16, n_heads=2, pooling="attention"),
    LSTMClassifier(**SMALL, hidden_size=8, cell="sru", slice_size=3),
    BertClassifier(**PLAIN, mixed_precision=False),
]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request, monkeypatch):
    if request.param == "cpu":
        if torch.cuda.is_available():
            pytest.skip("the kernels are compiled for the GPU")
        monkeypatch.setattr(_device, "_HOST", "none")
    return request.param


@pytest.fixture(scope="module")
def bert_without_dropout(tiny_bert, tmp_path_factory):
    folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("bert") / "copy")
    config = json.loads((folder / "config.json").read_text())
    config |= {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def job(request, bert_without_dropout, vector_file):
    model = clone(request.param)
    if "model_name" in model.get_params():
        model.set_params(model_name=bert_without_dropout, n_fine_tune_layers=1)
    else:
        model.set_params(embeddings=vector_file, freeze_embeddings=False)
    if not hasattr(model, "predict_spans"):
        return model, *make_messages(12, random_state=0)
    # The interpreter takes its time over each token.
    X, y = make_ner(8, random_state=0)
    X, y = ([rows[0], *(rows[s][: 2 + s % 3] for s in range(1, 8))] for rows in (X, y))
    y[0][0] = None
    return model, [[{"word": word, "size": len(word)} for word in row] for row in X], y


@pytest.fixture
def untried():
    _crf.kernels_work.cache_clear()
    yield
    _crf.kernels_work.cache_clear()


def lattice(n_states, lengths, scale):
    """Forbidden moves, weights, and labels that are whole, partial or missing."""
    rng, offsets = np.random.default_rng(n_states), offsets_of(lengths)
    legal = np.where(rng.random((n_states + 2, n_states)) < 0.3, -np.inf, 0)
    legal[:, 0] = legal[0] = 0
    rules = Chain(legal[:-2], *legal[-2:] + rng.normal(size=(2, n_states)))
    emissions, moves = (
        scale * rng.standard_normal((n, n_states), np.float32)
        for n in (offsets[-1], n_states)
    )
    rows = viterbi(rules, pad(rng.normal(size=emissions.shape)), offsets)
    several = np.eye(n_states) + (rng.random((n_states, n_states)) < 0.5)
    admitted = np.vstack([np.eye(n_states), several, np.ones(n_states)]) > 0
    rows = np.choose(
        rng.integers(3, size=len(rows)), [rows, rows + n_states, 2 * n_states]
    )
    masks, weights = (
        pad(np.where(admitted, 0, -np.inf)),
        rng.uniform(0, 2, len(lengths)),
    )
    return (
        rules,
        emissions,
        moves,
        Targets(offsets, rows.astype(np.int32), masks, weights),
    )


CASES = [(k, [3, 0, 1, 9, 2], 1) for k in (1, 2, 9, 16, 17, 65, 128, 129)]
CASES += [(5, [4, 7], 200), (9, [150], 3)]


@pytest.mark.parametrize(("n_states", "lengths", "scale"), CASES)
def test_the_loss_is_the_chain_cores(device, n_states, lengths, scale):
    rules, emissions, moves, targets = lattice(n_states, lengths, scale)
    chosen = np.arange(len(lengths))[::-1][:4]
    batch = targets.take(chosen)
    emissions = emissions[: batch.offsets[-1]]
    expected, *gradients = crf_loss(rules.plus(moves), pad(emissions), batch)

    inputs = [
        torch.tensor(a, device=device, requires_grad=True) for a in (emissions, moves)
    ]
    loss = CRFLoss.apply(
        *inputs, DeviceTargets(rules, targets, inputs[0].device), chosen
    )
    assert _crf._has_kernels(inputs[0]) == (n_states <= 128)
    assert loss.item() == pytest.approx(expected, rel=1e-5, abs=1e-5)
    for found, wanted in zip(
        torch.autograd.grad(2 * loss, inputs), gradients, strict=True
    ):
        assert_allclose(
            found.cpu(), 2 * wanted[:, :n_states], atol=2e-4 * max(scale / 20, 1)
        )


@pytest.mark.parametrize(("n_states", "lengths", "scale"), CASES)
@pytest.mark.parametrize("case", ["constraints", "ties", "no path"])
def test_the_best_paths_are_the_chain_cores(device, n_states, lengths, scale, case):
    rules, emissions, moves, targets = lattice(n_states, lengths, scale)
    emissions += targets.masks[targets.rows, :n_states]
    chain = rules.plus(moves)
    if case == "ties":
        chain, emissions = (
            Chain(moves.round(), *np.zeros((2, n_states))),
            emissions.round(),
        )
    if case == "no path":
        emissions[1] = -np.inf
    found = best_paths(chain, torch.tensor(emissions, device=device), targets.offsets)
    assert_array_equal(found, viterbi(chain, pad(emissions), targets.offsets))


def test_the_kernels_compile_for_hopper(tmp_path):
    code = """
import triton
from triton.backends.compiler import GPUTarget
from skseq._neural.kernels import _triton

types = dict.fromkeys(["batch", "offsets"], "*i64") | dict.fromkeys(["rows", "path"], "*i32")
types |= {"losses": "*fp64", "pointers": "*u8", "K": "constexpr", "W": "constexpr"}
for n_states in 1, 9, 33, 128:
    sizes = _triton.launch_options(n_states)
    options = {"num_warps": sizes.pop("num_warps")}
    for kernel in _triton.loss_kernel, _triton.viterbi_kernel:
        signature = {name: types.get(name, "*fp32") for name in kernel.arg_names}
        source = triton.compiler.ASTSource(kernel, signature, sizes)
        compiled = triton.compile(source, GPUTarget("cuda", 90, 32), options)
        assert ".target sm_90" in compiled.asm["ptx"] and compiled.asm["cubin"]
        assert compiled.metadata.shared <= 48 * 1024
"""
    run_fresh(code, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))


@pytest.mark.parametrize("fault", ["absent", "broken", "wrong loss", "wrong paths"])
def test_kernels_that_fail_their_trial_are_not_used(
    device, fault, monkeypatch, untried, recwarn
):
    loss, paths = _triton.loss, _triton.viterbi
    monkeypatch.setattr(
        *{
            "absent": (_crf, "find_spec", lambda _: None),
            "broken": (_triton, "loss", lambda *_: 1 / 0),
            "wrong loss": (_triton, "loss", lambda e, *rest: loss(1.01 * e, *rest)),
            "wrong paths": (_triton, "viterbi", lambda e, *rest: paths(-e, *rest)),
        }[fault]
    )
    rules, emissions, moves, targets = lattice(4, [3, 5], 1)
    inputs = [torch.tensor(array, device=device) for array in (emissions, moves)]
    found = CRFLoss.apply(
        *inputs, DeviceTargets(rules, targets, inputs[0].device), np.arange(2)
    )
    assert found.item() == pytest.approx(
        crf_loss(rules.plus(moves), pad(emissions), targets)[0]
    )
    expected = viterbi(rules, pad(emissions), targets.offsets)
    assert_array_equal(best_paths(rules, inputs[0], targets.offsets), expected)
    assert sum("on the CPU instead" in str(w.message) for w in recwarn) == (
        fault != "absent"
    )


def test_both_paths_learn_and_predict_the_same(device, job, monkeypatch):
    model, X, y = job
    found = clone(model).set_params(device=device).fit(X, y)
    constraints = [[[None, "B-LOC", *[None] * (len(row) - 2)] for row in X]]
    calls = [[], constraints] if hasattr(model, "predict_spans") else [[]]
    outputs = [list(found.predict(X, *more)) for more in calls]
    probabilities = np.vstack(found.predict_proba(X))

    monkeypatch.setattr(_device, "_HOST", "cpu")
    found.set_params(device="cpu")
    assert [list(found.predict(X, *more)) for more in calls] == outputs
    assert_allclose(np.vstack(found.predict_proba(X)), probabilities, atol=1e-5)
    # A pretrained encoder has its own dropout, and a GPU its own random numbers.
    if device == "cpu" or "model_name" not in model.get_params():
        expected = model.set_params(device="cpu").fit(X, y).predict_proba(X)
        assert_allclose(
            probabilities, np.vstack(expected), atol=2e-3 if device == "cpu" else 5e-2
        )


class NoWaiting(TorchDispatchMode):
    """Fails the operators for which CUDA would make the host wait."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name = operator.overloadpacket.__name__
        masked = name == "index" and any(
            i is not None and i.dtype == torch.bool for i in args[1]
        )
        waits = {
            "_local_scalar_dense",
            "nonzero",
            "_coalesce",
            "masked_select",
            "_to_sparse",
        }
        if masked or name in waits or "unique" in name:
            # These count their steps on the host.
            frames = traceback.walk_stack(None)
            assert any(
                f.f_code.co_filename.endswith("rmsprop.py") for f, _ in frames
            ), name
        return operator(*args, **kwargs or {})


def test_no_step_waits_for_the_device(device, job, monkeypatch):
    fit_without_waiting(*job, device, monkeypatch)


@pytest.mark.parametrize(
    "model",
    [
        LanguageModel(window=8, mixed_precision=False),
        LanguageModel(encoder="attention", mixed_precision=False),
        Seq2Seq(encoder="cnn"),
        Seq2Seq(decoder="transformer", n_layers=1),
    ],
    ids=str,
)
def test_no_step_of_a_generator_waits(device, model, monkeypatch):
    model = clone(model).set_params(**PLAIN, hidden_size=8)
    fit_without_waiting(model, *make_dates(8, random_state=0), device, monkeypatch)


def fit_without_waiting(model, X, y, device, monkeypatch):
    step, steps = _Optimizer.step, []

    @contextmanager
    def watching():
        if device == "cuda":
            torch.cuda.set_sync_debug_mode("error")
            try:
                yield
            finally:
                torch.cuda.set_sync_debug_mode("default")
            return
        with NoWaiting(), monkeypatch.context() as patch:
            for name in "numpy", "tolist":
                patch.setattr(
                    torch.Tensor, name, lambda *_: pytest.fail("a copy to the host")
                )
            yield

    def watched(function):
        def run(*arguments):
            steps.append(function)
            if len(steps) <= 2:  # the first step tries the kernels out
                return function(*arguments)
            with watching():
                return function(*arguments)

        return run

    monkeypatch.setattr(_Optimizer, "step", watched(step))
    monkeypatch.setattr(Ranks, "shard", lambda _, __, loss: watched(loss))
    model.set_params(device=device).fit(X, y)
    assert len(steps) > 6


@pytest.mark.parametrize(
    ("model", "layer", "data"),
    [
        (BiLSTMCRFTagger(**SMALL), TaggerNetwork, make_ner(8, random_state=0)),
        (LSTMClassifier(**SMALL), Head, make_messages(8, random_state=0)),
    ],
)
def test_running_out_of_memory_names_the_parameters(model, layer, data, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    model.fit(*data)
    monkeypatch.setattr(layer, "forward", fail)
    for call in lambda: model.fit(*data), lambda: model.predict(data[0]):
        with pytest.raises(torch.OutOfMemoryError, match=r"Lower batch_size \(now 4\)"):
            call()


@pytest.fixture
def rounding():
    """A program that lets torch round its products."""
    torch.set_float32_matmul_precision("medium")
    yield
    torch.set_float32_matmul_precision("highest")


def test_tf32_stays_off_until_the_last_prediction_ends(rounding):
    backends = torch.backends
    operators = backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    first, second = (_device.full_precision(torch.device("cuda")) for _ in "ab")
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert {operator.fp32_precision for operator in operators} == {"ieee"}
    assert {operator.fp32_precision for operator in operators} == {"tf32"}
    assert backends.cudnn.allow_tf32
    assert backends.cuda.matmul.allow_tf32


def test_the_settings_that_a_prediction_runs_under(train, device, rounding):
    model, matmul = (
        CNNTagger(max_epochs=1, linear_weight=0).fit(*train).model_,
        torch.backends.cuda.matmul,
    )
    matmul = matmul if device == "cuda" else torch.backends.mkldnn.matmul

    def settings(_):
        time.sleep(0.05)  # so that each thread gets a block
        cudnn = torch.backends.cuda.cudnn_sdp_enabled()
        return threading.get_ident(), matmul.fp32_precision, cudnn

    threads, precisions, cudnn = zip(
        *model.map(settings, [0, 1], device, 2, 1), strict=True
    )
    assert len(set(threads)) == 2
    assert precisions == ("ieee", "ieee")
    assert cudnn == (device != "cuda",) * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_auto_is_the_cpu_after_a_fork(monkeypatch):
    for name, value in (
        ("is_available", True),
        ("device_count", 1),
        ("current_device", 0),
    ):
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    assert _device.resolve_device("auto").type == "cuda"
    if not (child := os.fork()):
        os._exit(_device.resolve_device("auto").type != "cpu")
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.cuda
def test_a_parallel_search_on_the_gpu(train):
    tagger = BiLSTMCRFTagger(max_epochs=8, device="cuda").fit(*train)
    search = GridSearchCV(
        tagger, {"hidden_size": [16, 32]}, cv=2, n_jobs=2, error_score="raise"
    )
    assert search.fit(*train).best_score_ > 0.6


def test_the_gpu_benchmark_needs_few_packages():
    pytest.importorskip("torchcrf")
    code = """
import gc, runpy, sys
sys.modules |= dict.fromkeys("gensim hmmlearn imblearn msgspec pooch pycrfsuite skops".split())
gc.collect = lambda: 0  # the script calls it before each timing
sys.argv[1:] = ["--device", "cpu", "--small"]
runpy.run_path("gpu.py", run_name="__main__")
"""
    code = f"import sys; sys.path.insert(1, {str(ROOT)!r})" + code
    output = run_fresh(code, cwd=ROOT / "benchmarks", HF_HUB_OFFLINE="1")
    assert all(f"| {type(model).__name__} |" in output for model in MODELS)
