"""The neural taggers beyond the common contract."""

import pickle
import signal
import subprocess
import sys
from itertools import chain

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import skseq
from skseq._chain import Chain, Targets, forward_backward, pad
from skseq._data import Lineage, check_sentences, choose_holdout
from skseq._data._holdout import _near_copies
from skseq._inputs import TRANSFORMER, Windowing
from skseq._neural import PlacedTargets, TaggerNetwork
from skseq._neural._dropout import Dropout
from skseq._neural._encoders import Recurrent, build_encoder
from skseq._neural._heads import ChainHead
from skseq._neural._pooling import Runs
from skseq._neural._row_adam import RowAdam
from skseq._neural._windows import run_in_windows, run_on_words
from skseq._utils import offsets_of
from skseq.datasets import make_ner
from skseq.features import Gazetteer
from skseq.spans import convert_scheme
from skseq.taggers import (
    AttentionTagger,
    BertCRFTagger,
    BiLSTMCRFTagger,
    CNNTagger,
    CRFTagger,
)

SMALL = {"hidden_size": 16, "embedding_dim": 16, "char_features": 16, "random_state": 0}
SMALL |= {"linear_weight": 0}
QUICK = SMALL | {"max_epochs": 3, "learning_rate": 0.02, "device": "cpu"}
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


def marginals(tagger, X):
    return np.vstack(tagger.predict_proba(X))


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
    kinds = np.random.default_rng(0).integers(30, size=lengths.sum())
    mix = torch.randn(len(kinds), encoder.width) / len(kinds) ** 0.5
    flat, padded = (
        [x, *torch.autograd.grad((x * mix).sum(), [words, *encoder.parameters()])]
        for x in (
            run_on_words(encoder, words, kinds, lengths, Windowing(40, 0.25)),
            run_in_windows(encoder, words[kinds], lengths, Windowing(40, 0.25)),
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
        chances = (
            free.marginals[:, :3] if crf else emissions.detach().softmax(1).numpy()
        )
        return -targets.token_weights @ np.log((chances * admitted[rows]).sum(axis=1))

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


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        *(
            (BiLSTMCRFTagger, {name: value})
            for name, values in {
                "cell": ["gru", "rnn"], "n_layers": [2], "bidirectional": [False],
                "char_encoder": ["lstm", None], "char_dim": [8], "bigrams": [True],
                "layer_norm": [False], "input_dropout": [0], "word_dropout": [0], "dropout": [0],
                "crf": [False], "objective": ["marginal"], "dense_size": [8], "extra_dim": [4],
                "window": [4], "batch_size": [8], "linear_weight": [0.5], "weight_decay": [0],
                "optimizer": ["adam", "rmsprop", "sgd"],
                "warmup": [0], "max_grad_norm": [0.01], "l1": [1e-3], "l2": [1e-3],
                "random_state": [1],
            }.items()
            for value in values
        ),
        *((CNNTagger, c) for c in [{"causal": True}, {"kernel_size": 2}, {"max_dilation": 1}]),
        *((AttentionTagger, {"positions": p}) for p in ["learned", "sinusoidal"]),
        (AttentionTagger, {"n_heads": 2}),
    ],
    ids=str,
)  # fmt: skip
def test_each_option_has_an_effect_and_is_saved(kind, change, train, test, tmp_path):
    tagger = kind(**QUICK | change).fit(*train)
    assert tagger.history_[-1]["loss"] < tagger.history_[0]["loss"]
    assert not np.array_equal(
        marginals(tagger, test[0]), marginals(kind(**QUICK).fit(*train), test[0])
    )
    predicted = list(tagger.predict(test[0]))
    assert convert_scheme(predicted, "IOB2") == predicted
    skseq.save(tagger, tmp_path / "model")
    assert_allclose(
        marginals(skseq.load(tmp_path / "model"), test[0]), marginals(tagger, test[0])
    )


