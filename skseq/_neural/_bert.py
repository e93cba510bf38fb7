"""A pretrained Hugging Face encoder as an input layer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from .._compute import Array, offsets_of, ranges, take_runs
from .._data import WORD, Record, Sentences
from .._linear import Rows
from ._device import to_device
from ._embeddings import BagEmbedding
from ._readers import Bag
from ._windows import run_in_windows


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


class Pieces(NamedTuple):
    """Sentences as a `BertReader` gives them. Token t is ``ids[starts[t]:starts[t + 1]]``."""

    ids: Array
    starts: Array
    extra: Rows | None


@dataclass(eq=False, repr=False)
class BertReader(Record):
    """All that is needed to rebuild an encoder and its tokenizer without a network.

    Attributes
    ----------
    config, tokenizer : str
        Their JSON.
    opening, closing : list of int
        The special pieces around a sequence.
    unknown : int
        The piece for a token that the tokenizer discards.
    max_pieces : int
        The longest sequence, with the special pieces.
    extra : Bag or None
        The tokens' other keys.
    """

    config: str
    tokenizer: str
    opening: list[int]
    closing: list[int]
    unknown: int
    max_pieces: int
    extra: Bag | None

    @classmethod
    def download(cls, name: str, extra: Bag | None) -> tuple[Self, dict[str, Tensor]]:
        """The reader and the pretrained weights of a model on the Hub or in a folder."""
        library = _transformers()
        options = {"trust_remote_code": False}
        tokenizer = library.AutoTokenizer.from_pretrained(
            name, add_prefix_space=True, **options
        )
        with _no_progress_bar(library.utils.logging):
            model, report = library.AutoModel.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **options
            )
        if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise ValueError(
                f"model_name={name!r} lacks weights, such as {min(missing)}."
            )
        if (
            not hasattr(tokenizer, "backend_tokenizer")
            or model.config.is_encoder_decoder
        ):
            raise ValueError(
                f"model_name={name!r} must be an encoder with a fast tokenizer."
            )
        ids, special = (
            tokenizer("a", return_special_tokens_mask=True)[key]
            for key in ("input_ids", "special_tokens_mask")
        )
        opening, closing = (
            ids[: special.index(0)],
            ids[len(ids) - special[::-1].index(0) :],
        )
        # RoBERTa's family spends two of its positions on an offset.
        positions = getattr(model.config, "max_position_embeddings", 514) - 2
        config = model.config.to_dict() | {"_name_or_path": ""}
        reader = cls(
            json.dumps(config), tokenizer.backend_tokenizer.to_str(), opening, closing,
            tokenizer.unk_token_id or 0, int(min(positions, tokenizer.model_max_length)), extra,
        )  # fmt: skip
        return reader, model.state_dict()

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def learn(self, sentences: Sentences) -> Self:
        """A reader that also knows these sentences' extra keys."""
        return (
            self
            if self.extra is None
            else replace(self, extra=self.extra.learn(sentences))
        )

    def read(self, sentences: Sentences) -> Pieces:
        """Split each distinct word once."""
        extra = None if self.extra is None else self.extra.read(sentences)
        words, kinds = sentences.column(WORD).distinct()
        texts = [[word.encode(errors="replace").decode()] for word in words.unpack()]
        encodings = self._tokenizer.encode_batch(
            texts, is_pretokenized=True, add_special_tokens=False
        )
        pieces = [encoding.ids or [self.unknown] for encoding in encodings]
        counts = np.fromiter(map(len, pieces), np.int64)
        ids = np.fromiter(chain.from_iterable(pieces), np.int64)
        return Pieces(
            ids[ranges(offsets_of(counts)[kinds], counts[kinds])],
            offsets_of(counts[kinds]),
            extra,
        )


class PieceEncoder(nn.Module):
    """The encoder's output at every piece."""

    def __init__(self, reader: BertReader, window: int) -> None:
        super().__init__()
        library = _transformers()
        config = library.AutoConfig.for_model(**json.loads(reader.config))
        self.pretrained = library.AutoModel.from_config(
            config, trust_remote_code=False, attn_implementation="eager"
        )
        self.width = config.hidden_size
        self._opening, self._closing = reader.opening, reader.closing
        self._window = min(
            window, reader.max_pieces - len(reader.opening + reader.closing)
        )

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

    def _encode(self, ids: Tensor, lengths: Array) -> Tensor:
        before, after = len(self._opening), len(self._closing)
        framed = np.zeros((len(ids), before + ids.shape[1] + after), np.int64)
        framed[:, :before] = self._opening
        ends = before + lengths[:, None]
        np.put_along_axis(framed, ends + np.arange(after), self._closing, axis=1)
        place = np.arange(framed.shape[1])
        is_text = to_device((before <= place) & (place < ends), ids)
        framed_ids = torch.where(
            is_text, nn.functional.pad(ids, (before, after)), to_device(framed, ids)
        )
        mask = to_device((place < ends + after).astype(np.int64), ids)
        states = self.pretrained(
            input_ids=framed_ids, attention_mask=mask
        ).last_hidden_state
        return states[:, before : before + ids.shape[1]]

    def encode(
        self, pieces: Pieces, tokens: Array, lengths: Array
    ) -> tuple[Tensor, Array]:
        """The states of these tokens' pieces, and how many each sentence has."""
        chosen, firsts = take_runs(pieces.starts, tokens)
        ids = to_device(pieces.ids[chosen], next(self.parameters()))
        counts = np.diff(firsts[offsets_of(lengths)])
        return run_in_windows(self._encode, ids, counts, self._window), counts


class BertInputs(PieceEncoder):
    """The encoder's output at each token's first piece, beside the token's other keys."""

    def __init__(self, reader: BertReader, extra_dim: int, window: int) -> None:
        super().__init__(reader, window)
        assert reader.extra is not None
        self.extra = BagEmbedding(reader.extra, extra_dim, 0.0, size=0.5)
        self.width += extra_dim

    def forward(self, pieces: Pieces, tokens: Array, lengths: Array) -> Tensor:
        states, _ = self.encode(pieces, tokens, lengths)
        firsts = offsets_of(pieces.starts[tokens + 1] - pieces.starts[tokens])[:-1]
        words = states.index_select(0, to_device(firsts, states))
        return torch.cat([words, self.extra(pieces.extra, tokens)], dim=1)
