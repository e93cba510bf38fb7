"""What a document's other sentences say about a word: features, and a vote on its type."""

from typing import NamedTuple

import numpy as np

from .._data import (
    LINE_BREAK,
    WORD,
    HashIndex,
    Sentences,
    Strings,
    first_characters,
    lower_case,
)
from .._utils import Array

#: The words around the capitalised word's most telling other mention.
_NEIGHBOURS = {
    f"mention_{name}": offset
    for name, offset in {"before2": -2, "before": -1, "after": 1, "after2": 2}.items()
}
#: The first word of the token's own line, and of those above it, as in a form's "Bill to:".
_LINES = "line_start", "line_above", "line_above2"
#: The columns that templates can read, though no token has them.
DOCUMENT_COLUMNS = frozenset([*_NEIGHBOURS, *_LINES, "mention_case", "document_start"])

_SENTENCE_ENDS = list(map(ord, f"{LINE_BREAK}.!?。！？"))
#: How a word is written: in lower case, in title case within a sentence and at its start,
#: and in capitals. Each set of these has a name.
_CASES = "lTtU"
_CASE_SETS = [
    "".join(case for bit, case in enumerate(_CASES) if code >> bit & 1) or "none"
    for code in range(2 ** len(_CASES))
]


def _sentence_starts(samples: Sentences) -> Array:
    """The tokens that start a sentence or a line, other than a sample's first."""
    firsts = first_characters(samples.column(WORD))
    ends, letters = np.isin(firsts, _SENTENCE_ENDS), firsts.astype(np.uint32).view("U1")
    # A mark within a number or an address is followed by a digit or a small letter.
    goes_on = np.strings.islower(letters) | np.strings.isdigit(letters)
    breaks = ends[:-1] & ~ends[1:] & (~goes_on[1:] | (firsts[:-1] == ord(LINE_BREAK)))
    return np.setdiff1d(np.flatnonzero(breaks) + 1, samples.offsets)


def are_documents(samples: Sentences) -> bool:
    """Whether the samples have, on average, two sentences or lines or more."""
    has_words = WORD in samples.shared_columns()
    return has_words and len(_sentence_starts(samples)) >= max(len(samples), 1)


def lone_sentence_cuts(documents: Sentences) -> Array:
    """Where to cut so that the sentences in each document's last quarter stand alone.

    A model that is trained so also tags a lone sentence well, and documents no worse.
    """
    starts, offsets = _sentence_starts(documents), documents.offsets
    rows = np.searchsorted(offsets, starts, side="right") - 1
    starts = starts[4 * (offsets[rows + 1] - starts) <= np.diff(offsets)[rows]]
    follows_break = first_characters(documents.column(WORD))[starts - 1] == ord(
        LINE_BREAK
    )
    return np.union1d(starts, starts - follows_break)


def are_forms(samples: Sentences) -> bool:
    """Whether the samples have lines that are mostly fields, which end as no sentence does."""
    if WORD not in samples.shared_columns():
        return False
    firsts = first_characters(samples.column(WORD))
    lasts = firsts[:-1][firsts[1:] == ord(LINE_BREAK)]
    n_sentences = np.isin(lasts, [*_SENTENCE_ENDS, *map(ord, '"”')]).sum()
    return bool(2 * len(lasts) >= len(samples) and 2 * n_sentences < len(lasts))


