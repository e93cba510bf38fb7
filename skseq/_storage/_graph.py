"""A model as a flat list of JSON nodes, and back.

A value is a JSON scalar, or ``[i]`` for node i. A node is a kind followed by its
contents, and refers only to earlier nodes. Arrays are members of the archive. What
has no kind here, such as a sparse matrix or a tree, is left to skops. That library is
not used for everything since importing it would double the time to a first prediction.
"""

import io
from collections.abc import Callable, KeysView
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ._trust import UntrustedError, find, is_importable, is_plain, is_trusted, name_of

_SCALARS = {type(None), bool, int, float, str}
_COLLECTIONS: dict[str, Any] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Bunch": Bunch}


class Writer:
    """Collects the nodes and members, and the packages that they need."""

    def __init__(self, substitute: Callable[[Any, str], Any]) -> None:
        self._substitute = substitute
        self.nodes: list[list[Any]] = []
        self.members: dict[str, bytes] = {}
        self.packages: set[str] = set()
        # Holds each object, to keep its id.
        self._seen: dict[int, tuple[Any, int | None]] = {}

    def write(self, value: Any, where: str) -> Any:
        """The JSON that stands for `value`; `where` names it in errors."""
        if type(value) in _SCALARS:
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, None
            self.nodes.append(self._node(self._substitute(value, where), where))
            self._seen[id(value)] = value, len(self.nodes) - 1
        if self._seen[id(value)][1] is None:
            raise TypeError(f"Cannot save {where}, which contains itself.")
        return [self._seen[id(value)][1]]

    def _items(self, items: Any, where: str) -> list[Any]:
        items = list(items)
        if set(map(type, items)) <= _SCALARS:
            return items
        return [self.write(item, f"{where}[{i}]") for i, item in enumerate(items)]

    def _member(self, content: bytes, suffix: str) -> str:
        name = f"{len(self.members)}.{suffix}"
        self.members[name] = content
        return name

    def _name(self, code: Any, where: str) -> str:
        if not is_importable(code):
            raise TypeError(
                f"Cannot save {where}: {code.__qualname__} has no name that loading could "
                "import. Define it with def or class at the top level of a module."
            )
        self.packages.add(code.__module__.partition(".")[0])
        return name_of(code)

    def _node(self, value: Any, where: str) -> list[Any]:
        kind = type(value)
        if kind in _COLLECTIONS.values():
            return [kind.__name__, self._items(value, where)]
        if kind in _MAPPINGS.values():
            values = [self.write(item, f"{where}.{key}") for key, item in value.items()]
            return [kind.__name__, self._items(value, where), values]
        if isinstance(value, np.ma.MaskedArray):
            return [
                "masked",
                self._items([value.data, np.ma.getmaskarray(value)], where),
            ]
        if isinstance(value, np.ndarray) and value.dtype == object:
            return ["objects", value.shape, self._items(value.flat, where)]
        if isinstance(value, np.ndarray | np.generic):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return [
                "array",
                self._member(buffer.getvalue(), "npy"),
                isinstance(value, np.generic),
            ]
        if isinstance(value, range | KeysView) or (
            kind.__module__.startswith("pandas") and hasattr(value, "tolist")
        ):
            return ["list", self._items(value, where)]
        if isinstance(value, Path):
            return ["path", str(value)]
        if kind is FunctionType:
            return ["function", self._name(value, where)]
        if kind.__name__.startswith("rv_") and kind.__name__.endswith("_frozen"):
            return [
                "distribution",
                value.dist.name,
                self._items([value.args, value.kwds], where),
            ]
        if is_plain(kind):
            # Asked of the class, since a FrozenEstimator answers for the one within.
            state = (
                value._saved_state()
                if hasattr(kind, "_saved_state")
                else value.__getstate__()
            )
            return ["object", self._name(kind, where), self.write(state, where)]
        return ["skops", self._member(_dump_with_skops(value, where), "skops")]


def _dump_with_skops(value: Any, where: str) -> bytes:
    from skops import io as skops

    try:
        content = skops.dumps(value)
        skops.loads(content, trusted=skops.get_untrusted_types(data=content))
    except Exception as error:
        raise TypeError(
            f"Cannot save {where}, which is {value!r}: {error}. Replace it with an estimator, "
            "a top-level function, or plain values and arrays."
        ) from error
    return content


class Reader:
    """Builds the nodes, after checking every name in them."""

    def __init__(self, read_member: Callable[[str], bytes], trusted: set[str]) -> None:
        self.packages: set[str] = set()
        self._read_member, self._trusted = read_member, trusted
        self.built: list[Any] = []

    def read(self, nodes: list[list[Any]], root: Any) -> Any:
        """The value that `root` stands for."""
        names = {node[1] for node in nodes if node[0] in ("object", "function")}
        self.packages = {name.partition(".")[0] for name in names}
        for member in (node[1] for node in nodes if node[0] == "skops"):
            from skops.io import get_untrusted_types

            names.update(get_untrusted_types(data=self._read_member(member)))
        if strangers := {
            name for name in names - self._trusted if not is_trusted(name)
        }:
            raise UntrustedError(strangers)
        self._trusted = names
        for node in nodes:
            self.built.append(self._build(node))
        return self._values([root])[0]

    def _values(self, items: list[Any]) -> list[Any]:
        return [self.built[item[0]] if type(item) is list else item for item in items]

    def _build(self, node: list[Any]) -> Any:
        match node:
            case [kind, items] if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](self._values(items))
            case [kind, keys, values] if kind in _MAPPINGS:
                mapping = _MAPPINGS[kind]()
                mapping.update(
                    zip(self._values(keys), self._values(values), strict=True)
                )
                return mapping
            case ["masked", parts]:
                return np.ma.MaskedArray(*self._values(parts))
            case ["objects", shape, items]:
                return np.fromiter(self._values(items), object).reshape(shape)
            case ["array", member, is_scalar]:
                array = np.load(
                    io.BytesIO(self._read_member(member)), allow_pickle=False
                )
                return array[()] if is_scalar else array
            case ["path", text]:
                return Path(text)
            case ["function", name]:
                return find(name)
            case ["distribution", name, parts]:
                from scipy import stats

                family, (args, keywords) = getattr(stats, name), self._values(parts)
                if isinstance(family, stats.rv_continuous | stats.rv_discrete):
                    return family(*args, **keywords)
            case ["object", name, reference]:
                kind, (state,) = find(name), self._values([reference])
                instance = kind.__new__(kind)
                if hasattr(kind, "__setstate__"):
                    kind.__setstate__(instance, dict(state or {}))
                else:
                    vars(instance).update(state or {})
                return instance
            case ["skops", member]:
                from skops.io import loads

                return loads(self._read_member(member), trusted=sorted(self._trusted))
        raise ValueError(f"unknown entry {node[0]!r}")
