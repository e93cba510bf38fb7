"""The formats that a file's first lines prove, and refusing a file in another format."""

import re

from ..._utils import TextFile
from ._cells import share
from ._titles import LABEL, TEXT, count_titles

FASTTEXT_PREFIX = "__label__"
#: A word and its tag, for each mark that may separate them.
_TAGGED = {mark: re.compile(rf".+[{mark}][A-Za-z][^{mark}]*") for mark in "/|_"}
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[\s*"')
_READERS = {
    "jsonl": "JSON",
    "fasttext": f"lines with {FASTTEXT_PREFIX}",
    "tagged": "words that are joined to their tags",
}


def tag_separator(file: TextFile) -> str | None:
    """The mark in lines such as ``Ann/NNP sang/VBD``, if nearly every word has one."""
    lines = [line.split() for line in file.head(100) if line.strip()]
    items = [item for line in lines for item in line]
    marks = (m for m, tagged in _TAGGED.items() if share(tagged.fullmatch, items) > 0.7)
    return next(marks, None) if share(lambda line: line[1:], lines) >= 0.5 else None


def evident_format(file: TextFile) -> str | None:
    """One of "jsonl", "fasttext" and "tagged", or None."""
    lines = list(filter(str.strip, file.head(100)))
    if _JSON.match("\n".join(line[:200] for line in lines[:5])):
        return "jsonl"
    if share(re.compile(rf"(?<!\S){FASTTEXT_PREFIX}").search, lines) > 0.9:
        return "fasttext"
    has_titles = lines and count_titles(re.split("[\t,;|]", lines[0]), TEXT, LABEL) > 1
    return "tagged" if tag_separator(file) and not has_titles else None


def refuse_other_formats(file: TextFile) -> None:
    """For the readers of plain columns and words, which could misread these."""
    if name := evident_format(file):
        raise ValueError(f"{file} holds {_READERS[name]}. Use read_{name}.")
    if file.head(1)[0].startswith("#FORMAT=WebAnno"):
        raise ValueError(f"{file} is in WebAnno's own format. Export it as CoNLL 2002.")
