"""What the generators share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._data import Lineage, Strings, Text, choose_holdout
from .._neural.config import (
    RecurrentConfig,
    TrainingConfig,
    TransformerConfig,
)
from .._neural.inputs import Stream, UnitVocabulary
from .._utils import Array, History, PositiveInt, atomic_fit
from ..base import RemembersColumns, TrainingParameters

#: The texts of each side: the sources, and perhaps the targets.
Sides = list[list[Text]]


@dataclass(kw_only=True, repr=False, eq=False)
class BaseGenerator(TrainingParameters, RemembersColumns, BaseEstimator, ABC):
    """The base of `Seq2Seq` and `LanguageModel`.

    Parameters
    ----------
    units
        What a string is cut into. A text that comes as a list is cut into its tokens, or with
        "subword" into parts of them.
        "subword" is byte-pair encoding, and needs the extra ``subword`` to fit. A rare or
        unknown word falls back to smaller units, and an unknown character to its bytes.
    max_units
        The most words or subwords, beside the characters.
    embedding_dim
        The width of a unit's vector.
    hidden_size
        The width of each layer.
    n_layers
        None is one layer for a recurrent network, and more for the others.
    n_heads
        The number of attention heads. With attention, `hidden_size` must be a multiple of it.
    warm_start
        Go on training the last fit's network, adding new units. True and "fine_tune" are the same.

    Attributes
    ----------
    model_ : object
        The vocabulary and the weights, in an internal form.
    feature_names_in_ : ndarray of str
        The name of the column, after a fit on a table.
    """

    units: Literal["char", "word", "subword"] = "char"
    max_units: PositiveInt = 5000
    embedding_dim: PositiveInt = 64
    hidden_size: PositiveInt = 128
    n_layers: PositiveInt | None = None
    n_heads: PositiveInt = 4

    @abstractmethod
    def _fit(
        self, sides: Sides, weights: Array, validation: Sides | None, history: History
    ) -> None:
        """Set ``model_``."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _fit_atomically(
        self, X: Any, sides: Sides, weights: Array, validation: Sides | None
    ) -> Self:
        used = np.flatnonzero(weights)
        if not len(used):
            raise ValueError("X is empty. Give at least one text.")
        sides = [[side[i] for i in used] for side in sides]
        history = History(type(self).__name__, self.verbose)
        with atomic_fit(self) as draft, history:
            draft._learn_columns(X)
            draft._fit(sides, weights[used], validation, history)
            draft.history_ = history.entries
            draft._derive_attributes()
        return self

    def _derive_attributes(self) -> None:
        """Set the fitted attributes that follow from the stored ones."""
        self.n_iter_ = len(self.history_)

    def _learn_units(self, texts: list[Text], min_count: int) -> UnitVocabulary:
        start = UnitVocabulary(self.units, Strings.pack())
        if self._is_warm_start():
            start = self.model_.vocabulary
        return start.learn(texts, self.max_units, min_count)

    def _recurrent_config(self, cell: str, bidirectional: bool) -> RecurrentConfig:
        return RecurrentConfig.from_estimator(
            self, cell=cell, bidirectional=bidirectional, n_layers=self.n_layers or 1
        )

    def _transformer_config(self, **options: bool) -> TransformerConfig:
        return TransformerConfig.from_estimator(
            self, positions="relative", n_layers=self.n_layers or 2, **options
        )


def hold_out(
    sides: Sides, stream: Stream, validation: Sides | None, config: TrainingConfig
) -> tuple[Array, Sides | None]:
    """The samples to train on, and those for validation. `stream` is the first side's."""
    n, lineage = len(sides[0]), Lineage.of(sides[0])
    if validation is not None or not config.holds_out(lineage):
        return np.arange(n), validation
    # Samples are told apart by their runs of three units.
    ids, factor = stream.ids, 1_000_003
    keys = (ids * factor + np.roll(ids, 1)) * factor + np.roll(ids, 2)
    terms, no_labels = np.unique(keys, return_inverse=True)[1], np.full(n, -1)
    held, rest = choose_holdout(
        terms, stream.offsets, no_labels, np.arange(n + 1), lineage, split_clusters=True
    )
    return rest, [[side[i] for i in held] for side in sides] if len(held) else None
