"""Running the generators' networks unit by unit: scoring long texts, and beam search."""

from dataclasses import dataclass

import numpy as np
import torch

from .._data import Text
from .._utils import Array, offsets_of, split_by_size
from .device import backend_of, device_turn, to_device, to_host
from .inputs import (
    BOUNDARY,
    HEX_DIGITS,
    MAX_UNITS,
    Stream,
    UnitVocabulary,
    collate_sources,
    collate_units,
)
from .layers import Memory
from .network import LanguageNetwork, Seq2SeqNetwork


@torch.inference_mode()
def unit_log_probabilities(
    network: LanguageNetwork, stream: Stream, limit: int
) -> Array:
    """For each unit. About `limit` of them are in memory at once."""
    device, result = network.table.weight.device, np.empty(len(stream.ids))
    # Without a recurrent state, each unit has at least half a window of context.
    size = 256 if network.is_recurrent else network.stride
    lengths = np.diff(stream.offsets)
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        texts, order = np.split(order, [max(limit // min(lengths[order[0]], size), 1)])
        state = None
        for done in range(0, lengths[texts[0]], size):
            texts = texts[lengths[texts] > done]
            starts, sizes = stream.offsets[texts] + done, lengths[texts] - done
            batch, positions = collate_units(stream.ids, starts, sizes.clip(0, size))
            nll, state = network.nll(to_device(batch, device), state)
            result[positions] = -to_host(nll)
    return result


@dataclass(frozen=True)
class BeamSearch:
    """Finds a target for each source."""

    vocabulary: UnitVocabulary
    n_beams: int
    #: The most units in a target. By default `length_ratio` times training's longest, and more in
    #: proportion for a source that is longer than training's.
    max_length: int | None
    length_ratio: float
    longest_source: int
    longest_target: int
    as_tokens: bool

    def blocks(self, sources: Stream, limit: int) -> list[Array]:
        """Groups of sources of about one length, each with about `limit` units in its beams."""
        lengths = np.diff(sources.offsets)
        order = np.argsort(lengths, kind="stable")
        load = offsets_of((lengths + self.longest_target)[order] * self.n_beams)
        return [order[a:b] for a, b in split_by_size(load, limit) if a < b]

    def _max_lengths(self, lengths: Array) -> Array:
        if self.max_length is not None:
            return np.full(len(lengths), self.max_length)
        growth = np.maximum(lengths / self.longest_source, 1)
        return np.minimum(self.length_ratio * self.longest_target * growth, MAX_UNITS)

    @torch.inference_mode()
    def __call__(self, network: Seq2SeqNetwork, sources: Stream) -> list[Text]:
        """The best target that the search finds for each source."""
        with device_turn(network.table.weight.device):
            return self._search(network, sources)

    def _search(self, network: Seq2SeqNetwork, sources: Stream) -> list[Text]:
        limits, n_beams = self._max_lengths(np.diff(sources.offsets)), self.n_beams
        device, n_sources = network.table.weight.device, len(limits)
        batch = collate_sources(sources, network.config, backend_of(device))
        summary, memory = network(to_device(batch, device))
        summary, *memory = (t.repeat_interleave(n_beams, 0) for t in (summary, *memory))
        # The rows are the beams of the sources that are not done; at first only one counts.
        active = np.arange(n_sources)
        results: list[list[int]] = [[] for _ in limits]
        totals = torch.full((n_sources, n_beams), -torch.inf, device=device)
        totals[:, 0] = 0
        paths = torch.full((n_sources * n_beams, 1), BOUNDARY, device=device)
        state, n_units = None, len(self.vocabulary)
        must_end = torch.full((n_units,), -torch.inf, device=device)
        must_end[BOUNDARY] = 0
        while len(active):
            x, state = network.decoder(paths[:, -1:], state, summary, Memory(*memory))
            scores = network.decoder.head(x[:, 0]).log_softmax(dim=1)
            scores.nan_to_num_(-1e30, neginf=-1e30)  # or no beam would ever end
            scores[:, HEX_DIGITS] = -torch.inf
            # A beam at its limit must end, and one that has ended stays as it is.
            is_full = np.repeat(limits[active] < paths.shape[1], n_beams)
            has_ended = (paths[:, -1] == BOUNDARY) & (paths.shape[1] > 1)
            is_closed = to_device(is_full, device) | has_ended
            scores = totals.view(-1, 1) + scores.where(~is_closed[:, None], must_end)
            totals, best = scores.view(len(active), -1).topk(n_beams)
            first_rows = n_beams * torch.arange(len(active), device=device)
            rows = (best // n_units + first_rows[:, None]).flatten()
            paths = torch.cat([paths[rows], (best % n_units).view(-1, 1)], dim=1)

            # Totals only fall, so a source is done once its best beam has ended.
            is_done = (paths[::n_beams, -1] == BOUNDARY).cpu().numpy()
            finished = paths[::n_beams][is_done].tolist()
            for source, path in zip(active[is_done], finished, strict=True):
                results[source] = path[1 : path.index(BOUNDARY, 1)]
            left = to_device(np.flatnonzero(np.repeat(~is_done, n_beams)), device)
            state = [part[rows[left]] for part in state]
            if is_done.any():
                paths, totals, summary, *memory = (
                    part[left] for part in (paths, totals.flatten(), summary, *memory)
                )
                active = active[~is_done]
        return [self.vocabulary.decode(ids, self.as_tokens) for ids in results]
