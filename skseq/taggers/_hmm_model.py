"""A hidden Markov model's counts, and the probabilities that follow from them.

P(state | word) is smoothed by interpolating levels of evidence, each with the one below. From
the bottom, they are the states of: all rare words; rare words of this shape; those that also
have ever longer suffixes in common; the word in any letter case; and the word itself. Unrolled,
that is a weighted sum of rows of counts, which the linear models' kernels compute. Dividing by
P(state) gives P(word | state), up to a factor that all states share.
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

#: Words seen at most this often are the model for unknown words.
_RARE = 10
#: At the levels of shapes and suffixes: the weight of the level below, as a number of words.
_SUFFIX_BACKOFF = 5.0
#: The most emissions, words times states, that are computed ahead and kept.
_KEPT_SCORES = 2**24


def words_of(sentences: Sentences) -> Strings:
    """The text of every token."""
    sentences.require({WORD}, "an HMM reads")
    return sentences.column(WORD)


def _as_sentence(words: Strings) -> Sentences:
    return Sentences(words, np.array([0, len(words)]))


@dataclass(frozen=True)
class Counts:
    """Weighted counts of words by states, and of transitions; state K is a sentence's boundary."""

    emissions: sparse.csr_array
    transitions: sparse.csr_array

    @classmethod
    def of(cls, targets: Targets, word_ids: Array, n_words: int, n_states: int) -> Self:
        """What the labels show. A label is shared among the states that it could be."""
        shares = targets.shares(n_states)
        boundary = shares.shape[0]
        blocks = [shares, [[1.0]]]
        to_states = sparse.csr_array(sparse.block_diag(blocks))

        lengths = np.diff(targets.offsets)
        weights = targets.token_weights
        cells = weights, (word_ids, targets.rows)
        emissions = sparse.csr_array(cells, (n_words, boundary + 1))
        ends = targets.offsets[1:][lengths > 0]
        before = np.insert(targets.rows, ends - lengths[lengths > 0], boundary)
        after = np.insert(targets.rows, ends, boundary)
        weights = np.insert(weights, ends, weights[ends - 1])
        pairs = sparse.csr_array(
            (weights, (before, after)), (boundary + 1, boundary + 1)
        )
        transitions = sparse.csr_array(to_states.T @ pairs @ to_states)
        return cls((emissions @ to_states)[:, :-1], transitions)

    def __add__(self, other: "Counts") -> "Counts":
        emissions = self.emissions + other.emissions
        return Counts(emissions, self.transitions + other.transitions)


