"""CoNLL column files."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from .._data import (
    WORD,
    StrPath,
    atomic_write,
    check_labels,
    check_sentences,
    read_lines,
    split_ragged,
)
from .._tags import infer_scheme
from ._blocks import Blocks

_METADATA = re.compile(r"#\s*([\w.-]+ )*[\w.-]+ =( |$)|#\s*new(doc|par)\b")
_CELL = re.compile(r" +|(?! )[^\t\n\r\0]+(?<! )")
_QUOTED = re.compile(r'"([^"]|"")*"')
_WORD_TITLES = {
    "word",
    "token",
    "form",
    "text",
    "char",
    "character",
    "词",
    "字",
    "词语",
}
_LABEL_TITLES = {
    "label",
    "tag",
    "ner",
    "ne",
    "ner_tag",
    "entity",
    "pos",
    "upos",
    "chunk",
    "标签",
}


def read_conll(
    path: StrPath,
    *,
    word_column: int | None = None,
    label_column: int | None = None,
    columns: Mapping[str, int] | None = None,
    return_groups: bool = False,
    unlabelled: str | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
) -> tuple[Any, ...]:
    """Read a file with one token a line and an empty line after each sentence.

    Comment lines, ``-DOCSTART-`` lines and a row of column titles are skipped.

    Parameters
    ----------
    path : str or path
    word_column : int, default=None
        Counted from 0. By default the first, or the second if the first numbers the tokens.
    label_column : int, default=None
        By default the last. If that holds no span tags and another column does, you
        are asked to choose.
    columns : mapping from str to int, default=None
        More columns to keep, such as ``{"pos": 1}``. Tokens are then mappings.
    return_groups : bool, default=False
        Also return each sentence's document, for ``GroupKFold``. A document starts at
        ``-DOCSTART-`` or ``# newdoc``.
    unlabelled : str, default=None
        The mark of a token without a label, which becomes None.
    delimiter : str, default=None
        By default tabs if most lines have one, and otherwise spaces. With a delimiter,
        cells may be quoted as in CSV.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of lists of tokens
    y : list of lists of str
    groups : int array of shape (n_sentences,)
        Only with `return_groups`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_conll(f"{folder}/a.txt", [["Ada", "sings"]], [["B-PER", "O"]])
    ...     read_conll(f"{folder}/a.txt")
    ([['Ada', 'sings']], [['B-PER', 'O']])
    """
    blocks, width = _read_blocks(path, list(read_lines(path, encoding)), delimiter)
    extra = dict(columns or {})
    for name, index in {
        "word_column": word_column,
        "label_column": label_column,
        **extra,
    }.items():
        if index is not None and not (
            isinstance(index, int) and -width <= index < width
        ):
            raise ValueError(
                f"{name} is {index!r}, but {path} has columns 0 to {width - 1}."
            )

    label = width - 1 if label_column is None else label_column % width
    _drop_titles(blocks, label)
    word = (
        int(width > 2 and _numbers_tokens(blocks))
        if word_column is None
        else word_column
    )
    if label_column is None:
        _check_last_column(path, blocks, width, word)
    for name, index in {"word_column": word, **extra}.items():
        if index % width == label:
            raise ValueError(
                f"{name} is the label column, {label}, which would give y away."
            )
    return blocks.corpus(word, label, extra, unlabelled, return_groups)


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
    return (
        _splitter(lines, "\t") if _is_quoted(lines) else lambda line: line.split("\t")
    )


def _is_quoted(lines: list[str]) -> bool:
    """Whether tab-separated lines come from a spreadsheet, which doubles quotation marks."""
    cells = [cell for line in lines if '"' in line for cell in line.split("\t") if cell]
    quoted = [cell for cell in cells if '"' in cell]
    if not quoted or not all(map(_QUOTED.fullmatch, quoted)):
        return False
    return len(quoted) == len(cells) or any('""' in cell[1:-1] for cell in quoted)


def _read_blocks(
    path: StrPath, lines: list[str], delimiter: str | None
) -> tuple[Blocks, int]:
    """The file's sentences, and its number of columns."""
    rows = list(map(_splitter(lines, delimiter), lines))
    for row, line in zip(rows, lines, strict=True):
        if " " in line:
            row[:] = [cell.strip(" ") or cell for cell in row]
        while row and not row[-1].strip():
            row.pop()
    widths = Counter(len(row) for row in rows if row and not row[0].startswith("#"))
    widths = widths or Counter(len(row) for row in rows if row)
    if not widths:
        raise ValueError(f"{path} holds no tokens.")
    width = max(widths, key=lambda n: (widths[n], n))
    if width == 1:
        raise ValueError(
            f"{path} has one column, but needs a token and a label on each line, with tabs or "
            "spaces between them. For commas or semicolons, pass delimiter=',' or ';'."
        )

    blocks = Blocks()
    for number, row, line in zip(count(1), rows, lines):
        if not row or row[0].upper().startswith("-DOCSTART-"):
            blocks.close(row[0] if row else "")
        elif (
            row[0].startswith("#")
            and (
                _METADATA.match(line)
                # Otherwise it could be a hashtag, unless it has the wrong number of columns.
                or (
                    len(row) != width
                    and not blocks.is_open
                    and (line[1:2] == " " or "\t" not in line)
                )
            )
        ):
            blocks.note(line)
        elif len(row) != width or "" in row[:1]:
            raise _ragged(path, number, line, len(list(filter(None, row))), width)
        else:
            blocks.add(row)
    if not blocks.sentences:
        raise ValueError(f"{path} holds no tokens.")
    return blocks, width


