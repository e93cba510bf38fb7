"""Ignoring the width and case of characters: in Python, and as tables for kernels."""

import re
import unicodedata
from functools import cache

import numpy as np

from .._utils import Array

#: Runs of letters and digits in the scripts that put spaces between words.
SPACED_WORD = re.compile(
    r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\U0010ffff]+"
)
#: A table's last item stands for all later code points too.
LAST_CODE = 0x20000
#: The bits of an item: those to flip in the code point, and what kind of character results.
CHANGE, IS_LETTER, IS_SPACE, IS_IRREGULAR = 0xFFFFFF, 1 << 24, 1 << 25, 1 << 26


def fold(text: str, lowercase: bool) -> str:
    """The text in NFKC, without byte order marks, and perhaps without case."""
    text = unicodedata.normalize("NFKC", text).replace("\ufeff", "")
    return text.casefold() if lowercase else text


@cache
def plain_table() -> Array:
    """A table that changes no character, for text that is folded already."""
    codes = np.arange(LAST_CODE + 1, dtype=np.uint32)
    table = np.strings.isspace(codes.view("U1")) * np.uint32(IS_SPACE)
    for match in SPACED_WORD.finditer(_text_of(codes)):
        table[match.start() : match.end()] = IS_LETTER
    return table


@cache
def folding_table(lowercase: bool) -> Array:
    """What `fold` makes of each character, unless it is irregular.

    An irregular one does not become exactly one character, or may combine with the one before.
    """
    codes = np.arange(LAST_CODE + 1, dtype=np.uint32)
    # A NUL, which no normal form changes, ends each character from the second on.
    text = _text_of(np.column_stack([codes, 0 * codes]).ravel()[2:])
    folded, starts = _split(fold(text, lowercase))
    targets = np.append(np.uint32(0), folded[starts[:-1]])
    table = codes ^ targets | plain_table().take(targets, mode="clip")
    table[1:][np.diff(starts) != 2] = IS_IRREGULAR

    combines = np.fromiter(map(unicodedata.combining, _text_of(codes)), bool)
    parts, starts = _split(unicodedata.normalize("NFD", text))
    combines[np.delete(parts, starts[:-1])] = True
    parts, starts = _split(unicodedata.normalize("NFKD", text))
    table[1:][combines.take(parts[starts[:-1]], mode="clip")] = IS_IRREGULAR
    table[LAST_CODE] = IS_IRREGULAR
    return table


def _text_of(codes: Array) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def _split(text: str) -> tuple[Array, Array]:
    """The code points, and the offsets of the pieces that NULs end."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, np.append(0, np.flatnonzero(codes == 0) + 1)
