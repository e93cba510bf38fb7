"""The classifier that looks up similar texts."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy import optimize, special

from .._data import Text
from .._features import BM25Index
from .._utils import (
    Array,
    NonNegativeFloat,
    PositiveInt,
    Probability,
    Workers,
    atomic_fit,
    check_parameters,
    check_value,
    checked,
    inherit_docs,
)
from ..base import ThreadParameters
from ._base import BaseClassifier
from ._voting import Voting

#: Queries for one thread at a time.
_BLOCK = 512
#: At most this many training texts calibrate the votes.
_CALIBRATION_SIZE = 2000


@inherit_docs()
@dataclass(kw_only=True, repr=False, eq=False)
class RetrievalClassifier(ThreadParameters, BaseClassifier):
    """A vote of the most similar labelled texts, found by BM25.

    Less accurate than :class:`CNNClassifier`, but it needs no training, shows its
    evidence, and takes a million texts. It matches words, word pairs and character
    n-grams, except those character n-grams that over 5,000 texts have. A text's similarity is
    its BM25 score over the score that the query would get itself, and at most one.

    Parameters
    ----------
    n_neighbors
        The number of texts that vote. Copies of a text with one label are one neighbour,
        with their total weight.
    weights
        Multiply each neighbour's vote by the cube of its similarity, or by one.
    min_similarity
        Less similar texts do not vote. Without any vote, the probabilities are the
        classes' shares of the training weight.
    k1
        BM25's term frequency saturation: the higher, the more a term's repeats count.
    b
        BM25's length normalisation, from 0 to 1: how much a long text is penalised.

    Attributes
    ----------
    index_ : object
        The inverted index of the training texts.

    See Also
    --------
    CNNClassifier : More accurate, but needs training.

    References
    ----------
    Robertson and Zaragoza (2009). The Probabilistic Relevance Framework: BM25 and Beyond.

    Examples
    --------
    >>> X = ["my card is lost", "lost my wallet", "what is the exchange rate", "汇率是多少"]
    >>> model = RetrievalClassifier().fit(X, ["lost", "lost", "rate", "rate"])
    >>> model.predict(["I lost the card", "今天的汇率"]).tolist()
    ['lost', 'rate']
    >>> model.kneighbors(["I lost the card"], 1)[1].tolist()
    [[0]]
    """

    n_neighbors: PositiveInt = 30
    weights: Literal["similarity", "uniform"] = "similarity"
    min_similarity: Probability = 0.0
    k1: NonNegativeFloat = 1.2
    b: Probability = 0.75

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """BM25Index labelled texts, and calibrate the votes by leaving each text out.

        Parameters
        ----------
        X : list of texts
        y : array of shape (n_texts,)
        sample_weight : array of shape (n_texts,), default=None
            Multiplies each text's vote.

        Returns
        -------
        self
        """
        check_parameters(self)
        with atomic_fit(self) as draft:
            draft._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        examples, rows = self._learn_examples(X, y, sample_weight)
        sentences = self._split(examples.texts)
        self.index_ = BM25Index.build(sentences, float(self.k1), float(self.b))
        weights = examples.weights / np.exp(np.log(examples.weights).mean())
        totals = np.bincount(examples.labels, examples.weights, len(self.classes_))
        priors = totals / totals.sum()
        self._voting_: Voting = Voting(rows, examples.labels, weights, priors)
        self._voting_.calibration = self._calibrate(examples.texts)

    def _calibrate(self, texts: list[Text]) -> Array:
        """The calibration that minimises the leave-one-out log loss, with an L2 penalty."""
        rows = np.random.default_rng(0).permutation(len(texts))[:_CALIBRATION_SIZE]
        results = self._search([texts[i] for i in rows], self.n_neighbors + 1)
        others = np.argsort(results[1] == rows[:, None], axis=1, kind="stable")[:, :-1]
        votes = self._votes(*(np.take_along_axis(a, others, 1) for a in results))
        truth = np.arange(len(rows)), self._voting_.labels[rows]
        weights = self._voting_.weights[rows]

        def loss(calibration: Array) -> float:
            voting = replace(self._voting_, calibration=calibration)
            logits = voting.logits(votes, uniform=self._is_uniform)
            log_proba = special.log_softmax(logits, axis=1)
            return -weights @ log_proba[truth] + calibration @ calibration / 2

        bounds = [(-3, 3), (-9, 9), (-9, 9)]
        return optimize.minimize(loss, np.zeros(3), bounds=bounds).x

    def _is_consistent(self) -> bool:
        voting = self._voting_
        return (
            super()._is_consistent()
            and len(voting.labels) == self.index_.n_texts
            and len(voting.priors) == len(self.classes_)
        )

    @property
    def _is_uniform(self) -> bool:
        return self.weights == "uniform"

    def _search(self, texts: list[Text], k: int) -> tuple[Array, Array]:
        def search(first: int) -> tuple[Array, Array]:
            return self.index_.search(self._split(texts[first : first + _BLOCK]), k)

        with Workers(self.n_threads) as workers:
            blocks = workers.map(search, range(0, len(texts) or 1, _BLOCK))
        similarities, neighbors = zip(*blocks, strict=True)
        return np.vstack(similarities), np.vstack(neighbors)

    def _votes(self, similarities: Array, neighbors: Array) -> Array:
        return self._voting_.votes(
            similarities, neighbors, self.min_similarity, uniform=self._is_uniform
        )

    def _vote_probabilities(self, X: Any) -> tuple[Array, Array]:
        """The probabilities, and whether each text got a vote."""
        votes = self._votes(*self._search(self._check_input(X), self.n_neighbors))
        voted = votes.sum(axis=1) > 0
        logits = self._voting_.logits(votes, uniform=self._is_uniform)
        probabilities = special.softmax(logits, axis=1)
        probabilities[~voted] = self._voting_.priors
        return probabilities, voted

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, which rises with its vote.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        ndarray of shape (n_texts, n_classes)
            With columns in the order of ``classes_``.
        """
        return self._vote_probabilities(X)[0]

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[Array, Array]:
        """The training texts that are most similar to each text, best first.

        Parameters
        ----------
        X : list of texts
        n_neighbors : int, default=None
            By default as many as vote.

        Returns
        -------
        similarities : ndarray of shape (n_texts, n_neighbors)
        indices : ndarray of shape (n_texts, n_neighbors)
            Rows of the training data; of copies, the first. Where too few texts share
            anything with the query, the index is -1 and the similarity 0.
        """
        texts = self._check_input(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_value(k, "n_neighbors", PositiveInt)
        similarities, neighbors = self._search(texts, int(k))
        return similarities, np.where(neighbors < 0, -1, self._voting_.rows[neighbors])

    @checked
    def propagate(self, X: Any, threshold: Probability = 0.8) -> tuple[Array, Array]:
        """Label those texts of a pool that get a confident vote.

        Parameters
        ----------
        X : list of texts
        threshold : float, default=0.8
            The minimum probability of a label that is given.

        Returns
        -------
        indices : ndarray
            The rows of `X` that got a label.
        labels : ndarray
        """
        texts, indices, labels = self._check_input(X), [], []
        for first in range(0, len(texts) or 1, 64 * _BLOCK):
            probabilities, voted = self._vote_probabilities(
                texts[first : first + 64 * _BLOCK]
            )
            sure = np.flatnonzero(voted & (probabilities.max(axis=1) >= threshold))
            indices.append(first + sure)
            labels.append(probabilities[sure].argmax(axis=1))
        return np.concatenate(indices), self.classes_[np.concatenate(labels)]
