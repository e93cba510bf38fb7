"""The network of a sequence-to-sequence model, its search, and its fitted state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._inputs import BOUNDARY, SPELLERS, Stream, Windowing
from .._utils import Array, ranges, take_runs
from ._decoders import Decoder
from ._device import to_device
from ._encoders import build_encoder
from ._filters import Filters
from ._model import Model
from ._placed import padded_runs, take
from ._pooling import Runs
from ._positions import sinusoids
from ._transformer import Memory, padding_biases
from ._windows import run_in_windows


class Seq2SeqNetwork(nn.Module):
    """An encoder, and a decoder that gets its pooled states and may attend to them all."""

    def __init__(self, reader: Any, design: dict[str, Any]) -> None:
        super().__init__()
        decoder, self.window = design["decoder"], Windowing.of(design)
        size, width = decoder["embedding_dim"], decoder["encoder"]["hidden_size"]
        self.table = nn.Embedding(len(reader), size)
        self.encoder = build_encoder(size, **design["encoder"])
        self.bridge = nn.Sequential(
            nn.Linear(self.encoder.width, width), nn.LayerNorm(width)
        )
        self.summary = nn.Sequential(
            nn.Linear(self.encoder.width, width), nn.LayerNorm(width)
        )
        self.decoder = Decoder(len(reader), **decoder, summary_width=width)
        self.bridge.requires_grad_(design["attends"])

    def _read(
        self, ids: Tensor, offsets: Array, chosen: Array
    ) -> tuple[Tensor, Memory]:
        tokens, own = take_runs(offsets, chosen)
        lengths = np.diff(own)
        places = to_device(ranges(0 * lengths, lengths), ids)
        x = self.table(take(ids, tokens)) + sinusoids(places, self.table.embedding_dim)
        if isinstance(self.encoder, Filters):
            x = self.encoder.respond(x, lengths)
        else:
            x = run_in_windows(self.encoder, x, lengths, self.window)
        states = take(self.bridge(x), padded_runs(own[:-1], lengths)[0])
        memory = Memory(states, padding_biases(states, to_device(lengths, ids)))
        return self.summary(Runs(lengths).pool(x, "max")), memory

    def objective(
        self, sources: Stream, targets: Stream, weights: Array
    ) -> Callable[[Array], Tensor]:
        """The weighted surprise of a batch's targets, each unit given the true ones before it."""
        source_ids, ids, factors = (
            to_device(array, self.table.weight)
            for array in (sources.ids, targets.ids, weights.astype(np.float32))
        )

        def loss(batch: Array) -> Tensor:
            starts, stops = targets.offsets[batch], targets.offsets[batch + 1]
            read = self._read(source_ids, sources.offsets, batch)
            surprise, at, _ = self.decoder.surprise(
                ids, starts, stops - starts, None, *read
            )
            return (surprise * take(factors, at)).sum()

        return loss

    @torch.inference_mode()
    def search(self, sources: Stream, limits: Array, n_beams: int) -> list[list[int]]:
        """The best target that beam search finds for each source, of up to so many units."""
        like, n = self.table.weight, len(limits)
        summary, memory = self._read(
            to_device(sources.ids, like), sources.offsets, np.arange(n)
        )
        summary, *parts = (
            part.repeat_interleave(n_beams, 0) for part in (summary, *memory)
        )
        # The rows are the beams of the sources that are not done; at first only one counts.
        going = np.arange(n)
        results: list[list[int]] = [[] for _ in limits]
        totals = like.new_full((n, n_beams), -torch.inf).index_fill(
            1, like.new_zeros(1).long(), 0
        )
        paths, state = like.new_full((n * n_beams, 1), BOUNDARY).long(), None
        ending = like.new_full((self.table.num_embeddings,), -torch.inf)
        ending[BOUNDARY] = 0
        while len(going):
            x, state = self.decoder(paths[:, -1:], state, summary, Memory(*parts))
            scores = self.decoder.head(x[:, 0]).log_softmax(dim=1)
            scores.nan_to_num_(-1e30, neginf=-1e30)  # or no beam would ever end
            scores[:, SPELLERS] = -torch.inf
            # A beam at its limit must end, and one that has ended stays as it is.
            is_full = to_device(
                np.repeat(limits[going] < paths.shape[1], n_beams), like
            )
            has_ended = (paths[:, -1] == BOUNDARY) & (paths.shape[1] > 1)
            scores = torch.where((is_full | has_ended)[:, None], ending, scores)
            totals, best = (
                (totals.view(-1, 1) + scores).view(len(going), -1).topk(n_beams)
            )
            rows = (
                best // len(ending)
                + n_beams * torch.arange(len(going), device=like.device)[:, None]
            )
            paths = torch.cat(
                [paths[rows.flatten()], (best % len(ending)).view(-1, 1)], dim=1
            )

            # Totals only fall, so a source is done once its best beam has ended.
            is_done = (paths[::n_beams, -1] == BOUNDARY).cpu().numpy()
            for s, path in zip(
                going[is_done], paths[::n_beams][is_done].tolist(), strict=True
            ):
                results[s] = path[1 : path.index(BOUNDARY, 1)]
            left = to_device(np.flatnonzero(np.repeat(~is_done, n_beams)), like)
            state = [part[rows.flatten()[left]] for part in state]
            if is_done.any():
                paths, totals, summary, *parts = (
                    part[left] for part in (paths, totals.flatten(), summary, *parts)
                )
                going = going[~is_done]
        return results


@dataclass(eq=False, repr=False)
class Seq2SeqModel(Model):
    """A fitted `Seq2SeqNetwork`."""

    def _build(self) -> Seq2SeqNetwork:
        return Seq2SeqNetwork(self.reader, self.design)
