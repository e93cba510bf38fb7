"""An estimator's full numpydoc docstring, assembled from those of its base classes.

A parameter or attribute is described once, by the class that declares it, and a subclass may
describe it again. Defaults come from the constructor, and so do the types that it constrains.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any

from ._ranges import Constraint, constraints_of

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.M)
_ENTRY = re.compile(r"^(\w[\w, ]*?)(?: : (.*))?$((?:\n(?: .*|$))*)", re.M)


def _sections(cls: type) -> dict[str, str]:
    """The summary is under the empty heading."""
    parts = ["", *_HEADING.split(inspect.cleandoc(vars(cls).get("__doc__") or ""))]
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def _entries(cls: type, heading: str) -> dict[str, tuple[str, str]]:
    """The type and description of each name, from the nearest class that has it."""
    entries: dict[str, tuple[str, str]] = {}
    for base in cls.__mro__:
        if base.__module__.startswith("skseq."):
            for names, types, text in _ENTRY.findall(_sections(base).get(heading, "")):
                for name in names.split(", "):
                    entries.setdefault(name, (types, text.rstrip()))
    return entries


def _literal(value: Any) -> str:
    return repr(value).replace("'", '"')


def _type_of(constraint: Constraint) -> str:
    """As in ``int >= 1, "auto" or None``."""
    choices = constraint.choices
    words = [_literal(choice) for choice in choices if isinstance(choice, str)]
    parts = [f"{cls.__name__} {bounds}".strip() for cls, bounds in constraint.ranges]
    parts += ["bool"] * (True in choices)
    parts += [f"{{{', '.join(words)}}}"] if words[1:] else words
    parts += ["None"] * (None in choices)
    return " or ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def inherit_docs[Class: type](*first: str) -> Callable[[Class], Class]:
    """Give an estimator all its parameters, these `first`, and all its attributes."""

    def decorate(cls: Class) -> Class:
        if not cls.__doc__ or "\n" not in cls.__doc__:  # python -OO
            return cls
        declared, lines = inspect.signature(cls).parameters, []
        entries = _entries(cls, "Parameters")
        for name in filter(declared.get, dict.fromkeys([*first, *entries])):
            types, text = entries[name]
            types = types.partition(", default=")[0] or _type_of(
                constraints_of(cls)[name]
            )
            if (default := declared[name].default) is not inspect.Parameter.empty:
                types += f", default={_literal(default)}"
            lines.append(f"{name} : {types}{text}")
        attributes = _entries(cls, "Attributes").items()
        own = _sections(cls)
        sections = {
            "Parameters": "\n".join(lines),
            "Attributes": "\n".join(f"{n} : {t}{text}" for n, (t, text) in attributes),
        }
        sections |= {k: text for k, text in own.items() if k and k not in sections}
        blocks = [
            f"{k}\n{'-' * len(k)}\n{text}" for k, text in sections.items() if text
        ]
        cls.__doc__ = "\n\n".join([own[""], *blocks]) + "\n"
        return cls

    return decorate
