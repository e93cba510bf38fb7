"""Devices, precision, threads and random state."""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .._utils import Array
from ._ranks import local_rank
from .inputs import Backend, map_arrays

#: torch draws from one generator for the whole process, so seeded sections take turns.
_RANDOM_LOCK = threading.RLock()
#: The one type of device that is the host.
_HOST = "cpu"
#: The functions of torch that draw random numbers.
_DRAWS = re.compile(r"rand(n|int|perm)?|(\w+_)?(normal|uniform|bernoulli)_?")
_TURNS: defaultdict[torch.device, Any] = defaultdict(threading.RLock)


def resolve_device(name: Any) -> torch.device:
    """The device that a ``device`` parameter means on this machine."""
    name = str(name)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda' or like 'cuda:1'; got {name!r}."
        )
    # CUDA does not survive a fork, and the parent may have started it.
    is_fork = using_threads.is_forced or torch.cuda._is_in_bad_fork()
    if name == "cpu" or (name == "auto" and is_fork):
        return torch.device("cpu")
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto" and not count:
        return torch.device("cpu")
    if ":" not in name and (rank := local_rank()) is not None:
        name = f"cuda:{rank}"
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


def on_host(place: Tensor | torch.device) -> bool:
    """Whether numba kernels can read the tensors there, with no wait for a device."""
    return (place.device if isinstance(place, Tensor) else place).type == _HOST


def backend_of(device: torch.device) -> Backend:
    """How batches are laid out for it."""
    return "cpu" if on_host(device) else "gpu"


def to_device(batch: Any, device: torch.device) -> Any:
    """An array as a tensor, or a whole batch with tensors for its arrays.

    Each copy to a GPU costs a call, so all arrays of one dtype travel together. The copies do
    not wait for earlier work.
    """
    if on_host(device):
        return map_arrays(torch.from_numpy, batch)
    by_dtype, parts = defaultdict(list), {}
    map_arrays(lambda array: by_dtype[array.dtype].append(array.ravel()), batch)
    for dtype, arrays in by_dtype.items():
        packed = torch.from_numpy(np.concatenate(arrays))
        packed = packed.pin_memory() if device.type == "cuda" else packed
        packed = packed.to(device, non_blocking=True)
        parts[dtype] = iter(packed.split_with_sizes(list(map(len, arrays))))
    return map_arrays(lambda array: next(parts[array.dtype]).view(array.shape), batch)


def to_host(tensor: Tensor) -> Array:
    """As a float32 NumPy array."""
    return tensor.detach().float().cpu().numpy()


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    """Say what to change if the GPU runs out of memory."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise torch.OutOfMemoryError(f"The GPU ran out of memory. {advice}") from error


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and make `device` the current one, and afterwards put both back."""
    gpus = [device] if device.type == "cuda" else []
    with _RANDOM_LOCK, torch.random.fork_rng(gpus), as_current(device):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


class OwnGenerator(TorchFunctionMode):
    """Draws this thread's initial weights from a new generator.

    Unlike `seeded`, it waits for no fit, and takes no lock that a forked child would inherit.
    """

    def __init__(self) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(0)

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if _DRAWS.fullmatch(function.__name__):
            kwargs = kwargs | {"generator": self._generator}
        return function(*args, **kwargs)


class _Setting:
    """A setting of the whole process, which several threads change for a while."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], None]) -> None:
        self._read, self._write = read, write
        self._lock = threading.Lock()
        self._originals: list[Any] = []

    @contextmanager
    def __call__(self, value: Any) -> Iterator[None]:
        """None changes nothing."""
        if value is None:
            yield
            return
        with self._lock:
            original = self._originals[0] if self._originals else self._read()
            self._originals.append(original)
            self._write(value)
        try:
            yield
        finally:
            with self._lock:
                self._restore(self._originals.pop())

    def _restore(self, original: Any) -> None:
        if not self._originals:
            self._write(original)


class _ThreadSetting(_Setting):
    """Each thread has its own, and a new one starts with whatever was set last."""

    is_forced = False

    def force_one_thread(self) -> None:
        """From now on, whatever is asked for."""
        self.is_forced = True
        self._lock, self._originals = threading.Lock(), [1] * len(self._originals)
        self._write = lambda _: torch.set_num_threads(1)
        self._write(1)

    def _restore(self, original: Any) -> None:
        self._write(original)


def _precision_setting(operator: Any) -> _Setting:
    def write(precision: str) -> None:
        operator.fp32_precision = (
            "none"  # first, so that an inherited one stays inherited
        )
        if operator.fp32_precision != precision:
            operator.fp32_precision = precision

    return _Setting(lambda: operator.fp32_precision, write)


#: Sets torch's number of threads. Its default obeys joblib's workers.
using_threads = _ThreadSetting(torch.get_num_threads, torch.set_num_threads)
_backends: Any = torch.backends
_PRECISIONS = {
    device: list(map(_precision_setting, operators))
    for device, operators in [
        ("cpu", [_backends.mkldnn.matmul]),
        ("cuda", [_backends.cuda.matmul, _backends.cudnn.conv, _backends.cudnn.rnn]),
    ]
}
_cudnn_attention = _Setting(
    torch.backends.cuda.cudnn_sdp_enabled, torch.backends.cuda.enable_cudnn_sdp
)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Keep products from rounding to TF32 or bfloat16, whose errors depend on the batch."""
    with ExitStack() as stack:
        for setting in _PRECISIONS.get(device.type, []):
            stack.enter_context(setting("ieee"))
        yield


def without_cudnn_attention(device: torch.device) -> AbstractContextManager[None]:
    """That back end plans anew for each shape, and nearly every batch has its own."""
    return _cudnn_attention(False if device.type == "cuda" else None)


def as_current(device: torch.device) -> AbstractContextManager[Any]:
    """Make it this thread's current device, if it is a GPU."""
    return torch.cuda.device(device.index if device.type == "cuda" else -1)


def device_turn(device: torch.device) -> AbstractContextManager[Any]:
    """Threads prepare blocks side by side, but only one block at a time takes a GPU's memory."""
    return nullcontext() if on_host(device) else _TURNS[device]


def _after_fork() -> None:
    """A child has its parent's locks and OpenMP pool, but not the threads that they wait for."""
    global _RANDOM_LOCK
    _RANDOM_LOCK = threading.RLock()
    _TURNS.clear()
    using_threads.force_one_thread()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
