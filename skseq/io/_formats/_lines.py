"""Files with a sample on each line: words, tagged words, or a text with its label."""

import re
from collections.abc import Iterator

from ..._utils import SourceFile, TextFile, gc_paused
from ._signatures import FASTTEXT_PREFIX, refuse_other_formats, tag_separator
from ._spellings import Spellings

#: The end of a compound in the People's Daily corpus, as in ``[中国/ns 政府/n]nt``.
_COMPOUND_END = re.compile(r"\]/?[A-Za-z]+$")
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}(\S+)")


def _require_some[T](file: TextFile, X: list[T]) -> list[T]:
    if not X:
        raise ValueError(f"{file} is empty.")
    return X


@gc_paused()
def read_segmented(path: SourceFile, *, encoding: str = "utf-8") -> list[list[str]]:
    """Read a sentence from each line, with any white space between its words.

    Parameters
    ----------
    path : str, path or file
    encoding : str, default="utf-8"

    Returns
    -------
    list of lists of str
        Without the empty lines.

    Examples
    --------
    >>> from io import StringIO
    >>> read_segmented(StringIO("我  爱 北京\\n"))
    [['我', '爱', '北京']]
    """
    file = TextFile.of(path, encoding)
    refuse_other_formats(file)
    sentences = list(filter(None, map(str.split, file.lines())))
    if max(map(len, sentences), default=0) < 2:
        raise ValueError(f"{file} has no line with spaces between words.")
    return sentences


@gc_paused()
def read_tagged(
    path: SourceFile, *, separator: str | None = None, encoding: str = "utf-8"
) -> tuple[list[list[str]], list[list[str]]]:
    """Read a sentence from each line, with a tag joined to each word: ``Ann/NNP sang/VBD``.

    The brackets around a compound, as in ``[中国/ns 政府/n]nt``, are dropped.

    Parameters
    ----------
    path : str, path or file
    separator : str, default=None
        By default "/", "|" or "_". A word may hold it too: the tag follows the last one.
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_tagged(StringIO("Ann|B-PER sang|O\\n"))
    ([['Ann', 'sang']], [['B-PER', 'O']])
    """
    file = TextFile.of(path, encoding)
    pairs = _require_some(file, list(stream_tagged(file, separator)))
    return [words for words, _ in pairs], [tags for _, tags in pairs]


def stream_tagged(
    file: TextFile, separator: str | None = None
) -> Iterator[tuple[list[str], list[str]]]:
    """Each line's words and tags."""
    mark = separator or tag_separator(file) or "/"
    file.layout = f"word{mark}tag"
    for number, line in file.filled_lines():
        words, tags, opening = list[str](), [], None
        for item in line.split():
            if item.startswith("[") and not item.startswith(f"[{mark}"):
                opening = len(words)
            closes = opening is not None and _COMPOUND_END.search(item)
            word, _, tag = (item[: closes.start()] if closes else item).rpartition(mark)
            if not word or not tag:
                raise ValueError(
                    f"{file.at(number)}: {item[:60]!r} is not a word, {mark!r} and a tag. "
                    "Complete it, or pass separator=."
                )
            words.append(word)
            tags.append(tag)
            if closes and opening is not None:
                words[opening], opening = words[opening][1:], None
        if len(words) > 2 and all(mark in word for word in words):
            raise ValueError(
                f"{file.at(number)} has several tags for each word. Keep one of them."
            )
        yield words, tags


@gc_paused()
def read_fasttext(
    path: SourceFile, *, encoding: str = "utf-8"
) -> tuple[list[str], list[str]]:
    """Read a text from each line, which has its label anywhere as ``__label__name``.

    Parameters
    ----------
    path : str, path or file
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_fasttext(StringIO("__label__bad dull and long\\n"))
    (['dull and long'], ['bad'])
    """
    file, spellings = TextFile.of(path, encoding), Spellings()
    X, y = [], []
    for number, line in file.filled_lines():
        if len(labels := set(_FASTTEXT_LABEL.findall(line))) != 1:
            raise ValueError(
                f"{file.at(number)} has {len(labels)} labels, but needs one, as in "
                f"'{FASTTEXT_PREFIX}good a fine film'."
            )
        X.append(without_fasttext_labels(line))
        y.append(spellings.check(labels.pop(), file.at(number)))
    return _require_some(file, X), y


def without_fasttext_labels(line: str) -> str:
    """A line's text."""
    return _FASTTEXT_LABEL.sub("", line).strip()


@gc_paused()
def read_labelled_lines(
    path: SourceFile, *, encoding: str = "utf-8"
) -> tuple[list[str], list[str]]:
    """Read a label, white space and a text from each line, as in TREC and SST.

    Parameters
    ----------
    path : str, path or file
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_labelled_lines(StringIO("HUM:desc Who was Galileo ?\\n"))
    (['Who was Galileo ?'], ['HUM:desc'])
    """
    file, spellings = TextFile.of(path, encoding), Spellings()
    refuse_other_formats(file)
    X, y = [], []
    for number, line in file.filled_lines():
        label, text = split_label(line)
        if not text:
            raise ValueError(
                f"{file.at(number)}: {line[:60]!r} is not a label, a space and a text."
            )
        X.append(text)
        y.append(spellings.check(label, file.at(number)))
    return _require_some(file, X), y


def split_label(line: str) -> tuple[str, str]:
    """A line's first word and the rest. A label before a tab may have spaces."""
    label, text, *_ = (
        *line.strip().split("\t" if "\t" in line.strip() else None, 1),
        "",
        "",
    )
    return label, text.strip()
