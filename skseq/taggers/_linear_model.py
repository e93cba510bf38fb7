"""A log-linear chain model, and how one is trained."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._chain import (
    Chain,
    Loss,
    Targets,
    crf_loss,
    forward_backward,
    memm_loss,
    normalize_locally,
)
from .._data import Sentences, Strings
from .._features import (
    AttributeVectorizer,
    SparseRows,
    VectorContext,
    Vectors,
    WindowVectors,
    are_forms,
    lone_sentence_cuts,
    resolve_templates,
    votes_of_other_mentions,
)
from .._linear import (
    Baseline,
    Features,
    Penalty,
    Stopping,
    Weights,
    train,
    train_with_crfsuite,
)
from .._utils import Array, Record, Workers, aligned_empty, split_by_size
from ._context import FitContext
from ._states import StateSpace
from ._targets import cut_at, legal_cuts

#: The attributes and the targets of runs of sentences.
Blocks = list[tuple[SparseRows, Targets]]

#: What a parameter of None means with templates.
_DEFAULTS = {
    "c1": 0.02,
    "c2": 0.05,
    "min_freq": 0,
    "all_possible_states": "ambiguous",
    "all_possible_transitions": True,
    "delta": 0.02,
    "period": 5,
    "epsilon": 1e-5,
    "num_memories": 6,
    "max_linesearch": 20,
    "max_iterations": None,
}
#: And without them.
_CRFSUITE_DEFAULTS = _DEFAULTS | {
    "c1": 0.0,
    "c2": 1.0,
    "all_possible_states": False,
    "all_possible_transitions": False,
    "delta": 1e-5,
    "period": 10,
}
#: With more states, only the transitions that occur get a weight by default.
_MANY_STATES = 512
#: Chosen on the dev splits of CoNLL-2003 and LitBank.
VOTE_WEIGHT = 3.0
#: Tokens of a long sentence to score at a time, so that their attributes stay in the cache.
_BLOCK = 16384


def default_settings(has_templates: bool, states: StateSpace) -> dict[str, Any]:
    """What each of the optimiser's parameters means if it is None."""
    defaults = _DEFAULTS if has_templates else _CRFSUITE_DEFAULTS
    if len(states) > _MANY_STATES:
        return defaults | {"all_possible_transitions": False}
    return defaults


@dataclass(eq=False, repr=False)
class LinearModel(Record):
    """Everything that turns tokens into scores.

    Attributes
    ----------
    origin : int or None
        A checksum of the training data, if one data set made the whole model.
    vote_weight : float
        What a word's score for a type gains if all its other mentions are of that type.
    """

    vectorizer: AttributeVectorizer
    weights: Weights
    states: StateSpace
    origin: int | None = None
    vectors: Vectors | None = None
    context: VectorContext = field(default_factory=VectorContext)
    vote_weight: float = 0.0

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

    def emissions(self, sentences: Sentences) -> Array:
        """Each token's summed weights for each state, and the votes of its other mentions."""
        blocks = self.vectorizer.encode_blocks(sentences, _BLOCK)
        emissions = self.weights.emissions(next(blocks))
        if sentences.n_tokens > _BLOCK:
            first = emissions
            emissions = aligned_empty(sentences.n_tokens, first.shape[1])
            emissions[:_BLOCK] = first
            for b, rows in enumerate(blocks, 1):
                emissions[b * _BLOCK :][:_BLOCK] = self.weights.emissions(rows)
        if window := self.window(sentences):
            window.add(self.weights.dense, emissions)
        if self.vote_weight and sentences.n_tokens:
            self.add_votes(sentences, emissions)
        return emissions

    def add_votes(self, sentences: Sentences, emissions: Array) -> None:
        """Tag the documents once, and move each name towards what it is elsewhere in its own."""
        n = len(self.states)
        marginals = forward_backward(self.chain, emissions, sentences.offsets).marginals
        types, type_ids = np.unique(self.states.types, return_inverse=True)
        by_type = [
            marginals[:, :n][:, type_ids == t].sum(axis=1) for t in range(len(types))
        ]
        votes = votes_of_other_mentions(sentences, np.stack(by_type, axis=1))
        emissions[:, :n] += (self.vote_weight * votes).astype(np.float32)[:, type_ids]


def new_vectorizer(
    templates: str | Sequence[str] | None, sentences: Sentences
) -> AttributeVectorizer:
    """One that has seen no attributes yet."""
    strings = "feature" if templates is None else "word"
    resolved = resolve_templates(templates, sentences)
    required = sentences.shared_columns()
    return AttributeVectorizer(resolved, strings, required, Strings.pack([]))


class LinearFit(NamedTuple):
    """A trained model, with its final objective."""

    model: LinearModel
    loss: float
    converged: bool


class _Problem(NamedTuple):
    """What an optimiser gets."""

    blocks: Blocks
    vectorizer: AttributeVectorizer
    #: The word vectors around the training tokens, and around the held-out ones.
    windows: list[WindowVectors | None]
    start: Weights | None
    #: Whether the penalties pull towards the `start`.
    anchored: bool


