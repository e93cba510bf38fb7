"""The input layer of the networks that learn their own encoder."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._data import WORD, Sentences
from .._features import read_vectors
from .._inputs import WINDOWS, WORD_INPUTS, Bag, WordReader
from .._utils import check_choice, check_share, check_sizes
from ._sharing import TakesVectors


@dataclass(kw_only=True, repr=False, eq=False)
class InputParameters(TakesVectors):
    """For the neural estimators that have no pretrained encoder.

    A token is its word's vector, its spelling's, and one for its shape and affixes, side
    by side.

    Parameters
    ----------
    embeddings : str, path or gensim KeyedVectors, default=None
        Pretrained vectors: a GloVe, word2vec or fastText text file, or a word2vec binary
        file that ends in ``.bin``. A word that is not there is looked up in lower case.
    freeze_embeddings : bool, default=False
        Keep them as they are. Otherwise those of the training words are tuned.
    max_vectors : int, default=400_000
        How many the model keeps: those of the training words, then the source's first.
        Words with one and the same vector count once.
    embedding_dim : int
        The width of learned word vectors.
    char_encoder : {"cnn", "lstm"} or None
        How to read a word's spelling. Unused where the tokens are characters.
    char_dim : int, default=30
        The width of a character's vector.
    char_features : int, default=100
        The width of a spelling's vector.
    layer_norm : bool, default=True
        Normalise each token's input.
    input_dropout : float
    word_dropout : float
        The chance that a word seen once is taken for unknown in training. For a word
        seen n times, it is divided by the square root of n. Any word loses its
        pretrained vector, or its spelling, with a fifth of this chance.
    """

    embeddings: Any = None
    freeze_embeddings: bool = False
    max_vectors: int = 400_000
    embedding_dim: int = 100
    char_encoder: str | None = "cnn"
    char_dim: int = 30
    char_features: int = 100
    layer_norm: bool = True
    input_dropout: float = 0.4
    word_dropout: float = 0.5

    _word_form: ClassVar[str] = "word.norm"

    def _word_inputs(
        self, sentences: Sentences, bags: dict[str, Any], widths: dict[str, int]
    ) -> tuple[Any, dict[str, Any]]:
        """A blank reader and its layer's design, with these bags beside that of the words."""
        check_sizes(self, "max_vectors", "embedding_dim")
        check_choice(self.char_encoder, "char_encoder", ["cnn", "lstm", None])
        check_share(self.input_dropout, "input_dropout")
        check_share(self.word_dropout, "word_dropout")
        design = check_sizes(self, "char_dim", "char_features") | {
            "widths": {"word": self.embedding_dim} | widths,
            "char_encoder": None if sentences.are_characters() else self.char_encoder,
            "layer_norm": bool(self.layer_norm),
            "word_dropout": self.word_dropout,
            "input_dropout": self.input_dropout,
            **WORD_INPUTS,
            **WINDOWS,
        }
        vectors = None
        if self.embeddings is not None:
            vectors = read_vectors(
                self.embeddings, self.max_vectors, sentences.column(WORD)
            )
        if vectors is None or not self.freeze_embeddings:
            bags = bags | {"word": Bag.blank([f"{self._word_form}[0]"])}
        return WordReader(bags, np.empty(0, np.uint32), vectors), design
