"""The names of the columns that an estimator was fitted on."""

from typing import Any

import numpy as np

from .._utils import Array


def _names_of(X: Any) -> list[str] | None:
    """As in scikit-learn, a table has names only if all are strings."""
    names = list(getattr(X, "columns", ()))
    return (
        list(map(str, names)) if {isinstance(n, str) for n in names} == {True} else None
    )


class RemembersColumns:
    """Refuses a table with other columns than training's. Input without names is taken as it is."""

    _columns_: list[str] | None

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns, if `fit` was given a table."""
        if self._columns_ is None:
            raise AttributeError("feature_names_in_ is set only by a fit on a table.")
        return np.array(self._columns_, object)

    def _learn_columns(self, X: Any) -> None:
        self._columns_ = _names_of(X)

    def _check_columns(self, X: Any, name: str = "X") -> None:
        expected = self._columns_
        if expected is not None and (names := _names_of(X)) not in (None, expected):
            raise ValueError(
                f"{name} has the columns {names}, but the model was fitted on {expected}. The "
                "feature names should match those that were passed during fit, in the same order."
            )
