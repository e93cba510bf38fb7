"""Word vectors as features of a linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._data import WORD, Sentences
from .._utils import Array, Record, offsets_of
from ._vectors import Vectors


@dataclass(eq=False, repr=False)
class VectorContext(Record):
    """Which word vectors are features of a token, and their scale."""

    #: The neighbours' positions, relative to the token.
    offsets: tuple[int, ...] = (-2, -1, 0, 1, 2)
    #: The norm of a typical vector; other features have the value 1.
    length: float = 2.0


class WindowVectors:
    """The vectors around each token, as a linear map from weights to emissions.

    The weights have a row for each dimension and offset, and a column for each state.
    Each distinct word is multiplied with them once, and the products are gathered by
    offset.
    """

    def __init__(
        self, vectors: Vectors, context: VectorContext, sentences: Sentences
    ) -> None:
        self._n_offsets = len(context.offsets)
        words, ids = sentences.column(WORD).distinct()
        self._matrix = vectors.matrix[vectors.find(words)].astype(np.float32)
        self._matrix *= context.length / np.sqrt(self._matrix.shape[1])
        lengths = np.diff(sentences.offsets)
        at = np.arange(len(ids))[:, None] + context.offsets
        first = np.repeat(sentences.offsets[:-1], lengths)[:, None]
        stop = np.repeat(sentences.offsets[1:], lengths)[:, None]
        inside = (first <= at) & (at < stop)
        columns = ids[at[inside]] * self._n_offsets + np.nonzero(inside)[1]
        ones, starts = np.ones(len(columns), np.float32), offsets_of(inside.sum(axis=1))
        shape = len(ids), len(words) * self._n_offsets
        self._gather = sparse.csr_array((ones, columns, starts), shape)

    def shape(self, n_states: int) -> tuple[int, int]:
        """The shape of the weights."""
        return self._matrix.shape[1] * self._n_offsets, n_states

    def scores(self, weights: Array) -> Array:
        """Each token's scores, of shape (n_tokens, n_states)."""
        products = self._matrix @ weights.reshape(self._matrix.shape[1], -1)
        return self._gather @ products.reshape(-1, weights.shape[-1])

    def add(self, weights: Any, emissions: Array) -> None:
        """Add the scores to padded emissions."""
        emissions[:, : weights.shape[1]] += self.scores(weights)

    def gradient(self, grad_scores: Array) -> Array:
        """The gradient for the weights, given that for `scores`."""
        grad_words = (self._gather.T @ grad_scores).reshape(len(self._matrix), -1)
        return (self._matrix.T @ grad_words).reshape(self.shape(grad_scores.shape[1]))

    def counts(self, n_states: int) -> Array:
        """For each weight, the sum of its squared values, shared among the states."""
        word_counts = self._gather.sum(axis=0).reshape(len(self._matrix), -1)
        squares = np.square(self._matrix).T @ word_counts / np.sqrt(n_states)
        return np.repeat(squares, n_states).astype(np.float32)