def test_the_linear_path_is_a_geometric_mean_with_the_crf(train):
    X = [["Zed", "May", "Zork"]]
    blended, network, linear = (
        {tuple(tags): p for tags, p in tagger.fit(*train).predict_nbest(X, 10**6)[0]}
        for tagger in (
            BiLSTMCRFTagger(**QUICK | {"linear_weight": 0.25}),
            BiLSTMCRFTagger(**QUICK),
            CRFTagger(),
        )
    )
    expected = np.array(
        [network[tags] ** 0.75 * linear[tags] ** 0.25 for tags in blended]
    )
    assert_allclose(list(blended.values()), expected / expected.sum(), atol=1e-4)


def test_marginal_decoding_gives_the_best_legal_expectation(train, test):
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 15}, decoding="marginal").fit(
        *train
    )
    X = np.random.default_rng(0).choice(list(chain(*test[0])), (200, 3)).tolist()
    column = {label: c for c, label in enumerate(tagger.classes_)}
    outputs = tagger.predict(X), tagger.predict_proba(X), tagger.predict_nbest(X, 1000)
    for predicted, chances, ranked in zip(*outputs, strict=True):
        gains = {
            tuple(t): chances[range(3), list(map(column.get, t))].sum()
            for t, _ in ranked
        }
        assert gains[tuple(predicted)] == pytest.approx(max(gains.values()), abs=1e-5)
    assert list(outputs[0]) != [ranked[0][0] for ranked in outputs[2]]
    assert tagger.predict(X[:1], [[None, "I-ORG", None]])[0][:2] == ["B-ORG", "I-ORG"]


def test_an_entity_across_a_windows_edge_comes_back_once():
    X, y = make_ner(300, random_state=0)
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 8}, window=16).fit(X, y)
    sentence = ["Ada", "works", "at", "Bank", "of", "Paris", "."] * 24
    spans = [
        span[:3] for span in tagger.predict_spans([sentence])[0] if span.label != "PER"
    ]
    assert spans == [(start, start + 3, "ORG") for start in range(3, len(sentence), 7)]


def test_the_holdout_keeps_families_together_and_labels_in_training():
    rng = np.random.default_rng(0)
    originals = rng.integers(3000, size=(200, 12))
    family = rng.permutation(np.repeat(np.arange(200), rng.integers(1, 5, 200)))
    words = originals[family]
    words[::2, 5] = rng.integers(3000, size=len(words[::2]))  # as a synonym would
    labels = np.zeros_like(words)
    labels[:, 0] = np.where(family < 100, family + 1, 0)
    offsets = offsets_of([12] * len(words))
    lineage = Lineage.of(words)
    held, rest = choose_holdout(
        words.ravel(), offsets, labels.ravel(), offsets, lineage
    )
    assert sorted([*held, *rest]) == list(range(len(words)))
    assert 0.08 * len(words) < len(held) <= 0.1 * len(words)
    assert not set(family[held]) & set(np.delete(family, held))
    assert set(np.delete(labels, held, axis=0).flat) == set(labels.flat)
    few = offsets[:51]
    assert not len(
        choose_holdout(
            words[:50].ravel(), few, labels[:50].ravel(), few, Lineage.of(words[:50])
        )[0]
    )


def test_near_copies_are_all_that_share_enough():
    present = np.random.default_rng(0).random((300, 14)) < np.linspace(0.05, 0.8, 14)
    shared, sizes = present @ present.T.astype(int), present.sum(axis=1)
    expected = np.argwhere(
        (shared >= 0.6 * (sizes + sizes[:, None] - shared)) & (shared > 0)
    )
    found = _near_copies(sparse.csr_array(present.astype(np.int32)), np.arange(300))
    assert sorted(found.T.tolist()) == expected.tolist()


