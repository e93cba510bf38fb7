"""The objects of a JSON or JSON Lines file, and their keys."""

import json
import re
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ..._utils import TextFile

TEXT_KEYS = "text", "data", "sentence", "content", "utterance", "query", "review"
TOKEN_KEYS = "tokens", "words"
#: What stays, and else half of an emoji, which no file can hold once it is decoded.
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.I)


def lower_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Keys count in any letter case."""
    return {key.lower(): value for key, value in fields.items()}


def lookup(fields: dict[str, Any], key: str) -> Any:
    """The value of a key among lower-case ones, or None. "a.b" is b within a."""
    if (key := key.lower()) in fields or "." not in key:
        return fields.get(key)
    outer, _, rest = key.partition(".")
    inner = fields.get(outer)
    return lookup(lower_keys(inner), rest) if isinstance(inner, dict) else None


@dataclass(slots=True)
class Record:
    """One object: its location, itself as given, and its keys in lower case."""

    where: str
    given: dict[str, Any]
    fields: dict[str, Any]

    def sample(self, text_key: str | None, prefer_tokens: bool) -> tuple[str, Any]:
        """The key and the value of the text or the list of tokens. A null text is empty."""
        usual = TOKEN_KEYS + TEXT_KEYS if prefer_tokens else TEXT_KEYS + TOKEN_KEYS
        for key in [text_key] if text_key else usual:
            value = lookup(self.fields, key)
            are_tokens = isinstance(value, list) and set(map(type, value)) <= {str}
            if isinstance(value, str) or are_tokens:
                return key, value
        if self.fields.get((key := text_key or "text").lower(), "") is None:
            return key, ""
        raise self.missing(key, "a text or a list of tokens", "text_key")

    def missing(self, key: str, what: str, option: str) -> ValueError:
        """The error for a key that the object lacks, or that has another value."""
        if key.lower() in self.fields:
            value = self.fields[key.lower()]
            advice = ' With pandas, write orient="records".' * isinstance(value, dict)
            return ValueError(
                f"{self.where} has {reprlib.repr(value)} under {key!r}, but needs {what}.{advice}"
            )
        return ValueError(
            f"{self.where} has no key {key!r} with {what}. Its keys are "
            f"{list(self.fields)[:20]}; to use one of them, pass {option}=."
        )


def stream_records(file: TextFile) -> Iterator[Record]:
    """Each line's object, or each of a list's."""
    lines = file.filled_lines()
    for number, line in lines:
        try:
            value = _parse(file, number, line)
        except ValueError:
            if line.strip()[-1:] not in "[{,:":
                raise
            # One document on many lines. The empty ones are put back for their numbers.
            pieces, previous = [], number
            for n, text in chain([(number, line)], lines):
                pieces.append("\n" * (n - previous) + text)
                previous = n
            value = _parse(file, number, "".join(pieces))
        yield from _records(file, file.at(number), value)


def _parse(file: TextFile, number: int, text: str) -> Any:
    if "\\ud" in text or "\\uD" in text:
        text = _SURROGATES.sub(lambda match: match[1] or "\ufffd", text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        where = file.at(number + getattr(error, "lineno", 1) - 1)
        raise ValueError(
            f"{where} is not JSON ({getattr(error, 'msg', error)}). Write an object on each "
            "line, or one list of objects."
        ) from error


def _records(file: TextFile, where: str, value: Any) -> Iterator[Record]:
    match value:
        case [str(text), dict(fields)]:  # spaCy's pairs
            yield Record(
                where, {"text": text} | fields, {"text": text} | lower_keys(fields)
            )
        case list():
            for i, item in enumerate(value, 1):
                if item is not None:
                    yield from _records(file, f"{file}, record {i}", item)
        case dict() if inner := _wrapped(value):
            yield from _records(file, where, inner)
        case dict():
            fields = lower_keys(value)
            if isinstance(data := fields.get("data"), dict):  # Label Studio's task
                texts = [text for text in data.values() if isinstance(text, str)]
                lone = {"text": texts[0]} if len(texts) == 1 else {}
                fields |= lone | lower_keys(data)
            yield Record(where, value, fields)
        case _:
            raise ValueError(
                f"{where} is {reprlib.repr(value)}, but must be an object."
            )


def _wrapped(value: dict[str, Any]) -> list[Any] | None:
    """The list of samples in an object such as ``{"version": 1, "data": [...]}``."""
    for key in value.keys() & {"data", "examples", "annotations"}:
        match value[key]:
            case [dict() | [str(), dict()], *_] if not any(
                isinstance(other, dict) or name.lower() in TEXT_KEYS + TOKEN_KEYS
                for name, other in value.items()
                if name != key
            ):
                return list(value[key])
    return None
