"""The networks: inputs, an encoder and a head, built from a config and a vocabulary."""

from typing import Any

import torch
from torch import Tensor, nn

from .._utils import Array
from .config import (
    BertInputsConfig,
    ClassifierConfig,
    LanguageConfig,
    NetworkConfig,
    Seq2SeqConfig,
    TaggerConfig,
    WordInputsConfig,
)
from .device import backend_of, device_turn, to_device
from .inputs import (
    Batch,
    BertVocabulary,
    Collator,
    FilterWindows,
    Samples,
    SourceBatch,
    UnitVocabulary,
    Vocabulary,
    WordVocabulary,
)
from .kernels import needs_round_rows
from .layers import (
    BertInputs,
    ChainHead,
    Decoder,
    Expansion,
    Filters,
    Head,
    Memory,
    Pooling,
    Recurrent,
    WordInputs,
    build_encoder,
    padding_biases,
    pool,
    run_encoder,
    sinusoids,
    take,
)


class Network(nn.Module):
    """The inputs and the encoder of a tagger or a classifier."""

    head: Head

    def __init__(self, config: NetworkConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config, self.vocabulary = config, vocabulary
        self.inputs: WordInputs | BertInputs
        match config.inputs, vocabulary:
            case WordInputsConfig() as inputs, WordVocabulary() as words:
                self.inputs = WordInputs(inputs, words)
            case BertInputsConfig() as inputs, BertVocabulary() as pieces:
                self.inputs = BertInputs(inputs, pieces)
            case _:
                raise ValueError("a network's inputs do not fit its vocabulary")
        self.encoder, self.width = None, self.inputs.width
        if config.encoder is not None:
            self.encoder = build_encoder(config.encoder, self.width)
            self.width = self.encoder.width

    @property
    def device(self) -> torch.device:
        return self.head.output.bias.device

    def collate(self, samples: Samples, chosen: Array | None = None) -> Batch[Tensor]:
        """These samples, or by default all, as ``forward`` takes them."""
        device = self.device
        rounds_rows = self.training and needs_round_rows()
        collator = Collator(
            self.vocabulary, self.config, backend_of(device), rounds_rows
        )
        return to_device(collator(samples, chosen), device)

    def infer(self, samples: Samples) -> Any:
        """The output for all these samples."""
        batch = self.collate(samples)
        with device_turn(self.device):
            return self(batch)

    def encode(self, batch: Batch[Tensor]) -> Tensor:
        """A vector for each position or, from filters, for each text."""
        x = self.inputs(batch.inputs)
        if self.encoder is None or batch.windows is None:
            return x
        if isinstance(batch.windows, FilterWindows):
            return self.encoder(x, batch.windows, batch.texts)
        return run_encoder(self.encoder, x, batch.windows)


class TaggerNetwork(Network):
    """Gives each token's emissions. Its head also holds the transitions."""

    head: ChainHead

    def __init__(
        self, config: TaggerConfig, vocabulary: Vocabulary, n_states: int
    ) -> None:
        super().__init__(config, vocabulary)
        self.head = ChainHead(config.head, self.width, n_states)

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        return self.head(self.encode(batch))


class ClassifierNetwork(Network):
    """Gives each text's scores, and the vector from which the head computed them."""

    def __init__(
        self, config: ClassifierConfig, vocabulary: Vocabulary, n_classes: int
    ) -> None:
        super().__init__(config, vocabulary)
        self.pooling = Pooling(config, self.width)
        if config.expansion is not None:
            self.expansion = Expansion(config.expansion, self.width)
            self.width += config.expansion.width
        self.head = Head(config.head, self.width, n_classes)

    def forward(self, batch: Batch[Tensor]) -> tuple[Tensor, Tensor]:
        x = self.encode(batch)
        if not isinstance(self.encoder, Filters):
            x = self.pooling(x, batch.texts, batch.ends)
        if batch.expansion is not None:
            x = self.expansion(x, batch.expansion)
        return self.head(x), x


class LanguageNetwork(Decoder):
    """A decoder that reads only its own text."""

    def __init__(self, config: LanguageConfig, vocabulary: UnitVocabulary) -> None:
        super().__init__(config, len(vocabulary), stride=config.stride)
        self.is_recurrent = isinstance(self.encoder, Recurrent)


class Seq2SeqNetwork(nn.Module):
    """An encoder, and a decoder that gets its pooled states and may attend to them all."""

    def __init__(self, config: Seq2SeqConfig, vocabulary: UnitVocabulary) -> None:
        super().__init__()
        self.config, decoder, n_units = config, config.decoder, len(vocabulary)
        width = decoder.encoder.hidden_size
        self.table = nn.Embedding(n_units, decoder.embedding_dim)
        self.encoder = build_encoder(config.encoder, decoder.embedding_dim)
        self.bridge, self.summary = (
            nn.Sequential(nn.Linear(self.encoder.width, width), nn.LayerNorm(width))
            for _ in range(2)
        )
        self.decoder = Decoder(
            decoder, n_units, summary_width=width, n_heads=decoder.n_heads
        )
        self.bridge.requires_grad_(config.attends)

    def forward(self, batch: SourceBatch[Tensor]) -> tuple[Tensor, Memory]:
        """What the decoder gets of the sources: a summary of each, and all their states."""
        x = self.table(batch.ids) + sinusoids(batch.places, self.table.embedding_dim)
        if isinstance(batch.windows, FilterWindows):
            assert isinstance(self.encoder, Filters)
            responses = self.encoder.convolve(x, *batch.windows.neighbours)
            x = self.encoder.activate([responses])
        else:
            x = run_encoder(self.encoder, x, batch.windows)
        states = take(self.bridge(x), batch.padded)
        memory = Memory(states, padding_biases(states, batch.texts.sizes))
        return self.summary(pool(x, batch.texts, "max")), memory
