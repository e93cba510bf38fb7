"""Position embeddings and padding masks."""

import math

import torch
from torch import Tensor, nn


def real_positions(x: Tensor, lengths: Tensor) -> Tensor:
    """Which positions of a padded batch are not padding."""
    return torch.arange(x.shape[1], device=x.device) < lengths[:, None]


def sinusoids(places: Tensor, width: int) -> Tensor:
    """Waves of many lengths, for any place."""
    feature = torch.arange(width, device=places.device)
    angles = places[..., None] / 10_000 ** (feature // 2 * 2 / width)
    return torch.sin(angles + feature % 2 * math.pi / 2)


def add_position_table(
    owner: nn.Module, table: str | None, window: int, width: int
) -> None:
    """Give a module `positions`: a "learned" or "sinusoidal" vector for each place, or None."""
    if table == "learned":
        owner.positions = nn.Parameter(0.1 * torch.randn(window, width))
    else:
        waves = (
            sinusoids(torch.arange(window), width) if table == "sinusoidal" else None
        )
        owner.register_buffer("positions", waves, persistent=False)
