"""A hidden Markov model's counts, and the probabilities that follow from them.

P(state | word) is smoothed along a ladder of evidence, each rung with the one below:
the states of all rare words; of rare words of this shape; of those with ever longer
suffixes too; of the word in any letter case; and of the word itself. Unrolled, that is
a weighted sum of rows of counts, which the linear models' kernels compute. Dividing by
P(state) gives P(word | state) but for a factor that all states share.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from .._chain import Chain, Targets, pad
from .._data import WORD, HashIndex, Sentences, Strings
from .._features import BIAS, AttributeVectorizer
from .._linear import Weights
from .._utils import Array, Record, Workers, kernel
from ._states import StateSpace

#: A word seen at most this often stands for the unknown ones.
_RARE = 10
#: How many words the rung below counts for, beside those with a shape or suffix.
_SUFFIX_BACKOFF = 5.0


def words_of(sentences: Sentences) -> Strings:
    """The text of every token."""
    sentences.require({WORD}, "an HMM reads")
    return sentences.column(WORD)


def _as_sentence(words: Strings) -> Sentences:
    return Sentences(words, np.array([0, len(words)]))


@dataclass(frozen=True)
class Counts:
    """Weighted counts of words by states, and of moves; state K is a sentence's edge."""

    emissions: sparse.csr_array
    moves: Array

    @classmethod
    def of(cls, targets: Targets, word_ids: Array, n_words: int, n_states: int) -> Self:
        """What the labels show. A label is shared among the states that it could be."""
        shares = targets.shares(n_states)
        edge = len(shares)
        to_states = sparse.csr_array(
            sparse.block_diag([sparse.csr_array(shares), [[1.0]]])
        )

        lengths = np.diff(targets.offsets)
        weights = targets.token_weights
        emissions = sparse.csr_array(
            (weights, (word_ids, targets.rows)), (n_words, edge + 1)
        )
        ends = targets.offsets[1:][lengths > 0]
        before = np.insert(targets.rows, ends - lengths[lengths > 0], edge)
        after = np.insert(targets.rows, ends, edge)
        weights = np.insert(weights, ends, weights[ends - 1])
        moves = sparse.csr_array((weights, (before, after)), (edge + 1, edge + 1))
        return cls(
            (emissions @ to_states)[:, :-1], (to_states.T @ moves @ to_states).toarray()
        )

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.emissions + other.emissions, self.moves + other.moves)


@dataclass(eq=False, repr=False)
class HMMModel(Record):
    """A fitted hidden Markov model.

    Attributes
    ----------
    words : Strings
        The distinct words of the training data.
    vectorizer : AttributeVectorizer
        One template for each rung of the ladder, from the bottom.
    counts : Weights
        Each attribute's counts, and the transitions' log probabilities.
    edges : array of shape (2, K)
        The log probabilities of starting and of ending.
    backoffs : array
        For each rung, the weight of the one below.
    prior : array of shape (K,)
        P(state).
    """

    words: Strings
    vectorizer: AttributeVectorizer
    counts: Weights
    edges: Array
    backoffs: Array
    prior: Array

    def _is_consistent(self) -> bool:
        vectorizer, n_states = self.vectorizer, len(self.counts.transitions)
        return (
            0 < len(self.words) == self._table.size
            and self.words.are_text()
            and len(self.counts) == len(vectorizer.names) > 0
            # Each word has one attribute on each rung, and the lowest is always known.
            and vectorizer.strings == "word"
            and set(vectorizer.required) <= {WORD}
            and vectorizer.templates[:1] == vectorizer.names[0:1].unpack() == [BIAS]
            and len(self.backoffs) == len(vectorizer.templates)
            and self.backoffs[0] >= 0
            and self.edges.shape == (2, n_states)
            and len(self.prior) == n_states
            and all(
                (part > 0).all()
                for part in (self.backoffs[1:], self.prior, self._totals[:1])
            )
            and bool((self.counts.values >= 0).all())
        )

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.counts.transitions, *self.edges)

    @property
    def moves(self) -> Array:
        """All log probabilities of moves, arranged as in `Counts`."""
        start, end = self.edges
        return np.block([[self.counts.transitions, end[:, None]], [start, -np.inf]])

    @cached_property
    def _totals(self) -> Array:
        """Each attribute's count, and zero for an unknown one."""
        totals = np.bincount(self.counts.attributes, self.counts.values)
        return np.append(totals, 0).astype(np.float32)

    @cached_property
    def _surprise(self) -> Array:
        """``-log P(state)``, padded."""
        return pad(-np.log(self.prior))

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.words.hashes()[0])

    @cached_property
    def known_scores(self) -> Array:
        """The emissions of `words`."""
        return self._word_scores(self.words)

    def _word_scores(self, words: Strings) -> Array:
        """``log P(state | word) - log P(state)`` for each word, padded."""
        rows = self.vectorizer.encode(_as_sentence(words))
        factors = np.empty(len(rows.ids), np.float32)
        _climb(rows.ids, self._totals, self.backoffs, factors)
        scores = self.counts.emissions(rows._replace(values=factors))
        np.log(np.maximum(scores, np.float32(1e-30), out=scores), out=scores)
        return np.add(scores, self._surprise, out=scores)

    def scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        """The chain, and the emissions of these sentences."""
        words = words_of(sentences)
        keys = words.hashes()[0]
        ids = self._table.find(keys)
        emissions = self.known_scores.take(ids, axis=0)
        unknown = np.flatnonzero(ids < 0)
        if len(unknown):
            kinds, firsts = HashIndex(len(unknown)).add(keys[unknown])
            scores = self._word_scores(words.take(unknown[firsts]))
            emissions[unknown] = scores.take(kinds, axis=0)
        return self.chain, emissions


