"""The network of a text classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from .._data import WORD, HashIndex, Sentences, Strings
from .._inputs import BertReader, Windowing, read_distinct
from .._utils import Array, take_runs
from ._bert import PieceEncoder
from ._device import on_host, to_device, to_host
from ._embeddings import WordInputs
from ._encoders import build_encoder
from ._filters import Filters
from ._heads import Head
from ._model import Model
from ._placed import PlacedRows
from ._pooling import Pooling, Runs
from ._windows import run_on_words

#: The most numbers to keep for the common words: 64 MB.
_STORED_TERMS = 2**24


class Texts(NamedTuple):
    """Texts as the network reads them. None may be empty.

    A token's input depends on its word alone, so the reader sees each distinct word
    once, as a sentence of its own. Token t is word ``kinds[t]``.
    """

    words: Any
    kinds: Array
    offsets: Array
    expansion: Any

    @classmethod
    def read(
        cls, reader: Any, sentences: Sentences, expansion: sparse.csr_array
    ) -> "Texts":
        """Look everything up."""
        return cls(*read_distinct(reader, sentences), sentences.offsets, expansion)


class Expansion(nn.Module):
    """A text's outside features, as the sum of their vectors times their values.

    With attention, the text's own vector decides which of them count for more.
    """

    def __init__(self, text_width: int, n_features: int, width: int, mode: str) -> None:
        super().__init__()
        self.width = width
        weights = 0.3 * torch.randn(n_features, width)
        self.table = nn.Embedding.from_pretrained(weights, freeze=False, sparse=True)
        self.query = nn.Linear(text_width, width) if mode == "attention" else None

    def forward(self, text: Tensor, ids: Tensor, values: Tensor, texts: Runs) -> Tensor:
        vectors = self.table(ids)
        if self.query is not None:
            scores = (texts.spread(self.query(text)) * vectors).sum(
                dim=1
            ) / self.width**0.5
            values = values * texts.softmax(scores, "mean")
        return texts.pool(vectors, "sum", values)


class ClassifierNetwork(nn.Module):
    """Inputs, an encoder, pooling, the expansion and a head, each built from `design`."""

    def __init__(self, reader: Any, design: dict[str, Any], n_classes: int) -> None:
        super().__init__()
        self.window = Windowing.of(design)
        self.inputs: Any
        self.encoder: Any = None
        if isinstance(reader, BertReader):
            self.inputs = PieceEncoder(reader, **design["inputs"])
        else:
            self.inputs = WordInputs(reader, **design["inputs"])
            self.encoder = build_encoder(self.inputs.width, **design["encoder"])
        width = (self.encoder or self.inputs).width
        n_backward = (
            width // 2
            if design["encoder"] and design["encoder"].get("bidirectional")
            else 0
        )
        self.pooling = Pooling(
            width, design["pooling"], self.window, n_backward, design["pooling_size"]
        )
        self.expansion = design["expansion"] and Expansion(width, **design["expansion"])
        self.width = width + (self.expansion.width if self.expansion else 0)
        self.head = Head(self.width, n_classes, **design["head"])

    def lengths(self, data: Texts) -> Array:
        """How many positions the encoder runs over for each text."""
        if self.encoder is None:  # a whole text is one word of many pieces
            return np.diff(data.words.starts)[data.kinds]
        return np.diff(data.offsets)

    def place(self, data: Texts) -> Texts:
        """The texts on the network's device, as the methods below take them."""
        words = self.inputs.place(data.words)
        return data._replace(words=words, expansion=self.place_features(data.expansion))

    def place_features(self, features: sparse.csr_array) -> PlacedRows | None:
        """The expansion's part of `place`."""
        arrays = features.indptr, features.indices, features.data
        return PlacedRows.of(*arrays, self.head.output.bias) if self.expansion else None

    def embed(self, data: Texts, chosen: Array) -> Tensor:
        """The vectors of the chosen texts."""
        tokens, offsets = take_runs(data.offsets, chosen)
        text = self._encode(data.words, data.kinds[tokens], np.diff(offsets))
        return self.expand(text, data.expansion and data.expansion.take(chosen))

    def expand(self, text: Tensor, features: PlacedRows | None) -> Tensor:
        """Join the texts' vectors and their expansion's."""
        if features is None:
            return text
        starts, ids, values = features
        return torch.cat(
            [text, self.expansion(text, ids, values, Runs(np.diff(starts)))], dim=1
        )

    def _encode(self, words: Any, kinds: Array, lengths: Array) -> Tensor:
        if self.encoder is None:
            states, counts = self.inputs.encode(words, kinds, lengths)
            return self.pooling(states, Runs(counts))
        distinct, kinds = np.unique(kinds, return_inverse=True)
        x = self.inputs(words, distinct, np.ones(len(distinct), int))
        if isinstance(self.encoder, Filters):
            return self.encoder(x, kinds, lengths)
        states = run_on_words(self.encoder, x, kinds, lengths, self.window)
        return self.pooling(states, Runs(lengths))

    def objective(
        self, data: Texts, labels: Array, weights: Array, smoothing: float
    ) -> Callable[[Array], Tensor]:
        """The weighted sum of the cross-entropies of any batch."""
        classes, factors = (
            to_device(array, self.head.output.bias)
            for array in (labels, weights.astype(np.float32))
        )

        def loss(batch: Array) -> Tensor:
            at = to_device(batch, classes)
            losses = nn.functional.cross_entropy(
                self.head(self.embed(data, batch)),
                classes.index_select(0, at),
                reduction="none",
                label_smoothing=smoothing,
            )
            return (losses * factors.index_select(0, at)).sum()

        return loss

    def scores(self, data: Texts, chosen: Array) -> Array:
        """The chosen texts' scores, on the host."""
        with torch.inference_mode():
            return to_host(self.head(self.embed(data, chosen)))


