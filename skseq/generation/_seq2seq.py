"""From one text to another."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data import Text, check_texts, has_token_lists, ragged
from .._neural.config import (
    AnyEncoderConfig,
    EpochBudget,
    FiltersConfig,
    HeadConfig,
    Seq2SeqConfig,
    TargetDecoderConfig,
    TrainingConfig,
    block_size,
)
from .._neural.inputs import MAX_UNITS, Stream, UnitVocabulary
from .._utils import (
    Array,
    Fraction,
    History,
    PositiveInt,
    are_indices,
    check_parameters,
    check_sample_weight,
    check_validation,
    inherit_docs,
)
from ._base import BaseGenerator, Sides, hold_out

if TYPE_CHECKING:
    from .._neural.decoding import BeamSearch
    from .._neural.models import Seq2SeqModel

#: By default, a prediction may be this many times as long as training's longest target.
_LENGTH_RATIO = 2.0


@inherit_docs("encoder", "decoder", "units", "beam_size", "max_epochs")
@dataclass(kw_only=True, repr=False, eq=False)
class Seq2Seq(BaseGenerator):
    """An encoder and a decoder, for rewriting short texts: dates, inflections, transliterations.

    It is trained from scratch, with teacher forcing, so it needs thousands of examples. A source
    and its target may have up to 8,192 units together.

    Parameters
    ----------
    encoder
        What reads the source. "cnn" is filters of the widths 1 to 5, side by side.
    decoder
        What writes the target.
    attention
        Whether the LSTM decoder attends to the source. It always gets the pooled encoder.
    max_epochs
        The number of passes over the data. None is 10, or up to 100 to make 1,500 steps.
    beam_size
        The number of hypotheses that the search keeps; 1 is greedy. It needs no new fit.
    max_length
        The most units in a prediction. None is twice the longest training target, or more
        in proportion for a source that is longer than any in training.

    See Also
    --------
    LanguageModel : Scores and continues texts.

    References
    ----------
    Sutskever, Vinyals and Le (2014). Sequence to sequence learning with neural networks.

    Examples
    --------
    >>> from skseq.datasets import make_dates
    >>> model = Seq2Seq(encoder="cnn", max_epochs=12, random_state=0)
    >>> model.fit(*make_dates(1000, random_state=0)).predict(["98-02-26"]).tolist()
    ['26/Feb/1998']
    """

    encoder: Literal["lstm", "cnn", "attention"] = "lstm"
    decoder: Literal["lstm", "transformer"] = "lstm"
    attention: bool = True
    beam_size: PositiveInt = 1
    max_length: PositiveInt | None = None
    dropout: Fraction = 0.1

    __metadata_request__fit = {"X_val": True, "y_val": True}  # noqa: RUF012

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _is_consistent(self) -> bool:
        longest = self._longest_
        return len(longest) == 2 and are_indices(longest - 1, MAX_UNITS + 1)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn from sources and their targets.

        Parameters
        ----------
        X, y : lists of texts
            A text is a string or a list of tokens.
        sample_weight : array of shape (n_texts,), default=None
        X_val, y_val : default=None
            To score after each epoch, for ``history_`` and early stopping.

        Returns
        -------
        self
        """
        check_parameters(self)
        check_validation(X_val, y_val)
        sides, validation = _check_sides(X, y, ""), None
        if X_val is not None:
            token_lists = list(map(has_token_lists, sides))
            validation = _check_sides(X_val, y_val, "_val", token_lists)
        weights = check_sample_weight(sample_weight, len(sides[0]))
        return self._fit_atomically(X, sides, weights, validation)

    def _fit(
        self, sides: Sides, weights: Array, validation: Sides | None, history: History
    ) -> None:
        from .._neural.tasks.translation import TranslationTask
        from .._neural.trainer import Trainer

        vocabulary = self._learn_units([*chain(*sides)], min_count=1)
        sources, targets = map(vocabulary.encode, sides)
        sizes = np.diff([sources.offsets, targets.offsets])
        _check_sizes(sizes.sum(axis=0) - 2)
        self._token_lists_ = list(map(has_token_lists, sides))
        self._length_ratio_ = _LENGTH_RATIO
        earlier = self._longest_ if self._is_warm_start() else 1
        self._longest_: Array = sizes.max(axis=1).clip(earlier)

        budget = EpochBudget(10, 100, n_steps=1500)
        config = TrainingConfig.from_estimator(self, budget=budget)
        rows, held = hold_out(sides, sources, validation, config)
        task = TranslationTask(
            self._start(vocabulary),
            config,
            sources.take(rows),
            targets.take(rows),
            weights[rows],
            (_encode(vocabulary, held[0]), held[1]) if held else None,
            self._search(vocabulary),
        )
        trainer = Trainer(config, self.get_params(deep=False))
        with trainer.seeded():
            self.model_: Seq2SeqModel = trainer.fit(task, history)

    def _start(self, vocabulary: UnitVocabulary) -> "Seq2SeqModel":
        """The model that training starts from."""
        from .._neural.models import Seq2SeqModel

        if self._is_warm_start():
            return replace(self.model_, vocabulary=vocabulary)
        is_lstm = self.decoder == "lstm"
        decoder = TargetDecoderConfig.from_estimator(
            self,
            encoder=self._recurrent_config("lstm", bidirectional=False)
            if is_lstm
            else self._transformer_config(causal=True, cross_attention=True),
            head=HeadConfig.from_estimator(self),
            n_heads=self.n_heads if is_lstm and self.attention else 0,
        )
        attends = self.attention or not is_lstm
        config = Seq2SeqConfig.from_estimator(
            self, encoder=self._encoder_config(), decoder=decoder, attends=attends
        )
        return Seq2SeqModel(vocabulary, config, {})

    def _encoder_config(self) -> AnyEncoderConfig:
        if self.encoder == "cnn":
            n_filters = max(int(self.hidden_size) // 2, 1)
            return FiltersConfig(kernel_sizes=[1, 2, 3, 4, 5], n_filters=n_filters)
        if self.encoder == "lstm":
            return self._recurrent_config("lstm", bidirectional=True)
        return self._transformer_config()

    def _search(self, vocabulary: UnitVocabulary) -> "BeamSearch":
        from .._neural.decoding import BeamSearch

        return BeamSearch(
            vocabulary,
            n_beams=self.beam_size,
            max_length=self.max_length,
            length_ratio=self._length_ratio_,
            longest_source=self._longest_[0],
            longest_target=self._longest_[1],
            as_tokens=self._token_lists_[1],
        )

    def predict(self, X: Any) -> Array:
        """The most probable target that the search finds for each source.

        Parameters
        ----------
        X : list of texts

        Returns
        -------
        object array of shape (n_texts,)
            Strings, or lists of tokens if the training targets were.
        """
        check_is_fitted(self, "model_")
        check_parameters(self, "beam_size", "max_length")
        self._check_columns(X)
        model, texts = self.model_, check_texts(X, token_lists=self._token_lists_[0])
        search = self._search(model.vocabulary)
        sources = _encode(model.vocabulary, texts)
        network, results = model.network(self.device), np.empty(len(texts), object)
        blocks = search.blocks(sources, block_size(self.batch_size) // 4)
        found = model.map(
            lambda block: search(network, sources.take(block)),
            blocks,
            self.device,
            self.n_threads,
            self.batch_size,
        )
        for block, targets in zip(blocks, found, strict=True):
            results[block] = ragged(targets)
        return results

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of predictions that equal their targets exactly.

        Parameters
        ----------
        X, y : lists of texts
        sample_weight : array of shape (n_texts,), default=None

        Returns
        -------
        float
        """
        check_is_fitted(self, "model_")
        self._check_columns(X)
        sources, targets = _check_sides(X, y, "", self._token_lists_)
        hits = [a == b for a, b in zip(self.predict(sources), targets, strict=True)]
        weights = check_sample_weight(sample_weight, len(hits))
        return float(np.average(hits, weights=weights))


def _check_sides(X: Any, y: Any, suffix: str, token_lists: Any = (None, None)) -> Sides:
    """The sources and the targets. `token_lists` says of each whether it is tokenized."""
    sources = check_texts(X, f"X{suffix}", token_lists=token_lists[0])
    targets = check_texts(y, f"y{suffix}", token_lists=token_lists[1])
    if len(sources) != len(targets) or not sources:
        raise ValueError(
            f"X{suffix} has {len(sources)} texts and y{suffix} has {len(targets)}. Give one target "
            "for each source, and at least one."
        )
    as_lists = (
        isinstance(targets[0], list) if token_lists[1] is None else token_lists[1]
    )
    for i, target in enumerate(targets):
        if isinstance(target, list) != as_lists:
            wanted = "a list of tokens" if as_lists else "a string"
            raise TypeError(
                f"y{suffix}[{i}] must be {wanted}, as the other targets are."
            )
    return [sources, targets]


def _encode(vocabulary: UnitVocabulary, sources: list[Text]) -> Stream:
    stream = vocabulary.encode(sources)
    _check_sizes(np.diff(stream.offsets) - 1)
    return stream


def _check_sizes(sizes: Array) -> None:
    for i in np.flatnonzero(sizes > MAX_UNITS):
        raise ValueError(
            f"Sample {i} has {sizes[i]:,} units; the limit is {MAX_UNITS:,}. Split it into "
            "sentences, or set units='subword'."
        )
