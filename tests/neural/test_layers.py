"""Layers, kernels and losses, each against torch or a plain version."""

import numpy as np
import pytest
import torch

from skseq._chain import Chain, Targets, forward_backward, pad
from skseq._inputs import TRANSFORMER, Windowing
from skseq._neural import PlacedTargets
from skseq._neural._dropout import Dropout
from skseq._neural._encoders import Recurrent, build_encoder
from skseq._neural._filters import _BestWindows, window_sums
from skseq._neural._heads import ChainHead
from skseq._neural._pooling import Pooling, Runs
from skseq._neural._row_adam import RowAdam
from skseq._neural._sru import _Recurrence, recur_by_doubling
from skseq._neural._windows import run_in_windows, run_on_words
from skseq._utils import offsets_of

ENCODERS = [
    {"kind": "recurrent", "cell": cell, "n_layers": 2, "bidirectional": both}
    for cell, both in [("lstm", True), ("gru", True), ("rnn", False)]
]
ENCODERS += [
    {
        "kind": "convolutional",
        "n_layers": 3,
        "kernel_size": k,
        "max_dilation": 2,
        "causal": causal,
    }
    for k, causal in [(3, False), (2, False), (3, True)]
]
ENCODERS += [
    {
        "kind": "transformer",
        "n_layers": 2,
        "n_heads": 2,
        "positions": positions,
        "window": 40,
        **TRANSFORMER,
    }
    for positions in ["relative", "sinusoidal", "learned"]
]
ENCODERS += [
    {"kind": "sru", "n_layers": 2, "bidirectional": both, "window": 40}
    for both in (True, False)
]
ENCODERS += [ENCODERS[0] | {"slice_size": 3}]
ENCODERS += [
    ENCODERS[6] | change
    for change in [
        {"mixer": "rnn"},
        {"mixer": "conv"},
        {"causal": True},
        {"slice_size": 4},
    ]
]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("options", ENCODERS, ids=str)
def test_padding_and_the_future_stay_out(options):
    encoder = build_encoder(4, hidden_size=8, dropout=0.5, **options).eval()
    x = torch.randn(2, 30, 4)
    alone = encoder(x[:1, :7], torch.tensor([7]))[0]
    torch.testing.assert_close(encoder(x, torch.tensor([7, 30]))[0, :7], alone)
    looks_back_only = options.get("causal") or options.get("bidirectional") is False
    longer = encoder(x, torch.tensor([30, 30]))[0, :7]
    assert torch.allclose(longer, alone, atol=1e-5) == bool(looks_back_only)


def test_the_recurrent_encoder_is_torchs_packed_bilstm():
    ours, theirs = (
        Recurrent(4, "lstm", 5, 1, True, 0),
        torch.nn.LSTM(4, 5, bidirectional=True),
    )
    for suffix, direction in zip(["", "_reverse"], ours.layers[0], strict=True):
        for name, weight in direction.named_parameters():
            getattr(theirs, name + suffix).data = weight.data
    rows = [torch.randn(n, 4) for n in (3, 1, 9)]
    packed, _ = theirs(torch.nn.utils.rnn.pack_sequence(rows, enforce_sorted=False))
    expected = torch.cat(torch.nn.utils.rnn.unpack_sequence(packed))
    torch.testing.assert_close(
        run_in_windows(ours, torch.cat(rows), np.array([3, 1, 9]), Windowing(9, 0.25)),
        expected,
    )


