"""Finding the spans in tags of any scheme, as conlleval does."""

from itertools import product

import numpy as np

from ..._data import Labels
from ..._utils import Array
from ._schemes import CONTINUING, OPENING, OUTSIDE, join_tag, prefix_for, split_tag

_OUTSIDE, _UNLABELLED = -1, -2


def require_tags(labels: Labels, advice: str = "") -> None:
    """Refuse labels that mark no spans, such as parts of speech. `advice` ends the message."""
    for code, value in enumerate(labels.values):
        if split_tag(value) is None:
            raise ValueError(
                f"{labels.locate_value(code)} is {value!r}, which is not a span tag such as "
                "'B-PER' or 'O'. Map integers or home-made tags with label_names; labels "
                "such as parts of speech mark no spans, and are scored by token accuracy."
                + advice
            )


class ParsedTags:
    """Parsed tags: each token's span type, and its position in the span.

    A tag that cannot continue the span before it starts a new one. Next to an unlabelled
    token, a tag is taken at face value. A label that is not a tag is a one-token span.

    Attributes
    ----------
    types : list of str
        The span types, sorted.
    type_ids : int array
        Each token's index in `types`; negative outside spans.
    first, last : bool arrays
        Whether the token starts, or ends, a span.
    preceded, followed : bool arrays
        Whether it starts a span right after another of the same type, or ends one right before.
    certain : bool array
        Whether it and its neighbours are labelled.
    """

    def __init__(self, labels: Labels) -> None:
        parts = [split_tag(value) or ("S", str(value)) for value in labels.values]
        self.labels = labels
        self.types = sorted({name for prefix, name in parts if prefix != OUTSIDE})
        index = {name: i for i, name in enumerate(self.types)}
        ids = [_OUTSIDE if prefix == OUTSIDE else index[name] for prefix, name in parts]
        self.type_ids = labels.recode(ids, _UNLABELLED)
        self.prefix = labels.recode([ord(prefix) for prefix, _ in parts], 0)
        opens = labels.recode([prefix in OPENING for prefix, _ in parts], 0) > 0
        continues = labels.recode([prefix in CONTINUING for prefix, _ in parts], 0) > 0

        before, after = np.roll(self.type_ids, 1), np.roll(self.type_ids, -1)
        starts = np.unique(labels.offsets)
        before[starts[:-1]] = after[starts[1:] - 1] = _OUTSIDE
        self.inside = self.type_ids >= 0
        gap_before, gap_after = before == _UNLABELLED, after == _UNLABELLED
        linked_back = gap_before | (before == self.type_ids) & np.roll(opens, 1)
        linked_forward = gap_after | (after == self.type_ids) & np.roll(continues, -1)
        self.first = self.inside & ~(continues & linked_back)
        self.last = self.inside & ~(opens & linked_forward)
        self.preceded = self.first & (gap_before | (before == self.type_ids))
        self.followed = self.last & (gap_after | (after == self.type_ids))
        self.certain = (self.type_ids != _UNLABELLED) & ~gap_before & ~gap_after

    def _prefixes(self, scheme: str) -> Array:
        flags = product([False, True], repeat=4)
        table = [ord(prefix_for(scheme, *case)) for case in flags]
        cases = self.first * 8 + self.last * 4 + self.preceded * 2 + self.followed
        return np.where(self.inside, np.take(table, cases), self.prefix)

    def illegal(self, scheme: str) -> Array:
        """Which tokens this scheme would have tagged otherwise."""
        return self._prefixes(scheme) != self.prefix

    def rewrite(self, scheme: str) -> Labels:
        """The same spans in this scheme."""
        known = self.type_ids != _UNLABELLED
        pairs = ((self.type_ids + 1) * 128 + self._prefixes(scheme))[known]
        present = np.bincount(pairs) > 0
        codes = np.full(len(known), -1, np.int32)
        codes[known] = (np.cumsum(present) - 1)[pairs]
        types, used = ["", *self.types], np.flatnonzero(present)
        tags = [join_tag(chr(pair % 128), types[pair // 128]) for pair in used]
        return Labels(tags, codes, self.labels.offsets, self.labels.name)

    def spans(self, strict: str | None = None) -> tuple[Array, Array]:
        """Flat starts and stops; with `strict`, only of spans legal in that scheme.

        The labels must be complete.
        """
        starts, stops = np.flatnonzero(self.first), np.flatnonzero(self.last) + 1
        if strict is None:
            return starts, stops
        illegal = self.illegal(strict)
        if strict == "IOB1":
            # As seqeval does: the span after a needless B still counts, and a lone B
            # just before one does not.
            starts = starts + (illegal[starts] & (stops - starts > 1))
            ends_sentence = np.isin(np.arange(len(illegal)) + 1, self.labels.offsets)
            follows = np.roll(illegal, -1) & ~ends_sentence
            illegal |= follows & self.preceded
        errors = np.append(0, np.cumsum(illegal))
        legal = errors[starts] == errors[stops]
        return starts[legal], stops[legal]
