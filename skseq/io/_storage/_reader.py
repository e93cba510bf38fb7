"""From nodes to a model. Each part is checked before anything is built on it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields, is_dataclass
from inspect import getattr_static
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..._utils import Array
from . import _nodes, _sklearn
from ._builtins import BUILTINS
from ._nodes import COLLECTIONS, MAPPINGS, Value
from ._table import ESTIMATORS, MODELS, RECORDS, Entry, class_of, tag_of
from ._trust import find, is_allowed, is_loss, name_of
from ._types import conform
from ._writer import nearest_estimator

#: A node can be referred to any number of times, so the bytes that loading processes are limited
#: too: to _BASE_BUDGET, plus _BUDGET_RATIO times the size of the nodes and arrays.
_BASE_BUDGET, _BUDGET_RATIO = 2**26, 32
#: The bytes charged for each item of a container.
_ITEM_SIZE = 16
#: Freeing or hashing parts that are nested much deeper would overflow the stack.
_MAX_DEPTH = 500


class NewerVersionError(ValueError):
    """A file has something that this version of skseq does not know."""


class Reader:
    """Builds nodes whose names are all trusted.

    `read_array` returns a member by its name. `size` is the bytes of the nodes and arrays.
    `attach` is called with each record that needs an ONNX graph.
    """

    def __init__(
        self,
        read_array: Callable[[str], Array],
        size: int,
        attach: Callable[[Any], None] | None,
    ) -> None:
        self._read_array, self._attach = read_array, attach
        self._budget = _BASE_BUDGET + _BUDGET_RATIO * size
        self.built: list[Any] = []
        # The depth of each node so far; the last grows as its node's parts are looked up.
        self._depths: list[int] = []
        self._factories: list[tuple[defaultdict[Any, Any], Any]] = []

    def read(self, nodes: list[_nodes.Node], root: Value) -> Any:
        """The estimator that `root` stands for."""
        for node in nodes:  # an estimator's module may define the encoder that it holds
            if isinstance(node, _nodes.Estimator):
                find(node.name)
        for node in nodes:
            self._depths.append(0)
            self.built.append(self._build(node))
        for mapping, factory in self._factories:
            mapping.default_factory = factory
        model = self._value(root)
        if not hasattr(type(model), "get_params"):
            raise ValueError("it holds no estimator")
        return model

    def _value(self, value: Value) -> Any:
        if not isinstance(value, tuple):
            return value
        part, depth = self.built[value[0]], self._depths[value[0]] + 1
        if depth > _MAX_DEPTH:
            raise ValueError(f"its parts are nested over {_MAX_DEPTH} deep")
        self._depths[-1] = max(self._depths[-1], depth)
        return part

    def _values(self, items: list[Value]) -> list[Any]:
        return list(map(self._value, items)) if tuple in map(type, items) else items

    def _entries(self, entries: dict[str, Value]) -> dict[str, Any]:
        return {key: self._value(value) for key, value in entries.items()}

    def _spend(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise ValueError("it refers to the same parts too many times")

    def _charge(self, values: Iterable[Any], *, deep: bool) -> None:
        """Count these values and, if `deep`, all that their containers and records hold."""
        for value in values:
            cls = type(value)
            if cls is np.ndarray:
                self._spend(value.nbytes)
            elif isinstance(value, str | bytes):
                self._spend(len(value))
            elif isinstance(value, list | tuple | set | frozenset | dict):
                self._spend(_ITEM_SIZE * len(value))
                if deep:
                    self._charge(value, deep=True)
                    self._charge(getattr(value, "values", tuple)(), deep=True)
            # Many models may share their word vectors, of which they copy nothing.
            elif deep and (tag := tag_of(cls)) and tag != "vectors":
                attributes = RECORDS[tag].attributes().values()
                self._charge((getattr(value, a.name) for a in attributes), deep=True)

    def _keys(self, items: list[Value]) -> list[Any]:
        """Values to hash. Hashing a tuple goes through all of it, however deep."""
        keys = self._values(items)
        if keys is not items:
            self._charge(keys, deep=True)
        return keys

    def _build(self, node: _nodes.Node) -> Any:
        match node:
            case _nodes.Collection(kind, items):
                resolve = self._keys if kind in ("set", "frozenset") else self._values
                return COLLECTIONS[kind](resolve(items))
            case _nodes.Mapping(kind, keys, values):
                return _mapping(kind, self._keys(keys), self._values(values))
            case _nodes.Array(member):
                return self._read_array(member)
            case _nodes.Builtin(kind, parts):
                return self._builtin(kind, self._values(parts))
            case _nodes.Record():
                return self._record(node)
            case _nodes.Estimator():
                return self._estimator(node)
            case _nodes.Object():
                return self._object(node)
            case _nodes.Code(name):
                return find(name)
            case _nodes.Method(name, reference):
                owner = self._value(reference)
                holder, _, method = name.rpartition(".")
                if name_of(type(owner)) != holder:
                    raise ValueError(f"{name} is bound to something else")
                return getattr(owner, method)

    def _builtin(self, kind: str, parts: list[Any]) -> Any:
        builtin = BUILTINS[kind]
        self._spend(builtin.overhead)
        checked = []
        for part, expected in zip(parts, builtin.types, strict=True):
            # Only msgspec's own types look into a container.
            self._charge([part], deep=not isinstance(expected, type))
            checked.append(conform(part, expected, f"a {kind} value"))
        value = builtin.build(*checked)
        if isinstance(value, defaultdict):
            # Set last, or a check that looks up a missing key would call the file's function.
            self._factories.append((value, value.default_factory))
            value.default_factory = None
        return value

    def _attributes(self, node: _nodes.Record, table: dict[str, Any]) -> dict[str, Any]:
        """A record's checked fields, in the present version, by their attributes' names."""
        entry: Entry | None = table.get(node.tag)
        if entry is None or node.version > entry.version:
            raise NewerVersionError(f"version {node.version} of {node.tag!r:.50}")
        stored = self._entries(node.fields)
        self._charge(stored.values(), deep=True)
        for upgrade in entry.upgrades[node.version - 1 :]:
            stored = upgrade(stored)
        if mismatched := stored.keys() ^ entry.fields.keys():
            raise ValueError(
                f"its {node.tag} has or lacks the field {min(mismatched)!r:.50}"
            )
        return {
            name: conform(stored[key], expected, f"the {key} of its {node.tag}")
            for key, (name, expected) in entry.attributes().items()
        }

    def _record(self, node: _nodes.Record) -> Any:
        attributes = self._attributes(node, RECORDS)
        record = class_of(node.tag)(**attributes)
        if hasattr(record, "attach"):
            if self._attach is None:
                raise ValueError("its network is in an ONNX file, for OnnxPredictor")
            self._attach(record)
        _require_consistent(record, node.tag)
        return record

    def _estimator(self, node: _nodes.Estimator) -> Any:
        cls = find(node.name)
        base = nearest_estimator(cls) if isinstance(cls, type) else None
        if base is None:
            raise ValueError(f"{node.name} is not one of skseq's estimators")
        tag, state = ESTIMATORS[base], self._entries(node.attributes)
        parameters = self._entries(node.parameters)
        if node.name == base:
            _check_skseq_estimator(cls, tag, parameters, state)
            parameters = _defaults(cls) | parameters
        estimator = cls.__new__(cls)
        if node.model is None:
            cls.__setstate__(estimator, parameters | state)
            return estimator

        model = self._attributes(node.model, MODELS)
        if tag != node.model.tag:
            raise ValueError(f"its {cls.__name__} has another estimator's model")
        cls.__setstate__(estimator, parameters | state | model)
        for key, expected in MODELS[tag].parameters.items():
            value = getattr(estimator, key)
            self._charge([value], deep=True)
            conform(value, expected, f"the {key} of its {cls.__name__}")
        _require_consistent(estimator, cls.__name__)
        if hasattr(cls, "_derive_attributes"):
            cls._derive_attributes(estimator)
        return estimator

    def _object(self, node: _nodes.Object) -> Any:
        cls, state = find(node.name), self._value(node.state)
        if not isinstance(cls, type) or node.name in ESTIMATORS or tag_of(cls):
            raise ValueError(f"{node.name} cannot be built as an object")
        arguments = None if node.arguments is None else self._values(node.arguments)
        self._charge([state, *(arguments or [])], deep=False)
        if is_loss(node.name):
            self._charge([arguments, state], deep=True)
            conform([arguments, state or None], list[list[float] | None], node.name)
        elif is_allowed(node):
            _check_state(cls, {} if state is None else state)
            setstate = getattr(cls, "__setstate__", None)
            if setstate not in (None, BaseEstimator.__setstate__):
                self._charge((state or {}).values(), deep=False)  # it may copy them
            if not _sklearn.is_consistent(cls, state or {}):
                raise ValueError(f"the parts of its {cls.__name__} do not fit together")
        instance = cls.__new__(cls) if arguments is None else cls(*arguments)  # type: ignore[call-overload]
        _set_state(instance, state)
        return instance


def _mapping(kind: str, keys: list[Any], values: list[Any]) -> Any:
    entries = dict(zip(keys, values, strict=True))
    if kind == "dict":
        return entries
    mapping = MAPPINGS[kind]()
    if kind == "Bunch":  # its keys are attributes, so it could pose as an array
        _check_state(type(mapping), entries)
    for key, value in entries.items():
        mapping[key] = value
    return mapping


def _require_consistent(value: Any, name: str) -> None:
    if hasattr(value, "_is_consistent") and not value._is_consistent():
        raise ValueError(f"the parts of its {name} do not fit together")


def _defaults(cls: type) -> dict[str, Any]:
    """The default parameters, which fill in those that an older file lacks."""
    declared = fields(cls) if is_dataclass(cls) else ()
    return {f.name: f.default for f in declared if f.default is not MISSING}


def _check_skseq_estimator(
    cls: type, tag: str | None, parameters: dict[str, Any], others: dict[str, Any]
) -> None:
    """Require known parameters, and no attribute that would bypass the model's checks."""
    declared = _defaults(cls).keys()
    for name in parameters.keys() - declared:
        raise NewerVersionError(f"the parameter {name!r:.50} of {cls.__name__}")
    _check_state(cls, others)
    if tag is not None:
        stored = (own.name for own in MODELS[tag].attributes().values())
        if strays := others.keys() & {*stored, *MODELS[tag].derived}:
            raise ValueError(
                f"its {cls.__name__} has {min(strays)}, but no whole model"
            )


def _check_state(cls: type, state: Any) -> None:
    """Require attributes by name, none of which shadows a method."""
    if type(state) is not dict or not set(map(type, state)) <= {str}:
        raise ValueError(f"its {cls.__name__} has no attributes")
    for name in state:
        hidden = getattr_static(cls, name, None)
        is_method = isinstance(hidden, FunctionType | classmethod | staticmethod)
        if is_method or name.startswith("__"):
            raise ValueError(f"its {cls.__name__} has a stray attribute, {name:.50}")


def _set_state(instance: Any, state: Any) -> None:
    """As pickle does."""
    cls = type(instance)
    if state is None:
        return
    if hasattr(cls, "__setstate__"):
        cls.__setstate__(instance, dict(state) if type(state) is dict else state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(instance).update(attributes)
    for name, value in slots.items():
        setattr(instance, name, value)
