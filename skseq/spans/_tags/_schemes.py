"""How each scheme writes a span."""

import re
from typing import Any, Literal

from ..._utils import check_value

OUTSIDE = "O"

#: The prefixes of a span's first, inner and last token, and of a one-token span.
SCHEMES = {
    "IO": "IIII",
    "IOB1": "IIII",
    "IOB2": "BIIB",
    "IOE1": "IIII",
    "IOE2": "IIEE",
    "BIOES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
}
#: In any scheme: the prefixes after which a span may continue, and those that may continue one.
OPENING, CONTINUING = "BIM", "IMEL"
_ALIASES = {"BIO": "IOB2", "IOBES": "BIOES", "BILUO": "BILOU"}
_TAG = re.compile(r"([BIMESLU])(?:-(\S(?:.*\S)?))?", re.S)


def check_scheme(scheme: Any, name: str = "scheme", also: tuple[Any, ...] = ()) -> Any:
    """A scheme's canonical name, or one of `also`."""
    if isinstance(scheme, str) and scheme not in also:
        canonical = _ALIASES.get(scheme.upper(), scheme.upper())
        if canonical in SCHEMES:
            return canonical
    check_value(scheme, name, Literal[*also, *SCHEMES])
    return scheme


def prefix_for(
    scheme: str, first: bool, last: bool, preceded: bool, followed: bool
) -> str:
    """A token's prefix, by its place in a span.

    `preceded` and `followed`: another span of the same type touches this span on that side.
    """
    if scheme == "IOB1" and first and preceded:
        return "B"
    if scheme == "IOE1" and last and followed:
        return "E"
    return SCHEMES[scheme][(3 if last else 0) if first else (2 if last else 1)]


def prefixes_of(scheme: str) -> set[str]:
    """Every prefix that a scheme uses."""
    return {OUTSIDE, *SCHEMES[scheme], prefix_for(scheme, True, True, True, True)}


def split_tag(tag: Any) -> tuple[str, str] | None:
    """A tag's prefix and type, which may be empty; None for anything but a tag."""
    if tag == OUTSIDE:
        return OUTSIDE, ""
    match = _TAG.fullmatch(tag) if isinstance(tag, str) else None
    return (match[1], match[2] or "") if match else None


def join_tag(prefix: str, span_type: str) -> str:
    """The inverse of `split_tag`."""
    return f"{prefix}-{span_type}" if span_type else prefix
