"""Layers, kernels and losses, each against torch or a plain version."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from skseq._chain import Chain, Targets, forward_backward, pad
from skseq._neural.config import (
    ConvolutionalConfig,
    FiltersConfig,
    RecurrentConfig,
    SRUConfig,
    TransformerConfig,
)
from skseq._neural.device import to_device
from skseq._neural.inputs import FilterWindows, WindowEnds
from skseq._neural.inputs._collate import _runs
from skseq._neural.inputs._windows import Windowing, Windows, neighbours
from skseq._neural.kernels import DeviceTargets, RowAdam, SRURecurrence, predicting
from skseq._neural.layers import Pooling, build_encoder, pool, run_encoder
from skseq._neural.layers._dropout import Dropout
from skseq._neural.layers._recurrent import bilstm
from skseq._neural.layers._sru import recur
from skseq._neural.tasks.tagging import chain_loss
from skseq._utils import offsets_of

CPU = torch.device("cpu")
SIZES = {"hidden_size": 8, "n_layers": 2, "dropout": 0.5}
LSTM = RecurrentConfig(**SIZES, cell="lstm", bidirectional=True)
CNN = ConvolutionalConfig(
    **SIZES | {"n_layers": 3}, kernel_size=3, max_dilation=2, causal=False
)
ATTENTION = TransformerConfig(
    **SIZES, n_heads=2, positions="relative", window=40, reach=16, n_taps=7
)
ENCODERS = [
    LSTM,
    replace(LSTM, cell="gru"),
    replace(LSTM, cell="rnn", bidirectional=False),
    replace(LSTM, slice_size=3),
    CNN,
    replace(CNN, kernel_size=2),
    replace(CNN, causal=True),
    *(SRUConfig(**SIZES, bidirectional=both, window=40) for both in (True, False)),
    ATTENTION,
    *(replace(ATTENTION, positions=table) for table in ("sinusoidal", "learned")),
    *(replace(ATTENTION, mixer=mixer) for mixer in ("rnn", "conv")),
    replace(ATTENTION, causal=True),
    replace(ATTENTION, slice_size=4),
]


def runs_of(lengths):
    return to_device(_runs(offsets_of(lengths)), CPU)


def run_padded(encoder, x, lengths, window):
    windows = Windows.of(np.array(lengths), Windowing(window, 0.25))
    return run_encoder(encoder, x, to_device(windows.padded(2048), CPU))


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("config", ENCODERS, ids=str)
def test_padding_and_the_future_stay_out(config):
    encoder = build_encoder(config, 4).eval()
    x = torch.randn(2, 30, 4)
    alone = encoder(x[:1, :7], torch.tensor([7]))[0]
    torch.testing.assert_close(encoder(x, torch.tensor([7, 30]))[0, :7], alone)
    looks_back_only = (
        vars(config).get("causal") or vars(config).get("bidirectional") is False
    )
    longer = encoder(x, torch.tensor([30, 30]))[0, :7]
    assert torch.allclose(longer, alone, atol=1e-5) == bool(looks_back_only)


def test_the_recurrent_encoder_is_torchs_packed_bilstm():
    ours, theirs = (
        bilstm(4, 10),
        torch.nn.LSTM(4, 5, bidirectional=True),
    )
    for suffix, direction in zip(["", "_reverse"], ours.layers[0], strict=True):
        for name, weight in direction.named_parameters():
            getattr(theirs, name + suffix).data = weight.data
    rows = [torch.randn(n, 4) for n in (3, 1, 9)]
    packed, _ = theirs(torch.nn.utils.rnn.pack_sequence(rows, enforce_sorted=False))
    expected = torch.cat(torch.nn.utils.rnn.unpack_sequence(packed))
    torch.testing.assert_close(
        run_padded(ours, torch.cat(rows), [3, 1, 9], 9),
        expected,
    )


@pytest.mark.parametrize(
    "config",
    [
        replace(LSTM, hidden_size=16),
        replace(LSTM, hidden_size=21, bidirectional=False),
        replace(ATTENTION, hidden_size=32),
        replace(ATTENTION, hidden_size=32, n_heads=1),
        replace(LSTM, hidden_size=16, slice_size=8),
        replace(ATTENTION, hidden_size=32, slice_size=3),
        replace(CNN, hidden_size=21, kernel_size=2, positions="learned", window=40),
        replace(CNN, hidden_size=16, causal=True),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "lengths", [[1], [3, 1, 16, 17, 3, 40], [2, 4000, 41]], ids=str
)
def test_the_flat_kernels_are_torchs_padded_layers(config, lengths, monkeypatch):
    monkeypatch.setattr("skseq._neural.kernels._products._mkl_is_slow", lambda: True)
    encoder, lengths = build_encoder(replace(config, dropout=0), 5), np.array(lengths)
    assert config.has_flat_kernel
    windows = Windows.of(lengths, Windowing(40, 0.25))
    words = (3 * torch.randn(30, 5)).requires_grad_()
    word_ids = np.random.default_rng(0).integers(30, size=lengths.sum())
    mix = torch.randn(len(word_ids), encoder.width) / len(word_ids) ** 0.5
    flat, padded = (
        [x, *torch.autograd.grad((x * mix).sum(), [words, *encoder.parameters()])]
        for x in (
            run_encoder(encoder, words, to_device(windows.flat(word_ids, True), CPU)),
            run_padded(encoder, words[word_ids], lengths, 40),
        )
    )
    torch.testing.assert_close(flat, padded, atol=2e-5, rtol=1e-4)
    with predicting(n_threads=2), torch.inference_mode():
        chunks = to_device(windows.flat(word_ids, False), CPU)
        packed = run_encoder(encoder.eval(), words.detach(), chunks)
    torch.testing.assert_close(packed, padded[0], atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("window", [1, 8, 17, 64])
def test_windows_cover_each_position_once_with_context(window):
    lengths = np.array([0, 1, window, window + 1, 0, 3000, 5])

    def describe(x, sizes):
        assert sizes.max() <= window
        last = x[torch.arange(len(x)), sizes - 1]
        return torch.stack(torch.broadcast_tensors(x, x[:, :1], last[:, None]), dim=-1)

    places = torch.arange(lengths.sum())
    at, first, last = run_padded(describe, places, lengths, window).numpy().T
    start, stop = (
        np.repeat(e, lengths) for e in (offsets_of(lengths)[:-1], lengths.cumsum())
    )
    assert at.tolist() == list(range(lengths.sum()))
    assert ((start <= first) & (first <= np.maximum(at - window // 8, start))).all()
    assert ((np.minimum(at + window // 8, stop - 1) <= last) & (last < stop)).all()


@pytest.mark.parametrize(
    ("host", "is_sparse"), [("cpu", True), ("none", True), ("cpu", False)]
)
@pytest.mark.parametrize("lazy", [True, False])
def test_row_adam_is_sparse_adam_or_adam(host, is_sparse, lazy, monkeypatch):
    monkeypatch.setattr("skseq._neural.device._HOST", host)
    tables = [
        torch.nn.Embedding.from_pretrained(torch.ones(9, 5), False, sparse=kind)
        for kind in (is_sparse, lazy)
    ]
    reference = torch.optim.SparseAdam if lazy else torch.optim.Adam
    # Those two add epsilon at different scales.
    optimizers = (
        RowAdam([{"params": tables[0].parameters(), "lazy": lazy, "eps": 1e-12}], 0.1),
        reference(tables[1].parameters(), 0.1, eps=1e-12),
    )
    for ids, mix in zip(torch.randint(9, (20, 4)), torch.randn(20, 4, 5), strict=True):
        for table, optimizer in zip(tables, optimizers, strict=True):
            (table(ids) * mix).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(tables[0].weight, tables[1].weight)


def test_the_maximum_of_runs_is_torchs():
    x, lengths = torch.randn(30, 19, requires_grad=True), [0, 1, 9, 0, 20]
    mix = torch.randn(5, 19)
    ours = pool(x, runs_of(lengths), "max")
    theirs = torch.stack([p.amax(0) if len(p) else 0 * x[0] for p in x.split(lengths)])
    torch.testing.assert_close(
        *([y, torch.autograd.grad((y * mix).sum(), x)] for y in (ours, theirs))
    )


def test_dropout_keeps_the_mean():
    dropped = Dropout(0.3)(torch.ones(333, 301))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_dropout_decides_each_element_apart():
    torch.manual_seed(0)
    first, second = (Dropout(0.5)(torch.ones(2**18)) - 1 for _ in range(2))
    others = [second, *(first.roll(lag) for lag in [*range(1, 301), 2**16, 2**17])]
    # Five standard deviations.
    assert max((first * other).mean().abs() for other in others) < 5 / 2**9


@pytest.mark.parametrize("objective", ["path", "marginal", "softmax"])
def test_losses_and_their_gradients(objective):
    legal = np.array([[0, 0, -np.inf], [0, 0, 0], [0, 0, 0]])
    rules, crf = Chain(legal, legal[0], np.zeros(3)), objective != "softmax"
    transitions = torch.randn(3, 3, requires_grad=True)
    admitted = np.vstack([np.eye(3), [0, 1, 1], [1, 1, 1]]) > 0
    rows, offsets = np.int32([1, 2, 4, 0, 3, 1, 4]), np.array([0, 2, 3, 7])
    targets = Targets(
        offsets, rows, pad(np.where(admitted, 0, -np.inf)), np.array([1, 2, 0.5])
    )
    emissions = torch.randn(7, 3, requires_grad=True)

    def reference():
        scores = pad(emissions.detach().numpy())
        chain = rules.plus(transitions.detach().numpy())
        free = forward_backward(chain, scores, offsets)
        if objective == "path":
            clamped = forward_backward(chain, scores + targets.masks[rows], offsets)
            return targets.weights @ (free.log_z - clamped.log_z)
        probabilities = (
            free.marginals[:, :3] if crf else emissions.detach().softmax(1).numpy()
        )
        return -targets.token_weights @ np.log(
            (probabilities * admitted[rows]).sum(axis=1)
        )

    placed = DeviceTargets(rules, targets, CPU)
    loss = chain_loss(emissions, transitions, placed, np.arange(3), objective)
    assert loss.item() == pytest.approx(reference(), rel=1e-5)
    (3 * loss).backward()
    for tensor in [emissions, transitions][: 1 + crf]:
        for index in np.ndindex(tensor.shape):
            tensor.data[index] += 0.01
            above = reference()
            tensor.data[index] -= 0.02
            assert tensor.grad[index] == pytest.approx(
                3 * (above - reference()) / 0.02, abs=2e-3
            )
            tensor.data[index] += 0.01


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("in_kernel", [False, True])
def test_the_filters_are_torchs_convolution(in_kernel, size):
    filters = build_encoder(FiltersConfig(kernel_sizes=[size], n_filters=19), 4)
    filters.bias.data += 10  # so that the ReLU hides nothing
    words = torch.randn(70, 4, requires_grad=True)
    texts, mix = [[2], [0, 5, 5, 1, 3, 2, 4], [4, 4]], torch.randn(3, 19)
    word_ids, lengths = np.concatenate(texts), np.array([1, 7, 2])
    tables = [] if in_kernel else [neighbours(word_ids, lengths, size, len(words))]
    windows = to_device(FilterWindows(word_ids, None, tables), CPU)
    found = filters(words, windows, runs_of(lengths))
    weights = filters.taps()[0].permute(1, 2, 0)
    responses = (
        torch.conv1d(words[t].T, weights, filters.bias, padding=size // 2)[:, : len(t)]
        for t in texts
    )
    expected = torch.stack([response.amax(dim=1) for response in responses])
    torch.testing.assert_close(found, expected)
    inputs = [words, *filters.parameters()]
    torch.testing.assert_close(
        *(torch.autograd.grad((x * mix).sum(), inputs) for x in (found, expected))
    )


@pytest.mark.parametrize("kind", ["max", "mean", "attention", "last"])
def test_pooling_is_that_of_each_text_alone(kind):
    pooling = Pooling(SimpleNamespace(pooling=kind, encoder=LSTM, pooling_size=64), 4)
    ends = WindowEnds(
        torch.tensor([0, 1, 17]), torch.tensor([0, 16, 21]), runs_of([1] * 3)
    )
    texts = [torch.randn(n, 4) for n in (1, 16, 5)]
    alone = {
        "max": lambda x: x.amax(dim=0),
        "mean": lambda x: x.mean(dim=0),
        "attention": lambda x: pooling.score(x)[:, 0].softmax(dim=0) @ x,
        "last": lambda x: torch.cat([x[-1, :2], x[0, 2:]]),
    }[kind]
    torch.testing.assert_close(
        pooling(torch.cat(texts), runs_of([1, 16, 5]), ends),
        torch.stack(list(map(alone, texts))),
    )


@pytest.mark.parametrize("recur", [SRURecurrence.apply, recur])
def test_the_sru_is_its_formula(recur):
    torch.manual_seed(0)
    terms, lengths = (
        torch.randn(3, 9, 4, 6, requires_grad=True),
        torch.tensor([9, 1, 4]),
    )
    expected = torch.zeros(3, 9, 6)
    for b, length in enumerate(lengths.tolist()):
        for own, steps in (slice(3), range(length)), (slice(3, 6), range(length)[::-1]):
            c = 0
            for t in steps:
                forget, reset, new, skip = terms[b, t, :, own]
                c = forget.sigmoid() * c + (1 - forget.sigmoid()) * new
                expected[b, t, own] = reset.sigmoid() * c + (1 - reset.sigmoid()) * skip
    real, mix = (torch.arange(9) < lengths[:, None])[..., None], torch.randn(3, 9, 6)
    found = recur(terms, lengths, 3) * real
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad((x * mix).sum(), terms) for x in (found, expected))
    )
