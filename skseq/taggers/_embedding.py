"""The input parameters of the taggers that learn their own encoder."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import (
    WORD,
    Sentences,
    TakesVectors,
    check_choice,
    check_number,
    check_share,
    read_vectors,
)
from ._neural import NeuralTagger


@dataclass(kw_only=True, repr=False, eq=False)
class EmbeddingTagger(TakesVectors, NeuralTagger):
    """The input layer of :class:`BiLSTMCRFTagger`, :class:`CNNTagger` and :class:`AttentionTagger`.

    A token is its word's vector, its spelling's, and one for its shape, affixes and
    other keys, side by side.

    Parameters
    ----------
    embeddings : str, path or gensim KeyedVectors, default=None
        Pretrained vectors: a GloVe, word2vec or fastText text file, or a word2vec binary
        file that ends in ``.bin``. A word that is not there is looked up in lower case.
    freeze_embeddings : bool, default=True
        Keep them as they are. Otherwise those of the training words are tuned.
    max_vectors : int, default=200_000
        How many the model keeps: those of the training words, then the source's first.
    embedding_dim : int, default=100
        The width of learned word vectors, and of bigram vectors.
    char_encoder : {"cnn", "lstm"} or None, default="cnn"
        How to read a word's spelling. Unused where the tokens are characters.
    char_dim : int, default=30
        The width of a character's vector.
    char_features : int, default=100
        The width of a spelling's vector.
    bigrams : bool or "auto", default="auto"
        Also embed each token's pairs with its two neighbours. "auto" does so where the
        tokens are characters.
    layer_norm : bool, default=True
        Normalise each token's input.
    input_dropout : float
    word_dropout : float, default=0.5
        The chance that a word seen once is taken for unknown in training. For a word
        seen n times, it is divided by the square root of n.
    """

    embeddings: Any = None
    freeze_embeddings: bool = True
    max_vectors: int = 200_000
    embedding_dim: int = 100
    char_encoder: str | None = "cnn"
    char_dim: int = 30
    char_features: int = 100
    bigrams: bool | str = "auto"
    layer_norm: bool = True
    input_dropout: float = 0.3
    word_dropout: float = 0.5

    @abstractmethod
    def _encoder(self) -> dict[str, Any]:
        """The encoder's kind and checked options."""

    def _sizes(self, *names: str) -> dict[str, Any]:
        """These parameters, which must be positive integers."""
        for name in names:
            check_number(getattr(self, name), name, 1, integer=True)
        return {name: int(getattr(self, name)) for name in names}

    def _begin(
        self, sentences: Sentences
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        from .._neural import Bag, WordReader

        encoder = self._encoder() | {"dropout": self.dropout}
        self._sizes("max_vectors", "embedding_dim")
        check_choice(self.char_encoder, "char_encoder", ["cnn", "lstm", None])
        check_choice(self.bigrams, "bigrams", ["auto", True, False])
        check_share(self.input_dropout, "input_dropout")
        check_share(self.word_dropout, "word_dropout")

        by_character = sentences.are_characters()
        forms = ["word.shape[0]"]
        if not by_character and self.char_encoder is not None:
            forms += ["word.norm.prefix3[0]", "word.norm.suffix3[0]"]
        bags = {"extra": Bag.blank(forms, sentences.shared_columns())}
        vectors = None
        if self.embeddings is not None:
            vectors = read_vectors(
                self.embeddings, self.max_vectors, sentences.column(WORD)
            )
        if vectors is None or not self.freeze_embeddings:
            bags["word"] = Bag.blank(["word.norm[0]"])
        if by_character if self.bigrams == "auto" else self.bigrams:
            bags["bigram"] = Bag.blank(
                ["word.norm[-1]|word.norm[0]", "word.norm[0]|word.norm[1]"]
            )

        inputs = self._sizes("char_dim", "char_features") | {
            "widths": {
                "word": self.embedding_dim,
                "bigram": self.embedding_dim,
                "extra": self.extra_dim,
            },
            "char_encoder": None if by_character else self.char_encoder,
            "layer_norm": bool(self.layer_norm),
            "word_dropout": self.word_dropout,
            "input_dropout": self.input_dropout,
        }
        reader = WordReader(bags, np.empty(0, np.uint32), vectors)
        return reader, {"inputs": inputs, "encoder": encoder}, {}
