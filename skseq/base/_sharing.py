"""Large read-only parameters, which clones share."""

import copy
from typing import ClassVar, Self

from sklearn.base import BaseEstimator


class SharesParameters:
    """Makes ``clone`` pass on the parameters in any base's `_shared` without copying them."""

    _shared: ClassVar[tuple[str, ...]] = ()

    def __sklearn_clone__(self) -> Self:
        shared = {
            name for cls in type(self).__mro__ for name in vars(cls).get("_shared", ())
        }
        bare = copy.copy(self)
        bare.__dict__.update(dict.fromkeys(shared))
        clone = BaseEstimator.__sklearn_clone__(bare)
        clone.__dict__.update({name: getattr(self, name) for name in shared})
        return clone
