"""What the neural classifiers share: a network, and a linear model of n-grams beside it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from scipy import special
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._data import (
    Lineage,
    Sentences,
    check_classes,
    check_pairs,
    check_tokenizer,
    is_representative,
)
from .._linear import MARGIN_SCALE, NgramModel
from .._neural.config import (
    AnyEncoderConfig,
    ClassifierConfig,
    ExpansionConfig,
    HeadConfig,
    TrainingConfig,
    block_size,
)
from .._neural.inputs import Inputs, Samples
from .._neural.tasks.calibration import Blend
from .._neural.tasks.split import Split, factor_weights, weighted_accuracy
from .._utils import (
    Array,
    Fraction,
    History,
    PositiveInt,
    atomic_fit,
    check_parameters,
    check_validation,
)
from ..base import TrainingParameters
from ._base import BaseClassifier
from ._examples import Examples
from ._expansion import expand, fit_expansion, may_give, typical_length
from ._pairs import PairLimits
from ._preprocessing import Preprocessed, Preprocessor, flatten_pairs

if TYPE_CHECKING:
    from .._neural.models import ClassifierModel

#: From this many copies on, the shares of a text's labels are evidence of its probabilities.
_MANY_COPIES = 8
#: Calibration may leave the linear path no weight, through which it could correct nothing.
_MIN_LINEAR_WEIGHT = 0.001


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralClassifier(
    TrainingParameters,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseClassifier,
):
    """The base of the neural classifiers.

    Parameters
    ----------
    linear_weight
        The share of each score that comes from a linear model of word and character
        n-grams, trained apart from the network. 0 is the network alone. "auto" fits the
        share on held-out texts. The network always keeps some.
    pairs
        `X` has two columns of texts, as for entailment or paraphrase. They are read as one
        sequence, with the words marked that only one of them has.
    expansion : transformer or None
        Any transformer of texts, dense or sparse, such as
        :class:`~skseq.features.TopicFeatures` or a :class:`~skseq.features.Gazetteer`. A
        clone is fitted, and its features join the text's vector and the n-grams.
    expansion_mode
        Join the sum of the features' vectors as it is, or let the text's vector weigh
        them first.
    expansion_dim
        The width of those vectors.
    label_smoothing
        The share of each target that is spread over all classes.

    Attributes
    ----------
    expansion_ : transformer or None
        The fitted clone of `expansion`.
    linear_weight_ : float
        The linear path's share of each score.
    linear_ : object or None
        The linear path's n-grams and weights, in an internal form.
    model_ : object
        The network's vocabulary, configuration and weights, in an internal form.
    """

    pairs: bool = False
    linear_weight: Fraction | Literal["auto"] = "auto"
    expansion: Any = None
    expansion_mode: Literal["concat", "attention"] = "concat"
    expansion_dim: PositiveInt = 64
    label_smoothing: Fraction = 0.1

    #: Whether the network splits texts into tokens itself.
    _keeps_texts_whole: ClassVar[bool] = False
    __metadata_request__fit = {"X_val": True, "y_val": True}  # noqa: RUF012

    @abstractmethod
    def _inputs(self, tokens: Sentences) -> Inputs:
        """The input layer of a new network."""

    @abstractmethod
    def _encoder_config(self) -> AnyEncoderConfig | None:
        """Its encoder, unless the input layer is one."""

    @abstractmethod
    def _training_config(self) -> TrainingConfig:
        """How to train it."""

    def _prior_linear_weight(self, n_texts: int) -> float:
        """The linear path's share before calibration; less beside what is pretrained."""
        return 0.25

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
        X : list, array, Series or single column of texts
            A text is a string or a list of tokens.
        y : array of shape (n_texts,)
            Strings or whole numbers.
        sample_weight : array of shape (n_texts,), default=None
            A weight of two counts as two copies.
        X_val, y_val : default=None
            Texts for early stopping and for calibrating the probabilities. Their
            accuracy, with the class weights, goes into ``history_``.

        Returns
        -------
        self
        """
        check_parameters(self)
        check_validation(X_val, y_val)
        known = self.classes_ if self._is_warm_start() else None
        earlier = self._label_counts_ if self._is_warm_start() else {}
        with atomic_fit(self) as draft:
            examples, _ = draft._learn_examples(X, y, sample_weight, known)
            validation = None if X_val is None else draft._validation(X_val, y_val)
            if known is not None:
                draft._add_classes(known, self.class_weight_)
            is_enough = is_representative(examples.by_class(draft.classes_), earlier)
            with History(type(self).__name__, self.verbose) as history:
                if is_enough or self.warm_start == "fine_tune":
                    draft._fit(examples, validation, history)
                else:
                    draft._fit_small_batch(examples, validation, history)
            draft.history_ = history.entries
            draft._derive_attributes()
        return self

    def _fit(
        self, examples: Examples, validation: Examples | None, history: History
    ) -> None:
        from .._neural.tasks.classification import ClassificationTask
        from .._neural.trainer import Trainer

        trainer = Trainer(self._training_config(), self.get_params(deep=False))
        if not (is_warm := self._is_warm_start()):
            self._fit_expansion(examples, trainer.seed)
        texts = examples.texts + (validation.texts if validation else [])
        data = self._preprocessor()(texts)
        targets = examples.labels, examples.weights, len(self.classes_)
        lineage = Lineage.of(examples.texts)
        if validation:
            split = Split.with_validation(
                *targets, validation.labels, validation.weights
            )
        else:
            temporary = not trainer.config.holds_out(lineage)
            split = Split.with_holdout(*targets, data.linear_tokens, lineage, temporary)
        used = np.flatnonzero(split.sample_weights)
        tokens = data.network_tokens.take(used)

        with trainer.seeded():
            start = self.model_ if is_warm else self._new_model(tokens, data)
            start = replace(start, vocabulary=start.vocabulary.learn(tokens))
            linear_scores = self._fit_linear(data, split, examples, trainer.seed)
            task = ClassificationTask(
                start,
                trainer.config,
                Samples.of(start.vocabulary, data.network_tokens, data.expansion),
                split,
                label_smoothing=self.label_smoothing,
                linear_scores=linear_scores,
                prior=self._prior_blend(len(lineage.take(used).originals())),
                fit_linear_weight=self.linear_weight == "auto",
            )
            model, self._blend_ = trainer.fit(task, history)
        self.model_: ClassifierModel = model.with_frequent_words(tokens)
        # A text that is given many times with different labels should get their frequencies as
        # its probabilities. Calibration, which is fitted on unseen texts, does not see to that.
        chosen, shares = examples.conflicting(min_weight=_MANY_COPIES)
        if len(chosen) and self.linear_ is not None:
            self._update_linear(examples.take(chosen)._replace(weights=shares), 0)

    def _new_model(self, tokens: Sentences, data: Preprocessed) -> "ClassifierModel":
        from .._neural.models import ClassifierModel

        encoder, inputs, expansion = self._encoder_config(), self._inputs(tokens), None
        if n_features := data.expansion.shape[1]:
            options = {"width": self.expansion_dim, "mode": self.expansion_mode}
            expansion = ExpansionConfig.from_estimator(
                self, n_features=n_features, **options
            )
        config = ClassifierConfig.from_estimator(
            self,
            inputs=inputs.config,
            encoder=encoder,
            pooling=getattr(self, "pooling", "max" if encoder else "mean"),
            expansion=expansion,
            head=HeadConfig.from_estimator(self),
        )
        return ClassifierModel(inputs.vocabulary, config, inputs.weights)

    def _fit_expansion(self, examples: Examples, seed: int) -> None:
        self.expansion_, self._expansion_length_ = None, 1.0
        if self.expansion is not None:
            texts = flatten_pairs(examples.texts, self._pairs_)
            y = np.repeat(self.classes_[examples.labels], 1 + self._pairs_)
            self.expansion_ = fit_expansion(self.expansion, texts, y, seed)
            sample = expand(self.expansion_, texts[:: 1 + len(y) // 2000])
            self._expansion_length_ = typical_length(sample)

    def _fit_linear(
        self, data: Preprocessed, split: Split, examples: Examples, seed: int
    ) -> Array | None:
        """Returns its scores for the held-out texts, as if it had not seen them."""
        start = self.linear_ if self._is_warm_start() else None
        self.linear_: NgramModel | None = None
        if not self.linear_weight:
            return None
        start = start or NgramModel.empty(data.expansion.shape[1], len(self.classes_))
        labels, weights = split.labels, split.sample_weights
        start = start.learn(data.linear_tokens.take(np.flatnonzero(weights)))
        counts = start.count(data.linear_tokens, data.expansion)
        ids = examples.text_ids()
        self.linear_ = start.fit(
            counts, labels, split.initial_sample_weights, ids, seed
        )
        scores = self.linear_.scores(data.linear_tokens, data.expansion)[split.held_out]
        if split.is_temporary:
            self.linear_ = start.fit(counts, labels, weights, ids, seed)
        return scores

    def _prior_blend(self, n_texts: int) -> Blend:
        if self._is_warm_start():
            blend = self._blend_
        else:
            weight = self._prior_linear_weight(n_texts)
            blend = Blend.prior(weight, len(self.classes_), MARGIN_SCALE)
        if self.linear_weight == "auto":
            return blend
        return replace(blend, linear_weight=float(self.linear_weight))

    def _add_classes(self, known: Array, known_weights: Array) -> None:
        """Start each new class as the mean of the `known` ones, so that it never beats them all."""
        mixtures = np.full((len(known), len(self.classes_)), 1 / len(known), np.float32)
        places = np.searchsorted(self.classes_, known)
        mixtures[:, places] = np.eye(len(known))
        self.model_ = self.model_.with_outputs(mixtures)
        self.linear_ = self.linear_ and self.linear_.with_classes(mixtures)
        weights = known_weights, self.class_weight_[places]
        blend = self._blend_.reweighted(*weights, self.label_smoothing)
        self._blend_ = blend.with_classes(mixtures, places)

    def _fit_small_batch(
        self, examples: Examples, validation: Examples | None, history: History
    ) -> None:
        """The linear path alone learns a batch on which the network would forget."""
        counts, n_texts = self._label_counts_, len(examples.texts)
        if self.linear_ is None or not self.linear_weight:
            self._refuse_small_batch(counts is not None)
        self._blend_ = self._prior_blend(n_texts)
        weights, _ = factor_weights(
            examples.labels, examples.weights, len(self.classes_)
        )
        chosen, shares = examples.conflicting(min_weight=0)
        weights[chosen] = shares
        new_share = n_texts / sum(counts.values()) if counts else 0
        self._update_linear(examples._replace(weights=weights), new_share)
        logs = special.log_softmax(self._apply(self._logits, examples.texts), axis=1)
        score = None
        if validation:
            logits = self._apply(self._logits, validation.texts)
            score = weighted_accuracy(logits, validation.labels, validation.weights)
        history.append(-logs[np.arange(n_texts), examples.labels].mean(), score)

    def _update_linear(self, examples: Examples, new_share: float) -> None:
        """Correct the linear path for these texts: `new_share` of all that it has seen."""
        assert self.linear_ is not None
        weight = max(self._blend_.linear_weight, _MIN_LINEAR_WEIGHT)
        blend = self._blend_ = replace(self._blend_, linear_weight=weight)
        data = self._preprocessor()(examples.texts)
        network = self._apply(lambda block: self._infer(block)[0], examples.texts)
        start = self.linear_.learn(data.linear_tokens)
        self.linear_ = start.correct(
            start.count(data.linear_tokens, data.expansion),
            examples.labels,
            examples.weights,
            lambda linear: blend(network, linear),
            blend.inverse_temperature * weight * blend.margin_scale,
            new_share,
        )

    @property
    def _pairs_(self) -> bool:
        return self._pair_limits_ is not None

    def _derive_attributes(self) -> None:
        """Set the fitted attributes that follow from the stored ones."""
        self.linear_weight_ = self._blend_.linear_weight
        self._n_features_out = self.model_.width
        self.n_iter_ = len(self.history_)

    def _n_expansion_features(self) -> int:
        expansion = self.model_.config.expansion
        return expansion.n_features if expansion else 0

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _validation(self, X_val: Any, y_val: Any) -> Examples:
        texts = self._check_texts(X_val, "X_val")
        classes, labels = check_classes(y_val, len(texts), "y_val", self.classes_)
        own = np.full(len(classes), -1)
        own[np.searchsorted(classes, self.classes_)] = np.arange(len(self.classes_))
        labels = own[labels]
        return Examples(texts, labels, np.append(self.class_weight_, 1)[labels])

    def _preprocessor(self) -> Preprocessor:
        expansion = self.expansion_, self._expansion_length_
        return Preprocessor(
            self.tokenizer, self._pair_limits_, *expansion, self._keeps_texts_whole
        )

    def _infer(self, data: Preprocessed) -> tuple[Array, Array]:
        """The network's scores and text vectors."""
        if (n_features := data.expansion.shape[1]) != self._n_expansion_features():
            raise ValueError(
                f"expansion gave {n_features} features, but "
                f"{self._n_expansion_features()} in training. It must always give the same."
            )
        return self.model_.infer(data.network_tokens, data.expansion, self.device)

    def _logits(self, data: Preprocessed) -> Array:
        (network, _), linear, scores = self._infer(data), self.linear_, None
        if linear is not None:
            scores = linear.scores(data.linear_tokens, data.expansion)
        return self._blend_(network, scores)

    def _apply(
        self, compute: Callable[[Preprocessed], Array], texts: list[Any]
    ) -> Array:
        """Preprocess the checked texts block by block, and join what `compute` gives."""
        preprocess = self._preprocessor()
        outputs = self.model_.map(
            lambda block: compute(preprocess(block)),
            preprocess.blocks(texts, block_size(self.batch_size)),
            *self._prediction_options(),
        )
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
        texts = self._check_input(X)
        return self._apply(lambda data: self._blend_.link(self._logits(data)), texts)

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
        scores = self._apply(self._logits, self._check_input(X))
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
        return self._apply(lambda data: self._infer(data)[1], self._check_input(X))
