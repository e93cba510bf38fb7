"""The terms of texts, for the tools that compare texts and for topic models.

Letter case is ignored throughout, as in the n-gram models.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._data import WORD, Sentences, Strings, lower_case
from .._utils import Array
from ._ngrams import LowercaseTexts, Ngrams


def count_terms(texts: Sentences) -> sparse.csr_array:
    """How often each text has each word and each bigram."""
    folded = LowercaseTexts.of(texts)
    return Ngrams.empty("phrases").learn(folded).count(folded)


def hash_words(texts: Sentences) -> Array:
    """The hash of each token."""
    folded = LowercaseTexts.of(texts)
    return folded.hashes[folded.word_ids]


def hash_texts(texts: Sentences) -> Array:
    """The hash of each text's sequence of tokens."""
    tokens = lower_case(texts.column(WORD))
    return Strings(tokens.data, tokens.offsets[texts.offsets]).hashes()[0]


class TopicTerms(NamedTuple):
    """Terms that keep their spelling, since topics are shown by their top words.

    A term is a token with a letter, or two adjacent characters of a script without case or
    spaces, where a single character says too little.
    """

    #: The distinct terms.
    strings: Strings
    #: For each occurrence, the index of its term and of its text.
    term_ids: Array
    text_ids: Array
    n_texts: int

    @classmethod
    def of(cls, texts: Sentences) -> Self:
        """Extract the terms of these texts."""
        words, _, word_ids, offsets = LowercaseTexts.of(texts)
        words, merged = words.distinct()  # "The" and "the" are now equal
        word_ids, spelled = merged[word_ids], words.unpack()
        text_ids = np.repeat(np.arange(len(texts)), np.diff(offsets))
        has_letter = np.array([any(map(str.isalpha, w)) for w in spelled], bool)
        is_caseless = np.array([len(w) == 1 and w == w.upper() for w in spelled], bool)
        is_term, can_pair = has_letter[word_ids], (has_letter & is_caseless)[word_ids]
        in_one_text = text_ids[:-1] == text_ids[1:]
        firsts = np.flatnonzero(can_pair[:-1] & can_pair[1:] & in_one_text)
        adjacent = np.stack([word_ids[firsts], word_ids[firsts + 1]], axis=1)
        pairs, pair_ids = words.join(adjacent).distinct()
        return cls(
            Strings.concatenate([words, pairs]),
            np.append(word_ids[is_term], pair_ids + len(words)),
            np.append(text_ids[is_term], text_ids[firsts]),
            len(texts),
        )

    def to_matrix(self, columns: Array, n_columns: int) -> sparse.csr_array:
        """Counts by text. `columns` has each term's column, or -1 to leave it out."""
        columns = columns[self.term_ids]
        known = columns >= 0
        ones = np.ones(known.sum(), np.int32)
        cells = (self.text_ids[known], columns[known])
        return sparse.csr_array((ones, cells), (self.n_texts, n_columns))