def test_early_stopping_restores_the_best_epoch(train, test):
    noisy = [["B-PER"] * len(row) for row in test[1]]
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 40}, patience=2)
    scores = [
        h["val_score"] for h in tagger.fit(*train, X_val=test[0], y_val=noisy).history_
    ]
    assert len(scores) == np.argmax(scores) + 3 < 40
    assert tagger.score(test[0], noisy) == max(scores)
    tagger.set_params(early_stopping=False, max_epochs=6).fit(
        *train, X_val=test[0], y_val=noisy
    )
    assert tagger.n_iter_ == 6


def test_small_data_is_held_out_only_on_request():
    data = make_ner(400, random_state=0)
    assert "val_score" not in BiLSTMCRFTagger(**QUICK).fit(*data).history_[-1]
    assert (
        BiLSTMCRFTagger(**QUICK, early_stopping=True)
        .fit(*data)
        .history_[-1]["val_score"]
        > 0.3
    )


def test_a_killed_fit_resumes_to_the_same_model(train, test, tmp_path):
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 5}, n_threads=1)
    unbroken = clone(tagger).fit(*train)
    tagger.set_params(checkpoint_dir=tmp_path / "folder")
    (tmp_path / "job").write_bytes(pickle.dumps((tagger, train)))
    code = """
import os, pickle, signal
from skseq.taggers._progress import Progress
notes = iter(range(2))
Progress.note = lambda *_: next(notes) and os.kill(os.getpid(), signal.SIGTERM)
tagger, data = pickle.load(open("job", "rb"))
tagger.fit(*data)
"""
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode
        == -signal.SIGTERM
    )
    (left,) = tagger.checkpoint_dir.iterdir()
    clone(tagger).fit(*test)  # other data neither uses nor removes it
    state = torch.load(left)
    state["history"][0] = (123.0, None)
    torch.save(state, left)
    tagger.fit(*train)
    assert tagger.history_[0]["loss"] == 123
    assert tagger.history_[1:] == unbroken.history_[1:]
    assert_allclose(marginals(tagger, test[0]), marginals(unbroken, test[0]), atol=1e-6)
    assert not left.exists()


def test_fine_tuning_starts_from_what_was_learned(train, test):
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 20}, warm_start="fine_tune").fit(
        *train
    )
    before = list(tagger.predict(test[0]))
    X, y = [["we", "drank", "Früh", "."]] * 20, [["O", "O", "B-DRINK", "O"]] * 20
    tagger.set_params(learning_rate=1e-9, max_epochs=1).fit(X, y)
    after = tagger.predict(
        test[0], [[set(chain(*train[1]))] * len(row) for row in test[0]]
    )
    assert list(after) == before
    tagger.set_params(learning_rate=0.02, max_epochs=10).fit(X + train[0], y + train[1])
    assert tagger.predict(X[:1])[0] == y[0]


def test_a_loss_that_turns_nan_is_an_error(train):
    tagger = CNNTagger(
        **QUICK | {"learning_rate": 1e30}, optimizer="sgd", max_grad_norm=None
    )
    with pytest.raises(ValueError, match="NaN.*learning_rate"):
        tagger.fit(*train)
    assert not hasattr(tagger, "model_")


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_missing_device(train, device):
    with pytest.raises(ValueError, match="device"):
        BiLSTMCRFTagger(device=device).fit(*train)


