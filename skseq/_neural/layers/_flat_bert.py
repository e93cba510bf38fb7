"""The layers of BERT and its close relatives on a CPU, run on real pieces alone.

The weights and the embeddings remain transformers' modules, and its own ``forward`` is the plain
reference. In the last layer, only the pieces whose output is used go on past attention.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import LANES, Array, offsets_of, split_by_size
from ..inputs import round_rows
from ..kernels import (
    current_prediction,
    flat_attention,
    layer_norm,
    linear,
    map_chunks,
    needs_round_rows,
    predicting,
)
from ._dropout import add_linear
from ._encoders import join
from ._pooling import take

#: The pieces that a core takes through all layers at a time, and the fewest that are worth it.
_CHUNK, _MIN_CHUNK = 384, 48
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
        *(f"attention.self.{name}" for name in ("query", "key", "value", "dropout")),
        "attention.output.dense", "attention.output.LayerNorm",
        "intermediate.dense", "output.dense", "output.dropout", "output.LayerNorm",
    ),
    "hidden_act",
    True,
)  # fmt: skip
_DISTILBERT = _Family(
    "transformer.layer",
    _Layer(
        *(f"attention.{name}" for name in ("q_lin", "k_lin", "v_lin", "dropout", "out_lin")),
        "sa_layer_norm", "ffn.lin1", "ffn.lin2", "ffn.dropout", "output_layer_norm",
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
        """The embeddings and all layers but so many will not change, and run without dropout."""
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
        states = join(map_chunks(self._encode, _share_out(chunks)))
        return take(states, torch.from_numpy(is_kept.cumsum()[kept.numpy()] - 1))

    def _encode(self, chunk: _Chunk) -> Tensor:
        kept = torch.from_numpy(np.flatnonzero(chunk.is_kept[chunk.is_real]))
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
            layers, was_training = self._layers[: self._n_frozen], self._model.training
            self._model.eval()
            with _exactly():
                parts = map_chunks(
                    lambda part: self._run(self._embed(part), layers, part.is_real),
                    _share_out([chunk.take(new)]),
                )
            self._model.train(was_training)
            states = join(parts)
            windows = states.split(lengths[new].tolist())
            found = {keys[i]: window for i, window in zip(new, windows, strict=True)}
            if states.numel() <= self._room:
                self._room -= states.numel()
                known |= found
        return torch.cat([found[key] if key in found else known[key] for key in keys])

    def _run(
        self,
        x: Tensor,
        layers: list[_Layer],
        is_real: Array,
        kept: Tensor | None = None,
    ) -> Tensor:
        lengths, is_training = (
            torch.from_numpy(is_real.sum(axis=1)),
            self._model.training,
        )
        if (
            is_rounded := is_training and needs_round_rows()
        ):  # with spare windows of one piece
            n_spare = round_rows(len(x)) - len(x)
            x = nn.functional.pad(x, (0, 0, 0, n_spare))
            lengths = nn.functional.pad(lengths, (0, n_spare), value=1)
        sequences = self._n_heads, torch.arange(len(x)), lengths
        for layer in layers:
            terms = linear(x, layer.query, layer.key, layer.value, may_round=True)
            mixed = flat_attention(
                terms, *sequences, layer.attention_dropout.p * is_training
            )
            if layer is layers[-1] and kept is not None and not is_rounded:
                x, mixed, kept = take(x, kept), take(mixed, kept), None
            rate = layer.dropout.p * is_training
            merge_rate = rate * self._family.drops_merged
            x = add_linear(x, mixed, layer.merge, merge_rate, may_round=True)
            x = layer_norm(x, layer.merge_norm)
            hidden = linear(x, layer.expand, activation="gelu", may_round=True)
            x = add_linear(x, hidden, layer.contract, rate, may_round=True)
            x = layer_norm(x, layer.norm)
        return x if kept is None else take(x, kept)


@contextmanager
def _exactly() -> Iterator[None]:
    """Run as prediction does, in the midst of training."""
    with (
        predicting(torch.get_num_threads()),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
    ):
        yield


def _share_out(groups: list[_Chunk]) -> list[_Chunk]:
    """In prediction, cut groups into chunks that stay in the cache and keep all cores busy."""
    if (prediction := current_prediction()) is None:
        return groups
    offsets = [offsets_of(group.is_real.sum(axis=1)) for group in groups]
    total, n_threads = sum(own[-1] for own in offsets), prediction.n_threads
    n_rounds = -(-total // (_CHUNK * n_threads))
    size = max(-(-total // (n_rounds * n_threads)), _MIN_CHUNK)
    return [
        group.take(slice(*bounds))
        for group, own in zip(groups, offsets, strict=True)
        for bounds in split_by_size(own, size)
    ]
