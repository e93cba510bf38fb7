"""A fitted classifying network, and prediction with it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..._data import WORD, HashIndex, Sentences, Strings
from ..._utils import Array
from ..config import (
    ClassifierConfig,
    FiltersConfig,
)
from ..device import (
    on_host,
    to_device,
    to_host,
)
from ..inputs import (
    Collator,
    Samples,
    Vocabulary,
    WordVocabulary,
    collate_rows,
)
from ..kernels import max_over_terms, word_terms
from ..layers import Filters
from ..network import ClassifierNetwork
from ._base import Model

#: The most numbers to cache for the frequent words: 64 MB.
_MAX_CACHED_TERMS = 2**24


@dataclass(eq=False, repr=False)
class ClassifierModel(Model[Vocabulary, ClassifierConfig, ClassifierNetwork]):
    """A fitted `ClassifierNetwork`.

    With filters, a CPU multiplies training's `frequent_words` once, on first use, and from then
    on only looks their terms up.
    """

    frequent_words: Strings | None = None

    def _is_consistent(self) -> bool:
        words = self.frequent_words
        is_valid = words is None or (
            self._filters is not None
            and words.are_text()
            and 0 < len(words) == len(words.distinct()[0])
        )
        return is_valid and super()._is_consistent()

    @property
    def _filters(self) -> FiltersConfig | None:
        """The encoder, if its terms depend on the words alone."""
        encoder = self.config.encoder
        if isinstance(encoder, FiltersConfig) and not encoder.positions:
            return encoder
        return None

    def with_frequent_words(self, sentences: Sentences) -> Self:
        """With as many of these sentences' words as the cache holds."""
        if (filters := self._filters) is None:
            return self
        words, word_ids = sentences.column(WORD).distinct()
        limit = _MAX_CACHED_TERMS // (sum(filters.kernel_sizes) * filters.n_filters)
        order = np.argsort(-np.bincount(word_ids), kind="stable")
        return replace(self, frequent_words=words.take(order[: max(limit, 1)]))

    @property
    def n_classes(self) -> int:
        return len(self.weights["head.output.bias"])

    @property
    def width(self) -> int:
        """That of a text's vector."""
        first = "hidden.1" if self.config.head.dense_size else "output"
        return self.weights[f"head.{first}.weight"].shape[1]

    def build(self) -> ClassifierNetwork:
        return ClassifierNetwork(self.config, self.vocabulary, self.n_classes)

    @torch.inference_mode()
    def infer(
        self, sentences: Sentences, expansion: sparse.csr_array, device: str
    ) -> tuple[Array, Array]:
        """The texts' scores and their vectors, on the host."""
        network, filters = self.network(device), self._filters
        is_cached = self.frequent_words and filters and filters.has_flat_kernel
        if is_cached and on_host(network.device):
            vectors = self._pool_cached(sentences)
            if self.config.expansion is not None:
                features = to_device(collate_rows(expansion), network.device)
                vectors = network.expansion(vectors, features)
            scores = network.head(vectors)
        else:
            samples = Samples.of(self.vocabulary, sentences, expansion)
            scores, vectors = network(network.collate(samples))
        return to_host(scores), to_host(vectors)

    def _pool_cached(self, sentences: Sentences) -> Tensor:
        """The filters' output. Only the words that are not cached are multiplied."""
        filters, index, cached = self._cache
        words, word_ids = sentences.column(WORD).distinct()
        rows = index.find(words.hashes()[0]).astype(np.int64)
        new = np.flatnonzero(rows < 0)
        rows[new] = index.size + np.arange(len(new))
        fresh = self._terms(filters, words.take(new)) if len(new) else cached
        texts = rows[word_ids], sentences.offsets
        pairs = zip(cached, fresh, strict=True)
        return filters.activate([max_over_terms(*pair, *texts)[0] for pair in pairs])

    @cached_property
    def _cache(self) -> tuple[Filters, HashIndex, list[Tensor]]:
        filters, words = self.network("cpu").encoder, self.frequent_words
        assert isinstance(filters, Filters) and words is not None
        return filters, HashIndex.of(words.hashes()[0]), self._terms(filters, words)

    def _terms(self, filters: Filters, words: Strings) -> list[Tensor]:
        assert isinstance(self.vocabulary, WordVocabulary)
        encoded = self.vocabulary.encode(Sentences(words, np.arange(len(words) + 1)))
        batch = Collator(self.vocabulary, self.config, "cpu").words(encoded)
        x = self.network("cpu").inputs(to_device(batch, filters.bias.device))
        return [word_terms(x, taps) for taps in filters.taps()]