class OneDevice(TorchFunctionMode):
    """Fails any operation whose tensors are on different devices, as CUDA would."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        tensors = [
            t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t) and t.ndim
        ]
        assert len({t.device for t in tensors}) <= 1, function
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    "tagger",
    [
        BiLSTMCRFTagger(**QUICK, char_encoder="lstm", bigrams=True, dense_size=4),
        CNNTagger(**QUICK, crf=False),
        *(
            AttentionTagger(**QUICK, positions=p)
            for p in ["relative", "sinusoidal", "learned"]
        ),
    ],
    ids=str,
)
def test_no_tensor_is_left_on_the_cpu(tagger, vector_file):
    X = [[{"word": word, "n": 0.5} for word in ["Ada", "in", "Oslo"]]]
    model = (
        clone(tagger)
        .set_params(embeddings=vector_file)
        .fit(X, [["B-X", "O", None]])
        .model_
    )
    rules = Chain(np.zeros((2, 2)), *np.zeros((2, 2)))
    network = TaggerNetwork(model.reader, model.design, rules).to("meta")
    targets = Targets(
        np.array([0, 3]), np.int32([0, 1, 0]), pad(np.zeros((2, 2))), np.ones(1)
    )
    with OneDevice():
        data = model.reader.read(check_sentences(X))
        assert network.objective(data, targets, "marginal")(np.arange(1)).is_meta


@pytest.mark.cuda
@pytest.mark.parametrize("kind", [BiLSTMCRFTagger, CNNTagger, AttentionTagger])
def test_cuda_agrees_with_the_cpu(kind, train, test):
    tagger = kind(**QUICK | {"device": "cuda", "max_epochs": 20}).fit(*train)
    on_gpu = marginals(tagger, test[0])
    assert_allclose(
        marginals(tagger.set_params(device="cpu"), test[0]), on_gpu, atol=1e-4
    )
    assert tagger.score(*test) == pytest.approx(
        clone(tagger).fit(*train).score(*test), abs=0.1
    )


class TestBert:
    def test_every_token_gets_its_tag(self, tiny_bert, train):
        tagger = BertCRFTagger(model_name=tiny_bert, max_epochs=1).fit(*train)
        X = [
            [
                "",
                "\u200b",
                "unbelievably" * 5,
                "a b",
                "[SEP]",
                "北京",
                "x," * 300,
                "end",
            ]
        ]
        pieces = tagger.model_.reader.read(check_sentences(X))
        assert np.diff(pieces.starts).min() == 1
        assert marginals(tagger, X).shape == (8, 7)

    def test_the_encoder_sees_what_transformers_would(self, tiny_bert, train):
        from transformers import AutoModel, AutoTokenizer

        tagger = BertCRFTagger(
            model_name=tiny_bert, max_epochs=1, n_fine_tune_layers=0
        ).fit(*train)
        X = [["Ada", "visited", "New-York", "."], ["Oslo"]]
        network = tagger.model_.on(torch.device("cpu"))
        data = network.inputs.place(tagger.model_.reader.read(check_sentences(X)))
        ours = network.inputs(data, np.arange(5), np.array([4, 1]))[
            :, : -tagger.extra_dim
        ]
        batch = AutoTokenizer.from_pretrained(tiny_bert)(
            X, is_split_into_words=True, padding=True, return_tensors="pt"
        )
        states = AutoModel.from_pretrained(tiny_bert)(**batch).last_hidden_state
        firsts = [
            (s, batch.word_ids(s).index(w)) for s in (0, 1) for w in range(len(X[s]))
        ]
        torch.testing.assert_close(
            ours, torch.stack([states[place] for place in firsts])
        )

    def test_only_the_top_layers_are_tuned(self, tiny_bert, train):
        frozen, tuned = (
            BertCRFTagger(model_name=tiny_bert, max_epochs=1, n_fine_tune_layers=n).fit(
                *train
            )
            for n in (0, 1)
        )
        changed = {
            name.split(".")[4]
            for name, weight in tuned.model_.weights.items()
            if "pretrained" in name
            and not np.array_equal(weight, frozen.model_.weights[name])
        }
        assert changed == {"1"}

    def test_columns_and_loading_without_the_source(self, tiny_bert, tmp_path):
        source = tmp_path / "link"
        source.symlink_to(tiny_bert)
        X = [[f"x{n}"] for n in range(100)]
        y = [["B-X" if n % 3 else "O"] for n in range(100)]
        X = Gazetteer([f"x{n}" for n in range(100) if n % 3]).fit_transform(X)
        tagger = BertCRFTagger(model_name=source, learning_rate=0.03, random_state=0)
        skseq.save(tagger.fit(X[:60], y[:60]), tmp_path / "model")
        source.unlink()
        assert skseq.load(tmp_path / "model").score(X[60:], y[60:]) == 1
