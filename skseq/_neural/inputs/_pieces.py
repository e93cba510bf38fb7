"""From sentences to the word pieces of a pretrained encoder."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from ..._data import WORD, Sentences
from ..._features import SparseRows
from ..._utils import Array, Record, offsets_of, take_runs
from ._words import AttributeVocabulary

#: Stands for the encoder's own pieces between two texts. Unicode keeps it out of texts.
SEPARATOR = "\ufdd0"
#: transformers' names for what an encoder takes.
BERT_INPUTS = "input_ids", "token_type_ids", "attention_mask"
#: For fewer, waking the tokenizer's threads takes longer than it saves.
_FEW_TEXTS = 32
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


def _has_valid_merges(model: dict[str, Any]) -> bool:
    """tokenizers cuts the prefix off a merge's second part unseen, and may abort the process."""
    prefix, merges = model.get("continuing_subword_prefix"), model.get("merges") or []
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in merges)
    return not prefix or all(pair[1].startswith(prefix) for pair in pairs)


class EncodedPieces(NamedTuple):
    """Sentences as a `BertVocabulary` gives them. Token t is ``ids[starts[t]:starts[t + 1]]``."""

    ids: Array
    #: Each piece's segment id.
    segments: Array
    starts: Array
    extra: SparseRows | None


@dataclass(eq=False, repr=False)
class PairTemplate(Record):
    """How a tokenizer joins two texts, and numbers their segments.

    Attributes
    ----------
    separator : list of int
        The special pieces between the texts.
    single, pair : list of int
        The segment ids of one text and of two, with all special pieces, where each text is
        one piece. BERT's are ``[0, 0, 0]`` and ``[0, 0, 0, 1, 1]``.
    """

    separator: list[int]
    single: list[int]
    pair: list[int]


@dataclass(eq=False, repr=False)
class BertVocabulary(Record):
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
    extra : AttributeVocabulary or None
        The tokens' other keys.
    template : PairTemplate or None
        Without one, as in files of format 1, a pair is one string with the text of
        `closing` in it, and each window's second segment starts after its first such piece.
    """

    config: str
    tokenizer: str
    opening: list[int]
    closing: list[int]
    unknown: int
    max_pieces: int
    extra: AttributeVocabulary | None
    template: PairTemplate | None

    def __post_init__(self) -> None:
        self.config = inert_config(self.config)

    def _is_consistent(self) -> bool:
        if not _has_valid_merges(json.loads(self.tokenizer)["model"]):
            return False
        special = self.opening + self.closing
        separator = self.template.separator if self.template else []
        own = self._tokenizer.get_vocab(with_added_tokens=False).values()
        config = json.loads(self.config)
        positions = config.get("max_position_embeddings")
        self._tokenizer.encode("a 中 \U0010fffd")  # some faults show only on use
        return (
            max(*own, *special, *separator, self.unknown) < self._n_pieces
            and None not in map(self._tokenizer.id_to_token, special)
            and len(special) < self.max_pieces <= (positions or self.max_pieces)
            and self._has_valid_template(config.get("type_vocab_size", 0))
        )

    def _has_valid_template(self, n_segments: int) -> bool:
        if self.template is None:
            return True
        single, pair = self.template.single, self.template.pair
        return (
            len(single) == len(self.opening) + 1 + len(self.closing)
            and len(pair) == len(single) + len(self.template.separator) + 1
            and (n_segments <= 1 or max(single + pair) < n_segments)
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
        """A vocabulary that also knows these sentences' extra keys."""
        if self.extra is None:
            return self
        return replace(self, extra=self.extra.learn(sentences))

    def encode(self, sentences: Sentences) -> EncodedPieces:
        """Split each distinct word once."""
        extra = None if self.extra is None else self.extra.encode(sentences)
        words, word_ids = sentences.column(WORD).distinct()
        ids, segments, counts = self._split(words.unpack())
        ids[ids >= self._n_pieces] = self.unknown
        chosen, offsets = take_runs(offsets_of(counts), word_ids)
        return EncodedPieces(ids[chosen], segments[chosen], offsets, extra)

    def _tokenize(self, texts: Iterable[str]) -> list[list[int]]:
        words = [[text.encode(errors="replace").decode()] for text in texts]
        options = {"is_pretokenized": True, "add_special_tokens": False}
        if len(words) < _FEW_TEXTS:
            return [self._tokenizer.encode(word, **options).ids for word in words]
        encodings = self._tokenizer.encode_batch(words, **options)
        return [encoding.ids for encoding in encodings]

    def _split(self, words: list[str]) -> tuple[Array, Array, Array]:
        """All pieces, their segment ids, and how many each word has: at least one."""
        tails: dict[int, list[int]] = {}  # the segment ids after each pair's first text
        if self.template is None:
            closing = "".join(map(self._tokenizer.id_to_token, self.closing))
            rows = self._tokenize(word.replace(SEPARATOR, closing) for word in words)
            first = 0
        else:
            parts = [word.split(SEPARATOR, 1) for word in words]
            rows = self._tokenize(texts[0] for texts in parts)
            seconds = {i: texts[1] for i, texts in enumerate(parts) if texts[1:]}
            pair = self.template.pair
            inside = slice(len(self.opening), len(pair) - len(self.closing))
            first, *between, second = pair[inside]
            for i, row in zip(seconds, self._tokenize(seconds.values()), strict=True):
                rows[i] += self.template.separator + row
                tails[i] = between + [second] * len(row)
        rows = [row or [self.unknown] for row in rows]
        counts = np.fromiter(map(len, rows), np.int64)
        ids = np.fromiter(chain.from_iterable(rows), np.int64)
        segments, ends = np.full_like(ids, first), counts.cumsum()
        for i, tail in tails.items():
            segments[ends[i] - len(tail) : ends[i]] = tail
        return ids, segments, counts

    def fit_window(self, size: int) -> int:
        """This many pieces, or as many as the encoder takes beside its special ones."""
        return min(size, self.max_pieces - len(self.opening) - len(self.closing))

    def model_inputs(
        self, pieces: EncodedPieces, places: Array, lengths: Array
    ) -> dict[str, Array]:
        """The `BERT_INPUTS` for windows over these pieces.

        Row i is the pieces at ``places[i, :lengths[i]]``, between the special ones.
        """
        before, after = len(self.opening), len(self.closing)
        ends, windows = before + lengths[:, None], np.arange(len(lengths))[:, None]
        columns = np.arange(before + places.shape[1] + after)
        mask = (columns < ends + after).astype(np.int64)

        def enclose(rows: Array, opening: Any, closing: Any) -> Array:
            table = np.zeros_like(mask)
            table[:, :before], table[:, before : before + rows.shape[1]] = opening, rows
            table[windows, ends + np.arange(after)] = closing
            return table * mask

        ids = enclose(pieces.ids[places], self.opening, self.closing)
        if self.template is None:
            is_end = np.isin(ids, self.closing[:1])
            segments = (is_end.cumsum(axis=1) > is_end).astype(np.int64)
        else:
            single, pair = self.template.single, self.template.pair
            segments = pieces.segments[places]
            # A window closes as a pair does once it has reached the second text.
            last = segments[windows, lengths[:, None] - 1]
            closings = single[before + 1 :], pair[len(pair) - after :]
            closing = np.where(last == single[before], *closings)
            segments = enclose(segments, single[:before], closing)
        return dict(zip(BERT_INPUTS, (ids, segments, mask), strict=True))
