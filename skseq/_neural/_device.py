"""Devices, precision, threads and random state."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from .._compute import Array

#: torch draws from one generator for the whole process, so seeded sections take turns.
_RANDOM_LOCK = threading.RLock()
_THREADS_LOCK = threading.Lock()
_FOUND: list[int] = []


def resolve_device(name: Any) -> torch.device:
    """The device that a ``device`` parameter means on this machine."""
    name = str(name)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda' or like 'cuda:1'; got {name!r}."
        )
    count = (
        torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    )
    if name == "cpu" or (name == "auto" and not count):
        return torch.device("cpu")
    if int(name.partition(":")[2] or 0) >= count:
        raise ValueError(
            f"device={name!r}, but torch {torch.__version__} finds {count} CUDA device(s). "
            "Set device='auto' or 'cpu', or install a CUDA build of torch."
        )
    return torch.device(name if ":" in name else f"cuda:{torch.cuda.current_device()}")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def to_device(array: Array, like: Tensor) -> Tensor:
    """A host array, on the device of `like`."""
    return torch.from_numpy(array).to(like.device)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for a while, and then put its random state back."""
    gpus = [device] if device.type == "cuda" else []
    with _RANDOM_LOCK, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


@contextmanager
def using_threads(n_threads: int | None) -> Iterator[None]:
    """Set torch's number of threads for a while. Its default obeys joblib's workers."""
    if n_threads is None:
        yield
        return
    # A new thread starts with whatever was set last, so all restore what the first found.
    with _THREADS_LOCK:
        _FOUND.append(_FOUND[0] if _FOUND else torch.get_num_threads())
        torch.set_num_threads(n_threads)
    try:
        yield
    finally:
        with _THREADS_LOCK:
            torch.set_num_threads(_FOUND.pop())
