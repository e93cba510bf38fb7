"""Runs of Latin letters and of digits, which a segmenter of Chinese leaves whole.

Training text has too few of them for a tagger to learn that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data import WORD, Sentences, Strings, first_characters
from .._utils import Array, Record

_OTHER, _LETTER, _DIGIT, _HAN = range(4)
#: The first code point of each range, and its category. Letters and digits may be full-width.
_RANGES = np.array([
    (0, _OTHER), (0x30, _DIGIT), (0x3A, _OTHER), (0x41, _LETTER), (0x5B, _OTHER), (0x61, _LETTER),
    (0x7B, _OTHER), (0xC0, _LETTER), (0xD7, _OTHER), (0xD8, _LETTER), (0xF7, _OTHER),
    (0xF8, _LETTER), (0x250, _OTHER), (0x1E00, _LETTER), (0x1F00, _OTHER), (0x3400, _HAN),
    (0xA000, _OTHER), (0xFF10, _DIGIT), (0xFF1A, _OTHER), (0xFF21, _LETTER), (0xFF3B, _OTHER),
    (0xFF41, _LETTER), (0xFF5B, _OTHER), (0x20000, _HAN), (0x40000, _OTHER),
])  # fmt: skip
_SIZES = np.diff(_RANGES[:, 0], append=0x40001)
_CATEGORIES = np.repeat(_RANGES[:, 1].astype(np.int8), _SIZES)


def _categories(characters: Strings) -> Array:
    """The category of each token's first code point."""
    return _CATEGORIES.take(first_characters(characters), mode="clip")


@dataclass(eq=False, repr=False)
class AlphanumericRuns(Record):
    """No run is cut, and one of `min_letters` or more does not join a Chinese character.

    A shorter one may, as in "T恤" and "卡拉OK".
    """

    min_letters: int = 3

    @classmethod
    def learn(cls, characters: Sentences) -> Self | None:
        """None if the text is mostly such runs, so that cutting them is the task."""
        category = _categories(characters.column(WORD))
        return None if np.isin(category, [_LETTER, _DIGIT]).mean() > 0.5 else cls()

    def correct(self, characters: Strings, gaps: Array, ends: Array) -> None:
        """Change `ends`, which says whether a word ends at each character."""
        category = _categories(characters)
        at = np.flatnonzero((category == _LETTER) | (category == _DIGIT))
        continues = (category.take(at + 1, mode="clip") == category[at]) & ~gaps[at]
        ends[at[continues]] = False
        lasts, firsts = at[~continues], at[~np.roll(continues, 1)]
        is_long = lasts - firsts + 1 >= self.min_letters
        is_word = is_long & (category[lasts] == _LETTER)
        lasts, firsts = lasts[is_word], firsts[is_word]
        ends[lasts[category.take(lasts + 1, mode="clip") == _HAN]] = True
        ends[firsts[category.take(firsts - 1, mode="clip") == _HAN] - 1] = True
