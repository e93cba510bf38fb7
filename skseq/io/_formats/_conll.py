"""Reading files with a token on each line."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..._data import Columns, Sentences, Strings
from ..._utils import Array, SourceFile, TextFile, checked, gc_paused, offsets_of
from ._blocks import Blocks, as_documents, whole_sentences
from ._cells import BRACKETS
from ._titles import Column
from ._token_lines import is_document_start
from ._token_table import TokenTable


@gc_paused()
@checked
def read_conll(
    path: SourceFile,
    *,
    word_column: Column = None,
    label_column: Column = None,
    sentence_column: Column = None,
    columns: Mapping[str, int | str] | None = None,
    documents: bool = False,
    return_groups: bool = False,
    unlabelled: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    comments: bool | None = None,
    encoding: str = "utf-8",
) -> tuple[Any, ...]:
    """Read a file with one token a line and an empty line after each sentence.

    Comments and ``-DOCSTART-`` lines are skipped. Spans in CoNLL-2012's brackets become
    IOB2 tags. A file that could be read in two ways is an error, whose message names the
    option that settles it.

    Parameters
    ----------
    path : str, path or file
    word_column : str or int, default=None
        A title, or a number from 0. By default a usual title such as "word", or else the
        first column that does not number the tokens.
    label_column : str or int, default=None
        By default a usual title such as "tag", or else the last column. If another column
        holds entities, you are asked to choose.
    sentence_column : str or int, default=None
        A column that marks the sentences in place of empty lines, filled in each row or in
        each sentence's first. By default a usual title such as "sentence_id".
    columns : mapping from str to str or int, default=None
        More columns to keep, such as ``{"pos": 1}``. Tokens are then mappings.
    documents : bool, default=False
        Give each document as one sample, so that a tagger can use its other sentences. The
        token "\\n" stands between them, labelled "O" or, among plain classes, None.
    return_groups : bool, default=False
        Also return each sentence's document, for ``GroupKFold``. A document starts at
        ``-DOCSTART-``, ``# newdoc``, ``#begin document`` or a new "doc_id".
    unlabelled : str, default=None
        The mark of a token without a label, which becomes None.
    header : bool, default=None
        Whether the first row holds titles.
    delimiter : str, default=None
        By default tabs if most lines have one, commas or semicolons if they separate the
        titles, and otherwise spaces.
    comments : bool, default=None
        Whether lines that start with "#" are comments. By default each one is, unless it
        has a token's columns and label.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of lists of tokens
    y : list of lists of str
    groups : int array of shape (n_sentences,)
        Only with `return_groups`.

    Examples
    --------
    >>> from io import StringIO
    >>> read_conll(StringIO("Ada B-PER\\nsings O\\n"))
    ([['Ada', 'sings']], [['B-PER', 'O']])
    """
    file, blocks = TextFile.of(path, encoding), Blocks()
    positions = word_column, label_column, sentence_column, columns
    table = TokenTable(file, True, *positions, header, delimiter, comments)
    assert table.label is not None
    table.parse(list(file.lines()), 1, blocks)
    X, y, groups = blocks.corpus(table.word, table.label, table.extra, unlabelled)
    if BRACKETS.fullmatch(y[0][0] or ""):
        y = _tags_of_brackets(y)
    corpus = as_documents(X, y, groups) if documents else (X, y, groups)
    return corpus[: 2 + return_groups]


def _tags_of_brackets(y: list[list[Any]]) -> list[list[Any]]:
    """IOB2 tags, if all labels are brackets; otherwise the labels as they are."""
    parts = {cell: BRACKETS.fullmatch(cell or "") for row in y for cell in row}
    if not all(parts.values()):
        return y
    converted = []
    for row in y:
        tags, inside = [], "O"
        for match in filter(None, map(parts.get, row)):
            tags.append(f"B-{match[1]}" if match[1] else inside)
            inside = "O" if match[2] else f"I-{match[1]}" if match[1] else inside
        converted.append(tags)
    return converted


def stream_conll(
    table: TokenTable, every: bool, documents: bool = False
) -> Iterator[tuple[Sentences, list[Strings], list[int] | None]]:
    """Batches of sentences; if asked, with `every` column and each sentence's document."""
    wanted = [table.word, *table.extra.values(), *range(table.width * every)]
    for offsets, (words, *others), groups in _stream_columns(table, wanted, documents):
        sentences, n = Sentences(words, offsets), len(table.extra)
        extra = dict(zip(table.extra, others[:n], strict=True))
        yield (Columns.of(sentences, extra) if extra else sentences), others[n:], groups


def _stream_columns(
    table: TokenTable, wanted: list[int], documents: bool
) -> Iterator[tuple[Array, list[Strings], list[int] | None]]:
    def packed(done: Blocks) -> tuple[Array, list[Strings], list[int] | None]:
        offsets = offsets_of(list(map(len, done.sentences)))
        columns = [Strings.pack(*done.column(j)) for j in wanted]
        return offsets, columns, done.documents if documents else None

    blocks, number, chunks = Blocks(), 1, table.file.chunks()
    has_gaps = table.sentence is None and table.document is None
    for chunk in whole_sentences(chunks, table.lines.delimiter) if has_gaps else chunks:
        is_fast = has_gaps and not documents and number > table.lines.start
        if cells := is_fast and split_regular(chunk, table, wanted):
            yield *cells, None
        else:
            table.parse(chunk.removesuffix("\n").split("\n"), number, blocks)
            yield packed(blocks.pop_closed(documents))
        number += chunk.count("\n")
    yield packed(blocks)


def split_regular(
    chunk: str, table: TokenTable, wanted: list[int]
) -> tuple[Array, list[Strings]] | None:
    """What `table.parse` would find, vectorised; None if some line needs its care."""
    lines, width = table.lines, table.width
    mark, other = ("\t", " ") if lines.delimiter else (" ", "\t")
    if lines.quoting or other in chunk or re.search(r"''*[=+\-@]", chunk):
        return None
    if table.titles and mark.join(table.titles) in chunk:
        return None
    for line in set(re.findall(r"\n(#.*|-[Dd].*)", f"\n{chunk}")):
        if (
            line[0] == "#"
            and lines.is_comment(line, lines.split(line), False) is not False
        ):
            return None
        if is_document_start(line):
            chunk = f"\n{chunk}\n".replace(f"\n{line}\n", "\n\n").replace(
                f"\n{line}\n", "\n\n"
            )
    data = np.frombuffer(bytearray(chunk + "\n\n", "utf-8"), np.uint8)
    ends = np.flatnonzero((data == ord("\n")) | (data == ord(mark)))
    bounds = np.append(0, ends + 1)
    lasts = np.flatnonzero(data[ends] == ord("\n"))
    sizes, is_empty = np.diff(lasts, prepend=-1), np.diff(bounds) == 1
    is_gap = (sizes == 1) & is_empty[lasts]
    if is_empty.sum() != is_gap.sum() or (sizes[~is_gap] != width).any():
        return None
    data[ends] = 0
    cells, firsts = Strings(data, bounds), lasts[~is_gap] + 1 - width
    offsets = np.unique(np.append(0, (~is_gap).cumsum()[is_gap]))
    return offsets, [cells.take(firsts + j % width) for j in wanted]
