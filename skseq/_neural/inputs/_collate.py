"""Collation: all the index arithmetic that a batch needs, done before ``forward``."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from ..._data import WORD, Sentences
from ..._features import SparseRows, read_vectors
from ..._utils import Array, offsets_of, ranges, take_runs
from ...base import InputParameters
from ..config import (
    BertInputsConfig,
    ClassifierConfig,
    EncoderConfig,
    FiltersConfig,
    NetworkConfig,
    Seq2SeqConfig,
    WordInputsConfig,
)
from ._batch import (
    Bags,
    Batch,
    FilterWindows,
    FlatWindows,
    PaddedWindows,
    PieceBatch,
    Runs,
    SourceBatch,
    Spellings,
    UnitBatch,
    WindowEnds,
    WordBatch,
)
from ._pieces import BertVocabulary, EncodedPieces
from ._units import Stream
from ._windows import Windowing, Windows, neighbours
from ._words import AttributeVocabulary, EncodedWords, WordVocabulary

type Backend = Literal["cpu", "gpu", "onnx"]
type Vocabulary = WordVocabulary | BertVocabulary

#: Padded positions in one call of an encoder. On a CPU they stay in the cache, CUDA's attention
#: takes at most 65,535 sequences, and a graph has just one call.
_MAX_CELLS = {"cpu": 2048, "gpu": 65_535, "onnx": 2**62}


class Inputs(NamedTuple):
    """The input layer of a new network, with any pretrained weights."""

    vocabulary: Vocabulary
    config: WordInputsConfig | BertInputsConfig
    weights: dict[str, Array]


def new_word_inputs(
    parameters: InputParameters,
    sentences: Sentences,
    word_template: str,
    bags: dict[str, AttributeVocabulary],
    widths: dict[str, int],
) -> Inputs:
    """Word embeddings, beside these other bags of attributes."""
    vectors = None
    if parameters.embeddings is not None:
        words = sentences.column(WORD)
        vectors = read_vectors(parameters.embeddings, parameters.max_vectors, words)
    if vectors is None or not parameters.freeze_embeddings:
        bags = bags | {"word": AttributeVocabulary.empty([word_template])}
    widths = {"word": parameters.embedding_dim} | widths
    config = WordInputsConfig.from_estimator(
        parameters,
        widths={name: int(width) for name, width in widths.items()},
        char_encoder=None if sentences.are_characters() else parameters.char_encoder,
    )
    return Inputs(WordVocabulary(bags, np.empty(0, np.uint32), vectors), config, {})


class Samples(NamedTuple):
    """A data set, looked up once. Sample i has the tokens ``offsets[i]:offsets[i + 1]``."""

    encoded: EncodedWords | EncodedPieces
    offsets: Array
    #: Where a token's input depends on its word alone, `encoded` may have each distinct word once.
    #: These are then the tokens' indices among them.
    word_ids: Array | None = None
    expansion: sparse.csr_array | None = None

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        sentences: Sentences,
        expansion: sparse.csr_array | None = None,
        by_word: bool = False,
    ) -> "Samples":
        """A classifier's texts have an `expansion`, if only of no columns. None may be empty.

        Those are always looked up `by_word`.
        """
        if expansion is None and not by_word:
            return cls(vocabulary.encode(sentences), sentences.offsets)
        words, word_ids = sentences.column(WORD).distinct()
        encoded = vocabulary.encode(Sentences(words, np.arange(len(words) + 1)))
        return cls(encoded, sentences.offsets, word_ids, expansion)

    def lengths(self) -> Array:
        """How many positions the encoder runs over for each of a classifier's texts."""
        if isinstance(self.encoded, EncodedPieces):  # a text is one word of many pieces
            return np.diff(self.encoded.starts)[self.word_ids]
        return np.diff(self.offsets)


def _runs(offsets: Array) -> Runs[Array]:
    sizes = offsets[1:] - offsets[:-1]
    return Runs(offsets, sizes, np.arange(len(sizes)).repeat(sizes))


def _select(offsets: Array, chosen: Array | None) -> tuple[Array | slice, Array]:
    """`take_runs`, where None chooses all."""
    return (slice(None), offsets) if chosen is None else take_runs(offsets, chosen)


