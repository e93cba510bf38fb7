"""The default tokenizer: spaced scripts by word, the others by character."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from .._utils import Array, kernel
from ._strings import Strings
from ._views import decode_character

# The groups of code points. Only a _LETTER joins a _LETTER, and a _FLAG one other _FLAG.
_SPACE, _LETTER, _ALONE, _MARK, _JOINER, _FLAG, _SYMBOL = range(7)
#: Thai and Lao, Myanmar, Khmer, and the ideographs and kana.
_UNSPACED = [
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x312F), (0x3190, 0x9FFF),
    (0xF900, 0xFAFF), (0xFF66, 0xFF9F),
]  # fmt: skip
_TABLE_SIZE = 0x20000  # later ones are ideographs, but for the tags and selectors


class Tokens(NamedTuple):
    """Text i has the tokens ``offsets[i]:offsets[i + 1]``; `spans` are their character offsets."""

    words: Strings
    offsets: Array
    spans: Array


@cache
def _character_groups(runs: bool) -> Array:
    codes = np.arange(_TABLE_SIZE, dtype=np.uint32)
    text = codes.tobytes().decode("utf-32-le", "surrogatepass")
    names = "".join(map(unicodedata.category, text))
    categories = np.frombuffer(names.encode("utf-32-le"), "U2")
    major = categories.astype("U1")
    groups = np.full(_TABLE_SIZE, _ALONE, np.uint8)
    groups[np.isin(major, ["L", "N"])] = _LETTER if runs else _ALONE
    for first, last in _UNSPACED:
        groups[first : last + 1] = _ALONE
    # Emoji that are newer than this Python are unassigned, "Cn".
    groups[(major == "S") | (categories == "Cn")] = _SYMBOL
    groups[(major == "M") | (categories == "Cf")] = _MARK
    groups[0x1F3FB:0x1F400] = _MARK  # skin tones
    groups[0x1F1E6:0x1F200] = _FLAG
    groups[0x200D] = _JOINER
    groups[[0x200B, 0xFEFF]] = _ALONE  # invisible, yet not white space
    groups[np.strings.isspace(codes.view("U1"))] = _SPACE
    return groups


def tokenize(texts: Strings, *, runs: bool = True) -> Tokens:
    """Split texts. Every character but white space lands in exactly one token.

    With `runs`, runs of letters and digits stay whole. Any other character stands alone, with
    the combining marks that follow it. An emoji sequence is one token.
    """
    size = len(texts.data)  # pages that stay unused cost nothing
    data, ends = np.empty(2 * size, np.uint8), np.zeros(size + 1, np.int64)
    offsets, spans = np.zeros(len(texts) + 1, np.int64), np.empty((size, 2), np.int64)
    groups = _character_groups(runs)
    _split(texts.data, texts.offsets, groups, data, ends, offsets, spans)
    count = offsets[-1]
    words = Strings(data[: ends[count]], ends[: count + 1])
    return Tokens(words, offsets, spans[:count])


@kernel
def _split(
    data: Array,
    bounds: Array,
    groups: Array,
    out: Array,
    ends: Array,
    offsets: Array,
    spans: Array,
) -> None:
    count = size = 0
    for text in range(len(bounds) - 1):
        i, stop = bounds[text], bounds[text + 1] - 1
        position, current, joined = 0, _SPACE, False
        while i < stop:
            code, following = decode_character(data, i)
            if code < _TABLE_SIZE:
                group = int(np.int64(groups[code]))
            else:
                group = _MARK if 0xE0000 <= code < 0xE01F0 else _ALONE
            if group == _SPACE:
                current = _SPACE
            else:
                # One short-circuiting condition: naming its parts costs 8% of the time.
                if current != _SPACE and (
                    group in (_MARK, _JOINER)
                    or (
                        group == current
                        and (group in (_LETTER, _FLAG) or (joined and group == _SYMBOL))
                    )
                ):
                    size -= 1  # extend the last token, overwriting its NUL
                    current = _ALONE if group == _FLAG else current
                else:
                    spans[count, 0], current = position, group
                    count += 1
                for j in range(i, following):
                    out[size] = data[j]
                    size += 1
                out[size] = 0
                size += 1
                ends[count], spans[count - 1, 1] = size, position + 1
            i, position, joined = following, position + 1, group == _JOINER
        offsets[text + 1] = count
