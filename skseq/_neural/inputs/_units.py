"""Texts as numbered units and back, with nothing lost."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ..._data import Strings, Text, split_ragged, tokenize
from ..._utils import Array, Record, offsets_of, take_runs

#: The unit that ends a text, and stands before its start.
BOUNDARY = 0
#: The sixteen hexadecimal digits, which spell the UTF-8 of a character that has no unit.
HEX_DIGITS = slice(1, 17)
#: The most units in a source and its target together. Attention needs their product in memory.
MAX_UNITS = 8192
#: Stands before each token of a list. It is a code point that Unicode keeps out of texts.
_TOKEN = "\ufdd1"
#: What subwords are learned within.
_CHUNK = re.compile(r"\s?\w{1,32}|\s?\S|\s")
#: The most characters in a new unit.
_MAX_UNIT_LENGTH = 64


class Stream(NamedTuple):
    """Text i is ``ids[offsets[i]:offsets[i + 1]]``, whose last unit is the `BOUNDARY`."""

    ids: Array
    offsets: Array

    def take(self, chosen: Array) -> "Stream":
        """The texts at these indices."""
        at, offsets = take_runs(self.offsets, chosen)
        return Stream(self.ids[at], offsets)


@dataclass(eq=False, repr=False)
class UnitVocabulary(Record):
    """A vocabulary of characters and, by `level`, of "word" or "subword" units.

    A word holds the space before it. A chunk of text that has no unit is cut into the longest
    ones that there are, so every text has a probability. `names` follow the `HEX_DIGITS`.
    """

    level: str
    names: Strings

    def _is_consistent(self) -> bool:
        return (
            self.names.are_text()
            and len(self._ids) == len(self.names)
            and "" not in self._ids
        )

    def __len__(self) -> int:
        return HEX_DIGITS.stop + len(self.names)

    @cached_property
    def _listed(self) -> list[str]:
        return ["", *"0123456789abcdef", *self.names.unpack()]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self._listed) if i >= HEX_DIGITS.stop}

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._listed))

    def _chunks(self, texts: list[Text]) -> list[Text]:
        """The stretches of each text that no unit crosses. A string stands for its characters."""
        strings = [text if isinstance(text, str) else "" for text in texts]
        chunks: list[Text] = list(strings)
        if self.level == "subword":
            chunks = list(map(_CHUNK.findall, strings))
        elif self.level == "word":
            tokens = tokenize(Strings.pack(strings))
            ends = split_ragged(tokens.spans[:, 1].tolist(), tokens.offsets)
            chunks = [
                [text[a:b] for a, b in pairwise([0, *own, len(text)]) if a < b]
                for text, own in zip(strings, ends, strict=True)
            ]
        return [
            own if isinstance(text, str) else [_TOKEN + token for token in text]
            for text, own in zip(texts, chunks, strict=True)
        ]

    def learn(self, texts: list[Text], limit: int, min_count: int) -> "UnitVocabulary":
        """With these texts' characters, and up to `limit` longer units seen `min_count` times."""
        counts = Counter(chain.from_iterable(self._chunks(texts)))
        characters = sorted(set("".join(counts)))
        if self.level == "subword":
            longer = _learn_subwords(counts, len(characters) + limit, min_count)
        else:
            longer = [
                chunk for chunk, count in counts.most_common() if count >= min_count
            ]
        longer = [name for name in longer if 1 < len(name) <= _MAX_UNIT_LENGTH][:limit]
        names = dict.fromkeys([*self.names.unpack(), *characters, *longer])
        return UnitVocabulary(self.level, Strings.pack(list(names)))

    def _cut(self, chunk: str) -> list[int]:
        ids, start = [], 0
        while start < len(chunk):
            stops = range(min(len(chunk), start + self._longest), start, -1)
            stop = next(
                (stop for stop in stops if chunk[start:stop] in self._ids), None
            )
            if stop is None:
                digits = chunk[start].encode("utf-8", "surrogatepass").hex()
                ids += [HEX_DIGITS.start + int(digit, 16) for digit in digits]
            else:
                ids.append(self._ids[chunk[start:stop]])
            start = stop or start + 1
        return ids

    def encode(self, texts: list[Text]) -> Stream:
        """Cut each distinct chunk once."""
        rows = self._chunks(texts)
        # An empty chunk closes each text.
        chunks, chunk_ids = Strings.pack(
            *chain.from_iterable((row, [""]) for row in rows)
        ).distinct()
        cuts = [self._cut(chunk) or [BOUNDARY] for chunk in chunks.unpack()]
        at, _ = take_runs(
            offsets_of(np.fromiter(map(len, cuts), int, len(cuts))), chunk_ids
        )
        ids = np.fromiter(chain.from_iterable(cuts), np.int64)[at]
        return Stream(ids, np.append(0, np.flatnonzero(ids == BOUNDARY) + 1))

    def decode(self, ids: list[int], as_tokens: bool) -> Text:
        """The text that these units spell; none may be one of the `HEX_DIGITS`."""
        text = "".join(map(self._listed.__getitem__, ids))
        if not as_tokens:
            return text.replace(_TOKEN, " ")
        return text.removeprefix(_TOKEN).split(_TOKEN) if text else []


def _learn_subwords(counts: Counter[str], size: int, min_count: int) -> list[str]:
    """By byte-pair encoding, the first merges first."""
    try:
        from tokenizers import Tokenizer, models, trainers
    except ImportError as error:
        raise ImportError(
            "Subwords need tokenizers: install skseq's 'subword' extra."
        ) from error
    tokenizer = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=size, min_frequency=min_count, show_progress=False
    )
    batches = (
        [chunk.encode(errors="replace").decode()] * n for chunk, n in counts.items()
    )
    tokenizer.train_from_iterator(batches, trainer)
    vocabulary = tokenizer.get_vocab()
    return sorted(vocabulary, key=vocabulary.__getitem__)
