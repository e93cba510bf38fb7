"""What the neural taggers share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._chain import Chain, Targets, forward_backward, pad, viterbi
from .._data import WORD, Sentences
from .._utils import Array, check_choice, check_sizes
from ..base import TrainingParameters
from ._base import BaseTagger
from ._progress import Progress
from ._targets import cut_long_sentences


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralTagger(TrainingParameters, BaseTagger):
    """The parameters of every neural tagger.

    It also has those of :class:`~skseq.base.TrainingParameters` and :class:`BaseTagger`.

    Parameters
    ----------
    crf : bool, default=True
        A CRF head, or else a softmax for each token. Either way the output is legal.
    objective : {"path", "marginal"}, default="path"
        Train the CRF on the probability of whole sentences, or of each token's label.
        The second is several times slower.
    decoding : {"path", "marginal"}, default="path"
        Predict the most probable sequence, or the legal one with the most tokens right
        in expectation.
    extra_dim : int, default=32
        The width of the embedding of the tokens' other keys.
    """

    crf: bool = True
    objective: str = "path"
    decoding: str = "path"
    extra_dim: int = 32

    @abstractmethod
    def _begin(
        self, sentences: Sentences
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        """A blank reader, the design of the inputs and encoder, and pretrained weights."""

    def _fit_beside(
        self,
        sentences: Sentences,
        targets: Targets,
        reader: Any,
        *,
        residual: bool = False,
    ) -> None:
        """Fit whatever `_blend` needs: on its own, or to mend the fitted network's errors."""

    def _blend(
        self, chain: Chain, emissions: Array, sentences: Sentences
    ) -> tuple[Chain, Array]:
        """The model's scores, given the network's."""
        return chain, emissions

    def _own_share(self) -> float:
        """The network's share of the scores that `_blend` gives."""
        return 1.0

    def _derive_attributes(self) -> None:
        super()._derive_attributes()
        self._weight_states_ = self.states_

    def _is_consistent(self) -> bool:
        shape = np.shape(self.model_.transitions)
        return super()._is_consistent() and shape == (len(self.states_),) * 2

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        scores = self.model_.score(sentences, self.states_.rules, self.device)
        return self._blend(scores[0], scores[1], sentences)

    def _best_paths(self, sentences: Sentences, masks: Array | None) -> Array:
        if self.decoding != "path" or not self.model_.decodes_on(self.device):
            return super()._best_paths(sentences, masks)
        # The host works out what it would add to emissions of zero.
        chain = self.states_.rules.plus(self.model_.transitions)
        zeros = pad(np.zeros((sentences.n_tokens, chain.n_states), np.float32))
        chain, others = self._blend(chain, zeros, sentences)
        others = self._weigh(others if masks is None else others + masks)
        return self.model_.decode(
            sentences, chain, self._own_share(), others, self.device
        )

    def _decode(self, chain: Chain, emissions: Array, offsets: Array) -> Array:
        check_choice(self.decoding, "decoding", ["path", "marginal"])
        if self.decoding == "path":
            return viterbi(chain, emissions, offsets)
        states = self.states_
        by_class = states.sum_by_class(
            forward_backward(chain, emissions, offsets).marginals
        )
        gains = np.where(emissions > -np.inf, np.float32(0), emissions)
        gains[:, : len(states)] += by_class[:, states.state_class]
        return viterbi(states.rules, gains, offsets)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in "objective", "decoding":
            check_choice(getattr(self, name), name, ["path", "marginal"])
        check_sizes(self, "extra_dim")

    def _fit(self, sentences: Sentences, targets: Targets, progress: Progress) -> None:
        from .. import _neural

        sentences.require({WORD}, "a neural tagger reads")
        if self._is_warm_start():
            old = self._weight_states_
            self.model_: Any = self.model_.in_states(
                old.mixtures_in(self.states_), old.rules
            )
        self._weight_states_ = self.states_
        if self._keeps_network(progress.small_batch):
            self._fit_beside(sentences, targets, self.model_.reader, residual=True)
            own: Any = self
            held_out = progress.held_out
            progress.record(
                own.linear_.loss_, None if held_out is None else self._scores(held_out)
            )
            return
        pretrained: dict[str, Any] = {}
        seed = self._draw_seed()
        with self._seeded(seed) as device:
            if self._is_warm_start():
                reader, design = self.model_.reader, self.model_.design
            else:
                reader, design, pretrained = self._begin(sentences)
                head = {
                    "crf": bool(self.crf),
                    "dense_size": self.dense_size,
                    "dropout": self.dropout,
                }
                design |= {"head": head, **self._windows(design["encoder"])}
            reader.read(sentences)  # names bad input by its place before any split
            sentences, targets = self._set_aside(sentences, targets, progress)
            reader = reader.learn(sentences)
            self._fit_beside(sentences, targets, reader)
            network = _neural.TaggerNetwork(reader, design, self.states_.rules)
            network.load_state_dict(pretrained, strict=False)
            if self._is_warm_start():
                self.model_.copy_weights_to(network)
            self._train(network.to(device), reader, sentences, targets, progress, seed)
        self.model_ = _neural.TaggerModel.of(reader, design, network)

    def _set_aside(
        self, sentences: Sentences, targets: Targets, progress: Progress
    ) -> tuple[Sentences, Targets]:
        """Drop what teaches nothing, and perhaps move some sentences to validation."""
        from .._data import choose_holdout

        useful = np.flatnonzero(targets.any_labelled() & (targets.weights > 0))
        sentences, targets = sentences.take(useful), targets.take(useful)
        lineage = progress.lineage.take(useful)
        if progress.held_out is not None or not self._stops_early(lineage):
            return sentences, targets
        labels = self.states_.labels_of(targets)
        held, rest = choose_holdout(
            sentences.column(WORD).distinct()[1],
            sentences.offsets,
            labels.codes,
            targets.offsets,
            lineage,
        )
        if len(held):
            progress.held_out = sentences.take(held)
            progress.validate = self._validator(
                self.states_.labels_of(targets.take(held))
            )
        return sentences.take(rest), targets.take(rest)

    def _train(
        self,
        network: Any,
        reader: Any,
        sentences: Sentences,
        targets: Targets,
        progress: Progress,
        seed: int,
    ) -> None:
        from .. import _neural

        data, held_out = reader.read(sentences), progress.held_out
        held_data = None if held_out is None else reader.read(held_out)
        targets = cut_long_sentences(targets, self.states_, 2 * network.window.size)
        lengths = np.diff(targets.offsets)

        def batches(_: int, rng: np.random.Generator) -> list[Array]:
            return _neural.length_batches(lengths, self.batch_size, rng)

        n_batches = len(batches(0, np.random.default_rng(0)))
        tokens_per_batch = float(targets.token_weights.sum()) / n_batches

        loss = network.objective(data, targets, self.objective)

        def validate() -> float:
            assert held_out is not None
            emissions = network.emissions(held_data, held_out.offsets)
            return progress.validate(
                *self._blend(network.head.chain(), emissions, held_out)
            )

        self._descend(
            network,
            self._n_epochs(n_batches),
            batches,
            lambda batch: loss(batch) / tokens_per_batch,
            None if held_out is None else validate,
            progress,
            seed,
            (reader, data, held_data, targets),
        )
