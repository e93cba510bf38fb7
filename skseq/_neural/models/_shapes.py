"""The shapes of a network's weights, found without allocating them.

A file's config may ask for any size, so it is built on torch's meta device, which has no data.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

#: Building calls torch some tens of times for each weight.
_CALLS_PER_WEIGHT = 1000
#: The most numbers in a table that is computed and not stored, such as that of positions.
_LARGEST_TABLE = 2**28
_ELEMENTWISE = {
    "abs", "add", "div", "floordiv", "mod", "mul", "neg", "normal", "pow", "rdiv", "remainder",
    "rpow", "sin", "sub", "uniform", "kaiming_uniform",
}  # fmt: skip


def _known_shape(name: str, arguments: list[Any]) -> Any:
    """The shape of the result, for the functions that our own layers are built with."""
    if name in _ELEMENTWISE:
        tensors = (item for item in arguments if isinstance(item, Tensor))
        return np.broadcast_shapes(*(tensor.shape for tensor in tensors))
    sizes = [item for item in arguments if isinstance(item, int)]
    match name:
        case "randn":
            return sizes
        case "arange":
            return [len(range(*sizes))]
        case "linspace":
            return sizes[-1:]
        case "repeat":
            return np.multiply(
                sizes, [1] * (len(sizes) - arguments[0].ndim) + [*arguments[0].shape]
            ).tolist()
    return None


class _MetaBuild(TorchFunctionMode):
    """Stops a build that goes on and on, and spares our own layers the meta functions.

    Those import torch's compiler, which would add over a second to loading.
    """

    def __init__(self, n_calls: int, only_own_layers: bool) -> None:
        super().__init__()
        self._left, self._only_own_layers = n_calls, only_own_layers

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self._left, kwargs = self._left - 1, kwargs or {}
        if self._left < 0:
            raise ValueError("a network has more layers than weights")
        name, arguments = function.__name__.strip("_"), [*args, *kwargs.values()]
        shape = _known_shape(name, arguments) if self._only_own_layers else None
        if shape is None:
            return function(*args, **kwargs)
        return torch.empty(shape, device="meta")


def weight_shapes(
    build: Callable[[], nn.Module], n_weights: int, only_own_layers: bool
) -> dict[str, tuple[int, ...]]:
    """Those of the network that `build` makes, which should have about so many."""
    n_calls = _CALLS_PER_WEIGHT * n_weights
    with torch.device("meta"), _MetaBuild(n_calls, only_own_layers):
        network = build()
    for table in network.buffers():
        if table.numel() > _LARGEST_TABLE:
            raise ValueError(f"a network has a table of shape {tuple(table.shape)}")
    return {name: tuple(weight.shape) for name, weight in network.state_dict().items()}
