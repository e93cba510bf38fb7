"""A fitted classifying network, and prediction with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse

from ..._data import WORD, Sentences, Strings
from ..._utils import Array, Workers
from ..config import ClassifierConfig
from ..device import on_host, resolve_device, to_device, to_host
from ..filter_predictor import FilterPredictor
from ..inputs import Collator, Samples, Vocabulary, WordVocabulary
from ..layers import WordInputs
from ..network import ClassifierNetwork
from ._base import Model


@dataclass(eq=False, repr=False)
class ClassifierModel(Model[Vocabulary, ClassifierConfig, ClassifierNetwork]):
    """A fitted `ClassifierNetwork`.

    With filters, a CPU predicts through a `FilterPredictor`, which caches the terms of training's
    `frequent_words`.
    """

    frequent_words: Strings | None = None

    def _is_consistent(self) -> bool:
        words = self.frequent_words
        is_valid = words is None or (
            FilterPredictor.supports(self.config)
            and words.are_text()
            and 0 < len(words) == len(words.distinct()[0])
        )
        return is_valid and super()._is_consistent()

    def with_frequent_words(self, sentences: Sentences) -> Self:
        """With as many of these sentences' words as the cache holds."""
        if not FilterPredictor.supports(self.config):
            return self
        words, word_ids = sentences.column(WORD).distinct()
        limit = FilterPredictor.n_cached_words(self.config)
        order = np.argsort(-np.bincount(word_ids), kind="stable")
        return replace(self, frequent_words=words.take(order[:limit]))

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

    def map[Block, Result](
        self,
        function: Callable[[Block], Result],
        blocks: list[Block],
        device: str,
        n_threads: int | None,
        *options: Any,
    ) -> list[Result]:
        """Run blocks of prediction, with torch's settings only where torch runs."""
        if self._predictor_on(device) is None or self._has_spelling:
            return super().map(function, blocks, device, n_threads, *options)
        with Workers(n_threads) as workers:
            return workers.map(function, blocks)

    def infer(
        self, sentences: Sentences, expansion: sparse.csr_array, device: str
    ) -> tuple[Array, Array]:
        """The texts' scores and their vectors, on the host."""
        if (predictor := self._predictor_on(device)) is not None:
            return predictor.infer(sentences, expansion)
        network = self.network(device)
        samples = Samples.of(self.vocabulary, sentences, expansion)
        with torch.inference_mode():
            scores, vectors = network.infer(samples)
            return to_host(scores), to_host(vectors)

    def _predictor_on(self, device: str) -> FilterPredictor | None:
        name, known = str(device), self._predicting_devices
        if name not in known:
            is_supported = FilterPredictor.supports(self.config)
            if not (is_supported and on_host(resolve_device(name))):
                return None
            known.add(name)
        return self._predictor

    @cached_property
    def _predicting_devices(self) -> set[str]:
        """Those found to mean the host. Asking torch again would add a fifth to one text's time."""
        return set()

    @cached_property
    def _predictor(self) -> FilterPredictor:
        vocabulary, config, speller = self.vocabulary, self.config, None
        assert isinstance(vocabulary, WordVocabulary)
        if self._has_spelling:
            speller = partial(_spell, self.network("cpu"))
        words = self.frequent_words
        return FilterPredictor(vocabulary, config, self.weights, words, speller)

    @property
    def _has_spelling(self) -> bool:
        return getattr(self.config.inputs, "char_encoder", None) is not None


@torch.inference_mode()
def _spell(network: ClassifierNetwork, words: Strings) -> Array:
    """Each word's vector from the network's character encoder."""
    vocabulary, inputs = network.vocabulary, network.inputs
    assert isinstance(vocabulary, WordVocabulary) and isinstance(inputs, WordInputs)
    encoded = vocabulary.encode(Sentences(words, np.arange(len(words) + 1)))
    spellings = Collator(vocabulary, network.config, "cpu").words(encoded).spellings
    return to_host(inputs.spelling(to_device(spellings, network.device)))
