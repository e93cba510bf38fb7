"""The layers of BERT and its close relatives on a CPU, run on real pieces alone.

The weights and the embeddings remain transformers' modules, and its own ``forward`` is the plain
reference. In the last layer, only the pieces whose output is used go on past attention.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, offsets_of, split_by_size
from ..inputs import round_rows
from ..kernels import (
    PackedBert,
    current_prediction,
    flat_attention,
    keep_packed,
    linear,
    map_chunks,
    needs_round_rows,
    packs_weights,
    predicting,
)
from ._dropout import add_linear
from ._encoders import join
from ._pooling import take

#: About the most pieces that go through all layers at a time.
_CHUNK = 256
#: The most outputs of frozen layers to keep between epochs: 1 GB.
_MAX_FROZEN_STATES = 2**28


class _Layer(NamedTuple):
    """The modules of a layer."""

    query: Any
    key: Any
    value: Any
    attention_dropout: Any
    merge: Any
    merge_norm: Any
    expand: Any
    contract: Any
    dropout: Any
    norm: Any


class _Family(NamedTuple):
    """Where a family has its layers and their modules."""

    layers: str
    modules: _Layer
    #: The key of the activation in its configuration.
    activation: str
    #: Whether dropout follows `merge` as well as `contract`.
    drops_merged: bool


_BERT = _Family(
    "encoder.layer",
    _Layer(
        "attention.self.query", "attention.self.key", "attention.self.value",
        "attention.self.dropout", "attention.output.dense", "attention.output.LayerNorm",
        "intermediate.dense", "output.dense", "output.dropout", "output.LayerNorm",
    ),
    "hidden_act",
    True,
)  # fmt: skip
_DISTILBERT = _Family(
    "transformer.layer",
    _Layer(
        "attention.q_lin", "attention.k_lin", "attention.v_lin",
        "attention.dropout", "attention.out_lin", "sa_layer_norm",
        "ffn.lin1", "ffn.lin2", "ffn.dropout", "output_layer_norm",
    ),
    "activation",
    False,
)  # fmt: skip
_FAMILIES = {"distilbert": _DISTILBERT} | dict.fromkeys(
    ["bert", "camembert", "electra", "roberta", "xlm-roberta"], _BERT
)


def has_flat_layers(config: Any) -> bool:
    """Whether `FlatBert` computes what an encoder of this configuration does."""
    family = _FAMILIES.get(config.model_type)
    return (
        family is not None
        and getattr(config, family.activation) == "gelu"
        and not getattr(config, "is_decoder", False)
        and config.num_hidden_layers > 0
        and config.hidden_size % (config.num_attention_heads * LANES) == 0
    )


class _Chunk(NamedTuple):
    """Windows that run together."""

    #: The encoder's padded arguments.
    inputs: dict[str, Tensor]
    #: Of the padded shape: which cells hold a piece, and which an output that is used.
    is_real: Array
    is_kept: Array

    def take(self, windows: slice | Array) -> "_Chunk":
        inputs = {name: ids[windows] for name, ids in self.inputs.items()}
        return _Chunk(inputs, self.is_real[windows], self.is_kept[windows])


class FlatBert:
    """Runs one of transformers' encoders that `has_flat_layers`."""

    def __init__(self, model: Any) -> None:
        self._model, self._family = model, _FAMILIES[model.config.model_type]
        self._n_heads = model.config.num_attention_heads
        self._layers = [
            _Layer(*attrgetter(*self._family.modules)(layer))
            for layer in attrgetter(self._family.layers)(model)
        ]
        self._n_frozen: int | None = None
        self._frozen_states: dict[bytes, Tensor] = {}
        self._room = _MAX_FROZEN_STATES

    def freeze(self, n_tuned: int) -> None:
        """The embeddings and all layers but so many will not change."""
        self._n_frozen = max(len(self._layers) - n_tuned, 0)

    def __call__(self, groups: list[dict[str, Tensor]], kept: Tensor) -> Tensor:
        """The states at the `kept` cells of the groups, flattened and joined."""
        masks = [group["attention_mask"].numpy() > 0 for group in groups]
        bounds = offsets_of([mask.size for mask in masks])
        is_kept = np.zeros(bounds[-1], bool)
        is_kept[kept.numpy()] = True
        chunks = [
            _Chunk(group, mask, cells.reshape(mask.shape))
            for group, mask, cells in zip(
                groups, masks, np.split(is_kept, bounds[1:-1]), strict=True
            )
        ]
        states = join(map_chunks(self._encode, _share_out(chunks), evenly=True))
        return take(states, torch.from_numpy(is_kept.cumsum()[kept.numpy()] - 1))

    def _encode(self, chunk: _Chunk) -> Tensor:
        kept = np.flatnonzero(chunk.is_kept[chunk.is_real])
        if self._n_frozen is None:
            return self._run(self._embed(chunk), self._layers, chunk.is_real, kept)
        x, tuned = self._frozen(chunk), self._layers[self._n_frozen :]
        return self._run(x, tuned, chunk.is_real, kept)

    def _embed(self, chunk: _Chunk) -> Tensor:
        model, inputs = self._model, {"input_ids": chunk.inputs["input_ids"]}
        if getattr(model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = chunk.inputs["token_type_ids"]
        real = torch.from_numpy(np.flatnonzero(chunk.is_real))
        x = take(model.embeddings(**inputs).flatten(0, 1), real)
        has_projection = hasattr(model, "embeddings_project")
        return linear(x, model.embeddings_project) if has_projection else x

    def _frozen(self, chunk: _Chunk) -> Tensor:
        """The output of the frozen layers, which is computed once for each window."""
        lengths, known = chunk.is_real.sum(axis=1), self._frozen_states
        ids = torch.stack(list(chunk.inputs.values()), dim=2).numpy()
        keys = [
            row[:length].tobytes() for row, length in zip(ids, lengths, strict=True)
        ]
        new, found = np.flatnonzero([key not in known for key in keys]), {}
        if len(new):
            with _as_in_prediction():
                states = join(
                    map_chunks(self._run_frozen, _share_out([chunk.take(new)]))
                )
            windows = states.split(lengths[new].tolist())
            found = {keys[i]: window for i, window in zip(new, windows, strict=True)}
            if states.numel() <= self._room:
                self._room -= states.numel()
                known |= found
        return torch.cat([found[key] if key in found else known[key] for key in keys])

    def _run_frozen(self, chunk: _Chunk) -> Tensor:
        x, layers = self._embed(chunk), self._layers[: self._n_frozen]
        return self._run(x, layers, chunk.is_real, np.arange(len(x)))

    def _run(
        self, x: Tensor, layers: list[_Layer], is_real: Array, kept: Array
    ) -> Tensor:
        """The states after these layers, at the `kept` rows."""
        lengths, prediction = is_real.sum(axis=1), current_prediction()
        if not (layers and prediction and packs_weights(x)):
            return self._run_in_torch(
                x, layers, *map(torch.from_numpy, (lengths, kept))
            )
        n_threads, in_8_bits = prediction
        pack = partial(PackedBert.of, layers, self._n_heads, in_8_bits)
        packed = keep_packed(self._model, (len(layers), in_8_bits), pack)
        return torch.from_numpy(packed(x.numpy(), lengths, kept, n_threads))

    def _run_in_torch(
        self, x: Tensor, layers: list[_Layer], lengths: Tensor, kept: Tensor
    ) -> Tensor:
        is_training = any(layer.dropout.training for layer in layers)
        is_rounded = is_training and needs_round_rows()
        if is_rounded:  # with spare windows of one piece
            n_spare = round_rows(len(x)) - len(x)
            x = nn.functional.pad(x, (0, 0, 0, n_spare))
            lengths = nn.functional.pad(lengths, (0, n_spare), value=1)
        sequences = self._n_heads, torch.arange(len(x)), lengths
        for layer in layers:
            terms = linear(x, layer.query, layer.key, layer.value)
            rate = layer.attention_dropout.p * is_training
            mixed = flat_attention(terms, *sequences, rate)
            if layer is layers[-1] and not is_rounded:
                x, mixed = take(x, kept), take(mixed, kept)
            rate = layer.dropout.p * is_training
            x = add_linear(x, mixed, layer.merge, rate * self._family.drops_merged)
            x = layer.merge_norm(x)
            hidden = linear(x, layer.expand, activation="gelu")
            x = layer.norm(add_linear(x, hidden, layer.contract, rate))
        return take(x, kept) if is_rounded or not layers else x


@contextmanager
def _as_in_prediction() -> Iterator[None]:
    """Run as prediction does, in the midst of training."""
    with (
        predicting(torch.get_num_threads()),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
    ):
        yield


def _share_out(groups: list[_Chunk]) -> list[_Chunk]:
    """In prediction, cut groups into chunks that stay in the cache."""
    if current_prediction() is None:
        return groups
    return [
        group.take(slice(*bounds))
        for group in groups
        for bounds in split_by_size(offsets_of(group.is_real.sum(axis=1)), _CHUNK)
    ]
