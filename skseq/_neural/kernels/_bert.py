"""All of BERT's layers in one kernel, for prediction on a CPU, in float32 or in 8 bits.

A short text takes only microseconds in each step, too little to go through Python. So threads run
the kernel together: they claim parts of a step, and go on to the next when all parts are done.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from ..._utils import (
    Array,
    aligned_empty,
    atomic_add,
    atomic_load,
    inline_kernel,
    kernel,
    offsets_of,
)
from ..packed import GELU, IDENTITY, new_codes, new_tile, quantize_rows, write_panels
from ._attention import NO_DROPOUT, attend, attention_scratch, no_biases
from ._norm import normalize
from ._openmp import run_on_torch_threads
from ._products import pack_layers

#: The kinds of step.
_QUANTIZE, _MULTIPLY, _ATTEND, _KEEP, _NORMALIZE = range(5)
#: The matrices, with a row for each piece. The products read the first three.
_STATES, _MIXED, _HIDDEN, _TOTALS, _TERMS = range(5)
#: A layer's steps. Each has its kind, the matrices that it reads and writes, and its weights.
_STEPS = np.array([
    (_QUANTIZE, _STATES, 0, 0),
    (_MULTIPLY, _STATES, _TERMS, 0),
    (_ATTEND, _TERMS, _MIXED, 0),
    (_KEEP, _STATES, _MIXED, 0),
    (_QUANTIZE, _MIXED, 0, 0),
    (_MULTIPLY, _MIXED, _TOTALS, 1),
    (_NORMALIZE, _TOTALS, _STATES, 0),
    (_QUANTIZE, _STATES, 0, 0),
    (_MULTIPLY, _STATES, _HIDDEN, 2),
    (_QUANTIZE, _HIDDEN, 0, 0),
    (_MULTIPLY, _HIDDEN, _TOTALS, 3),
    (_NORMALIZE, _TOTALS, _STATES, 1),
])  # fmt: skip
#: Counters are this far apart, each in its own cache line.
_LINE = 8


class _Data(NamedTuple):
    """What the threads share."""

    matrices: tuple[Array, ...]
    #: In 8 bits, the first three matrices' codes, and the grids of those last written.
    codes: tuple[Array, ...]
    grids: Array
    #: What the products read: those codes as int32, or else the matrices themselves.
    operands: tuple[Array, ...]
    #: The arguments of `attend`, from the biases to the dropout masks.
    attention: tuple[Array, ...]
    kept: Array


class PackedBert(NamedTuple):
    """The weights of some layers. Each array has the layer first."""

    #: For attention's terms, its output and the two feed-forward products: panels and columns.
    products: tuple[tuple[Array, Array], ...]
    #: For the norm after attention and for the last one: weight and bias.
    norms: Array
    epsilon: float
    n_heads: int
    n_hidden: int

    @classmethod
    def of(cls, layers: Sequence[Any], n_heads: int, in_8_bits: bool) -> "PackedBert":
        """From the modules of each layer."""

        def stack(*names: str) -> tuple[Array, Array]:
            modules = [[getattr(layer, name) for name in names] for layer in layers]
            first = pack_layers(modules[0], in_8_bits)
            panels = aligned_empty(len(layers), *first.panels.shape)
            panels = panels.view(first.panels.dtype)
            columns = aligned_empty(len(layers), *first.columns.shape)
            for i, own in enumerate(modules):
                panels[i], columns[i], _ = pack_layers(own, in_8_bits) if i else first
            return panels, columns

        def parameters(norm: nn.LayerNorm) -> list[Array]:
            return [part.detach().numpy() for part in (norm.weight, norm.bias)]

        products = (
            stack("query", "key", "value"),
            *map(stack, ["merge", "expand", "contract"]),
        )
        norms = np.array(
            [[parameters(own.merge_norm), parameters(own.norm)] for own in layers]
        )
        epsilon, n_hidden = layers[0].norm.eps, layers[0].expand.out_features
        return cls(products, norms, float(epsilon), n_heads, n_hidden)

    def __call__(self, x: Array, lengths: Array, kept: Array, n_threads: int) -> Array:
        """The last states at the `kept` rows, which ascend, of sequences laid end to end."""
        (n_rows, width), in_8_bits = x.shape, self.products[0][0].dtype != np.float32
        widths = width, width, self.n_hidden, width, 3 * width
        matrices = tuple(aligned_empty(n_rows, size) for size in widths)
        matrices[_STATES][:] = x
        codes = tuple(new_codes(n_rows * in_8_bits, size) for size in widths[:3])
        grids = np.empty((n_rows * in_8_bits, 2), np.float32)
        operands = (
            tuple(own.view(np.int32) for own in codes) if in_8_bits else matrices[:3]
        )
        biases = no_biases(self.n_heads, lengths)
        attention = biases, np.arange(n_rows), offsets_of(lengths), NO_DROPOUT
        data = _Data(matrices, codes, grids, operands, attention, kept)
        counters = np.zeros(len(self.norms) * len(_STEPS) * 2 * _LINE, np.int64)
        patience = 2**18 + n_rows * width**2 // 8

        def run() -> None:
            scratch = *attention_scratch(biases, width), new_tile(in_8_bits)
            _run(self, data, scratch, counters, n_threads, patience)

        run_on_torch_threads([run] * n_threads)
        return matrices[_STATES][: len(kept)]


@kernel
def _run(
    bert: PackedBert, data: _Data, scratch: Any, counters: Array, n_parts: int, patience: int
) -> None:  # fmt: skip
    """Take part in each step. Whoever finishes a step goes on, so any other thread may leave."""
    n_rows = len(data.matrices[0])
    for layer in range(len(bert.norms)):
        for i in range(len(_STEPS)):
            step, claimed = _STEPS[i], (layer * len(_STEPS) + i) * 2 * _LINE
            if step[0] == _QUANTIZE and not len(data.grids):
                continue
            if step[0] == _KEEP:
                if layer < len(bert.norms) - 1:
                    continue
                n_rows = len(data.kept)
            while True:
                part = atomic_add(counters, claimed, 1)
                if part >= n_parts:
                    break
                _do_part(bert, data, scratch, layer, step, n_rows, part, n_parts)
                atomic_add(counters, claimed + _LINE, 1)
            if not _wait(counters, claimed + _LINE, n_parts, patience):
                return


@inline_kernel
def _wait(counters: Array, index: int, goal: int, patience: int) -> bool:
    """A thread that has waited for long may be keeping another from its core, and gives up."""
    while patience and atomic_load(counters, index) < goal:
        patience -= 1
    return patience > 0


@inline_kernel
def _share(size: int, part: int, n_parts: int) -> tuple[int, int]:
    return size * part // n_parts, size * (part + 1) // n_parts


@kernel
def _do_part(
    bert: PackedBert, data: _Data, scratch: Any,
    layer: int, step: Array, n_rows: int, part: int, n_parts: int,
) -> None:  # fmt: skip
    kind, weights, (own, blocks, sums) = step[0], step[3], scratch
    source, target = data.matrices[step[1]], data.matrices[step[2]]
    first, stop = _share(n_rows, part, n_parts)
    if kind == _QUANTIZE:
        codes = data.codes[step[1]]
        quantize_rows(source[first:stop], codes[first:stop], data.grids[first:stop])
    elif kind == _NORMALIZE:
        norm = bert.norms[layer, weights]
        normalize(
            source[first:stop], norm[0], norm[1], bert.epsilon, target[first:stop]
        )
    elif kind == _MULTIPLY:
        panels, columns = bert.products[weights]
        first, stop = _share(panels.shape[1], part, n_parts)
        residual = data.matrices[_STATES][: n_rows if step[2] == _TOTALS else 0]
        write_panels(
            data.operands[step[1]], data.grids, panels[layer], columns[layer], residual,
            GELU if step[2] == _HIDDEN else IDENTITY, first, stop, sums, target[:n_rows],
        )  # fmt: skip
    elif kind == _ATTEND:
        biases, positions, offsets, masks = data.attention
        first, stop = _share(bert.n_heads, part, n_parts)
        attend(
            first, stop, source, biases, positions, offsets, masks, own, blocks, target
        )
    else:  # the kept rows of both matrices move to the top
        first, stop = _share(source.shape[1], part, n_parts)
        for i in range(n_rows):
            row = data.kept[i]
            for k in range(first, stop):
                source[i, k], target[i, k] = source[row, k], target[row, k]
