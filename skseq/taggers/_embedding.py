"""The taggers that learn their own encoder, beside a linear CRF."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._chain import Chain, Targets
from .._data import WORD, Sentences
from .._features import Vectors, read_vectors
from .._linear import Baseline
from .._neural.config import EpochBudget, TrainingConfig
from .._neural.inputs import AttributeVocabulary, Inputs, new_word_inputs
from .._utils import Array, Fraction, split_by_size
from ..base import InputParameters
from ._context import FitContext
from ._crf import CRFTagger, fitted_crf
from ._linear_model import LinearTrainer, new_vectorizer
from ._neural import NeuralTagger


@dataclass(kw_only=True, repr=False, eq=False)
class EmbeddingTagger(InputParameters, NeuralTagger):
    """The base of `BiLSTMCRFTagger`, `CNNTagger` and `AttentionTagger`.

    Parameters
    ----------
    linear_weight
        The share of each score that comes from the default templates of
        :class:`CRFTagger`, whose weights are trained apart from the network's. The two
        make different mistakes. 0 is the network alone. "auto" is 0.6, or 0.4 with
        `embeddings`, or 0 with ``crf=False``.
    max_epochs
        The number of passes over the data. None is 15, or up to 60 to make 2,000 steps.
    bigrams
        Also embed each token's pairs with its two neighbours. "auto" does so where the
        tokens are characters.

    Attributes
    ----------
    linear_ : CRFTagger or None
        The linear path.
    linear_weight_ : float
        Its share of each score.
    """

    bigrams: bool | Literal["auto"] = "auto"
    linear_weight: Fraction | Literal["auto"] = "auto"

    def _training_config(self) -> TrainingConfig:
        budget = EpochBudget(15, 60, n_steps=2000)
        return TrainingConfig.from_estimator(
            self, budget=budget, embedding_rate_factor=0.5
        )

    def _inputs(self, sentences: Sentences) -> Inputs:
        are_characters, forms = sentences.are_characters(), ["word.shape[0]"]
        if not are_characters and self.char_encoder is not None:
            forms += ["word.norm.prefix3[0]", "word.norm.suffix3[0]"]
        bags = {"extra": AttributeVocabulary.empty(forms, sentences.shared_columns())}
        if are_characters if self.bigrams == "auto" else self.bigrams:
            pairs = ["word.norm[-1]|word.norm[0]", "word.norm[0]|word.norm[1]"]
            bags["bigram"] = AttributeVocabulary.empty(pairs)
        widths = {"bigram": self.embedding_dim, "extra": self.extra_dim}
        return new_word_inputs(self, sentences, "word.norm[0]", bags, widths)

    def _resolve_linear_weight(self, vectors: Vectors | None) -> float:
        if self.linear_weight != "auto":
            return float(self.linear_weight)
        return bool(self.crf) * (0.6 if vectors is None else 0.4)

    def _fit_linear(
        self,
        sentences: Sentences,
        targets: Targets,
        vectors: Vectors | None,
        baseline: Baseline | None = None,
    ) -> None:
        earlier = self.linear_ if self._is_warm_start() else None
        self.linear_: CRFTagger | None = None
        self.linear_weight_ = self._resolve_linear_weight(vectors)
        if not self.linear_weight_:
            return
        tagger = CRFTagger(embeddings=vectors, warm_start=True)
        tagger.set_params(max_vectors=self.max_vectors, n_threads=self.n_threads)
        trainer = LinearTrainer(self.states_, self.n_threads, baseline=baseline)
        if earlier is not None:
            result = trainer.resume(earlier.model_, sentences, targets)
        else:
            if vectors is not None:
                words = sentences.column(WORD)
                vectors = read_vectors(vectors, self.max_vectors, words)
            vectorizer = new_vectorizer("auto", sentences)
            result = trainer.fit(vectorizer, vectors, sentences, targets)
        self.linear_ = fitted_crf(tagger, result.model, result.loss)

    def _fit_small_batch(
        self, sentences: Sentences, targets: Targets, context: FitContext
    ) -> None:
        """The linear path alone learns the batch, on top of the network's scores."""
        model = self.model_
        weight = self._resolve_linear_weight(model.vectors)
        if self.linear_ is None or not weight:
            self._refuse_small_batch(self._label_counts_ is not None)
        parts = self._run_blocks(
            lambda bounds: model.emissions(sentences.part(*bounds), self.device),
            split_by_size(sentences.offsets, self._block_limit()),
        )
        ratio = np.float32((1 - weight) / weight)  # onto the linear path's scale
        emissions = np.concatenate(parts)[:, : len(self.states_)]
        baseline = Baseline(ratio * model.transitions, ratio * emissions)
        self._fit_linear(sentences, targets, model.vectors, baseline)
        assert self.linear_ is not None
        scores = None if context.held_out is None else self._scores(context.held_out)
        context.record(self.linear_.loss_, scores)

    def _is_consistent(self) -> bool:
        linear = self.linear_
        return super()._is_consistent() and (
            linear is None
            or (isinstance(linear, CRFTagger) and linear.states_ is self.states_)
        )

    def _network_weight(self) -> float:
        return 1.0 if self.linear_ is None else 1 - self.linear_weight_

    def _blend(
        self, chain: Chain, emissions: Array, sentences: Sentences
    ) -> tuple[Chain, Array]:
        if self.linear_ is None:
            return chain, emissions
        linear, weight = self.linear_.model_, self.linear_weight_
        own = emissions[:, : chain.n_states]
        own += weight * (linear.emissions(sentences)[:, : chain.n_states] - own)
        # The rules forbid the illegal transitions again; zero times infinity would be NaN.
        ours, theirs = (np.maximum(c.transitions, -1e30) for c in (chain, linear.chain))
        return self.states_.rules.plus((1 - weight) * ours + weight * theirs), emissions
