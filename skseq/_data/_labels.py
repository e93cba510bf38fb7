"""Label sequences as integer codes."""

import reprlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count
from numbers import Integral
from typing import Any

import numpy as np

from .._utils import Array
from ._sentences import list_rows, locate, row_offsets

Label = str | int
#: Hugging Face's data sets mark an unlabelled token with this. A file gives it as a string.
IGNORE_INDEX = -100
IGNORED = frozenset([IGNORE_INDEX, str(IGNORE_INDEX)])


@dataclass(slots=True)
class Labels:
    """The distinct labels in order of appearance, and each token's index among them.

    The index of an unlabelled token is -1.
    """

    values: list[Any]
    codes: Array
    offsets: Array
    name: str = "y"

    def locate(self, token: int) -> str:
        """A token's location, as in ``y[3][0]``."""
        return locate(self.name, self.offsets, token)

    def locate_value(self, code: int) -> str:
        """The location of a label's first occurrence."""
        return self.locate(int(np.argmax(self.codes == code)))

    def counts(self) -> Array:
        """How many tokens have each label."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def recode(self, table: Any, unlabelled: Any = -1) -> Array:
        """Each token's entry in a table that is ordered as `values`."""
        return np.append(table, unlabelled).astype(np.int32)[self.codes]


def check_labels(
    y: Any,
    name: str = "y",
    like: tuple[str, Array] | None = None,
    *,
    sets: bool = False,
) -> Labels:
    """Check label sequences.

    `like` gives the name and offsets of the data whose shape they must have; ``None``
    then stands for a whole unlabelled sentence. -100 and "-100" are the same as ``None``. With
    `sets`, a token may have a collection of labels, which becomes a frozenset.
    """
    example = "['B-PER', 'O', 'O']"
    rows = list_rows(y, name)
    if like is not None:
        lengths = np.diff(like[1])
        if len(rows) != len(lengths):
            raise ValueError(
                f"{like[0]} has {len(lengths)} sentences but {name} has {len(rows)}. "
                "Give one list of labels for each sentence."
            )
        if type(None) in set(map(type, rows)):
            rows = [[None] * lengths[s] if r is None else r for s, r in enumerate(rows)]
    offsets = row_offsets(rows, name, example)
    if like is not None:
        for s in np.flatnonzero(np.diff(offsets) != lengths):
            raise ValueError(
                f"{like[0]}[{s}] has {lengths[s]} tokens but {name}[{s}] has "
                f"{len(rows[s])}. Give one label, or None, for each token."
            )

    try:
        distinct, codes = _factorize(rows)
        is_plain = all(isinstance(label, str) for label in distinct)
    except TypeError:  # one is a list or a set
        is_plain = False
    if not is_plain:  # 1.0 would pass for 1, so check the type of every label
        rows = [_check_types(list(chain.from_iterable(rows)), offsets, name, sets)]
        distinct, codes = _factorize(rows)
    if not IGNORED.isdisjoint(distinct):
        flat = chain.from_iterable(rows)
        distinct, codes = _factorize([[None if v in IGNORED else v for v in flat]])
    values = [v.item() if isinstance(v, np.generic) else v for v in distinct]
    labels = Labels(values, codes, offsets, name)
    for code, value in enumerate([] if sets else values):
        if isinstance(value, str) != isinstance(values[0], str):
            raise TypeError(
                f"{labels.locate_value(code)} is {value!r} but {labels.locate_value(0)} "
                f"is {values[0]!r}. Use all strings or all integers."
            )
    return labels


def _factorize(rows: list[Any]) -> tuple[list[Any], Array]:
    """The distinct labels but None, and each one's index among them."""
    look_up = (code_of := defaultdict(count(1).__next__, {None: 0})).__getitem__
    try:  # bytes are a third faster
        codes = np.asarray(bytearray(map(look_up, chain.from_iterable(rows))))
    except ValueError:  # there are more than 255
        codes = np.fromiter(map(look_up, chain.from_iterable(rows)), np.int32)
    return list(code_of)[1:], np.subtract(codes, 1, dtype=np.int32)


def _check_types(flat: list[Any], offsets: Array, name: str, sets: bool) -> list[Any]:
    single = (str, Integral, np.bool_, type(None))
    collections = (set, frozenset, list, tuple) if sets else ()
    accepted = single + collections
    if not all(issubclass(cls, accepted) for cls in set(map(type, flat))):
        t = next(t for t, label in enumerate(flat) if not isinstance(label, accepted))
        raise TypeError(
            f"{locate(name, offsets, t)} is {reprlib.repr(flat[t])}, but a label must be "
            "a string or an integer, or None for an unlabelled token."
        )
    if not sets:
        return flat
    return [frozenset(item) if isinstance(item, collections) else item for item in flat]