def collate_rows(matrix: sparse.csr_array, chosen: Array | None = None) -> Bags[Array]:
    """The chosen rows of a classifier's expansion."""
    cells, offsets = _select(matrix.indptr.astype(np.int64), chosen)
    ids = matrix.indices[cells].astype(np.int64)
    return Bags(ids, matrix.data[cells], _runs(offsets))


@dataclass(frozen=True)
class Collator:
    """Makes the batches of one tagger or classifier, laid out as the backend needs them."""

    vocabulary: Vocabulary
    config: NetworkConfig
    backend: Backend
    #: Whether flat windows are filled up to `round_rows`.
    rounds_rows: bool = False

    def __call__(self, samples: Samples, chosen: Array | None = None) -> Batch[Array]:
        """The batch of these samples, or by default of all. It must hold a token."""
        config, encoded, word_ids = self.config, samples.encoded, samples.word_ids
        tokens, offsets = None, samples.offsets
        if chosen is not None:
            tokens, offsets = take_runs(offsets, chosen)
        if word_ids is not None and tokens is not None:
            word_ids = word_ids[tokens]
        inputs: WordBatch[Array] | PieceBatch[Array]
        if isinstance(encoded, EncodedPieces):
            rows = tokens if word_ids is None else word_ids
            inputs, offsets = self._pieces(encoded, rows, offsets)
        elif word_ids is None:
            inputs = self.words(encoded, tokens, offsets)
        elif tokens is None:
            inputs = self.words(encoded)
        else:
            distinct, word_ids = np.unique(word_ids, return_inverse=True)
            inputs = self.words(encoded, distinct)

        windows = self._windows(offsets, word_ids)
        if not isinstance(config, ClassifierConfig):
            return Batch(inputs, windows)
        ends = expansion = None
        if config.pooling == "last":
            cut = Windows.of(np.diff(offsets), Windowing(config.window, config.overlap))
            ends = WindowEnds(cut.low, cut.high - 1, _runs(offsets_of(cut.counts)))
        if config.expansion:
            expansion = collate_rows(samples.expansion, chosen)
        return Batch(inputs, windows, _runs(offsets), ends, expansion)

    def words(
        self,
        words: EncodedWords,
        tokens: Array | None = None,
        offsets: Array | None = None,
    ) -> WordBatch[Array]:
        """These tokens, or all. Without `offsets`, each is a sentence of its own."""
        assert isinstance(self.vocabulary, WordVocabulary)
        word_ids = words.word_ids if tokens is None else words.word_ids[tokens]
        vectors = None
        if self.vocabulary.vectors is not None:
            rows = words.vector_rows[word_ids]
            vectors = self.vocabulary.vectors.matrix.take(rows, axis=0)
        return WordBatch(
            {name: self._bags(rows, tokens) for name, rows in words.bags.items()},
            vectors,
            self._spellings(words, word_ids),
            _runs(np.arange(len(word_ids) + 1) if offsets is None else offsets),
        )

    def _bags(self, rows: SparseRows, tokens: Array | None) -> Bags[Array]:
        """An id of zero is an unknown attribute."""
        cells, offsets = _select(rows.starts, tokens)
        ids, values = np.add(rows.ids[cells], 1, dtype=np.int64), None
        if len(rows.values):
            values = rows.values[cells] * (ids > 0)
        elif self.backend == "onnx":
            values = np.ones(len(ids), np.float32)
        return Bags(ids, values, _runs(offsets))

    def _spellings(
        self, words: EncodedWords, word_ids: Array
    ) -> Spellings[Array] | None:
        config = self.config.inputs
        if not isinstance(config, WordInputsConfig) or config.char_encoder is None:
            return None
        distinct, word_ids = np.unique(word_ids, return_inverse=True)
        span = config.char_span if config.char_encoder == "cnn" else None
        characters, offsets = words.spell(distinct, span)
        runs, windows = _runs(offsets), None
        if span is None:
            cut = Windows.of(runs.sizes, Windowing(config.char_window, config.overlap))
            windows = cut.padded(_MAX_CELLS[self.backend])
        return Spellings(characters, runs, windows, word_ids)

    def _pieces(
        self, pieces: EncodedPieces, tokens: Array | None, offsets: Array
    ) -> tuple[PieceBatch[Array], Array]:
        """Also returns the samples' offsets among the pieces."""
        vocabulary, config = self.vocabulary, self.config.inputs
        assert isinstance(vocabulary, BertVocabulary)
        assert isinstance(config, BertInputsConfig)
        tokens = np.arange(offsets[-1]) if tokens is None else tokens
        chosen, starts = take_runs(pieces.starts, tokens)
        windowing = Windowing(vocabulary.fit_window(config.window), config.overlap)
        border = len(vocabulary.opening), len(vocabulary.closing)
        cut = Windows.of(np.diff(starts[offsets]), windowing)
        windows = cut.padded(_MAX_CELLS[self.backend], border)
        groups = [
            vocabulary.model_inputs(pieces, chosen[positions], lengths)
            for positions, lengths in windows.groups
        ]
        if pieces.extra is None:
            return PieceBatch(groups, windows.kept, None), starts[offsets]
        # A tagger reads each token's first piece.
        extra = self._bags(pieces.extra, tokens)
        return PieceBatch(groups, windows.kept[starts[:-1]], extra), starts[offsets]

    def _windows(
        self, offsets: Array, word_ids: Array | None
    ) -> PaddedWindows[Array] | list[FlatWindows[Array]] | FilterWindows[Array] | None:
        config, encoder, lengths = self.config, self.config.encoder, np.diff(offsets)
        if isinstance(encoder, FiltersConfig):
            assert word_ids is not None
            return self._filter_windows(encoder, word_ids, lengths)
        if not isinstance(encoder, EncoderConfig):
            return None
        cut = Windows.of(lengths, Windowing(config.window, config.overlap))
        if self.backend == "cpu" and encoder.has_flat_kernel:
            rows = np.arange(offsets[-1]) if word_ids is None else word_ids
            return cut.flat(rows, self.rounds_rows)
        groups, kept, _ = cut.padded(_MAX_CELLS[self.backend])
        if word_ids is not None and self.backend == "onnx":  # a graph gathers just once
            return PaddedWindows([(word_ids[at], sizes) for at, sizes in groups], kept)
        return PaddedWindows(groups, kept, word_ids)

    def _filter_windows(
        self, filters: FiltersConfig, word_ids: Array, lengths: Array
    ) -> FilterWindows[Array]:
        word_ids = rows = word_ids.astype(np.int64)
        places, tables = None, []
        if filters.positions:  # each token is then a word of its own
            places = np.minimum(ranges(0 * lengths, lengths), filters.window - 1)
            rows = np.arange(len(rows))
        n_rows = int(rows.max()) + 1
        if self.backend == "onnx":  # rows of each size's terms, flattened
            tables = [
                neighbours(rows, lengths, size, n_rows) * size + np.arange(size)
                for size in filters.kernel_sizes
            ]
        elif self.backend == "gpu" or not filters.has_flat_kernel:
            size = max(filters.kernel_sizes)
            tables = [neighbours(rows, lengths, size, n_rows)]
        return FilterWindows(word_ids, places, tables)


