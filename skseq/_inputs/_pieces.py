"""From sentences to the word pieces of a pretrained encoder."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from .._compute import Array, offsets_of, take_runs
from .._data import WORD, Record, Sentences
from .._linear import Rows
from ._windows import Windowing
from ._words import Bag

#: Stands for the encoder's own piece between two texts. Unicode keeps it out of texts.
SEPARATOR = "\ufdd0"
#: Keys of a configuration that say how to run an encoder, and not what it computes.
_RUN_OPTIONS = {
    "auto_map", "chunk_size_feed_forward", "custom_pipelines", "dtype", "kernel_config",
    "name_or_path", "num_labels", "output_attentions", "output_hidden_states",
    "quantization_config", "return_dict", "torch_dtype", "use_kernels",
}  # fmt: skip


def inert_config(config: str) -> str:
    """An encoder's configuration, as JSON, less the keys that choose code.

    Given ``attn_implementation``, for one, transformers fetches a kernel from the Hub.
    """

    def is_inert(key: str) -> bool:
        return not (key[:1] == "_" or "implementation" in key or key in _RUN_OPTIONS)

    def inert(entries: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in entries.items() if is_inert(key)}

    return json.dumps(json.loads(config, object_hook=inert))


def _has_sound_merges(model: dict[str, Any]) -> bool:
    """tokenizers cuts the prefix off a merge's second part unseen, and may abort the process."""
    prefix, merges = model.get("continuing_subword_prefix"), model.get("merges") or []
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in merges)
    return not prefix or all(pair[1].startswith(prefix) for pair in pairs)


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

    def __post_init__(self) -> None:
        self.config = inert_config(self.config)

    def _is_consistent(self) -> bool:
        if not _has_sound_merges(json.loads(self.tokenizer)["model"]):
            return False
        special = self.opening + self.closing
        own = self._tokenizer.get_vocab(with_added_tokens=False).values()
        positions = json.loads(self.config).get("max_position_embeddings")
        self._tokenizer.encode("a 中 \U0010fffd")  # some faults show only on use
        return (
            max(*own, *special, self.unknown) < self._n_pieces
            and None not in map(self._tokenizer.id_to_token, special)
            and len(special) < self.max_pieces <= (positions or self.max_pieces)
        )

    @cached_property
    def _n_pieces(self) -> int:
        """How many have a vector. A tokenizer may have added more."""
        return json.loads(self.config).get("vocab_size", 2**32)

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
        between = "".join(map(self._tokenizer.id_to_token, self.closing))
        texts = [
            [word.replace(SEPARATOR, between).encode(errors="replace").decode()]
            for word in words.unpack()
        ]
        encodings = self._tokenizer.encode_batch(
            texts, is_pretokenized=True, add_special_tokens=False
        )
        pieces = [encoding.ids or [self.unknown] for encoding in encodings]
        counts = np.fromiter(map(len, pieces), np.int64)
        ids = np.fromiter(chain.from_iterable(pieces), np.int64)
        ids[ids >= self._n_pieces] = self.unknown
        chosen, offsets = take_runs(offsets_of(counts), kinds)
        return Pieces(ids[chosen], offsets, extra)

    def fit_window(self, windowing: Windowing) -> Windowing:
        """With no more pieces in a window than the encoder takes."""
        room = self.max_pieces - len(self.opening) - len(self.closing)
        return windowing._replace(size=min(windowing.size, room))

    def frame(self, ids: Array, lengths: Array) -> tuple[Array, Array]:
        """Padded rows of pieces between the special ones, and their attention mask."""
        before, after = len(self.opening), len(self.closing)
        framed = np.pad(ids, ((0, 0), (before, after)))
        framed[:, :before] = self.opening
        ends = before + lengths[:, None]
        np.put_along_axis(framed, ends + np.arange(after), self.closing, axis=1)
        mask = (np.arange(framed.shape[1]) < ends + after).astype(np.int64)
        return framed * mask, mask