def _ragged(
    path: StrPath, number: int, line: str, found: int, width: int
) -> ValueError:
    return ValueError(
        f"{path}, line {number}: {line[:60]!r} has {found} column(s) where most lines have "
        f"{width}. Complete the line, or start it with '# ' if it is a title or a note."
    )


def _are_titles(row: list[str], labels: list[Any]) -> bool:
    """Whether a file's first row names its columns, given all of its labels."""
    names = {cell.lower().removesuffix("s") for cell in row}
    is_named = bool(names & _WORD_TITLES and names & _LABEL_TITLES)
    return is_named and labels.count(labels[0]) == 1 < len(labels)


def _drop_titles(blocks: Blocks, label: int) -> None:
    labels = [cell for cells in blocks.column(label) for cell in cells]
    if _are_titles(blocks.sentences[0][0], labels):
        del blocks.sentences[0][0]
        if not blocks.sentences[0]:
            del blocks.sentences[0], blocks.documents[0]


def _numbers_tokens(blocks: Blocks) -> bool:
    """Whether the first column counts up, as opposed to holding words."""
    pairs = [(rows[0][0], rows[-1][0], len(rows)) for rows in blocks.sentences]
    return all(
        a.isdecimal() and b.isdecimal() and int(b) - int(a) == n - 1
        for a, b, n in pairs
    )


def _check_last_column(path: StrPath, blocks: Blocks, width: int, word: int) -> None:
    def has_spans(index: int) -> bool:
        labels = check_labels(blocks.column(index))
        return len(labels.values) > 1 and infer_scheme(labels) is not None

    if infer_scheme(check_labels(blocks.column(-1))):
        return
    for index in filter(has_spans, range(width - 1)):
        words = ", and word_column for the words" if index == word % width else ""
        raise ValueError(
            f"The last column of {path} holds no span tags, but column {index} does. Pass "
            f"label_column={index} for those{words}, or label_column=-1 for the last."
        )
    if width == 10 and blocks.sentences[0][0][0] in ("1", "1-2", "1-3"):
        raise ValueError(
            f"{path} looks like CoNLL-U. Use read_conllu, or pass label_column."
        )


def _quote(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""'))


def write_conll(
    path: StrPath,
    X: Any,
    y: Any,
    *,
    unlabelled: str | None = None,
    encoding: str = "utf-8",
) -> None:
    """Write sentences as tab-separated columns: the word, any other keys, the label.

    The file appears whole or not at all. What the format cannot hold is refused: an
    empty sentence, and a cell that is empty or has a tab or a line break.

    Parameters
    ----------
    path : str or path
    X : list of sentences
        Other keys are written in the order that the first token has them.
    y : list of lists of labels
    unlabelled : str, default=None
        What to write for None.
    encoding : str, default="utf-8"
    """
    sentences = check_sentences(X)
    labels = check_labels(y, like=("X", sentences.offsets))
    if unlabelled is None and (labels.codes < 0).any():
        raise ValueError(
            f"{labels.locate_value(-1)} is None. Pass a mark, as in unlabelled='_'."
        )
    if unlabelled in labels.values:
        raise ValueError(
            f"unlabelled={unlabelled!r} is also a label. Choose another mark."
        )
    sentences.require({WORD, *sentences.columns()}, "a column file needs on every line")
    keys = list(dict.fromkeys([WORD, *sentences.shared_columns()]))
    names = [*map(str, labels.values), unlabelled]

    lines = []
    for t, token in enumerate(sentences.mappings()):
        cells = [*(str(token[key]) for key in keys), names[labels.codes[t]] or ""]
        lines.append("\t".join(cells))
        if not cells[-1].strip() or not all(map(_CELL.fullmatch, cells)):
            raise ValueError(
                f"{sentences.locate(t)} with its label is {cells}, which would not read back "
                "the same. Remove tabs, line breaks, outer spaces and empty cells."
            )
    blocks = split_ragged(lines, sentences.offsets)
    if [] in blocks:
        raise ValueError(
            f"X[{blocks.index([])}] is empty; a column file cannot show that."
        )
    for t, line in enumerate(lines):
        is_marker = line.upper().startswith("-DOCSTART-") or _METADATA.match(line)
        if is_marker or (t == 0 and line.startswith("\ufeff")):
            raise ValueError(
                f"{sentences.locate(t)} would read back as a marker: {line!r}."
            )
    if lines and _are_titles(lines[0].split("\t"), labels.codes.tolist()):
        raise ValueError(f"X[0][0] would read back as column titles: {lines[0]!r}.")
    if _is_quoted(lines):
        blocks = [
            ["\t".join(map(_quote, line.split("\t"))) for line in b] for b in blocks
        ]
    with atomic_write(path) as file:
        file.write(
            "".join("\n".join(block) + "\n\n" for block in blocks).encode(encoding)
        )
