"""Sentences that stay packed from one step of a Pipeline to the next."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._utils import Array, gc_paused
from ._sentences import Packed, ragged, split_ragged


@Sequence.register
class LazySentences(Packed, np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for a 1-D object array of lists of tokens, which it builds on first use.

    Making a dict for each token takes longer than tagging it, so skseq's estimators read
    `packed` instead. That is dropped once the tokens exist, since a user may then change them.
    """

    ndim, dtype = 1, np.dtype(object)

    def _rows(self) -> Array:
        if (packed := self.packed) is not None:
            with gc_paused():
                rows = ragged(split_ragged(packed.tokens(), packed.offsets))
            vars(self).setdefault("_array", rows)  # another thread may have been first
            self.packed = None
        return vars(self)["_array"]

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __len__(self) -> int:
        packed = self.packed
        return len(self._rows() if packed is None else packed)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._rows(), dtype, copy=copy)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, **options: Any
    ) -> Any:
        if "out" in options:
            options["out"] = tuple(map(_unwrapped, options["out"]))
        return getattr(ufunc, method)(*map(_unwrapped, inputs), **options)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows())

    def __getitem__(self, index: Any) -> Any:
        return self._rows()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._rows()[index] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"An array of sentences has no attribute {name!r}.")
        return getattr(self._rows(), name)

    def __reduce__(self) -> Any:
        """A copy is a plain array, which does not hold what would make the columns."""
        return self._rows().__reduce__()

    def __repr__(self) -> str:
        return repr(self._rows())

    def __str__(self) -> str:
        return str(self._rows())


def _unwrapped(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, LazySentences) else value
