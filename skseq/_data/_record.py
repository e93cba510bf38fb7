"""The base of everything that a fitted model is made of."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(eq=False, repr=False)
class Record:
    """A dataclass whose fields are arrays, plain values or other records.

    Only the fields are pickled and saved, so their names are part of the file format.
    Whatever can be derived from them belongs in a ``cached_property``.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**state)  # type: ignore[misc]
