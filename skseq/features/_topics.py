"""Topics as features of short texts."""

import copy
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.special import digamma
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._data import HashIndex, Sentences, Strings, Text, check_texts
from .._features._terms import TopicTerms
from .._utils import (
    Array,
    Record,
    Workers,
    atomic_fit,
    check_number,
    check_sizes,
    draw_seed,
    read_lines,
)
from ..base import TextParameters, ThreadParameters
from ._bags import Bags
from ._lda import ROUNDS, infer_topics, learn_topics

_BLOCK = 20_000
_NOT_SAVED = "<not saved>"


@dataclass(eq=False, repr=False)
class Topics(Record):
    """LDA models over one vocabulary, each as Dirichlet parameters (n_terms, n_topics)."""

    terms: Strings
    models: list[Array]
    alpha: float
    n_rounds: int

    def _is_consistent(self) -> bool:
        return (
            len(self.terms) == self._table.size
            and self.terms.are_text()
            and {len(model) for model in self.models} == {len(self.terms)}
            and all(model.size and model.min() > 0 for model in self.models)
        )

    @property
    def n_topics(self) -> int:
        return sum(model.shape[1] for model in self.models)

    @cached_property
    def _table(self) -> HashIndex:
        return HashIndex.of(self.terms.hashes()[0])

    @cached_property
    def _affinities(self) -> list[Array]:
        return [
            np.exp(digamma(model) - digamma(model.sum(axis=0))) for model in self.models
        ]

    def describe(self, sentences: Sentences) -> Array:
        """The share of each text's terms that each topic explains; equal if none is known."""
        terms = TopicTerms.of(sentences)
        columns = self._table.find(terms.strings.hashes()[0])
        counts = terms.to_matrix(columns, len(self.terms))
        parts = [
            infer_topics(counts, model, self.alpha, self.n_rounds)
            for model in self._affinities
        ]
        shares = np.hstack(parts, dtype=np.float64) + 1e-12
        return shares / shares.sum(axis=1, keepdims=True)


