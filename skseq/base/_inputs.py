"""Word vectors, and the input layer of the networks that learn their own encoder."""

from dataclasses import dataclass
from typing import Any, Literal

from .._utils import Fraction, PositiveInt
from ._sharing import SharesParameters


@dataclass(kw_only=True, repr=False, eq=False)
class VectorParameters(SharesParameters):
    """For the estimators that take pretrained word vectors.

    Parameters
    ----------
    embeddings : str, path or gensim KeyedVectors
        Pretrained word vectors: a GloVe, word2vec or fastText text file, or a word2vec binary
        file that ends in ``.bin``. A word that is not there is looked up in lower case.
    max_vectors
        How many pretrained vectors the model keeps: those of the training words, then the source's
        first. Words with one and the same vector count once.
    """

    embeddings: Any = None
    max_vectors: PositiveInt = 400_000

    _shared = ("embeddings",)


@dataclass(kw_only=True, repr=False, eq=False)
class InputParameters(VectorParameters):
    """For the neural estimators that have no pretrained encoder.

    A token is its word's vector, its spelling's, and one for its shape and affixes, side
    by side.

    Parameters
    ----------
    freeze_embeddings
        Keep the pretrained vectors as they are. Otherwise those of the training words are tuned.
    embedding_dim
        The width of learned word vectors.
    char_encoder
        How to read a word's spelling, if at all. Unused where the tokens are characters.
    char_dim
        The width of a character's vector.
    char_features
        The width of a spelling's vector.
    layer_norm
        Normalise each token's input.
    input_dropout
        The dropout rate on each token's input.
    word_dropout
        The probability that a word seen once is taken for unknown in training. For a word
        seen n times, it is divided by the square root of n. Any word loses its
        pretrained vector, or its spelling, with a fifth of this probability.
    """

    freeze_embeddings: bool = False
    embedding_dim: PositiveInt = 100
    char_encoder: Literal["cnn", "lstm"] | None = "cnn"
    char_dim: PositiveInt = 30
    char_features: PositiveInt = 100
    layer_norm: bool = True
    input_dropout: Fraction = 0.4
    word_dropout: Fraction = 0.5
