"""What the log-linear taggers share: parameters, features and training."""

import warnings
import zlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._chain import Chain, Loss, Targets
from .._data import WORD, Sentences, Strings
from .._features import (
    AttributeVectorizer,
    SparseRows,
    VectorContext,
    Vectors,
    WindowVectors,
    read_vectors,
    resolve_templates,
)
from .._linear import Baseline, Features, Penalty, Stopping, Weights, train
from .._utils import Array, Record, Workers, check_choice, check_number, split_by_size
from ..base import TakesVectors
from ._base import BaseTagger
from ._progress import Progress
from ._states import StateSpace
from ._terms import attribute_terms, by_sentence, transition_terms

#: What None means: with templates, and without them, which is CRFsuite's default.
_DEFAULTS = {
    "c1": (0.02, 0.0),
    "c2": (0.05, 1.0),
    "min_freq": (0, 0),
    "all_possible_states": ("ambiguous", False),
    "all_possible_transitions": (True, False),
    "delta": (0.02, 1e-5),
    "period": (5, 10),
    "epsilon": (1e-5, 1e-5),
    "num_memories": (6, 6),
    "max_linesearch": (20, 20),
}


@dataclass(eq=False, repr=False)
class LinearModel(Record):
    """Everything that turns tokens into scores.

    Attributes
    ----------
    origin : int or None
        A checksum of the training data, if one data set made the whole model.
    """

    vectorizer: AttributeVectorizer
    weights: Weights
    states: StateSpace
    origin: int | None = None
    vectors: Vectors | None = None
    context: VectorContext = field(default_factory=VectorContext)

    def _is_consistent(self) -> bool:
        weights, vectors = self.weights, self.vectors
        width = 0 if vectors is None else vectors.matrix.shape[1]
        n_dense = 0 if weights.dense is None else len(weights.dense)
        return (
            len(weights) == len(self.vectorizer.names)
            and len(weights.transitions) == len(self.states)
            and bool(np.isfinite(weights.transitions).all())
            and n_dense == width * len(self.context.offsets)
        )

    def window(self, sentences: Sentences) -> WindowVectors | None:
        """The word vectors around these tokens."""
        return _window(self.vectors, self.context, sentences)

    @cached_property
    def chain(self) -> Chain:
        return self.states.rules.plus(self.weights.transitions)


class Job(NamedTuple):
    """What a trainer gets. `blocks` has the attributes and targets of runs of sentences."""

    blocks: list[tuple[SparseRows, Targets]]
    vectorizer: AttributeVectorizer
    settings: dict[str, Any]
    #: The word vectors around the training tokens, and around the held-out ones.
    window: WindowVectors | None
    held_window: WindowVectors | None
    #: Whether the penalties pull towards the earlier weights.
    anchored: bool
    baseline: Baseline | None


def _window(
    vectors: Vectors | None, context: VectorContext, sentences: Sentences | None
) -> WindowVectors | None:
    if vectors is None or sentences is None or not sentences.n_tokens:
        return None
    return WindowVectors(vectors, context, sentences)


def _checksum(
    blocks: list[tuple[SparseRows, Targets]], vectorizer: AttributeVectorizer
) -> int:
    """That of the attributes, labels and weights, however the attributes are numbered."""
    checksum, hashes = 0, vectorizer.names.hashes()[0].astype(np.uint16)
    for rows, targets in blocks:
        labels = targets.offsets, targets.rows, targets.weights
        for array in hashes[rows.ids], rows.values, *labels:
            checksum = zlib.crc32(np.ascontiguousarray(array), checksum)
    return checksum


