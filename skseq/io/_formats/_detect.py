"""Which reader a file needs, where its user has not said."""

import re
from collections.abc import Collection
from itertools import groupby
from pathlib import Path

from ..._data import split_texts
from ..._utils import TextFile
from ._cells import IDENTIFIER, are_phrases, are_tags, share
from ._delimited import split_line
from ._signatures import evident_format
from ._spreadsheets import QUOTED, is_spreadsheet
from ._table_layout import MARKS
from ._titles import ID, LABEL, SENTENCE, TEXT, Titles, count_titles
from ._token_lines import TokenLines, is_document_start

_SUFFIXES = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".conll", ".iob", ".iob2", ".bio", ".bmes"], "conll"),
    **dict.fromkeys([".conllu", ".conllx"], "conllu"),
    ".ann": "brat",
}


def certain_format(file: TextFile) -> str | None:
    """The format that a file's name or first lines prove, if any."""
    if file.source != "-" and Path(file.name).is_dir():
        return "brat"
    return _SUFFIXES.get(file.suffix) or evident_format(file)


def _count_titles(file: TextFile, *roles: Titles) -> int:
    """In the first line, under the delimiter that gives the most."""
    line = next(filter(str.strip, file.head(100)), "")[:10_000]
    return max(count_titles(split_line(line, mark), *roles) for mark in MARKS)


def holds_table(file: TextFile) -> bool:
    """Whether a file of any name has columns: by its titles, or by the marks in each line."""
    lines = list(filter(None, map(str.strip, file.head(100))))
    n_titles = _count_titles(file, TEXT, LABEL, ID)
    # In prose, a space follows a comma, and lines differ in their number of them.
    widths = {len(re.findall(r"[,;](?! )", QUOTED.sub("", line))) for line in lines}
    is_even = len(widths) == 1 and 0 not in widths and len(lines) + n_titles > 2
    return n_titles > 1 or is_even or share(lambda line: "\t" in line, lines) > 0.9


def holds_tokens(
    file: TextFile, labels: Collection[str] | None, delimiter: str | None
) -> bool | None:
    """Whether each line is a token, as opposed to a text; None if it may be either.

    `labels` are the model's, where the file is its input and need not be labelled.
    """
    lines = TokenLines(file, delimiter=delimiter)
    rows = [
        [] if is_document_start(line) else lines.split(line)
        for line in lines.head[lines.start :]
        if not line.startswith("#")
    ]
    filled = list(filter(None, rows))
    if not filled or share(lines.fits, filled) < 0.9:
        return False
    n_sentences = sum(is_filled for is_filled, _ in groupby(rows, bool))
    columns = [[row[j] for row in filled if j < len(row)] for j in range(lines.width)]
    words = {label for label in labels or () if any(map(str.isalpha, label))}
    if any(cells and are_tags(cells) and "O" in cells for cells in columns[1:]):
        return True
    if any(map(are_phrases, columns)):
        return False
    if count_titles(lines.titles, SENTENCE) or (
        columns[1:] and share(words.__contains__, columns[-1]) > 0.5
    ):
        return True
    is_table = is_spreadsheet(file.name) or lines.width > 1
    if is_table and _count_titles(file, TEXT[:1]):
        return False
    if n_sentences == 1 or n_sentences == len(filled):
        return False
    if lines.width == 1:
        sentences = split_texts(columns[0])
        whole = (sentences.offsets[1:] - sentences.offsets[:-1] == 1).mean()
        # About half of Chinese words are one character.
        return True if whole > (0.75 if len(filled) < 50 else 0.3) else None
    if lines.delimiter is None and labels is not None:
        return None if len(filled) > 3 else False
    is_numbered = lines.width == 2 and share(IDENTIFIER.fullmatch, columns[0]) == 1
    return True if n_sentences > 2 and not is_numbered else None
