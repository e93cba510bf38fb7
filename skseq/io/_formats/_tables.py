"""Labelled texts in CSV and TSV files."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ..._utils import StrPath, read_lines
from ._rows import QUOTED
from ._spellings import Spellings

_TITLES = {
    "text": ["text", "sentence", "review", "content", "message", "文本", "内容"],
    "label": ["label", "category", "class", "intent", "target", "标签", "类别"],
}
#: A text that a spreadsheet spread over lines: its first line, without the closing mark.
_OPEN = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*$')
Column = str | int | None


def read_csv(
    path: StrPath,
    *,
    text_column: Column = None,
    label_column: Column = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
) -> tuple[list[str], list[str]]:
    """Read labelled texts from a CSV or TSV file.

    Empty rows, and up to ten lines above the column titles, are skipped. Labels that differ
    only in letter case or width are an error.

    Parameters
    ----------
    path : str or path
    text_column, label_column : str or int, default=None
        Titles, in any letter case; or numbers from 0, in a file that has no titles. By
        default the usual titles, such as "text" and "label". Of two columns, one title is
        enough.
    delimiter : str, default=None
        By default a tab, a comma or a semicolon, whichever separates the titles.
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : lists of str

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "a.csv")
    ...     _ = path.write_text('Label;Text\\nbad;"dull; long"\\n')
    ...     read_csv(path)
    (['dull; long'], ['bad'])
    """
    X, y, spellings = [], [], Spellings()
    wanted = {"text": text_column, "label": label_column}
    for number, (text, label) in stream_cells(path, wanted, delimiter, encoding):
        if not label.strip():
            raise ValueError(
                f"{path}, line {number}: the label is empty. Fill it in, or delete the row."
            )
        X.append(text)
        y.append(spellings.check(label, f"{path}, line {number}"))
    if not X:
        raise ValueError(f"{path} holds no texts.")
    return X, y


def stream_cells(
    path: StrPath, wanted: dict[str, Column], delimiter: str | None, encoding: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number, and its cells for the "text" and perhaps the "label"."""
    lines = enumerate(read_lines(path, encoding), 1)
    head = list(islice(((number, line) for number, line in lines if line.strip()), 1))
    head += islice(lines, 11)
    start, delimiter, width, positions = _find_columns(path, head, wanted, delimiter)
    if len(set(positions)) < len(positions):
        raise ValueError("text_column is the label column, which would give y away.")
    for number, row in _rows(path, chain(head[start:], lines), delimiter, width):
        if any(map(str.strip, row)):
            is_short = len(row) < width and len(row) <= max(positions)
            if is_short or any(map(str.strip, row[width:])):
                raise ValueError(
                    f"{path}, line {number}: found {len(row)} column(s) where {width} are "
                    f"expected. Put a text that holds {delimiter!r} in double quotes."
                )
            yield number, [row[position] for position in positions]


def _find_columns(
    path: StrPath,
    head: list[tuple[int, str]],
    wanted: dict[str, Column],
    delimiter: str | None,
) -> tuple[int, str, int, list[int]]:
    """Where in `head` the rows start, their delimiter and width, and the wanted columns."""
    numbered = [column for column in wanted.values() if isinstance(column, int)]
    candidates = [
        (i, mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True), []))
        for i, (_, line) in enumerate(head)
        for mark in delimiter or "\t,;"
    ]
    if len(numbered) == len(wanted):
        for i, mark, cells in candidates:
            if (
                not i
                and len(cells) > 1
                and all(-len(cells) <= n < len(cells) for n in numbered)
            ):
                has_titles = len(_titled(cells, dict.fromkeys(_TITLES))) == len(_TITLES)
                positions = [n % len(cells) for n in numbered]
                return int(has_titles), mark, len(cells), positions
    elif not numbered:
        # Every title, or else one of two columns; a lone title only if no more is wanted.
        for min_titles, min_cells in (len(wanted), 2), (1, 2), (1, len(wanted)):
            for i, mark, cells in candidates:
                while cells and not cells[-1].strip():
                    cells.pop()
                found = _titled(cells, wanted)
                missing = [
                    column for name, column in wanted.items() if name not in found
                ]
                if (
                    len(found) >= min_titles
                    and len(cells) >= min_cells
                    and (not missing or (missing == [None] and len(cells) == 2))
                ):
                    other = 1 - min(found.values())
                    positions = [found.get(name, other) for name in wanted]
                    return i + 1, mark, len(cells), positions
    names = " and ".join(f"{name}_column" for name in wanted)
    raise ValueError(
        f"Cannot find the columns in {path}, which starts "
        f"with {head[0][1][:80] if head else ''!r}. "
        f"Give {names} as titles or, if it has none, as numbers from 0."
    )


def _titled(cells: list[str], wanted: dict[str, Column]) -> dict[str, int]:
    titles = [cell.strip().casefold() for cell in cells]
    found: dict[str, int] = {}
    for name, column in wanted.items():
        options = (
            [*_TITLES[name], f"{name}s"]
            if column is None
            else [str(column).strip().casefold()]
        )
        for title in options:
            if title in titles:
                found.setdefault(name, titles.index(title))
    return found


def _rows(
    path: StrPath, lines: Iterable[tuple[int, str]], delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Rows, by the line on which they start.

    Tab-separated files often have no quoting, and stray quotation marks in their texts. So
    there a line is a row, unless it opens a quotation that the next lines must go on with.
    """
    lines, ahead = iter(lines), deque[tuple[int, str]]()
    source = iter(lambda: ahead.popleft() if ahead else next(lines, None), None)
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    for number, line in source:
        if '"' not in line:
            yield number, line.split(delimiter)
            continue
        if delimiter == "\t" and line.count("\t") == width - 1:
            following = next(source, None) if _OPEN.search(line) else None
            ahead.extendleft(filter(None, [following]))
            if following is None or following[1].count("\t") == width - 1:
                yield number, list(map(_unquote, line.split("\t")))
                continue
        rest = (f"{text}\n" for _, text in chain([(number, line)], source))
        rows = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            yield number, next(rows)
        except csv.Error as error:
            raise ValueError(
                f"{path}, line {number}: its quotation marks do not pair up ({error}). Put the "
                'text in double quotes, and write each " within it twice.'
            ) from error


def _unquote(cell: str) -> str:
    match = QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell
