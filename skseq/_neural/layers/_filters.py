"""The encoder of Kim (2014): filters of several widths over the word vectors."""

from typing import Any

import torch
from torch import Tensor, nn

from ..config import FiltersConfig
from ..inputs import FilterWindows, Runs
from ..kernels import MaxFilters, word_terms
from ._encoders import Encoder, register_encoder
from ._pooling import pool, take
from ._positions import add_position_table
from ._symbolic import is_symbolic

#: The tokens whose windows are in memory at once, outside the CPU's kernel.
_CHUNK = 32_768


@register_encoder(FiltersConfig)
class Filters(Encoder):
    """Convolutions, then the maximum over each text. Outside a text, the input is zero."""

    def __init__(self, config: FiltersConfig, n_inputs: int) -> None:
        super().__init__()
        self.sizes, n_filters = config.kernel_sizes, config.n_filters
        self.width = len(self.sizes) * n_filters
        self.terms = nn.ModuleList(
            nn.Linear(n_inputs, size * n_filters, bias=False) for size in self.sizes
        )
        for size, weight in zip(self.sizes, self.terms.parameters(), strict=True):
            weight.data /= size**0.5
        self.bias = nn.Parameter(torch.zeros(self.width))
        self.positions: Tensor
        add_position_table(self, config.positions, config.window, n_inputs)

    def forward(
        self, words: Tensor, windows: FilterWindows[Tensor], texts: Runs[Tensor]
    ) -> Tensor:
        """A vector for each text."""
        word_ids, places, neighbours = windows
        if places is not None:
            words = take(words, word_ids) + take(self.positions, places)
            word_ids = torch.arange(places.shape[0], device=places.device)
        if not neighbours:
            arguments = word_ids, texts.offsets
            pooled = [MaxFilters.apply(words, t, *arguments) for t in self.taps()]
        elif is_symbolic(words):  # as the kernel does, multiply each word once
            pooled = []
            for taps, rows in zip(self.taps(), neighbours, strict=True):
                terms = word_terms(words, taps)
                table = torch.cat([terms, torch.zeros_like(terms[:1])]).flatten(0, 1)
                pooled.append(pool(take(table, rows).sum(dim=1), texts, "max"))
        else:
            pooled = [pool(self.convolve(words, *neighbours), texts, "max")]
        return self.activate(pooled)

    def taps(self) -> list[Tensor]:
        """For each size, the weights: (size, n_filters, n_inputs)."""
        layers: Any = self.terms
        return [
            layer.weight.view(size, -1, layer.in_features)
            for size, layer in zip(self.sizes, layers, strict=True)
        ]

    def convolve(self, words: Tensor, neighbours: Tensor) -> Tensor:
        """Each token's response to each filter.

        A GPU has arithmetic to spare, but each launch counts. So all filters are padded to one
        size, and one product serves them.
        """
        size, padded = max(self.sizes), []
        for taps in self.taps():
            left = size // 2 - len(taps) // 2
            edges = 0, 0, left, size - left - len(taps)
            padded.append(nn.functional.pad(taps.transpose(0, 1), edges))
        matrix = torch.cat(padded).flatten(1)
        table = nn.functional.pad(words, (0, 0, 0, 1))
        windows = (take(table, rows).flatten(1) for rows in neighbours.split(_CHUNK))
        return torch.cat([nn.functional.linear(x, matrix) for x in windows])

    def activate(self, responses: list[Tensor]) -> Tensor:
        """The output, from the responses of each group of filters."""
        return (torch.cat(responses, dim=1) + self.bias).relu()
