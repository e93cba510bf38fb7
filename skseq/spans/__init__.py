"""Tag schemes, and conversion between tags and spans.

The schemes are ``"IO"``, ``"IOB1"``, ``"IOB2"`` (also called BIO), ``"IOE1"``, ``"IOE2"``,
``"BIOES"``, ``"BILOU"`` and ``"BMES"``, each with types (``B-PER``) or without (``B``).
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple

from .._data import check_labels, split_ragged
from ._tags import (
    CONTINUING,
    OPENING,
    OUTSIDE,
    LabelNames,
    ParsedTags,
    check_scheme,
    declared_names,
    join_tag,
    name_labels,
    prefix_for,
    require_tags,
    resolve_scheme,
    span_names,
    split_tag,
)

__all__ = [
    "Span",
    "TextSpan",
    "convert_scheme",
    "detect_scheme",
    "spans_to_tags",
    "tags_to_spans",
]


class Span(NamedTuple):
    """A predicted span: ``sentence[start:end]`` is of type `label`."""

    #: The first token.
    start: int
    #: One past the last token.
    end: int
    #: The type; empty in a scheme without types.
    label: str
    #: The probability of exactly these bounds and this type.
    probability: float


class TextSpan(Span):
    """A :class:`Span` of characters, which also has its `text`. It unpacks into four values."""

    #: The string that it lies in, from the character `_origin` on.
    _source: str
    _origin = 0

    @property
    def text(self) -> str:
        """The characters from `start` to `end`."""
        return self._source[self.start - self._origin : self.end - self._origin]

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds no more of the string than the span.
        return {"_source": self.text, "_origin": self.start} if vars(self) else {}

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, text={getattr(self, 'text', None)!r})"


def make_text_spans(
    texts: list[str], rows: list[int], *fields: list[Any]
) -> list[TextSpan]:
    """Spans from a list for each field, which lie in these rows of the texts."""
    spans: list[Any] = list(
        map(tuple.__new__, repeat(TextSpan), zip(*fields, strict=True))
    )
    # A text's spans share their attributes: a dict for each would slow prediction by a tenth.
    shared = [{"_source": text} for text in texts]
    for span, row in zip(spans, rows, strict=True):
        span.__dict__ = shared[row]
    return spans


def make_spans(*fields: list[Any]) -> list[Span]:
    """Spans from a list for each field, without a Python call for each."""
    return list(map(tuple.__new__, repeat(Span), zip(*fields, strict=True)))


def detect_scheme(y: Any, *, label_names: LabelNames = None) -> str | None:
    """Recognise the scheme of some labels.

    IOB1 and IOB2 share their tags: it is IOB2 when most spans start with ``B``. Likewise it is
    IOE2 rather than IOE1 when most end with ``E``. Those two are recognised only where some type
    has both an ``I-`` and an ``E-`` tag.

    Parameters
    ----------
    y : list of lists of labels
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.

    Returns
    -------
    str or None
        None if the labels mark no spans.

    Raises
    ------
    ValueError
        If the labels nearly fit a scheme. The message names those that do not.

    Examples
    --------
    >>> detect_scheme([["B-PER", "I-PER", "O", "B-LOC"]])
    'IOB2'
    >>> detect_scheme([["NOUN", "VERB"]]) is None
    True
    """
    labels = check_labels(y)
    return resolve_scheme(name_labels(labels, span_names(labels, label_names)), "auto")


def tags_to_spans(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """Find the spans in one sentence's tags, whatever their scheme.

    As in conlleval, a tag that cannot continue the span before it starts a new one.

    Parameters
    ----------
    tags : list of str

    Returns
    -------
    list of (start, end, label)
        The end is exclusive.

    Examples
    --------
    >>> tags_to_spans(["B-PER", "I-PER", "O", "I-LOC"])
    [(0, 2, 'PER'), (3, 4, 'LOC')]
    """
    # `ParsedTags` does this for a corpus, but NumPy's overhead is too high for one sentence.
    spans: list[tuple[int, int, str]] = []
    open_type = None
    for t, (prefix, span_type) in enumerate(_split_tags(tags)):
        if prefix in CONTINUING and span_type == open_type:
            spans[-1] = spans[-1][0], t + 1, span_type
        elif prefix != OUTSIDE:
            spans.append((t, t + 1, span_type))
        open_type = span_type if prefix in OPENING else None
    return spans


def _split_tags(tags: Any) -> list[Any]:
    parts = list(map(split_tag, tags)) if type(tags) is list else [None]
    if None not in parts:
        return parts
    labels = check_labels([tags], "[tags]")
    if (labels.codes < 0).any():
        raise ValueError(
            f"tags[{labels.codes.argmin()}] is unlabelled; spans need every tag."
        )
    require_tags(labels)
    return list(map(split_tag, tags))


def spans_to_tags(
    spans: Iterable[Sequence[Any]], length: int, scheme: str = "IOB2"
) -> list[str]:
    """Write one sentence's spans as tags.

    Parameters
    ----------
    spans : iterable of (start, end, label) or of Span
        In any order, but not overlapping. The end is exclusive.
    length : int
        The number of tokens.
    scheme : str, default="IOB2"
        IO cannot keep touching spans of one type apart: they read as one.

    Returns
    -------
    list of str

    Examples
    --------
    >>> spans_to_tags([(0, 2, "PER"), (3, 4, "LOC")], 4, "BIOES")
    ['B-PER', 'E-PER', 'O', 'S-LOC']
    """
    scheme = check_scheme(scheme)
    tags = [OUTSIDE] * length
    previous = (0, 0, None)
    ordered = sorted(tuple(span[:3]) for span in spans)
    for span, following in pairwise([*ordered, (0, 0, None)]):
        start, end, label = span
        if not 0 <= start < end <= length:
            raise ValueError(
                f"The span {span} is empty or lies outside the {length} tokens."
            )
        if start < previous[1]:
            raise ValueError(
                f"The spans {previous} and {span} overlap; tags cannot show that."
            )
        preceded = (start, label) == previous[1:]
        followed = (end, label) == following[::2]
        for t in range(start, end):
            prefix = prefix_for(scheme, t == start, t == end - 1, preceded, followed)
            tags[t] = join_tag(prefix, label)
        previous = span
    return tags


def convert_scheme(
    y: Any, to: str, *, label_names: LabelNames = None
) -> list[list[str]]:
    """Rewrite label sequences in another scheme.

    Parameters
    ----------
    y : list of lists of labels
        In any scheme. Illegal sequences are read as by :func:`tags_to_spans`.
    to : str
        The new scheme. IO cannot keep touching spans of one type apart.
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.

    Returns
    -------
    list of lists of str

    Examples
    --------
    >>> convert_scheme([["I-PER", "I-PER", "B-PER", "O"]], "BILOU")
    [['B-PER', 'L-PER', 'U-PER', 'O']]
    """
    to = check_scheme(to, "to")
    given = check_labels(y)
    # Leave tags alone, or an illegal "E-PER" could be taken for a type without a prefix.
    if not all(map(split_tag, given.values)):
        label_names = declared_names(given, given, label_names, "auto")
    labels = name_labels(given, label_names)
    require_tags(labels)
    if (labels.codes < 0).any():
        raise ValueError(
            f"{labels.locate_value(-1)} is unlabelled, so the tags beside it cannot be known in "
            "another scheme. Convert first, and remove labels afterwards."
        )
    converted = ParsedTags(labels).rewrite(to)
    tags = [converted.values[code] for code in converted.codes.tolist()]
    return split_ragged(tags, labels.offsets)
