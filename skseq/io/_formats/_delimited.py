"""Lines of CSV or TSV as rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ..._utils import TextFile
from ._spreadsheets import QUOTED

#: The lines from the first quotation mark on that show how a TSV file uses them.
_WINDOW = 20_000
_QUOTED_CELL = re.compile(rf"(?<![^\t\r\n]){QUOTED.pattern}(?![^\t\r\n])")
_LINE_END = re.compile(r"\r*\n|\r")


def check_delimiter(delimiter: str | None) -> str | None:
    """One character. A tab may be written as the shell passes it, with a backslash."""
    delimiter = "\t" if delimiter == r"\t" else delimiter
    if delimiter is not None and not (
        isinstance(delimiter, str) and len(delimiter) == 1
    ):
        raise ValueError(f"delimiter must be one character; got {delimiter!r}.")
    return delimiter


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, however it is quoted."""
    if '"' not in line:
        return line.split(delimiter)
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    spaced = f'{delimiter} "' in line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=spaced))


def read_rows(
    file: TextFile, start: int, delimiter: str, quoting: bool | None
) -> Iterator[tuple[int, list[str]]]:
    """The rows after `start` lines, each with its line number. An empty line has no cells."""
    head = next(filter(str.strip, file.head(start + 100)[start:]), "")
    # As in "text, label", where the space is no part of a cell.
    spaced = delimiter != "\t" and 0 < head.count(delimiter) == head.count(
        f"{delimiter} "
    )
    csv.field_size_limit(max(csv.field_size_limit(), 2**26))
    lines: Iterator[str] = islice(file.exact_lines(), start, None)
    number, previous = start + 1, ""
    if quoting is None and delimiter == "\t":
        for line in lines:
            if '"' in line:
                window = [line, *islice(lines, _WINDOW)]
                quoting = _is_quoted(file.at(number), previous, window)
                lines = chain(window, lines)
                break
            text = line.rstrip("\r\n")
            yield number, text.split("\t") if text else []
            number, previous = number + 1, previous or (line if text else "")
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if quoting is False else csv.QUOTE_MINIMAL,
        skipinitialspace=spaced,
        strict=True,
    )
    first = number
    try:
        for row in reader:
            yield number, row
            number = first + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"{file.at(number)}: its quotation marks do not pair up ({error}). Put the text in "
            'double quotes and write each " within it twice, or pass quoting=False.'
        ) from error


def _is_quoted(where: str, first_row: str, lines: Iterable[str]) -> bool:
    """Whether tab-separated lines quote their cells, or merely have quotation marks in them.

    The readings differ gravely where a pair of marks encloses tabs or line ends.
    """
    text = first_row + "".join(lines)
    bare = _QUOTED_CELL.sub("x", text)
    n_tabs = _LINE_END.split(bare.lstrip("\r\n"), 1)[0].count("\t")
    # The window may end within a cell.
    is_cut = text.count("\n") >= _WINDOW
    has_strays = bare.count('"') > is_cut
    cells = list(_QUOTED_CELL.finditer(text))
    spread = [cell for cell in cells if re.search("[\t\r\n]", cell[1])]

    def could_be_rows(cell: re.Match[str]) -> bool:
        start = text.rfind("\n", 0, cell.start()) + 1
        end = _LINE_END.search(text, cell.end())
        rows = _LINE_END.split(text[start : end.start() if end else None])
        return all(row.count("\t") == n_tabs for row in rows if row.strip())

    are_rows = all(map(could_be_rows, spread))
    if has_strays and are_rows:
        return False
    has_other_ends = len(set(_LINE_END.findall(text))) > 1
    if not has_strays and (not (spread and are_rows) or has_other_ends):
        return True
    raise ValueError(
        f"{where} or later: the quotation marks in {spread[0][0][:60]!r} may enclose one cell, "
        "or belong to the texts. Pass quoting=True for the first, or quoting=False."
    )
