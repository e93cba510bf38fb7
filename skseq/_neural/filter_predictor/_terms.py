"""From words to their terms: `WordInputs`, then the filters' products."""

from collections.abc import Callable

import numpy as np

from ..._data import Strings
from ..._utils import Array, kernel, offsets_of, reduction_kernel
from ..config import WordInputsConfig
from ..inputs import WordVocabulary
from ._dense import Dense

#: Gives each word's vector from the character encoder.
type Speller = Callable[[Strings], Array]

_EPSILON = 1e-5  # that of torch's LayerNorm


class WordTerms:
    """Computes ``matrix @ inputs(word) + bias``.

    Most words that are not cached are unknown, and share one word vector. With `unknown` the input
    that has this vector and zeros elsewhere, and `scale` one over the deviation of the input x::

        matrix @ norm(x) = folded @ unknown * scale + folded @ (x - unknown) * scale + constant

    where `folded` includes the norm's gains and its centring. So the product runs over a row of
    `scale`, then ``(x - unknown) * scale``. That ends with the word vector, in zeros that `Dense`
    skips.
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
        self._product = Dense(np.column_stack([matrix @ unknown[1:], matrix]), bias)

    def write(self, words: Strings, out: Array) -> None:
        """Put each word's terms in a row of `out`."""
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
        _normalize(x, self._unknown, self._config.layer_norm)
        self._product(x, out)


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
def _normalize(x: Array, unknown: Array, layer_norm: bool) -> None:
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
        for i in range(len(row)):
            row[i] = (row[i] - unknown[i]) * scale
        row[0] = scale