@dataclass(repr=False, eq=False)
class TopicFeatures(TextParameters, ThreadParameters, TransformerMixin, BaseEstimator):
    """Describe each text by its topics, learned by latent Dirichlet allocation.

    A few labelled short texts share few words with new ones. Topics from a larger,
    unlabelled `corpus` bridge that. Use it as a classifier's `expansion`, or beside
    TF-IDF in a ``FeatureUnion``. Each row sums to one, and depends on its text alone.

    It has the parameters of :class:`~skseq.base.TextParameters` and
    :class:`~skseq.base.ThreadParameters`, and the following.

    Parameters
    ----------
    n_topics : int, default=100
        The number of features.
    corpus : list of texts, or path, default=None
        What the topics are learned from, in place of `X`. A file has a text on each line,
        and is streamed. Clones share a list; a saved model leaves it out.
    encoding : str, default="utf-8"
        That of the file.
    topics_per_model : int or None, default=12
        The topics come from independent models of about this size, side by side. They
        repeat each other, but help a classifier more than those of one large model,
        which None gives.
    alpha, eta : float, default=0.5
        The Dirichlet priors of a text's topics and of a topic's words. Short texts need
        larger ones than gensim's defaults.
    n_passes : int, default=20
    min_df : int, default=2
        Leave out terms that are in fewer texts.
    max_df : float, default=0.15
        Leave out terms that are in a greater share of the texts, and in over 50.
    max_terms : int, default=100_000
        Of the rest, keep at most this many: the commonest.
    random_state : int, RandomState or None, default=None

    Examples
    --------
    >>> corpus = ["goal match team", "team wins match", "bank rate loan", "loan from bank"] * 9
    >>> topics = TopicFeatures(2, corpus, random_state=0).fit(["a team"])
    >>> sorted(sorted(words) for words in topics.top_words(2))
    [['bank', 'loan'], ['match', 'team']]
    >>> topics.transform(["late goal wins"]).round().sum(axis=1).tolist()
    [1.0]
    """

    n_topics: int = 100
    corpus: Any = None
    _: KW_ONLY
    encoding: str = "utf-8"
    topics_per_model: int | None = 12
    alpha: float = 0.5
    eta: float = 0.5
    n_passes: int = 20
    min_df: int = 2
    max_df: float = 0.15
    max_terms: int = 100_000
    random_state: Any = None

    _shared = ("corpus",)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_sizes(self, "n_topics", "n_passes", "min_df", "max_terms")
        if self.topics_per_model is not None:
            check_number(self.topics_per_model, "topics_per_model", 2, integer=True)
        for name in "alpha", "eta":
            check_number(getattr(self, name), name, 0.02)
        check_number(self.max_df, "max_df", 0, most=1)

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn the topics of `corpus`, or else of `X`.

        Parameters
        ----------
        X : list of texts
            May be None where there is a `corpus`.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        with atomic_fit(self) as draft:
            draft._fit(X)
        return self

    def _fit(self, X: Any) -> None:
        texts = self._learn_texts([] if X is None and self.corpus is not None else X)
        n_models = max(
            round(self.n_topics / (self.topics_per_model or self.n_topics)), 1
        )
        sizes = np.diff(np.arange(n_models + 1) * self.n_topics // n_models).tolist()
        seeds = np.random.default_rng(draw_seed(self.random_state)).integers(
            2**31, size=n_models
        )
        with (
            closing(Bags(self._blocks(texts))) as bags,
            Workers(self.n_threads) as workers,
        ):
            bags.keep(self._choose_terms(bags))
            models = workers.map(
                lambda m: learn_topics(
                    bags,
                    len(bags.terms),
                    sizes[m],
                    self.alpha,
                    self.eta,
                    self.n_passes,
                    seeds[m],
                ),
                range(n_models),
            )
        self.topics_ = Topics(bags.terms, models, float(self.alpha), ROUNDS)

    def _blocks(self, texts: list[Text]) -> Iterator[Sentences]:
        source: Any = self.corpus
        if isinstance(source, str) and source == _NOT_SAVED:
            raise ValueError(
                "A saved model holds no corpus. Set corpus again before fitting."
            )
        if isinstance(source, Iterator):
            raise TypeError(
                "corpus can be read only once, yet each fit needs it. Give a list or a path."
            )
        if isinstance(source, str | os.PathLike):
            stream: Iterator[Text] = (
                line for line in read_lines(source, self.encoding) if line.strip()
            )
        else:
            stream = iter(texts if source is None else check_texts(source, "corpus"))
        while block := list(islice(stream, _BLOCK)):
            yield self._split(block)

    def _choose_terms(self, bags: Bags) -> Array:
        counts = bags.frequencies
        chosen = np.flatnonzero(
            (counts >= self.min_df) & (counts <= max(self.max_df * len(bags), 50))
        )
        if not len(chosen):
            raise ValueError(
                f"No word is in at least min_df={self.min_df} of the {len(bags)} texts and at most "
                f"max_df={self.max_df} of them. Give a larger corpus, or widen those limits."
            )
        return chosen[np.argsort(-counts[chosen], kind="stable")[: self.max_terms]]

    def transform(self, X: Any) -> Array:
        """The topics of each text.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        ndarray of shape (n_texts, n_topics)
        """
        check_is_fitted(self, "topics_")
        texts = self._check_texts(X)
        with Workers(self.n_threads) as workers:
            blocks = [
                texts[first : first + 2000] for first in range(0, len(texts) or 1, 2000)
            ]
            return np.vstack(
                workers.map(
                    lambda block: self.topics_.describe(self._split(block)), blocks
                )
            )

    def top_words(self, n_words: int = 10) -> list[list[str]]:
        """The most probable words of each topic, best first."""
        check_is_fitted(self, "topics_")
        check_number(n_words, "n_words", 1, integer=True)
        best = np.argsort(-np.hstack(self.topics_.models), axis=0, kind="stable")[
            :n_words
        ]
        return [self.topics_.terms.take(column).unpack() for column in best.T]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Each topic's number and top words, as in ``"topic7:goal_match_team"``."""
        return np.array(
            [
                f"topic{k}:{'_'.join(words)}"
                for k, words in enumerate(self.top_words(3))
            ],
            object,
        )

    def _saved_state(self) -> dict[str, Any]:
        """What `skseq.save` stores."""
        state: Any = copy.copy(self.__getstate__())
        if self.corpus is not None and not isinstance(self.corpus, str | os.PathLike):
            state["corpus"] = _NOT_SAVED
        return state
