"""Label Studio's tasks, in its full export or its flat one."""

from typing import Any

from ._records import Record

#: The keys of the flat export that are not the annotator's answer.
_BOOKKEEPING = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time"}


def is_task(record: Record) -> bool:
    """Whether a record is in the full format."""
    has_results = record.given.keys() & {"annotations", "completions", "predictions"}
    return bool(has_results) and isinstance(record.given.get("data"), dict)


def task_answer(record: Record, annotator: Any) -> dict[str, Any] | None:
    """A task's "spans", and its choices by control; None if nobody has annotated it."""
    given = record.given.get("annotations") or record.given.get("completions") or []
    try:
        done = [
            annotation
            for annotation in given
            if not (annotation.get("was_cancelled") or annotation.get("skipped"))
            and annotation.get("last_action") != "rejected"
        ]
        done = [a for a in done if a.get("ground_truth")] or done
        answers = [(a.get("completed_by"), _answer(a["result"])) for a in done]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"{record.where} is not a Label Studio task: {type(error).__name__} {error}."
        ) from error
    return _agreed(record.where, answers, annotator) if answers else None


def merge_flat(records: list[Record], annotator: Any) -> list[Record]:
    """One record for each annotated task, where the flat export has one for each annotation."""
    if not any(r.fields.keys() >= {"id", "annotator"} for r in records):
        return records
    tasks: dict[str, list[Record]] = {}
    for record in records:
        if record.fields.get("annotator") not in (None, ""):
            tasks.setdefault(repr(record.fields.get("id")), []).append(record)
    for first, *others in tasks.values():
        answers = [
            (
                r.fields["annotator"],
                {k: r.fields[k] for k in r.fields if k not in _BOOKKEEPING},
            )
            for r in (first, *others)
        ]
        first.fields = _agreed(first.where, answers, annotator)
    return [task[0] for task in tasks.values()]


def _agreed(
    where: str, answers: list[tuple[Any, dict[str, Any]]], annotator: Any
) -> dict[str, Any]:
    """The annotator's answer, or else the one that all give."""
    names = [
        [by.get("id"), by.get("email")] if isinstance(by, dict) else [by]
        for by, _ in answers
    ]
    chosen = [
        a
        for (_, a), name in zip(answers, names, strict=True)
        if annotator in filter(None, name)
    ]
    first, *others = chosen or [answer for _, answer in answers]
    if any(other != first for other in others):
        raise ValueError(
            f"{where} has annotations that differ, by {[name[0] for name in names]}. Mark one "
            "as the ground truth, or pass annotator= to say whose counts."
        )
    return first


def _answer(results: list[dict[str, Any]]) -> dict[str, Any]:
    answer: dict[str, Any] = {"spans": []}
    for result in results:
        value = result.get("value", {})
        if "start" in value and "labels" in value:
            answer["spans"].append(value)
        elif "start" not in value and "choices" in value:  # with offsets, about a span
            answer[result.get("from_name", "choices").lower()] = sorted(
                value["choices"]
            )
    answer["spans"].sort(key=lambda span: (span["start"], span["end"], span["labels"]))
    return answer
