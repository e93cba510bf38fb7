"""The default tokenizer: spaced scripts by word, the others by character."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from .._utils import Array, kernel
from ._strings import Strings
from ._views import decode_character

# What a code point does. Only a _LETTER joins a _LETTER, and a _FLAG one other _FLAG.
_SPACE, _LETTER, _ALONE, _MARK, _JOINER, _FLAG, _SYMBOL = range(7)
#: Thai and Lao, Myanmar, Khmer, and the ideographs and kana.
_UNSPACED = [
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x312F), (0x3190, 0x9FFF),
    (0xF900, 0xFAFF), (0xFF66, 0xFF9F),
]  # fmt: skip
_TABLE_SIZE = 0x20000  # later ones are ideographs, but for the tags and selectors


class Tokens(NamedTuple):
    """Text i has the tokens ``offsets[i]:offsets[i + 1]``; `spans` are their places in it."""

    words: Strings
    offsets: Array
    spans: Array


@cache
def _roles(runs: bool) -> Array:
    codes = np.arange(_TABLE_SIZE, dtype=np.uint32)
    text = codes.tobytes().decode("utf-32-le", "surrogatepass")
    categories = np.frombuffer(
        "".join(map(unicodedata.category, text)).encode("utf-32-le"), "U2"
    )
    major = categories.astype("U1")
    roles = np.full(_TABLE_SIZE, _ALONE, np.uint8)
    roles[np.isin(major, ["L", "N"])] = _LETTER if runs else _ALONE
    for first, last in _UNSPACED:
        roles[first : last + 1] = _ALONE
    roles[(major == "S") | (categories == "Cn")] = (
        _SYMBOL  # new emoji are unassigned here
    )
    roles[(major == "M") | (categories == "Cf")] = _MARK
    roles[0x1F3FB:0x1F400] = _MARK  # skin tones
    roles[0x1F1E6:0x1F200] = _FLAG
    roles[0x200D] = _JOINER
    roles[[0x200B, 0xFEFF]] = _ALONE  # invisible, yet not white space
    roles[np.strings.isspace(codes.view("U1"))] = _SPACE
    return roles


def tokenize(texts: Strings, *, runs: bool = True) -> Tokens:
    """Split texts. Every character but white space lands in exactly one token.

    With `runs`, those of letters and digits stay whole. Any other character stands alone, with
    the combining marks that follow it. An emoji sequence is one token.
    """
    size = len(texts.data)  # pages that stay unused cost nothing
    data, ends = np.empty(2 * size, np.uint8), np.zeros(size + 1, np.int64)
    offsets, spans = np.zeros(len(texts) + 1, np.int64), np.empty((size, 2), np.int64)
    _split(texts.data, texts.offsets, _roles(runs), data, ends, offsets, spans)
    count = offsets[-1]
    return Tokens(
        Strings(data[: ends[count]], ends[: count + 1]), offsets, spans[:count]
    )


@kernel
def _split(
    data: Array,
    bounds: Array,
    roles: Array,
    out: Array,
    ends: Array,
    offsets: Array,
    spans: Array,
) -> None:
    count = size = 0
    for text in range(len(bounds) - 1):
        i, stop = bounds[text], bounds[text + 1] - 1
        place, current, joined = 0, _SPACE, False
        while i < stop:
            code, following = decode_character(data, i)
            if code < _TABLE_SIZE:
                role = int(np.int64(roles[code]))
            else:
                role = _MARK if 0xE0000 <= code < 0xE01F0 else _ALONE
            if role == _SPACE:
                current = _SPACE
            else:
                if current != _SPACE and (
                    role in (_MARK, _JOINER)
                    or (
                        role == current
                        and (role in (_LETTER, _FLAG) or (joined and role == _SYMBOL))
                    )
                ):
                    size -= 1  # go on with the last token, over its closing NUL
                    current = _ALONE if role == _FLAG else current
                else:
                    spans[count, 0], current = place, role
                    count += 1
                for j in range(i, following):
                    out[size] = data[j]
                    size += 1
                out[size] = 0
                size += 1
                ends[count], spans[count - 1, 1] = size, place + 1
            i, place, joined = following, place + 1, role == _JOINER
        offsets[text + 1] = count
