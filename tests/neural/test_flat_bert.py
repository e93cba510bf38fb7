"""BERT's layers without padding, against transformers' own."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline

import skseq
from skseq._data import check_sentences
from skseq._neural.inputs import Samples
from skseq._neural.kernels import _bert, flat_attention
from skseq._neural.layers import _flat_bert
from skseq.classifiers import BertClassifier
from skseq.taggers import BertCRFTagger
from skseq.text import SpanExtractor
from tests.neural.test_encoder_families import (
    FAMILIES,
    FROZEN,
    save_encoder,
    text,
    words,
)
from tests.neural.test_packed import needs_tiles

NO_DROPOUT = dict.fromkeys(
    ["attention_dropout", "attention_probs_dropout_prob", "dropout", "hidden_dropout_prob"], 0.0
)  # fmt: skip
TEXTS = [text(n, n) for n in (1, 3, 17, 38, 100, 5)]
SENTENCES = [[*words(n, n), "livesin", "<pad>"] for n in (0, 3, 17, 90)]


def encoder(folder, family, **options):
    make_tokenizer, own, _ = FAMILIES[family]
    options = own | NO_DROPOUT | {"hidden_size": 32, "initializer_range": 0.2} | options
    return save_encoder(folder, family, make_tokenizer(), options)


def classifier(folder, **options):
    model = BertClassifier(**FROZEN | options, model_name=folder, linear_weight=0)
    X = list(zip(TEXTS, TEXTS[::-1], strict=True)) if model.pairs else TEXTS
    return model.fit(X, [0, 1] * 3), X


def tagger(folder, **options):
    y = [["xy"[i % 2] for i in range(len(row))] for row in SENTENCES]
    return BertCRFTagger(**FROZEN | options, model_name=folder).fit(
        SENTENCES, y
    ), SENTENCES


def probabilities(model, X):
    return np.vstack(model.predict_proba(X))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return encoder(tmp_path_factory.mktemp("bert"), "bert")


@pytest.mark.parametrize(
    "family", ["bert", "distilbert", "electra", "roberta", "xlm-roberta"]
)
def test_predictions_are_transformers(family, tmp_path):
    encoder(tmp_path, family)
    for model, X in classifier(tmp_path, pairs=True), tagger(tmp_path):
        inputs, found = model.model_.network("cpu").inputs, probabilities(model, X)
        assert inputs.flat is not None
        inputs.flat = None
        assert_allclose(found, probabilities(model, X), atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"hidden_act": "relu"}, {"is_decoder": True}], ids=str
)
def test_other_layers_are_left_to_transformers(options, tmp_path):
    model, X = classifier(encoder(tmp_path, "bert", **options))
    assert model.model_.network("cpu").inputs.flat is None
    exact = probabilities(model, X)
    assert_array_equal(probabilities(model.set_params(precision="int8"), X), exact)


@pytest.mark.parametrize(
    ("family", "rounds_rows"), [("bert", True), ("distilbert", False)]
)
@pytest.mark.parametrize("n_tuned", [None, 1])
def test_gradients_are_transformers(
    family, rounds_rows, n_tuned, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "skseq._neural.kernels._products._mkl_is_slow", lambda: rounds_rows
    )
    model = classifier(encoder(tmp_path, family))[0].model_
    network = model.initialize(model.build()).train()
    network.inputs.freeze(n_tuned)
    network.inputs.use_sparse_gradients()
    tokens = check_sentences([[row] for row in TEXTS * 2])
    samples = Samples.of(model.vocabulary, tokens, sparse.csr_array((len(tokens), 0)))
    weights = [
        w
        for n, w in network.inputs.named_parameters()
        if w.requires_grad and "pool" not in n
    ]

    def gradients():
        x = network.inputs(network.collate(samples).inputs)
        mix = torch.randn(x.shape, generator=torch.Generator().manual_seed(0))
        return [
            x,
            *(g.to_dense() for g in torch.autograd.grad((x * mix).sum(), weights)),
        ]

    first, again = gradients(), gradients()  # the second reads what frozen layers kept
    network.inputs.flat = None
    expected = gradients()
    torch.testing.assert_close([first, again], [expected] * 2, atol=2e-3, rtol=1e-4)


@pytest.mark.parametrize("n_tuned", [None, 1])
def test_fine_tuning_in_bfloat16(bert, n_tuned, monkeypatch):
    options = {"n_fine_tune_layers": n_tuned, "max_epochs": 2}
    exact, _ = tagger(bert, mixed_precision=False, **options)
    monkeypatch.setattr("skseq._neural.trainer.has_fast_bfloat16", lambda _: True)
    rounded, _ = tagger(bert, **options)
    losses = [[epoch["loss"] for epoch in m.history_] for m in (exact, rounded)]
    assert losses[0] != losses[1]
    assert_allclose(*losses, rtol=0.02)


def test_threads_that_share_a_text_may_come_late_or_leave(bert, monkeypatch):
    model, X = classifier(bert, n_threads=1)
    expected = model.transform(X[:3])
    assert_array_equal(model.set_params(n_threads=7).transform(X[:3]), expected)
    monkeypatch.setattr(_bert, "run_on_torch_threads", lambda calls: calls[0]())
    assert_array_equal(model.transform(X[:3]), expected)


def test_frozen_layers_run_once_unless_there_is_no_room(bert, monkeypatch):
    calls, embed = [], _flat_bert.FlatBert._embed

    def counted(self, chunk):
        calls.append(len(chunk.is_real))
        return embed(self, chunk)

    def fit(n_epochs):
        calls.clear()
        return tagger(bert, max_epochs=n_epochs, n_fine_tune_layers=1)[0], sum(calls)

    monkeypatch.setattr(_flat_bert.FlatBert, "_embed", counted)
    (_, once), (kept, n_kept) = fit(1), fit(3)
    monkeypatch.setattr(_flat_bert, "_MAX_FROZEN_STATES", 0)
    repeated, n_repeated = fit(3)
    assert (n_kept, n_repeated) == (once, 3 * once)
    assert_allclose(*(probabilities(m, SENTENCES) for m in (kept, repeated)), atol=1e-6)


def test_attention_drops_weights_and_has_their_gradients():
    lengths, n = torch.tensor([16] * 40), 640
    terms = torch.randn(n, 48, generator=torch.Generator().manual_seed(0))
    terms[:, 32:] = torch.eye(16).repeat(40, 1)  # so that the output is the weights
    terms.requires_grad_()
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        found, mix = (
            flat_attention(terms, 1, torch.arange(n), lengths, 0.25),
            torch.randn(n, 16),
        )
    kept = (found > 0).view(40, 16, 16)
    assert kept.float().mean() == pytest.approx(0.75, abs=0.02)
    assert (kept[1:] == kept[:-1]).float().mean() == pytest.approx(0.625, abs=0.02)
    queries, keys, values = terms.view(40, 16, 3, 16).unbind(2)
    expected = (((queries @ keys.mT / 4).softmax(2) * kept / 0.75) @ values).flatten(
        0, 1
    )
    torch.testing.assert_close(
        *([y, torch.autograd.grad((y * mix).sum(), terms)] for y in (found, expected))
    )


@needs_tiles
@pytest.mark.parametrize("fit", [classifier, tagger])
def test_int8_needs_no_refit_and_ignores_the_batch(fit, bert, tmp_path):
    model, X = fit(bert)
    exact = probabilities(model, X)
    rounded = probabilities(model.set_params(precision="int8"), X)
    assert 1e-5 < abs(rounded - exact).max() < 0.03
    alone = np.vstack([probabilities(model, [x]) for x in X])
    assert_allclose(alone, rounded, atol=1e-6)
    many = probabilities(model.set_params(n_threads=3), X * 9)
    assert_allclose(many, np.tile(rounded, (9, 1)), atol=1e-6)
    skseq.save(model, tmp_path / "model")
    assert_allclose(
        probabilities(skseq.load(tmp_path / "model"), X), rounded, atol=1e-6
    )
    assert_allclose(
        probabilities(model.set_params(precision="float32"), X), exact, atol=1e-6
    )
    with pytest.raises(ValueError, match="precision"):
        model.set_params(precision="int4").predict(X)


@needs_tiles
def test_int8_reaches_a_fitted_extractors_taggers(bert):
    X, spans = ["ada lives in paris"] * 4, [(0, 18, "all"), (13, 18, "city")]
    model = BertCRFTagger(**FROZEN, model_name=bert)
    extractor = SpanExtractor(make_pipeline(model)).fit(X, [spans] * 4)
    extractor.set_params(tagger__bertcrftagger__precision="int8")
    pipelines = [extractor.tagger_, *extractor.inner_taggers_]
    assert [pipeline[-1].precision for pipeline in pipelines] == ["int8"] * 2
