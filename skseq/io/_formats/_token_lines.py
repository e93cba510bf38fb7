"""The lines of a column file: which are tokens, and their cells."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from ..._utils import TextFile
from ...spans._tags import split_tag
from ._cells import are_tags
from ._delimited import check_delimiter, split_line
from ._spreadsheets import FORMULA, QUOTED, is_spreadsheet, unescape
from ._titles import DOCUMENT, ID, SENTENCE, TAG, WORD, Column, Titles, count_titles

#: The lines that show a file's layout.
HEAD = 5000
#: Comments that may stand anywhere, whatever their number of columns.
METADATA = re.compile(r"#\s*([\w.-]+ )*[\w.-]+ =( |$)|#(begin|end) document\b")
#: From this many columns on, their number may vary by sentence, as in CoNLL-2012.
MIN_VARYING_WIDTH = 6


def is_document_start(line: str) -> bool:
    """Whether a line is CoNLL-2003's marker."""
    return line[:11].lstrip('"').upper().startswith("-DOCSTART-")


def is_quoted(lines: Iterable[str]) -> bool:
    """Whether tab-separated lines come from a spreadsheet, which quotes some cells."""
    cells = [cell for line in lines if '"' in line for cell in line.split("\t") if cell]
    quoted = [cell for cell in cells if '"' in cell]
    if not quoted or not all(map(QUOTED.fullmatch, quoted)):
        return False
    return len(quoted) == len(cells) or any(
        c == '","' or '""' in c[1:-1] for c in quoted
    )


class TokenLines:
    """How a file's lines split into cells, as its first lines show.

    Attributes
    ----------
    delimiter : str or None
        None stands for runs of blanks.
    titles : list of str
        Empty if there are none.
    start : int
        The number of lines up to and with the titles.
    width : int
        The number of titles, or else of cells in most lines.
    """

    def __init__(
        self,
        file: TextFile,
        given: Iterable[Column] = (),
        header: bool | None = None,
        delimiter: str | None = None,
        comments: bool | None = None,
    ) -> None:
        self.file, self.comments, self.head = file, comments, file.head(HEAD)
        self._names = [name for name in given if isinstance(name, str)]
        self.delimiter = check_delimiter(delimiter) or self._find_delimiter()
        # Where nothing is escaped, "'-" is a token like any other.
        self._is_escaped = is_spreadsheet(file.name) and not any(
            FORMULA.match(cell) and cell[0] != "'"
            for line in self.head
            for cell in line.split(self.delimiter)
        )
        self.quoting = self.delimiter not in (None, "\t") or is_quoted(self.head)
        self.start, self.titles = self._find_titles(header)
        lines = Counter(filter(str.strip, self.head[self.start :]))
        self.widths = Counter[int]()
        for line in [line for line in lines if line[0] != "#"] or lines:
            if (row := self.split(line)) and not is_document_start(line):
                self.widths[len(row)] += lines[line]
        widths = self.widths
        self.width = len(self.titles) or max(
            widths, key=lambda n: (widths[n], n), default=1
        )

    def _find_delimiter(self) -> str | None:
        filled = list(filter(str.strip, self.head))
        filled = [line for line in filled if not line.startswith("#")] or filled
        if filled and 2 * sum("\t" in line.rstrip() for line in filled) >= len(filled):
            return "\t"
        for mark in ",;":
            has_titles = any(self._are_titles(split_line(s, mark)) for s in filled[:11])
            is_everywhere = bool(filled) and all(mark in line for line in filled)
            if has_titles or (is_everywhere and self.file.suffix == ".csv"):
                return mark
        return None

    def _are_titles(self, row: list[str]) -> bool:
        roles: list[Titles | str] = [WORD, TAG, SENTENCE, DOCUMENT, ID, *self._names]
        return (
            count_titles(row, *roles) > 1 and count_titles(row, WORD, *self._names) > 0
        )

    def _find_titles(self, header: bool | None) -> tuple[int, list[str]]:
        rows = ((i, self.split(line)) for i, line in enumerate(self.head, 1))
        rows = (
            r for r in rows if r[1] and not re.match(r"#\s*\w", self.head[r[0] - 1])
        )
        first_rows, widths = list(islice(rows, 11 if header is not False else 0)), set()
        for number, row in first_rows:
            # Lines above the titles have other numbers of cells.
            if self._are_titles(row) and sum(map(bool, row)) not in widths:
                return number, row
            widths.add(sum(map(bool, row)))
        return first_rows[0] if first_rows and (header or self._names) else (0, [])

    def split(self, line: str) -> list[str]:
        """A line's cells, without the empty ones at its end."""
        if self.delimiter is None:
            # Only ASCII blanks separate: an ideographic or no-break space can be a token.
            row = list(filter(None, line.replace("\t", " ").split(" ")))
            if line.startswith("  ") and len(row) == 1 and split_tag(row[0]):
                row.insert(0, " ")  # a space among characters
        elif self.quoting:
            row = split_line(line, self.delimiter)
        else:
            row = line.split(self.delimiter)
        if " " in line:
            row = [cell.strip(" ") or cell for cell in row]
        while row and not row[-1].strip():
            row.pop()
        return (
            [unescape(cell, self._is_escaped) for cell in row] if "'" in line else row
        )

    def fits(self, row: list[str]) -> bool:
        """Whether a token could have this many cells."""
        if self.titles:
            return len(row) <= self.width
        return len(row) == self.width or min(len(row), self.width) >= MIN_VARYING_WIDTH

    @cached_property
    def _last_cells(self) -> list[str]:
        rows = (self.split(line) for line in self.head[self.start :] if line[:1] != "#")
        return [row[-1] for row in rows if row]

    @cached_property
    def _labels(self) -> set[str]:
        return {"#", *self._last_cells}

    def is_comment(self, line: str, row: list[str], in_sentence: bool) -> bool | None:
        """For a line that starts with "#", as hashtags do too. None if it may be either."""
        if self.comments is not None:
            return self.comments
        if METADATA.match(line):
            return True
        is_spaced, has_tab = line[1:2] == " ", "\t" in line
        if in_sentence:
            return False
        if not self.fits(row) or (self.titles and len(row) == 1):
            return is_spaced or not has_tab or row[0] == "#"
        if row[-1] in self._labels or split_tag(row[-1]) or not is_spaced:
            return False
        is_evident = (
            has_tab or self.delimiter or "=" in line or are_tags(self._last_cells)
        )
        return True if is_evident else None
