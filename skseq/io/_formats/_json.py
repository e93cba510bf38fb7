"""Labelled samples in JSON: spans, tags or classes."""

import re
import reprlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from ..._utils import SourceFile, TextFile, checked, gc_paused
from ._label_studio import is_task, merge_flat, task_answer
from ._offsets import Annotated, GivenSpan, Unit, locate_spans
from ._records import Record, lookup, lower_keys, stream_records
from ._spellings import Spellings

#: The usual keys, the preferred ones first.
_SPAN_KEYS = "spans", "entities", "label", "labels", "annotations"
_TAG_KEYS = "ner_tags", "tags", "labels", "label", "ner", "upos", "pos_tags"
_CLASS_KEYS = "label", "labels", "accept", "cats", "category", "intent", "sentiment"
#: Those within a span.
_FIELD_KEYS = {
    "start": ["start", "start_offset", "begin"],
    "end": ["end", "end_offset"],
    "label": ["label", "labels", "type", "entity_type", "entity"],
}
#: Two offsets, which tables and scripts also write as 3.0 or "3".
_WHOLE = re.compile(r"-?\d{1,15}(\.0)? -?\d{1,15}(\.0)?")
_SWITCHES = {"0", "1", "0.0", "1.0", "False", "True"}
_CMEEE_KEYS = "start_idx", "end_idx", "type"
_NOT_ACCEPTED = "reject", "ignore"


@gc_paused()
@checked
def read_jsonl(
    path: SourceFile,
    *,
    text_key: str | None = None,
    label_key: str | None = None,
    span_keys: Sequence[str] | None = None,
    inclusive_end: bool | None = None,
    offsets: Unit | None = None,
    crlf_length: Literal[1, 2] | None = None,
    annotator: int | str | None = None,
    encoding: str = "utf-8",
) -> tuple[list[Any], list[Any]]:
    """Read JSON Lines, or a JSON list: texts with spans, tokens with tags, or labelled texts.

    The exports of doccano, Prodigy, Label Studio and Hugging Face's datasets need no
    options, and nor does CLUENER. A record or span whose "answer" is "reject" or "ignore"
    is left out, as is a task that nobody has annotated.

    Tools count offsets in different ways. An option on counting that is None is found from
    the spans, which must lie within their texts, cover what they quote, and seldom cut a
    word. Where that leaves a choice, the error names the option to pass.

    Parameters
    ----------
    path : str, path or file
    text_key : str, default=None
        The key of the text or the list of tokens; by default a usual one, such as "text" or
        "tokens". Here and below, "a.b" is the key b within a.
    label_key : str, default=None
        The key of the spans, tags or label; by default a usual one, such as "spans",
        "entities", "ner_tags" or "label". Of a text with spans and a label, y has the spans.
    span_keys : three strings, default=None
        The keys of a span's start, end and label, if they are not the usual ones. A span may
        also be a list, ``[start, end, label]``.
    inclusive_end : bool, default=None
        Whether a span's end is its last character. By default it is the one after that,
        unless the texts that the spans quote show otherwise.
    offsets : {"characters", "utf-16"}, default=None
        In UTF-16, as doccano counts, an emoji is two.
    crlf_length : {1, 2}, default=None
        How many characters a Windows line end counts as.
    annotator : int or str, default=None
        The Label Studio user whose annotation counts where a task has several.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of str, or of lists of str
    y : list
        For each sample a list of ``(start, end, label)`` in Python's offsets, a list of
        tags, or a label. Integers stay integers.

    Examples
    --------
    >>> from io import StringIO
    >>> read_jsonl(StringIO('{"text": "Ada sings", "label": [[0, 3, "PER"]]}'))
    (['Ada sings'], [[(0, 3, 'PER')]])
    >>> read_jsonl(StringIO('{"tokens": ["Ada", "sings"], "ner_tags": [1, 0]}'))
    ([['Ada', 'sings']], [[1, 0]])
    """
    if span_keys is not None and (isinstance(span_keys, str) or len(span_keys) != 3):
        raise ValueError(
            f"span_keys must name a span's start, end and label; got {span_keys!r}."
        )
    file = TextFile.of(path, encoding)
    records, class_keys, n_rejected = _accepted(file, annotator, label_key == "answer")
    if not records:
        raise ValueError(
            f"{file} has no record that is annotated and accepted. Predictions do not count."
        )
    kind, keys = _find_labels(records, text_key, label_key, class_keys)
    X = [record.sample(text_key, kind == "tags")[1] for record in records]
    found = records[0].sample(text_key, kind == "tags")[0]
    file.layout = f"samples under {found!r}, {kind} under {keys[0]!r}"
    spellings = Spellings()
    if kind == "tags":
        return X, [_tags(r, x, keys[0]) for r, x in zip(records, X, strict=True)]
    if kind == "labels":
        y = [_label(record, keys[0], spellings) for record in records]
        if n_rejected and len(set(y)) == 1:
            raise ValueError(
                f"{file} has the one label {y[0]!r}, which each record accepts or rejects. To "
                "learn that, pass label_key='answer'."
            )
        return X, y
    samples = [
        Annotated(record.where, text, list(_spans(record, keys, span_keys, spellings)))
        for record, text in zip(records, X, strict=True)
    ]
    for where, text, _ in samples:
        if not isinstance(text, str):
            raise ValueError(
                f"{where} has spans and a list of tokens. Spans need a text, and tokens need "
                "tags; pass text_key= or label_key=."
            )
    return X, locate_spans(samples, offsets, crlf_length, inclusive_end)


