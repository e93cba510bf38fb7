"""What the generators share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._data import Lineage, Strings, Text
from .._inputs import TRANSFORMER, Stream, Units
from .._utils import Array, History, atomic_fit, check_choice, check_heads, check_sizes
from ..base import RemembersColumns, TrainingParameters


@dataclass(kw_only=True, repr=False, eq=False)
class BaseGenerator(TrainingParameters, RemembersColumns, BaseEstimator, ABC):
    """The parameters of :class:`Seq2Seq` and :class:`LanguageModel`.

    They also have those of :class:`~skseq.base.TrainingParameters`. A text is a string or a
    list of tokens.

    Parameters
    ----------
    units : {"char", "word", "subword"}, default="char"
        What a string is cut into; a list's units are its tokens, or subwords of them.
        "subword" is byte-pair encoding, and needs the extra ``subword`` to fit. A rare or
        unknown word falls back to smaller units, and an unknown character to its bytes.
    max_units : int, default=5000
        The most words or subwords, beside the characters.
    embedding_dim : int, default=64
    hidden_size : int
    n_layers : int, default=None
        By default one for a recurrent network, and more for the others.
    n_heads : int, default=4
        Of attention. `hidden_size` must be a multiple.
    """

    units: str = "char"
    max_units: int = 5000
    embedding_dim: int = 64
    hidden_size: int = 128
    n_layers: int | None = None
    n_heads: int = 4

    @abstractmethod
    def _fit(
        self, sides: list[list[Text]], weights: Array, given: Any, history: History
    ) -> None:
        """Set ``model_``. `sides` has each column of texts, and so has `given`, to validate."""

    @abstractmethod
    def _design(self) -> dict[str, Any]:
        """The options of each part of the network."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _check_units(self) -> None:
        check_choice(self.units, "units", ["char", "word", "subword"])
        check_sizes(self, "max_units")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_units()
        check_sizes(self, "embedding_dim", "hidden_size", "n_heads")
        if self.n_layers is not None:
            check_sizes(self, "n_layers")

    def _fit_safely(
        self, X: Any, sides: list[list[Text]], weights: Array, given: Any
    ) -> Self:
        used = np.flatnonzero(weights)
        if not len(used):
            raise ValueError("X is empty. Give at least one text.")
        with (
            atomic_fit(self) as draft,
            History(type(self).__name__, self.verbose) as history,
        ):
            draft._learn_columns(X)
            draft._fit(
                [[side[i] for i in used] for side in sides],
                weights[used],
                given,
                history,
            )
            draft.history_ = history.entries
            draft._derive_attributes()
        return self

    def _derive_attributes(self) -> None:
        """Set the fitted attributes that follow from the stored ones."""
        self.n_iter_ = len(self.history_)

    def _learn_units(self, texts: list[Text], least: int) -> Units:
        start = (
            self.model_.reader
            if self._is_warm_start()
            else Units(self.units, Strings.pack())
        )
        return start.learn(texts, self.max_units, least)

    @contextmanager
    def _training(
        self, kind: Any, network_kind: Any, units: Units
    ) -> Iterator[tuple[Any, int]]:
        """A network to train, and the fit's seed. It then becomes a ``model_`` of this kind."""
        design = self.model_.design if self._is_warm_start() else self._design()
        seed = self._draw_seed()
        with self._seeded(seed) as device:
            network = network_kind(units, design)
            if self._is_warm_start():
                self.model_.copy_weights_to(network)
            yield network.to(device), seed
        self.model_: Any = kind.of(units, design, network)

    def _hold_out(
        self, texts: list[Text], stream: Stream, given: Any
    ) -> tuple[Array, Array]:
        """The texts to stop early on, unless some are `given`, and those to train on."""
        from .._data import choose_holdout

        n, lineage = len(texts), Lineage.of(texts)
        if given is not None or not self._stops_early(lineage):
            return np.empty(0, int), np.arange(n)
        # Samples are told apart by their runs of three units.
        keys = (stream.ids * 1_000_003 + np.roll(stream.ids, 1)) * 1_000_003 + np.roll(
            stream.ids, 2
        )
        terms = np.unique(keys, return_inverse=True)[1]
        return choose_holdout(
            terms,
            stream.offsets,
            np.full(n, -1),
            np.arange(n + 1),
            lineage,
            insist=True,
        )

    def _layers(self, kind: str, depth: int, **options: Any) -> dict[str, Any]:
        """The design of an encoder, with `depth` layers by default."""
        if kind == "transformer":
            check_heads(self.hidden_size, self.n_heads)
            options |= {
                "n_heads": self.n_heads,
                "positions": "relative",
                "window": self.window,
                **TRANSFORMER,
            }
        sizes = check_sizes(self, "hidden_size") | {"n_layers": self.n_layers or depth}
        return {"kind": kind, "dropout": self.dropout} | sizes | options

    def _head(self) -> dict[str, Any]:
        return {"dense_size": self.dense_size, "dropout": self.dropout}