@dataclass(frozen=True)
class LinearTrainer:
    """Trains a CRF with L-BFGS or, given a `direction`, a MEMM."""

    states: StateSpace
    n_threads: int | None
    #: A value for each key of `default_settings`; if empty, those for templates.
    settings: dict[str, Any] = field(default_factory=dict)
    context: FitContext = field(default_factory=FitContext)
    direction: str | None = None
    #: Fixed scores, to which the model's are added in training.
    baseline: Baseline | None = None

    def resume(
        self, earlier: LinearModel, sentences: Sentences, targets: Targets
    ) -> LinearFit:
        """A warm start."""
        sentences.require(set(earlier.vectorizer.required))
        return self.fit(
            earlier.vectorizer, earlier.vectors, sentences, targets, earlier
        )

    def fit(
        self,
        vectorizer: AttributeVectorizer,
        vectors: Vectors | None,
        sentences: Sentences,
        targets: Targets,
        earlier: LinearModel | None = None,
    ) -> LinearFit:
        """Learn these sentences' attributes, and their weights."""
        states, context = self.states, earlier.context if earlier else VectorContext()
        if vectorizer.reads_documents and not are_forms(sentences):
            cuts = np.intersect1d(
                lone_sentence_cuts(sentences), legal_cuts(targets, states)
            )
            targets = cut_at(targets, cuts)
            sentences = replace(sentences, offsets=targets.offsets)
        ranges = split_by_size(targets.offsets, max(512, 2**17 // states.rules.width))
        with Workers(self.n_threads) as workers:
            parts = [sentences.part(*bounds) for bounds in ranges]
            vectorizer, rows = vectorizer.learn(parts, workers)
            del parts
            blocks = [(rows.pop(0), targets.part(*bounds)) for bounds in ranges]
            checksum, start, anchored = (
                _checksum(blocks, vectorizer, workers),
                None,
                False,
            )
            if earlier is not None:
                old, anchored = earlier.states, checksum != earlier.origin
                start = earlier.weights.in_states(old.mixtures_in(states), old.rules)
            both = sentences, self.context.held_out
            windows = [_window(vectors, context, part) for part in both]
            problem = _Problem(blocks, vectorizer, windows, start, anchored)
            weights, attributes, loss, converged = self._optimize(problem, workers)
        vectorizer = vectorizer.select(attributes)
        origin = None if anchored else checksum
        # Parts of speech, and a MEMM's unnormalised scores, give no votes.
        votes = vectorizer.reads_documents and states.scheme and not self.direction
        vote_weight = earlier.vote_weight if earlier else VOTE_WEIGHT * bool(votes)
        model = LinearModel(
            vectorizer, weights, states, origin, vectors, context, vote_weight
        )
        return LinearFit(model, loss, converged)

    def _optimize(
        self, problem: _Problem, workers: Workers
    ) -> tuple[Weights, Array, float, bool]:
        """The weights, the attributes that they refer to, the loss, and whether it converged."""
        held_out, direction = self.context.held_out, self.direction
        window, held_window = problem.windows
        loss: Loss = partial(memm_loss, direction=direction) if direction else crf_loss

        def report(value: float, scores: tuple[Chain, Array] | None) -> None:
            if direction and held_out is not None and scores is not None:
                emissions = normalize_locally(*scores, held_out.offsets, direction)
                scores = scores[0], emissions
            self.context.record(value, scores)

        def options(cls: Any) -> Any:
            settings = self.settings or default_settings(True, self.states)
            names = cls.__annotations__.keys() & settings.keys()
            return cls(**{name: settings[name] for name in names})

        held_rows = None if held_out is None else problem.vectorizer.encode(held_out)
        trained = train(
            problem.blocks,
            window=window,
            names=problem.vectorizer.names,
            rules=self.states.rules,
            loss=loss,
            features=options(Features),
            penalty=options(Penalty),
            stopping=options(Stopping),
            start=problem.start,
            anchored=problem.anchored,
            baseline=self.baseline,
            held_out=held_rows and (held_rows, held_window),
            report=report,
            workers=workers,
        )
        return trained.weights, trained.attributes, trained.loss, trained.converged


@dataclass(frozen=True, kw_only=True)
class CRFsuiteTrainer(LinearTrainer):
    """Trains with one of CRFsuite's online algorithms, whose parameters are the `settings`."""

    seed: int

    def _optimize(
        self, problem: _Problem, workers: Workers
    ) -> tuple[Weights, Array, float, bool]:
        blocks, vectorizer, *_ = problem
        n_states, held_out = len(self.states), self.context.held_out
        unsupported = {
            "sample_weight": any((part.weights != 1).any() for _, part in blocks),
            "unlabelled tokens": not all(p.are_complete(n_states) for _, p in blocks),
            "embeddings": problem.windows[0] is not None,
            "warm_start": problem.start is not None,
        }
        for feature in filter(unsupported.get, unsupported):
            algorithm = self.settings["algorithm"]
            raise ValueError(f"{algorithm=} cannot use {feature}; 'lbfgs' can.")
        if held_out is not None:
            held_out.require(set(vectorizer.required))
        weights, attributes, losses = train_with_crfsuite(
            blocks, n_states, self.settings, self.seed
        )
        scores = None  # only the last iteration's weights can be scored
        if held_out is not None:
            rows = vectorizer.select(attributes).encode(held_out)
            emissions = weights.emissions(rows)
            scores = self.states.rules.plus(weights.transitions), emissions
        for loss in losses[:-1]:
            self.context.record(loss)
        self.context.record(losses[-1], scores)
        return weights, attributes, losses[-1], True


def _window(
    vectors: Vectors | None, context: VectorContext, sentences: Sentences | None
) -> WindowVectors | None:
    if vectors is None or sentences is None or not sentences.n_tokens:
        return None
    return WindowVectors(vectors, context, sentences)


def _checksum(blocks: Blocks, vectorizer: AttributeVectorizer, workers: Workers) -> int:
    """That of the attributes, labels and weights, however the attributes are numbered."""
    checksum, hashes = 0, vectorizer.names.hashes()[0].astype(np.uint16)
    hashed = workers.stream(lambda block: hashes.take(block[0].ids), blocks)
    for keys, (rows, targets) in zip(hashed, blocks, strict=True):
        labels = targets.offsets, targets.rows, targets.weights
        for array in keys, rows.values, *labels:
            checksum = zlib.crc32(np.ascontiguousarray(array), checksum)
    return checksum
