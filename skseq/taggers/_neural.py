"""What the neural taggers share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._chain import Chain, Targets, forward_backward, pad, viterbi
from .._data import WORD, Sentences, choose_holdout
from .._features import Vectors
from .._neural.config import (
    ChainHeadConfig,
    EncoderConfig,
    TaggerConfig,
    TrainingConfig,
    block_size,
)
from .._neural.inputs import Inputs
from .._utils import Array, PositiveInt, check_parameters
from ..base import TrainingParameters
from ._base import BaseTagger
from ._context import FitContext
from ._states import StateSpace
from ._targets import cut_long_sentences

if TYPE_CHECKING:
    from .._neural.models import TaggerModel


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralTagger(TrainingParameters, BaseTagger):
    """The base of the neural taggers.

    Parameters
    ----------
    crf
        A CRF head, or else a softmax for each token. Either way the output is legal.
    objective
        Train the CRF on the probability of whole sentences, or of each token's label.
        The second is several times slower.
    decoding
        Predict the most probable sequence, or the legal one with the most tokens right
        in expectation.
    extra_dim
        The width of the embedding of the tokens' shapes, affixes and other keys.

    Attributes
    ----------
    model_ : object
        The network's vocabulary, configuration and weights, in an internal form.
    """

    crf: bool = True
    objective: Literal["path", "marginal"] = "path"
    decoding: Literal["path", "marginal"] = "path"
    extra_dim: PositiveInt = 32

    @abstractmethod
    def _inputs(self, sentences: Sentences) -> Inputs:
        """The input layer of a new network."""

    @abstractmethod
    def _encoder_config(self) -> EncoderConfig | None:
        """Its encoder, unless the input layer is one."""

    @abstractmethod
    def _training_config(self) -> TrainingConfig:
        """How to train it."""

    def _fit(self, sentences: Sentences, targets: Targets, context: FitContext) -> None:
        from .._neural.tasks.tagging import TaggingTask, Validation
        from .._neural.trainer import Trainer

        sentences.require({WORD}, "a neural tagger reads")
        if self._is_warm_start():
            old = self._network_states_
            mixtures = old.mixtures_in(self.states_)
            self.model_: TaggerModel = self.model_.in_states(mixtures, old.rules)
        self._network_states_: StateSpace = self.states_
        if context.is_small_batch and self.warm_start != "fine_tune":
            self._fit_small_batch(sentences, targets, context)
            return

        trainer = Trainer(self._training_config(), self.get_params(deep=False))
        with trainer.seeded():
            start = self.model_ if self._is_warm_start() else self._new_model(sentences)
            # This names bad input by its place, which the holdout would change.
            start.vocabulary.encode(sentences)
            sentences, targets = self._hold_out(
                sentences, targets, context, trainer.config
            )
            start = replace(start, vocabulary=start.vocabulary.learn(sentences))
            self._fit_linear(sentences, targets, start.vectors)
            held_out = context.held_out

            def score(chain: Chain, emissions: Array) -> float:
                assert held_out is not None
                return context.validate(*self._blend(chain, emissions, held_out))

            task = TaggingTask(
                start,
                trainer.config,
                sentences,
                cut_long_sentences(targets, self.states_, 2 * start.config.window),
                self.states_.rules,
                self.objective,
                None if held_out is None else Validation(held_out, score),
            )
            self.model_ = trainer.fit(task, context.history)

    def _new_model(self, sentences: Sentences) -> "TaggerModel":
        from .._neural.models import TaggerModel

        encoder, inputs = self._encoder_config(), self._inputs(sentences)
        head = ChainHeadConfig.from_estimator(self)
        config = TaggerConfig.from_estimator(
            self, inputs=inputs.config, encoder=encoder, head=head
        )
        return TaggerModel(inputs.vocabulary, config, inputs.weights)

    def _hold_out(
        self,
        sentences: Sentences,
        targets: Targets,
        context: FitContext,
        config: TrainingConfig,
    ) -> tuple[Sentences, Targets]:
        """Drop the sentences without labels or weight, and perhaps move some to validation."""
        useful = np.flatnonzero(targets.any_labelled() & (targets.weights > 0))
        sentences, targets = sentences.take(useful), targets.take(useful)
        lineage = context.lineage.take(useful)
        if context.held_out is not None or not config.holds_out(lineage):
            return sentences, targets
        word_ids = sentences.column(WORD).distinct()[1]
        labels = self.states_.labels_of(targets).codes
        held, rest = choose_holdout(
            word_ids, sentences.offsets, labels, targets.offsets, lineage
        )
        if len(held):
            truth = self.states_.labels_of(targets.take(held))
            context.held_out = sentences.take(held)
            context.validate = self._validator(truth)
        return sentences.take(rest), targets.take(rest)

    # A subclass with a linear path overrides these four.

    def _fit_linear(
        self, sentences: Sentences, targets: Targets, vectors: Vectors | None
    ) -> None:
        """Fit whatever `_blend` needs."""

    def _fit_small_batch(
        self, sentences: Sentences, targets: Targets, context: FitContext
    ) -> None:
        """Learn a batch on which the network would forget its earlier data."""
        self._refuse_small_batch(self._label_counts_ is not None)

    def _blend(
        self, chain: Chain, emissions: Array, sentences: Sentences
    ) -> tuple[Chain, Array]:
        """The model's scores, given the network's."""
        return chain, emissions

    def _network_weight(self) -> float:
        """The network's share of the scores that `_blend` gives."""
        return 1.0

    def _derive_attributes(self) -> None:
        super()._derive_attributes()
        self._network_states_ = self.states_

    def _is_consistent(self) -> bool:
        shape = np.shape(self.model_.transitions)
        return super()._is_consistent() and shape == (len(self.states_),) * 2

    def _block_limit(self) -> int:
        return block_size(self.batch_size)

    def _run_blocks(
        self, function: Callable[[Any], Any], blocks: list[Any]
    ) -> list[Any]:
        return self.model_.map(function, blocks, *self._prediction_options())

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        chain = self.states_.rules.plus(self.model_.transitions)
        emissions = self.model_.emissions(sentences, self.device)
        return self._blend(chain, emissions, sentences)

    def _best_paths(self, sentences: Sentences, masks: Array | None) -> Array:
        if self.decoding != "path" or not self.model_.decodes_on(self.device):
            return super()._best_paths(sentences, masks)
        # Compute the linear scores on the CPU, and add the network's on the device.
        chain = self.states_.rules.plus(self.model_.transitions)
        zeros = pad(np.zeros((sentences.n_tokens, chain.n_states), np.float32))
        chain, rest = self._blend(chain, zeros, sentences)
        rest = self._add_class_weights(rest if masks is None else rest + masks)
        weight = self._network_weight()
        return self.model_.decode(sentences, chain, weight, rest, self.device)

    def _decode(self, chain: Chain, emissions: Array, offsets: Array) -> Array:
        if self.decoding == "path":
            return viterbi(chain, emissions, offsets)
        check_parameters(self, "decoding")  # it can change after a fit
        states, posterior = self.states_, forward_backward(chain, emissions, offsets)
        by_class = states.sum_by_class(posterior.marginals)
        gains = np.where(emissions > -np.inf, np.float32(0), emissions)
        gains[:, : len(states)] += by_class[:, states.state_class]
        return viterbi(states.rules, gains, offsets)
