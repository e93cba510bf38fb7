"""What every tagger does, given its scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain as concatenate
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._chain import (
    Chain,
    Targets,
    forward_backward,
    nbest,
    segment_probabilities,
    viterbi,
)
from .._data import (
    LabelCounts,
    Labels,
    Lineage,
    Sentences,
    check_labels,
    check_sentences,
    is_representative,
    list_rows,
    ragged,
    split_ragged,
    update_counts,
)
from .._utils import (
    Array,
    History,
    PositiveInt,
    Workers,
    atomic_fit,
    check_parameters,
    check_sample_weight,
    check_validation,
    checked,
    gc_paused,
    split_by_size,
)
from ..base import ProgressParameters
from ..spans import Span, make_spans
from ..spans._tags import LabelNames, count_spans, token_accuracy
from ._class_weight import (
    count_types,
    limit_weights,
    resolve_class_weight,
    state_bonuses,
)
from ._context import FitContext
from ._states import StateSpace
from ._targets import learn_states, make_targets

#: Tokens times labels in one sentence.
MAX_CELLS = 250_000_000


@dataclass(kw_only=True, repr=False, eq=False)
class BaseTagger(ProgressParameters, BaseEstimator, ABC):
    """The base of every tagger. A subclass fits something, and scores each token and state.

    Parameters
    ----------
    scheme : str or None
        How the labels mark spans: "IO", "IOB1", "IOB2", "IOE1", "IOE2", "BIOES", "BILOU"
        or "BMES". No illegal sequence is then predicted. "auto" recognises the scheme, if there
        is one. None treats the labels as plain classes, scored by token accuracy.
    label_names : mapping, list or None
        The tag that each integer or custom label stands for.
    class_weight : dict, "balanced" or None
        Weights keyed by span type and "O", or by label if there is no scheme. The odds
        of each span are multiplied by its type's weight over that of "O", which trades
        precision for recall; see :doc:`/imbalance`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    scheme_ : str or None
        The tag scheme in use.
    class_weight_ : dict or None
        The class weights in use.
    states_ : object
        The chain's states, each a label with its place in a span, in an internal form.
    transition_features_ : dict
        The score of each legal transition, as ``{(state, next state): score}``.
    """

    scheme: str | None = "auto"
    label_names: LabelNames = None
    class_weight: Mapping[Any, float] | str | None = None

    __metadata_request__fit = {"X_val": True, "y_val": True}  # noqa: RUF012

    @abstractmethod
    def _fit(self, sentences: Sentences, targets: Targets, context: FitContext) -> None:
        """Set the fitted attributes that `_scores` needs; ``states_`` is set already."""

    @abstractmethod
    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        """The chain, and a new array of these sentences' emissions."""

    def _is_warm_start(self) -> bool:
        """Whether this fit goes on from the last."""
        return False

    def _decode(self, chain: Chain, emissions: Array, offsets: Array) -> Array:
        """The path to predict."""
        return viterbi(chain, emissions, offsets)

    def _best_paths(self, sentences: Sentences, masks: Array | None) -> Array:
        """The paths to predict. `masks` are added to the emissions."""
        chain, emissions = self._weighted_scores(sentences)
        if masks is not None:
            emissions += masks
        return self._decode(chain, emissions, sentences.offsets)

    def _block_limit(self) -> int:
        """Tokens that one thread takes at a time: few enough to stay in its cache."""
        return 8192

    def _run_blocks(
        self, function: Callable[[Any], Any], blocks: list[Any]
    ) -> list[Any]:
        """Run blocks of prediction."""
        if len(blocks) == 1:  # one sentence a call must not pay for a pool
            return [function(blocks[0])]
        with Workers(self.n_threads) as workers:
            return workers.map(function, blocks)

    def _takes_attribute_lists(self) -> bool:
        return False

    def __sklearn_tags__(self) -> Any:
        # Not a classifier: scikit-learn would then try to stratify y, and fail.
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.dict = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn from labelled sentences.

        Parameters
        ----------
        X : list, object array or Series of sentences
            A sentence is a list of tokens. A token is a string, or a mapping in which
            ``"word"`` is the text and every other key an extra feature.
        y : list of lists of labels
            One for each token: all strings or all integers, with None or -100 for an unlabelled
            token, whose possible labels training sums over. Sequences that are illegal in the
            scheme are read as conlleval does, with a warning.
        sample_weight : array of shape (n_sentences,), default=None
            Multiplies each sentence's loss.
        X_val, y_val : default=None
            Sentences to score after each iteration, for ``history_``.

        Returns
        -------
        self
        """
        check_parameters(self)
        check_validation(X_val, y_val)
        sentences = check_sentences(X, attribute_lists=self._takes_attribute_lists())
        y = list_rows(y, "y")
        labels = check_labels(y, like=("X", sentences.offsets))
        weights = check_sample_weight(sample_weight, len(sentences))
        previous = self.states_ if self._is_warm_start() else None
        states, tags = learn_states(labels, self.scheme, self.label_names, previous)
        _check_lengths(sentences, states)
        targets = make_targets(states, tags, weights)
        held_out, truth = None, labels
        if X_val is not None:
            held_out = self._check_sentences(X_val, states, "X_val")
            truth = check_labels(y_val, "y_val", ("X_val", held_out.offsets))
            _check_truth(states, truth)

        history = History(type(self).__name__, self.verbose)
        with atomic_fit(self) as draft, history:
            is_small_batch = draft._learn_labels(states, targets)
            validate, lineage = draft._validator(truth), Lineage.of(y)
            context = FitContext(history, held_out, validate, lineage, is_small_batch)
            draft._fit(sentences, targets, context)
            draft.history_, draft.n_iter_ = history.entries, len(history.entries)
        return self

    def _validator(self, truth: Labels) -> Callable[[Chain, Array], float]:
        """Scores a chain and emissions against these labels, as `score` would."""

        def validate(chain: Chain, emissions: Array) -> float:
            emissions = self._add_class_weights(emissions)
            path = self._decode(chain, emissions, truth.offsets)
            return _score(self.states_, truth, path, np.ones(len(truth.offsets) - 1))

        return validate

    def _learn_labels(self, states: StateSpace, targets: Targets) -> bool:
        """Set the states, counts and class weights. A warm start goes by all data so far.

        Returns whether the batch is too small to stand in for the earlier data.
        """
        used = targets.weights > 0
        counts = count_types(states, targets, used)
        totals = count_types(states, targets, targets.weights)
        earlier = self._label_counts_ if self._is_warm_start() else {}
        seen, totals = update_counts(counts, totals, earlier)
        weights = resolve_class_weight(self.class_weight, states, totals)
        is_small_batch = not is_representative(counts, earlier)
        if is_small_batch and weights and self.class_weight == "balanced":
            if seen is None:
                weights |= self.class_weight_ or {}
            known = set(self.states_.types)
            weights = limit_weights(weights, self.class_weight_, known)
        self._set_labels(states, weights, seen)
        return is_small_batch

    def _set_labels(
        self,
        states: StateSpace,
        class_weight: dict[Any, float] | None = None,
        label_counts: LabelCounts | None = None,
    ) -> None:
        self.states_: StateSpace = states
        self.class_weight_: dict[Any, float] | None = class_weight
        self._label_counts_: LabelCounts | None = label_counts
        self.history_: list[dict[str, float]] = []
        BaseTagger._derive_attributes(self)

    def _derive_attributes(self) -> None:
        """Set the fitted attributes that follow from the stored ones."""
        classes = self.states_.classes
        are_text = isinstance(classes[0], str)
        self.classes_ = np.array(classes, dtype=object if are_text else None)
        self.scheme_ = self.states_.scheme
        self.n_iter_ = len(self.history_)

    def _is_consistent(self) -> bool:
        """Whether the loaded attributes, each sound in itself, fit together."""
        weights = self.class_weight_
        return weights is None or weights.keys() >= set(self.states_.types)

    def _add_class_weights(self, emissions: Array) -> Array:
        if self.class_weight_ is not None:
            bonuses = state_bonuses(self.class_weight_, self.states_)
            emissions[:, : len(self.states_)] += bonuses
        return emissions

    def _weighted_scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        chain, emissions = self._scores(sentences)
        return chain, self._add_class_weights(emissions)

    def predict(self, X: Any, constraints: Any = None) -> Array:
        """The most probable labels of each sentence.

        Parameters
        ----------
        X : list of sentences
        constraints : list of lists, default=None
            For each token, the label that it must get, a set to choose from, or None.

        Returns
        -------
        object array of shape (n_sentences,)
            A list of labels for each sentence.
        """
        sentences, states = self._check_input(X)
        find = self._constrained(sentences, constraints, "constraints")

        def tag(part: Sentences) -> list[Any]:
            return split_ragged(states.labels[find(part)].tolist(), part.offsets)

        return ragged(self._by_block(tag, sentences))

    def _constrained(
        self, sentences: Sentences, constraints: Any, name: str
    ) -> Callable[[Sentences], Array]:
        """What finds the paths through a part of these sentences."""
        if constraints is None:
            return lambda part: self._best_paths(part, None)
        wanted = check_labels(constraints, name, ("X", sentences.offsets), sets=True)
        masks = self.states_.constraint_masks(wanted)

        def find(part: Sentences) -> Array:
            codes = wanted.codes[wanted.offsets[part.first] :][: part.n_tokens]
            path = self._best_paths(part, masks[codes])
            if (path < 0).any():
                raise ValueError(
                    f"No legal sequence meets the {name} of the sentence that starts at "
                    f"{part.locate(int(path.argmin()))}. Loosen them, or check their scheme."
                )
            return path

        return find

    def predict_proba(self, X: Any) -> Array:
        """The probability of each label at each token.

        Parameters
        ----------
        X : list of sentences

        Returns
        -------
        object array of shape (n_sentences,)
            An array of shape (n_tokens, n_classes) for each sentence, with columns in
            the order of ``classes_``.
        """
        sentences, states = self._check_input(X)

        def marginals(part: Sentences) -> list[Array]:
            scores = self._weighted_scores(part)
            by_state = forward_backward(*scores, part.offsets).marginals
            by_class = states.sum_by_class(by_state)
            by_class /= by_class.sum(axis=1, keepdims=True)
            return split_ragged(by_class, part.offsets)

        return ragged(self._by_block(marginals, sentences))

    def predict_spans(self, X: Any) -> Array:
        """The spans that `predict` marks, each with its probability.

        That is the total probability of all labellings that hold exactly this span.

        Parameters
        ----------
        X : list of sentences

        Returns
        -------
        object array of shape (n_sentences,)
            A list of :class:`~skseq.spans.Span` for each sentence.
        """
        return self._find_spans(X)

    def _find_spans(self, X: Any, opens: Array | None = None, odds: float = 1) -> Array:
        """No span runs on into a token that `opens` marks, among all tokens.

        Spans are chosen as if their odds were `odds` times as high, which their
        probabilities do not show.
        """
        sentences, states = self._check_input(X)
        if states.scheme is None:
            raise ValueError(
                "This tagger's labels mark no spans: scheme_ is None. Use predict, or fit "
                "with tags such as 'B-PER', or with label_names, and scheme='auto'."
            )

        def spans(part: Sentences) -> list[list[Span]]:
            chain, emissions = self._weighted_scores(part)
            if opens is not None:
                marked = opens[sentences.offsets[part.first] :][: part.n_tokens]
                emissions[np.ix_(marked, np.flatnonzero(~states.first))] = -np.inf
            scores = emissions
            if odds != 1:
                scores = emissions.copy()
                scores[:, np.flatnonzero(states.first & states.inside)] += np.log(odds)
            path = self._decode(chain, scores, part.offsets)
            starts = np.flatnonzero((states.first & states.inside)[path])
            stops = np.flatnonzero((states.last & states.inside)[path]) + 1

            def along(path: Array) -> Array:
                posterior = forward_backward(chain, emissions, part.offsets, path=path)
                return segment_probabilities(posterior, path, starts, stops)

            probabilities = along(path)
            if states.scheme == "IOE1":  # the same span may end with I or with E
                other = states.twins[path]
                differs = (other != path)[starts] | (other != path)[stops - 1]
                probabilities = np.minimum(probabilities + differs * along(other), 1)
            bounds = np.searchsorted(starts, part.offsets)
            shift = np.repeat(part.offsets[:-1], np.diff(bounds))
            types = ragged(states.types)[path[starts]].tolist()
            edges = (starts - shift).tolist(), (stops - shift).tolist()
            fields = *edges, types, probabilities.tolist()
            return split_ragged(make_spans(*fields), bounds)

        return ragged(self._by_block(spans, sentences))

    @checked
    def predict_nbest(self, X: Any, n: PositiveInt) -> Array:
        """The most probable labellings of each sentence.

        Parameters
        ----------
        X : list of sentences
        n : int
            A sentence with fewer legal labellings gets them all.

        Returns
        -------
        object array of shape (n_sentences,)
            A list of ``(labels, probability)`` for each sentence, best first.
        """
        sentences, states = self._check_input(X)

        def rank(part: Sentences) -> Iterable[list[tuple[list[Any], float]]]:
            chain, emissions = self._weighted_scores(part)
            paths, gaps = nbest(chain, emissions, part.offsets, int(n))
            posterior = forward_backward(chain, emissions, part.offsets, path=paths[0])
            bounds, probabilities = np.unique(part.offsets), np.ones(len(part))
            probabilities[np.diff(part.offsets) > 0] = segment_probabilities(
                posterior, paths[0], bounds[:-1], bounds[1:]
            )
            counts = np.isfinite(gaps).sum(axis=1)
            labels = states.labels[paths[: counts.max(initial=0)]].tolist()
            rows = zip(
                pairwise(part.offsets.tolist()),
                counts.tolist(),
                (probabilities[:, None] * np.exp(-gaps)).tolist(),
                strict=True,
            )
            return [
                [(labels[r][first:stop], own[r]) for r in range(count)]
                for (first, stop), count, own in rows
            ]

        return ragged(self._by_block(rank, sentences, int(n)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Span F1 as conlleval gives it or, if ``scheme_`` is None, token accuracy.

        Parameters
        ----------
        X : list of sentences
        y : list of lists of labels
            Unlabelled tokens are left out. A label that the model never saw is missed.
        sample_weight : array of shape (n_sentences,), default=None

        Returns
        -------
        float
        """
        sentences, states = self._check_input(X)
        truth = check_labels(y, like=("X", sentences.offsets))
        _check_truth(states, truth)
        weights = check_sample_weight(sample_weight, len(sentences))
        paths = self._by_block(lambda part: [self._best_paths(part, None)], sentences)
        return _score(states, truth, np.concatenate(list(paths)), weights)

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float]:
        """The scores of legal transitions that are not zero, as ``{(state, next state): score}``.

        A state is a label. Where the model splits a label by its place in a span, the state is
        named like ``"I-PER (last)"``.
        """
        nothing, states = self._check_input([])
        transitions, names = self._scores(nothing)[0].transitions, states.names
        return {
            (names[i], names[j]): float(transitions[i, j])
            for i, j in np.argwhere(np.isfinite(transitions) & (transitions != 0))
        }

    def _check_input(self, X: Any) -> tuple[Sentences, StateSpace]:
        if "states_" not in vars(self):  # the full check is slow for one sentence
            check_is_fitted(self, "states_")
        return self._check_sentences(X, self.states_, "X"), self.states_

    def _check_sentences(self, X: Any, states: StateSpace, name: str) -> Sentences:
        sentences = check_sentences(
            X, name, attribute_lists=self._takes_attribute_lists()
        )
        _check_lengths(sentences, states)
        return sentences

    def _by_block(
        self,
        function: Callable[[Sentences], Iterable[Any]],
        sentences: Sentences,
        width: int = 1,
    ) -> Iterable[Any]:
        """Apply to blocks that are small enough for the cache, and join the results.

        `function` keeps `width` numbers for each token, or one for each state.
        """
        size = min(self._block_limit(), 2**21 // max(len(self.states_), width) + 1)
        blocks = split_by_size(sentences.offsets, size)
        with gc_paused():
            results = self._run_blocks(lambda b: function(sentences.part(*b)), blocks)
        return concatenate.from_iterable(results)


def _check_lengths(sentences: Sentences, states: StateSpace) -> None:
    longest = MAX_CELLS // len(states.classes)
    if sentences.n_tokens > longest:
        lengths = np.diff(sentences.offsets)
        for s in np.flatnonzero(lengths > longest):
            raise ValueError(
                f"{sentences.name}[{s}] has {lengths[s]:,} tokens; with {len(states.classes):,} "
                f"labels the limit is {longest:,}. Split it into sentences."
            )


def _check_truth(states: StateSpace, truth: Labels) -> None:
    if not truth.values:
        raise ValueError(f"{truth.name} has no labelled token to score.")
    if isinstance(truth.values[0], str) != isinstance(states.classes[0], str):
        raise TypeError(
            f"{truth.locate_value(0)} is {truth.values[0]!r}, but the model's labels are "
            f"like {states.classes[0]!r}. Use labels of that type."
        )


def _score(states: StateSpace, truth: Labels, path: Array, weights: Array) -> float:
    true, predicted = states.name(truth), states.read(path, truth.offsets)
    if states.scheme is None:
        return token_accuracy(true, predicted, weights)
    return float(count_spans(true, predicted, weights).pooled().measures()[2, 0])
