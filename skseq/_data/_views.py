"""Views of a word: its lower case, shape, prefixes and suffixes."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from .._utils import Array, inline_kernel, kernel
from ._strings import Strings

#: The rows of `apply_views` that stand for the positions before and after a sentence.
BEFORE, AFTER = 0, 1
_EDGES = np.frombuffer(b"<s>\0</s>\0", np.uint8)

_LOWER, _NORM, _SHAPE = range(3)
_MAPPED = 0x20000  # later code points are ideographs, or have no case and no shape
#: Their shapes in Unicode 14, which saved models rely on. Later versions changed them, and would
#: also make a number of the 京 in 北京.
_PINNED_SHAPES = {
    "C": "两京俩倆拐洞皕秭鈎钩\u10fc\ua7f2\ua7f3\ua7f4\uab69"
    "\U00012038\U00012039\U00012079\U00012226\U0001222b\U0001230b\U0001230d\U00012399",
    "x": "\u0295",
}
_FORMS = {
    None: (-1, False),
    "lower": (_LOWER, False),
    "norm": (_NORM, False),
    "shape": (_SHAPE, True),
    "longshape": (_SHAPE, False),
}
_SYNTAX = re.compile(
    r"(.+?)(?:\.(lower|norm|shape|longshape))?(?:\.(prefix|suffix)([1-9]\d{0,3}))?",
    re.S,
)


class View(NamedTuple):
    """Cut a word, map its characters, and perhaps collapse runs of equal ones."""

    mapping: int = -1
    collapse: bool = False
    #: Positive for a prefix of that many characters, negative for a suffix, zero for all.
    cut: int = 0


_LOWER_CASE = np.array([View(_LOWER)], np.int64)


def parse_view(text: str) -> tuple[str, View]:
    """Split ``"word.lower.suffix3"`` into its column and its view."""
    column, form, side, size = _SYNTAX.fullmatch(text).groups()  # type: ignore[union-attr]
    cut = int(size or 0)
    return column, View(*_FORMS[form], -cut if side == "suffix" else cut)


@cache
def _mappings() -> Array:
    codes = np.arange(_MAPPED + 1, dtype=np.uint32)
    codes[ord("İ")] = ord("I")  # the only one whose lower case is two characters
    text = codes.tobytes().decode("utf-32-le", "surrogatepass")
    lower = np.frombuffer(text.lower().encode("utf-32-le", "surrogatepass"), np.uint32)
    characters = codes.view("U1")
    is_digit = np.strings.isdecimal(characters)
    shape = np.select(
        [
            is_digit,
            np.strings.isnumeric(characters),
            np.strings.isupper(characters),
            np.strings.islower(characters),
            np.strings.isalpha(characters),
        ],
        [np.uint32(ord(symbol)) for symbol in "dnXxC"],
        codes,
    )
    for symbol, pinned in _PINNED_SHAPES.items():
        shape[list(map(ord, pinned))] = ord(symbol)
    return np.stack([lower, np.where(is_digit, np.uint32(ord("0")), lower), shape])


def apply_views(words: Strings, chosen: Array, views: Array) -> Strings:
    """Every view of ``words[chosen]``, after the two rows `BEFORE` and `AFTER`.

    `views` holds one `View` a row. View v of the i-th word is string
    ``(i + 2) * len(views) + v``.
    """
    # Lower case can take three bytes for two. Pages that stay unused cost nothing.
    data = np.empty(len(views) * (2 * len(words.data) + len(_EDGES)), np.uint8)
    offsets = np.empty((len(chosen) + 2) * len(views) + 1, np.int64)
    _apply(words.data, words.offsets, chosen, views, _mappings(), data, offsets)
    return Strings(data[: offsets[-1]], offsets)


def lower_case(words: Strings) -> Strings:
    """Each word in lower case."""
    lower = apply_views(words, np.arange(len(words)), _LOWER_CASE)
    return lower[2 : len(lower)]


def first_characters(words: Strings) -> Array:
    """The code point that each word starts with; zero for an empty one."""
    codes = np.empty(len(words), np.int64)
    _decode_firsts(words.data, words.offsets, codes)
    return codes


@kernel
def _decode_firsts(data: Array, offsets: Array, codes: Array) -> None:
    for i in range(len(codes)):
        codes[i] = decode_character(data, offsets[i])[0]


@inline_kernel
def _cut(data: Array, start: int, stop: int, cut: int) -> tuple[int, int]:
    """Narrow a range of bytes to a prefix or suffix."""
    remaining = abs(cut)
    if cut > 0:
        for i in range(start, stop):
            remaining -= data[np.uint64(i)] & 0xC0 != 0x80
            if remaining < 0:
                return start, i
    elif cut < 0:
        for i in range(stop - 1, start, -1):
            remaining -= data[np.uint64(i)] & 0xC0 != 0x80
            if remaining == 0:
                return i, stop
    return start, stop


@inline_kernel
def decode_character(data: Array, i: int) -> tuple[int, int]:
    """The code point at byte `i`, and where the next one starts."""
    code = int(np.int64(data[np.uint64(i)]))
    if code < 0x80:
        return code, i + 1
    size = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> size
    for j in range(i + 1, i + size):
        code = code << 6 | data[np.uint64(j)] & 0x3F
    return code, i + size


@inline_kernel
def _encode(code: int, out: Array, i: int) -> int:
    """Write a code point at byte `i`; return where the next one starts."""
    if code < 0x80:
        out[np.uint64(i)] = code
        return i + 1
    size = 2 + (code >= 0x800) + (code >= 0x10000)
    for j in range(i + size - 1, i, -1):
        out[np.uint64(j)] = 0x80 | code & 0x3F
        code >>= 6
    out[np.uint64(i)] = 0xF00 >> size | code
    return i + size


@kernel
def _apply(
    data: Array,
    offsets: Array,
    chosen: Array,
    views: Array,
    mappings: Array,
    out: Array,
    ends: Array,
) -> None:
    size = count = ends[0] = 0
    for start, stop in ((0, 4), (4, 9)):
        for _ in range(len(views)):
            for i in range(start, stop):
                out[size] = _EDGES[i]
                size += 1
            count += 1
            ends[count] = size
    for word in chosen:
        for v in range(len(views)):
            mapping, collapse = views[v, 0], views[v, 1]
            i, stop = _cut(data, offsets[word], offsets[word + 1] - 1, views[v, 2])
            previous = -1
            while i < stop:
                code, i = decode_character(data, i)
                if mapping == _SHAPE or (mapping >= 0 and code < _MAPPED):
                    code = mappings[np.uint64(mapping), np.uint64(min(code, _MAPPED))]
                if not (collapse and code == previous):
                    size = _encode(code, out, size)
                previous = code
            out[np.uint64(size)] = 0
            size += 1
            count += 1
            ends[np.uint64(count)] = size