class Mentions(NamedTuple):
    """For each token: its word's group within its document, and how it is written."""

    groups: Array
    is_lower: Array
    is_title: Array
    is_upper: Array

    @classmethod
    def of(cls, documents: Sentences) -> "Mentions":
        words, word_ids = documents.column(WORD).distinct()
        lower_ids = lower_case(words).distinct()[1][word_ids]
        rows = np.repeat(np.arange(len(documents)), np.diff(documents.offsets))
        keys = (rows * len(words) + lower_ids + 1).astype(np.uint64)
        groups = HashIndex(len(keys) // 4).add(keys * np.uint64(0x9E3779B97F4A7C15))[0]
        texts = words.unpack()
        is_lower, is_upper = (
            np.fromiter(map(test, texts), bool, len(texts))
            for test in (str.islower, str.isupper)
        )
        capital = np.strings.isupper(
            first_characters(words).astype(np.uint32).view("U1")
        )
        flags = is_lower, capital & ~is_upper, capital & is_upper
        return cls(groups, *(flag[word_ids] for flag in flags))

    def sum_of_others(self, values: Array) -> Array:
        """For each token, the sum of the values of its word's other tokens."""
        return np.bincount(self.groups, values)[self.groups] - values

    def best_other(self, ranks: Array) -> Array:
        """For each token, the first other of its word with the highest rank above 0, or -1."""
        ranked = np.flatnonzero(ranks)
        ranked = ranked[np.lexsort([-ranks[ranked], self.groups[ranked]])]
        groups = self.groups[ranked]
        is_best = np.diff(groups, prepend=-1) > 0
        is_second = np.roll(is_best, 1) & ~is_best
        best, second = np.full((2, len(ranks)), -1)
        best[groups[is_best]], second[groups[is_second]] = (
            ranked[is_best],
            ranked[is_second],
        )
        own = best[self.groups]
        return np.where(own == np.arange(len(own)), second[self.groups], own)


def document_columns(documents: Sentences) -> dict[str, Strings]:
    """The `DOCUMENT_COLUMNS`. An empty string stands for nothing."""
    words, mentions = documents.column(WORD), Mentions.of(documents)
    lengths = np.diff(documents.offsets)
    starts = np.repeat(documents.offsets[:-1], lengths)
    stops = np.repeat(documents.offsets[1:], lengths)
    positions, is_title = np.arange(len(words)), mentions.is_title
    is_first, is_last = positions == starts, positions == stops - 1
    ends = np.isin(
        firsts := first_characters(words), [*_SENTENCE_ENDS, *map(ord, '"“')]
    )
    opens = is_first | np.roll(ends, 1)

    cases = mentions.is_lower, is_title & ~opens, is_title & opens, mentions.is_upper
    codes = sum((mentions.sum_of_others(c) > 0) << bit for bit, c in enumerate(cases))
    columns = {"mention_case": Strings.pack(_CASE_SETS).take(np.asarray(codes))}

    # A mention within a longer name, as "Smith" in "Mary Smith", says the most.
    is_capital = is_title | mentions.is_upper
    in_name = np.roll(is_title, 1) & ~is_first | np.roll(is_title, -1) & ~is_last
    other = mentions.best_other(is_capital * (1 + in_name + 2 * is_title))
    for name, offset in _NEIGHBOURS.items():
        found = other + offset
        exists = is_capital & (other >= 0) & (found >= starts) & (found < stops)
        columns[name] = words.take(np.where(exists, found, -1))
    columns["document_start"] = words.take(np.where(is_capital, starts, -1))
    opens_line = is_first | np.roll(firsts == ord(LINE_BREAK), 1)
    line_starts, lines = np.flatnonzero(opens_line), opens_line.cumsum() - 1
    for n_above, name in enumerate(_LINES):
        found = line_starts[(lines - n_above).clip(0)]
        columns[name] = words.take(
            np.where((found >= starts) & (lines >= n_above), found, -1)
        )
    return columns


def votes_of_other_mentions(documents: Sentences, probabilities: Array) -> Array:
    """For each capitalised word, the mean of its other mentions' rows, shrunk towards zero."""
    mentions = Mentions.of(documents)
    is_capital = mentions.is_title | mentions.is_upper
    counts = mentions.sum_of_others(is_capital)
    votes = [mentions.sum_of_others(column * is_capital) for column in probabilities.T]
    return np.stack(votes, axis=1) * (is_capital / (counts + 1))[:, None]
