"""What stands in for a classifier whose graph caches the filters' terms of frequent words.

The graph lays the terms of a batch's distinct words in one table: first those that it copies from
its cache, and then those of the fresh words, which it computes. A word has a row for each tap.
`CachedFilters` is the other side of this.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._data import WORD, HashIndex, Sentences, Strings
from .._neural.config import ClassifierConfig, FiltersConfig
from .._neural.filter_predictor import FilterPredictor
from .._neural.inputs import (
    Bags,
    Batch,
    Collator,
    FilterWindows,
    WordBatch,
    WordVocabulary,
    collate_rows,
    graph_inputs,
)
from .._utils import Array, kernel, take_runs
from ._runtime import OnnxClassifier, group_by_length

#: The padding that costs about as much as another call.
_MAX_PADDING = 256
#: For the parts of a batch that this graph does not take.
_UNUSED: Any = None


@dataclass(eq=False, repr=False)
class OnnxFilterClassifier(OnnxClassifier):
    """Its graph's cache has the terms of `frequent_words` in their order, and then zeros."""

    vocabulary: WordVocabulary
    config: ClassifierConfig
    frequent_words: Strings

    def attach(self, session: Any) -> None:
        words = self.frequent_words
        if not (FilterPredictor.supports(self.config) and words and words.are_text()):
            raise ValueError("its frequent words do not fit its network")
        super().attach(session)

    def _largest_ids(self) -> dict[str, int]:
        return super()._largest_ids() | {"token_kinds": len(self.frequent_words)}

    def collate(
        self, sentences: Sentences, expansion: sparse.csr_array | None
    ) -> Batch[Array]:
        """An example of a batch. All its tokens follow as spare words, so that it has several."""
        tokens = sentences.column(WORD)
        cached, rows, fresh = self._find_rows(tokens.hashes()[0], sentences.offsets)
        words = tokens.take(np.append(fresh, np.arange(len(tokens))))
        features = collate_rows(expansion) if self.config.expansion else None
        windows = FilterWindows(cached, None, [rows])
        return Batch(self.collate_words(words), windows, expansion=features)

    def collate_words(self, words: Strings) -> WordBatch[Array]:
        """What the graph embeds these words from. A bag has a column for each template."""
        vocabulary, vectors, spellings = self.vocabulary, None, None
        if vocabulary.vectors is not None or getattr(
            self.config.inputs, "char_encoder", None
        ):
            encoded = vocabulary.encode(Sentences(words, np.arange(len(words) + 1)))
            _, vectors, spellings, _ = Collator(vocabulary, self.config, "onnx").words(
                encoded
            )
        ids, first, first_id = vocabulary.attributes(words), 0, 0
        bags: dict[str, Any] = {}
        for name, bag in vocabulary.bags.items():
            stop = first + len(bag.vectorizer.templates)
            rows = np.subtract(ids[:, first:stop], first_id - 1, dtype=np.int64)
            bags[name] = Bags(np.maximum(rows, 0), None, _UNUSED)
            first, first_id = stop, first_id + len(bag)
        return WordBatch(bags, vectors, spellings, _UNUSED)

    def infer(
        self, sentences: Sentences, expansion: sparse.csr_array, device: str
    ) -> tuple[Array, Array]:
        if len(sentences) > 1:
            return super().infer(sentences, expansion, device)
        tokens = sentences.column(WORD)  # one text needs no sorting
        scores, vectors = self._run_texts(tokens, sentences.offsets, expansion)
        return scores, vectors

    def _run_by_length(
        self, sentences: Sentences, expansion: sparse.csr_array | None
    ) -> Iterator[tuple[Array, list[Array]]]:
        tokens, lengths = sentences.column(WORD), np.diff(sentences.offsets)
        for chosen in group_by_length(lengths, _MAX_PADDING):
            positions, offsets = take_runs(sentences.offsets, chosen)
            yield (
                chosen,
                self._run_texts(tokens.take(positions), offsets, expansion, chosen),
            )

    def _run_texts(
        self,
        tokens: Strings,
        offsets: Array,
        expansion: sparse.csr_array | None,
        chosen: Array | None = None,
    ) -> list[Array]:
        """The outputs for these texts, which have the `chosen` rows of the expansion."""
        cached, rows, fresh = self._find_rows(tokens.hashes()[0], offsets)
        inputs = (
            self._word_inputs(tokens.take(fresh)) if len(fresh) else self._spare_word
        )
        inputs = inputs | {"token_kinds": cached, "filter0_rows": rows}
        if self.config.expansion:
            rest = Batch(_UNUSED, None, expansion=collate_rows(expansion, chosen))
            inputs |= graph_inputs(rest)
        return self._run(inputs)

    def _word_inputs(self, words: Strings) -> dict[str, Array]:
        return graph_inputs(Batch(self.collate_words(words), None))

    @cached_property
    def _spare_word(self) -> dict[str, Array]:
        """The inputs for a batch without fresh words."""
        return self._word_inputs(Strings.pack(["a"]))

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex.of(self.frequent_words.hashes()[0])

    @cached_property
    def _shifts(self) -> Array:
        """Each tap's place in its window, from the centre."""
        assert isinstance(self.config.encoder, FiltersConfig)
        sizes = self.config.encoder.kernel_sizes
        return np.concatenate([np.arange(size) - size // 2 for size in sizes])

    def _find_rows(self, hashes: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """The cache's entries to copy, each window's rows of the table, and the fresh tokens."""
        ids, fresh = self._index.find_with_missing(hashes)
        cached = np.empty(len(ids) + 1, np.int64)
        slots = np.zeros(self._index.size, np.int32)
        n_cached, length = _number_words(ids, offsets, slots, cached)
        rows = np.empty((len(offsets) - 1, len(self._shifts), length), np.int64)
        _fill_rows(ids, offsets, self._shifts, rows)
        return cached[:n_cached], rows, fresh


@kernel
def _number_words(
    ids: Array, offsets: Array, slots: Array, cached: Array
) -> tuple[int, int]:
    """Change each token's id to its word's place in the table, and list the `cached` words.

    The first of those is the cache's last entry, of zeros. Returns their number, and the length of
    the longest text.
    """
    cached[0] = -1
    n_cached, length = 1, 0
    for t in range(len(ids)):
        word = ids[t]
        if word >= 0:
            if slots[word] == 0:
                slots[word] = n_cached
                cached[n_cached] = word
                n_cached += 1
            ids[t] = slots[word]
    place = n_cached
    for t in range(len(ids)):
        if ids[t] < 0:
            ids[t], place = place, place + 1
    for text in range(len(offsets) - 1):
        length = max(length, offsets[text + 1] - offsets[text])
    return n_cached, length


@kernel
def _fill_rows(ids: Array, offsets: Array, shifts: Array, rows: Array) -> None:
    """A text is padded with its last window, which leaves each maximum as it is."""
    n_texts, n_taps, length = rows.shape
    for text in range(n_texts):
        first, stop = offsets[text], offsets[text + 1]
        for tap in range(n_taps):
            for place in range(length):
                t = min(first + place, stop - 1) + shifts[tap]
                word = ids[t] if first <= t < stop else 0
                rows[text, tap, place] = word * n_taps + tap