@kernel
def _climb(ids: Array, totals: Array, backoffs: Array, factors: Array) -> None:
    """What multiplies the counts on each rung of each word's ladder.

    With ``p = (counts + backoff * p_below) / (total + backoff)`` on each rung, that is
    ``1 / (total + backoff)`` times what the rungs above pass on.
    """
    for first in range(0, len(ids), len(backoffs)):
        passed = np.float32(1)
        for rung in range(len(backoffs) - 1, -1, -1):
            factor = passed / (totals[ids[first + rung]] + backoffs[rung])
            factors[first + rung], passed = factor, factor * backoffs[rung]


class HMMEstimator:
    """Turns counts over a fixed list of words into a model."""

    def __init__(
        self,
        words: Strings,
        states: StateSpace,
        alpha: float,
        backoff: float,
        max_suffix: int,
    ) -> None:
        suffixes = [
            f"word.shape.prefix2[0]|word.norm.suffix{n + 1}[0]"
            for n in range(max_suffix)
        ]
        ladder = ["bias", "word.shape.prefix2[0]", *suffixes, "word.norm[0]", "word[0]"]
        blank = AttributeVectorizer(ladder, "word", [], Strings.pack([]))
        self._encoder, (rows,) = blank.learn([_as_sentence(words)], Workers(1))
        self._ladders = rows.ids.reshape(-1, len(ladder))
        self._backoffs = np.array(
            [0, *[_SUFFIX_BACKOFF] * (max_suffix + 1), backoff, backoff], np.float32
        )
        self._rules, self._alpha = states.rules, alpha
        self._words = words

    def __call__(self, counts: Counts) -> HMMModel:
        n_states, (n_words, n_rungs) = self._rules.n_states, self._ladders.shape
        frequency = counts.emissions.sum(axis=1)
        # On the lower rungs each rare word counts once; on the top two, each token does.
        votes = np.ones((n_words, n_rungs))
        votes[:, :-2] = ((frequency <= _RARE) / np.maximum(frequency, 1))[:, None]
        starts = np.arange(n_words + 1) * n_rungs
        shape = n_words, len(self._encoder.names)
        ladders = sparse.csr_array(
            (votes.ravel(), self._ladders.ravel(), starts), shape
        )
        # The bottom rung, attribute 0, also gets one vote shared among all states.
        prior = counts.emissions.sum(axis=0) + self._alpha
        prior /= prior.sum()
        floor = sparse.csr_array(
            (prior, ([0] * n_states, range(n_states))), (shape[1], n_states)
        )
        table = sparse.coo_array(sparse.csr_array(ladders.T @ counts.emissions + floor))

        legal = np.zeros((n_states + 1, n_states + 1), bool)
        legal[:-1, :-1] = self._rules.transitions[:, :n_states] == 0
        legal[-1, :-1], legal[:-1, -1] = self._rules.edges[:, :n_states] == 0
        moves = (counts.moves + self._alpha) * legal
        moves /= np.maximum(moves.sum(axis=1, keepdims=True), 1e-300)
        moves = np.log(moves, out=np.full_like(moves, -np.inf), where=legal)

        weights, attributes = Weights.from_features(
            table.row, table.col, table.data, moves[:-1, :-1]
        )
        edges = np.stack([moves[-1, :-1], moves[:-1, -1]])
        vectorizer = self._encoder.select(attributes)
        return HMMModel(
            self._words,
            vectorizer,
            weights,
            edges,
            self._backoffs,
            prior.astype(np.float32),
        )

    def loss(self, model: HMMModel, counts: Counts) -> float:
        """Minus the log probability of the counted words and states."""
        cells = sparse.coo_array(counts.emissions)
        frequency = counts.emissions.sum(axis=1)
        frequency = frequency[frequency > 0]
        total = (frequency * np.log(frequency / frequency.sum())).sum()
        total += (cells.data * model.known_scores[cells.row, cells.col]).sum()
        moves = model.moves
        return -float(
            total + (counts.moves * np.where(np.isfinite(moves), moves, 0)).sum()
        )
