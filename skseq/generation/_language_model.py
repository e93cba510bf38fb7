"""The probability of texts, and texts drawn by their probability."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.utils.validation import check_is_fitted

from .._data import Text, check_texts, has_token_lists, split_texts
from .._inputs import BOUNDARY, SPELLERS, Stream
from .._utils import (
    Array,
    History,
    check_choice,
    check_number,
    check_sample_weight,
    draw_seed,
)
from ._base import BaseGenerator
from ._kneser_ney import KneserNey

#: For each kind of unit, the n-grams' default length.
_ORDERS = {"char": 7, "subword": 4, "word": 4}


@dataclass(kw_only=True, repr=False, eq=False)
class LanguageModel(BaseGenerator):
    """Predicts each unit of a text from those before it, and then its end.

    It has the parameters of :class:`BaseGenerator`, and the following. A recurrent network
    learns from `window` units at a time, and carries its state on to the next. The others see
    at most `window` units.

    Parameters
    ----------
    encoder : {"lstm", "gru", "rnn", "cnn", "attention", "ngram"}, default="lstm"
        "cnn" and "attention" are causal. "ngram" is the baseline, with Kneser-Ney smoothing: it
        fits in moments without torch, and reads only `order` and the units' parameters.
    order : int, default=None
        The length of its n-grams: by default 7 characters, or else 4 units.

    Examples
    --------
    >>> texts = ["the cat sat", "the dog sat", "the cat ran"]
    >>> model = LanguageModel(encoder="ngram").fit(texts)
    >>> model.sample("the d", temperature=0)
    'the dog sat'
    >>> model.perplexity(["the cat sat"]) < model.perplexity(["sat cat the"])
    True
    """

    encoder: str = "lstm"
    order: int | None = None
    hidden_size: int = 384
    dropout: float = 0.2
    weight_decay: float = 0.2
    window: int = 64
    mixed_precision: bool = True

    _epochs = 4, 12, 6000
    __metadata_request__fit = {"X_val": True}  # noqa: RUF012

    def fit(
        self, X: Any, y: None = None, *, sample_weight: Any = None, X_val: Any = None
    ) -> Self:
        """Learn from texts of any length; one long text will do.

        Parameters
        ----------
        X : list of texts
        y : ignored
        sample_weight : array of shape (n_texts,), default=None
        X_val : list of texts, default=None
            To score after each epoch, for ``history_`` and early stopping.

        Returns
        -------
        self
        """
        check_choice(
            self.encoder, "encoder", ["lstm", "gru", "rnn", "cnn", "attention", "ngram"]
        )
        if self.encoder == "ngram":
            self._check_units()
        else:
            self._check_parameters()
        if self.warm_start and (self.encoder == "ngram" or self._is_ngram()):
            raise ValueError(
                "encoder='ngram' cannot use warm_start. Fit it on all of the texts."
            )
        texts = check_texts(X)
        given = None if X_val is None else check_texts(X_val, "X_val")
        return self._fit_safely(
            X, [texts], check_sample_weight(sample_weight, len(texts)), given
        )

    def _usual_rate(self) -> float:
        # Gates keep a recurrence stable at a rate that would wreck the others.
        return super()._usual_rate() * (4 if self.encoder in ("lstm", "gru") else 1)

    def _is_ngram(self) -> bool:
        return isinstance(getattr(self, "model_", None), KneserNey)

    def _fit(
        self, sides: list[list[Text]], weights: Array, given: Any, history: History
    ) -> None:
        (texts,) = sides
        # The rarest words are spelled out, which teaches how to spell new ones.
        units = self._learn_units(texts, least=2)
        stream, self._token_lists_ = units.encode(texts), has_token_lists(texts)
        if self.encoder != "ngram":
            self._train(units, texts, stream, weights, given, history)
            return
        if self.order is not None:
            check_number(self.order, "order", 1, most=32, integer=True)
        order = self.order or _ORDERS["word" if self._token_lists_ else self.units]
        by_unit = np.repeat(weights, np.diff(stream.offsets))
        self.model_ = KneserNey.fit(units, stream, by_unit, order)

    def _design(self) -> dict[str, Any]:
        if self.encoder == "cnn":
            options = {"kernel_size": 3, "max_dilation": 8, "causal": True}
            encoder = self._layers("convolutional", 4, **options)
        elif self.encoder == "attention":
            encoder = self._layers("transformer", 2, causal=True)
        else:
            encoder = self._layers(
                "recurrent", 1, cell=self.encoder, bidirectional=False
            )
        sizes = {
            "embedding_dim": self.embedding_dim,
            "context": self.window,
            "stride": max(self.window // 2, 1),
        }
        return sizes | {"encoder": encoder, "head": self._head()}

    def _train(
        self,
        units: Any,
        texts: list[Text],
        stream: Stream,
        weights: Array,
        given: Any,
        history: History,
    ) -> None:
        from .. import _neural

        held, rest = self._hold_out(texts, stream, given)
        if len(held):
            given = [texts[i] for i in held]
            stream, weights = stream.take(rest), weights[rest]
        held_out = given and units.encode(given)
        kinds = _neural.LanguageNetworkModel, _neural.LanguageNetwork
        with self._training(*kinds, units) as (network, seed):

            def batches(_: int, rng: np.random.Generator) -> list[Array]:
                sizes = network.context, self.batch_size
                return _neural.stream_batches(stream, *sizes, network.carries, rng)

            def validate() -> float:
                total = network.log_probabilities(
                    held_out, self._block_limit() // 4
                ).sum()
                return float(total / _count(given, "char").sum())

            n_batches = len(batches(0, np.random.default_rng(0)))
            by_unit = np.repeat(weights, np.diff(stream.offsets))
            loss = network.objective(stream, by_unit * n_batches / by_unit.sum())
            self._descend(
                network, self._n_epochs(n_batches), batches, loss, validate if given else None,
                history, seed, (stream, weights, held_out),
            )  # fmt: skip

    def _run(self, function: Callable[[Any], Any], argument: Any) -> Any:
        return (
            function(argument)
            if self._is_ngram()
            else self._run_blocks(function, [argument])[0]
        )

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
        return self._totals(self.model_.reader.encode(texts)) if texts else np.empty(0)

    def _totals(self, stream: Stream) -> Array:
        limit = self._block_limit() // 4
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

    def perplexity(self, X: Any, *, per: str = "unit") -> float:
        """The exponential of the mean surprise.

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
        check_choice(per, "per", ["unit", "char", "word"])
        return float(np.exp(-self._mean(X, per, None)))

    def _mean(self, X: Any, per: str, sample_weight: Any) -> float:
        texts = self._check_input(X)
        if not texts:
            raise ValueError("X is empty. Give at least one text.")
        weights = check_sample_weight(sample_weight, len(texts))
        stream = self.model_.reader.encode(texts)
        sizes = np.diff(stream.offsets) if per == "unit" else _count(texts, per)
        return float(weights @ self._totals(stream) / (weights @ sizes))

    def sample(
        self,
        prefix: Text = "",
        temperature: float = 1.0,
        *,
        max_length: int = 200,
        top_k: int | None = None,
        top_p: float = 1.0,
        n_samples: int | None = None,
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
        check_number(temperature, "temperature", 0)
        check_number(max_length, "max_length", 0, integer=True)
        check_number(top_p, "top_p", 0, most=1, strict=True)
        for name, value in ("top_k", top_k), ("n_samples", n_samples):
            check_number(1 if value is None else value, name, 1, integer=True)
        (start,) = check_texts([prefix], "[prefix]", token_lists=True)
        opening: Any = start
        if self._token_lists_ and isinstance(start, str):
            opening = start.split()
        elif not self._token_lists_ and not isinstance(start, str):
            raise TypeError("prefix must be a string, as the training texts were.")
        units, rng = self.model_.reader, np.random.default_rng(draw_seed(random_state))

        def draw(ids: Array) -> Array:
            state, drawn = None, np.empty((len(ids), 0), int)
            while (
                drawn.shape[1] < max_length
                and not (drawn == BOUNDARY).any(axis=1).all()
            ):
                scores, state = self.model_.advance(ids, state, self.device)
                ids = _choose(scores, temperature, top_k, top_p, rng)[:, None]
                drawn = np.hstack([drawn, ids])
            return drawn

        ids = np.tile(np.roll(units.encode([opening]).ids, 1), (n_samples or 1, 1))
        rows = [
            row[: [*row, BOUNDARY].index(BOUNDARY)]
            for row in self._run(draw, ids).tolist()
        ]
        texts = [opening + units.decode(row, self._token_lists_) for row in rows]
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
    scores[:, SPELLERS] = -np.inf
    if not temperature:
        return scores.argmax(axis=1)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :top_k]
    chances = special.softmax(
        np.take_along_axis(scores, order, 1) / temperature, axis=1
    )
    chances[chances.cumsum(axis=1) - chances >= top_p] = 0
    totals = chances.cumsum(axis=1)
    ranks = (totals < rng.random((len(scores), 1)) * totals[:, -1:]).sum(axis=1)
    return order[np.arange(len(scores)), ranks]
