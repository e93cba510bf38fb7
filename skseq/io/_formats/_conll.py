"""CoNLL column files."""

import re
from collections.abc import Mapping
from typing import Any

from ..._data import (
    IGNORE_INDEX,
    WORD,
    check_labels,
    check_sentences,
    list_rows,
    ragged,
    split_ragged,
)
from ..._utils import StrPath, atomic_write, gc_paused, read_lines
from ...spans._tags import infer_scheme
from ._blocks import Blocks
from ._rows import (
    METADATA,
    are_titles,
    check_indices,
    drop_titles,
    find_word_column,
    is_quoted,
    read_blocks,
)

_CELL = re.compile(r" +|(?! )[^\t\n\r\0]+(?<! )")


@gc_paused()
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
    blocks, width = read_blocks(path, list(read_lines(path, encoding)), delimiter)
    if not blocks.sentences:
        raise ValueError(f"{path} holds no tokens.")
    if width == 1:
        raise ValueError(
            f"{path} has one column, but needs a token and a label on each line, with tabs or "
            "spaces between them. For commas or semicolons, pass delimiter=',' or ';'."
        )
    extra = dict(columns or {})
    check_indices(
        path, {"word_column": word_column, "label_column": label_column, **extra}, width
    )

    label = width - 1 if label_column is None else label_column % width
    drop_titles(blocks, label)
    word = find_word_column(blocks, width, word_column)
    if label_column is None:
        _check_last_column(path, blocks, width, word)
    for name, index in {"word_column": word, **extra}.items():
        if index % width == label:
            raise ValueError(
                f"{name} is the label column, {label}, which would give y away."
            )
    return blocks.corpus(word, label, extra, unlabelled, return_groups)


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


def _refuse_none(y: list[Any]) -> None:
    for s, row in enumerate(y):
        if None in (labels := [None] if row is None else list(row)):
            place = f"y[{s}]" if row is None else f"y[{s}][{labels.index(None)}]"
            raise ValueError(f"{place} is None. Pass a mark, as in unlabelled='_'.")


def _quote(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""'))


@gc_paused()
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
        What to write for None and -100. By default, -100 is written as it is.
    encoding : str, default="utf-8"
    """
    sentences, y = check_sentences(X), list_rows(y, "y")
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
    lines = list(map("\t".join, zip(*columns, strict=True)))
    for line in dict.fromkeys(lines):
        cells = line.split("\t")
        are_whole = len(cells) == len(columns) and all(map(_CELL.fullmatch, cells))
        if not are_whole or not cells[-1].strip():
            t = lines.index(line)
            raise ValueError(
                f"{sentences.locate(t)} with its label is {[c[t] for c in columns]}, which would "
                "not read back the same. Remove tabs, line breaks, outer spaces and empty cells."
            )
        is_marker = line.upper().startswith("-DOCSTART-") or METADATA.match(line)
        if is_marker or (line.startswith("\ufeff") and line == lines[0]):
            raise ValueError(
                f"{sentences.locate(lines.index(line))} would read back as a marker: {line!r}."
            )
    blocks = split_ragged(lines, sentences.offsets)
    if [] in blocks:
        raise ValueError(
            f"X[{blocks.index([])}] is empty; a column file cannot show that."
        )
    if lines and are_titles(lines[0].split("\t"), labels.codes.tolist()):
        raise ValueError(f"X[0][0] would read back as column titles: {lines[0]!r}.")
    if is_quoted(lines):
        blocks = [
            ["\t".join(map(_quote, line.split("\t"))) for line in b] for b in blocks
        ]
    with atomic_write(path) as file:
        file.write(
            "".join("\n".join(block) + "\n\n" for block in blocks).encode(encoding)
        )
