"""What the neural taggers share. torch is imported only when one is fitted or used."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from .._chain import Chain, Targets, forward_backward, viterbi
from .._compute import Array, take_runs
from .._data import WORD, Sentences, StrPath, check_choice, check_number, check_share
from ._base import BaseTagger
from ._progress import Progress
from ._targets import cut_long_sentences

#: With early_stopping="auto", fewer sentences than this are all used for training.
_ENOUGH_TO_HOLD_OUT = 20_000


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralTagger(BaseTagger):
    """The parameters of every neural tagger, beside those of :class:`BaseTagger`.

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
    dense_size : int, default=None
        The width of a tanh layer before the head.
    extra_dim : int, default=32
        The width of the embedding of the tokens' other keys.
    dropout : float
        Within the encoder and before the head.
    window : int, default=256
        Longer input runs as overlapping windows of this many tokens.
    max_epochs : int, default=None
        By default a number that suits the model, raised for small data so that there
        are enough steps.
    batch_size : int
        Sentences in a step. Long ones count as several.
    optimizer : {"adam", "adamw", "rmsprop", "sgd"}
    learning_rate : float, default=None
        The peak rate; by default one that suits the optimizer.
    warmup : float, default=0.05
        The share of steps over which the rate rises. It then falls to zero.
    max_grad_norm : float or None, default=1.0
    l1, l2 : float, default=0.0
        Penalties on the weight matrices, added to the mean loss of a token.
    early_stopping : bool or "auto", default="auto"
        Keep the epoch with the best validation score, and stop when that is `patience`
        epochs old. Without `X_val`, True holds out a tenth of the sentences (at most
        1,000), together with their near-copies; "auto" does so from 20,000 sentences.
    patience : int, default=10
    warm_start : bool, default=False
        Go on from the last fit, with its layers, adding new words and labels.
    checkpoint_dir : str or path, default=None
        Save the state there after each epoch. The same fit, run again after an
        interruption, goes on from there. The file is removed at the end.
    device : str, default="auto"
        "cpu", "cuda", "cuda:1" and so on; "auto" is CUDA where there is one.
    mixed_precision : bool
        Train in bfloat16 where the hardware has it. That pays only for wide layers, so
        it is the default only for :class:`BertCRFTagger`. Prediction is in float32.
    random_state : int, RandomState or None, default=None
    """

    crf: bool = True
    objective: str = "path"
    decoding: str = "path"
    dense_size: int | None = None
    extra_dim: int = 32
    dropout: float = 0.3
    window: int = 256
    max_epochs: int | None = None
    batch_size: int = 32
    optimizer: str = "adam"
    learning_rate: float | None = None
    warmup: float = 0.05
    max_grad_norm: float | None = 1.0
    l1: float = 0.0
    l2: float = 0.0
    early_stopping: bool | str = "auto"
    patience: int = 10
    warm_start: bool = False
    checkpoint_dir: StrPath | None = None
    device: str = "auto"
    mixed_precision: bool = False
    random_state: Any = None

    #: By default: the fewest epochs, the most, and between them the steps to aim for.
    _epochs: ClassVar[tuple[int, int, int]] = 15, 60, 2000
    _block_size = 32_768

    @abstractmethod
    def _begin(
        self, sentences: Sentences
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        """A blank reader, the design of the inputs and encoder, and pretrained weights."""

    def _prepare(self, network: Any) -> float | None:
        """Freeze what is not to be trained; return the rate for pretrained weights."""
        return None

    def _continues(self) -> bool:
        return self.warm_start and hasattr(self, "model_")

    def _tagging_threads(self) -> int | None:
        return 1  # torch spreads each block over the cores itself

    def _scores(self, sentences: Sentences) -> tuple[Chain, Array]:
        from .. import _neural

        network, chain = self.model_.on(
            _neural.resolve_device(self.device), self.states_.rules
        )
        with _neural.using_threads(self.n_threads):
            return chain, network.emissions(
                self.model_.reader.read(sentences), sentences.offsets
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
        from .._neural import OPTIMIZERS

        check_choice(self.optimizer, "optimizer", OPTIMIZERS)
        check_choice(self.early_stopping, "early_stopping", ["auto", True, False])
        for name in "objective", "decoding":
            check_choice(getattr(self, name), name, ["path", "marginal"])
        for name in "extra_dim", "window", "batch_size", "patience":
            check_number(getattr(self, name), name, 1, integer=True)
        for name in "dense_size", "max_epochs":
            if getattr(self, name) is not None:
                check_number(getattr(self, name), name, 1, integer=True)
        for name in "learning_rate", "max_grad_norm":
            if getattr(self, name) is not None:
                check_number(getattr(self, name), name, 0, strict=True)
        for name in "l1", "l2":
            check_number(getattr(self, name), name, 0)
        for name in "dropout", "warmup":
            check_share(getattr(self, name), name)

    def _fit(self, sentences: Sentences, targets: Targets, progress: Progress) -> None:
        from .. import _neural

        self._check_parameters()
        device = _neural.resolve_device(self.device)
        sentences.require({WORD}, "a neural tagger reads")
        seeds = (
            np.random.RandomState() if self.random_state is None else self.random_state
        )
        seed = int(check_random_state(seeds).randint(2**31))
        pretrained: dict[str, Any] = {}
        with _neural.using_threads(self.n_threads), _neural.seeded(seed, device):
            if self._continues():
                reader, design = self.model_.reader, self.model_.design
            else:
                reader, design, pretrained = self._begin(sentences)
                head = {
                    "crf": bool(self.crf),
                    "dense_size": self.dense_size,
                    "dropout": self.dropout,
                }
                design |= {"head": head, "window": self.window}
            reader.read(sentences)  # names bad input by its place before any split
            sentences, targets = self._set_aside(sentences, targets, progress)
            reader = reader.learn(sentences)
            network = _neural.TaggerNetwork(reader, design, self.states_.rules)
            network.load_state_dict(pretrained, strict=False)
            if self._continues():
                network.inherit(
                    self.model_.weights, self._weight_states_.positions_in(self.states_)
                )
            self._train(network.to(device), reader, sentences, targets, progress, seed)
        weights = {name: w.cpu().numpy() for name, w in network.state_dict().items()}
        self.model_: Any = _neural.TaggerModel(reader, design, weights)
        self._weight_states_: Any = self.states_

    def _set_aside(
        self, sentences: Sentences, targets: Targets, progress: Progress
    ) -> tuple[Sentences, Targets]:
        """Drop what teaches nothing, and perhaps move some sentences to validation."""
        from .._neural import choose_holdout

        useful = np.flatnonzero(targets.any_labelled() & (targets.weights > 0))
        sentences, targets = sentences.take(useful), targets.take(useful)
        wanted = self.early_stopping
        if wanted == "auto":
            wanted = len(sentences) >= _ENOUGH_TO_HOLD_OUT
        if not wanted or progress.held_out is not None:
            return sentences, targets
        labels = self.states_.labels_of(targets)
        held = choose_holdout(
            sentences.column(WORD).distinct()[1], labels.codes, targets.offsets
        )
        if len(held):
            progress.held_out = sentences.take(held)
            progress.validate = self._validator(
                self.states_.labels_of(targets.take(held))
            )
        rest = np.setdiff1d(np.arange(len(sentences)), held)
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
        targets = cut_long_sentences(targets, self.states_, 2 * self.window)
        lengths = np.diff(targets.offsets)

        def batches(rng: np.random.Generator) -> list[Array]:
            return _neural.length_batches(lengths, self.batch_size, rng)

        n_batches = len(batches(np.random.default_rng(0)))
        tokens_per_batch = float(targets.token_weights.sum()) / n_batches

        def loss(batch: Array) -> Any:
            emissions = network(
                data, take_runs(targets.offsets, batch)[0], lengths[batch]
            )
            return (
                network.head.loss(emissions, targets.take(batch), self.objective)
                / tokens_per_batch
            )

        def validate() -> float | None:
            if held_out is None:
                return None
            return progress.validate(
                network.head.chain(), network.emissions(held_data, held_out.offsets)
            )

        fewest, most, steps = self._epochs
        schedule = _neural.Schedule(
            n_epochs=self.max_epochs
            or min(max(fewest, math.ceil(steps / n_batches)), most),
            optimizer=self.optimizer,
            learning_rate=self.learning_rate,
            pretrained_rate=self._prepare(network),
            warmup=self.warmup,
            max_grad_norm=self.max_grad_norm,
            l1=self.l1,
            l2=self.l2,
            patience=self.patience
            if self.early_stopping and held_out is not None
            else None,
            mixed_precision=bool(self.mixed_precision),
        )
        checkpoint = None
        if self.checkpoint_dir is not None:
            incidental = {
                "checkpoint_dir",
                "device",
                "embeddings",
                "n_threads",
                "verbose",
            }
            parameters = {
                k: v for k, v in self.get_params().items() if k not in incidental
            }
            start = self.model_.weights if self._continues() else None
            identity = (
                type(self).__name__,
                parameters,
                reader,
                data,
                held_data,
                targets,
                start,
            )
            checkpoint = _neural.Checkpoint(self.checkpoint_dir, identity)
        _neural.train(
            network, batches, loss, validate, progress.note, schedule, seed, checkpoint
        )