@dataclass(eq=False, repr=False)
class ClassifierModel(Model):
    """A fitted `ClassifierNetwork`.

    With `Filters`, `common` has training's commonest words. A CPU multiplies those once,
    on first use, and from then on only looks their terms up.
    """

    common: Strings | None = None

    def _is_consistent(self) -> bool:
        common = self.common
        return super()._is_consistent() and (
            common is None
            or (
                self._has_terms_by_word()
                and common.are_text()
                and 0 < len(common) == len(common.distinct()[0])
            )
        )

    def _has_terms_by_word(self) -> bool:
        options = self.design["encoder"] or {}
        return options.get("kind") == "filters" and not options.get("positions")

    def note_words(self, sentences: Sentences) -> None:
        """Choose the common words."""
        if self._has_terms_by_word():
            encoder = self.design["encoder"]
            words, kinds = sentences.column(WORD).distinct()
            limit = _STORED_TERMS // (
                sum(encoder["kernel_sizes"]) * encoder["n_filters"]
            )
            self.common = words.take(
                np.argsort(-np.bincount(kinds), kind="stable")[: max(limit, 1)]
            )

    @property
    def n_classes(self) -> int:
        return len(self.weights["head.output.bias"])

    @property
    def width(self) -> int:
        """That of a text's vector."""
        first = "hidden.1" if self.design["head"]["dense_size"] else "output"
        return self.weights[f"head.{first}.weight"].shape[1]

    def _build(self) -> ClassifierNetwork:
        return ClassifierNetwork(self.reader, self.design, self.n_classes)

    @torch.inference_mode()
    def infer(
        self,
        sentences: Sentences,
        expansion: sparse.csr_array,
        device: Any,
        *,
        vectors: bool = False,
    ) -> Array:
        """The texts' scores, or their vectors, on the host."""
        network = self.on(device)
        if (
            self.common is None
            or not on_host(network.head.output.bias)
            or not network.encoder.is_wide
        ):
            data = network.place(Texts.read(self.reader, sentences, expansion))
            text = network.embed(data, np.arange(len(sentences)))
        else:
            table, stored = self._stored
            words, kinds = sentences.column(WORD).distinct()
            rows = table.find(words.hashes()[0])
            new = np.flatnonzero(rows < 0)
            rows[new] = len(self.common) + np.arange(len(new))
            fresh = self._multiply(words.take(new)) if len(new) else stored
            text = network.encoder.recall(
                stored, fresh, rows[kinds], np.diff(sentences.offsets)
            )
            text = network.expand(text, network.place_features(expansion))
        return to_host(text if vectors else network.head(text))

    @cached_property
    def _stored(self) -> tuple[HashIndex, list[Tensor]]:
        assert self.common is not None
        return HashIndex.of(self.common.hashes()[0]), self._multiply(self.common)

    def _multiply(self, words: Strings) -> list[Tensor]:
        network, every = self.on("cpu"), np.arange(len(words))
        data = self.reader.read(Sentences(words, np.arange(len(words) + 1)))
        return network.encoder.multiply(
            network.inputs(network.inputs.place(data), every, np.ones_like(every))
        )
