"""From words to their terms: `WordInputs`, then the filters' products."""

from collections.abc import Callable

import numpy as np

from ..._data import Strings
from ..._utils import Array, kernel, offsets_of, reduction_kernel
from ..config import WordInputsConfig
from ..inputs import WordVocabulary
from ..packed import IDENTITY, PackedLinear

#: Gives each word's vector from the character encoder.
type Speller = Callable[[Strings], Array]

_EPSILON = 1e-5  # that of torch's LayerNorm


def write_output(
    layer: PackedLinear, x: Array, out: Array, activation: int = IDENTITY
) -> None:
    """Write a layer's output. Any columns of `x` after its inputs are ignored."""
    layer.write(out, x, None, activation, 0, len(layer.panels))


class WordTerms:
    """Computes ``matrix @ inputs(word) + bias``.

    Most words that are not cached are unknown, and share one word vector. With `unknown` the input
    that has this vector and zeros elsewhere, and `scale` one over the deviation of the input x::

        matrix @ norm(x) = folded @ unknown * scale + folded @ (x - unknown) * scale + constant

    where `folded` includes the norm's gains and its centring. So the product runs over a row of
    `scale`, then ``(x - unknown) * scale``. That ends with the word vector, which is then zeros
    for an unknown word, and is left out.
    """

    def __init__(
        self,
        vocabulary: WordVocabulary,
        config: WordInputsConfig,
        weights: dict[str, Array],
        matrix: Array,
        bias: Array,
        speller: Speller | None,
    ) -> None:
        self._vocabulary, self._config, self._speller = vocabulary, config, speller
        self._tables = {
            name: weights[f"inputs.bags.{name}.table.weight"]
            for name in vocabulary.bags
        }
        widths = {name: table.shape[1] for name, table in self._tables.items()}
        if vocabulary.vectors is not None:
            widths["word"] = vocabulary.vectors.matrix.shape[1]
        if config.char_encoder is not None:
            widths["spelling"] = matrix.shape[1] - sum(widths.values())
        names = sorted(widths)
        starts = 1 + offsets_of([widths[name] for name in names])
        self._starts = dict(zip(names, starts.tolist(), strict=False))

        unknown = self._unknown = np.zeros(1 + matrix.shape[1], np.float32)
        if (table := self._tables.get("word")) is not None:
            unknown[self._starts["word"] :][: widths["word"]] = table[0]
        if config.layer_norm:
            bias = bias + matrix @ weights["inputs.norm.bias"]
            matrix = matrix * weights["inputs.norm.weight"]
            matrix -= matrix.mean(axis=1, keepdims=True)
        matrix = np.column_stack([matrix @ unknown[1:], matrix]).astype(np.float32)
        self._whole = PackedLinear.of(matrix, bias)
        self._without_word = PackedLinear.of(matrix[:, : self._starts["word"]], bias)

    def write(self, words: Strings, out: Array) -> Array:
        """Put the words' terms in the rows of `out`, and return each word's row."""
        x = self._embed(words)
        inputs, rows = np.empty_like(x), np.empty(len(x), np.int32)
        options = self._unknown, self._config.layer_norm, self._starts["word"]
        n_known = _normalize(x, *options, inputs, rows)
        if n_known:
            write_output(self._whole, inputs[:n_known], out[:n_known])
        if n_known < len(x):
            write_output(self._without_word, inputs[n_known:], out[n_known:])
        return rows

    def _embed(self, words: Strings) -> Array:
        """Each word's input before the norm, after a spare column."""
        vocabulary, starts = self._vocabulary, self._starts
        x = np.zeros((len(words), len(self._unknown)), np.float32)
        if vocabulary.vectors is not None:
            vectors = vocabulary.vectors.matrix[vocabulary.vectors.find(words)]
            scaled = self._config.vector_scale * vectors.astype(np.float32)
            x[:, starts["word"] :][:, : scaled.shape[1]] = scaled
        if self._speller is not None:
            spellings = self._speller(words)
            x[:, starts["spelling"] :][:, : spellings.shape[1]] = spellings
        ids, first_template, first_id = vocabulary.attributes(words), 0, 0
        for name, bag in vocabulary.bags.items():
            stop, table = (
                first_template + len(bag.vectorizer.templates),
                self._tables[name],
            )
            _add_bag(table, ids, first_template, stop, first_id, starts[name], x)
            first_template, first_id = stop, first_id + len(table) - 1
        return x


@kernel
def _add_bag(
    table: Array,
    ids: Array,
    first: int,
    stop: int,
    first_id: int,
    column: int,
    x: Array,
) -> None:
    """Add the vectors of ``ids[:, first:stop]`` from `column` on. Row 0 is for unknown ones."""
    for word in range(len(x)):
        total = x[word, column:]
        for template in range(first, stop):
            row = ids[word, template] - first_id + 1
            vector = table[row if 0 < row < len(table) else 0]
            for j in range(len(vector)):
                total[j] += vector[j]


@reduction_kernel
def _normalize(
    x: Array, unknown: Array, layer_norm: bool, word_start: int, out: Array, rows: Array
) -> int:
    """Write the products' inputs, those of known words first; return how many those are."""
    n_known = 0
    for word in range(len(x)):
        row, scale = x[word], np.float32(1)
        if layer_norm:
            inputs, total, squares = row[1:], 0.0, 0.0
            for i in range(len(inputs)):
                total += inputs[i]
            mean = total / len(inputs)
            for i in range(len(inputs)):
                squares += (inputs[i] - mean) ** 2
            scale = np.float32(1 / np.sqrt(squares / len(inputs) + _EPSILON))
        is_known = False
        for i in range(word_start, len(row)):
            is_known |= row[i] != unknown[i]
        rows[word] = n_known if is_known else len(x) - 1 - (word - n_known)
        n_known += is_known
        own = out[rows[word]]
        for i in range(len(row)):
            own[i] = (row[i] - unknown[i]) * scale
        own[0] = scale
    return n_known
