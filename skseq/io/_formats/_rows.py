"""Splitting the lines of a column file into cells and sentences."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from ..._utils import StrPath
from ._blocks import Blocks

METADATA = re.compile(r"#\s*([\w.-]+ )*[\w.-]+ =( |$)|#\s*new(doc|par)\b")
#: A cell as a spreadsheet quotes it.
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_WORD_TITLES = {
    "word", "token", "form", "text", "char", "character", "词", "字", "词语",
}  # fmt: skip
_LABEL_TITLES = {
    "label", "tag", "ner", "ne", "ner_tag", "entity", "pos", "upos", "chunk", "标签",
}  # fmt: skip


def _splitter(lines: list[str], delimiter: str | None) -> Callable[[str], list[str]]:
    if delimiter is not None:
        return lambda line: next(csv.reader([line], delimiter=delimiter), [])
    filled = [line for line in lines if line.strip()]
    filled = [line for line in filled if not line.startswith("#")] or filled
    if 2 * sum("\t" in line.rstrip() for line in filled) < len(filled):
        # Only ASCII blanks separate: an ideographic or no-break space can be a token.
        return lambda line: [
            cell for cell in line.replace("\t", " ").split(" ") if cell
        ]
    return _splitter(lines, "\t") if is_quoted(lines) else lambda line: line.split("\t")


def is_quoted(lines: list[str]) -> bool:
    """Whether tab-separated lines come from a spreadsheet, which doubles quotation marks."""
    cells = [cell for line in lines if '"' in line for cell in line.split("\t") if cell]
    quoted = [cell for cell in cells if '"' in cell]
    if not quoted or not all(map(QUOTED.fullmatch, quoted)):
        return False
    return len(quoted) == len(cells) or any('""' in cell[1:-1] for cell in quoted)


def _trimmed(row: list[str], has_spaces: bool) -> list[str]:
    row = [cell.strip(" ") or cell for cell in row] if has_spaces else row
    while row and not row[-1].strip():
        row.pop()
    return row


def read_blocks(
    path: StrPath, lines: list[str], delimiter: str | None, first: int = 1
) -> tuple[Blocks, int]:
    """The sentences of these lines, numbered from `first`, and their number of columns."""
    # Most lines come many times, and are split once.
    counts, split = Counter(lines), _splitter(lines, delimiter)
    parsed = {line: _trimmed(split(line), " " in line) for line in counts}
    widths, all_widths = Counter[int](), Counter[int]()
    for line, row in parsed.items():
        if row:
            (all_widths if row[0].startswith("#") else widths)[len(row)] += counts[line]
    widths = widths or all_widths
    width = max(widths, key=lambda n: (widths[n], n), default=0)

    blocks = Blocks()
    plain = {
        line: blocks.interned(row)
        for line, row in parsed.items()
        if len(row) == width > 0 and row[0][:1] not in "#-"
    }
    for number, line in enumerate(lines, first):
        if row := plain.get(line, []):
            blocks.add(row)
        elif not (row := parsed[line]) or row[0].upper().startswith("-DOCSTART-"):
            blocks.close(row[0] if row else "")
        elif _is_comment(line, row, width, blocks.is_open):
            blocks.note(line)
        elif len(row) != width or "" in row[:1]:
            raise _width_error(path, number, line, len(list(filter(None, row))), width)
        else:
            blocks.add(row)
    return blocks, width


def _is_comment(line: str, row: list[str], width: int, in_sentence: bool) -> bool:
    # Unless it is metadata, it could be a hashtag: a token has the right number of columns.
    is_no_token = len(row) != width and not in_sentence
    is_note = is_no_token and (line[1:2] == " " or "\t" not in line)
    return row[0].startswith("#") and bool(METADATA.match(line) or is_note)


def _width_error(
    path: StrPath, number: int, line: str, found: int, width: int
) -> ValueError:
    return ValueError(
        f"{path}, line {number}: {line[:60]!r} has {found} column(s) where most lines have "
        f"{width}. Complete the line, or start it with '# ' if it is a title or a note."
    )


def are_titles(row: list[str], labels: list[Any]) -> bool:
    """Whether a file's first row names its columns, given all of its labels."""
    names = {cell.lower().removesuffix("s") for cell in row}
    is_named = bool(names & _WORD_TITLES and names & _LABEL_TITLES)
    return is_named and labels.count(labels[0]) == 1 < len(labels)


def find_word_column(blocks: Blocks, width: int, given: int | None) -> int:
    """The given column, or else the first that does not number the tokens."""
    return int(width > 2 and _numbers_tokens(blocks)) if given is None else given


def _numbers_tokens(blocks: Blocks) -> bool:
    """Whether the first column counts up, as opposed to holding words."""
    pairs = [(rows[0][0], rows[-1][0], len(rows)) for rows in blocks.sentences]
    return all(
        a.isdecimal() and b.isdecimal() and int(b) - int(a) == n - 1
        for a, b, n in pairs
    )


def drop_titles(blocks: Blocks, label: int) -> bool:
    """Remove the first row if it names the columns; return whether it did."""
    labels = [cell for cells in blocks.column(label) for cell in cells]
    if not are_titles(blocks.sentences[0][0], labels):
        return False
    del blocks.sentences[0][0]
    if not blocks.sentences[0]:
        del blocks.sentences[0], blocks.documents[0]
    return True


def check_indices(path: StrPath, indices: dict[str, Any], width: int) -> None:
    """Require each to be None or a column."""
    for name, index in indices.items():
        is_column = isinstance(index, int) and -width <= index < width
        if index is not None and not is_column:
            raise ValueError(
                f"{name} is {index!r}, but {path} has columns 0 to {width - 1}."
            )
