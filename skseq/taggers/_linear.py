"""What the log-linear taggers share: parameters, the fit and explanations."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._chain import Chain, Targets
from .._data import WORD, Sentences
from .._features import AttributeVectorizer, read_vectors
from .._utils import Array, NonNegativeFloat, PositiveInt, Range
from ..base import VectorParameters
from ._base import BaseTagger
from ._context import FitContext
from ._linear_model import (
    LinearModel,
    LinearTrainer,
    default_settings,
    new_vectorizer,
)
from ._terms import attribute_terms, by_sentence, transition_terms


@dataclass(kw_only=True, repr=False, eq=False)
class LinearTagger(VectorParameters, BaseTagger):
    """The base of `CRFTagger` and `MEMMTagger`.

    Parameters
    ----------
    templates : "auto", list of str or None
        The features to draw from the words and columns; see :doc:`/features`. "auto"
        picks a set for words or for characters, and may also stand in a list. With
        None, the tokens' own keys are the only features, and the defaults below are
        CRFsuite's.
    c1
        The L1 penalty, ``c1 * sum(abs(w))``, which makes the model smaller. None is 0.02, or 0
        without templates.
    c2
        The L2 penalty, ``c2 * sum(w ** 2)``. Both are added to minus the log probability of the
        labels, summed over sentences. None is 0.05, or 1 without templates.
    embeddings : str, path or gensim KeyedVectors
        Pretrained word vectors: a GloVe, word2vec or fastText text file, or a word2vec binary
        file that ends in ``.bin``. Those in a window of five tokens become features.
    min_freq
        Leave out features seen less often than this. A number counts with its size. None is 0.
    all_possible_states
        Also give weights to pairs of attribute and label that never occur together.
        "ambiguous" does so for the attributes seen with most labels, which brings most
        of the gain at little cost. None is "ambiguous", or False without templates.
    all_possible_transitions
        Also give weights to transitions that never occur. None is True, or False without
        templates or with over 512 states, where they would take most of the time and memory.
    warm_start
        Go on from the last fit. On the data that it started from, that only saves
        iterations. On other data, new words and labels are added, and the penalties pull
        towards the earlier weights instead of zero, most firmly for the commonest features.
    max_iterations
        Stop after so many iterations. None sets no limit.
    delta
        Stop when `period` iterations lower the objective by less than this share. None is 0.02,
        or 1e-5 without templates.
    period
        The number of iterations over which `delta` is measured. None is 5, or 10 without
        templates.
    epsilon
        Stop when the gradient's norm is below this share of the weights' norm. None is 1e-5.
    num_memories
        How many steps L-BFGS remembers. None is 6.
    max_linesearch
        How many lengths it tries for one step. None is 20.

    Attributes
    ----------
    loss_ : float
        The final objective, with the penalties.
    templates_ : list of str
        The templates in use.
    state_features_ : dict
        The weights that are not zero, as ``{(attribute, state): weight}``.
    model_ : object
        The attributes and their weights, in an internal form.
    """

    templates: str | Sequence[str] | None = "auto"
    c1: NonNegativeFloat | None = None
    c2: NonNegativeFloat | None = None
    min_freq: Annotated[float, Range()] | None = None
    all_possible_states: bool | Literal["ambiguous"] | None = None
    all_possible_transitions: bool | None = None
    warm_start: bool = False
    max_iterations: PositiveInt | None = None
    delta: NonNegativeFloat | None = None
    period: PositiveInt | None = None
    epsilon: NonNegativeFloat | None = None
    num_memories: PositiveInt | None = None
    max_linesearch: PositiveInt | None = None

    def _is_warm_start(self) -> bool:
        return self.warm_start and hasattr(self, "model_")

    def _takes_attribute_lists(self) -> bool:
        return self.templates is None

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        return self.model_.chain, self.model_.emissions(sentences)

    @abstractmethod
    def _trainer(self, context: FitContext) -> LinearTrainer:
        """What trains this kind of model."""

    def _settings(self) -> dict[str, Any]:
        """The optimiser's parameters, with a value for each None."""
        defaults = default_settings(self.templates is not None, self.states_)
        given = {name: getattr(self, name) for name in defaults}
        return defaults | {k: v for k, v in given.items() if v is not None}

    def _new_vectorizer(self, sentences: Sentences) -> AttributeVectorizer:
        return new_vectorizer(self.templates, sentences)

    def _fit(self, sentences: Sentences, targets: Targets, context: FitContext) -> None:
        trainer, vectors = self._trainer(context), None
        if self._is_warm_start():
            same_vectors = (self.embeddings is None) == (self.model_.vectors is None)
            if self.templates != self._fitted_templates_ or not same_vectors:
                raise ValueError(
                    "warm_start needs the templates and embeddings of the fitted model. Set "
                    "warm_start=False to start afresh."
                )
            result = trainer.resume(self.model_, sentences, targets)
        else:
            if self.embeddings is not None:
                sentences.require({WORD}, "embeddings needs")
                words = sentences.column(WORD)
                vectors = read_vectors(self.embeddings, self.max_vectors, words)
            vectorizer = self._new_vectorizer(sentences)
            result = trainer.fit(vectorizer, vectors, sentences, targets)
        if not result.converged:
            self._warn_unconverged()
        self._set_model(result.model, result.loss)

    def _set_model(self, model: LinearModel, loss: float) -> None:
        self.loss_ = loss
        self.model_: LinearModel = model
        self._fitted_templates_: Any = self.templates and self.templates[:]
        self._derive_attributes()

    def _derive_attributes(self) -> None:
        super()._derive_attributes()
        self.templates_ = list(self.model_.vectorizer.templates)

    def _is_consistent(self) -> bool:
        return super()._is_consistent() and self.model_.states is self.states_

    def _warn_unconverged(self) -> None:
        warnings.warn(
            f"{type(self).__name__} stopped at max_iterations={self.max_iterations} while the "
            "objective was still falling. Raise max_iterations, c2 or delta.",
            ConvergenceWarning,
            stacklevel=4,
        )

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        """The weights that are not zero, as ``{(attribute, state): weight}``.

        The states are those of `transition_features_`. The dict is built on each access.
        """
        check_is_fitted(self, "model_")
        weights, names = self.model_.weights, self.model_.vectorizer.names.unpack()
        attributes = map(names.__getitem__, weights.attributes.tolist())
        states = map(self.states_.names.__getitem__, weights.states.tolist())
        features = zip(attributes, states, strict=True)
        return dict(zip(features, weights.values.tolist(), strict=True))

    def explain(self, X: Any, y: Any = None) -> list[list[tuple[int, Any, str, float]]]:
        """The terms of each path's score, as ``(token, state, feature, value)``.

        See :func:`skseq.inspection.feature_contributions`, which also takes pipelines.
        """
        sentences, states = self._check_input(X)
        find, model = self._constrained(sentences, y, "labels in y"), self.model_

        def explain(part: Sentences) -> list[list[tuple[int, Any, str, float]]]:
            path, rows = find(part), model.vectorizer.encode(part)
            # What each later stage of the emissions adds.
            stages = {
                "": model.weights.emissions(rows),
                "(word vectors)": model.weights.emissions(rows, model.window(part)),
                "(other mentions)": model.emissions(part),
                "(normaliser)": self._scores(part)[1],
                "(class weight)": self._weighted_scores(part)[1],
            }
            every = np.arange(len(path))
            added = np.diff([scores[every, path] for scores in stages.values()], axis=0)
            terms = [
                attribute_terms(rows, model.weights, model.vectorizer.names, path),
                transition_terms(
                    model.weights.transitions, states.names, path, part.offsets
                ),
                *(
                    (every, np.full(len(path), n, object), a)
                    for n, a in zip([*stages][1:], added, strict=True)
                ),
            ]
            return by_sentence(terms, states.names, path, part.offsets)

        return list(self._by_block(explain, sentences))