@dataclass(kw_only=True, repr=False, eq=False)
class LinearTagger(TakesVectors, BaseTagger):
    """The parameters of :class:`CRFTagger` and :class:`MEMMTagger`.

    Training minimises ``loss + c1 * sum(abs(w)) + c2 * sum(w ** 2)``, where the loss is
    minus the log probability of the labels, summed over sentences.

    The parameters that sklearn-crfsuite also has keep its names, and default to None as
    they do there. None stands for the first value given below, which suits the
    templates. With ``templates=None`` it stands for CRFsuite's default, in brackets.

    Parameters
    ----------
    templates : "auto", list of str or None, default="auto"
        The features to draw from the words and columns; see :doc:`/features`. "auto"
        picks a set for words or for characters, and may also stand in a list. With
        None, the tokens' own keys are the only features, exactly as in CRFsuite.
    embeddings : str, path or gensim KeyedVectors, default=None
        Pretrained word vectors, as in :class:`~skseq.base.InputParameters`. Those in a
        window of five tokens become features.
    max_vectors : int, default=400_000
        How many the model keeps: those of the training words, then the source's first.
    c1 : float, default 0.02 (0)
        The L1 penalty, which makes the model smaller.
    c2 : float, default 0.05 (1)
        The L2 penalty.
    min_freq : float, default 0
        Leave out features seen less often than this. A number counts with its size.
    all_possible_states : bool or "ambiguous", default "ambiguous" (False)
        Also give weights to pairs of attribute and label that never occur together.
        "ambiguous" does so for the attributes seen with most labels, which brings most
        of the gain at little cost.
    all_possible_transitions : bool, default True (False)
        Also give weights to transitions that never occur.
    warm_start : bool, default=False
        Go on from the last fit. On the data that it started from, that only saves
        iterations. On other data, new words and labels are added, and the penalties pull
        towards the earlier weights instead of zero, most firmly for the commonest features.
    max_iterations : int, default no limit
        Stopping for this reason gives a ``ConvergenceWarning``.
    delta : float, default 0.02 (1e-5)
        Stop when `period` iterations lower the objective by less than this share.
    period : int, default 5 (10)
    epsilon : float, default 1e-5
        Stop when the gradient's norm is below this share of the weights' norm.
    num_memories : int, default 6
        How many steps L-BFGS remembers.
    max_linesearch : int, default 20
        How many lengths it tries for one step.

    Attributes
    ----------
    loss_ : float
        The final objective, with the penalties.
    templates_ : list of str
    """

    templates: str | Sequence[str] | None = "auto"
    embeddings: Any = None
    max_vectors: int = 400_000
    c1: float | None = None
    c2: float | None = None
    min_freq: float | None = None
    all_possible_states: bool | str | None = None
    all_possible_transitions: bool | None = None
    warm_start: bool = False
    max_iterations: int | None = None
    delta: float | None = None
    period: int | None = None
    epsilon: float | None = None
    num_memories: int | None = None
    max_linesearch: int | None = None

    @abstractmethod
    def _loss(self) -> Loss:
        """The loss to train with."""

    def _normalize(self, chain: Chain, emissions: Array, offsets: Array) -> Array:
        """Turn summed weights into the chain's emissions."""
        return emissions

    def _is_warm_start(self) -> bool:
        return self.warm_start and hasattr(self, "model_")

    def _takes_attribute_lists(self) -> bool:
        return self.templates is None

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        model = self.model_
        emissions = model.weights.emissions(
            model.vectorizer.encode(sentences), model.window(sentences)
        )
        return model.chain, self._normalize(model.chain, emissions, sentences.offsets)

    def _settings(self) -> dict[str, Any]:
        """The checked parameters, with a value for each None."""
        settings: dict[str, Any] = {
            name: defaults[self.templates is None]
            if getattr(self, name) is None
            else getattr(self, name)
            for name, defaults in _DEFAULTS.items()
        }
        for name in ("c1", "c2", "epsilon", "delta"):
            check_number(settings[name], name, 0)
        check_number(settings["min_freq"], "min_freq", -np.inf)
        for name in ("num_memories", "period", "max_linesearch"):
            check_number(settings[name], name, 1, integer=True)
        check_choice(
            settings["all_possible_states"],
            "all_possible_states",
            [True, False, "ambiguous"],
        )
        check_choice(
            settings["all_possible_transitions"],
            "all_possible_transitions",
            [True, False],
        )
        if self.max_iterations is not None:
            check_number(self.max_iterations, "max_iterations", 1, integer=True)
        return settings | {"max_iterations": self.max_iterations}

    def _new_vectorizer(self, sentences: Sentences) -> AttributeVectorizer:
        templates = resolve_templates(self.templates, sentences)
        strings = "feature" if self.templates is None else "word"
        vectorizer = AttributeVectorizer(
            templates, strings, sentences.shared_columns(), Strings.pack([])
        )
        if not self._is_warm_start():
            return vectorizer
        same_vectors = (self.embeddings is None) == (self.model_.vectors is None)
        if self.templates != self._fitted_templates_ or not same_vectors:
            raise ValueError(
                "warm_start needs the templates and embeddings of the fitted model. Set "
                "warm_start=False to start afresh."
            )
        sentences.require(set(self.model_.vectorizer.required))
        return self.model_.vectorizer

    def _fit(
        self,
        sentences: Sentences,
        targets: Targets,
        progress: Progress,
        baseline: Baseline | None = None,
    ) -> None:
        settings, states = self._settings(), self.states_
        ranges = split_by_size(targets.offsets, max(512, 2**17 // states.rules.width))
        vectors = self._read_vectors(sentences)
        context = self.model_.context if self._is_warm_start() else VectorContext()
        with Workers(self.n_threads) as workers:
            vectorizer, rows = self._new_vectorizer(sentences).learn(
                [sentences.part(*bounds) for bounds in ranges], workers
            )
            blocks = [(rows.pop(0), targets.part(*bounds)) for bounds in ranges]
            origin: int | None = _checksum(blocks, vectorizer)
            if anchored := self._is_warm_start() and origin != self.model_.origin:
                origin = None
            window, held_window = (
                _window(vectors, context, s) for s in (sentences, progress.held_out)
            )
            job = Job(
                blocks, vectorizer, settings, window, held_window, anchored, baseline
            )
            weights, attributes = self._train(job, progress, workers)
        self._adopt(
            LinearModel(
                vectorizer.select(attributes), weights, states, origin, vectors, context
            )
        )

    def _read_vectors(self, sentences: Sentences) -> Vectors | None:
        if self._is_warm_start():
            return self.model_.vectors
        if self.embeddings is None:
            return None
        check_number(self.max_vectors, "max_vectors", 1, integer=True)
        sentences.require({WORD}, "embeddings needs")
        return read_vectors(self.embeddings, self.max_vectors, sentences.column(WORD))

    def _adopt(self, model: LinearModel) -> None:
        self.model_: LinearModel = model
        self._fitted_templates_: Any = self.templates and self.templates[:]
        self._derive_attributes()

    def _derive_attributes(self) -> None:
        super()._derive_attributes()
        self.templates_ = list(self.model_.vectorizer.templates)

    def _is_consistent(self) -> bool:
        return super()._is_consistent() and self.model_.states is self.states_

    def _train(
        self, job: Job, progress: Progress, workers: Workers
    ) -> tuple[Weights, Array]:
        """The weights, and the attributes that they refer to; sets ``loss_``."""
        held_out = progress.held_out
        blocks, vectorizer, settings, window, held_window, anchored, baseline = job

        def report(value: float, scores: tuple[Chain, Array] | None) -> None:
            if held_out is not None and scores is not None:
                scores = scores[0], self._normalize(*scores, held_out.offsets)
            progress.record(value, scores)

        def pick(record: Any) -> Any:
            return record(
                **{k: v for k, v in settings.items() if k in record.__annotations__},
            )

        trained = train(
            blocks,
            window=window,
            names=vectorizer.names,
            rules=self.states_.rules,
            loss=self._loss(),
            features=pick(Features),
            penalty=pick(Penalty),
            stopping=pick(Stopping),
            start=self._start(self.states_) if self._is_warm_start() else None,
            anchored=anchored,
            baseline=baseline,
            held_out=None
            if held_out is None
            else (vectorizer.encode(held_out), held_window),
            report=report,
            workers=workers,
        )
        if not trained.converged:
            self._warn_unconverged()
        self.loss_ = trained.loss
        return trained.weights, trained.attributes

    def _warn_unconverged(self) -> None:
        warnings.warn(
            f"{type(self).__name__} stopped at max_iterations={self.max_iterations} while the "
            "objective was still falling. Raise max_iterations, c2 or delta.",
            ConvergenceWarning,
            stacklevel=5,
        )

    def _start(self, states: StateSpace) -> Weights:
        """The fitted weights, in the new states."""
        old = self.model_.states
        return self.model_.weights.in_states(old.mixtures_in(states), old.rules)

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        """The weights that are not zero, as ``{(attribute, state): weight}``.

        The states are those of `transition_features_`. The dict is built on each access.
        """
        check_is_fitted(self, "model_")
        weights, names = self.model_.weights, self.model_.vectorizer.names.unpack()
        attributes = map(names.__getitem__, weights.attributes.tolist())
        states = map(self.states_.names.__getitem__, weights.states.tolist())
        return dict(
            zip(
                zip(attributes, states, strict=True),
                weights.values.tolist(),
                strict=True,
            )
        )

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
