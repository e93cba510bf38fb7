"""Texts as users give them, checked and split into tokens."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from .._utils import offsets_of
from ._lineage import Marked
from ._sentences import Sentences, split_ragged
from ._strings import Strings
from ._tokenizer import Tokens, tokenize

#: A string, or its tokens.
Text = str | list[str]
Pair = tuple[Text, Text]


def check_texts(
    X: Any, name: str = "X", *, token_lists: bool | None = None
) -> list[Text]:
    """The texts of a list, a Series or a single column.

    A list of one string is a row of a column, unless texts are known to come as
    `token_lists`. None infers that: it is true if any list has another length.
    """
    if type(X) is not list and (
        isinstance(X, str | bytes | Mapping | Set)
        or not (isinstance(X, Iterable) or hasattr(X, "__array__"))
    ):
        raise TypeError(
            f"{name} is {reprlib.repr(X)}, but must be a list of texts. Wrap a single "
            "text in a list."
        )
    if hasattr(X, "toarray") or hasattr(X, "__array__"):
        X = X if hasattr(X, "toarray") else np.asarray(X)
        is_column = X.shape[1:] in [(), (1,)]
        is_numeric = X.dtype.kind in "biufc" and X.size
        # A column of missing texts is numeric too, and gets its own message below.
        if is_numeric and not (is_column and np.isnan(X.sum())):
            raise TypeError(
                f"{name} holds numbers, but must hold texts. Leave out any vectorizer before "
                "this step."
            )
        if X.ndim != 1 and X.shape[1:] != (1,):
            raise ValueError(
                f"{name} has shape {X.shape}, but must be one column of texts. Select that "
                "column: another is often the label. For two texts, set pairs=True."
            )
        X = X.ravel().tolist()
    rows = list(X)
    if set(map(type, rows)) <= {str}:
        return rows
    rows = [_check_text(row, f"{name}[{i}]") for i, row in enumerate(rows)]
    if token_lists is None:
        sizes = {len(row) for row in rows if isinstance(row, list)}
        token_lists = sizes != {1}
        has_pairs = sizes == {2} and len(rows) > 2
        if has_pairs and sum(" " in "".join(row) for row in rows) > len(rows) / 2:
            raise ValueError(
                f"{name} has two columns, as in {reprlib.repr(rows[0])}, but must be one column "
                "of texts. Select that column: the other is often the label. For two "
                "texts, set pairs=True."
            )
    if token_lists:
        return rows
    return [row[0] if isinstance(row, list) and len(row) == 1 else row for row in rows]


def check_pairs(X: Any, name: str = "X") -> list[Pair]:
    """The rows of two columns of texts."""
    rows = np.asarray(X, object) if hasattr(X, "columns") else X
    if isinstance(rows, str | bytes | Mapping | Set) or not isinstance(rows, Iterable):
        raise TypeError(
            f"{name} is {reprlib.repr(X)}, but must be a list of pairs of texts."
        )
    pairs = []
    for i, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != 2:
            raise ValueError(
                f"{name}[{i}] is {reprlib.repr(row)}, but with pairs=True each sample must be two "
                "texts. Give two columns."
            )
        first, second = (_check_text(row[k], f"{name}[{i}][{k}]") for k in (0, 1))
        pairs.append((first, second))
    return pairs


def _check_text(row: Any, where: str) -> Text:
    if isinstance(row, str):
        return row if isinstance(row, Marked) else str(row)
    if not isinstance(row, list | tuple) and not getattr(row, "ndim", 0):
        raise TypeError(
            f"{where} is {reprlib.repr(row)}, but a text must be a string or a list of tokens. "
            "Drop a missing text, or give it as ''."
        )
    for t, token in enumerate(row):
        if not isinstance(token, str):
            raise TypeError(
                f"{where}[{t}] is {reprlib.repr(token)}, but must be a string. Drop a missing "
                "text, or give it as ''."
            )
    tokens: Any = row if isinstance(row, Marked) else list(map(str, row))
    return tokens


def has_token_lists(texts: list[Text]) -> bool:
    """Whether any of these checked texts is a list."""
    return any(issubclass(cls, list) for cls in set(map(type, texts)))


def check_strings(X: Any, name: str = "X") -> list[str]:
    """Texts that must not come as tokens."""
    texts: list[Any] = check_texts(X, name, token_lists=False)
    if has_token_lists(texts):
        i = next(i for i, text in enumerate(texts) if isinstance(text, list))
        raise TypeError(
            f"{name}[{i}] is {reprlib.repr(texts[i])}, but must be a string. Join its tokens."
        )
    return texts


def check_tokenizer(tokenizer: Any) -> None:
    """Require something that `split_texts` can use."""
    if not (
        tokenizer in (None, "char", "jieba")
        or (isinstance(tokenizer, re.Pattern) and isinstance(tokenizer.pattern, str))
        or callable(tokenizer)
        or hasattr(tokenizer, "predict")
    ):
        raise ValueError(
            "tokenizer must be None, 'char', 'jieba', a pattern of str from re.compile, a "
            f"fitted WordSegmenter or a function; got {tokenizer!r}."
        )


def split_texts(texts: Sequence[Text], tokenizer: Any = None) -> Sentences:
    """The tokens of each text. Those that come as lists stay as they are."""
    strings = [text for text in texts if isinstance(text, str)]
    split: Iterator[list[str]]
    if tokenizer in (None, "char"):
        words, offsets, _ = locate_tokens(strings, tokenizer)
        if len(strings) == len(texts):
            return Sentences(words, offsets)
        split = iter(split_ragged(words.unpack(), offsets))
    elif isinstance(tokenizer, re.Pattern):
        split = ([match[0] for match in _matches(tokenizer, text)] for text in strings)
    else:
        split = map(_without_spaces, _apply(tokenizer, strings))
    rows = [next(split) if isinstance(text, str) else text for text in texts]
    return Sentences(Strings.pack(*rows), offsets_of([len(row) for row in rows]))


def locate_tokens(texts: list[str], tokenizer: Any = None) -> Tokens:
    """The tokens of each text, with their character offsets."""
    if tokenizer in (None, "char"):
        return tokenize(Strings.pack(texts), runs=tokenizer is None)
    if isinstance(tokenizer, re.Pattern):
        spans = [[match.span() for match in _matches(tokenizer, t)] for t in texts]
    else:
        split = map(_without_spaces, _apply(tokenizer, texts))
        spans = list(map(_find_tokens, texts, split, strict=True))
    words = [text[a:b] for text, row in zip(texts, spans, strict=True) for a, b in row]
    bounds = np.array([span for row in spans for span in row], np.int64).reshape(-1, 2)
    return Tokens(Strings.pack(words), offsets_of([len(row) for row in spans]), bounds)


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Those that are not empty."""
    return filter(re.Match.group, pattern.finditer(text))


