"""From one text to another."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data import Text, check_texts, has_token_lists, ragged
from .._inputs import Units
from .._utils import (
    Array,
    History,
    are_indices,
    check_choice,
    check_heads,
    check_sample_weight,
    check_sizes,
    check_validation,
    offsets_of,
    split_by_size,
)
from ._base import BaseGenerator

#: The most units in a source and its target together. Attention needs their product in memory.
MAX_UNITS = 8192
#: By default, a prediction may be this many times as long as training's longest target.
_LENGTH_RATIO = 2.0


@dataclass(kw_only=True, repr=False, eq=False)
class Seq2Seq(BaseGenerator):
    """An encoder and a decoder, for rewriting short texts: dates, inflections, transliterations.

    It is trained from scratch, with teacher forcing, so it needs thousands of examples. A source
    and its target may have up to 8,192 units together.

    It has the parameters of :class:`BaseGenerator`, and the following.

    Parameters
    ----------
    encoder : {"lstm", "cnn", "attention"}, default="lstm"
        "cnn" is filters of the widths 1 to 5, side by side.
    decoder : {"lstm", "transformer"}, default="lstm"
    attention : bool, default=True
        Whether the LSTM decoder attends to the source. It always gets the pooled encoder.
    beam_size : int, default=1
        1 is greedy search. It needs no new fit.
    max_length : int, default=None
        The most units in a prediction. By default twice the longest training target, or more
        in proportion for a source that is longer than any in training.

    Examples
    --------
    >>> from skseq.datasets import make_dates
    >>> model = Seq2Seq(encoder="cnn", max_epochs=12, random_state=0)
    >>> model.fit(*make_dates(1000, random_state=0)).predict(["98-02-26"]).tolist()
    ['26/Feb/1998']
    """

    encoder: str = "lstm"
    decoder: str = "lstm"
    attention: bool = True
    beam_size: int = 1
    max_length: int | None = None
    dropout: float = 0.1

    _epochs = 10, 100, 1500
    __metadata_request__fit = {"X_val": True, "y_val": True}  # noqa: RUF012

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _is_consistent(self) -> bool:
        return len(self._longest_) == 2 and are_indices(
            self._longest_ - 1, MAX_UNITS + 1
        )

    def _check_search(self) -> None:
        check_sizes(self, "beam_size")
        if self.max_length is not None:
            check_sizes(self, "max_length")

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
        sample_weight : array of shape (n_texts,), default=None
        X_val, y_val : default=None
            To score after each epoch, for ``history_`` and early stopping.

        Returns
        -------
        self
        """
        self._check_parameters()
        self._check_search()
        check_choice(self.encoder, "encoder", ["lstm", "cnn", "attention"])
        check_choice(self.decoder, "decoder", ["lstm", "transformer"])
        check_validation(X_val, y_val)
        sides = _check_sides(X, y, "")
        kinds = list(map(has_token_lists, sides))
        given = None if X_val is None else _check_sides(X_val, y_val, "_val", kinds)
        return self._fit_safely(
            X, sides, check_sample_weight(sample_weight, len(sides[0])), given
        )

    def _design(self) -> dict[str, Any]:
        if self.encoder == "cnn":
            filters = max(self.hidden_size // 2, 1)
            encoder = {
                "kind": "filters",
                "kernel_sizes": [1, 2, 3, 4, 5],
                "n_filters": filters,
            }
        elif self.encoder == "lstm":
            encoder = self._layers("recurrent", 1, cell="lstm", bidirectional=True)
        else:
            encoder = self._layers("transformer", 2)
        if self.decoder == "lstm":
            layers = self._layers("recurrent", 1, cell="lstm", bidirectional=False)
        else:
            layers = self._layers("transformer", 2, causal=True, crosses=True)
        if n_heads := self.n_heads * bool(self.decoder == "lstm" and self.attention):
            check_heads(self.hidden_size, self.n_heads)
        decoder = {
            "embedding_dim": self.embedding_dim,
            "encoder": layers,
            "head": self._head(),
        }
        return {
            "encoder": encoder,
            "decoder": decoder | {"n_heads": n_heads},
            "attends": bool(n_heads) or self.decoder != "lstm",
            **self._windows(encoder),
        }

    def _fit(
        self, sides: list[list[Text]], weights: Array, given: Any, history: History
    ) -> None:
        from .. import _neural

        units = self._learn_units([*chain(*sides)], least=1)
        sources, targets = map(units.encode, sides)
        sizes = np.diff([sources.offsets, targets.offsets])
        _check_sizes(sizes.sum(axis=0) - 2)
        self._token_lists_ = list(map(has_token_lists, sides))
        self._length_ratio_ = _LENGTH_RATIO
        self._longest_: Array = sizes.max(axis=1).clip(
            self._longest_ if self._is_warm_start() else 1
        )
        held, rows = self._hold_out(sides[0], sources, given)
        if len(held):
            given = [[side[i] for i in held] for side in sides]

        def batches(_: int, rng: np.random.Generator) -> list[Array]:
            lengths = sizes.sum(axis=0)[rows]
            return [
                rows[b]
                for b in _neural.length_batches(lengths, self.batch_size, rng, 0.3)
            ]

        kinds = _neural.Seq2SeqModel, _neural.Seq2SeqNetwork
        with self._training(*kinds, units) as (network, seed):

            def validate() -> float:
                found = self._search(network, units, given[0], map)
                return float(
                    np.mean([a == b for a, b in zip(found, given[1], strict=True)])
                )

            n_batches = len(batches(0, np.random.default_rng(0)))
            scale = n_batches / (weights * sizes[1])[rows].sum()
            loss = network.objective(
                sources, targets, np.repeat(scale * weights, sizes[1])
            )
            self._descend(
                network, self._n_epochs(n_batches), batches, loss, validate if given else None,
                history, seed, (sources, targets, weights, given),
            )  # fmt: skip

    def _search(self, network: Any, units: Units, texts: list[Text], run: Any) -> Array:
        sources = units.encode(texts)
        lengths = np.diff(sources.offsets)
        _check_sizes(lengths - 1)
        limits = (
            self._length_ratio_
            * self._longest_[1]
            * np.maximum(lengths / self._longest_[0], 1)
        )
        limits = (
            np.minimum(limits, MAX_UNITS)
            if self.max_length is None
            else 0 * limits + self.max_length
        )
        order = np.argsort(lengths, kind="stable")
        results = np.empty(len(texts), object)
        load = offsets_of((lengths + self._longest_[1])[order] * self.beam_size)
        blocks = [
            order[a:b]
            for a, b in split_by_size(load, self._block_limit() // 4)
            if a < b
        ]
        found = run(
            lambda b: network.search(sources.take(b), limits[b], self.beam_size), blocks
        )
        results[order] = ragged(
            units.decode(ids, self._token_lists_[1]) for ids in chain(*found)
        )
        return results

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
        self._check_search()
        self._check_columns(X)
        texts = check_texts(X, token_lists=self._token_lists_[0])
        return self._search(
            self.model_.on(self.device), self.model_.reader, texts, self._run_blocks
        )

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
        return float(
            np.average(hits, weights=check_sample_weight(sample_weight, len(hits)))
        )


def _check_sides(
    X: Any, y: Any, suffix: str, kinds: Any = (None, None)
) -> list[list[Text]]:
    """The sources and the targets. `kinds` says of each whether it comes as lists of tokens."""
    sources = check_texts(X, f"X{suffix}", token_lists=kinds[0])
    targets = check_texts(y, f"y{suffix}", token_lists=kinds[1])
    if len(sources) != len(targets) or not sources:
        raise ValueError(
            f"X{suffix} has {len(sources)} texts and y{suffix} has {len(targets)}. Give one target "
            "for each source, and at least one."
        )
    as_lists = isinstance(targets[0], list) if kinds[1] is None else kinds[1]
    for i, target in enumerate(targets):
        if isinstance(target, list) != as_lists:
            wanted = "a list of tokens" if as_lists else "a string"
            raise TypeError(
                f"y{suffix}[{i}] must be {wanted}, as the other targets are."
            )
    return [sources, targets]


def _check_sizes(sizes: Array) -> None:
    for i in np.flatnonzero(sizes > MAX_UNITS):
        raise ValueError(
            f"Sample {i} has {sizes[i]:,} units; the limit is {MAX_UNITS:,}. Split it into "
            "sentences, or set units='subword'."
        )
