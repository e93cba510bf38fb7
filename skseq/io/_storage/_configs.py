"""A network's config as nested dicts. The key "kind" tells apart the classes of a union."""

from dataclasses import fields
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec

from ..._neural.config import Config, EncoderConfig
from ..._utils import Constraint

#: The fields that files know by another name.
_KEYS = {"cross_attention": "crosses"}


def config_to_dict(config: Config) -> dict[str, Any]:
    """What a file holds of it."""
    stored: dict[str, Any] = {"kind": config.kind} if config.kind else {}
    for field in fields(config):
        value = getattr(config, field.name)
        key = _KEYS.get(field.name, field.name)
        stored[key] = config_to_dict(value) if isinstance(value, Config) else value
    return stored


def config_from_dict(value: Any, annotation: Any, name: str = "it") -> Any:
    """A config, or one of its fields, checked against its annotation."""
    is_union = get_origin(annotation) in (Union, UnionType)
    members = get_args(annotation) if is_union else (annotation,)
    classes = [
        cls for cls in members if isinstance(cls, type) and issubclass(cls, Config)
    ]
    if not classes:
        return _check_field(value, annotation, name)
    if value is None and type(None) in members:
        return None
    if EncoderConfig in classes:  # so that a new encoder needs no listing
        classes += EncoderConfig.by_kind.values()
        classes.remove(EncoderConfig)
    stored = dict(msgspec.convert(value, dict[str, Any]))
    kind = stored.pop("kind", None)
    for cls in classes:
        known = {_KEYS.get(field.name, field.name): field for field in fields(cls)}
        if cls.kind == kind and stored.keys() <= known.keys():
            given = ((known[key], item) for key, item in stored.items())
            return cls(
                **{f.name: config_from_dict(x, f.type, f.name) for f, x in given}
            )
    raise ValueError(f"{name} has an unknown kind or an unknown field")


def _check_field(value: Any, annotation: Any, name: str) -> Any:
    """msgspec checks the type, and then the declared range is checked, also of each item."""
    items: Any = [value := msgspec.convert(value, annotation)]
    if get_origin(annotation) in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        annotation = get_args(annotation)[-1]
    if constraint := Constraint.of(annotation):
        for item in items:
            constraint.check(item, name)
    return value