@dataclass(eq=False, repr=False)
class HMMModel(Record):
    """A fitted hidden Markov model.

    Attributes
    ----------
    words : Strings
        The distinct words of the training data.
    vectorizer : AttributeVectorizer
        One template for each level, from the bottom.
    counts : Weights
        Each attribute's counts, and the transitions' log probabilities.
    edges : array of shape (2, K)
        The log probabilities of starting and of ending.
    backoffs : array
        For each level, the weight of the one below.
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
            # Each word has one attribute at each level, and the lowest is always known.
            and vectorizer.strings == "word"
            and set(vectorizer.required) <= {WORD}
            and vectorizer.templates[:1] == vectorizer.names[0:1].unpack() == [BIAS]
            and len(self.backoffs) == len(vectorizer.templates)
            and self.backoffs[0] >= 0
            and self.edges.shape == (2, n_states)
            and len(self.prior) == n_states
            and all((a > 0).all() for a in (self.backoffs[1:], self.prior))
            and bool((self._totals[:1] > 0).all())
            and bool((self.counts.values >= 0).all())
        )

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.counts.transitions, *self.edges)

    @property
    def log_transitions(self) -> Array:
        """The log probabilities of transitions, starts and ends, arranged as in `Counts`."""
        start, end = self.edges
        return np.block([[self.counts.transitions, end[:, None]], [start, -np.inf]])

    @cached_property
    def _totals(self) -> Array:
        """Each attribute's count, and zero for an unknown one."""
        totals = np.bincount(self.counts.attributes, self.counts.values)
        return np.append(totals, 0).astype(np.float32)

    @cached_property
    def _neg_log_prior(self) -> Array:
        """``-log P(state)``, padded."""
        return pad(-np.log(self.prior))

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.words.hashes()[0])

    @cached_property
    def _known_scores(self) -> Array:
        """The emissions of the first `words`, which are most of the common ones, or of all."""
        count = min(len(self.words), _KEPT_SCORES // len(self.prior))
        return self.word_scores(self.words.take(np.arange(count)))

    def word_scores(self, words: Strings) -> Array:
        """``log P(state | word) - log P(state)`` for each word, padded."""
        rows = self.vectorizer.encode(_as_sentence(words))
        factors = np.empty(len(rows.ids), np.float32)
        _interpolation_weights(rows.ids, self._totals, self.backoffs, factors)
        scores = self.counts.emissions(rows._replace(values=factors))
        np.log(np.maximum(scores, np.float32(1e-30), out=scores), out=scores)
        return np.add(scores, self._neg_log_prior, out=scores)

    def scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        """The chain, and the emissions of these sentences."""
        words = words_of(sentences)
        keys = words.hashes()[0]
        ids = self._table.find(keys)
        known = self._known_scores
        emissions = known.take(ids, axis=0, mode="clip")
        unknown = ((ids < 0) | (ids >= len(known))).nonzero()[0]
        if len(unknown):
            word_ids, firsts = HashIndex(len(unknown)).add(keys[unknown])
            scores = self.word_scores(words.take(unknown[firsts]))
            emissions[unknown] = scores.take(word_ids, axis=0)
        return self.chain, emissions


@kernel
def _interpolation_weights(
    ids: Array, totals: Array, backoffs: Array, factors: Array
) -> None:
    """What multiplies the counts at each level of each word.

    With ``p = (counts + backoff * p_below) / (total + backoff)`` at each level, that is
    ``1 / (total + backoff)`` times what the levels above pass on.
    """
    for first in range(0, len(ids), len(backoffs)):
        passed = np.float32(1)
        for level in range(len(backoffs) - 1, -1, -1):
            factor = passed / (totals[ids[first + level]] + backoffs[level])
            factors[first + level], passed = factor, factor * backoffs[level]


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
        templates = [
            "bias",
            "word.shape.prefix2[0]",
            *suffixes,
            "word.norm[0]",
            "word[0]",
        ]
        empty = AttributeVectorizer(templates, "word", [], Strings.pack([]))
        self._vectorizer, (rows,) = empty.learn([_as_sentence(words)], Workers(1))
        self._word_attributes = rows.ids.reshape(-1, len(templates))
        self._backoffs = np.array(
            [0, *[_SUFFIX_BACKOFF] * (max_suffix + 1), backoff, backoff], np.float32
        )
        self._rules, self._alpha = states.rules, alpha
        self._words = words

    def __call__(self, counts: Counts) -> HMMModel:
        n_states, (n_words, n_levels) = (
            self._rules.n_states,
            self._word_attributes.shape,
        )
        frequency = counts.emissions.sum(axis=1)
        # At the lower levels each rare word counts once; at the top two, each token does.
        votes = np.ones((n_words, n_levels))
        votes[:, :-2] = ((frequency <= _RARE) / np.maximum(frequency, 1))[:, None]
        starts = np.arange(n_words + 1) * n_levels
        shape = n_words, len(self._vectorizer.names)
        entries = votes.ravel(), self._word_attributes.ravel(), starts
        incidence = sparse.csr_array(entries, shape)
        # The bottom level, attribute 0, also gets one vote shared among all states.
        prior = counts.emissions.sum(axis=0) + self._alpha
        prior /= prior.sum()
        cells = [0] * n_states, range(n_states)
        floor = sparse.csr_array((prior, cells), (shape[1], n_states))
        table = sparse.coo_array(
            sparse.csr_array(incidence.T @ counts.emissions + floor)
        )

        transitions, edges = self._log_transitions(counts.transitions)
        features = table.row, table.col, table.data
        weights, attributes = Weights.from_features(*features, transitions)
        vectorizer = self._vectorizer.select(attributes)
        prior = prior.astype(np.float32)
        return HMMModel(self._words, vectorizer, weights, edges, self._backoffs, prior)

    def _log_transitions(self, counts: sparse.csr_array) -> tuple[Array, Array]:
        """The smoothed log probabilities of the transitions, and of starting and ending."""
        n_states, alpha = self._rules.n_states, self._alpha
        legal = np.zeros(counts.shape, bool)
        legal[:-1, :-1] = self._rules.legal()
        legal[-1, :-1], legal[:-1, -1] = self._rules.edges[:, :n_states] == 0
        seen = sparse.coo_array(counts)
        rows, columns, values = (
            a[legal[seen.coords]] for a in (*seen.coords, seen.data)
        )
        totals = np.bincount(rows, values, n_states + 1) + alpha * legal.sum(axis=1)
        totals = np.maximum(totals, 1e-300)
        unseen, own = (
            np.log(alpha) - np.log(totals),
            np.log((values + alpha) / totals[rows]),
        )

        forbidden = np.float32(-np.inf)
        transitions = np.where(
            legal[:-1, :-1], unseen[:-1, None].astype(np.float32), forbidden
        )
        start = np.where(legal[-1, :-1], unseen[-1], forbidden)
        end = np.where(legal[:-1, -1], unseen[:-1], forbidden)
        opens, closes = rows == n_states, columns == n_states
        inner = ~(opens | closes)
        transitions[rows[inner], columns[inner]] = own[inner]
        start[columns[opens]], end[rows[closes]] = own[opens], own[closes]
        return transitions, np.stack([start, end])

    def loss(self, model: HMMModel, counts: Counts) -> float:
        """The negative log-likelihood of the counted words and states."""
        frequency = counts.emissions.sum(axis=1)
        frequency = frequency[frequency > 0]
        total = (frequency * np.log(frequency / frequency.sum())).sum()
        n_words, step = len(self._words), 2**21 // self._rules.width
        for first in range(0, n_words, step):
            ids = np.arange(first, min(first + step, n_words))
            cells = sparse.coo_array(counts.emissions[ids])
            total += cells.data @ model.word_scores(self._words.take(ids))[cells.coords]
        pairs, (start, end) = counts.transitions, model.edges
        for part, logs in [
            (pairs[:-1, :-1], model.counts.transitions),
            (pairs[-1:, :-1], start[None]),
            (pairs[:-1, -1:], end[:, None]),
        ]:
            cells = sparse.coo_array(part)
            total += cells.data @ np.nan_to_num(logs[cells.coords], neginf=0)
        return -float(total)
