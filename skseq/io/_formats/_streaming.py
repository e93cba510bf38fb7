"""The tokens of a column file, a chunk at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ..._data import WORD, Columns, Sentences, Strings
from ..._utils import StrPath, offsets_of
from ._blocks import Blocks, whole_sentences
from ._rows import check_indices, drop_titles, find_word_column, read_blocks

_DOCUMENT = re.compile(r"-DOCSTART-.*")
#: The number of lines from which the layout is inferred.
_HEAD = 2000


def stream_columns(
    chunks: Iterable[str],
    path: StrPath,
    *,
    word_column: int | None = None,
    columns: Mapping[str, int] | None = None,
    delimiter: str | None = None,
) -> Iterator[Sentences]:
    """The sentences that `read_conll` would give, though there need be no labels."""
    number, wanted = 1, None
    for chunk in whole_sentences(chunks, delimiter):
        if wanted is None:
            blocks, width = read_blocks(
                path, chunk.split("\n", _HEAD)[:_HEAD], delimiter
            )
            if not blocks.sentences:
                number += chunk.count("\n")
                continue
            chunk = _without_titles(chunk, blocks)
            word = find_word_column(blocks, width, word_column)
            wanted = {WORD: word, **(columns or {})}
            check_indices(path, wanted, width)
        cells = _split_regular(chunk, width, wanted) if delimiter is None else None
        if cells is None:
            blocks, found = read_blocks(path, chunk.split("\n"), delimiter, number)
            if blocks.sentences and found != width:
                raise ValueError(
                    f"{path}, after line {number}: {found} column(s) follow {width}."
                )
            packed = {
                name: Strings.pack(*blocks.column(index))
                for name, index in wanted.items()
            }
            offsets = offsets_of(list(map(len, blocks.sentences)))
            cells = Sentences(packed.pop(WORD), offsets), packed
        number += chunk.count("\n")
        yield Columns.of(*cells) if cells[1] else cells[0]


def _without_titles(chunk: str, blocks: Blocks) -> str:
    """Drop a row of titles from the blocks, and leave its line empty."""
    first = blocks.sentences[0][0]
    if not drop_titles(blocks, -1):
        return chunk
    return re.sub(
        "(?m)^.*" + ".+".join(map(re.escape, first)) + ".*$", "", chunk, count=1
    )


def _split_regular(
    chunk: str, width: int, wanted: dict[str, int]
) -> tuple[Sentences, dict[str, Strings]] | None:
    """What `read_blocks` would find, vectorised; None if some lines are irregular."""
    is_tabbed = "\t" in chunk
    if is_tabbed and (" " in chunk or '""' in chunk or chunk.startswith('"')):
        return None
    if (
        any(mark in chunk for mark in ("\n#new", "\n# "))
        and re.search(r"(?m)^#(new|.* =( |$)| new)", chunk)
    ) or chunk.startswith("#"):
        return None
    if "-DOCSTART-" in chunk:
        chunk = _DOCUMENT.sub("", chunk)
    data = np.frombuffer(bytearray(chunk + "\n\n", "utf-8"), np.uint8)
    ends = np.flatnonzero(
        (data == ord("\n")) | (data == ord("\t" if is_tabbed else " "))
    )
    bounds = np.append(0, ends + 1)
    lasts = np.flatnonzero(data[ends] == ord("\n"))
    sizes, is_empty = np.diff(lasts, prepend=-1), np.diff(bounds) == 1
    is_gap = (sizes == 1) & is_empty[lasts]
    if is_empty.sum() != is_gap.sum() or (sizes[~is_gap] != width).any():
        return None
    data[ends] = 0
    cells, firsts = Strings(data, bounds), lasts[~is_gap] + 1 - width
    packed = {
        name: cells.take(firsts + index % width) for name, index in wanted.items()
    }
    offsets = np.unique(np.append(0, (~is_gap).cumsum()[is_gap]))
    return Sentences(packed.pop(WORD), offsets), packed
