"""A fitted network as arrays and plain values, and prediction with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from .._chain import Chain, pad
from .._data import WORD, HashIndex, Sentences, Strings
from .._features import Vectors
from .._utils import Array, Record, Workers
from ._shapes import weight_shapes
from .config import (
    ClassifierConfig,
    Config,
    FiltersConfig,
    LanguageConfig,
    Seq2SeqConfig,
    TaggerConfig,
)
from .decoding import unit_log_probabilities
from .device import (
    memory_advice,
    on_host,
    resolve_device,
    seeded,
    to_device,
    to_host,
    using_threads,
    without_tf32,
)
from .inputs import (
    BertVocabulary,
    Collator,
    Samples,
    Stream,
    UnitVocabulary,
    Vocabulary,
    WordVocabulary,
    collate_rows,
)
from .kernels import best_paths, max_over_terms, word_terms
from .layers import DecoderState, Filters
from .network import ClassifierNetwork, LanguageNetwork, Seq2SeqNetwork, TaggerNetwork

#: The most numbers to cache for the frequent words: 64 MB.
_MAX_CACHED_TERMS = 2**24


@dataclass(eq=False, repr=False)
class Model[Vocab, Conf: Config, Net: nn.Module](Record):
    """A vocabulary, a config and weights. Before training, it has only pretrained weights."""

    vocabulary: Vocab
    config: Conf
    weights: dict[str, Array]

    def build(self) -> Net:
        """The network, with random weights."""
        raise NotImplementedError

    def _is_consistent(self) -> bool:
        shapes = {name: weight.shape for name, weight in self.weights.items()}
        only_own_layers = not isinstance(self.vocabulary, BertVocabulary)
        expected = weight_shapes(self.build, len(shapes), only_own_layers)
        return shapes == expected

    @property
    def vectors(self) -> Vectors | None:
        """The pretrained word vectors that it keeps."""
        return getattr(self.vocabulary, "vectors", None)

    @cached_property
    def _networks(self) -> dict[torch.device, Net]:
        return {}

    def network(self, device: str) -> Net:
        """The network on a device, built on first use."""
        key = resolve_device(device)
        if key not in self._networks:
            with seeded(0, torch.device("cpu")):
                network = self.build()
            weights = {name: torch.tensor(w) for name, w in self.weights.items()}
            network.load_state_dict(weights)
            self._networks[key] = network.to(key).eval()
        return self._networks[key]

    def map[Block, Result](
        self,
        function: Callable[[Block], Result],
        blocks: list[Block],
        device: str,
        n_threads: int | None,
        batch_size: int,
    ) -> list[Result]:
        """Run blocks of prediction. One on each core beats torch's threads within one."""
        resolved = resolve_device(device)
        in_parallel = len(blocks) > 1 and resolved.type == "cpu"
        with (
            memory_advice(f"Lower batch_size (now {batch_size}), or set device='cpu'."),
            without_tf32(resolved),
            using_threads(1 if in_parallel else n_threads),
            Workers(n_threads if in_parallel else 1) as workers,
        ):
            return workers.map(function, blocks)

    def with_outputs(self, mixtures: Array) -> Self:
        """The model whose outputs are these mixtures of its own: (n_outputs, n_new_outputs)."""
        names = "head.output.weight", "head.output.bias"
        mixed = {name: mixtures.T @ self.weights[name] for name in names}
        return replace(self, weights=self.weights | mixed)

    def with_weights_of(self, network: Net) -> Self:
        """The model of a trained network."""
        weights = {name: w.cpu().numpy() for name, w in network.state_dict().items()}
        return replace(self, weights=weights)

    def initialize(self, network: Net) -> Net:
        """The network, with the weights that this model has copied into it.

        Vocabularies only grow at the end, so an old table is the top of the new one.
        """
        for name, weight in network.state_dict().items():
            if (own := self.weights.get(name)) is not None:
                weight.numpy()[slice(len(own)) if own.ndim else ()] = own
        return network

    @property
    def fingerprint(self) -> object:
        """What tells apart the models that fits start from.

        A pretrained encoder is left out, since an unused part of it may be random.
        """
        weights = {k: w for k, w in self.weights.items() if ".pretrained." not in k}
        return self.vocabulary, repr(self.config), weights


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

    @torch.inference_mode()
    def _emissions(self, sentences: Sentences, device: str) -> Tensor:
        network, samples = self.network(device), Samples.of(self.vocabulary, sentences)
        if not sentences.n_tokens:
            return network.head.transitions[:0].clone()
        return network(network.collate(samples))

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


@dataclass(eq=False, repr=False)
class LanguageNetworkModel(Model[UnitVocabulary, LanguageConfig, LanguageNetwork]):
    """A fitted `LanguageNetwork`."""

    def build(self) -> LanguageNetwork:
        return LanguageNetwork(self.config, self.vocabulary)

    def log_probabilities(self, stream: Stream, device: str, limit: int) -> Array:
        """For each unit. About `limit` of them are in memory at once."""
        return unit_log_probabilities(self.network(device), stream, limit)

    @torch.inference_mode()
    def advance(
        self, ids: Array, state: DecoderState | None, device: str
    ) -> tuple[Array, DecoderState]:
        """The scores of the unit that follows each row of `ids`, and the state to go on from."""
        network, stride = self.network(device), self.config.stride
        if not network.is_recurrent:  # start where scoring would
            ids = ids[:, max((ids.shape[1] - 1) // stride - 1, 0) * stride :]
        x, new_state = network(to_device(ids, network.table.weight.device), state)
        return to_host(network.head(x[:, -1])), new_state


@dataclass(eq=False, repr=False)
class Seq2SeqModel(Model[UnitVocabulary, Seq2SeqConfig, Seq2SeqNetwork]):
    """A fitted `Seq2SeqNetwork`."""

    def build(self) -> Seq2SeqNetwork:
        return Seq2SeqNetwork(self.config, self.vocabulary)
