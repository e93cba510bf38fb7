"""The classifiers that learn their own encoder."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._data import Sentences
from .._inputs import Bag
from .._utils import check_choice, check_number, check_sizes
from ..base import (
    AttentionParameters,
    InputParameters,
    PositionParameters,
    RecurrentParameters,
)
from ._neural import NeuralClassifier


@dataclass(kw_only=True, repr=False, eq=False)
class EmbeddingClassifier(InputParameters, NeuralClassifier):
    """What :class:`CNNClassifier`, :class:`LSTMClassifier` and :class:`AttentionClassifier` share.

    They also have the parameters of :class:`~skseq.base.InputParameters` and
    :class:`NeuralClassifier`.

    Parameters
    ----------
    affix_dim : int, default=32
        The width of the vector for a word's shape, prefixes and suffix; 0 for none.
    """

    affix_dim: int = 32
    embedding_dim: int = 128
    char_encoder: str | None = None
    batch_size: int = 50
    dropout: float = 0.5
    word_dropout: float = 0.3

    _epochs = 8, 40, 1000
    _word_form = "word.lower"

    @abstractmethod
    def _encoder(self) -> dict[str, Any]:
        """The encoder's kind and checked options."""

    def _table_share(self) -> float:
        return 3.0 if self.embeddings is None else 1.0

    def _usual_share(self, n_texts: int) -> float:
        if self.embeddings is not None:
            return super()._usual_share(n_texts)
        return 0.55 if n_texts > 1500 else 0.75

    def _pooling(self) -> str:
        return "max"

    def _begin(self, units: Sentences) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        design: dict[str, Any] = {
            "encoder": self._encoder(),
            "pooling": self._pooling(),
        }
        if design["encoder"]["kind"] != "filters":
            design["encoder"]["dropout"] = self.dropout
        check_number(self.affix_dim, "affix_dim", 0, integer=True)
        forms = ["shape", "lower.prefix3", "lower.prefix5", "lower.suffix3"]
        bags = (
            {"extra": Bag.blank([f"word.{form}[0]" for form in forms])}
            if self.affix_dim
            else {}
        )
        reader, inputs = self._word_inputs(units, bags, {"extra": self.affix_dim})
        return reader, design | {"inputs": inputs}, {}


@dataclass(kw_only=True, repr=False, eq=False)
class CNNClassifier(PositionParameters, EmbeddingClassifier):
    """Filters of several widths with max pooling, as in Kim (2014).

    The first classifier to try, and the fastest of the neural ones.

    It has the parameters and attributes of :class:`~skseq.base.PositionParameters` and
    :class:`EmbeddingClassifier`, and the following. It reads a text whole, so `window` only
    bounds the `positions`.

    Parameters
    ----------
    kernel_sizes : list of int, default=(1, 2, 3, 4)
        How many tokens each group of filters sees.
    n_filters : int, default=100
        In each group.

    Examples
    --------
    >>> X = ["a fine film", "so dull", "fine acting", "a dull plot", "真好看", "太难看"]
    >>> y = ["good", "bad", "good", "bad", "good", "bad"]
    >>> CNNClassifier(random_state=0).fit(X, y).predict(["dull acting, dull", "好看"]).tolist()
    ['bad', 'good']
    """

    kernel_sizes: Sequence[int] = (1, 2, 3, 4)
    n_filters: int = 100
    input_dropout: float = 0.5

    def _encoder(self) -> dict[str, Any]:
        if (
            not isinstance(self.kernel_sizes, list | tuple | range)
            or not self.kernel_sizes
        ):
            raise TypeError(
                f"kernel_sizes must be a list such as (3, 4, 5); got {self.kernel_sizes!r}."
            )
        for size in self.kernel_sizes:
            check_number(size, "each of kernel_sizes", 1, integer=True)
        sizes = list(map(int, self.kernel_sizes))
        return {
            "kind": "filters",
            "kernel_sizes": sizes,
            **check_sizes(self, "n_filters"),
            **self._positions(),
        }


@dataclass(kw_only=True, repr=False, eq=False)
class LSTMClassifier(RecurrentParameters, EmbeddingClassifier):
    """A recurrent network, pooled over the text.

    It has the parameters and attributes of :class:`~skseq.base.RecurrentParameters` and
    :class:`EmbeddingClassifier`, and the following.

    Parameters
    ----------
    pooling : {"max", "mean", "attention", "last"}, default="max"
        "last" is each direction's final state, or the mean of those over a long text's
        windows.

    Examples
    --------
    >>> X, y = ["a fine film", "so dull", "fine acting", "a dull plot"], [1, 0, 1, 0]
    >>> LSTMClassifier(random_state=0).fit(X, y).predict(["fine"]).tolist()
    [1]
    """

    pooling: str = "max"

    def _pooling(self) -> str:
        check_choice(self.pooling, "pooling", ["max", "mean", "attention", "last"])
        return self.pooling


@dataclass(kw_only=True, repr=False, eq=False)
class AttentionClassifier(AttentionParameters, EmbeddingClassifier):
    """A Transformer encoder, trained from scratch and pooled over the text.

    For a pretrained one, see :class:`BertClassifier`.

    It has the parameters and attributes of :class:`~skseq.base.AttentionParameters` and
    :class:`EmbeddingClassifier`, and the following.

    Parameters
    ----------
    pooling : {"max", "mean", "attention"}, default="max"

    Examples
    --------
    >>> X, y = ["a fine film", "so dull", "fine acting", "a dull plot"], [1, 0, 1, 0]
    >>> AttentionClassifier(random_state=0).fit(X, y).predict(["fine"]).tolist()
    [1]
    """

    pooling: str = "max"
    n_layers: int = 1
    dropout: float = 0.2

    def _pooling(self) -> str:
        check_choice(self.pooling, "pooling", ["max", "mean", "attention"])
        return self.pooling