def _accepted(
    file: TextFile, annotator: Any, keep_rejected: bool
) -> tuple[list[Record], Sequence[str], int]:
    """The records to learn from, the keys that may hold their class, and how many are rejected."""
    records, controls, n_rejected = [], dict[str, None](), 0
    for record in stream_records(file):
        if is_task(record):
            if answer := task_answer(record, annotator):
                # Labels among a task's data came in with it, and nobody has checked them.
                for key in _SPAN_KEYS + _CLASS_KEYS:
                    record.fields.pop(key, None)
                record.fields |= answer
                controls |= dict.fromkeys(answer)
                records.append(record)
        elif (answer := record.fields.get("answer")) == "reject" and not keep_rejected:
            n_rejected += 1
        elif answer != "ignore":
            records.append(record)
    if controls:
        return records, [key for key in controls if key != "spans"], n_rejected
    return merge_flat(records, annotator), _CLASS_KEYS, n_rejected


def _holds_spans(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, list | dict) and isinstance(
        next(iter(items), None), list | dict
    )


def _find_labels(
    records: list[Record],
    text_key: str | None,
    label_key: str | None,
    class_keys: Sequence[str],
) -> tuple[str, list[str]]:
    """Whether y is "tags", "spans" or "labels", and the keys that hold it."""

    present = set().union(*(record.fields for record in records))

    def holding(usual: Sequence[str], test: Any) -> list[str]:
        keys = [label_key] if label_key else [key for key in usual if key in present]
        return [k for k in keys if any(test(lookup(r.fields, k)) for r in records)]

    def holds_tags(value: Any) -> bool:
        return isinstance(value, list) and bool(value) and not _holds_spans(value)

    has_tokens = isinstance(records[0].sample(text_key, True)[1], list)
    if has_tokens and (keys := holding(_TAG_KEYS, holds_tags)):
        return "tags", keys
    if keys := holding(_SPAN_KEYS, _holds_spans):
        return "spans", keys
    if keys := holding(class_keys, lambda value: value not in (None, [], {})):
        if keys[1:] and keys[0] not in ("label", "labels", "accept"):
            raise ValueError(
                f"{records[0].where} may have its label under any of {keys}. Pass label_key=."
            )
        return "labels", keys
    if keys := holding(_SPAN_KEYS, lambda value: value is not None):
        return "spans", keys
    raise records[0].missing(
        label_key or "label", "spans, tags or a label", "label_key"
    )


