"""Topics as features of short texts."""

import copy
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, Self

import numpy as np
from scipy.special import digamma
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._data import HashIndex, Sentences, Strings, Text, check_texts
from .._features import TopicTerms
from .._utils import (
    Array,
    PositiveInt,
    Probability,
    Range,
    Record,
    TextFile,
    Workers,
    atomic_fit,
    check_parameters,
    checked,
    draw_seed,
    inherit_docs,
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
    def _exp_log_betas(self) -> list[Array]:
        return [
            np.exp(digamma(model) - digamma(model.sum(axis=0))) for model in self.models
        ]

    def infer(self, sentences: Sentences) -> Array:
        """The share of each text's terms that each topic explains; equal if none is known."""
        terms = TopicTerms.of(sentences)
        columns = self._table.find(terms.strings.hashes()[0])
        counts = terms.to_matrix(columns, len(self.terms))
        parts = [
            infer_topics(counts, model, self.alpha, self.n_rounds)
            for model in self._exp_log_betas
        ]
        shares = np.hstack(parts, dtype=np.float64) + 1e-12
        return shares / shares.sum(axis=1, keepdims=True)


@inherit_docs()
@dataclass(repr=False, eq=False)
class TopicFeatures(TextParameters, ThreadParameters, TransformerMixin, BaseEstimator):
    """Describe each text by its topics, learned by latent Dirichlet allocation.

    A few labelled short texts share few words with new ones. Topics from a larger,
    unlabelled `corpus` bridge that. Use it as a classifier's `expansion`, or beside
    TF-IDF in a ``FeatureUnion``. Each row sums to one, and depends on its text alone.

    Parameters
    ----------
    n_topics
        The number of features.
    corpus : list of texts, path or None
        What the topics are learned from, in place of `X`. A file has a text on each line,
        and is streamed. Clones share a list; a saved model leaves it out.
    encoding : str
        The encoding of that file.
    topics_per_model
        The topics come from independent models of about this size, side by side. They
        repeat each other, but help a classifier more than those of one large model,
        which None gives.
    alpha
        The Dirichlet prior of a text's topics; at least 0.02. Short texts need a larger one
        than gensim's default.
    eta
        The Dirichlet prior of a topic's words; likewise.
    n_passes
        The number of passes through the corpus.
    min_df
        Leave out terms that are in fewer texts.
    max_df
        Leave out terms that are in a greater share of the texts, and in over 50.
    max_terms
        Of the remaining terms, keep at most this many: the most common.
    random_state : int, RandomState or None
        Seeds the initial topics.

    Attributes
    ----------
    topics_ : object
        The vocabulary and the fitted models; see :meth:`top_words`.

    See Also
    --------
    Gazetteer : Adds the knowledge in your dictionaries to a classifier.

    References
    ----------
    Blei, Ng and Jordan (2003). Latent Dirichlet Allocation.

    Examples
    --------
    >>> corpus = ["goal match team", "team wins match", "bank rate loan", "loan from bank"] * 9
    >>> topics = TopicFeatures(2, corpus, random_state=0).fit(["a team"])
    >>> sorted(sorted(words) for words in topics.top_words(2))
    [['bank', 'loan'], ['match', 'team']]
    >>> topics.transform(["late goal wins"]).round().sum(axis=1).tolist()
    [1.0]
    """

    n_topics: PositiveInt = 100
    corpus: Any = None
    _: KW_ONLY
    encoding: str = "utf-8"
    topics_per_model: Annotated[int, Range(2)] | None = 12
    alpha: Annotated[float, Range(0.02)] = 0.5
    eta: Annotated[float, Range(0.02)] = 0.5
    n_passes: PositiveInt = 20
    min_df: PositiveInt = 2
    max_df: Probability = 0.15
    max_terms: PositiveInt = 100_000
    random_state: Any = None

    _shared = ("corpus",)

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
        check_parameters(self)
        with atomic_fit(self) as draft:
            draft._fit(X)
        return self

    def _fit(self, X: Any) -> None:
        texts = self._learn_texts([] if X is None and self.corpus is not None else X)
        model_size = self.topics_per_model or self.n_topics
        n_models = max(round(self.n_topics / model_size), 1)
        sizes = np.diff(np.arange(n_models + 1) * self.n_topics // n_models).tolist()
        rng = np.random.default_rng(draw_seed(self.random_state))
        seeds = rng.integers(2**31, size=n_models)

        def learn(m: int) -> Array:
            settings = float(self.alpha), float(self.eta), self.n_passes, seeds[m]
            return learn_topics(bags, len(bags.terms), sizes[m], *settings)

        bags = Bags(self._blocks(texts))
        with closing(bags), Workers(self.n_threads) as workers:
            bags.keep(self._choose_terms(bags))
            models = workers.map(learn, range(n_models))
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
                line for _, line in TextFile(source, self.encoding).filled_lines()
            )
        else:
            stream = iter(texts if source is None else check_texts(source, "corpus"))
        while block := list(islice(stream, _BLOCK)):
            yield self._split(block)

    def _choose_terms(self, bags: Bags) -> Array:
        counts, max_count = bags.frequencies, max(self.max_df * len(bags), 50)
        chosen = np.flatnonzero((counts >= self.min_df) & (counts <= max_count))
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

        def infer(first: int) -> Array:
            return self.topics_.infer(self._split(texts[first : first + 2000]))

        with Workers(self.n_threads) as workers:
            return np.vstack(workers.map(infer, range(0, len(texts) or 1, 2000)))

    @checked
    def top_words(self, n_words: PositiveInt = 10) -> list[list[str]]:
        """The most probable words of each topic, best first."""
        check_is_fitted(self, "topics_")
        ranked = np.argsort(-np.hstack(self.topics_.models), axis=0, kind="stable")
        return [self.topics_.terms.take(ids).unpack() for ids in ranked[:n_words].T]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Each topic's number and top words, as in ``"topic7:goal_match_team"``."""
        summaries = map("_".join, self.top_words(3))
        return np.array([f"topic{k}:{s}" for k, s in enumerate(summaries)], object)

    def _saved_state(self) -> dict[str, Any]:
        """What `skseq.save` stores."""
        state: Any = copy.copy(self.__getstate__())
        if self.corpus is not None and not isinstance(self.corpus, str | os.PathLike):
            state["corpus"] = _NOT_SAVED
        return state