@pytest.mark.parametrize(
    "options",
    [
        ENCODERS[0] | {"hidden_size": 16},
        ENCODERS[0] | {"hidden_size": 21, "bidirectional": False},
        ENCODERS[6] | {"hidden_size": 32},
        ENCODERS[6] | {"hidden_size": 32, "n_heads": 1},
        ENCODERS[0] | {"hidden_size": 16, "slice_size": 8},
        ENCODERS[6] | {"hidden_size": 32, "slice_size": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "lengths", [[1], [3, 1, 16, 17, 3, 40], [2, 4000, 41]], ids=str
)
def test_the_flat_kernels_are_torchs_padded_layers(options, lengths):
    encoder, lengths = build_encoder(5, dropout=0, **options), np.array(lengths)
    assert encoder.reads_words
    words = (3 * torch.randn(30, 5)).requires_grad_()
    word_ids = np.random.default_rng(0).integers(30, size=lengths.sum())
    mix = torch.randn(len(word_ids), encoder.width) / len(word_ids) ** 0.5
    flat, padded = (
        [x, *torch.autograd.grad((x * mix).sum(), [words, *encoder.parameters()])]
        for x in (
            run_on_words(encoder, words, word_ids, lengths, Windowing(40, 0.25)),
            run_in_windows(encoder, words[word_ids], lengths, Windowing(40, 0.25)),
        )
    )
    torch.testing.assert_close(flat, padded, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("window", [1, 8, 17, 64])
def test_windows_cover_each_position_once_with_context(window):
    lengths = np.array([0, 1, window, window + 1, 0, 3000, 5])

    def describe(x, sizes):
        assert sizes.max() <= window
        last = x[torch.arange(len(x)), sizes - 1]
        return torch.stack(torch.broadcast_tensors(x, x[:, :1], last[:, None]), dim=-1)

    places, windowing = torch.arange(lengths.sum()), Windowing(window, 0.25)
    at, first, last = run_in_windows(describe, places, lengths, windowing).numpy().T
    start, stop = (
        np.repeat(e, lengths) for e in (offsets_of(lengths)[:-1], lengths.cumsum())
    )
    assert at.tolist() == list(range(lengths.sum()))
    assert ((start <= first) & (first <= np.maximum(at - window // 8, start))).all()
    assert ((np.minimum(at + window // 8, stop - 1) <= last) & (last < stop)).all()


@pytest.mark.parametrize(
    ("host", "is_sparse"), [("cpu", True), ("none", True), ("cpu", False)]
)
def test_row_adam_is_sparse_adam(host, is_sparse, monkeypatch):
    monkeypatch.setattr("skseq._neural._device._HOST", host)
    tables = [
        torch.nn.Embedding.from_pretrained(torch.ones(9, 5), False, sparse=kind)
        for kind in (is_sparse, True)
    ]
    optimizers = (
        RowAdam(tables[0].parameters(), 0.1),
        torch.optim.SparseAdam(tables[1].parameters(), 0.1),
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
    ours = Runs(np.array(lengths)).pool(x, "max")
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


@pytest.mark.parametrize(
    ("crf", "objective"), [(True, "path"), (True, "marginal"), (False, "path")]
)
def test_losses_and_their_gradients(crf, objective):
    legal = np.array([[0, 0, -np.inf], [0, 0, 0], [0, 0, 0]])
    head = ChainHead(1, Chain(legal, legal[0], np.zeros(3)), crf, None, 0)
    head.transitions.data = torch.randn(3, 3) * crf
    admitted = np.vstack([np.eye(3), [0, 1, 1], [1, 1, 1]]) > 0
    rows, offsets = np.int32([1, 2, 4, 0, 3, 1, 4]), np.array([0, 2, 3, 7])
    targets = Targets(
        offsets, rows, pad(np.where(admitted, 0, -np.inf)), np.array([1, 2, 0.5])
    )
    emissions = torch.randn(7, 3, requires_grad=True)

    def reference():
        scores = pad(emissions.detach().numpy())
        free = forward_backward(head.chain(), scores, offsets)
        if crf and objective == "path":
            clamped = forward_backward(
                head.chain(), scores + targets.masks[rows], offsets
            )
            return targets.weights @ (free.log_z - clamped.log_z)
        probabilities = (
            free.marginals[:, :3] if crf else emissions.detach().softmax(1).numpy()
        )
        return -targets.token_weights @ np.log(
            (probabilities * admitted[rows]).sum(axis=1)
        )

    placed = PlacedTargets(head.rules, targets, emissions)
    loss = head.loss(emissions, placed, np.arange(3), objective)
    assert loss.item() == pytest.approx(reference(), rel=1e-5)
    (3 * loss).backward()
    for tensor in [emissions, head.transitions][: 1 + crf]:
        for index in np.ndindex(tensor.shape):
            tensor.data[index] += 0.01
            above = reference()
            tensor.data[index] -= 0.02
            assert tensor.grad[index] == pytest.approx(
                3 * (above - reference()) / 0.02, abs=2e-3
            )
            tensor.data[index] += 0.01


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize(
    "best",
    [
        lambda x, taps, word_ids, sizes: Runs(sizes).pool(
            window_sums(x, [taps], word_ids, sizes), "max"
        ),
        _BestWindows.apply,
    ],
)
def test_the_filters_are_torchs_convolution(best, size):
    torch.manual_seed(0)
    words, weights = (
        torch.randn(70, 4, requires_grad=True),
        torch.randn(19, 4, size, requires_grad=True),
    )
    texts, mix = [[2], [0, 5, 5, 1, 3, 2, 4], [4, 4]], torch.randn(3, 19)
    found = best(
        words, weights.permute(2, 0, 1), np.concatenate(texts), np.array([1, 7, 2])
    )
    expected = torch.stack(
        [
            torch.conv1d(words[t].T, weights, padding=size // 2)[:, : len(t)].amax(
                dim=1
            )
            for t in texts
        ]
    )
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(
            torch.autograd.grad((x * mix).sum(), [words, weights])
            for x in (found, expected)
        )
    )


@pytest.mark.parametrize("kind", ["max", "mean", "attention", "last"])
def test_pooling_is_that_of_each_text_alone(kind):
    pooling = Pooling(4, kind, Windowing(16, 0.25), 2, 64)
    texts = [torch.randn(n, 4) for n in (1, 16, 5)]
    alone = {
        "max": lambda x: x.amax(dim=0),
        "mean": lambda x: x.mean(dim=0),
        "attention": lambda x: pooling.score(x)[:, 0].softmax(dim=0) @ x,
        "last": lambda x: torch.cat([x[-1, :2], x[0, 2:]]),
    }[kind]
    torch.testing.assert_close(
        pooling(torch.cat(texts), Runs(np.array([1, 16, 5]))),
        torch.stack(list(map(alone, texts))),
    )


@pytest.mark.parametrize(
    "recur", [_Recurrence.apply, lambda *inputs: recur_by_doubling(*inputs, 9)]
)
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
