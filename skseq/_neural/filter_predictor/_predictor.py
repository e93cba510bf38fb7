"""From texts to their vectors and scores."""

import numpy as np
from scipy import sparse

from ..._data import WORD, HashIndex, Sentences, Strings
from ..._utils import Array, aligned_empty
from ..config import ClassifierConfig, FiltersConfig, WordInputsConfig
from ..inputs import WordVocabulary
from ..packed import IDENTITY, TANH, PackedLinear
from ._pooling import TermLayout
from ._terms import Speller, WordTerms, write_output

#: The most numbers to cache for the frequent words: 64 MB.
_MAX_CACHED_TERMS = 2**24
#: Among so few that are not cached, finding the repeated words takes longer than it saves.
_FEW_NEW_TOKENS = 16


class FilterPredictor:
    """What a `ClassifierNetwork` computes, if its config is one that this class `supports`.

    It caches the terms of `frequent_words`, which must be distinct, and changes no more after
    that. A config with a character encoder needs a `speller`.
    """

    def __init__(
        self,
        vocabulary: WordVocabulary,
        config: ClassifierConfig,
        weights: dict[str, Array],
        frequent_words: Strings | None = None,
        speller: Speller | None = None,
    ) -> None:
        filters, inputs = config.encoder, config.inputs
        assert isinstance(filters, FiltersConfig) and not filters.positions
        assert isinstance(inputs, WordInputsConfig)
        assert (speller is None) == (inputs.char_encoder is None)
        weights = {k: np.ascontiguousarray(w, np.float32) for k, w in weights.items()}
        self._layout = layout = TermLayout(filters)
        groups = range(len(filters.kernel_sizes))
        taps = [weights[f"encoder.terms.{i}.weight"] for i in groups]
        matrix, bias = layout.arrange(taps, weights["encoder.bias"])
        self._terms = WordTerms(vocabulary, inputs, weights, matrix, bias, speller)

        def layer(name: str) -> PackedLinear:
            return PackedLinear.of(weights[f"{name}.weight"], weights[f"{name}.bias"])

        self._features = weights.get("expansion.table.weight")
        attends = config.expansion and config.expansion.mode == "attention"
        self._query = layer("expansion.query") if attends else None
        self._hidden = layer("head.hidden.1") if config.head.dense_size else None
        self._output = layer("head.output")

        words = frequent_words or Strings.pack()
        words = words[0 : self.n_cached_words(config)]
        self._cached = aligned_empty(len(words) + 1, layout.n_terms)
        self._cached[-1] = 0
        keys = words.hashes()[0]
        if words:
            keys = keys[self._terms.write(words, self._cached[:-1]).argsort()]
        self._index = HashIndex.of(keys)

    @staticmethod
    def supports(config: ClassifierConfig) -> bool:
        """Whether the encoder is filters whose terms depend on the words alone."""
        encoder = config.encoder
        return isinstance(encoder, FiltersConfig) and not encoder.positions

    @staticmethod
    def n_cached_words(config: ClassifierConfig) -> int:
        """The most words that the cache holds."""
        assert isinstance(config.encoder, FiltersConfig)
        return max(_MAX_CACHED_TERMS // TermLayout(config.encoder).n_terms, 1)

    def infer(
        self, sentences: Sentences, expansion: sparse.csr_array
    ) -> tuple[Array, Array]:
        """The texts' scores and their vectors."""
        x = self._pool(sentences)
        vectors = x[:, : self._layout.n_filters]
        if self._features is not None:
            x = vectors = np.hstack([vectors, self._expand(x, expansion)])
        if self._hidden is not None:
            x = _output_of(self._hidden, x, TANH)
        return _output_of(self._output, x), vectors

    def _pool(self, sentences: Sentences) -> Array:
        """The filters' output. Only the words that are not cached are multiplied."""
        tokens, fresh = sentences.column(WORD), self._cached
        keys = tokens.hashes()[0]
        rows, new = self._index.find_with_missing(keys)
        if len(new):
            firsts, word_ids = new, None
            if len(new) > _FEW_NEW_TOKENS:
                word_ids, firsts = HashIndex(len(new)).add(keys[new])
                firsts = new[firsts]
            fresh = np.empty((len(firsts), self._layout.n_terms), np.float32)
            own = ~self._terms.write(tokens.take(firsts), fresh)
            rows[new] = own if word_ids is None else own[word_ids]
        return self._layout.pool(self._cached, fresh, rows, sentences.offsets)

    def _expand(self, texts: Array, features: sparse.csr_array) -> Array:
        """What `Expansion` appends to the texts' vectors."""
        table = self._features
        assert table is not None
        if self._query is not None and features.nnz:
            width, sizes = table.shape[1], np.diff(features.indptr)
            queries = _output_of(self._query, texts).repeat(sizes, axis=0)
            scores = np.einsum("ij,ij->i", queries, table[features.indices])
            scores /= width**0.5
            starts, sizes = features.indptr[:-1][sizes > 0], sizes[sizes > 0]
            powers = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
            means = np.add.reduceat(powers, starts) / sizes
            values = features.data * powers / means.repeat(sizes)
            features = sparse.csr_array(
                (values, features.indices, features.indptr), features.shape
            )
        return (features @ table).astype(np.float32, copy=False)


def _output_of(layer: PackedLinear, x: Array, activation: int = IDENTITY) -> Array:
    out = np.empty((len(x), layer.n_outputs), np.float32)
    write_output(layer, x, out, activation)
    return out