def _pad_runs(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """The positions of runs as a table, padded with each one's last, and which cells are real."""
    steps, sizes = np.arange(lengths.max()), lengths[:, None]
    return starts[:, None] + np.minimum(steps, sizes - 1), steps < sizes


def collate_units(
    ids: Array, starts: Array, lengths: Array
) -> tuple[UnitBatch[Array], Array]:
    """These runs of a stream's `ids` as targets, and the targets' positions in it."""
    table, is_real = _pad_runs(starts, lengths)
    positions = table[is_real]
    # A text's first unit follows the last text's closing boundary, or the very last's.
    return UnitBatch(ids[table - 1], np.flatnonzero(is_real), ids[positions]), positions


def collate_sources(
    sources: Stream, config: Seq2SeqConfig, backend: Backend
) -> SourceBatch[Array]:
    """All these sources."""
    texts, n_units = _runs(sources.offsets), len(sources.ids)
    windows: PaddedWindows[Array] | FilterWindows[Array]
    if isinstance(config.encoder, FiltersConfig):
        rows, size = np.arange(n_units), max(config.encoder.kernel_sizes)
        table = neighbours(rows, texts.sizes, size, n_units)
        windows = FilterWindows(rows, None, [table])
    else:
        cut = Windows.of(texts.sizes, Windowing(config.window, config.overlap))
        windows = cut.padded(_MAX_CELLS[backend])
    places = ranges(0 * texts.sizes, texts.sizes)
    padded, _ = _pad_runs(sources.offsets[:-1], texts.sizes)
    return SourceBatch(sources.ids, places, windows, texts, padded)
