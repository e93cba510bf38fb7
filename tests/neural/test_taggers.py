"""What needs a look inside a neural tagger: its network, inputs and checkpoints."""

import pickle
import signal

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone

import skseq
from skseq._chain import Chain, Targets, pad
from skseq._data import (
    check_sentences,
)
from skseq._neural.tasks import tagging
from skseq.features import Gazetteer
from skseq.taggers import (
    AttentionTagger,
    BertCRFTagger,
    BiLSTMCRFTagger,
    CNNTagger,
)
from tests.helpers.corpora import DRINKS
from tests.helpers.devices import DEVICES, OneDevice
from tests.helpers.networks import input_states, training_config
from tests.helpers.processes import run_forked
from tests.helpers.taggers import QUICK, marginals


def test_a_killed_fit_resumes_to_the_same_model(train, test, tmp_path):
    tagger = BiLSTMCRFTagger(**QUICK | {"max_epochs": 5}, n_threads=1)
    unbroken = clone(tagger).fit(*train)
    tagger.set_params(checkpoint_dir=tmp_path / "folder")
    (tmp_path / "job").write_bytes(pickle.dumps((tagger, train)))
    code = """
import os, pickle, signal
from skseq._utils import History
notes = iter(range(2))
History.append = lambda *_: next(notes) and os.kill(os.getpid(), signal.SIGTERM)
tagger, data = pickle.load(open("job", "rb"))
tagger.fit(*data)
"""
    assert run_forked(code, tmp_path) == -signal.SIGTERM
    (left,) = tagger.checkpoint_dir.iterdir()
    clone(tagger).fit(*test)  # other data neither uses nor removes it
    state = torch.load(left)
    state["run"][1][0] = (123.0, None)
    torch.save(state, left)
    tagger.fit(*train)
    assert tagger.history_[0]["loss"] == 123
    assert tagger.history_[1:] == unbroken.history_[1:]
    assert_allclose(marginals(tagger, test[0]), marginals(unbroken, test[0]), atol=1e-6)
    assert not left.exists()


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
def test_no_tensor_is_left_on_the_cpu(tagger, vector_file, monkeypatch):
    X = [[{"word": word, "n": 0.5} for word in ["Ada", "in", "Oslo"]]]
    model = (
        clone(tagger)
        .set_params(embeddings=vector_file)
        .fit(X, [["B-X", "O", None]])
        .model_
    )
    rules = Chain(np.zeros((3, 3)), *np.zeros((2, 3)))
    targets = Targets(
        np.array([0, 3]), np.int32([0, 1, 0]), pad(np.zeros((3, 3))), np.ones(1)
    )
    monkeypatch.setattr(tagging, "resolve_device", lambda _: torch.device("meta"))
    data = check_sentences(X), targets, rules
    task = tagging.TaggingTask(model, training_config(tagger), *data, "marginal", None)
    network = task.build_network().to("meta")
    with OneDevice():
        assert task.loss(network, np.arange(1)).is_meta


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
        pieces = tagger.model_.vocabulary.encode(check_sentences(X))
        assert np.diff(pieces.starts).min() == 1
        assert marginals(tagger, X).shape == (8, 7)

    def test_the_encoder_sees_what_transformers_would(self, tiny_bert, train):
        from transformers import AutoModel, AutoTokenizer

        tagger = BertCRFTagger(
            model_name=tiny_bert, max_epochs=1, n_fine_tune_layers=0
        ).fit(*train)
        X = [["Ada", "visited", "New-York", "."], ["Oslo"]]
        ours = input_states(tagger, X)[:, : -tagger.extra_dim]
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


@pytest.mark.parametrize("device", DEVICES)
def test_a_small_batch_leaves_a_taggers_network_alone(device, train, test, tmp_path):
    options = {
        "embedding_dim": 16,
        "hidden_size": 16,
        "max_epochs": 3,
        "random_state": 0,
    }
    tagger = BiLSTMCRFTagger(**options, warm_start=True, device=device).fit(*train)
    skseq.save(tagger, tmp_path / "model")
    warm = skseq.load(tmp_path / "model").fit(*DRINKS, X_val=test[0], y_val=test[1])
    assert warm.predict(DRINKS[0])[0] == DRINKS[1][0]
    assert warm.history_[-1]["val_score"] == pytest.approx(warm.score(*test))
    assert warm.score(*test) >= tagger.score(*test) - 0.01
    for name, weight in tagger.model_.weights.items():
        assert name.startswith("head.") or np.array_equal(
            warm.model_.weights[name], weight
        )
    assert warm.fit(*train).n_iter_ == options["max_epochs"]
