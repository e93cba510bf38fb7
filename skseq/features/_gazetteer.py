"""Dictionary matches as a column."""

import re
import reprlib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from operator import lt, methodcaller
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data import (
    WORD,
    Sentences,
    Strings,
    check_sentences,
    check_texts,
    ragged,
    split_ragged,
    split_texts,
)
from .._utils import Array, check_parameters, gc_paused, inherit_docs
from ..base import SharesParameters
from ..spans import spans_to_tags
from ..spans._tags import OUTSIDE
from ._base import BaseTokenTransformer
from ._matching import find_keys, sort_runs
from ._patterns import SPACED_WORD, find_patterns

#: A start and a stop among all tokens, and the dictionaries that have those tokens.
_Match = tuple[int, int, tuple[str, ...]]


@inherit_docs()
@dataclass(repr=False, eq=False)
class Gazetteer(SharesParameters, BaseTokenTransformer):
    """Mark the entries of your dictionaries in each sentence.

    Every token gets a column with a BIOES tag, such as ``"B-company"`` or ``"O"``, which
    the default templates use. Going from left to right, the longest match wins. A match
    covers whole tokens, but an entry need not be split as the sentence is: ``"AT&T"``
    matches ``["AT", "&", "T"]``, and ``"中国银行"`` matches words or characters.
    Full-width and half-width forms are equal.

    A compiled pattern matches up to 64 tokens if it matches all of their text, written either
    with a space between all tokens or with spaces only between words: ``"# 12 kg"`` or
    ``"#12 kg"``. It sees the tokens as they are, and uses its own flags.

    Parameters
    ----------
    dictionaries : mapping from str to collections of entries, or one such collection
        An entry is a string, a list of tokens or a compiled pattern. A match in several
        dictionaries gets all their names, joined by "+". Clones share the dictionaries.
    lowercase
        Ignore letter case, except in patterns.
    column : str
        The new key of each token. The default templates read every column whose name starts
        with "gazetteer".
    output
        With "counts", `X` is texts, and each gets its number of matches in each dictionary.
        A classifier sets this for its `expansion`.

    Attributes
    ----------
    names_ : list of str
        The names of the dictionaries, sorted.
    index_ : object
        The normalised entries, sorted for searching.

    See Also
    --------
    TokenFeatures : Shows the features that a tagger makes of the new column.

    Examples
    --------
    >>> gazetteer = Gazetteer({"company": ["Acme", "Acme Corp"], "city": ["北京"]})
    >>> sentences = gazetteer.fit_transform([["ACME", "Corp", "in", "北", "京"]])
    >>> [token["gazetteer"] for token in sentences[0]]
    ['B-company', 'E-company', 'O', 'B-city', 'E-city']
    """

    dictionaries: Mapping[str, Collection[Any]] | Collection[Any] | None = None
    lowercase: bool = True
    column: str = "gazetteer"
    output: Literal["column", "counts"] = "column"

    _shared = ("dictionaries",)

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Index the dictionaries; `X` and `y` are ignored."""
        if not isinstance(self.column, str) or self.column in ("", WORD):
            raise ValueError(
                f"column must name a new key of the tokens; got {self.column!r}."
            )
        check_parameters(self)
        given, lines = self.dictionaries, set()
        patterns: dict[str, list[re.Pattern[str]]] = {}
        named = given if isinstance(given, Mapping) else {"entry": given}
        for name, entries in named.items():
            if not isinstance(name, str) or not name or name != " ".join(name.split()):
                raise ValueError(
                    f"{name!r} cannot name a dictionary; use a word like 'city'."
                )
            if isinstance(entries, str | bytes) or not isinstance(entries, Collection):
                raise TypeError(
                    "dictionaries must hold lists of entries, as in {'city': ['Paris', "
                    f"'New York']}}; got {reprlib.repr(entries)}. Read a file into a list first."
                )
            if hasattr(entries, "columns"):
                raise TypeError(
                    f"The dictionary {name!r} is a table. Pass one of its columns."
                )
            for entry in entries:
                if isinstance(entry, re.Pattern) and isinstance(entry.pattern, str):
                    patterns.setdefault(name, []).append(entry)
                    continue
                words = self._fold(_entry_text(entry, name)).split()
                key, spaced = "".join(words), " ".join(words)
                if key:
                    lines.add(f"{key}\t{spaced if len(words) > 1 else ''}\t{name}")
        self.index_ = Strings.pack(sorted(lines))
        self.names_ = sorted(named)
        self._patterns_ = patterns
        return self

    def _is_consistent(self) -> bool:
        if not self.index_.are_text():
            return False
        lines = self.index_.unpack()
        return (
            all(map(lt, lines, lines[1:]))
            and set(map(methodcaller("count", "\t"), lines)) <= {2}
            and {line.rpartition("\t")[2] for line in lines} <= set(self.names_)
            and self._patterns_.keys() <= set(self.names_)
        )

    @gc_paused()
    def transform(self, X: Any) -> Array:
        """The sentences, with each token a mapping that has the new column; or counts."""
        check_is_fitted(self)
        if self.output == "counts":
            return self._count(split_texts(check_texts(X)))
        sentences = check_sentences(X)
        sentences.require({WORD}, "a gazetteer reads")
        if self.column in sentences.columns():
            raise ValueError(
                f"The tokens already have a column {self.column!r}. Choose another with "
                "column=, such as 'gazetteer2'."
            )
        tags, spell = [OUTSIDE] * sentences.n_tokens, cache(_tags)
        for start, stop, names in self._matches(sentences):
            tags[start:stop] = spell(stop - start, names)
        column, pairs = self.column, zip(sentences.tokens(), tags, strict=True)
        tokens = [
            {WORD: t, column: tag} if isinstance(t, str) else {**t, column: tag}
            for t, tag in pairs
        ]
        return ragged(split_ragged(tokens, sentences.offsets))

    @available_if(lambda self: self.output == "counts")
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The dictionaries' names, for the columns of the counts."""
        check_is_fitted(self)
        return ragged(self.names_)

    def _count(self, sentences: Sentences) -> Array:
        counts = np.zeros((len(sentences), len(self.names_)))
        columns = {name: c for c, name in enumerate(self.names_)}
        rows = np.repeat(np.arange(len(sentences)), np.diff(sentences.offsets))
        for start, _, names in self._matches(sentences):
            for name in names:
                counts[rows[start], columns[name]] += 1
        return counts

    def _matches(self, sentences: Sentences) -> Iterator[_Match]:
        distinct, word_ids = sentences.column(WORD).distinct()
        spelled = distinct.unpack()
        folded = Strings.pack(["".join(self._fold(word).split()) for word in spelled])
        runs = find_keys(self.index_, folded, word_ids, sentences.offsets)
        words, look_up, done = ragged(spelled)[word_ids].tolist(), cache(self._names), 0
        if by_pattern := find_patterns(self._patterns_, words, sentences.offsets):
            # These runs have no entries. The sort is stable, so one that has comes first.
            runs = sort_runs(np.vstack([runs, [(*run, 0, 0) for run in by_pattern]]))
        for start, stop, low, high in zip(*runs.T.tolist(), strict=True):
            if start < done:
                continue
            names = look_up(low, high, *words[start:stop])
            if by_pattern:
                names = tuple(sorted({*names, *by_pattern.get((start, stop), ())}))
            if names:
                done = stop
                yield start, stop, names

    def _fold(self, text: str) -> str:
        text = unicodedata.normalize("NFKC", text).replace("\ufeff", "")
        return text.casefold() if self.lowercase else text

    def _names(self, low: int, high: int, *words: str) -> tuple[str, ...]:
        """The dictionaries that have these words, among the entries with their key."""
        # Spaces are ignored, but "no table" is not "notable" unless split by character.
        are_characters = max(map(len, words)) == 1
        parts, names = SPACED_WORD.findall(self._fold(" ".join(words))), set()
        for line in self.index_[low:high].unpack():
            key, spaced, name = line.split("\t")
            if are_characters or parts == SPACED_WORD.findall(spaced or key):
                names.add(name)
        return tuple(sorted(names))


def _tags(length: int, names: tuple[str, ...]) -> list[str]:
    return spans_to_tags([(0, length, "+".join(names))], length, "BIOES")


def _entry_text(entry: Any, name: str) -> str:
    if isinstance(entry, str):
        return entry
    if isinstance(entry, list | tuple) and all(isinstance(t, str) for t in entry):
        return " ".join(entry)
    raise TypeError(
        f"The dictionary {name!r} holds {reprlib.repr(entry)}; an entry must be a string, a "
        "list of tokens or a compiled pattern of str."
    )
