"""Embedding layers: a vector for each token, from its word, spelling and columns."""

import numpy as np
import torch
from torch import Tensor, nn

from ..config import ExpansionConfig, WordInputsConfig
from ..inputs import AttributeVocabulary, Bags, Spellings, WordBatch, WordVocabulary
from ..kernels import LayerNorm, Linear, max_over_spans, packs_weights
from ._dropout import Dropout
from ._encoders import Encoder, run_encoder
from ._pooling import pool, softmax, take
from ._recurrent import bilstm
from ._symbolic import is_symbolic


class BagEmbedding(nn.Module):
    """The sum of a token's attributes' vectors. Row 0 is for unknown ones.

    In training, an attribute seen n times is taken for unknown with the probability
    ``dropout / sqrt(n)``, so that the model learns to do without rare words.
    """

    def __init__(
        self, bag: AttributeVocabulary, width: int, dropout: float, std: float = 0.1
    ) -> None:
        super().__init__()
        weights = std * torch.randn(len(bag) + 1, width)
        weights[0] = 0
        self.table = nn.EmbeddingBag.from_pretrained(
            weights, freeze=False, mode="sum", sparse=True, include_last_offset=True
        )
        rates = torch.tensor(np.append(0, dropout / np.sqrt(np.maximum(bag.counts, 1))))
        self.drop_rates: Tensor
        self.register_buffer("drop_rates", rates.float(), persistent=False)

    def forward(self, bags: Bags[Tensor]) -> Tensor:
        ids, values, runs = bags
        if is_symbolic(ids):  # an embedding bag would be exported as a loop
            return pool(take(self.table.weight, ids), runs, "sum", values)
        if self.training:
            rates = take(self.drop_rates, ids)
            kept = torch.rand_like(rates) >= rates
            ids, values = ids * kept, None if values is None else values * kept
        return self.table(ids, runs.offsets, values)


class Spelling(nn.Module):
    """A convolution or a BiLSTM over a word's characters, then the maximum of each feature."""

    def __init__(self, config: WordInputsConfig, n_characters: int) -> None:
        super().__init__()
        size, self.width = config.char_dim, config.char_features
        self.table = nn.Embedding(n_characters + 1, size, padding_idx=0)
        self.encoder: Encoder | nn.Linear
        if config.char_encoder == "cnn":
            self.encoder = Linear(config.char_span * size, self.width)
        else:
            self.encoder = bilstm(size, self.width)
            self.width = self.encoder.width

    def forward(self, words: Spellings[Tensor]) -> Tensor:
        """A vector for each token, computed once for each distinct word."""
        if isinstance(self.encoder, Linear) and packs_weights(words.characters):
            spellings = words.characters, words.runs.offsets
            x = max_over_spans(self.table, self.encoder, *spellings)
            return take(x.tanh(), words.word_ids)
        x = self.table(words.characters)
        if isinstance(self.encoder, Encoder) and words.windows:
            x = run_encoder(self.encoder, x, words.windows)
        else:
            x = self.encoder(x.flatten(1))
        return take(pool(x, words.runs, "max").tanh(), words.word_ids)


class WordInputs(nn.Module):
    """Everything known of a token, side by side.

    With pretrained vectors, the learned word vector is a correction to them that starts
    at zero. A word that training never saw then keeps its pretrained one.
    """

    def __init__(self, config: WordInputsConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        self.config, vectors, dropout = config, vocabulary.vectors, config.word_dropout
        self.width = 0 if vectors is None else vectors.matrix.shape[1]
        self.bags = nn.ModuleDict()
        for name, bag in vocabulary.bags.items():
            if name == "word" and vectors is not None:
                width = vectors.matrix.shape[1]
                self.bags[name] = BagEmbedding(bag, width, dropout, std=0.0)
            else:
                self.bags[name] = BagEmbedding(bag, config.widths[name], dropout)
                self.width += config.widths[name]
        if config.char_encoder is not None:
            self.spelling = Spelling(config, len(vocabulary.alphabet))
            self.width += self.spelling.width
        self.norm = LayerNorm(self.width) if config.layer_norm else nn.Identity()
        self.dropout = Dropout(config.input_dropout)

    def _drop_rows(self, x: Tensor) -> Tensor:
        """In training, zero some rows, so that the model also learns from the context."""
        if not self.training:
            return x
        rate = self.config.word_dropout / 5
        return x * (torch.rand(len(x), 1, device=x.device) >= rate)

    def forward(self, batch: WordBatch[Tensor]) -> Tensor:
        parts = {name: bag(batch.bags[name]) for name, bag in self.bags.items()}
        if batch.vectors is not None:
            vectors = self.config.vector_scale * self._drop_rows(batch.vectors.float())
            parts["word"] = parts.get("word", 0) + vectors
        if batch.spellings is not None:
            parts["spelling"] = self._drop_rows(self.spelling(batch.spellings))
        x = self.norm(torch.cat([parts[name] for name in sorted(parts)], dim=1))
        if not self.training:
            return x
        masks = self.dropout(x.new_ones(len(batch.sentences.sizes), self.width))
        return x * take(masks, batch.sentences.owners)


class Expansion(nn.Module):
    """Appends to a text's vector its outside features: the sum of their vectors times their values.

    With attention, the text's own vector decides which of them count for more.
    """

    def __init__(self, config: ExpansionConfig, text_width: int) -> None:
        super().__init__()
        self.width = config.width
        weights = 0.3 * torch.randn(config.n_features, self.width)
        self.table = nn.Embedding.from_pretrained(weights, freeze=False, sparse=True)
        attends = config.mode == "attention"
        self.query = nn.Linear(text_width, self.width) if attends else None

    def forward(self, texts: Tensor, features: Bags[Tensor]) -> Tensor:
        ids, values, runs = features
        vectors = self.table(ids)
        if self.query is not None and values is not None:
            scores = (take(self.query(texts), runs.owners) * vectors).sum(dim=1)
            values = values * softmax(scores / self.width**0.5, runs, "mean")
        return torch.cat([texts, pool(vectors, runs, "sum", values)], dim=1)
