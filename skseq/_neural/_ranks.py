"""The processes that ``torchrun`` starts. Each makes the same call with the same data."""

import atexit
import multiprocessing
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import joblib
import torch
from torch import Tensor, distributed, nn

from .._utils import Array


def local_rank() -> int | None:
    """This process's number on its machine, if it is one of several under ``torchrun``.

    The workers of a parallel search inherit its variables, but are no part of the run.
    """
    if (
        distributed.is_available()
        and distributed.is_torchelastic_launched()
        and int(os.environ["WORLD_SIZE"]) > 1
        and multiprocessing.current_process().name == "MainProcess"
    ):
        return int(os.environ["LOCAL_RANK"])
    return None


@dataclass(frozen=True)
class Ranks:
    """This process, among the `size` that train one network. Usually it is alone."""

    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> "Ranks":
        """Meet the others, unless the program has done so already."""
        if local_rank() is None:
            return cls()
        if not distributed.is_initialized():
            on_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
            distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpus else "gloo")
            atexit.register(_leave)
        return cls(distributed.get_rank(), distributed.get_world_size())

    def broadcast[Value](self, compute: Callable[[], Value]) -> Value:
        """What the first process computes, for all of them."""
        box: list[Any] = [None if self.rank else compute()]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def require_same(self, value: Any) -> None:
        """Refuse, in every process, to train on what differs between them."""
        if self.size == 1:
            return
        digests = [None] * self.size
        distributed.all_gather_object(digests, joblib.hash(value))
        if len(set(digests)) > 1:
            raise ValueError(
                "Under torchrun, every process must call fit with the same parameters and "
                "data, in the same order; fit divides the work. Seed any split or sampler."
            )

    def mean(self, value: Tensor) -> float:
        """The mean of each process's number."""
        if self.size > 1:
            distributed.all_reduce(value)
        return value.item() / self.size

    def shard(
        self, network: nn.Module, loss: Callable[[Array], Tensor]
    ) -> Callable[[Array], Tensor]:
        """A loss of this process's part of a batch, whose gradients are the whole batch's."""
        if self.size == 1:
            return loss
        layer: Any
        for layer in network.modules():
            if getattr(layer, "sparse", False):
                layer.sparse = False  # NCCL sums no sparse gradients
        names = dict(network.named_modules())
        parallel = nn.parallel.DistributedDataParallel(
            _Objective(network, loss),
            forward_sync_buffers=False,
            # A pretrained encoder may have a head that nothing reads.
            find_unused_parameters=any("pretrained" in name for name in names),
        )

        def shard_loss(batch: Array) -> Tensor:
            # A process that a small batch leaves idle must still take part in the mean.
            part = batch[self.rank :: self.size]
            return parallel(part) * self.size if len(part) else parallel(batch[:1]) * 0

        return shard_loss


class _Objective(nn.Module):
    def __init__(self, network: nn.Module, loss: Callable[[Array], Tensor]) -> None:
        super().__init__()
        self.network, self.forward = network, loss


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
