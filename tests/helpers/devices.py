"""Checks of the CUDA path that need no GPU."""

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves


class OneDevice(TorchFunctionMode):
    """Fails any operation whose tensors are on different devices, as CUDA would."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        tensors = [
            t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t) and t.ndim
        ]
        assert len({t.device for t in tensors}) <= 1, function
        return function(*args, **kwargs or {})


DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
