"""Input layers: a vector for each token, from its word, spelling and columns."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .._features import SparseRows
from .._inputs import Bag, Windowing, WordReader, Words
from .._utils import Array
from ._device import to_device
from ._dropout import Dropout
from ._placed import PlacedRows, take
from ._pooling import Runs
from ._recurrent import Recurrent
from ._windows import run_in_windows

#: The root mean square of learned vectors at the start.
_INITIAL_SIZE = 0.1


class BagEmbedding(nn.Module):
    """The sum of a token's attributes' vectors. Row 0 is for unknown ones.

    In training, an attribute seen n times is taken for unknown with the probability
    ``dropout / sqrt(n)``, so that the model learns to do without rare words.
    """

    def __init__(
        self, bag: Bag, width: int, dropout: float, size: float = _INITIAL_SIZE
    ) -> None:
        super().__init__()
        self.width = width
        weights = size * torch.randn(len(bag) + 1, width)
        weights[0] = 0
        self.table = nn.EmbeddingBag.from_pretrained(
            weights, freeze=False, mode="sum", sparse=True, include_last_offset=True
        )
        rates = np.append(0, dropout / np.sqrt(np.maximum(bag.counts, 1)))
        self.drop_rates: Tensor
        self.register_buffer(
            "drop_rates", torch.tensor(rates).float(), persistent=False
        )

    def place(self, rows: SparseRows) -> PlacedRows:
        """A reader's rows, as `forward` takes them."""
        values = rows.values * (rows.ids >= 0) if len(rows.values) else None
        return PlacedRows.of(rows.starts, rows.ids + 1, values, self.drop_rates)

    def forward(self, rows: PlacedRows, tokens: Array) -> Tensor:
        starts, ids, values = rows.take(tokens)
        if self.training:
            rates = self.drop_rates.index_select(0, ids)
            kept = torch.rand_like(rates) >= rates
            ids, values = ids * kept, None if values is None else values * kept
        return self.table(ids, to_device(starts, ids), values)


class PlacedWords(NamedTuple):
    """`Words`, with what the layers look up on their device."""

    host: Words
    bags: dict[str, PlacedRows]
    #: For each distinct word.
    vector_rows: Tensor
    characters: Tensor


class Spelling(nn.Module):
    """A convolution or a BiLSTM over a word's characters, then the maximum of each feature."""

    def __init__(
        self,
        n_characters: int,
        kind: str,
        char_dim: int,
        width: int,
        span: int,
        window: Windowing,
    ) -> None:
        super().__init__()
        self._span, self._window = span if kind == "cnn" else None, window
        self.table = nn.Embedding(n_characters + 1, char_dim, padding_idx=0)
        self.convolves = kind == "cnn"
        self.width = width if self.convolves else width + width % 2
        self.encoder = (
            nn.Linear(span * char_dim, width)
            if self.convolves
            else Recurrent(char_dim, "lstm", self.width // 2, 1, True, 0.0)
        )

    def forward(self, words: PlacedWords, kinds: Array) -> Tensor:
        places, lengths = words.host.spell(kinds, self._span)
        embedded = self.table(take(words.characters, places))
        if self.convolves:
            features = self.encoder(embedded.flatten(1))
        else:
            features = run_in_windows(self.encoder, embedded, lengths, self._window)
        return Runs(lengths).pool(features, "max").tanh()


class WordInputs(nn.Module):
    """Everything known of a token, side by side.

    With pretrained vectors, the learned word vector is a correction to them that starts
    at zero. A word that training never saw then keeps its pretrained one.
    """

    def __init__(
        self,
        reader: WordReader,
        widths: dict[str, int],
        char_encoder: str | None,
        char_dim: int,
        char_features: int,
        layer_norm: bool,
        word_dropout: float,
        input_dropout: float,
        char_span: int,
        char_window: int,
        overlap: float,
        vector_scale: float,
    ) -> None:
        super().__init__()
        self._vector_scale = vector_scale
        self.pretrained: Tensor | None
        matrix = None if reader.vectors is None else torch.tensor(reader.vectors.matrix)
        self.register_buffer("pretrained", matrix, persistent=False)
        self.bags = nn.ModuleDict()
        self.width = 0 if matrix is None else matrix.shape[1]
        for name, bag in reader.bags.items():
            if name == "word" and matrix is not None:
                self.bags[name] = BagEmbedding(
                    bag, matrix.shape[1], word_dropout, size=0.0
                )
            else:
                self.bags[name] = BagEmbedding(bag, widths[name], word_dropout)
                self.width += widths[name]
        self.spelling = None
        if char_encoder is not None:
            self.spelling = Spelling(
                len(reader.alphabet),
                char_encoder,
                char_dim,
                char_features,
                char_span,
                Windowing(char_window, overlap),
            )
            self.width += self.spelling.width
        self.norm = nn.LayerNorm(self.width) if layer_norm else nn.Identity()
        self.dropout = Dropout(input_dropout)
        self._loss_rate = word_dropout / 5

    def _lose_rows(self, x: Tensor) -> Tensor:
        """In training, zero some rows, so that the model also learns from the context."""
        if not self.training:
            return x
        return x * (torch.rand(len(x), 1, device=x.device) >= self._loss_rate)

    def place(self, words: Words) -> PlacedWords:
        """A reader's output, as `forward` takes it."""
        layers: Any = self.bags
        bags = {name: layers[name].place(rows) for name, rows in words.bags.items()}
        like, rows = next(self.buffers()), words.vector_rows
        if self.pretrained is not None:
            rows = rows % len(self.pretrained)
        return PlacedWords(
            words, bags, to_device(rows, like), to_device(words.characters, like)
        )

    def forward(self, words: PlacedWords, tokens: Array, lengths: Array) -> Tensor:
        parts = {name: bag(words.bags[name], tokens) for name, bag in self.bags.items()}
        kinds, vectors = words.host.kinds[tokens], None
        if self.pretrained is not None:
            vectors = self.pretrained.index_select(0, take(words.vector_rows, kinds))
            vectors = self._lose_rows(vectors.float())
        if self.spelling is not None:  # once for each distinct word
            kinds, inverse = np.unique(kinds, return_inverse=True)
            parts["spelling"] = self._lose_rows(
                take(self.spelling(words, kinds), inverse)
            )
        x = self.join(parts, vectors)
        if not self.training:
            return x
        # One mask for a sentence.
        kept = self.dropout(x.new_ones(len(lengths), self.width))
        return x * Runs(lengths).spread(kept)

    def join(self, parts: dict[str, Tensor], vectors: Tensor | None) -> Tensor:
        """The learned parts and the pretrained vectors, as one normalised row for each token."""
        if vectors is not None:
            parts = parts | {
                "word": parts.get("word", 0) + self._vector_scale * vectors
            }
        return self.norm(torch.cat([parts[name] for name in sorted(parts)], dim=1))
