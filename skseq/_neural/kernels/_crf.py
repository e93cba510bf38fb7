"""The chain on tensors: Triton kernels on a GPU, and otherwise the chain core on the host."""

import threading
import warnings
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._chain import Chain, Targets, crf_loss, pad, viterbi
from ..._utils import Array, offsets_of
from ..device import on_host, to_device, to_host

#: More transitions would not fit in the registers of one program.
MAX_KERNEL_STATES = 128
_TRIAL_LOCK = threading.Lock()


def _as_table(chain: Chain, device: torch.device) -> Tensor:
    scores = np.vstack([chain.transitions, chain.edges])[:, : chain.n_states]
    return to_device(np.ascontiguousarray(scores), device)


class DeviceTargets:
    """The legal transitions and the targets of a whole training set, on a device."""

    def __init__(self, rules: Chain, targets: Targets, device: torch.device) -> None:
        self.rules, self.host = rules, targets
        self.table = _as_table(rules, device)
        self.masks = to_device(targets.masks[:, : rules.n_states].copy(), device)
        self.rows = to_device(targets.rows, device)
        self.offsets = to_device(targets.offsets, device)
        self.weights = to_device(targets.weights.astype(np.float32), device)


class CRFLoss(torch.autograd.Function):
    """`crf_loss` of the `chosen` sentences for autograd. The gradients come with the loss."""

    @staticmethod
    def forward(
        context: Any,
        emissions: Tensor,
        transitions: Tensor,
        targets: DeviceTargets,
        chosen: Array,
    ) -> Tensor:
        compute = _kernel_loss if _has_kernels(emissions) else _host_loss
        loss, gradients = compute(emissions, transitions, targets, chosen)
        context.save_for_backward(gradients)
        return loss

    @staticmethod
    def backward(context: Any, scale: Tensor) -> Any:
        gradients = scale * context.saved_tensors[0]
        n_states = gradients.shape[1]
        return gradients[n_states:], gradients[:n_states], None, None


def best_paths(chain: Chain, emissions: Tensor, offsets: Array) -> Array:
    """`viterbi`, for emissions of shape (n_tokens, K) on any device."""
    compute = _kernel_paths if _has_kernels(emissions) else _host_paths
    return compute(chain, emissions, offsets)


def _host_loss(
    emissions: Tensor, transitions: Tensor, targets: DeviceTargets, chosen: Array
) -> tuple[Tensor, Tensor]:
    chain = targets.rules.plus(to_host(transitions))
    loss, grad_emissions, grad_transitions = crf_loss(
        chain, pad(to_host(emissions)), targets.host.take(chosen)
    )
    parts = [grad[:, : chain.n_states] for grad in (grad_transitions, grad_emissions)]
    gradients = np.vstack(parts, dtype=np.float32)
    return emissions.new_tensor(loss), to_device(gradients, emissions.device)


def _kernel_loss(
    emissions: Tensor, transitions: Tensor, targets: DeviceTargets, chosen: Array
) -> tuple[Tensor, Tensor]:
    from . import _triton

    offsets = targets.host.offsets
    firsts = offsets_of(offsets[chosen + 1] - offsets[chosen])[:-1]
    return _triton.loss(
        emissions.float().contiguous(),
        transitions.float().contiguous(),
        to_device(np.column_stack([chosen, firsts]), emissions.device),
        targets.table, targets.masks, targets.rows, targets.offsets, targets.weights,
    )  # fmt: skip


def _host_paths(chain: Chain, emissions: Tensor, offsets: Array) -> Array:
    return viterbi(chain, pad(to_host(emissions)), offsets)


def _kernel_paths(chain: Chain, emissions: Tensor, offsets: Array) -> Array:
    from . import _triton

    tensors = _as_table(chain, emissions.device), to_device(offsets, emissions.device)
    return _triton.viterbi(emissions.float().contiguous(), *tensors).cpu().numpy()


def _has_kernels(emissions: Tensor) -> bool:
    n_tokens, n_states = emissions.shape
    if on_host(emissions) or not n_tokens or n_states > MAX_KERNEL_STATES:
        return False
    with _TRIAL_LOCK:
        return kernels_work(emissions.device, n_states)


@cache
def kernels_work(device: torch.device, n_states: int) -> bool:
    """Whether the kernels compile here, and agree with the chain core on a small batch."""
    if find_spec("triton") is None:
        return False
    try:
        _self_test(device, n_states)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # from a compiler or a driver, with no common base
        warnings.warn(
            f"The CRF's Triton kernels failed their check on {device} ({error!r:.300}). "
            "The CRF layer runs on the CPU instead, with the same results but more slowly.",
            RuntimeWarning,
            stacklevel=2,
        )
        return False
    return True


def _self_test(device: torch.device, n_states: int) -> None:
    """Ragged sentences with weights, forbidden transitions and missing labels."""
    rng, offsets = np.random.default_rng(0), offsets_of([5, 0, 1, 12, 2])
    legal = np.zeros((n_states, n_states))
    legal[1:2, 0] = -np.inf
    rows = np.sort(rng.integers(n_states, size=offsets[-1], dtype=np.int32))
    rows[::3] = n_states
    admitted = np.vstack([np.eye(n_states), np.ones(n_states)]) > 0
    rules = Chain(legal, *rng.normal(size=(2, n_states)))
    masks, weights = pad(np.where(admitted, 0, -np.inf)), rng.uniform(1, 2, 5)
    targets = DeviceTargets(rules, Targets(offsets, rows, masks, weights), device)
    emissions, transitions = (
        to_device(rng.standard_normal((n, n_states), np.float32), device)
        for n in (offsets[-1], n_states)
    )
    batch = emissions, transitions, targets, np.arange(5)[::-1]
    torch.testing.assert_close(
        _kernel_loss(*batch), _host_loss(*batch), rtol=1e-3, atol=1e-3
    )
    lattice = targets.rules.plus(to_host(transitions)), emissions, offsets
    if not np.array_equal(_kernel_paths(*lattice), _host_paths(*lattice)):
        raise ValueError("their best paths differ")
