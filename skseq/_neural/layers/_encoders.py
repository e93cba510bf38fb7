"""What every encoder is, how one is built from its config, and how it runs over windows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from ..config import AnyEncoderConfig, EncoderConfig
from ..inputs import FlatWindows, PaddedWindows, Runs
from ..kernels import map_chunks
from ._pooling import pool, take
from ._positions import real_positions
from ._symbolic import is_symbolic


class Encoder(nn.Module):
    """Built as ``Encoder(config, n_inputs)``, it gives `width` numbers for each position.

    ``forward(x, lengths)`` takes sequences that are padded on the right, of shape
    (batch, length, n_inputs). Padding holds anything, and must not reach a real position's output.
    """

    width: int

    def forward_flat(self, words: Tensor, word_ids: Tensor, lengths: Tensor) -> Tensor:
        """``forward`` on a CPU, for flat sequences whose position p is ``words[word_ids[p]]``.

        It is called only if the config `has_flat_kernel`.
        """
        raise NotImplementedError


_MODULES: dict[type[AnyEncoderConfig], type[Encoder]] = {}


def register_encoder[Module: type[Encoder]](
    config_class: type[AnyEncoderConfig],
) -> Callable[[Module], Module]:
    """Make the decorated class the module of this config."""

    def register(module: Module) -> Module:
        _MODULES[config_class] = module
        return module

    return register


def build_encoder(config: AnyEncoderConfig, n_inputs: int) -> Encoder:
    """The module of a config, with random weights."""
    if isinstance(config, EncoderConfig) and config.slice_size:
        return Sliced(config, config.slice_size, n_inputs)
    if type(config) not in _MODULES:
        raise TypeError(f"No module has @register_encoder({type(config).__name__}).")
    return _MODULES[type(config)](config, n_inputs)


def run_encoder(
    encoder: Encoder,
    x: Tensor,
    windows: PaddedWindows[Tensor] | list[FlatWindows[Tensor]],
) -> Tensor:
    """The encoder's output at each position of flat sequences of any length."""
    if isinstance(windows, PaddedWindows):
        x = x if windows.word_ids is None else take(x, windows.word_ids)
        outputs = map_chunks(lambda g: encoder(take(x, g[0]), g[1]), windows.groups)
        return take(join([output.flatten(0, 1) for output in outputs]), windows.kept)

    def encode(chunk: FlatWindows[Tensor]) -> Tensor:
        rows, word_ids, lengths, kept = chunk
        states = encoder.forward_flat(take(x, rows), word_ids, lengths)
        return states[kept] if isinstance(kept, slice) else take(states, kept)

    return join(map_chunks(encode, windows))


def join(parts: list[Tensor]) -> Tensor:
    """``torch.cat``, which copies nothing if there is one part."""
    return torch.cat(parts) if len(parts) > 1 else parts[0]


class Sliced(Encoder):
    """One encoder within short slices, side by side, and a second over the slices.

    A slice is summarised by the maximum of each feature. The second encoder's output for it is
    added to each of its positions.
    """

    def __init__(self, config: EncoderConfig, size: int, n_inputs: int) -> None:
        super().__init__()
        self.size, config = size, replace(config, slice_size=None)
        changes: Any = {"window": size} if hasattr(config, "window") else {}
        self.within = build_encoder(replace(config, **changes), n_inputs)
        self.width = self.within.width
        self.across = build_encoder(config, self.width)
        # At full strength from the start, the context would swamp the slices' own states.
        self.gain = nn.Parameter(torch.full((self.width,), 0.1))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        (batch, length), size = x.shape[:2], self.size
        size = size if is_symbolic(x) else min(size, length)
        count = (length + size - 1) // size
        padded = nn.functional.pad(x, (0, 0, 0, count * size - length))
        sizes = lengths[:, None] - size * torch.arange(count, device=x.device)
        sizes = sizes.clamp(1, size).flatten()
        states = self.within(padded.reshape(-1, size, x.shape[2]), sizes)
        padding = torch.where(real_positions(states, sizes), 0.0, -1e4)[..., None]
        summaries = (states + padding).max(dim=1).values.view(batch, count, self.width)
        context = self.across(summaries, (lengths + size - 1) // size)
        states = states + (self.gain * context).reshape(-1, 1, self.width)
        return states.reshape(batch, -1, self.width)[:, :length]

    def forward_flat(self, words: Tensor, word_ids: Tensor, lengths: Tensor) -> Tensor:
        counts = (lengths + self.size - 1) // self.size
        sizes = torch.full((int(counts.sum()),), self.size)
        sizes[counts.cumsum(0) - 1] = lengths - self.size * (counts - 1)
        offsets = nn.functional.pad(sizes.cumsum(0), (1, 0))
        slices = Runs(offsets, sizes, torch.repeat_interleave(sizes))
        states = self.within.forward_flat(words, word_ids, sizes)
        summaries = pool(states, slices, "max")
        context = self.across.forward_flat(summaries, torch.arange(len(sizes)), counts)
        return states + take(self.gain * context, slices.owners)
