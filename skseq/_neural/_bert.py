"""A pretrained Hugging Face encoder as an input layer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._compute import Array, offsets_of, take_runs
from .._inputs import Bag, BertReader, Pieces, Windowing, inert_config
from ._device import to_device
from ._embeddings import BagEmbedding
from ._placed import take
from ._windows import run_on_positions

#: Encoders that take a ready-made attention mask. To make one, transformers asks the device
#: whether there is any padding, and waits.
_TAKE_BIASES = {"albert", "bert", "distilbert", "electra", "roberta", "xlm-roberta"}
_MOST_LAYERS = 4096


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


def download_bert(name: str, extra: Bag | None) -> tuple[BertReader, dict[str, Tensor]]:
    """The reader and the pretrained weights of a model on the Hub or in a folder."""
    library = _transformers()
    options = {"trust_remote_code": False}
    tokenizer = library.AutoTokenizer.from_pretrained(
        name, add_prefix_space=True, **options
    )
    given = library.AutoConfig.from_pretrained(name, **options)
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
    if not hasattr(tokenizer, "backend_tokenizer") or model.config.is_encoder_decoder:
        raise ValueError(
            f"model_name={name!r} must be an encoder with a fast tokenizer."
        )
    ids, special = (
        tokenizer("a", return_special_tokens_mask=True)[key]
        for key in ("input_ids", "special_tokens_mask")
    )
    opening = ids[: special.index(0)]
    closing = ids[len(ids) - special[::-1].index(0) :]
    # RoBERTa's family spends two of its positions on an offset.
    positions = getattr(model.config, "max_position_embeddings", 514) - 2
    reader = BertReader(
        config, tokenizer.backend_tokenizer.to_str(), opening, closing,
        tokenizer.unk_token_id or 0, int(min(positions, tokenizer.model_max_length)), extra,
    )  # fmt: skip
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

    def read_frames(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The states of the reader's frames. The second text of a pair is segment one."""
        config, options = self.pretrained.config, {}
        if getattr(config, "type_vocab_size", 0) > 1 and self._reader.closing:
            ends = (ids == self._reader.closing[0]).long()
            options["token_type_ids"] = (ends.cumsum(dim=1) > ends).long()
        if config.model_type in _TAKE_BIASES or torch.jit.is_tracing():
            mask = (1.0 - mask[:, None, None, :].float()) * -1e9
        return self.pretrained(
            input_ids=ids, attention_mask=mask, **options
        ).last_hidden_state

    def encode(
        self, pieces: Pieces, tokens: Array, lengths: Array
    ) -> tuple[Tensor, Array]:
        """The states of these tokens' pieces, and how many each sentence has."""
        chosen, firsts = take_runs(pieces.starts, tokens)
        ids = pieces.ids[chosen]
        counts = np.diff(firsts[offsets_of(lengths)])
        like = next(self.parameters())

        def run(positions: Array, sizes: Array) -> Tensor:
            framed = self._reader.frame(ids[positions], sizes)
            states = self.read_frames(*(to_device(part, like) for part in framed))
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
