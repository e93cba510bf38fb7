"""Large read-only parameters, which clones share."""

import copy
import os
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from .._data import Strings
from .._features import read_vectors


class SharesParameters:
    """Makes ``clone`` pass on the parameters in any base's `_shared` without copying them."""

    _shared: ClassVar[tuple[str, ...]] = ()

    def __sklearn_clone__(self) -> Self:
        shared = {
            name
            for kind in type(self).__mro__
            for name in vars(kind).get("_shared", ())
        }
        bare = copy.copy(self)
        bare.__dict__.update(dict.fromkeys(shared))
        twin = BaseEstimator.__sklearn_clone__(bare)
        twin.__dict__.update({name: getattr(self, name) for name in shared})
        return twin


class TakesVectors(SharesParameters):
    """For estimators with the parameters `embeddings` and `max_vectors`."""

    _shared = ("embeddings",)
    embeddings: Any
    max_vectors: Any

    def _saved_state(self) -> dict[str, Any]:
        """What `skseq.save` stores: of vectors given in memory, only those that are kept."""
        state: dict[str, Any] = dict(self.__getstate__())  # type: ignore[call-overload]
        source = self.embeddings
        if source is not None and not isinstance(source, str | os.PathLike):
            kept = getattr(state.get("model_"), "vectors", None)
            state["embeddings"] = kept or read_vectors(
                source, self.max_vectors, Strings.pack()
            )
        return state