def _find_tokens(text: str, tokens: list[str]) -> list[tuple[int, int]]:
    """The offsets of tokens that came without any."""
    spans, end = [], 0
    for token in map(str.strip, tokens):
        if (start := text.find(token, end)) < 0:
            raise ValueError(
                f"tokenizer gave {token!r}, which is not next in {reprlib.repr(text)}. For "
                "offsets, it must give pieces of the text, unchanged and in order."
            )
        spans.append((start, end := start + len(token)))
    return spans


def _apply(tokenizer: Any, strings: list[str]) -> Iterable[Any]:
    if tokenizer == "jieba":
        try:
            import jieba
        except ImportError as error:
            raise ImportError(
                "tokenizer='jieba' needs jieba: pip install jieba."
            ) from error
        return map(jieba.lcut, strings)
    if callable(tokenizer):
        return map(tokenizer, strings)
    return tokenizer.predict(strings)


def _without_spaces(tokens: Any) -> list[str]:
    listed = list(tokens) if isinstance(tokens, Iterable) else [tokens]
    if isinstance(tokens, str) or not all(isinstance(token, str) for token in listed):
        raise TypeError(
            f"tokenizer must give a list of strings; got {reprlib.repr(tokens)}."
        )
    return [token for token in listed if token.strip()]
