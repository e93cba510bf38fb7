"""What a table's first rows show: its delimiter, its titles, and the roles of two columns."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress

from ..._utils import TextFile
from ._cells import IDENTIFIER, PHRASE, are_phrases, are_repeated, share
from ._delimited import split_line
from ._titles import ID, LABEL, TEXT, Column, count_titles

MARKS = "\t,;|"
#: Short enough for a title: three words or eight Chinese characters.
_NAME = re.compile(r"[A-Za-z_#]*([ -][A-Za-z_#]+){0,2}|[^\W\d]{1,8}")
#: A line that sets a table apart from its heading.
_ABOVE_TITLES = re.compile(r"\s*$|#|sep=")


def find_titles(file: TextFile, marks: str, *given: Column) -> tuple[int, str | None]:
    """The number of lines above a row with usual or given titles, and its delimiter."""
    head = file.head(100)
    lines = [(i, line) for i, line in enumerate(head) if line.strip()]
    lone, shapes = None, set[tuple[str, int]]()
    for i, line in lines[:11]:
        for mark in marks:
            cells = list(filter(str.strip, split_line(line[:10_000], mark)))
            count = count_titles(cells, TEXT, LABEL, ID, *given)
            # One title could be a cell like any other, unless no such row precedes it.
            is_first = (mark, len(cells)) not in shapes
            is_first |= len(cells) == 1 and bool(_ABOVE_TITLES.match(head[i - 1]))
            is_first &= not lone and (i == lines[0][0] or not isinstance(given[0], int))
            if count > 1 or (count and is_first and cells[1:]):
                return i, mark
            if count and is_first:
                lone = i, "," if "," in marks and file.suffix != ".tsv" else marks[0]
            shapes.add((mark, len(cells)))
    return lone or (0, None)


def find_delimiter(file: TextFile, marks: str) -> str | None:
    """A tab if each line has one, or else the mark that splits most rows like the first."""
    lines, scores = [f"{line}\n" for line in file.head(100) if line.strip()], {}
    if len(marks) == 1 or all("\t" in line for line in lines):
        return marks[0]
    for mark in marks:
        with suppress(csv.Error):
            widths = list(map(len, csv.reader(lines, delimiter=mark)))
            scores[mark] = (widths[0] > 1) * widths.count(widths[0]) / len(widths)
    best = [m for m, score in scores.items() if 0.6 < score == max(scores.values())]
    if best[1:] and best[0] != "\t":
        raise ValueError(f"{file} has each of {best} in its rows. Pass delimiter=.")
    return best[0] if best else None


def has_titles(columns: Sequence[Sequence[str]], labelled: bool) -> bool | None:
    """Whether the first cells are titles; None if they may be either."""
    first = [column[0].strip() for column in columns]
    count = count_titles(first, TEXT, LABEL, ID)
    is_numbered = first[1:] and first == list(map(str, range(len(first))))  # by pandas
    if count > 1 or count_titles(first, TEXT[:1], LABEL[:1]) or is_numbered:
        return True
    if any(column[0].strip() and column[0] in column[1:] for column in columns):
        return False
    if count and (count_titles(first, LABEL[:2]) or not share(PHRASE.search, first)):
        return True
    could_be = count or (not labelled and all(map(_NAME.fullmatch, first)))
    return (
        None if could_be or any(_stands_out(*column) for column in columns) else False
    )


def _stands_out(cell: str, *others: str) -> bool:
    among_ids = share(IDENTIFIER.fullmatch, others) == 1 and _NAME.fullmatch(cell)
    among_phrases = are_phrases(others) and not PHRASE.search(cell)
    return bool(among_ids) or among_phrases or are_repeated(others)


def longer_texts(columns: Sequence[Sequence[str]], text: int) -> list[int]:
    """The columns that hold far longer texts than this one."""
    sizes = [sum(map(len, cells)) for cells in columns]
    return [
        j
        for j, cells in enumerate(columns)
        if sizes[j] > 2 * sizes[text]
        and are_phrases(cells)
        and share(IDENTIFIER.fullmatch, cells) < 0.9
    ]


def text_and_label(
    columns: Sequence[Sequence[str]], text: int | None, label: int | None
) -> tuple[int, int] | None:
    """The roles of two columns, if what they hold bears out those that no title gives."""
    for t, y in (0, 1), (1, 0):
        texts, labels = columns[t], columns[y]
        are_texts = are_phrases(texts) and not are_repeated(texts)
        # A handful of rows cannot show that labels repeat, but ids would have digits.
        are_names = len(labels) <= 10 and all(
            s.replace("_", "").isalpha() for s in labels
        )
        if text == t and (are_repeated(labels) or are_names):
            return t, y
        if label == y and (
            are_phrases(texts) or share(IDENTIFIER.fullmatch, texts) < 0.5
        ):
            return t, y
        if text is label is None and are_texts and are_repeated(labels):
            return t, y
    return None
