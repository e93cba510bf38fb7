"""A fitted tagging network, and prediction with it."""

import re
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ..._chain import Chain, pad
from ..._data import WORD, Sentences
from ..._utils import Array
from ..config import (
    TaggerConfig,
)
from ..device import (
    on_host,
    resolve_device,
    to_device,
    to_host,
)
from ..inputs import (
    Samples,
    Vocabulary,
    WordVocabulary,
)
from ..kernels import best_paths
from ..network import TaggerNetwork
from ._base import Model

_NEIGHBOUR = re.compile(r"\[(?!0\])")


@dataclass(eq=False, repr=False)
class TaggerModel(Model[Vocabulary, TaggerConfig, TaggerNetwork]):
    """A fitted `TaggerNetwork`."""

    @property
    def transitions(self) -> Array:
        """The score of each transition, legal or not."""
        return self.weights["head.transitions"]

    def build(self) -> TaggerNetwork:
        return TaggerNetwork(self.config, self.vocabulary, len(self.transitions))

    def in_states(self, mixtures: Array, rules: Chain) -> Self:
        """The model of other states, each a mixture of those that have these `rules`."""
        model = self.with_outputs(mixtures)
        model.weights["head.transitions"] = rules.mix(self.transitions, mixtures)
        return model

    def _reads_words_alone(self, sentences: Sentences) -> bool:
        """Whether equal words have equal inputs, which are worth computing once."""
        return (
            len(sentences) > 1
            and sentences.are_strings
            and isinstance(self.vocabulary, WordVocabulary)
            and not any(
                {*bag.vectorizer.required} - {WORD} or _NEIGHBOUR.search(template)
                for bag in self.vocabulary.bags.values()
                for template in bag.vectorizer.templates
            )
        )

    @torch.inference_mode()
    def _emissions(self, sentences: Sentences, device: str) -> Tensor:
        network, by_word = self.network(device), self._reads_words_alone(sentences)
        samples = Samples.of(self.vocabulary, sentences, by_word=by_word)
        if not sentences.n_tokens:
            return network.head.transitions[:0].clone()
        return network.infer(samples)

    def emissions(self, sentences: Sentences, device: str) -> Array:
        """On the host, padded for the chain core."""
        return pad(to_host(self._emissions(sentences, device)))

    def decodes_on(self, device: str) -> bool:
        """Whether `decode` would save copying the emissions to the host."""
        return not on_host(resolve_device(device))

    @torch.inference_mode()
    def decode(
        self,
        sentences: Sentences,
        chain: Chain,
        weight: float,
        rest: Array,
        device: str,
    ) -> Array:
        """The best paths, for `weight` times the network's emissions plus the `rest`."""
        own = self._emissions(sentences, device)
        total = to_device(rest, own.device)[:, : chain.n_states].add(own, alpha=weight)
        return best_paths(chain, total, sentences.offsets)
