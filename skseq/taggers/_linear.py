"""What the log-linear taggers share: parameters, features and training."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._chain import Chain, Loss, Targets, viterbi
from .._compute import Array, Workers, split_by_size
from .._data import WORD, Record, Sentences, Strings, check_choice, check_number
from .._linear import (
    Encoder,
    Features,
    Penalty,
    Rows,
    Stopping,
    Weights,
    resolve_templates,
    train,
)
from ._base import BaseTagger
from ._progress import Progress
from ._states import StateSpace
from ._targets import weigh_classes

#: What None means for each of CRFsuite's parameters.
CRFSUITE_DEFAULTS = {
    "c1": 0.0,
    "c2": 1.0,
    "min_freq": 0,
    "all_possible_states": False,
    "all_possible_transitions": False,
    "num_memories": 6,
    "epsilon": 1e-5,
    "period": 10,
    "delta": 1e-5,
    "max_linesearch": 20,
}


@dataclass(eq=False, repr=False)
class LinearModel(Record):
    """Everything that turns tokens into scores."""

    encoder: Encoder
    weights: Weights
    states: StateSpace

    def _is_consistent(self) -> bool:
        sizes = len(self.weights), len(self.weights.transitions)
        return sizes == (len(self.encoder.names), len(self.states))

    @cached_property
    def chain(self) -> Chain:
        return self.states.rules.plus(self.weights.transitions)


@dataclass(kw_only=True, repr=False, eq=False)
class LinearTagger(BaseTagger):
    """The parameters of :class:`CRFTagger` and :class:`MEMMTagger`.

    Training minimises ``loss + c1 * sum(abs(w)) + c2 * sum(w ** 2)``, where the loss is
    minus the log probability of the labels, summed over sentences. The parameters that
    sklearn-crfsuite also has keep its names, and None means its default.

    Parameters
    ----------
    templates : "auto", list of str or None, default="auto"
        The features to draw from the words and columns; see :doc:`/features`. "auto"
        picks a set for words or for characters, and may also stand in a list. With
        None, the tokens' own keys are the only features, exactly as in CRFsuite.
    c1 : float, default=0.0
        The L1 penalty, which makes the model smaller.
    c2 : float, default=0.1
        The L2 penalty.
    min_freq : float, default=0
        Leave out features seen less often than this.
    all_possible_states : bool, default=False
        Also give weights to pairs of attribute and label that never occur together.
    all_possible_transitions : bool, default=True
        Also give weights to transitions that never occur.
    class_weight : dict or "balanced", default=None
        Weights keyed by span type and "O", or by label if there is no scheme. In
        training, the odds of each wrong labelling are multiplied by the weights of the
        tokens that it gets wrong; see :doc:`/imbalance`.
    warm_start : bool, default=False
        Go on from the last fit. New words and labels are added, earlier labels stay,
        and attributes that the new data lacks keep their weights.
    max_iterations : int or None, default=1000
        Stopping for this reason gives a ``ConvergenceWarning``.
    delta : float, default=None
    period : int, default=10
        Stop when `period` iterations lowered the objective by less than the share `delta`.
    epsilon : float, default=1e-5
        Stop when the gradient's norm is below this share of the weights' norm.
    num_memories : int, default=6
        How many steps L-BFGS remembers.
    max_linesearch : int, default=20
        How many lengths it tries for one step.

    Attributes
    ----------
    loss_ : float
        The final objective, with the penalties.
    templates_ : list of str
    """

    templates: str | Sequence[str] | None = "auto"
    c1: float | None = 0.0
    c2: float | None = 0.1
    min_freq: float | None = 0
    all_possible_states: bool | None = False
    all_possible_transitions: bool | None = True
    class_weight: Mapping[Any, float] | str | None = None
    warm_start: bool = False
    max_iterations: int | None = 1000
    delta: float | None = None
    period: int | None = 10
    epsilon: float | None = 1e-5
    num_memories: int | None = 6
    max_linesearch: int | None = 20

    @abstractmethod
    def _loss(self) -> Loss:
        """The loss to train with."""

    def _normalize(self, chain: Chain, emissions: Array, offsets: Array) -> Array:
        """Turn summed weights into the chain's emissions."""
        return emissions

    def _continues(self) -> bool:
        return self.warm_start and hasattr(self, "model_")

    def _takes_attribute_lists(self) -> bool:
        return self.templates is None

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        model = self.model_
        emissions = model.weights.emissions(model.encoder.encode(sentences))
        return model.chain, self._normalize(model.chain, emissions, sentences.offsets)

    def _settings(self) -> dict[str, Any]:
        """The checked parameters, with CRFsuite's default for each None."""
        settings = {
            name: default if getattr(self, name) is None else getattr(self, name)
            for name, default in CRFSUITE_DEFAULTS.items()
        }
        for name in ("c1", "c2", "epsilon", "delta"):
            check_number(settings[name], name, 0)
        check_number(settings["min_freq"], "min_freq", -np.inf)
        for name in ("num_memories", "period", "max_linesearch"):
            check_number(settings[name], name, 1, integer=True)
        for name in ("all_possible_states", "all_possible_transitions"):
            check_choice(settings[name], name, [True, False])
        if self.max_iterations is not None:
            check_number(self.max_iterations, "max_iterations", 1, integer=True)
        return settings | {"max_iterations": self.max_iterations}

    def _new_encoder(self, sentences: Sentences) -> Encoder:
        templates = resolve_templates(self.templates, sentences)
        strings = "feature" if self.templates is None else "word"
        encoder = Encoder(templates, strings, sentences.shared_columns(), Strings.pack([]))
        if not self._continues():
            return encoder
        if self.templates != self._fitted_templates_:
            raise ValueError(
                "warm_start needs the templates of the fitted model. Set warm_start=False "
                "to start afresh."
            )
        sentences.require(set(self.model_.encoder.required))
        return self.model_.encoder

    def _fit(
        self, sentences: Sentences, targets: Targets, states: StateSpace, progress: Progress
    ) -> None:
        settings = self._settings()
        targets = weigh_classes(targets, states, self.class_weight)
        ranges = split_by_size(targets.offsets, max(512, 2**17 // states.rules.width))
        with Workers(self.n_threads) as workers:
            encoder, rows = self._new_encoder(sentences).learn(
                [sentences.part(*bounds) for bounds in ranges], workers
            )
            blocks = [(rows.pop(0), targets.part(*bounds)) for bounds in ranges]
            weights, attributes = self._train(blocks, encoder, states, settings, progress, workers)
        self._adopt(LinearModel(encoder.select(attributes), weights, states))

    def _adopt(self, model: LinearModel) -> None:
        self.model_: LinearModel = model
        self.templates_ = list(model.encoder.templates)
        self._fitted_templates_: Any = self.templates and self.templates[:]

    def _train(
        self,
        blocks: list[tuple[Rows, Targets]],
        encoder: Encoder,
        states: StateSpace,
        settings: dict[str, Any],
        progress: Progress,
        workers: Workers,
    ) -> tuple[Weights, Array]:
        """The weights, and the attributes that they refer to; sets ``loss_``."""
        held_out = progress.held_out

        def report(value: float, scores: tuple[Chain, Array] | None) -> None:
            path = None
            if held_out is not None and scores is not None:
                emissions = self._normalize(*scores, held_out.offsets)
                path = viterbi(scores[0], emissions, held_out.offsets)
            progress.record(value, path)

        def pick(record: Any, **given: Any) -> Any:
            return record(**{k: v for k, v in settings.items() if k in record.__annotations__}, **given)

        trained = train(
            blocks,
            n_attributes=len(encoder.names),
            rules=states.rules,
            loss=self._loss(),
            features=pick(Features, signed=self.templates is None),
            penalty=pick(Penalty),
            stopping=pick(Stopping),
            start=self._start(states) if self._continues() else None,
            held_out=None if held_out is None else encoder.encode(held_out),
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
        old, moved = self.model_.weights, self.model_.states.positions_in(states)
        transitions = np.zeros((len(states), len(states)), np.float32)
        transitions[np.ix_(moved, moved)] = old.transitions
        return replace(old, states=moved[old.states], transitions=transitions)

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        """The weights that are not zero, as ``{(attribute, state): weight}``.

        A state is a label. Where the model splits a label by its place in a span, the
        state is named like ``"I-PER (last)"``. The dict is built on each access.
        """
        check_is_fitted(self, "model_")
        weights, names = self.model_.weights, self.model_.encoder.names.unpack()
        attributes = map(names.__getitem__, weights.attributes.tolist())
        states = map(self.states_.names.__getitem__, weights.states.tolist())
        return dict(zip(zip(attributes, states, strict=True), weights.values.tolist(), strict=True))

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float]:
        """The weights that are not zero, as ``{(state, next state): weight}``."""
        check_is_fitted(self, "model_")
        transitions, names = self.model_.weights.transitions, self.states_.names
        return {
            (names[i], names[j]): float(transitions[i, j]) for i, j in np.argwhere(transitions)
        }
