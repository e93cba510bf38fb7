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

    def pop_closed(self, by_document: bool = False) -> "Blocks":
        """Remove the sentences or documents that have ended, and return them."""
        n = len(self.sentences) - self.is_open
        if by_document and self.documents:
            n = self.documents.index(self.documents[-1])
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


def join_documents(
    rows: list[Any], groups: Sequence[int], mark: Any = None
) -> list[Any]:
    """Each document's rows as one, with a `mark` between them; by default a line break."""
    if mark is None and not isinstance(first := rows[0][0], str):
        mark = dict.fromkeys(first, LINE_BREAK)
    joined: list[list[Any]] = []
    for s, row in enumerate(rows):
        if s and groups[s] == groups[s - 1]:
            joined[-1] += mark or LINE_BREAK, *row
        else:
            joined.append(list(row))
    return joined


def as_documents(X: list[Any], y: list[Any], groups: Array) -> tuple[Any, ...]:
    """Each document as one sample, with a line break as a token between its sentences."""
    labels, ids = check_labels(y), groups.tolist()
    tags = join_documents(y, ids, OUTSIDE)
    # Among parts of speech, the break has no label, and so no score counts it.
    if not infer_scheme(labels) and OUTSIDE not in labels.values:
        tags = [[None if tag == OUTSIDE else tag for tag in row] for row in tags]
    return join_documents(X, ids), tags, np.arange(len(tags))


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
