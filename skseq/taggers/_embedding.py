"""The taggers that learn their own encoder."""

import copy
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._chain import Chain, Targets
from .._data import Sentences
from .._inputs import Bag
from .._linear import Baseline
from .._utils import Array, check_choice, check_share, split_by_size
from ..base import InputParameters
from ._crf import CRFTagger
from ._neural import NeuralTagger
from ._progress import Progress


@dataclass(kw_only=True, repr=False, eq=False)
class EmbeddingTagger(InputParameters, NeuralTagger):
    """The parameters of :class:`BiLSTMCRFTagger`, :class:`CNNTagger` and :class:`AttentionTagger`.

    They also have those of :class:`~skseq.base.InputParameters` and :class:`NeuralTagger`.

    Parameters
    ----------
    bigrams : bool or "auto", default="auto"
        Also embed each token's pairs with its two neighbours. "auto" does so where the
        tokens are characters.
    linear_weight : float or "auto", default="auto"
        The share of each score that comes from the default templates of
        :class:`CRFTagger`, whose weights are trained apart from the network's. The two
        make different mistakes. 0 is the network alone. "auto" is 0.6, or 0.4 with
        `embeddings`, or 0 with ``crf=False``.

    Attributes
    ----------
    linear_ : CRFTagger or None
    linear_weight_ : float
    """

    bigrams: bool | str = "auto"
    linear_weight: float | str = "auto"

    def _table_share(self) -> float:
        return 0.5

    @abstractmethod
    def _encoder(self) -> dict[str, Any]:
        """The encoder's kind and checked options."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self.bigrams, "bigrams", ["auto", True, False])
        if self.linear_weight != "auto":
            check_share(self.linear_weight, "linear_weight")

    def _begin(
        self, sentences: Sentences
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        encoder = self._encoder() | {"dropout": self.dropout}
        by_character = sentences.are_characters()
        forms = ["word.shape[0]"]
        if not by_character and self.char_encoder is not None:
            forms += ["word.norm.prefix3[0]", "word.norm.suffix3[0]"]
        bags = {"extra": Bag.blank(forms, sentences.shared_columns())}
        if by_character if self.bigrams == "auto" else self.bigrams:
            bags["bigram"] = Bag.blank(
                ["word.norm[-1]|word.norm[0]", "word.norm[0]|word.norm[1]"]
            )
        widths = {"bigram": self.embedding_dim, "extra": self.extra_dim}
        reader, inputs = self._word_inputs(sentences, bags, widths)
        return reader, {"inputs": inputs, "encoder": encoder}, {}

    def _fit_beside(
        self,
        sentences: Sentences,
        targets: Targets,
        reader: Any,
        *,
        residual: bool = False,
    ) -> None:
        weight: Any = self.linear_weight
        if weight == "auto":
            weight = bool(self.crf) * (0.6 if reader.vectors is None else 0.4)
        linear = copy.copy(self.linear_) if self._is_warm_start() else None
        if weight:
            linear = linear or CRFTagger(
                embeddings=reader.vectors, max_vectors=self.max_vectors, warm_start=True
            )
            linear.set_params(n_threads=self.n_threads)._set_labels(self.states_)
            baseline = self._baseline(sentences, weight) if residual else None
            linear._fit(sentences, targets, Progress.silent(), baseline)
        self.linear_: CRFTagger | None = linear if weight else None
        self.linear_weight_ = float(weight)

    def _baseline(self, sentences: Sentences, linear_weight: float) -> Baseline:
        """The network's scores, on the scale of the linear path's."""
        ranges = split_by_size(sentences.offsets, self._block_limit())
        parts = self._run_blocks(
            lambda bounds: self.model_.score(
                sentences.part(*bounds), self.states_.rules, self.device
            )[1],
            ranges,
        )
        ratio = np.float32((1 - linear_weight) / linear_weight)
        emissions = np.concatenate(parts)[:, : len(self.states_)]
        return Baseline(ratio * self.model_.transitions, ratio * emissions)

    def _is_consistent(self) -> bool:
        linear = self.linear_
        return super()._is_consistent() and (
            linear is None
            or (isinstance(linear, CRFTagger) and linear.states_ is self.states_)
        )

    def _own_share(self) -> float:
        return 1.0 if self.linear_ is None else 1 - self.linear_weight_

    def _blend(
        self, chain: Chain, emissions: Array, sentences: Sentences
    ) -> tuple[Chain, Array]:
        if self.linear_ is None:
            return chain, emissions
        other, scores = self.linear_._scores(sentences)
        share, states = self.linear_weight_, slice(chain.n_states)
        emissions[:, states] += share * (scores[:, states] - emissions[:, states])
        # The rules forbid the illegal moves again; zero times infinity would be NaN.
        own, theirs = (np.maximum(c.transitions, -1e30) for c in (chain, other))
        moves = (1 - share) * own + share * theirs
        return self.states_.rules.plus(moves), emissions
