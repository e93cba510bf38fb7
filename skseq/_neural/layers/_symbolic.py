"""Operators that exist only in a trace for ONNX. `tracing` translates each into standard ones."""

import torch
from torch import Tensor


def is_symbolic(x: Tensor) -> bool:
    """Whether this tensor, with a row for each token or sample, is being traced.

    ``torch.compiler.is_exporting`` would also be true for another thread that predicts meanwhile.
    """
    return isinstance(x.shape[0], torch.SymInt)


torch.library.define(
    "skseq::pool", "(Tensor x, Tensor sizes, Tensor owners, bool is_max) -> Tensor"
)
torch.library.define(
    "skseq::scan", "(Tensor kept, Tensor added, bool backward) -> Tensor"
)
torch.library.define(
    "skseq::max_filters",
    "(Tensor terms, Tensor rows, int[] sizes, int n_filters) -> Tensor",
)


@torch.library.register_fake("skseq::pool")
def _pool(x: Tensor, sizes: Tensor, owners: Tensor, is_max: bool) -> Tensor:
    """The maximum or the sum of each run of rows."""
    return x.new_empty(sizes.shape[0], x.shape[1])


@torch.library.register_fake("skseq::scan")
def _scan(kept: Tensor, added: Tensor, backward: bool) -> Tensor:
    """``c[:, t] = kept[:, t] * c[:, t - 1] + added[:, t]``, or backward from ``c[:, t + 1]``."""
    return added.new_empty(added.shape)


@torch.library.register_fake("skseq::max_filters")
def _max_filters(
    terms: Tensor, rows: Tensor, sizes: list[int], n_filters: int
) -> Tensor:
    """For each size, the greatest sum of its taps' terms. `rows` is (n_texts, n_taps, length)."""
    return terms.new_empty(rows.shape[0], len(sizes) * n_filters)
