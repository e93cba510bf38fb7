"""A pretrained Hugging Face encoder as an input layer."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ..._data import check_sentences
from ...base import BertParameters
from ..config import BertInputsConfig
from ..device import on_host
from ..inputs import (
    SEPARATOR,
    AttributeVocabulary,
    BertVocabulary,
    Inputs,
    PairTemplate,
    PieceBatch,
    inert_config,
    map_arrays,
)
from ..kernels import map_chunks
from ._embeddings import BagEmbedding
from ._encoders import join
from ._flat_bert import FlatBert, has_flat_layers
from ._pooling import take
from ._symbolic import is_symbolic

#: Encoders that take a ready-made attention mask. To make one, transformers asks the device
#: whether there is any padding, and waits.
_TAKE_4D_MASKS = {"albert", "bert", "distilbert", "electra", "roberta", "xlm-roberta"}
_MAX_LAYERS = 4096
#: The longest sequence for an encoder that states no limit, such as XLNet.
_DEFAULT_POSITIONS = 512


def _transformers() -> Any:
    try:
        import transformers
    except ImportError as error:
        raise ImportError(
            "Pretrained encoders need transformers: install skseq's 'bert' extra."
        ) from error
    return transformers


@contextmanager
def _no_progress_bar(logging: Any) -> Iterator[None]:
    """Each fit of a search would otherwise print one, and a report of the unused head."""
    shown, level = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if shown:
            logging.enable_progress_bar()


def _parse_config(text: str) -> Any:
    """transformers' object for an `inert_config`."""
    library, options = _transformers(), json.loads(text)
    config_class = library.CONFIG_MAPPING[options.pop("model_type")]
    for key, value in options.items():
        is_number = isinstance(value, int | float)
        if is_number and key.endswith(("_layer", "_layers")) and value > _MAX_LAYERS:
            raise ValueError(f"The encoder's {key} is over {_MAX_LAYERS:,}.")
        if is_number and key.endswith(("_eps", "_heads")) and not value >= 0:
            raise ValueError(f"The encoder's {key} is {value}.")
    return config_class(**options)


def _add_prefix_space(tokenizer: Any) -> None:
    """Make a tokenizer split a word on its own as it would after a space.

    Byte-level vocabularies keep the space in a word's first piece. transformers' own
    ``add_prefix_space`` is ignored by some tokenizers, such as ModernBERT's.
    """
    from tokenizers import pre_tokenizers

    alone, twice = (
        tokenizer.encode(text, add_special_tokens=False).ids for text in ("a", "a a")
    )
    if twice != 2 * alone:
        steps = [pre_tokenizers.Metaspace(" ", "always", split=False)]
        if tokenizer.pre_tokenizer is not None:
            steps.append(tokenizer.pre_tokenizer)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)


def _special_pieces(tokenizer: Any, *texts: str) -> tuple[list[list[int]], list[int]]:
    """Those before, between and after the texts; and the segment ids, one for each text."""
    encoding = tokenizer.encode(*texts)
    rows = zip(encoding.sequence_ids, encoding.ids, encoding.type_ids, strict=True)
    special: list[list[int]] = [[]]
    segments: list[int] = []
    for text, run in groupby(rows, key=lambda row: row[0]):
        _, ids, types = zip(*run, strict=True)
        if text is None:
            special[-1] += ids
            segments += types
        else:
            special.append([])
            segments.append(types[0])
    return special, segments


