"""Where a sample can be changed, and what to."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data import WORD, Sentences, split_ragged
from .._features import read_vectors
from ..features import Gazetteer
from ..spans import tags_to_spans

#: A word's synonyms are the nearest few among the first so many vectors, if they are near.
_NEIGHBOURS, _VECTORS, _LEAST_COSINE = 10, 100_000, 0.5


class Site(NamedTuple):
    """Tokens ``start:stop`` become one of the `options`, with this chance.

    An option is a string, or a list of tokens.
    """

    start: int
    stop: int
    options: Sequence[Any]
    chance: float


def _key(text: str) -> str:
    return "".join(text.casefold().split())


def _matches(words: Sentences, dictionaries: Any) -> list[list[tuple[int, int, str]]]:
    marked = Gazetteer(dictionaries).fit().transform(words)
    return [tags_to_spans([token["gazetteer"] for token in row]) for row in marked]


def dictionary_sites(
    words: Sentences, dictionaries: Mapping[str, Collection[Any]], chance: float
) -> list[list[Site]]:
    """Where texts hold an entry of a dictionary, which may become any other of it."""
    entries = list_entries(dictionaries)
    return [
        [
            Site(start, stop, entries[name], chance)
            for start, stop, name in row
            if name in entries
        ]
        for row in _matches(words, dictionaries)
    ]


def list_entries(dictionaries: Mapping[str, Collection[Any]]) -> dict[str, list[str]]:
    """Each dictionary's entries as strings, in an order that no process changes."""
    Gazetteer(dictionaries).fit()  # names what is wrong with them
    texts = {
        name: {e if isinstance(e, str) else " ".join(e) for e in entries}
        for name, entries in dictionaries.items()
    }
    return {name: sorted(filter(str.strip, found)) for name, found in texts.items()}


def synonym_sites(words: Sentences, synonyms: Any, chance: float) -> list[list[Site]]:
    """Where samples hold a word or a phrase that has synonyms."""
    rows = split_ragged(words.tokens(), words.offsets)
    find: Callable[[list[str]], Sequence[str]]
    if isinstance(synonyms, Mapping):
        table: dict[str, list[str]] = defaultdict(list)
        for phrase, others in synonyms.items():
            others = [others] if isinstance(others, str) else others
            table[_key(phrase)] += list_entries({"synonyms": others})["synonyms"]
        places = [[span[:2] for span in row] for row in _matches(words, list(synonyms))]

        def find(tokens: list[str]) -> list[str]:
            return [_cased(s, tokens[0]) for s in table.get(_key("".join(tokens)), ())]

    elif isinstance(synonyms, str | os.PathLike) or hasattr(synonyms, "index_to_key"):
        table = _neighbours(words, synonyms)
        places = [[(t, t + 1) for t in range(len(row))] for row in rows]

        def find(tokens: list[str]) -> list[str]:
            return table[tokens[0]]

    else:
        raise TypeError(
            "synonyms must be a mapping such as {'big': ['large']}, a file of word vectors or "
            f"gensim's KeyedVectors; got a {type(synonyms).__name__}."
        )
    return [
        [Site(a, b, options, chance) for a, b in own if (options := find(row[a:b]))]
        for row, own in zip(rows, places, strict=True)
    ]


def _cased(word: str, model: str) -> str:
    """A word with the capitals of the one that it replaces."""
    if model.isupper() and len(model) > 1:
        return word.upper()
    return word.capitalize() if model[:1].isupper() and word.islower() else word


def _neighbours(words: Sentences, source: Any) -> defaultdict[str, list[str]]:
    """For each word of letters, the nearest others that are written in its manner."""
    distinct = words.column(WORD).distinct()[0]
    vectors = read_vectors(source, _VECTORS + len(distinct), distinct)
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
    k = min(_NEIGHBOURS + 1, len(matrix))
    for first in range(0, len(wanted), 256):
        own, rows = zip(*wanted[first : first + 256], strict=True)
        for word, cosines in zip(own, matrix[list(rows)] @ matrix.T, strict=True):
            near = np.flatnonzero(cosines >= _LEAST_COSINE)
            found[word] = [
                _cased(name, word)
                for name in names[near[np.argsort(-cosines[near], kind="stable")[:k]]]
                if name.isalpha()
                and _key(name) != _key(word)
                and (not has_capitals or name[0].isupper() == word[0].isupper())
                and (not by_character or len(name) == 1)
            ]
    return found


def draw(sites: list[Site], rng: np.random.Generator) -> list[tuple[int, int, Any]]:
    """Some edits that do not overlap, in order. An earlier site has the first claim."""
    edits: list[tuple[int, int, Any]] = []
    taken: set[int] = set()
    for site, (luck, choice) in zip(
        sites, rng.random((len(sites), 2)).tolist(), strict=True
    ):
        if luck < site.chance and taken.isdisjoint(range(site.start, site.stop)):
            taken.update(range(site.start, site.stop))
            edits.append(
                (site.start, site.stop, site.options[int(choice * len(site.options))])
            )
    return sorted(edits, key=lambda edit: edit[0])
