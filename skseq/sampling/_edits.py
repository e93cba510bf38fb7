"""Where a sample can be changed, and what to."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data import WORD, Sentences, check_sentences, split_ragged
from .._features import read_vectors
from ..features import Gazetteer
from ..spans import tags_to_spans

#: A word's synonyms are its nearest neighbours among the first vectors, above a minimum cosine.
_N_NEIGHBOURS, _N_VECTORS, _MIN_COSINE = 10, 100_000, 0.5


class Site(NamedTuple):
    """Tokens ``start:stop`` become one of the `options`, with this probability.

    An option is a string, a list of tokens, or a mention of the data.
    """

    start: int
    stop: int
    options: Sequence[Any]
    probability: float


#: Tokens ``start:stop``, and the option that replaces them.
Edits = list[tuple[int, int, Any]]


def _key(text: str) -> str:
    return "".join(text.casefold().split())


def _matches(words: Sentences, dictionaries: Any) -> list[list[tuple[int, int, str]]]:
    marked = check_sentences(Gazetteer(dictionaries).fit().transform(words))
    tags = split_ragged(marked.column("gazetteer").unpack(), marked.offsets)
    return list(map(tags_to_spans, tags))


def dictionary_sites(
    words: Sentences, dictionaries: Mapping[str, Collection[Any]], probability: float
) -> list[list[Site]]:
    """Where texts hold an entry of a dictionary, which may become any other of it."""
    entries = list_entries(dictionaries)
    return [
        [Site(a, b, entries[key], probability) for a, b, key in row if key in entries]
        for row in _matches(words, dictionaries)
    ]


def list_entries(dictionaries: Mapping[str, Collection[Any]]) -> dict[str, list[str]]:
    """Each dictionary's entries as strings, sorted so that the hash seed has no effect."""
    Gazetteer(dictionaries).fit()  # only to validate them
    for name, entries in dictionaries.items():
        if any(isinstance(entry, re.Pattern) for entry in entries):
            raise TypeError(
                f"The dictionary {name!r} holds a pattern; a swap needs a string."
            )
    texts = {
        name: {e if isinstance(e, str) else " ".join(e) for e in entries}
        for name, entries in dictionaries.items()
    }
    return {name: sorted(filter(str.strip, found)) for name, found in texts.items()}


def mention_options(
    found: Mapping[str, Mapping[Any, Any]], dictionaries: Mapping[str, Collection[Any]]
) -> dict[str, list[Any]]:
    """For each type in the data: the values `found` for it, then its dictionary's entries."""
    options = {name: list(mentions.values()) for name, mentions in found.items()}
    for name, entries in list_entries(dictionaries).items():
        # A fold may lack a type, but a key that differs only in case is a mistake.
        if name not in options and name.casefold() in map(str.casefold, options):
            raise ValueError(
                f"mentions has the key {name!r}; the types are {sorted(found)}."
            )
        options.get(name, []).extend(entries)
    return options


def synonym_sites(
    words: Sentences, synonyms: Any, probability: float
) -> list[list[Site]]:
    """Where samples hold a word or a phrase that has synonyms."""
    rows = split_ragged(words.tokens(), words.offsets)
    find: Callable[[list[str]], Sequence[str]]
    if isinstance(synonyms, Mapping):
        table: dict[str, list[str]] = defaultdict(list)
        for phrase, others in synonyms.items():
            others = [others] if isinstance(others, str) else others
            table[_key(phrase)] += list_entries({"synonyms": others})["synonyms"]
        bounds = [[span[:2] for span in row] for row in _matches(words, list(synonyms))]

        def find(tokens: list[str]) -> list[str]:
            return [_cased(s, tokens[0]) for s in table.get(_key("".join(tokens)), ())]

    elif isinstance(synonyms, str | os.PathLike) or hasattr(synonyms, "index_to_key"):
        table = _neighbours(words, synonyms)
        bounds = [[(t, t + 1) for t in range(len(row))] for row in rows]

        def find(tokens: list[str]) -> list[str]:
            return table[tokens[0]]

    else:
        raise TypeError(
            "synonyms must be a mapping such as {'big': ['large']}, a file of word vectors or "
            f"gensim's KeyedVectors; got a {type(synonyms).__name__}."
        )
    return [
        [Site(a, b, found, probability) for a, b in spans if (found := find(row[a:b]))]
        for row, spans in zip(rows, bounds, strict=True)
    ]


def _cased(word: str, original: str) -> str:
    """A word with the capitals of the one that it replaces."""
    if original.isupper() and len(original) > 1:
        return word.upper()
    return word.capitalize() if original[:1].isupper() and word.islower() else word


def _neighbours(words: Sentences, source: Any) -> defaultdict[str, list[str]]:
    """For each alphabetic word, its nearest neighbours that have the same case."""
    distinct = words.column(WORD).distinct()[0]
    vectors = read_vectors(source, _N_VECTORS + len(distinct), distinct)
    matrix = vectors.matrix[:-1].astype(np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-6)
    known = np.array(vectors.words.unpack(), object)
    names = known[np.unique(vectors.rows, return_index=True)[1]]
    # Where the vectors tell capitals apart, a name is not replaced by a common word.
    has_capitals = any(name[:1].isupper() for name in names)
    by_character, found = words.are_characters(), defaultdict(list)
    wanted = [
        (word, row)
        for word, row in zip(distinct.unpack(), vectors.find(distinct), strict=True)
        if row >= 0 and word.isalpha()
    ]
    k = min(_N_NEIGHBOURS + 1, len(matrix))
    for first in range(0, len(wanted), 256):
        batch, rows = zip(*wanted[first : first + 256], strict=True)
        for word, cosines in zip(batch, matrix[list(rows)] @ matrix.T, strict=True):
            near = np.flatnonzero(cosines >= _MIN_COSINE)
            found[word] = [
                _cased(name, word)
                for name in names[near[np.argsort(-cosines[near], kind="stable")[:k]]]
                if name.isalpha()
                and _key(name) != _key(word)
                and (not has_capitals or name[0].isupper() == word[0].isupper())
                and (not by_character or len(name) == 1)
            ]
    return found


def draw_edits(sites: list[Site], rng: np.random.Generator) -> Edits:
    """Random edits, in order. Of two that overlap, the one from the earlier site is kept."""
    edits: Edits = []
    taken: set[int] = set()
    rolls = rng.random((len(sites), 2)).tolist()
    for site, (roll, choice) in zip(sites, rolls, strict=True):
        if roll < site.probability and taken.isdisjoint(range(site.start, site.stop)):
            taken.update(range(site.start, site.stop))
            option = site.options[int(choice * len(site.options))]
            edits.append((site.start, site.stop, option))
    return sorted(edits, key=lambda edit: edit[0])