def _n_positions(model: Any) -> int:
    """The longest sequence. RoBERTa's family counts positions from after its padding index."""
    limit = getattr(model.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    offset = 0 if padding is None else padding + 1
    return limit - offset if limit > 0 else _DEFAULT_POSITIONS


def _make_vocabulary(
    config: str, tokenizer: Any, model: Any, extra: AttributeVocabulary | None
) -> BertVocabulary:
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.no_truncation()
    if extra is not None:  # a tagger, whose words come without their spaces
        _add_prefix_space(backend)
    (opening, closing), single = _special_pieces(backend, "a")
    (_, separator, _), pair = _special_pieces(backend, "a", "a")
    return BertVocabulary(
        config, backend.to_str(), opening, closing, tokenizer.unk_token_id or 0,
        int(min(_n_positions(model), tokenizer.model_max_length)), extra,
        PairTemplate(separator, single, pair),
    )  # fmt: skip


def _run(model: Any, arguments: dict[str, Tensor]) -> Tensor:
    """The last hidden states, for a vocabulary's `model_inputs`."""
    config, inputs = model.config, dict(arguments)
    # XLNet only compares segment ids, and so has no table of them.
    if getattr(config, "type_vocab_size", 0) <= 1 and config.model_type != "xlnet":
        del inputs["token_type_ids"]
    if config.model_type in _TAKE_4D_MASKS:
        mask = inputs["attention_mask"]
        inputs["attention_mask"] = (1.0 - mask[:, None, None, :].float()) * -1e9
    # The first DeBERTa masks with float32's lowest number, which overflows mixed precision.
    with (
        torch.autocast(inputs["input_ids"].device.type, enabled=False)
        if config.model_type == "deberta"
        else nullcontext()
    ):
        return model(**inputs).last_hidden_state


@torch.no_grad()
def _check_encoder(model: Any, vocabulary: BertVocabulary) -> None:
    """Fail unless it gives a state for each piece of a short pair."""
    pair = check_sentences([[f"a{SEPARATOR}a"]])
    pieces = replace(vocabulary, extra=None).encode(pair)
    window = np.arange(len(pieces.ids))[None]
    arguments = vocabulary.model_inputs(pieces, window, pieces.starts[1:])
    states = _run(model, map_arrays(torch.from_numpy, arguments))
    if states.shape != (*arguments["input_ids"].shape, model.config.hidden_size):
        raise ValueError("it does not give one state of hidden_size for each piece")


def load_bert(parameters: BertParameters, extra: AttributeVocabulary | None) -> Inputs:
    """The encoder of this name on the Hub or in a folder. A tagger has `extra` attributes."""
    library, name = _transformers(), os.fspath(parameters.model_name)
    options = {"trust_remote_code": False}
    tokenizer = library.AutoTokenizer.from_pretrained(name, **options)
    given = library.AutoConfig.from_pretrained(name, **options)
    if not hasattr(tokenizer, "backend_tokenizer") or given.is_encoder_decoder:
        raise ValueError(
            f"model_name={name!r} must be an encoder with a fast tokenizer."
        )
    config = inert_config(json.dumps(given.to_dict()))
    with _no_progress_bar(library.utils.logging):
        model, report = library.AutoModel.from_pretrained(
            name,
            config=_parse_config(config),
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"model_name={name!r} lacks weights, such as {min(missing)}.")
    try:
        vocabulary = _make_vocabulary(config, tokenizer, model, extra)
        _check_encoder(model, vocabulary)
    except Exception as error:  # each family fails in its own way
        raise ValueError(
            f"model_name={name!r} is a {type(model).__name__}, which does not run as a text "
            f"encoder ({str(error)[:200]}). Choose another, such as a BERT or a RoBERTa."
        ) from error
    state = model.state_dict(prefix="inputs.pretrained.")
    weights = {key: weight.numpy() for key, weight in state.items()}
    return Inputs(vocabulary, BertInputsConfig.from_estimator(parameters), weights)


class _NoRandomWeights(TorchFunctionMode):
    """Skips drawing weights that are about to be replaced, which takes seconds."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function.__name__ in ("kaiming_uniform_", "normal_", "uniform_"):
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs)


class BertInputs(nn.Module):
    """The encoder's output at each piece, or at each token's first beside its other keys."""

    def __init__(self, config: BertInputsConfig, vocabulary: BertVocabulary) -> None:
        super().__init__()
        options = _parse_config(vocabulary.config)
        build = _transformers().AutoModel.from_config
        # Some families draw again until their weights are within bounds, which would never end.
        with _NoRandomWeights() if has_flat_layers(options) else nullcontext():
            self.pretrained = build(options, trust_remote_code=False)
        self.flat = FlatBert(self.pretrained) if has_flat_layers(options) else None
        self._tuned: list[nn.Module] | None = None
        self.width = options.hidden_size + (config.extra_dim or 0)
        if vocabulary.extra is not None:
            self.extra = BagEmbedding(
                vocabulary.extra, config.extra_dim or 0, 0, std=0.5
            )

    def forward(self, batch: PieceBatch[Tensor]) -> Tensor:
        if self.flat and on_host(batch.kept) and not is_symbolic(batch.kept):
            x = self.flat(batch.groups, batch.kept)
        else:
            states = map_chunks(partial(_run, self.pretrained), batch.groups)
            x = take(join([group.flatten(0, 1) for group in states]), batch.kept)
        return torch.cat([x, self.extra(batch.extra)], dim=1) if batch.extra else x

    def use_sparse_gradients(self) -> None:
        """On a CPU, which would spend much of each step on the rows of pieces that never occur."""
        if self.flat and on_host(self.pretrained.device):
            self.pretrained.get_input_embeddings().sparse = True

    def freeze(self, n_layers: int | None) -> None:
        """Freeze all but the top `n_layers`; None freezes nothing."""
        if n_layers is None:
            return
        depth = self.pretrained.config.num_hidden_layers
        lists = [m for m in self.pretrained.modules() if isinstance(m, nn.ModuleList)]
        layers: Any = next((m for m in lists if len(m) == depth), [])
        if n_layers and not len(layers):
            raise ValueError(
                "This encoder has no separate layers: n_fine_tune_layers must be 0 or None."
            )
        self.pretrained.requires_grad_(False)
        self._tuned = [
            layer.requires_grad_() for layer in list(layers)[::-1][:n_layers]
        ]
        if self.flat:
            self.flat.freeze(n_layers)

    def train(self, mode: bool = True) -> Self:
        """What is frozen runs without dropout."""
        super().train(mode)
        if self._tuned is not None:
            self.pretrained.eval()
            for layer in self._tuned:
                layer.train(mode)
        return self
