"""Writing files with a token on each line."""

import re
from io import StringIO
from itertools import pairwise
from typing import IO, Any

from ..._data import (
    IGNORE_INDEX,
    LINE_BREAK,
    WORD,
    Sentences,
    check_labels,
    check_sentences,
    list_rows,
    ragged,
    split_ragged,
)
from ..._utils import StrPath, TextFile, gc_paused, open_output
from ._spreadsheets import is_spreadsheet, quote, table_cell
from ._token_lines import HEAD, METADATA, TokenLines, is_document_start, is_quoted

_CELL = re.compile(r" +|(?! )[^\t\n\r\0]+(?<! )")


@gc_paused()
def write_conll(
    path: StrPath | IO[Any],
    X: Any,
    y: Any,
    *,
    unlabelled: str | None = None,
    encoding: str = "utf-8",
) -> None:
    """Write sentences as tab-separated columns: the word, any other keys, the label.

    The file appears whole or not at all. What the format cannot hold is refused: an
    empty sentence, and a cell that is empty or has a tab or a line break. A token that a
    spreadsheet would run as a formula gets an apostrophe, which `read_conll` removes.

    Parameters
    ----------
    path : str, path or file
        A name that ends in ".gz" gives a gzip file.
    X : list of sentences
        Or of documents, as `read_conll` gives them. Other keys are written in the order
        that the first token has them.
    y : list of lists of labels
    unlabelled : str, default=None
        What to write for None and -100. By default, -100 is written as it is.
    encoding : str, default="utf-8"

    Examples
    --------
    >>> from io import StringIO
    >>> write_conll(file := StringIO(), [["Ada", "sings"]], [["B-PER", "O"]])
    >>> file.getvalue()
    'Ada\\tB-PER\\nsings\\tO\\n\\n'
    """
    sentences, y, openings = _split_documents(check_sentences(X), list_rows(y, "y"))
    labels = check_labels(y, like=("X", sentences.offsets))
    if unlabelled is None and (labels.codes < 0).any():
        _refuse_none(y)
        unlabelled = str(IGNORE_INDEX)
    if unlabelled in labels.values:
        raise ValueError(
            f"unlabelled={unlabelled!r} is also a label. Choose another mark."
        )
    sentences.require({WORD, *sentences.columns()}, "a column file needs on every line")
    keys = [key for key in sentences.shared_columns() if key != WORD]
    columns = [
        sentences.column(WORD).unpack(),
        *([str(token[key]) for token in sentences.mappings()] for key in keys),
        ragged([*map(str, labels.values), unlabelled])[labels.codes].tolist(),
    ]
    rows = list(zip(*columns, strict=True))
    lines = _lines(sentences, rows, is_spreadsheet(path))
    blocks = split_ragged(list(map(lines.get, rows)), sentences.offsets)
    if [] in blocks:
        raise ValueError(
            f"X[{blocks.index([])}] is empty; a column file cannot show that."
        )
    marker = "\t".join(["-DOCSTART-", *["O"] * (len(columns) - 1)])
    for s in openings:
        blocks[s][:0] = marker, ""
    text = "".join("\n".join(block) + "\n\n" for block in blocks)
    if titles := TokenLines(TextFile(StringIO(text[:HEAD]))).titles:
        raise ValueError(f"The first token would read back as column titles: {titles}.")
    with open_output(path, encoding) as write:
        write(text.encode(encoding))


def _split_documents(
    samples: Sentences, y: list[Any]
) -> tuple[Sentences, list[Any], list[int]]:
    """Sentences, their labels and those that open a document, if any sample has several."""
    words = samples.column(WORD).unpack()
    if LINE_BREAK not in words:
        return samples, y, []
    check_labels(y, like=("X", samples.offsets))
    X, labels, openings = list[Any](), list[Any](), []
    rows = (split_ragged(flat, samples.offsets) for flat in (words, samples.tokens()))
    for own_words, tokens, tags in zip(*rows, y, strict=True):
        openings.append(len(X))
        breaks = [t for t, word in enumerate(own_words) if word == LINE_BREAK]
        for a, b in pairwise([-1, *breaks, len(tokens)]):
            X.append(tokens[a + 1 : b])
            labels.append(None if tags is None else tags[a + 1 : b])
    return check_sentences(X), labels, openings


def _refuse_none(y: list[Any]) -> None:
    for s, row in enumerate(y):
        if None in (labels := [None] if row is None else list(row)):
            place = f"y[{s}]" if row is None else f"y[{s}][{labels.index(None)}]"
            raise ValueError(f"{place} is None. Pass a mark, as in unlabelled='_'.")


def _lines(
    sentences: Sentences, rows: list[tuple[str, ...]], for_spreadsheet: bool
) -> dict[tuple[str, ...], str]:
    """The line of each distinct row."""
    lines = {}
    for row in dict.fromkeys(rows):
        line = "\t".join(row)
        if not all(map(_CELL.fullmatch, row)) or not row[-1].strip():
            raise ValueError(
                f"{sentences.locate(rows.index(row))} with its label is {list(row)}, which "
                "would not read back the same. Remove tabs, line breaks, outer spaces and "
                "empty cells."
            )
        is_marker = is_document_start(line) or METADATA.match(line) or line[:2] == "# "
        if is_marker or (line[0] == "\ufeff" and (row[0][1:] or row == rows[0])):
            raise ValueError(
                f"{sentences.locate(rows.index(row))} would read back as a marker: {line!r}."
            )
        lines[row] = "\t".join([table_cell(cell, for_spreadsheet) for cell in row])
    if not for_spreadsheet and is_quoted(lines.values()):
        return {r: "\t".join(map(quote, line.split("\t"))) for r, line in lines.items()}
    return lines
