"""From sentences to the arrays that the embedding layers read."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..._data import WORD, HashIndex, Sentences, Strings
from ..._features import AttributeVectorizer, SparseRows, Vectors
from ..._utils import Array, Record, Workers, take_runs


@dataclass(eq=False, repr=False)
class AttributeVocabulary(Record):
    """Attributes whose embeddings are summed at each token.

    Attributes
    ----------
    vectorizer : AttributeVectorizer
    own_keys : bool
        Whether the tokens' extra keys join the attributes of the templates.
    counts : float array
        How often training saw each attribute.
    scales : float32 array
        What its values are divided by, so that none in training exceeds one.
    """

    vectorizer: AttributeVectorizer
    own_keys: bool
    counts: Array
    scales: Array

    def _is_consistent(self) -> bool:
        return len(self.vectorizer.names) == len(self.counts) == len(
            self.scales
        ) and bool((self.scales >= 1).all())

    @classmethod
    def empty(cls, templates: list[str], required: list[str] | None = None) -> Self:
        """A vocabulary that has seen nothing. With `required` keys, it reads the tokens' own."""
        vectorizer = AttributeVectorizer(
            templates, "word", required or [], Strings.pack()
        )
        return cls(
            vectorizer, required is not None, np.zeros(0), np.ones(0, np.float32)
        )

    def __len__(self) -> int:
        return len(self.counts)

    def _view(self, sentences: Sentences) -> Sentences:
        if self.own_keys:
            return sentences
        return Sentences(sentences.column(WORD), sentences.offsets)

    def learn(self, sentences: Sentences) -> "AttributeVocabulary":
        """A vocabulary that also knows these sentences' attributes, numbered after its own."""
        vectorizer, (rows,) = self.vectorizer.learn([self._view(sentences)], Workers(1))
        counts = np.bincount(rows.ids, minlength=len(vectorizer.names)).astype(float)
        counts[: len(self)] += self.counts
        scales = np.ones(len(counts), np.float32)
        if len(rows.values):
            np.maximum.at(scales, rows.ids, np.abs(rows.values))
        scales[: len(self)] = self.scales
        return AttributeVocabulary(vectorizer, self.own_keys, counts, scales)

    def encode(self, sentences: Sentences) -> SparseRows:
        """Each token's attributes, with scaled values."""
        rows = self.vectorizer.encode(self._view(sentences))
        if not len(rows.values):
            return rows
        values = rows.values / np.append(self.scales, np.float32(1))[rows.ids]
        return rows._replace(values=values.clip(-1e4, 1e4))


class EncodedWords(NamedTuple):
    """Sentences as a `WordVocabulary` gives them."""

    bags: dict[str, SparseRows]
    #: Each token's index among the distinct words.
    word_ids: Array
    #: For each distinct word: its vector's row, and its run of `characters`.
    vector_rows: Array
    spellings: Array
    #: Numbered from one; zero is unknown. A mark stands before and after each word,
    #: and a zero after the last.
    characters: Array

    def spell(self, word_ids: Array, span: int | None) -> tuple[Array, Array]:
        """These words' characters, and their offsets.

        With a `span`, each character starts a row of so many, with zeros past its word's end.
        """
        at, offsets = take_runs(self.spellings, word_ids)
        if span is None:
            return self.characters[at], offsets
        rows = at[:, None] + np.arange(span)
        stops = np.repeat(self.spellings[word_ids + 1], np.diff(offsets))
        return self.characters[np.where(rows < stops[:, None], rows, -1)], offsets


@dataclass(eq=False, repr=False)
class WordVocabulary(Record):
    """The vocabularies of `WordInputs`: bags by name, code points, and word vectors."""

    bags: dict[str, AttributeVocabulary]
    alphabet: Array
    vectors: Vectors | None

    def _is_consistent(self) -> bool:
        has_words = "word" in self.bags or self.vectors is not None
        return has_words and self._table.size == len(self.alphabet)

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.alphabet.astype(np.uint64))

    @cached_property
    def _all_bags(self) -> AttributeVectorizer:
        parts = [bag.vectorizer for bag in self.bags.values()]
        templates = [template for part in parts for template in part.templates]
        names = Strings.concatenate([Strings.pack(), *(part.names for part in parts)])
        return AttributeVectorizer(templates, "word", [], names)

    def attributes(self, words: Strings) -> Array:
        """The attributes of words without context or keys, in one pass for all bags.

        It has a row for each word, and a column for each template of each bag. The ids count on
        from one bag to the next; -1 is unknown.
        """
        rows = self._all_bags.encode(Sentences(words, np.arange(len(words) + 1)))
        return rows.ids.reshape(len(words), len(self._all_bags.templates))

    def learn(self, sentences: Sentences) -> "WordVocabulary":
        """A vocabulary that also knows these sentences."""
        codes = sentences.column(WORD).distinct()[0].code_points()[0]
        alphabet = np.append(self.alphabet, np.setdiff1d(codes, self.alphabet))
        bags = {name: bag.learn(sentences) for name, bag in self.bags.items()}
        return WordVocabulary(bags, alphabet.astype(np.uint32), self.vectors)

    def encode(self, sentences: Sentences) -> EncodedWords:
        """Look everything up."""
        bags = {name: bag.encode(sentences) for name, bag in self.bags.items()}
        words, word_ids = sentences.column(WORD).distinct()
        codes, spellings = words.code_points()
        characters = self._table.find(codes.astype(np.uint64)).astype(np.int64) + 1
        rows = (
            np.empty(0, np.int32) if self.vectors is None else self.vectors.find(words)
        )
        return EncodedWords(bags, word_ids, rows, spellings, np.append(characters, 0))
