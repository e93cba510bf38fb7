"""What the neural classifiers share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._data import (
    Lineage,
    Sentences,
    Text,
    check_classes,
    check_pairs,
    check_tokenizer,
    stands_in_for,
)
from .._inputs import POOLING
from .._linear import NgramModel
from .._utils import (
    Array,
    History,
    atomic_fit,
    check_choice,
    check_share,
    check_sizes,
    check_validation,
    offsets_of,
    split_by_size,
)
from ..base import TrainingParameters
from ._base import BaseClassifier
from ._blend import Blend, ClassShift
from ._examples import Examples
from ._expansion import expand, fit_expansion, may_give, typical_length
from ._fitting import HeldOut, fit_ngrams, weighted_accuracy
from ._pairs import PairLimits, for_network, for_ngrams
from ._roles import Roles, split_weights

#: The share of the epochs for which some texts sit out, to calibrate the probabilities.
_PROBATION = 0.7
#: From this many copies on, the shares of a text's labels are evidence of its probabilities.
_MANY_COPIES = 8
#: Calibration may leave the n-gram path no share, through which it could correct nothing.
_LEAST_SHARE = 0.001


class _Read(NamedTuple):
    """Texts as the n-gram path reads them, as the network does, and their expansion."""

    tokens: Sentences
    units: Sentences
    expansion: sparse.csr_array


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralClassifier(
    TrainingParameters,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseClassifier,
):
    """The parameters and methods of every neural classifier.

    It also has those of :class:`~skseq.base.TrainingParameters` and
    :class:`BaseClassifier`.

    Parameters
    ----------
    pairs : bool, default=False
        `X` has two columns of texts, as for entailment or paraphrase. They are read as one
        sequence, with the words marked that only one of them has.
    linear_weight : float or "auto", default="auto"
        The share of each score that comes from a linear model of word and character
        n-grams, trained apart from the network. 0 is the network alone. "auto" fits the
        share on held-out texts.
    expansion : transformer, default=None
        Any transformer of texts, dense or sparse, such as
        :class:`~skseq.features.TopicFeatures` or a :class:`~skseq.features.Gazetteer`. A
        clone is fitted, and its features join the text's vector and the n-grams.
    expansion_mode : {"concat", "attention"}, default="concat"
        Join the sum of the features' vectors as it is, or let the text's vector weigh
        them first.
    expansion_dim : int, default=64
        The width of those vectors.
    label_smoothing : float, default=0.1
        The share of each target that is spread over all classes.

    Attributes
    ----------
    expansion_ : transformer or None
    linear_weight_ : float
    """

    pairs: bool = False
    linear_weight: float | str = "auto"
    expansion: Any = None
    expansion_mode: str = "concat"
    expansion_dim: int = 64
    label_smoothing: float = 0.1

    __metadata_request__fit = {"X_val": True, "y_val": True}  # noqa: RUF012

    @abstractmethod
    def _begin(self, units: Sentences) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        """A blank reader, the design up to the pooling, and pretrained weights."""

    def _usual_share(self, n_texts: int) -> float:
        """The n-gram path's share without evidence; less beside what is pretrained."""
        return 0.25

    def _units(self, texts: list[Text], tokens: Sentences) -> Sentences:
        """What the network reads, given the `_singles` and their tokens."""
        return for_network(tokens) if self._pairs_ else tokens

    @property
    def _pairs_(self) -> bool:
        return self._pair_limits_ is not None

    def _derive_attributes(self) -> None:
        """Set the fitted attributes that follow from the stored ones."""
        self.linear_weight_ = self._blend_.share
        self._n_features_out = self.model_.width
        self.n_iter_ = len(self.history_)

    def _n_expansion_features(self) -> int:
        return (self.model_.design["expansion"] or {}).get("n_features", 0)

    def _is_consistent(self) -> bool:
        n_classes, linear = len(self.classes_), self.linear_
        n_features = self._n_expansion_features()
        return (
            super()._is_consistent()
            and n_classes == self.model_.n_classes == len(self._blend_.offsets)
            and may_give(self.expansion_, n_features // (1 + self._pairs_))
            and n_features % (1 + self._pairs_) == 0
            and (
                linear is None
                or (linear.n_others, linear.weights.shape[1]) == (n_features, n_classes)
            )
        )

    def _learn_texts(self, X: Any) -> list[Any]:
        if self._is_warm_start() and self._pairs_ != bool(self.pairs):
            raise ValueError(
                "warm_start needs the fitted model's pairs. Set warm_start=False."
            )
        if self._is_warm_start():
            self._check_columns(X)
        else:
            self._pair_limits_ = PairLimits() if self.pairs else None
        columns = self._columns_ if self._is_warm_start() else None
        if self.pairs:
            self._token_lists_ = False
            self._learn_columns(X)
            check_tokenizer(self.tokenizer)
        texts = check_pairs(X) if self.pairs else super()._learn_texts(X)
        self._columns_ = self._columns_ or columns
        return texts

    def _check_texts(self, X: Any, name: str = "X") -> list[Any]:
        if not self._pairs_:
            return super()._check_texts(X, name)
        self._check_columns(X, name)
        return check_pairs(X, name)

    def _singles(self, samples: list[Any]) -> list[Text]:
        """Each text; those of a pair follow each other."""
        return list(chain.from_iterable(samples)) if self._pairs_ else samples

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self.expansion_mode, "expansion_mode", ["concat", "attention"])
        check_sizes(self, "expansion_dim")
        check_share(self.label_smoothing, "label_smoothing")
        if self.linear_weight != "auto":
            check_share(self.linear_weight, "linear_weight")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn from labelled texts.

        Parameters
        ----------
        X : list of texts
        y : array of shape (n_texts,)
        sample_weight : array of shape (n_texts,), default=None
            A weight of two counts as two copies.
        X_val, y_val : default=None
            Texts for early stopping and for calibrating the probabilities. Their
            accuracy, with the class weights, goes into ``history_``.

        Returns
        -------
        self
        """
        self._check_parameters()
        check_validation(X_val, y_val)
        known = self.classes_ if self._is_warm_start() else None
        earlier = self._label_counts_ if self._is_warm_start() else {}
        with atomic_fit(self) as draft:
            examples, _ = draft._learn_examples(X, y, sample_weight, known)
            given = None if X_val is None else draft._validation(X_val, y_val)
            if known is not None:
                draft._add_classes(known, self.class_weight_)
            small_batch = not stands_in_for(examples.by_class(draft.classes_), earlier)
            fit = (
                draft._fit_small_batch
                if draft._keeps_network(small_batch)
                else draft._fit
            )
            with History(type(self).__name__, self.verbose) as history:
                fit(examples, given, history)
            draft.history_ = history.entries
            draft._derive_attributes()
        return self

    def _validation(self, X_val: Any, y_val: Any) -> Examples:
        texts = self._check_texts(X_val, "X_val")
        classes, labels = check_classes(y_val, len(texts), "y_val", self.classes_)
        own = np.full(len(classes), -1)
        own[np.searchsorted(classes, self.classes_)] = np.arange(len(self.classes_))
        return Examples(
            texts, own[labels], np.append(self.class_weight_, 1)[own[labels]]
        )

    def _read(self, samples: list[Any]) -> _Read:
        texts = self._singles(samples)
        tokens, expansion = self._split(texts), expand(self.expansion_, texts)
        if self._pairs_:
            expansion = sparse.hstack([expansion[::2], expansion[1::2]], format="csr")
        expansion.data = (expansion.data / np.float32(self._expansion_length_)).clip(
            -1e4, 1e4
        )
        units = self._units(texts, tokens).without_empty()
        if self._pair_limits_ is not None:
            tokens = for_ngrams(tokens, self._pair_limits_)
        return _Read(tokens, units, expansion)

    def _add_classes(self, known: Array, known_weights: Array) -> None:
        """Start each new class as the mean of the `known` ones, so that it never beats them all."""
        mixtures = np.full((len(known), len(self.classes_)), 1 / len(known), np.float32)
        places = np.searchsorted(self.classes_, known)
        mixtures[:, places] = np.eye(len(known))
        self.model_: Any = self.model_.with_outputs(mixtures)
        self.linear_: NgramModel | None = self.linear_ and self.linear_.with_classes(
            mixtures
        )
        blend = self._blend_.reweighted(
            known_weights, self.class_weight_[places], self.label_smoothing
        )
        self._blend_: Blend = blend.with_classes(mixtures, places)

    def _fit_small_batch(
        self, examples: Examples, given: Examples | None, history: History
    ) -> None:
        counts = self._label_counts_
        share = len(examples.texts) / sum(counts.values()) if counts else 0
        self._blend_ = self._presumed_blend(len(examples.texts))
        weights = split_weights(examples, len(self.classes_))[0]
        chosen, shares = examples.disputed(0)
        weights[chosen] = shares
        self._correct(examples._replace(weights=weights), share)
        logs = special.log_softmax(self._infer(examples.texts, self._scores), axis=1)
        history.note(
            -logs[np.arange(len(logs)), examples.labels].mean(),
            given
            and weighted_accuracy(
                self._infer(given.texts, self._scores), given.labels, given.weights
            ),
        )

    def _correct(self, examples: Examples, share: float) -> None:
        """Let the n-gram path alone learn these texts, which add that `share` to its data."""
        assert self.linear_ is not None
        blend = self._blend_ = replace(
            self._blend_, share=max(self._blend_.share, _LEAST_SHARE)
        )
        read = self._read(examples.texts)
        network = self._infer(examples.texts, self._network_scores)
        start = self.linear_.learn(read.tokens)
        self.linear_ = start.correct(
            start.count(read.tokens, read.expansion),
            examples.labels,
            examples.weights,
            lambda linear: blend(network, linear),
            blend.sharpness * blend.share * blend.margin_scale,
            share,
        )

    def _fit(
        self, examples: Examples, given: Examples | None, history: History
    ) -> None:
        from .. import _neural

        n_classes, continues = len(self.classes_), self._is_warm_start()
        seed = self._draw_seed()
        if not continues:
            self._fit_expansion(examples, seed)
        read = self._read(examples.texts + (given.texts if given else []))
        lineage = Lineage.of(examples.texts)
        if given:
            roles = Roles.with_validation(examples, given, n_classes)
        else:
            rejoin = not self._stops_early(lineage)
            roles = Roles.with_holdout(
                examples, read.tokens, lineage, n_classes, rejoin
            )
        used = np.flatnonzero(roles.late)
        learnt = read.units.take(used)
        presumed = self._presumed_blend(len(lineage.take(used).originals()))

        with self._seeded(seed) as device:
            pretrained: dict[str, Any] = {}
            if continues:
                reader, design = self.model_.reader, self.model_.design
            else:
                reader, design, pretrained = self._begin(learnt)
                design |= self._design(read.expansion.shape[1])
                design |= self._windows(design["encoder"])
            reader = reader.learn(learnt)
            network = _neural.ClassifierNetwork(reader, design, n_classes)
            network.load_state_dict(pretrained, strict=False)
            if continues:
                self.model_.copy_weights_to(network)

            start, linear = self.linear_ if continues else None, None
            self.linear_ = None
            if self.linear_weight:
                self.linear_, linear = fit_ngrams(
                    start,
                    read.tokens,
                    read.expansion,
                    roles,
                    examples.text_ids(),
                    seed,
                )
            data = _neural.Texts.read(reader, read.units, read.expansion)
            self._blend_ = self._train(
                network.to(device), data, roles, linear, presumed, history, seed
            )
        self.model_ = _neural.ClassifierModel.of(reader, design, network)
        self.model_.note_words(learnt)
        # Calibration suits new texts, and so flattens the shares of a text's several labels.
        chosen, shares = examples.disputed(_MANY_COPIES)
        if len(chosen) and self.linear_ is not None:
            self._correct(examples.take(chosen)._replace(weights=shares), 0)

    def _fit_expansion(self, examples: Examples, seed: int) -> None:
        self.expansion_, self._expansion_length_ = None, 1.0
        if self.expansion is not None:
            texts = self._singles(examples.texts)
            y = np.repeat(self.classes_[examples.labels], 1 + self._pairs_)
            self.expansion_ = fit_expansion(self.expansion, texts, y, seed)
            self._expansion_length_ = typical_length(
                expand(self.expansion_, texts[:: 1 + len(y) // 2000])
            )

    def _design(self, n_features: int) -> dict[str, Any]:
        expansion = {
            "n_features": n_features,
            "width": self.expansion_dim,
            "mode": self.expansion_mode,
        }
        return {
            "expansion": expansion if n_features else None,
            "head": {"dense_size": self.dense_size, "dropout": self.dropout},
            **POOLING,
        }

    def _presumed_blend(self, n_texts: int) -> Blend:
        if self._is_warm_start():
            blend = self._blend_
        else:
            blend = Blend.presumed(self._usual_share(n_texts), len(self.classes_))
        return (
            blend
            if self.linear_weight == "auto"
            else replace(blend, share=float(self.linear_weight))
        )

    def _train(
        self,
        network: Any,
        data: Any,
        roles: Roles,
        linear: Array | None,
        presumed: Blend,
        history: History,
        seed: int,
    ) -> Blend:
        from .._neural import length_batches

        lengths, placed = network.lengths(data), network.place(data)

        def batches_of(weights: Array, rng: np.random.Generator) -> list[Array]:
            chosen = np.flatnonzero(weights)
            return [
                chosen[batch]
                for batch in length_batches(
                    lengths[chosen], self.batch_size, rng, jitter=0.5
                )
            ]

        n_batches = len(batches_of(roles.late, np.random.default_rng(0)))
        n_epochs = self._n_epochs(n_batches)
        probation = int(_PROBATION * n_epochs) if roles.rejoin else 0
        weights = roles.late * n_batches / np.count_nonzero(roles.late)

        shift = ClassShift(roles.offsets, self.label_smoothing)
        held = HeldOut(
            network, placed, lengths, roles, linear, presumed.shifted(shift), shift,
            self.linear_weight == "auto", self._block_limit(),
        )  # fmt: skip
        validates = len(roles.held) > 0 and not roles.rejoin
        observed = self._descend(
            network,
            n_epochs,
            lambda epoch, rng: batches_of(
                roles.early if epoch < probation else roles.late, rng
            ),
            network.objective(placed, roles.labels, weights, self.label_smoothing),
            held.accuracy if validates else None,
            history,
            seed,
            (data, roles),
            lambda epoch: held.scores().tolist() if epoch + 1 == probation else None,
        )
        if validates:
            return held.calibrate(held.scores())
        return (
            held.calibrate(np.array(observed[probation - 1]))
            if probation
            else held.uncalibrated()
        )

    def _network_scores(self, read: _Read) -> Array:
        return self.model_.infer(read.units, read.expansion, self.device)

    def _vectors(self, read: _Read) -> Array:
        return self.model_.infer(read.units, read.expansion, self.device, vectors=True)

    def _scores(self, read: _Read) -> Array:
        model = self.linear_
        linear = (
            model.scores(model.count(read.tokens, read.expansion)) if model else None
        )
        return self._blend_(self._network_scores(read), linear)

    def _infer(self, texts: list[Any], compute: Callable[[_Read], Array]) -> Array:
        """Read the checked texts block by block, and join what `compute` gives for each."""

        def infer(bounds: tuple[int, int]) -> Array:
            read = self._read(
                texts[slice(*bounds)] or [("", "") if self._pairs_ else ""]
            )
            if read.expansion.shape[1] != self._n_expansion_features():
                raise ValueError(
                    f"expansion gave {read.expansion.shape[1]} features, but "
                    f"{self._n_expansion_features()} in training. It must always give the same."
                )
            return compute(read)

        # A character of Chinese is a whole token, and so counts for more than a letter.
        lengths = [
            len(text) * (1 if isinstance(text, str) and text.isascii() else 3)
            for text in self._singles(texts)
        ]
        sizes = offsets_of(np.array(lengths, np.int64) + 1)[:: 1 + self._pairs_]
        limit = self._block_limit()
        blocks = split_by_size(
            sizes, int(np.clip(sizes[-1] // 2 + 1, limit // 2, 3 * limit))
        )
        outputs = self._run_blocks(infer, blocks)
        return np.concatenate(outputs)[: len(texts)]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        ndarray of shape (n_texts, n_classes)
            With columns in the order of ``classes_``.
        """
        return special.softmax(self._infer(self._check_input(X), self._scores), axis=1)

    def decision_function(self, X: Any) -> Array:
        """The scores whose softmax is `predict_proba`.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        ndarray of shape (n_texts, n_classes)
            With two classes, the log odds of the second, of shape (n_texts,).
        """
        scores = self._infer(self._check_input(X), self._scores)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def transform(self, X: Any) -> Array:
        """The network's vector for each text: the pooled encoder, then the expansion.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        float32 ndarray of shape (n_texts, width)
        """
        return self._infer(self._check_input(X), self._vectors)
