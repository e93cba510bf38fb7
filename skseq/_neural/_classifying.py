"""The network of a text classifier."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from .._compute import Array, take_runs
from .._data import WORD, Sentences, Strings, Table
from .._inputs import BertReader, read_distinct
from ._bert import PieceEncoder
from ._device import resolve_device, to_device
from ._embeddings import WordInputs
from ._encoders import build_encoder
from ._filters import Filters
from ._heads import Head, to_host
from ._model import Model
from ._pooling import Pooling, Runs
from ._windows import run_in_windows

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
    expansion: sparse.csr_array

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
        self.window = design["window"]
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
        self.pooling = Pooling(width, design["pooling"], self.window, n_backward)
        self.expansion = design["expansion"] and Expansion(width, **design["expansion"])
        self.width = width + (self.expansion.width if self.expansion else 0)
        self.head = Head(self.width, n_classes, **design["head"])

    def lengths(self, data: Texts) -> Array:
        """How many positions the encoder runs over for each text."""
        if self.encoder is None:  # a whole text is one word of many pieces
            return np.diff(data.words.starts)[data.kinds]
        return np.diff(data.offsets)

    def embed(self, data: Texts, chosen: Array) -> Tensor:
        """The vectors of the chosen texts."""
        tokens, offsets = take_runs(data.offsets, chosen)
        text = self._encode(data.words, data.kinds[tokens], np.diff(offsets))
        return self.expand(text, data.expansion[chosen]) if self.expansion else text

    def expand(self, text: Tensor, features: sparse.csr_array) -> Tensor:
        """Join the texts' vectors and their expansion's."""
        ids, values = (
            to_device(features.indices.astype(np.int64), text),
            to_device(features.data, text),
        )
        return torch.cat(
            [text, self.expansion(text, ids, values, Runs(np.diff(features.indptr)))],
            dim=1,
        )

    def _encode(self, words: Any, kinds: Array, lengths: Array) -> Tensor:
        if self.encoder is None:
            states, counts = self.inputs.encode(words, kinds, lengths)
            return self.pooling(states, Runs(counts))
        distinct, kinds = np.unique(kinds, return_inverse=True)
        x = self.inputs(words, distinct, np.ones(len(distinct), int))
        if isinstance(self.encoder, Filters):
            return self.encoder(x, kinds, lengths)
        x = x.index_select(0, to_device(kinds, x))
        return self.pooling(
            run_in_windows(self.encoder, x, lengths, self.window), Runs(lengths)
        )

    def loss(
        self,
        data: Texts,
        chosen: Array,
        labels: Array,
        weights: Array,
        smoothing: float,
    ) -> Tensor:
        """The weighted sum of the chosen texts' cross-entropies."""
        scores = self.head(self.embed(data, chosen))
        losses = nn.functional.cross_entropy(
            scores,
            to_device(labels[chosen], scores),
            reduction="none",
            label_smoothing=smoothing,
        )
        return losses @ to_device(weights[chosen].astype(np.float32), scores)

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

    def note_words(self, sentences: Sentences) -> None:
        """Choose the common words."""
        if (self.design["encoder"] or {}).get("kind") == "filters":
            encoder, (words, kinds) = (
                self.design["encoder"],
                sentences.column(WORD).distinct(),
            )
            limit = _STORED_TERMS // (
                sum(encoder["kernel_sizes"]) * encoder["n_filters"]
            )
            self.common = words.take(
                np.argsort(-np.bincount(kinds), kind="stable")[: max(limit, 1)]
            )

    def on(self, device: torch.device) -> ClassifierNetwork:
        """The network on a device."""
        n_classes = len(self.weights["head.output.bias"])
        return self._on(
            device, lambda: ClassifierNetwork(self.reader, self.design, n_classes)
        )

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
        device = resolve_device(device)
        network = self.on(device)
        if self.common is None or device.type != "cpu" or not network.encoder.is_wide:
            text = network.embed(
                Texts.read(self.reader, sentences, expansion), np.arange(len(sentences))
            )
        else:
            (table, stored), (words, kinds) = (
                self._stored,
                sentences.column(WORD).distinct(),
            )
            rows = table.find(words.hashes()[0])
            new = np.flatnonzero(rows < 0)
            rows[new] = len(self.common) + np.arange(len(new))
            fresh = self._multiply(words.take(new)) if len(new) else stored
            text = network.encoder.recall(
                stored, fresh, rows[kinds], np.diff(sentences.offsets)
            )
            text = network.expand(text, expansion) if network.expansion else text
        return to_host(text if vectors else network.head(text))

    @cached_property
    def _stored(self) -> tuple[Table, list[Tensor]]:
        assert self.common is not None
        return Table.of(self.common.hashes()[0]), self._multiply(self.common)

    def _multiply(self, words: Strings) -> list[Tensor]:
        network, every = self.on(torch.device("cpu")), np.arange(len(words))
        data = self.reader.read(Sentences(words, np.arange(len(words) + 1)))
        return network.encoder.multiply(
            network.inputs(data, every, np.ones_like(every))
        )
