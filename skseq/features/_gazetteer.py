"""Dictionary matches as a column."""

import re
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress
from operator import lt, methodcaller, ne
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data import (
    WORD,
    Columns,
    LazySentences,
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
from ._base import BaseTokenTransformer
from ._entries import EntryTable
from ._folding import fold
from ._matching import Matcher

#: The table of each ``index_`` in use. Held here, it is neither pickled nor stale after a fit.
_TABLES = WeakKeyDictionary[Strings, EntryTable]()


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
        The normalised entries, sorted.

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
        given, lines = self.dictionaries, list[str]()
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
                elif words := fold(_entry_text(entry, name), self.lowercase).split():
                    spaced = " ".join(words) if len(words) > 1 else ""
                    lines.append(f"{''.join(words)}\t{spaced}\t{name}")
        lines.sort()  # faster in the given order, which is often sorted, than in a set's
        self.index_ = Strings.pack(list(compress(lines, map(ne, lines, ["", *lines]))))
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

    def transform(self, X: Any) -> Any:
        """The sentences, with each token a mapping that has the new column; or counts.

        The sentences behave as a 1-D object array of lists, but their tokens are only built
        when you look at them. ``numpy.asarray`` gives the array itself.
        """
        if "index_" not in vars(self):  # the full check is slow for one sentence
            check_is_fitted(self)
        if self.output == "counts":
            return self._count(split_texts(check_texts(X)))
        sentences = check_sentences(X)
        if (columns := Columns.pack(sentences)) is not None:
            sentences = columns
        sentences.require({WORD}, "a gazetteer reads")
        if self.column in sentences.columns():
            raise ValueError(
                f"The tokens already have a column {self.column!r}. Choose another with "
                "column=, such as 'gazetteer2'."
            )
        key, matcher = self.column, self._matcher()
        if columns is not None:
            # Entries are quick to match, so each of a tagger's threads can do its own share.
            column = matcher.tags(columns) if matcher.patterns else matcher.tags
            return LazySentences(Columns.of(columns, columns.packed | {key: column}))
        tags = matcher.tags(sentences).spell().unpack()
        with gc_paused():
            pairs = zip(sentences.mappings(), tags, strict=True)
            tokens = [{**token, key: tag} for token, tag in pairs]
            return ragged(split_ragged(tokens, sentences.offsets))

    @available_if(lambda self: self.output == "counts")
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The dictionaries' names, for the columns of the counts."""
        check_is_fitted(self)
        return ragged(self.names_)

    def _count(self, sentences: Sentences) -> Array:
        matches, groups = self._matcher().find(sentences)
        counts = np.zeros((len(sentences), len(self.names_)))
        columns = {name: c for c, name in enumerate(self.names_)}
        rows = np.searchsorted(sentences.offsets, matches[:, 0], side="right") - 1
        for row, group in zip(rows.tolist(), matches[:, 2].tolist(), strict=True):
            for name in groups[group]:
                counts[row, columns[name]] += 1
        return counts

    def _matcher(self) -> Matcher:
        if (table := _TABLES.get(self.index_)) is None:
            table = _TABLES.setdefault(self.index_, EntryTable(self.index_))
        return Matcher(table, self._patterns_, self.lowercase)


def _entry_text(entry: Any, name: str) -> str:
    if isinstance(entry, str):
        return entry
    if isinstance(entry, list | tuple) and all(isinstance(t, str) for t in entry):
        return " ".join(entry)
    raise TypeError(
        f"The dictionary {name!r} holds {reprlib.repr(entry)}; an entry must be a string, a "
        "list of tokens or a compiled pattern of str."
    )
