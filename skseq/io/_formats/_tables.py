"""Texts in CSV and TSV files."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from ..._utils import SourceFile, TextFile, checked, gc_paused
from ._cells import are_phrases, span_types
from ._delimited import check_delimiter, read_rows
from ._signatures import refuse_other_formats
from ._spellings import Spellings
from ._spreadsheets import is_spreadsheet, unescape
from ._table_layout import (
    MARKS,
    find_delimiter,
    find_titles,
    has_titles,
    longer_texts,
    text_and_label,
)
from ._titles import ID, LABEL, TEXT, Column, count_titles, describe, find_column

#: The rows that show what each column holds.
_SAMPLE = 5000


@gc_paused()
@checked
def read_csv(
    path: SourceFile,
    *,
    text_column: Column = None,
    label_column: Column = None,
    header: bool | None = None,
    delimiter: str | None = None,
    quoting: bool | None = None,
    encoding: str = "utf-8",
) -> tuple[list[str], list[str]]:
    """Read labelled texts from a CSV or TSV file.

    Empty rows, and up to ten lines above the column titles, are skipped. Labels that differ
    only in letter case or width are an error. So is a file that could be read in two ways;
    the message names the option that settles it.

    Parameters
    ----------
    path : str, path or file
    text_column, label_column : str or int, default=None
        Titles, in any letter case, or numbers from 0. By default the usual titles, such as
        "text" and "label". Two columns need no titles if one holds texts and the other
        holds labels that repeat.
    header : bool, default=None
        Whether the first row holds titles.
    delimiter : str, default=None
        By default a tab, a comma, a semicolon or a bar.
    quoting : bool, default=None
        Whether quotation marks enclose cells. By default they do, unless they stand
        elsewhere in a tab-separated file.
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_csv(StringIO('Label;Text\\nbad;"dull; long"\\n'))
    (['dull; long'], ['bad'])
    """
    file = TextFile.of(path, encoding)
    table = Table(file, True, text_column, label_column, header, delimiter, quoting)
    assert table.label is not None
    X, y, spellings = [], [], Spellings()
    for number, row in table.rows():
        if [row[0].removeprefix("\ufeff"), *row[1:]] == table.titles:
            continue  # as where files were concatenated
        if row[table.label].strip():
            X.append(row[table.text])
            y.append(spellings.check(row[table.label], file.at(number)))
        elif _is_filled(row):
            raise ValueError(
                f"{file.at(number)}: the label is empty. Fill it in, or delete the row."
            )
    if not X:
        raise ValueError(f"{file} holds no texts.")
    if "O" in y and span_types(y) and not are_phrases(X[:_SAMPLE]):
        raise ValueError(f"{file} has a token and its tag in each row. Use read_conll.")
    return X, y


class Table:
    """A table's titles, if any; its text column and perhaps its label column; and its rows."""

    def __init__(
        self,
        file: TextFile,
        labelled: bool,
        text_column: Column = None,
        label_column: Column = None,
        header: bool | None = None,
        delimiter: str | None = None,
        quoting: bool | None = None,
    ) -> None:
        given = text_column, label_column if labelled else None
        marks = check_delimiter(delimiter) or MARKS
        start, mark = (0, None) if header is False else find_titles(file, marks, *given)
        if given == (None, None):
            refuse_other_formats(file)
        if not (mark := mark or find_delimiter(file, marks)) and labelled:
            raise _no_columns_error(file)
        self.file, self.delimiter = file, mark or ","
        rows = read_rows(file, start, self.delimiter, quoting)
        number, first = next((pair for pair in rows if _is_filled(pair[1])), (0, []))
        if not first:
            raise ValueError(f"{file} holds no texts.")
        sample = list(islice(rows, _SAMPLE))
        filled = [row for _, row in sample if _is_filled(row)]
        columns = list(zip_longest(first, *filled, fillvalue=""))[: len(first)]
        if header is None:
            header = any(isinstance(name, str) for name in given) or has_titles(
                columns, labelled
            )
        while header and not first[-1].strip():
            first.pop()
        self.titles, self.width = first if header else [], len(first)
        self._rows = chain([] if header else [(number, first)], sample, rows)
        self.text, self.label = self._find_columns(columns, labelled, *given)
        if header is None:
            raise ValueError(
                f"{file.at(number)}, {first[:6]}, may hold titles or a sample. Pass "
                "header=True or header=False."
            )
        file.layout = describe(self.titles, texts=self.text, labels=self.label)

    def _find_columns(
        self,
        columns: list[tuple[str, ...]],
        labelled: bool,
        text_column: Column,
        label_column: Column,
    ) -> tuple[int, int | None]:
        file, titles, width, label = self.file, self.titles, self.width, None
        if labelled and width == 1:
            raise _no_columns_error(file)
        text = find_column(file, "text_column", text_column, titles, width, TEXT)
        if labelled or (text is None and width == 2):
            label = find_column(
                file, "label_column", label_column, titles, width, LABEL
            )
        if text is not None and text == label:
            raise ValueError(
                "text_column is the label column, which would give y away."
            )
        cells = [column[bool(titles) :] for column in columns[:width]]
        if (
            text is not None
            and text_column is None
            and not count_titles(titles, TEXT[:1])
        ):
            for other in set(longer_texts(cells, text)) - {label}:
                raise ValueError(
                    f"{file} has the column {titles[text]!r}, but longer texts in "
                    f"{titles[other]!r}. Pass text_column= with the one that you mean."
                )
        if text is not None and (label is not None or not labelled):
            return text, label
        is_pair = width == 2 and not count_titles(titles, ID)
        if is_pair and (pair := text_and_label(cells, text, label)):
            return pair[0], pair[1] if labelled else None
        found = {"text": text, "label": label if labelled else 0}
        missing = " and ".join(f"{k}_column=" for k, v in found.items() if v is None)
        raise ValueError(
            f"Cannot find the columns in {file}, which starts with "
            f"{[column[0][:40] for column in columns[:8]]}. Pass {missing} with a title, "
            "or a number from 0."
        )

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number, and as many cells as the table has columns."""
        rows = self._lone_cells() if self.width == 1 else self._whole_rows()
        if "prediction" not in self.titles:
            return rows
        # The command line wrote this table, and escaped its formulas.
        is_wide = is_spreadsheet(self.file.name)
        return ((n, [unescape(cell, is_wide) for cell in row]) for n, row in rows)

    def _lone_cells(self) -> Iterator[tuple[int, list[str]]]:
        """A lone column needs no quotes, and an empty line between its texts is one too."""
        gaps, has_empty_texts = [], False
        for number, row in self._rows:
            if not row:
                gaps.append((number, [""]))
                continue
            yield from gaps
            yield number, [self.delimiter.join(row if any(row[1:]) else row[:1])]
            gaps, has_empty_texts = [], has_empty_texts or bool(gaps)
        yield from gaps if has_empty_texts else []

    def _whole_rows(self) -> Iterator[tuple[int, list[str]]]:
        width, needed = self.width, max(self.text, self.label or 0)
        for number, row in self._rows:
            if len(row) == width:
                yield number, row
            elif _is_filled(row[width:]) or (len(row) <= needed and _is_filled(row)):
                raise ValueError(
                    f"{self.file.at(number)}: found {len(row)} column(s) where {width} are "
                    f"expected. Put a text that holds {self.delimiter!r} in double quotes."
                )
            elif row[1:] or _is_filled(row):
                yield number, (row + [""] * width)[:width]


def _no_columns_error(file: TextFile) -> ValueError:
    return ValueError(
        f"{file} has no columns of texts and labels; it starts with "
        f"{next(filter(str.strip, file.head(100)), '')[:60]!r}. For a label, a space and a "
        "text on each line, use read_labelled_lines. For other separators, pass delimiter=."
    )


def _is_filled(cells: list[str]) -> bool:
    return bool("".join(cells).strip())