def _tags(record: Record, tokens: Any, key: str) -> list[Any]:
    if not isinstance(tags := lookup(record.fields, key), list):
        raise record.missing(key, "a list of tags", "label_key")
    if not isinstance(tokens, list):
        raise record.missing("tokens", "a list of tokens", "text_key")
    if len(tags) != len(tokens):
        raise ValueError(
            f"{record.where} has {len(tokens)} tokens, but {len(tags)} tags under {key!r}."
        )
    return tags


def _label(record: Record, key: str, spellings: Spellings) -> str | int:
    value = lookup(record.fields, key)
    if isinstance(value, dict) and set(map(repr, value.values())) <= _SWITCHES:
        value = [name for name, is_on in value.items() if is_on]  # spaCy's "cats"
    match value:
        case str(label) | [str(label)] if label.strip():
            return spellings.check(label, record.where)
        case int(number) | [int(number)]:
            return number
        case float(real) if real.is_integer():
            return int(real)
    raise record.missing(key, "one label", "label_key")


def _spans(
    record: Record,
    keys: list[str],
    span_keys: Sequence[str] | None,
    spellings: Spellings,
) -> Iterator[GivenSpan]:
    value: Any = next(filter(None, (lookup(record.fields, key) for key in keys)), [])
    for span in value if isinstance(value, list) else _flatten(value):
        fields, quoted = span, None
        if isinstance(span, dict):
            span = lower_keys(span)
            if span.get("answer") in _NOT_ACCEPTED:
                continue
            *fields, quoted = _span_fields(record.where, span, span_keys)
        match fields:
            case [int(start), int(end), str(label)] if label:
                yield GivenSpan(
                    start, end, spellings.check(label, record.where), quoted
                )
            case [start, end, str() | [str(), *_] as labels, *_] if (
                labels and _WHOLE.fullmatch(f"{start} {end}")
            ):
                for label in [labels] if isinstance(labels, str) else labels:
                    label = spellings.check(str(label), record.where)
                    yield GivenSpan(int(float(start)), int(float(end)), label, quoted)
            case _:
                raise ValueError(
                    f"{record.where}: a span is {reprlib.repr(span)}, but must be two "
                    "integers and a name, as in [0, 3, 'PER']."
                )


def _flatten(value: Any) -> list[Any]:
    """A list of spans from a lone one, or from CLUENER's ``{label: {text: [[start, end]]}}``."""
    try:
        return [
            {"start": start, "end": end, "label": label, "text": text}
            for label, mentions in value.items()
            for text, bounds in mentions.items()
            for start, end in bounds
        ]
    except (AttributeError, TypeError, ValueError):
        return [value]


def _span_fields(
    where: str, span: dict[str, Any], given: Sequence[str] | None
) -> list[Any]:
    """Its start, end and label, and the text that it quotes."""
    fields = []
    if not given and span.keys() >= {*_CMEEE_KEYS, "entity"}:
        given = _CMEEE_KEYS
    for i, (name, usual) in enumerate(_FIELD_KEYS.items()):
        key = given[i] if given else next((key for key in usual if key in span), name)
        if (value := lookup(span, key)) is None:
            raise ValueError(
                f"{where}: a span has no key {key!r}. Its keys are {list(span)}; to name "
                "those of its start, end and label, pass span_keys=, and inclusive_end=True "
                "if the end is its last character."
            )
        fields.append(value)
    # "entity" is the text where another key is the label, as in CMeEE.
    quotes = [
        span.get(k) for k in ("text", "mention", "entity")[: 2 + (key != "entity")]
    ]
    return [*fields, next((q for q in quotes if isinstance(q, str)), None)]
