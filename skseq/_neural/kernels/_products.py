"""Linear layers, each multiplied in the way that is fastest where it runs.

Prediction on a CPU uses packed weights. Training uses torch, whose MKL leaves half of an AMD core
with AVX-512 idle. Its convolutions go to oneDNN, which does not, but compiles a kernel for each
new shape. So there flat batches are rounded up to a few sizes, and multiplied as convolutions.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils import Array
from ..device import on_host
from ..inputs import MIN_ROUNDED_ROWS, round_rows
from ..packed import GELU, HAS_TILES, IDENTITY, TANH, PackedLinear
from ._prediction import current_prediction, share_range

#: With fewer images than this, and one thread, torch would not choose oneDNN.
_IMAGES = 16
_ACTIVATIONS = {None: IDENTITY, "gelu": GELU, "tanh": TANH}
_PACKED: WeakKeyDictionary[nn.Module, dict[object, Any]] = WeakKeyDictionary()


@cache
def _mkl_is_slow() -> bool:
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    is_amd = capabilities.get("sse4a")
    return bool(is_amd and capabilities.get("avx512_f"))


def needs_round_rows() -> bool:
    """Whether training on this CPU gains if flat batches have `round_rows` rows."""
    onednn: Any = torch.backends.mkldnn
    return _mkl_is_slow() and onednn.is_available() and onednn.enabled


def packs_weights(x: Tensor) -> bool:
    """Whether a layer with this input runs on our kernels for prediction."""
    return HAS_TILES and current_prediction() is not None and on_host(x)


def keep_packed[Form](layer: nn.Module, key: object, pack: Callable[[], Form]) -> Form:
    """What `pack` gives. In prediction it is called once, and kept while the layer lives."""
    if current_prediction() is None:
        return pack()
    forms = _PACKED.setdefault(layer, {})
    return forms[key] if key in forms else forms.setdefault(key, pack())


def _parameters(layers: Sequence[Any]) -> tuple[Tensor, Tensor]:
    pairs: list[Any] = [
        (layer.weight_ih_l0, layer.bias_ih_l0 + layer.bias_hh_l0)
        if hasattr(layer, "weight_ih_l0")
        else (layer.weight, layer.bias)
        for layer in layers
    ]
    weights, biases = zip(*pairs, strict=True)
    return (torch.cat(weights), torch.cat(biases)) if pairs[1:] else pairs[0]


def pack_layers(layers: Sequence[nn.Module], in_8_bits: bool = False) -> PackedLinear:
    """These layers side by side."""
    weight, bias = (part.detach().numpy() for part in _parameters(layers))
    return PackedLinear.of(weight, bias, in_8_bits)


def packed_linear(*layers: nn.Module) -> PackedLinear:
    """`pack_layers`, once for all predictions."""
    return keep_packed(layers[0], len(layers), partial(pack_layers, layers))


def linear(
    x: Tensor,
    *layers: nn.Module,
    residual: Tensor | None = None,
    activation: Literal["gelu", "tanh"] | None = None,
) -> Tensor:
    """The outputs of linear layers, or the input terms of LSTMs, side by side.

    Then the `residual` is added, and the `activation` applied.
    """
    if not packs_weights(x):
        output = _multiply_in_torch(x, *_parameters(layers))
        output = output if residual is None else residual + output
        return getattr(nn.functional, activation)(output) if activation else output
    layer, rows = packed_linear(*layers), as_matrix(x)
    rest = None if residual is None else as_matrix(residual)
    out = np.empty((len(rows), layer.n_outputs), np.float32)
    write = partial(layer.write, out, rows, rest, _ACTIVATIONS[activation])
    share_range(write, len(layer.panels), work=len(rows) * layer.panels.size)
    return torch.from_numpy(out.reshape(*x.shape[:-1], layer.n_outputs))


def as_matrix(x: Tensor) -> Array:
    """Contiguous, with the last axis for its columns."""
    return np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1])


def _multiply_in_torch(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    is_flat = x.ndim == 2 and x.requires_grad and on_host(x) and needs_round_rows()
    if not (is_flat and MIN_ROUNDED_ROWS <= len(x) == round_rows(len(x))):
        return nn.functional.linear(x, weight, bias)
    images = x.reshape(_IMAGES, -1, 1, x.shape[1]).permute(0, 3, 1, 2)
    products = nn.functional.conv2d(images, weight[:, :, None, None], bias)
    return products.permute(0, 2, 3, 1).reshape(len(x), -1)


class Linear(nn.Linear):
    """``nn.Linear``, through `linear`."""

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self)
