"""Universal Dependencies files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, Literal, get_args

from ..._data import Sentences, check_sentences
from ..._utils import SourceFile, TextFile, check_value, checked, gc_paused
from ._blocks import Blocks, as_documents, whole_sentences

type Field = Literal[
    "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
]
_FIELDS = get_args(Field.__value__)
#: The id of a multiword range or an empty node.
_NO_WORD = re.compile(r"\d+[-.]\d+")


@gc_paused()
@checked
def read_conllu(
    path: SourceFile,
    *,
    label: Field = "upos",
    columns: Sequence[str] | dict[str, str] = (),
    documents: bool = False,
    return_groups: bool = False,
    encoding: str = "utf-8",
) -> tuple[Any, ...]:
    """Read the words of a CoNLL-U file, without multiword ranges and empty nodes.

    Parameters
    ----------
    path : str, path or file
    label : str, default="upos"
        The field for y: "upos", "xpos", "feats", "deprel" and so on. An underscore
        becomes None in "upos", "xpos" and "deprel", where it means not annotated.
    columns : list of str or dict, default=()
        More fields to keep, by their own names or renamed as in ``{"pos": "xpos"}``.
        Tokens are then mappings.
    documents : bool, default=False
        Give each document as one sample, as :func:`read_conll` does.
    return_groups : bool, default=False
        Also return each sentence's document, for ``GroupKFold``.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of lists of tokens
    y : list of lists of str
    groups : int array of shape (n_sentences,)
        Only with `return_groups`.
    """
    extra = _extra_fields(columns, label)
    file = TextFile.of(path, encoding)
    blocks = _read_blocks(file, file.lines(), [label, *extra.values()], Blocks())
    if not blocks.sentences:
        raise ValueError(f"{file} holds no tokens.")
    file.layout = f"labels in the field {label!r}"
    unlabelled = "_" if label in ("upos", "xpos", "deprel") else None
    corpus = blocks.corpus(0, 1, _positions(extra), unlabelled)
    return (as_documents(*corpus) if documents else corpus)[: 2 + return_groups]


def stream_conllu(
    file: TextFile, columns: Any = (), documents: bool = False
) -> Iterator[tuple[Sentences, list[Any], list[int] | None]]:
    """Batches as `stream_conll` gives them, with these further fields."""

    def batch(done: Blocks) -> tuple[Sentences, list[Any], list[int] | None]:
        X = done.corpus(0, 1, _positions(extra), None)[0]
        return check_sentences(X), [], done.documents if documents else None

    blocks, number, extra = Blocks(), 1, _extra_fields(columns, None)
    for chunk in whole_sentences(file.chunks()):
        _read_blocks(file, chunk.split("\n"), ["form", *extra.values()], blocks, number)
        number += chunk.count("\n")
        yield batch(blocks.pop_closed(documents))
    yield batch(blocks)


def _extra_fields(columns: Any, label: str | None) -> dict[str, str]:
    names = [columns] if isinstance(columns, str) else columns
    extra = names if isinstance(names, dict) else {name: name for name in names}
    others = [field for field in _FIELDS if field != label]
    for name in extra.values():
        check_value(name, "Each of columns", Literal[*others])
    return extra


def _positions(extra: dict[str, str]) -> dict[str, int]:
    return {key: position for position, key in enumerate(extra, 2)}


def _read_blocks(
    file: TextFile,
    lines: Iterable[str],
    fields: list[str],
    blocks: Blocks,
    first: int = 1,
) -> Blocks:
    """Each row has the word, then these fields."""
    pick = itemgetter(*map(_FIELDS.index, ["form", *fields]))
    for number, line in enumerate(lines, first):
        row = line.rstrip().split("\t")
        if row == [""]:
            blocks.close()
        elif line.startswith("#"):
            blocks.note(line)
        elif len(row) == len(_FIELDS) and row[0].isdecimal():
            if row[0] == "1":  # even if the empty line before it was lost
                blocks.close()
            blocks.add(blocks.interned(pick(row)))
        elif len(row) != len(_FIELDS) or not _NO_WORD.fullmatch(row[0]):
            raise ValueError(
                f"{file.at(number)}: {line[:60]!r} is not CoNLL-U, which has a number and "
                "nine more fields, with tabs between them. For other files, use read_conll."
            )
    return blocks
