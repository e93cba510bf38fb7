"""Keeping cells as text in a spreadsheet, which would run some as formulas."""

import re
from typing import Any

from ..._utils import suffix_of

#: What a spreadsheet takes for a formula, and the part of that which could do anything.
#: Both match after apostrophes too, so that escaping can be undone.
FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?$)[\t\r]*[=+\-@]")
ACTIVE_FORMULA = re.compile(r"'*(=.+\w|[=+\-@](.*\w\(|[^|]*\|.*!))", re.S)
#: A cell as a spreadsheet quotes it.
QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')


def is_spreadsheet(file: Any) -> bool:
    """Whether a file of this name opens in a spreadsheet."""
    return suffix_of(file) in (".csv", ".tsv")


def escape(cell: str, for_spreadsheet: bool) -> str:
    """A formula gets an apostrophe. Other programs get "-" and "@ada" as they are."""
    formula = FORMULA if for_spreadsheet else ACTIVE_FORMULA
    return f"'{cell}" if formula.match(cell) else cell


def unescape(cell: str, for_spreadsheet: bool) -> str:
    """The inverse of `escape`."""
    is_escaped = cell[:1] == "'" and escape(cell[1:], for_spreadsheet) == cell
    return cell[1:] if is_escaped else cell


def quote(cell: str) -> str:
    """The cell in quotation marks."""
    return '"{}"'.format(cell.replace('"', '""'))


def table_cell(text: str, for_spreadsheet: bool, delimiter: str | None = None) -> str:
    """A cell, escaped and quoted as needed.

    Without a delimiter, it is for tab-separated lines that programs split. They get a
    quotation mark as it is, where in a spreadsheet it would swallow rows.
    """
    cell = escape(text, for_spreadsheet)
    marks = "\r\n" + (delimiter or "\t") + '"' * bool(for_spreadsheet or delimiter)
    return quote(cell) if any(map(cell.__contains__, marks)) else cell
