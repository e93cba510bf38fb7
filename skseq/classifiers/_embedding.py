"""The classifiers that learn their own encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._data import Sentences
from .._neural.config import (
    EncoderConfig,
    EpochBudget,
    FiltersConfig,
    TrainingConfig,
    TransformerConfig,
    recurrent_config,
)
from .._neural.inputs import AttributeVocabulary, Inputs, new_word_inputs
from .._utils import Fraction, NonNegativeInt, PositiveInt, check_value, inherit_docs
from ..base import (
    AttentionParameters,
    InputParameters,
    PositionParameters,
    RecurrentParameters,
)
from ._neural import NeuralClassifier


@dataclass(kw_only=True, repr=False, eq=False)
class EmbeddingClassifier(InputParameters, NeuralClassifier):
    """The base of `CNNClassifier`, `LSTMClassifier` and `AttentionClassifier`.

    Parameters
    ----------
    max_epochs
        The number of passes over the data. None is 8, or up to 40 to make 1,000 steps.
    affix_dim
        The width of the vector for a word's shape, prefixes and suffix; 0 for none.
    """

    affix_dim: NonNegativeInt = 32
    embedding_dim: PositiveInt = 128
    char_encoder: Literal["cnn", "lstm"] | None = None
    batch_size: PositiveInt = 50
    dropout: Fraction = 0.5
    word_dropout: Fraction = 0.3

    def _training_config(self) -> TrainingConfig:
        return TrainingConfig.from_estimator(
            self,
            budget=EpochBudget(8, 40, n_steps=1000),
            embedding_rate_factor=3.0 if self.embeddings is None else 1.0,
        )

    def _prior_linear_weight(self, n_texts: int) -> float:
        if self.embeddings is not None:
            return super()._prior_linear_weight(n_texts)
        return 0.55 if n_texts > 1500 else 0.75

    def _inputs(self, tokens: Sentences) -> Inputs:
        forms = ["shape", "lower.prefix3", "lower.prefix5", "lower.suffix3"]
        affixes = AttributeVocabulary.empty([f"word.{form}[0]" for form in forms])
        bags = {"extra": affixes} if self.affix_dim else {}
        widths = {"extra": self.affix_dim}
        return new_word_inputs(self, tokens, "word.lower[0]", bags, widths)


@inherit_docs("class_weight", "embeddings", "max_epochs", "tokenizer")
@dataclass(kw_only=True, repr=False, eq=False)
class CNNClassifier(PositionParameters, EmbeddingClassifier):
    """Filters of several widths with max pooling, as in Kim (2014).

    The first classifier to try, and the fastest of the neural ones.

    Parameters
    ----------
    kernel_sizes : list of int
        How many tokens each group of filters sees.
    n_filters
        The number of filters in each group.
    window
        The number of `positions`. The filters read a text whole, however long.
    dropout
        The dropout rate before the head.

    See Also
    --------
    BertClassifier : More accurate, and far slower.
    LSTMClassifier : Reads the words in order.
    RetrievalClassifier : Needs no training, and shows its evidence.

    References
    ----------
    Kim (2014). Convolutional neural networks for sentence classification.

    Examples
    --------
    >>> X = ["a fine film", "so dull", "fine acting", "a dull plot", "真好看", "太难看"]
    >>> y = ["good", "bad", "good", "bad", "good", "bad"]
    >>> CNNClassifier(random_state=0).fit(X, y).predict(["dull acting, dull", "好看"]).tolist()
    ['bad', 'good']
    """

    kernel_sizes: Sequence[int] = (1, 2, 3, 4)
    n_filters: PositiveInt = 100
    input_dropout: Fraction = 0.5

    def _encoder_config(self) -> FiltersConfig:
        sizes = self.kernel_sizes
        sizes = sizes.tolist() if isinstance(sizes, np.ndarray) else sizes
        if not isinstance(sizes, list | tuple | range) or not sizes:
            raise TypeError(
                f"kernel_sizes must be a list such as (3, 4, 5); got {sizes!r}."
            )
        for size in sizes:
            check_value(size, "each of kernel_sizes", PositiveInt)
        return FiltersConfig.from_estimator(self, kernel_sizes=list(map(int, sizes)))


@inherit_docs("class_weight", "embeddings", "max_epochs", "tokenizer")
@dataclass(kw_only=True, repr=False, eq=False)
class LSTMClassifier(RecurrentParameters, EmbeddingClassifier):
    """A recurrent network, pooled over the text.

    Parameters
    ----------
    pooling
        How the tokens' states become one vector. "last" is each direction's final state, or the
        mean of those over a long text's windows.

    See Also
    --------
    CNNClassifier : About as accurate, and faster.
    BertClassifier : More accurate, and far slower.

    References
    ----------
    Hochreiter and Schmidhuber (1997). Long short-term memory.

    Examples
    --------
    >>> X, y = ["a fine film", "so dull", "fine acting", "a dull plot"], [1, 0, 1, 0]
    >>> LSTMClassifier(random_state=0).fit(X, y).predict(["fine"]).tolist()
    [1]
    """

    pooling: Literal["max", "mean", "attention", "last"] = "max"

    def _encoder_config(self) -> EncoderConfig:
        return recurrent_config(self)


@inherit_docs("class_weight", "embeddings", "max_epochs", "tokenizer")
@dataclass(kw_only=True, repr=False, eq=False)
class AttentionClassifier(AttentionParameters, EmbeddingClassifier):
    """A Transformer encoder, trained from scratch and pooled over the text.

    Parameters
    ----------
    pooling
        How the tokens' states become one vector.

    See Also
    --------
    CNNClassifier : About as accurate, and faster.
    BertClassifier : A pretrained Transformer.

    References
    ----------
    Vaswani et al. (2017). Attention is all you need.

    Examples
    --------
    >>> X, y = ["a fine film", "so dull", "fine acting", "a dull plot"], [1, 0, 1, 0]
    >>> AttentionClassifier(random_state=0).fit(X, y).predict(["fine"]).tolist()
    [1]
    """

    pooling: Literal["max", "mean", "attention"] = "max"
    n_layers: PositiveInt = 1
    dropout: Fraction = 0.2

    def _encoder_config(self) -> TransformerConfig:
        return TransformerConfig.from_estimator(self)
