"""Pretrained word vectors."""

import gzip
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .._data import HashIndex, Strings, apply_views, parse_view
from .._utils import Array, Record, TextFile, are_indices, import_gensim

#: The forms of a word to look up, in order of preference.
_FORMS = "word", "word.lower", "word.norm"
#: word2vec's first line: the number of vectors, and their size.
_HEADER = re.compile(r"(\d+)\s(\d+)\s*")


@dataclass(eq=False, repr=False)
class Vectors(Record):
    """Distinct words and their float16 vectors, scaled to a root mean square of one.

    Word i has ``matrix[rows[i]]``; words may share a row. `matrix` ends with a row of
    zeros, which the index -1 finds.
    """

    words: Strings
    rows: Array
    matrix: Array
    forms: tuple[str, ...] = _FORMS

    def _is_consistent(self) -> bool:
        return (
            0 < len(self.rows) == len(self.words) == self._table.size
            and self.words.are_text()
            and are_indices(self.rows, len(self.matrix) - 1)
            and self.matrix.shape[1] > 0
            and not self.matrix[-1].any()
        )

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.words.hashes()[0])

    def find(self, words: Strings) -> Array:
        """The row of the first of each word's `forms` that has one, or -1."""
        keys = _forms_of(words, self.forms).hashes()[0]
        found = self._table.find(keys).reshape(-1, len(self.forms))
        first = found[np.arange(len(found)), (found >= 0).argmax(axis=1)]
        return np.where(first < 0, first, self.rows[first])


@cache
def _views(forms: tuple[str, ...]) -> Array:
    return np.array([parse_view(form)[1] for form in forms], np.int64)


def _forms_of(words: Strings, forms: tuple[str, ...]) -> Strings:
    views = apply_views(words, np.arange(len(words)), _views(forms))
    return views[2 * len(forms) : len(views)]


def read_vectors(source: Any, limit: int, needed: Strings) -> Vectors:
    """Up to `limit` distinct vectors: those of the `needed` words, then the source's earliest."""
    if isinstance(source, Vectors) and len(source.matrix) - 1 <= limit:
        return source
    wanted = set(_forms_of(needed.distinct()[0], _FORMS).unpack())
    keys: dict[str, int] = {}  # for each word, the hash of its vector
    chosen: dict[int, tuple[str, Any]] = {}
    others: dict[int, tuple[str, Any]] = {}
    for word, vector in _entries(source):
        if word in keys:
            continue
        key = hash(vector if isinstance(vector, str) else vector.tobytes())
        if word in wanted:
            chosen[key] = word, vector
        elif key not in others and key not in chosen:
            if len(others) == limit:
                continue
            others[key] = word, vector
        keys[word] = key
    kept = dict(islice((chosen | others).items(), limit))
    if not kept:
        raise ValueError("embeddings holds no vectors.")
    entries = list(kept.values())
    matrix = np.zeros((len(entries) + 1, len(_parse_vector(*entries[0]))), np.float32)
    for i, entry in enumerate(entries):
        matrix[i] = _parse_vector(*entry)
    for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1)):
        raise ValueError(
            f"In embeddings, the vector of {entries[row][0]!r} is not finite."
        )
    if not isinstance(source, Vectors):
        matrix /= np.sqrt(np.square(matrix[:-1]).mean(dtype=np.float64)) or 1
    row_of = {key: i for i, key in enumerate(kept)}
    rows = {word: row_of[key] for word, key in keys.items() if key in row_of}
    words, indices = Strings.pack(list(rows)), np.fromiter(rows.values(), np.int32)
    return Vectors(words, indices, matrix.astype(np.float16))


def _parse_vector(word: str, vector: Any) -> Array:
    if not isinstance(vector, str):
        return vector
    try:
        return np.array(vector.split(), np.float32)
    except ValueError as error:
        raise ValueError(
            f"In embeddings, the vector of {word!r} is not numbers."
        ) from error


def _entries(source: Any) -> Iterator[tuple[str, Any]]:
    """Words with their vectors, which may still be text."""
    if isinstance(source, Vectors):
        vectors = map(source.matrix.__getitem__, source.rows)
        return zip(source.words.unpack(), vectors, strict=True)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.name.lower().endswith((".bin", ".bin.gz")):
            return _text_entries(path)
        keyed = import_gensim("A binary file of vectors").models.KeyedVectors
        try:
            source = keyed.load_word2vec_format(
                path, binary=True, unicode_errors="replace"
            )
        except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(
                f"{path} is not a whole file in word2vec's binary format ({error}). For "
                "fastText, use the .vec file."
            ) from error
    if not hasattr(source, "index_to_key"):
        raise TypeError(
            f"embeddings must be a path or gensim's KeyedVectors; got {source!r}."
        )
    return zip(source.index_to_key, source.vectors, strict=False)


def _text_entries(path: Path) -> Iterator[tuple[str, str]]:
    file = TextFile(path, errors="replace")
    try:
        head = [line for line in file.head(100) if line.strip()]
    except ValueError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        raise ValueError(
            f"{path} is not UTF-8 text. A binary word2vec file must end in .bin, and a gzip "
            "file in .gz."
        ) from error
    header = _HEADER.fullmatch(head[0]) if head else None
    # A word may hold spaces, so the size is that of most lines, and counts from the right.
    sizes = Counter(_spaced(line).count(" ") for line in head[bool(header) :])
    size = int(header[2]) if header else max(sizes, key=sizes.__getitem__, default=0)
    lines = ((n, _spaced(line)) for n, line in file.filled_lines())
    count = n_undecodable = 0
    for number, line in islice(lines, bool(header), None):
        *parts, numbers = line.split(" ", max(line.count(" ") - size + 1, 0))
        is_longer = len(parts) > 1 and sizes[line.count(" ")] > max(sizes[size], 1)
        if not parts or not size or is_longer:
            raise ValueError(
                f"{file.at(number)}: expected a word and {size or 'its'} numbers, as the first "
                "lines imply, with spaces between them."
            )
        count += 1
        # word2vec cuts long words at a byte limit, also within a character.
        if "\ufffd" in (word := " ".join(parts)).removesuffix("\ufffd"):
            n_undecodable += 1
        yield word, numbers
    if n_undecodable > max(1, count / 100):
        raise ValueError(f"{path} is not UTF-8 text. Convert it to that.")
    if header and count < int(header[1]):
        raise ValueError(
            f"{path} has {count:,} vectors, but its first line promises {int(header[1]):,}. "
            "If it was cut on purpose, correct or delete that line."
        )


def _spaced(line: str) -> str:
    return line.replace("\t", " ").rstrip(" ")
