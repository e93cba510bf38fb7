"""Handling the data of taggers and of classifiers alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._data import (
    WORD,
    Labels,
    LazySentences,
    Lineage,
    Sentences,
    Strings,
    check_classes,
    check_labels,
    check_pairs,
    check_sentences,
    check_texts,
    marked_table,
    ragged,
    split_texts,
)
from .._utils import Array, offsets_of
from ..spans._tags import LabelNames, rarest_types


def are_sequences(y: Any) -> bool:
    """Whether `y` has a list of labels or of spans for each sample, and not one label."""
    rows = y.to_numpy() if hasattr(y, "columns") else y
    is_column = getattr(rows, "ndim", 1) == 2 and rows.shape[1] == 1
    first = next((row for row in rows if row is not None), "")
    return not is_column and (isinstance(first, list | tuple) or bool(np.ndim(first)))


def _filled(y: Any) -> list[Any]:
    return [[] if row is None else row for row in y]


def given_labels(y: Any) -> Labels:
    """The labels of sentences. A row that is None counts as empty."""
    return check_labels(_filled(y))


def strata_of(y: Any, label_names: LabelNames = None) -> Array:
    """Each text's class, or the rarest type among each sample's tags or spans."""
    if are_sequences(y):
        strata, names = rarest_types(_filled(y), label_names)
        return np.array(names[: strata.max() + 1])[strata]
    classes, labels = check_classes(y, len(y))
    return classes[labels]


def lineage_of(X: Any, y: Any) -> Lineage:
    """Which samples an augmenter has copied from which, whatever `X` holds.

    The marks are on the rows of `y` if those are lists of labels or of spans, and else on `X`.
    """
    rows = y if are_sequences(y) else X
    if len(getattr(rows, "shape", ())) == 2:
        is_column = rows.shape[1] == 1 and not sparse.issparse(rows)
        rows = np.ravel(rows) if is_column else range(rows.shape[0])
    return Lineage.of(rows)


def are_pairs(X: Any) -> bool:
    """Whether `X` is a table of two columns, or tuples of two strings."""
    if hasattr(X, "columns") or getattr(X, "ndim", 1) == 2:
        return X.shape[1] == 2 and all(isinstance(text, str) for text in np.ravel(X))
    return bool(len(X)) and all(
        type(row) is tuple and list(map(type, row)) == [str, str] for row in X
    )


def sample_words(X: Any, name: str = "X") -> Sentences:
    """The words of texts, pairs or sentences."""
    if isinstance(X, Sentences):
        return X
    if are_pairs(X):
        return split_texts([f"{a} {b}" for a, b in check_pairs(X, name)])
    firsts = (
        row[0]
        for row in ([] if hasattr(X, "columns") else X)
        if isinstance(row, list | tuple | np.ndarray) and len(row)
    )
    if not any(isinstance(token, Mapping) for token in firsts):
        return split_texts(check_texts(X, name))
    return sentence_words(X, name)


def sentence_words(X: Any, name: str = "X") -> Sentences:
    """The words of sentences. If a token lacks the key "word", each token's repr is used."""
    sentences = check_sentences(X, name)
    if WORD in sentences.shared_columns():
        return Sentences(sentences.column(WORD), sentences.offsets)
    words = Strings.pack(list(map(repr, sentences.tokens())))
    return Sentences(words, sentences.offsets)


def join_words(first: Sentences, second: Sentences) -> Sentences:
    """Concatenate two results of `sample_words`."""
    words = Strings.concatenate([first.column(WORD), second.column(WORD)])
    offsets = np.append(first.offsets, first.n_tokens + second.offsets[1:])
    return Sentences(words, offsets)


def any_in_sample(flags: Array, offsets: Array) -> Array:
    """For each sample, whether any of its flags is set."""
    return np.diff(offsets_of(flags)[offsets]) > 0


def in_container_of(container: Any, rows: list[Any]) -> Any:
    """The `rows` as a table, Series, array or list, whichever `container` is."""
    if hasattr(container, "columns"):
        library = "pandas" if hasattr(container, "iloc") else "polars"
        return marked_table(library, container.columns[0], rows)
    if hasattr(container, "iloc"):
        return type(container)(rows, name=container.name, dtype=object)
    if not isinstance(container, np.ndarray | LazySentences):
        return rows
    return ragged(rows)[:, None] if container.shape[1:] == (1,) else ragged(rows)
