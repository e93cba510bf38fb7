"""The classifier that looks up similar texts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import optimize, special

from .._data import Text
from .._features import Index
from .._utils import Array, Workers, atomic_fit, check_choice, check_number, check_sizes
from ..base import ThreadParameters
from ._base import BaseClassifier
from ._voting import Voting

#: Queries for one thread at a time, and training texts that calibrate the votes.
_BLOCK, _PROBES = 512, 2000


@dataclass(kw_only=True, repr=False, eq=False)
class RetrievalClassifier(ThreadParameters, BaseClassifier):
    """A vote of the most similar labelled texts, found by BM25.

    Less accurate than :class:`CNNClassifier`, but it needs no training, shows its
    evidence, and takes a million texts. It matches words, pairs of words and pieces of
    words, but for pieces that over 5,000 texts have. A text's similarity is its BM25 score
    over the score that the query would get itself, and at most one.

    It has the parameters and attributes of :class:`BaseClassifier` and
    :class:`~skseq.base.ThreadParameters`, and the following.

    Parameters
    ----------
    n_neighbors : int, default=30
        Copies of a text with one label are one neighbour, with their total weight.
    weights : {"similarity", "uniform"}, default="similarity"
        Multiply each neighbour's vote by the cube of its similarity, or by one.
    min_similarity : float, default=0.0
        Less similar texts do not vote. Without any vote, the probabilities are the
        classes' shares of the training weight.
    k1 : float, default=1.2
        How slowly the repeats of a term lose their worth.
    b : float, default=0.75
        How much a long text is penalised, from 0 to 1.

    Examples
    --------
    >>> X = ["my card is lost", "lost my wallet", "what is the exchange rate", "汇率是多少"]
    >>> model = RetrievalClassifier().fit(X, ["lost", "lost", "rate", "rate"])
    >>> model.predict(["I lost the card", "今天的汇率"]).tolist()
    ['lost', 'rate']
    >>> model.kneighbors(["I lost the card"], 1)[1].tolist()
    [[0]]
    """

    n_neighbors: int = 30
    weights: str = "similarity"
    min_similarity: float = 0.0
    k1: float = 1.2
    b: float = 0.75

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_sizes(self, "n_neighbors")
        check_choice(self.weights, "weights", ["similarity", "uniform"])
        check_number(self.k1, "k1", 0)
        for name in "min_similarity", "b":
            check_number(getattr(self, name), name, 0, most=1)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Index labelled texts, and calibrate the votes by leaving each text out.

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
        self._check_parameters()
        with atomic_fit(self) as draft:
            draft._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        examples, rows = self._learn_examples(X, y, sample_weight)
        self.index_ = Index.build(
            self._split(examples.texts), float(self.k1), float(self.b)
        )
        weights = examples.weights / np.exp(np.log(examples.weights).mean())
        totals = np.bincount(examples.labels, examples.weights, len(self.classes_))
        self._voting_: Voting = Voting(
            rows, examples.labels, weights, totals / totals.sum()
        )
        self._voting_.calibration = self._calibrate(examples.texts)

    def _calibrate(self, texts: list[Text]) -> Array:
        probes = np.random.default_rng(0).permutation(len(texts))[:_PROBES]
        similarities, found = self._search(
            [texts[i] for i in probes], self.n_neighbors + 1
        )
        others = np.argsort(found == probes[:, None], axis=1, kind="stable")[:, :-1]
        votes = self._votes(
            *(np.take_along_axis(a, others, 1) for a in (similarities, found))
        )
        truth = (np.arange(len(probes)), self._voting_.labels[probes])
        weights = self._voting_.weights[probes]

        def cost(calibration: Array) -> float:
            voting = replace(self._voting_, calibration=calibration)
            logits = voting.logits(votes, uniform=self._is_uniform)
            chances = special.log_softmax(logits, axis=1)
            return -weights @ chances[truth] + calibration @ calibration / 2

        return optimize.minimize(
            cost, np.zeros(3), bounds=[(-3, 3), (-9, 9), (-9, 9)]
        ).x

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
            similarities, found = zip(
                *workers.map(search, range(0, len(texts) or 1, _BLOCK)), strict=True
            )
        return np.vstack(similarities), np.vstack(found)

    def _votes(self, similarities: Array, found: Array) -> Array:
        return self._voting_.votes(
            similarities, found, self.min_similarity, uniform=self._is_uniform
        )

    def _poll(self, X: Any) -> tuple[Array, Array]:
        """The probabilities, and whether each text got a vote."""
        votes = self._votes(*self._search(self._check_input(X), self.n_neighbors))
        voted = votes.sum(axis=1) > 0
        logits = self._voting_.logits(votes, uniform=self._is_uniform)
        chances = special.softmax(logits, axis=1)
        chances[~voted] = self._voting_.priors
        return chances, voted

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
        return self._poll(X)[0]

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
            SparseRows of the training data; of copies, the first. Where too few texts share
            anything with the query, the index is -1 and the similarity 0.
        """
        texts = self._check_input(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_number(k, "n_neighbors", 1, integer=True)
        similarities, found = self._search(texts, int(k))
        return similarities, np.where(found < 0, -1, self._voting_.rows[found])

    def propagate(self, X: Any, threshold: float = 0.8) -> tuple[Array, Array]:
        """Label the texts of a pool whose vote is sure.

        Parameters
        ----------
        X : list of texts
        threshold : float, default=0.8
            The least probability of a label that is given.

        Returns
        -------
        indices : ndarray
            The rows of `X` that got a label.
        labels : ndarray
        """
        check_number(threshold, "threshold", 0, most=1)
        texts, indices, labels = self._check_input(X), [], []
        for first in range(0, len(texts) or 1, 64 * _BLOCK):
            chances, voted = self._poll(texts[first : first + 64 * _BLOCK])
            sure = np.flatnonzero(voted & (chances.max(axis=1) >= threshold))
            indices.append(first + sure)
            labels.append(chances[sure].argmax(axis=1))
        return np.concatenate(indices), self.classes_[np.concatenate(labels)]
