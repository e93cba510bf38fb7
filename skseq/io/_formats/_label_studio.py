"""Label Studio's tasks."""

from typing import Any

from ._records import Record


def is_task(record: Record) -> bool:
    """Whether a record is in Label Studio's full format."""
    has_results = any(
        k in record.fields for k in ("annotations", "completions", "predictions")
    )
    return has_results and isinstance(record.given.get("data"), dict)


def task_answer(record: Record, annotator: Any) -> dict[str, Any] | None:
    """A task's "spans" and "choices", or None if nobody has annotated it."""
    given = record.given.get("annotations") or record.given.get("completions") or []
    try:
        done = [a for a in given if not a.get("was_cancelled") and not a.get("skipped")]
        done = (
            [a for a in done if annotator is not None and annotator in _names(a)]
            or [a for a in done if a.get("ground_truth")]
            or done
        )
        answers = [_answer(annotation["result"]) for annotation in done]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"{record.where} is not a Label Studio task: {type(error).__name__} {error}."
        ) from error
    if any(answer != answers[0] for answer in answers):
        raise ValueError(
            f"{record.where} has annotations that differ, by {[_names(a)[0] for a in done]}. "
            "Mark one as the ground truth, or pass annotator= to say whose counts."
        )
    return answers[0] if answers else None


def _names(annotation: dict[str, Any]) -> list[Any]:
    by = annotation.get("completed_by")
    return [by.get("id"), by.get("email")] if isinstance(by, dict) else [by]


def _answer(results: list[dict[str, Any]]) -> dict[str, Any]:
    values = [result["value"] for result in results if "value" in result]
    spans = [value for value in values if "start" in value and "labels" in value]
    spans.sort(key=lambda span: (span["start"], span["end"], span["labels"]))
    # A choice with offsets is about a span, and not about the text.
    choices = [c for v in values if "start" not in v for c in v.get("choices", [])]
    return {"spans": spans, "choices": sorted(choices)}
