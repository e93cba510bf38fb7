"""Each family of pretrained encoders is read and run as transformers does it."""

import shutil
from dataclasses import replace
from functools import cache
from string import ascii_letters
from unittest.mock import patch

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

import skseq
from skseq._neural.layers import _bert
from skseq.classifiers import BertClassifier
from skseq.export import OnnxPredictor, to_onnx
from skseq.taggers import BertCRFTagger
from tests.helpers.model_files import FORMATS, editing
from tests.helpers.networks import input_states

WORDS = ["ada", "lives", "in", "paris", "and", "bo", "left", "oslo"]
#: The longest sequence of each encoder, with the special pieces.
LONGEST = 40
FROZEN = {"max_epochs": 1, "n_fine_tune_layers": 0, "random_state": 0, "device": "cpu"}
BERT_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
ROBERTA_SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def numbered(pieces):
    return {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}


def word_pieces(special):
    endings = [f"##{letter}" for letter in ascii_letters]
    return {"vocab": numbered([*special, *ascii_letters, *endings, *WORDS])}


def unigrams(special):
    starts = [f"▁{word}" for word in ["", *ascii_letters, *WORDS]]
    scored = [(piece, -1.0) for piece in [*starts, *ascii_letters]]
    return {"vocab": [(piece, 0.0) for piece in special] + scored}


def byte_pairs(special):
    """A word is one piece only after a space."""
    words = [f"Ġ{word}" for word in [*ascii_letters, *WORDS]]
    merges = [(word[:i], word[i]) for word in words for i in range(1, len(word))]
    merges = list(dict.fromkeys(merges))
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    pieces = [*special, *alphabet, *map("".join, merges)]
    return {"vocab": numbered(pieces), "merges": merges}


def modernbert_tokenizer():
    """It has no class of its own, and so ignores ``add_prefix_space``."""
    backend = Tokenizer(models.BPE(**byte_pairs(BERT_SPECIAL)))
    backend.normalizer = normalizers.NFC()
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:0 [SEP]:0", [("[CLS]", 2), ("[SEP]", 3)]
    )
    names = "pad_token", "unk_token", "cls_token", "sep_token", "mask_token"
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, **dict(zip(names, BERT_SPECIAL, strict=True))
    )


def bert_tokenizer():
    return transformers.BertTokenizer(**word_pieces(BERT_SPECIAL))


# Wide initial weights make attention uneven, so that a wrong mask or position shows.
SHARED = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.3,
}
BERT = {"intermediate_size": 16, "max_position_embeddings": LONGEST}
ROBERTA = BERT | {"max_position_embeddings": LONGEST + 2, "type_vocab_size": 1}
#: For each: its tokenizer, its configuration, and whether it takes segment ids.
FAMILIES = {
    "bert": (bert_tokenizer, BERT, True),
    "distilbert": (
        lambda: transformers.DistilBertTokenizer(**word_pieces(BERT_SPECIAL)),
        {"hidden_dim": 16, "max_position_embeddings": LONGEST},
        False,
    ),
    "albert": (
        lambda: transformers.AlbertTokenizer(**unigrams(["<pad>", "<unk>", *BERT_SPECIAL[2:]])),
        BERT | {"embedding_size": 8},
        True,
    ),
    "electra": (bert_tokenizer, BERT | {"embedding_size": 8}, True),
    "roberta": (
        lambda: transformers.RobertaTokenizer(**byte_pairs(ROBERTA_SPECIAL)),
        ROBERTA,
        False,
    ),
    "xlm-roberta": (
        lambda: transformers.XLMRobertaTokenizer(**unigrams(ROBERTA_SPECIAL)),
        ROBERTA,
        False,
    ),
    "mpnet": (
        lambda: transformers.MPNetTokenizer(**word_pieces([*ROBERTA_SPECIAL, "[UNK]"])),
        BERT | {"max_position_embeddings": LONGEST + 2},
        False,
    ),
    "deberta": (
        lambda: transformers.DebertaTokenizer(**byte_pairs(BERT_SPECIAL)),
        BERT | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
        False,
    ),
    "deberta-v2": (
        lambda: transformers.DebertaV2Tokenizer(**unigrams(BERT_SPECIAL)),
        BERT | {
            "relative_attention": True, "position_buckets": 16, "pos_att_type": ["p2c", "c2p"],
            "position_biased_input": False, "share_att_key": True,
            "norm_rel_ebd": "layer_norm", "conv_kernel_size": 3,
        },
        False,
    ),
    "modernbert": (
        modernbert_tokenizer,
        # Local layers see 28 pieces to each side: only long texts show a wrong mask.
        BERT | {
            "local_attention": 56, "cls_token_id": 2, "bos_token_id": 2, "sep_token_id": 3,
            "eos_token_id": 3,
        },
        False,
    ),
    "xlnet": (
        lambda: transformers.XLNetTokenizer(
            **unigrams(["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>"]),
            model_max_length=LONGEST,
        ),
        {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16},
        True,
    ),
}  # fmt: skip


