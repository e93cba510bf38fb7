"""From a model to nodes and arrays."""

import copyreg
import os
from collections import abc
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..._data import Strings
from ..._features import read_vectors
from ..._neural.config import Config
from ..._utils import Array
from ...base import VectorParameters
from . import _nodes
from ._builtins import BUILTINS
from ._configs import config_to_dict
from ._nodes import COLLECTIONS, MAPPINGS, SCALARS, Value
from ._table import ESTIMATORS, MODELS, RECORDS, Entry, tag_of
from ._trust import find, name_of


class UnsavableError(TypeError):
    """A part of a model cannot be stored."""


def nearest_estimator(cls: type) -> str | None:
    """The name of the class, or else of its nearest base, that is among the `ESTIMATORS`."""
    ours = (base for base in cls.__mro__ if base.__module__.startswith("skseq."))
    return next((name for name in map(name_of, ours) if name in ESTIMATORS), None)


class Writer:
    """Collects the nodes and the arrays of the values that it is given."""

    def __init__(self, substitute: Callable[[Any, str], Any]) -> None:
        self._substitute = substitute
        self.nodes: list[_nodes.Node] = []
        #: Where in the model each node is.
        self.places: list[str] = []
        self.arrays: dict[str, Array] = {}
        # Holds each object, to keep its id.
        self._seen: dict[int, tuple[Any, int | None]] = {}

    def write(self, value: Any, where: str, is_data: bool = False) -> Value:
        """What stands for `value` in a node; `where` names it in errors.

        `is_data` is true within our estimators' parameters, where only the items of a container
        matter, and not its class.
        """
        if type(value) in SCALARS:
            return value
        if type(value) not in (list, tuple, dict, np.ndarray):
            for scalar in str, int, float:  # such as an Enum of strings
                if isinstance(value, scalar) and not isinstance(value, np.generic):
                    return getattr(scalar, f"__{scalar.__name__}__")(value)
            if (type(value).__module__, type(value).__name__) == ("torch", "device"):
                return str(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, None
            try:
                node = self._node(self._substitute(value, where), where, is_data)
            except UnsavableError:
                raise
            except (TypeError, ValueError, AttributeError) as error:
                raise UnsavableError(f"Cannot save {where}: {error}.") from error
            self._seen[id(value)] = value, len(self.nodes)
            self.nodes.append(node)
            self.places.append(where)
        if (index := self._seen[id(value)][1]) is None:
            raise UnsavableError(f"Cannot save {where}, which contains itself.")
        return (index,)

    def _items(
        self, items: Iterable[Any], where: str, is_data: bool = False
    ) -> list[Value]:
        items = list(items)
        if set(map(type, items)) <= SCALARS:
            return items
        return [self.write(x, f"{where}[{i}]", is_data) for i, x in enumerate(items)]

    def _entries(
        self, entries: dict[str, Any], where: str, is_data: bool = False
    ) -> dict[str, Value]:
        return {k: self.write(x, f"{where}.{k}", is_data) for k, x in entries.items()}

    def _node(self, value: Any, where: str, is_data: bool) -> _nodes.Node:
        if tag := tag_of(type(value)):
            return self._record(tag, RECORDS[tag], value.__getattribute__, where)
        if base := nearest_estimator(type(value)):
            return self._estimator(value, base, where)
        if isinstance(value, Config):
            value = config_to_dict(value)
        value = _as_container(value, is_data)
        cls = type(value)
        if cls in COLLECTIONS.values():
            return _nodes.Collection(cls.__name__, self._items(value, where, is_data))
        if cls in MAPPINGS.values():
            values = list(self._entries(value, where, is_data).values())
            return _nodes.Mapping(cls.__name__, self._items(value, where), values)
        for name, builtin in BUILTINS.items():
            if builtin.matches(value):
                return _nodes.Builtin(name, self._items(builtin.split(value), where))
        if isinstance(value, np.ndarray):
            member = f"{len(self.arrays)}.npy"
            self.arrays[member] = np.asarray(value)
            return _nodes.Array(member)
        if cls is MethodType:
            return _nodes.Method(name_of(value), self.write(value.__self__, where))
        if isinstance(value, type | FunctionType) or _is_importable(value):
            return _nodes.Code(_importable_name(value))
        arguments, state = _reduce(value)
        return _nodes.Object(
            _importable_name(cls),
            None if arguments is None else self._items(arguments, where),
            self.write(state, where),
        )

    def _record(
        self, tag: str, entry: Entry, get: Callable[[str], Any], where: str
    ) -> _nodes.Record:
        fields = {
            key: self.write(get(name), f"{where}.{name}")
            for key, (name, _) in entry.attributes().items()
        }
        return _nodes.Record(tag, entry.version, fields)

    def _estimator(self, estimator: Any, base: str, where: str) -> _nodes.Estimator:
        name, tag, model = _importable_name(type(estimator)), ESTIMATORS[base], None
        state = dict(getattr(estimator, "_saved_state", estimator.__getstate__)())
        if isinstance(estimator, VectorParameters):
            state["embeddings"] = _kept_vectors(estimator)
        names = [key for key in estimator.get_params(deep=False) if key in state]
        parameters = {key: state.pop(key) for key in names}
        stored = self._entries(parameters, where, is_data=True)
        if tag is not None:
            entry = MODELS[tag]
            if all(own.name in state for own in entry.attributes().values()):
                model = self._record(tag, entry, state.pop, where)
                state = {k: v for k, v in state.items() if k not in entry.derived}
        return _nodes.Estimator(name, stored, model, self._entries(state, where))


def _kept_vectors(estimator: VectorParameters) -> Any:
    """`embeddings` as it is stored: of vectors given in memory, only those that a model keeps."""
    source = estimator.embeddings
    if source is None or isinstance(source, str | os.PathLike):
        return source
    kept = getattr(getattr(estimator, "model_", None), "vectors", None)
    return kept or read_vectors(source, estimator.max_vectors, Strings.pack())


def _as_container(value: Any, is_data: bool) -> Any:
    """A list or a dict in place of a view, a table's column or, with `is_data`, any container."""
    cls = type(value)
    if cls in COLLECTIONS.values() or cls in MAPPINGS.values():
        return value
    is_column = cls.__module__.partition(".")[0] in ("pandas", "polars")
    if isinstance(value, range | abc.KeysView | abc.ValuesView) or (
        is_column and any(hasattr(cls, name) for name in ("tolist", "to_list"))
    ):
        return list(value)
    if not is_data or callable(value) or hasattr(cls, "fit"):
        return value
    if hasattr(cls, "columns"):
        return np.asarray(value, object)
    if isinstance(value, abc.Mapping):
        return dict(value)
    is_own_kind = isinstance(value, np.ndarray | np.generic | bytes)
    if isinstance(value, abc.Collection) and not is_own_kind:
        return set(value) if isinstance(value, abc.Set) else list(value)
    return value


def _is_importable(code: Any) -> bool:
    with suppress(AttributeError, ImportError, ValueError):
        return callable(code) and find(name_of(code)) is code
    return False


def _importable_name(code: Any) -> str:
    if _is_importable(code):
        return name_of(code)
    raise TypeError(
        f"{getattr(code, '__qualname__', code)} has no name that loading could import. Define "
        "it with def or class at the top level of a module"
    )


def _reduce(value: Any) -> tuple[Any, Any]:
    """The constructor's arguments, if it must be called, and the state.

    Of pickle's protocol, this is the part that needs no code but the value's own class.
    """
    cls: Any = type(value)
    if isinstance(value, BaseEstimator):
        # Asked of the class, since a FrozenEstimator answers for the one within.
        return None, getattr(cls, "_saved_state", cls.__getstate__)(value)
    if cls.__module__ == "sklearn.utils._metadata_requests":
        # A request refers back to its estimator, only to name it in messages.
        owner = getattr(value, "owner", "")
        if not isinstance(owner, str):
            return None, vars(value) | {"owner": type(owner).__name__}
    advice = (
        "Replace it with an estimator, a top-level function, or plain values and arrays"
    )
    try:
        reduced: Any = (*value.__reduce_ex__(4), None, None, None)
    except TypeError as error:
        raise TypeError(f"a {cls.__name__} cannot be stored. {advice}") from error
    make, arguments, state, items, entries = reduced[:5]
    if items is not None or entries is not None:  # a subclass of list or dict
        return [list(items) if entries is None else dict(entries)], state
    if make is cls:
        return arguments, state
    if arguments and arguments[0] is cls:
        if make.__name__.startswith("__pyx_unpickle"):  # Cython's
            return None, state if arguments[2] is None else arguments[2]
        if make is vars(copyreg)["__newobj__"] or len(arguments) == 1:
            return arguments[1:] or None, state
    raise TypeError(f"a {cls.__name__} cannot be rebuilt without pickle. {advice}")
