"""A pretrained Hugging Face encoder as an input layer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._data import check_sentences
from .._inputs import (
    SEPARATOR,
    Bag,
    BertReader,
    PairTemplate,
    Pieces,
    Windowing,
    inert_config,
)
from .._utils import Array, offsets_of, take_runs
from ._device import to_device
from ._embeddings import BagEmbedding
from ._placed import take
from ._windows import run_on_positions

#: Encoders that take a ready-made attention mask. To make one, transformers asks the device
#: whether there is any padding, and waits.
_TAKE_BIASES = {"albert", "bert", "distilbert", "electra", "roberta", "xlm-roberta"}
_MOST_LAYERS = 4096
#: The longest sequence for an encoder that states no limit, such as XLNet.
_USUAL_POSITIONS = 512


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
    kind = library.CONFIG_MAPPING[options.pop("model_type")]
    for key, value in options.items():
        is_number = isinstance(value, int | float)
        if is_number and key.endswith(("_layer", "_layers")) and value > _MOST_LAYERS:
            raise ValueError(f"The encoder's {key} is over {_MOST_LAYERS:,}.")
        if is_number and key.endswith(("_eps", "_heads")) and not value >= 0:
            raise ValueError(f"The encoder's {key} is {value}.")
    return kind(**options)


def _space_words(tokenizer: Any) -> None:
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
    return limit - offset if limit > 0 else _USUAL_POSITIONS


def _make_reader(
    config: str, tokenizer: Any, model: Any, extra: Bag | None
) -> BertReader:
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.no_truncation()
    if extra is not None:  # a tagger, whose words come without their spaces
        _space_words(backend)
    (opening, closing), single = _special_pieces(backend, "a")
    (_, separator, _), pair = _special_pieces(backend, "a", "a")
    return BertReader(
        config, backend.to_str(), opening, closing, tokenizer.unk_token_id or 0,
        int(min(_n_positions(model), tokenizer.model_max_length)), extra,
        PairTemplate(separator, single, pair),
    )  # fmt: skip


def _run(model: Any, frames: dict[str, Tensor]) -> Tensor:
    """The states of a reader's frames."""
    config, inputs = model.config, dict(frames)
    # XLNet only compares segment ids, and so has no table of them.
    if getattr(config, "type_vocab_size", 0) <= 1 and config.model_type != "xlnet":
        del inputs["token_type_ids"]
    if config.model_type in _TAKE_BIASES:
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
def _try_encoder(model: Any, reader: BertReader) -> None:
    """Fail unless it gives a state for each piece of a short pair."""
    pieces = replace(reader, extra=None).read(check_sentences([[f"a{SEPARATOR}a"]]))
    frames = reader.frame(pieces, np.arange(len(pieces.ids))[None], pieces.starts[1:])
    states = _run(model, {key: torch.from_numpy(rows) for key, rows in frames.items()})
    if states.shape != (*frames["input_ids"].shape, model.config.hidden_size):
        raise ValueError("it does not give one state of hidden_size for each piece")


def download_bert(name: str, extra: Bag | None) -> tuple[BertReader, dict[str, Tensor]]:
    """The reader and the pretrained weights of a model on the Hub or in a folder."""
    library = _transformers()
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
        reader = _make_reader(config, tokenizer, model, extra)
        _try_encoder(model, reader)
    except Exception as error:  # each family fails in its own way
        raise ValueError(
            f"model_name={name!r} is a {type(model).__name__}, which does not run as a text "
            f"encoder ({str(error)[:200]}). Choose another, such as a BERT or a RoBERTa."
        ) from error
    return reader, model.state_dict()


class PieceEncoder(nn.Module):
    """The encoder's output at every piece."""

    def __init__(self, reader: BertReader, window: int, overlap: float) -> None:
        super().__init__()
        config = _parse_config(reader.config)
        self.pretrained = _transformers().AutoModel.from_config(
            config, trust_remote_code=False
        )
        self.width = config.hidden_size
        self._reader = reader
        self._window = reader.fit_window(Windowing(window, overlap))

    def fine_tune(self, n_layers: int | None) -> None:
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
        for layer in list(layers)[::-1][:n_layers]:
            layer.requires_grad_(True)

    def place(self, pieces: Pieces) -> Any:
        """A reader's output, as `forward` takes it. Windows are framed on the host."""
        return pieces

    def read_frames(self, frames: dict[str, Tensor]) -> Tensor:
        """The states of the reader's frames."""
        return _run(self.pretrained, frames)

    def encode(
        self, pieces: Pieces, tokens: Array, lengths: Array
    ) -> tuple[Tensor, Array]:
        """The states of these tokens' pieces, and how many each sentence has."""
        chosen, firsts = take_runs(pieces.starts, tokens)
        counts = np.diff(firsts[offsets_of(lengths)])
        like = next(self.parameters())

        def run(positions: Array, sizes: Array) -> Tensor:
            frames = self._reader.frame(pieces, chosen[positions], sizes)
            states = self.read_frames(
                {key: to_device(rows, like) for key, rows in frames.items()}
            )
            return states.narrow(1, len(self._reader.opening), positions.shape[1])

        return run_on_positions(run, counts, self._window, like), counts


class BertInputs(PieceEncoder):
    """The encoder's output at each token's first piece, beside the token's other keys."""

    def __init__(
        self, reader: BertReader, extra_dim: int, window: int, overlap: float
    ) -> None:
        super().__init__(reader, window, overlap)
        assert reader.extra is not None
        self.extra = BagEmbedding(reader.extra, extra_dim, 0.0, size=0.5)
        self.width += extra_dim

    def place(self, pieces: Pieces) -> Any:
        assert pieces.extra is not None
        extra: Any = self.extra.place(pieces.extra)
        return pieces._replace(extra=extra)

    def forward(self, pieces: Pieces, tokens: Array, lengths: Array) -> Tensor:
        states, _ = self.encode(pieces, tokens, lengths)
        firsts = offsets_of(pieces.starts[tokens + 1] - pieces.starts[tokens])[:-1]
        return torch.cat(
            [take(states, firsts), self.extra(pieces.extra, tokens)], dim=1
        )
