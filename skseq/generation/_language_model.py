"""The probability of texts, and texts drawn by their probability."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from scipy import special
from sklearn.utils.validation import check_is_fitted

from .._data import Text, check_texts, has_token_lists, split_texts
from .._neural.config import (
    ConvolutionalConfig,
    EncoderConfig,
    EpochBudget,
    HeadConfig,
    LanguageConfig,
    TrainingConfig,
    block_size,
)
from .._neural.inputs import BOUNDARY, HEX_DIGITS, Stream, UnitVocabulary
from .._utils import (
    Array,
    Fraction,
    History,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    Range,
    check_parameters,
    check_sample_weight,
    checked,
    draw_seed,
    inherit_docs,
)
from ._base import BaseGenerator, Sides, hold_out
from ._kneser_ney import KneserNey

if TYPE_CHECKING:
    from .._neural.models import LanguageNetworkModel

#: For each kind of unit, the n-grams' default length.
_ORDERS = {"char": 7, "subword": 4, "word": 4}


@inherit_docs("encoder", "units", "max_epochs")
@dataclass(kw_only=True, repr=False, eq=False)
class LanguageModel(BaseGenerator):
    """Predicts each unit of a text from those before it, and then its end.

    Parameters
    ----------
    encoder
        "cnn" and "attention" are causal. "ngram" is the baseline, with Kneser-Ney smoothing: it
        fits in moments without torch, and reads only `order` and the units' parameters.
    max_epochs
        The number of passes over the data. None is 4, or up to 12 to make 6,000 steps.
    learning_rate
        The peak learning rate. None is 0.003 for Adam, 0.002 for RMSprop and 0.2 for SGD, and four
        times that for "lstm" and "gru".
    order
        For "ngram": the length of the n-grams. None is 7 characters, or else 4 units.
    window
        A recurrent network learns from this many units at a time, and carries its state on to the
        next. The others see at most this many.

    See Also
    --------
    Seq2Seq : Generates a text from another.

    References
    ----------
    Chen and Goodman (1999). An empirical study of smoothing techniques for language modeling.

    Examples
    --------
    >>> texts = ["the cat sat", "the dog sat", "the cat ran"]
    >>> model = LanguageModel(encoder="ngram").fit(texts)
    >>> model.sample("the d", temperature=0)
    'the dog sat'
    >>> model.perplexity(["the cat sat"]) < model.perplexity(["sat cat the"])
    True
    """

    encoder: Literal["lstm", "gru", "rnn", "cnn", "attention", "ngram"] = "lstm"
    order: Annotated[int, Range(1, 32)] | None = None
    hidden_size: PositiveInt = 384
    dropout: Fraction = 0.2
    weight_decay: NonNegativeFloat = 0.2
    window: PositiveInt = 64
    mixed_precision: bool = True

    __metadata_request__fit = {"X_val": True}  # noqa: RUF012

    def fit(
        self, X: Any, y: None = None, *, sample_weight: Any = None, X_val: Any = None
    ) -> Self:
        """Learn from texts of any length; one long text will do.

        Parameters
        ----------
        X : list of texts
            A text is a string or a list of tokens.
        y : ignored
        sample_weight : array of shape (n_texts,), default=None
        X_val : list of texts, default=None
            To score after each epoch, for ``history_`` and early stopping.

        Returns
        -------
        self
        """
        check_parameters(self)
        if self.warm_start and (self.encoder == "ngram" or self._is_ngram()):
            raise ValueError(
                "encoder='ngram' cannot use warm_start. Fit it on all of the texts."
            )
        texts = check_texts(X)
        validation = None if X_val is None else [check_texts(X_val, "X_val")]
        weights = check_sample_weight(sample_weight, len(texts))
        return self._fit_atomically(X, [texts], weights, validation)

    def _is_ngram(self) -> bool:
        return isinstance(getattr(self, "model_", None), KneserNey)

    def _fit(
        self, sides: Sides, weights: Array, validation: Sides | None, history: History
    ) -> None:
        (texts,) = sides
        # The rarest words are spelled out, which teaches how to spell new ones.
        vocabulary = self._learn_units(texts, min_count=2)
        stream, self._token_lists_ = vocabulary.encode(texts), has_token_lists(texts)
        self.model_: KneserNey | LanguageNetworkModel
        if self.encoder == "ngram":
            order = self.order or _ORDERS["word" if self._token_lists_ else self.units]
            by_unit = np.repeat(weights, np.diff(stream.offsets))
            self.model_ = KneserNey.fit(vocabulary, stream, by_unit, order)
            return

        from .._neural.tasks.language import LanguageTask
        from .._neural.trainer import Trainer

        # Gates keep a recurrence stable at a rate that would wreck the others.
        config = TrainingConfig.from_estimator(
            self,
            budget=EpochBudget(4, 12, n_steps=6000),
            default_rate_factor=4 if self.encoder in ("lstm", "gru") else 1,
        )
        rows, validation = hold_out(sides, stream, validation, config)
        held_out = None
        if validation and (held := validation[0]):
            held_out = vocabulary.encode(held), int(_count(held, "char").sum())
        start = self._start(vocabulary)
        task = LanguageTask(start, config, stream.take(rows), weights[rows], held_out)
        trainer = Trainer(config, self.get_params(deep=False))
        with trainer.seeded():
            self.model_ = trainer.fit(task, history)

    def _start(self, vocabulary: UnitVocabulary) -> "LanguageNetworkModel":
        """The model that training starts from."""
        from .._neural.models import LanguageNetworkModel

        if self._is_warm_start() and isinstance(self.model_, LanguageNetworkModel):
            return replace(self.model_, vocabulary=vocabulary)
        config = LanguageConfig.from_estimator(
            self,
            encoder=self._encoder_config(),
            head=HeadConfig.from_estimator(self),
            context=self.window,
            stride=max(self.window // 2, 1),
        )
        return LanguageNetworkModel(vocabulary, config, {})

    def _encoder_config(self) -> EncoderConfig:
        if self.encoder == "attention":
            return self._transformer_config(causal=True)
        if self.encoder == "cnn":
            return ConvolutionalConfig.from_estimator(
                self, n_layers=self.n_layers or 4, kernel_size=3, max_dilation=8, causal=True
            )  # fmt: skip
        return self._recurrent_config(self.encoder, bidirectional=False)

    def _run[Input](self, function: Callable[[Input], Array], argument: Input) -> Array:
        if isinstance(self.model_, KneserNey):
            return function(argument)
        limits = self.n_threads, self.batch_size
        return self.model_.map(function, [argument], self.device, *limits)[0]

    def _check_input(self, X: Any) -> list[Text]:
        check_is_fitted(self, "model_")
        self._check_columns(X)
        return check_texts(X, token_lists=self._token_lists_)

    def score_samples(self, X: Any) -> Array:
        """The natural logarithm of the probability of each text, with its end.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        ndarray of shape (n_texts,)
        """
        texts = self._check_input(X)
        return (
            self._totals(self.model_.vocabulary.encode(texts)) if texts else np.empty(0)
        )

    def _totals(self, stream: Stream) -> Array:
        limit = block_size(self.batch_size) // 4
        found = self._run(
            lambda s: self.model_.log_probabilities(s, self.device, limit), stream
        )
        return np.add.reduceat(found, stream.offsets[:-1])

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The mean log probability of a character, in nats, whatever the units.

        So a search can compare units. A text's end, and a token's in a list, count as one.

        Parameters
        ----------
        X : list of texts
        y : ignored
        sample_weight : array of shape (n_texts,), default=None

        Returns
        -------
        float
        """
        return self._mean(X, "char", sample_weight)

    @checked
    def perplexity(
        self, X: Any, *, per: Literal["unit", "char", "word"] = "unit"
    ) -> float:
        """The exponential of the mean negative log probability.

        Parameters
        ----------
        X : list of texts
        per : {"unit", "char", "word"}, default="unit"
            The model's own units, or ones that any two models share. Words are those of the
            default tokenizer. A text's end counts as one more.

        Returns
        -------
        float
        """
        return float(np.exp(-self._mean(X, per, None)))

    def _mean(self, X: Any, per: str, sample_weight: Any) -> float:
        texts = self._check_input(X)
        if not texts:
            raise ValueError("X is empty. Give at least one text.")
        weights = check_sample_weight(sample_weight, len(texts))
        stream = self.model_.vocabulary.encode(texts)
        sizes = np.diff(stream.offsets) if per == "unit" else _count(texts, per)
        return float(weights @ self._totals(stream) / (weights @ sizes))

    @checked
    def sample(
        self,
        prefix: Text = "",
        temperature: NonNegativeFloat = 1.0,
        *,
        max_length: NonNegativeInt = 200,
        top_k: PositiveInt | None = None,
        top_p: Annotated[float, Range(0, 1, closed="right")] = 1.0,
        n_samples: PositiveInt | None = None,
        random_state: Any = None,
    ) -> Any:
        """Go on from a prefix, until the model ends the text.

        Parameters
        ----------
        prefix : str or list of tokens, default=""
            With words or subwords, leave off a final space: it belongs to the next word.
        temperature : float, default=1.0
            Lower is tamer, and 0 takes the most probable unit each time.
        max_length : int, default=200
            The most units to add.
        top_k : int, default=None
            Draw only among so many of the most probable units.
        top_p : float, default=1.0
            Draw only among the fewest that hold this much probability.
        n_samples : int, default=None
            Return a list of so many texts, in place of one.
        random_state : int, RandomState or None, default=None

        Returns
        -------
        text, or list of texts
            With the prefix. A text is a list of tokens if the training texts were.
        """
        check_is_fitted(self, "model_")
        (start,) = check_texts([prefix], "[prefix]", token_lists=True)
        opening: Any = start
        if self._token_lists_ and isinstance(start, str):
            opening = start.split()
        elif not self._token_lists_ and not isinstance(start, str):
            raise TypeError("prefix must be a string, as the training texts were.")
        vocabulary = self.model_.vocabulary
        rng = np.random.default_rng(draw_seed(random_state))

        def draw(ids: Array) -> Array:
            state: Any = None  # each model has its own kind
            drawn = np.empty((len(ids), 0), int)
            while (
                drawn.shape[1] < max_length
                and not (drawn == BOUNDARY).any(axis=1).all()
            ):
                scores, state = self.model_.advance(ids, state, self.device)
                ids = _choose(scores, temperature, top_k, top_p, rng)[:, None]
                drawn = np.hstack([drawn, ids])
            return drawn

        ids = np.tile(np.roll(vocabulary.encode([opening]).ids, 1), (n_samples or 1, 1))
        rows = [
            row[: [*row, BOUNDARY].index(BOUNDARY)]
            for row in self._run(draw, ids).tolist()
        ]
        texts = [opening + vocabulary.decode(row, self._token_lists_) for row in rows]
        return texts[0] if n_samples is None else texts


def _count(texts: list[Text], per: str) -> Array:
    """The characters or words of each text, and one for its end."""
    if per == "word":
        return np.diff(split_texts(texts).offsets) + 1
    return np.array(
        [len(t) + 1 + (0 if isinstance(t, str) else sum(map(len, t))) for t in texts]
    )


def _choose(
    scores: Array,
    temperature: float,
    top_k: int | None,
    top_p: float,
    rng: np.random.Generator,
) -> Array:
    """One unit for each row of scores."""
    scores = scores.astype(float)
    scores[:, HEX_DIGITS] = -np.inf
    if not temperature:
        return scores.argmax(axis=1)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :top_k]
    proba = special.softmax(np.take_along_axis(scores, order, 1) / temperature, axis=1)
    proba[proba.cumsum(axis=1) - proba >= top_p] = 0
    totals = proba.cumsum(axis=1)
    ranks = (totals < rng.random((len(scores), 1)) * totals[:, -1:]).sum(axis=1)
    return order[np.arange(len(scores)), ranks]