def save_encoder(folder, family, tokenizer, options):
    tokenizer.save_pretrained(folder)
    sizes = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    config = transformers.AutoConfig.for_model(family, **SHARED | sizes | options)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def words(n, start=0):
    """So many words of one piece each, after a space."""
    return np.random.default_rng(start).choice(WORDS, n).tolist()


def text(n, start=0):
    """A text of so many pieces."""
    return " ".join(["a", *words(n - 1, start)])


class Family:
    """A tiny encoder in transformers, and the estimators that hold it unchanged."""

    def __init__(self, name, folder):
        make_tokenizer, options, self.has_segments = FAMILIES[name]
        self.folder = save_encoder(folder, name, make_tokenizer(), options)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.encoder = transformers.AutoModel.from_pretrained(folder)
        options = FROZEN | {"model_name": folder}
        texts, y = [text(3, i) for i in range(4)], [0, 1, 0, 1]
        self.single = BertClassifier(**options, linear_weight=0).fit(texts, y)
        self.pairs = BertClassifier(**options, linear_weight=0, pairs=True).fit(
            list(zip(texts, texts[::-1], strict=True)), y
        )
        self.tagger = BertCRFTagger(**options).fit(
            [words(4), words(4, 1)], [list("xyxy")] * 2
        )

    def room(self, pair=False):
        """The most pieces of text in one window."""
        return LONGEST - self.tokenizer.num_special_tokens_to_add(pair)

    def encode(self, *texts, **options):
        return self.tokenizer(
            *texts, return_token_type_ids=self.has_segments, **options
        )

    def states(self, inputs):
        """Those of one sequence without padding."""
        with torch.no_grad():
            tensors = {key: torch.tensor([row]) for key, row in inputs.items()}
            return self.encoder(**tensors).last_hidden_state[0].numpy()


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return cache(lambda name: Family(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(params=FAMILIES)
def family(request, build):
    return build(request.param)


def encoder_calls(model, X):
    """For each window of a prediction, the inputs that the encoder got and its states."""
    found = []

    def note(_, __, inputs, output):
        for i, mask in enumerate(inputs["attention_mask"]):
            n = int((mask == (1 if mask.ndim == 1 else 0)).sum())
            keys = inputs.keys() - {"attention_mask"}
            row = {key: inputs[key][i, :n].tolist() for key in keys}
            found.append((row, output.last_hidden_state[i, :n].numpy()))

    encoder = model.model_.network("cpu").inputs.pretrained
    with encoder.register_forward_hook(note, with_kwargs=True):
        model.predict(X)
    return found


def check_calls(family, model, X, encodings):
    calls = encoder_calls(model, X)
    assert len(calls) == len(encodings)
    assert max(len(inputs["input_ids"]) for inputs, _ in calls) == LONGEST
    for encoding in encodings:
        expected = {
            key: row for key, row in encoding.items() if key != "attention_mask"
        }
        assert expected in [inputs for inputs, _ in calls]
        states = next(states for inputs, states in calls if inputs == expected)
        assert_allclose(states, family.states(expected), atol=1e-4)


def test_texts(family):
    X = ["ada lives in paris", text(family.room()), "Bo,  left ", "lives"]
    check_calls(family, family.single, X, [family.encode(text) for text in X])


def test_pairs(family):
    separator = family.tokenizer.sep_token
    X = [
        ("ada lives", "in paris"),
        (text(9), text(family.room(pair=True) - 9, 1)),
        ("", "oslo "),
        (f"ada {separator} bo", "left"),
    ]
    encodings = [family.encode(*pair) for pair in X]
    check_calls(family, family.pairs, X, encodings)
    single = family.encode("a").sequence_ids()
    inside = slice(single.index(0), -single[::-1].index(0) or None)
    pooled = [family.states(each)[inside].mean(axis=0) for each in encodings]
    assert_allclose(family.pairs.transform(X), pooled, atol=1e-4)


def test_word_lists(family):
    """Each word is split as it is in running text, and tagged by its first piece."""
    X = [["ada", "livesin", "paris"], words(family.room()), ["lives"]]
    encodings = [family.encode(" " + " ".join(sentence)) for sentence in X]
    check_calls(family, family.tagger, X, encodings)
    firsts = [encodings[0].word_ids().index(i) for i in range(3)]
    states = input_states(family.tagger, X[:1])[:, :16]
    assert_allclose(states, family.states(encodings[0])[firsts], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "opening", "closings"),
    [("bert", [0], [[0], [1]]), ("xlnet", [], [[0, 2], [1, 2]])],
)
def test_segment_ids_go_on_in_later_windows(build, name, opening, closings):
    family = build(name)
    calls = encoder_calls(family.pairs, [("ada " * 50, "bo " * 70)])
    (second,) = family.tokenizer.encode("bo", add_special_tokens=False)
    kinds = set()
    for inputs, _ in calls:
        ids = inputs["input_ids"][len(opening) : -len(closings[0])]
        segments = [int(piece == second) for piece in ids]
        assert inputs["token_type_ids"] == opening + segments + closings[segments[-1]]
        kinds.add((segments[0], segments[-1]))
    assert kinds == {(0, 0), (0, 1), (1, 1)}


def test_exports_agree_at_any_length(family, tmp_path):
    """A tagger's graph has the same encoder, but would not show wrong segment ids."""
    to_onnx(family.pairs, path := tmp_path / "model.onnx")
    exported = OnnxPredictor(path).estimator
    sizes = 1, 5, family.room(), 3 * LONGEST, family.room(pair=True) - 4
    pairs = [(text(4), text(n)) for n in sizes]
    for X in pairs, pairs[:1]:
        assert_allclose(exported.transform(X), family.pairs.transform(X), atol=1e-4)


@pytest.mark.parametrize("kind", ["tagger", "single"])
def test_an_export_that_is_wrong_only_in_a_full_window_is_refused(
    build, kind, tmp_path, monkeypatch
):
    model, run = getattr(build("bert"), kind), _bert._run

    def unless_traced(encoder, frames):
        ids = frames["input_ids"]
        is_full = not torch.compiler.is_exporting() and ids.shape[1] == LONGEST
        return run(encoder, frames) + float(is_full)

    monkeypatch.setattr(_bert, "_run", unless_traced)
    with pytest.raises(TypeError, match="BertModel cannot be exported.*other scores"):
        to_onnx(model, path := tmp_path / "model.onnx")
    assert not path.exists()


def test_mixed_precision(family):
    X = [[text(9)], [text(3)]]
    exact = input_states(family.single, X)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = input_states(family.single, X)
    assert (rounded - exact).abs().mean() < 0.05


def test_fine_tuning_and_saving(family, tmp_path):
    X = [("ada lives", "in paris"), ("bo", text(2 * LONGEST))]
    options = FROZEN | {"n_fine_tune_layers": None, "encoder_learning_rate": 0.01}
    model = BertClassifier(
        **options, model_name=family.folder, linear_weight=0, pairs=True
    )
    vectors = model.fit(X, [0, 1]).transform(X)
    assert abs(vectors - family.pairs.transform(X)).max() > 1e-3
    skseq.save(model, tmp_path / "model")
    assert_allclose(skseq.load(tmp_path / "model").transform(X), vectors, atol=1e-6)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("separator", [10**6]),
        ("single", [0, 0]),
        ("pair", [0, 0, 0, 1]),
        ("pair", [0, 0, 0, 2, 2]),
    ],
)
def test_a_damaged_template_is_refused(field, value, tmp_path):
    shutil.copy(FORMATS / "2-bert-template.skseq", path := tmp_path / "model")
    with editing(path) as parts:
        (node,) = parts.fields("pair template")[field]
        parts.nodes[node][-1] = value
    with pytest.raises(ValueError, match="bert reader"):
        skseq.load(path)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t5", {"d_ff": 16}, "must be an encoder"),
        (
            "vit",
            {"intermediate_size": 16},
            "ViTModel, which does not run as a text encoder",
        ),
    ],
)
def test_other_models_are_refused_at_fit(name, options, message, tmp_path):
    save_encoder(tmp_path, name, bert_tokenizer(), options)
    with pytest.raises(ValueError, match=message):
        BertCRFTagger(model_name=tmp_path).fit([["ada", "left"]], [["x", "y"]])


def test_building_a_fitted_network_never_touches_torchs_generator(family):
    """A forked child may have inherited its lock."""
    state = torch.get_rng_state()
    with patch("torch.get_rng_state", side_effect=AssertionError):
        replace(family.tagger.model_).network("cpu")
    assert torch.equal(state, torch.get_rng_state())
