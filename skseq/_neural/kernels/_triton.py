"""The chain's loss and best path as Triton kernels, one launch for a batch.

A program walks one sentence with the transitions in its registers. It works in float32
logarithms, each row less its largest, so nothing underflows and no length costs precision.

For K states, `emissions` is (n_tokens, K), and `rules` is (K + 2, K): the transitions, then
the start scores, then the end scores.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def _or_zero(score: tl.tensor) -> tl.tensor:
    """What can be subtracted from minus infinity."""
    return tl.where(score > -float("inf"), score, 0.0)


@triton.jit
def _row(
    table: tl.tensor, row: tl.tensor, K: tl.constexpr, W: tl.constexpr
) -> tl.tensor:
    states = tl.arange(0, W)
    return tl.load(table + row * K + states, states < K, -float("inf"))


@triton.jit
def _square(table: tl.tensor, K: tl.constexpr, W: tl.constexpr) -> tl.tensor:
    i, j = tl.arange(0, W)[:, None], tl.arange(0, W)[None, :]
    return tl.load(table + i * K + j, (i < K) & (j < K), -float("inf"))


@triton.jit
def loss_kernel(
    emissions: tl.tensor,
    transitions: tl.tensor,
    batch: tl.tensor,
    rules: tl.tensor,
    masks: tl.tensor,
    rows: tl.tensor,
    offsets: tl.tensor,
    weights: tl.tensor,
    messages: tl.tensor,
    gradients: tl.tensor,
    losses: tl.tensor,
    K: tl.constexpr,
    W: tl.constexpr,
) -> None:
    """Program (b, 0) adds the expected counts among all paths of sentence b; (b, 1)
    subtracts those among the paths that its labels admit."""
    b, labelled = tl.program_id(0), tl.program_id(1)
    sentence, first = tl.load(batch + 2 * b), tl.load(batch + 2 * b + 1)
    labels = tl.load(offsets + sentence)
    length = tl.load(offsets + sentence + 1) - labels
    weight = tl.load(weights + sentence) * (1 - 2 * labelled)
    matrix = _square(transitions, K, W) + _square(rules, K, W)
    states = tl.arange(0, W)
    # Each token has two rows for each program: what arrives at it, and its alpha.
    own = messages + (4 * first + 2 * labelled) * W + states

    # alpha[t] = arriving[t] + scores[t], and arriving[t + 1, j] is the logarithm of the
    # sum over i of exp(alpha[t, i] + matrix[i, j]).
    arriving, end = _row(rules, K, K, W), _row(rules, K + 1, K, W)
    alpha, log_z, t = tl.zeros([W], tl.float32), (length * 0).to(tl.float64), length * 0
    while t < length:
        mask = _row(masks, tl.load(rows + labels + t), K, W)
        alpha = arriving + _row(emissions, first + t, K, W)
        alpha += tl.where(labelled == 1, mask, 0.0) + tl.where(
            t + 1 == length, end, 0.0
        )
        top = tl.max(alpha, 0)
        alpha -= _or_zero(top)
        log_z += top.to(tl.float64)
        tl.store(own + 4 * W * t, _or_zero(arriving))
        tl.store(own + 4 * W * t + W, alpha)
        joint = alpha[:, None] + matrix
        peak = _or_zero(tl.max(joint, 0))
        arriving = peak + tl.log(tl.sum(tl.exp(joint - peak[None, :]), 0))
        t += 1
    later = tl.exp(alpha)
    log_z += tl.where(length > 0, tl.log(tl.sum(later, 0)), 0.0).to(tl.float64)
    tl.store(losses + 2 * b + labelled, weight.to(tl.float64) * log_z)
    tl.debug_barrier()  # other threads may read what these have stored

    # P(i at t - 1, j at t) = P(j at t) * exp(alpha[t - 1, i] + matrix[i, j] - arriving[t, j])
    pairs = tl.zeros([W, W], tl.float32)
    while t > 0:
        t -= 1
        later /= tl.maximum(tl.sum(later, 0), 1e-30)
        cells = gradients + (K + first + t) * K + states
        tl.atomic_add(cells, weight * later, states < K, sem="relaxed")
        earlier = tl.load(own + 4 * W * tl.maximum(t - 1, 0) + W)
        earlier = tl.where(t > 0, earlier, -float("inf"))
        shares = tl.exp(earlier[:, None] + matrix - tl.load(own + 4 * W * t)[None, :])
        shares *= later[None, :]
        pairs += shares
        later = tl.sum(shares, 1)
    i, j = states[:, None], states[None, :]
    tl.atomic_add(
        gradients + i * K + j, weight * pairs, (i < K) & (j < K), sem="relaxed"
    )


@triton.jit
def viterbi_kernel(
    emissions: tl.tensor,
    rules: tl.tensor,
    offsets: tl.tensor,
    pointers: tl.tensor,
    path: tl.tensor,
    K: tl.constexpr,
    W: tl.constexpr,
) -> None:
    """Program b finds the best path of sentence b. Of equal states, the first wins."""
    first = tl.load(offsets + tl.program_id(0))
    stop = tl.load(offsets + tl.program_id(0) + 1)
    matrix = _square(rules, K, W)
    arriving, end = _row(rules, K, K, W), _row(rules, K + 1, K, W)
    best, t = tl.zeros([W], tl.float32), first
    while t < stop:
        best = arriving + _row(emissions, t, K, W) + tl.where(t + 1 == stop, end, 0.0)
        best -= _or_zero(tl.max(best, 0))
        arriving, sources = tl.max(best[:, None] + matrix, 0, return_indices=True)
        tl.store(pointers + t * W + tl.arange(0, W), sources.to(tl.uint8))
        t += 1
    top, state = tl.max(best, 0, return_indices=True)
    tl.debug_barrier()

    while t > first:
        t -= 1
        tl.store(path + t, tl.where(top > -float("inf"), state, -1))
        state = tl.load(pointers + tl.maximum(t - 1, first) * W + state).to(tl.int32)


def launch_options(n_states: int) -> dict[str, Any]:
    """Enough warps to leave each thread at most 32 transitions."""
    width = max(16, 1 << (n_states - 1).bit_length())
    return {"K": n_states, "W": width, "num_warps": max(1, width * width // 1024)}


def loss(
    emissions: Tensor, transitions: Tensor, batch: Tensor, *targets: Tensor
) -> tuple[Tensor, Tensor]:
    """The loss, and its gradients in one table: K rows for the transitions, then the tokens'.

    A row of `batch` is a sentence's number in the `targets`, and its first row of emissions.
    """
    n_tokens, n_states = emissions.shape
    options = launch_options(n_states)
    messages = emissions.new_empty(n_tokens, 4, options["W"])
    gradients = emissions.new_zeros(n_states + n_tokens, n_states)
    losses = emissions.new_empty(2 * len(batch), dtype=torch.float64)
    with torch.cuda.device_of(emissions):
        loss_kernel[len(batch), 2](
            emissions,
            transitions,
            batch,
            *targets,
            messages,
            gradients,
            losses,
            **options,
        )
    return losses.sum().float(), gradients


def viterbi(emissions: Tensor, rules: Tensor, offsets: Tensor) -> Tensor:
    """The best state of each token, or -1 throughout a sentence with no legal path."""
    options = launch_options(emissions.shape[1])
    pointers = emissions.new_empty(len(emissions), options["W"], dtype=torch.uint8)
    path = emissions.new_empty(len(emissions), dtype=torch.int32)
    with torch.cuda.device_of(emissions):
        viterbi_kernel[(len(offsets) - 1,)](
            emissions, rules, offsets, pointers, path, **options
        )
    return path
