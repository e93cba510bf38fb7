"""Column files as sentences of rows; what the two CoNLL readers share."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..._data import LINE_BREAK, WORD, check_labels
from ..._utils import Array
from ...spans._tags import OUTSIDE, infer_scheme

_NEW_DOCUMENT = re.compile(r"-DOCSTART-|#\s*(newdoc|begin document)\b", re.I)


@dataclass
class Blocks:
    """Sentences, each a list of rows of cells, and the document of each."""

    sentences: list[list[list[str]]] = field(default_factory=list)
    documents: list[int] = field(default_factory=list)
    is_open: bool = False
    _document: int = 0
    #: One object for each distinct text, which saves memory and cache misses.
    _cells: dict[str, str] = field(default_factory=dict)
    #: The last cell in the columns that mark sentences and documents, and the last filled one.
    _marks: dict[str, tuple[str, str]] = field(default_factory=dict)

    def interned(self, row: Sequence[str]) -> list[str]:
        """The row, made of the texts that earlier rows have."""
        return list(map(self._cells.setdefault, row, row))

    def add(self, row: list[str]) -> None:
        """Take a token's row, which other tokens may share."""
        if not self.is_open:
            self.sentences.append([])
            self.documents.append(self._document)
            self.is_open = True
        self.sentences[-1].append(row)

    def close(self, line: str = "") -> None:
        """End the sentence at a line that is no token, and perhaps the document too."""
        self.is_open = False
        self.note(line)

    def note(self, line: str) -> None:
        """Take a comment, which may announce a new document."""
        if self.documents and _NEW_DOCUMENT.match(line):
            self.is_open, self._document = False, self.documents[-1] + 1

    def follow(self, unit: Literal["sentence", "document"], cell: str) -> None:
        """Take a cell of a column that is filled in each row of a unit, or in its first."""
        previous, filled = self._marks.get(unit, ("", ""))
        if cell and (cell != filled or not previous):
            self.close("-DOCSTART-" if unit == "document" else "")
        self._marks[unit] = cell, cell or filled

    def pop_closed(self) -> "Blocks":
        """Remove the sentences that have ended, and return them."""
        n = len(self.sentences) - self.is_open
        closed = Blocks(self.sentences[:n], self.documents[:n])
        del self.sentences[:n], self.documents[:n]
        self._cells.clear()
        return closed

    def column(self, index: int) -> list[list[str]]:
        """One cell for each token."""
        return [[row[index] for row in sentence] for sentence in self.sentences]

    def corpus(
        self,
        word: int,
        label: int,
        extra: Mapping[str, int],
        unlabelled: str | None,
    ) -> tuple[Any, ...]:
        """X, y and each sentence's document."""
        if WORD in extra:
            raise ValueError(
                f"{WORD!r} cannot name an extra column: it holds the token's text."
            )
        X: list[list[Any]] = self.column(word)
        if extra:
            keys = [(WORD, word), *extra.items()]
            X = [
                [{key: row[i] for key, i in keys} for row in rows]
                for rows in self.sentences
            ]
        y: list[list[Any]] = self.column(label)
        if unlabelled is not None:
            y = [
                [None if cell == unlabelled else cell for cell in cells] for cells in y
            ]
        return X, y, np.array(self.documents)


def as_documents(X: list[Any], y: list[Any], groups: Array) -> tuple[Any, ...]:
    """Each document as one sample, with a line break as a token between its sentences."""
    first = X[0][0]
    mark = LINE_BREAK if isinstance(first, str) else dict.fromkeys(first, LINE_BREAK)
    # Among parts of speech, the break has no label, and so no score counts it.
    labels = check_labels(y)
    marks_spans = infer_scheme(labels) or OUTSIDE in labels.values
    tokens: list[list[Any]] = []
    tags: list[list[Any]] = []
    for words, row, group in zip(X, y, groups.tolist(), strict=True):
        if group == len(tokens):
            tokens.append(list(words))
            tags.append(list(row))
        else:
            tokens[-1] += mark, *words
            tags[-1] += OUTSIDE if marks_spans else None, *row
    return tokens, tags, np.arange(len(tokens))


def whole_sentences(
    chunks: Iterable[str], delimiter: str | None = None
) -> Iterator[str]:
    """The same text, cut only after empty rows."""
    gap = re.compile(f"(?s).*\n[ \t{re.escape(delimiter or '')}]*\n")
    pending: list[str] = []
    for chunk in chunks:
        match = gap.match("\n" + chunk)
        end = match.end() - 1 if match else 0
        if end:
            yield "".join([*pending, chunk[:end]])
            pending = []
        pending.append(chunk[end:])
    if any(pending):
        yield "".join(pending)
