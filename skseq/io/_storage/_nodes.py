"""The nodes of a manifest. In JSON, each is a list that starts with its tag.

A value is a JSON scalar, or ``[i]`` for node i. A node refers only to earlier ones.
"""

from collections import Counter, OrderedDict
from typing import Annotated, Any

from msgspec import Meta, Struct
from sklearn.utils import Bunch

Value = bool | int | float | str | tuple[Annotated[int, Meta(ge=0)]] | None
#: The full name of a class, a function or a method.
Name = Annotated[str, Meta(pattern=r"\A[\w-]+(\.[\w-]+)+\Z", max_length=500)]

SCALARS = {type(None), bool, int, float, str}
COLLECTIONS: dict[str, Any] = {c.__name__: c for c in (list, tuple, set, frozenset)}
MAPPINGS: dict[str, Any] = {c.__name__: c for c in (dict, Bunch, Counter, OrderedDict)}


class _Node(Struct, array_like=True, forbid_unknown_fields=True, tag=str.lower):
    pass


class Collection(_Node):
    """One of the `COLLECTIONS`."""

    kind: str
    items: list[Value]


class Mapping(_Node):
    """One of the `MAPPINGS`."""

    kind: str
    keys: list[Value]
    values: list[Value]


class Array(_Node):
    """A ``.npy`` member of the archive."""

    member: str


class Builtin(_Node):
    """Another standard value, of a kind in `_builtins`."""

    kind: str
    parts: list[Value]


class Record(_Node):
    """An entry of the table: a record or, within an `Estimator`, its model."""

    tag: str
    version: Annotated[int, Meta(ge=1)]
    fields: dict[str, Value]


class Estimator(_Node):
    """One of skseq's, or a user's subclass. `attributes` are those that skseq did not set."""

    name: Name
    parameters: dict[str, Value]
    model: Record | None
    attributes: dict[str, Value]


class Object(_Node):
    """An instance of any other class. Only with `arguments` is its constructor called."""

    name: Name
    arguments: list[Value] | None
    state: Value


class Code(_Node):
    """A function or a class itself."""

    name: Name


class Method(_Node):
    """A method, bound to its owner."""

    name: Name
    owner: Value


Node = (
    Collection | Mapping | Array | Builtin | Record | Estimator | Object | Code | Method
)


class Manifest(Struct):
    """The contents of ``skseq.json``."""

    format: int
    #: The version of each package whose code the nodes name.
    versions: dict[str, str | None]
    root: Value
    nodes: list[Node]
