"""Writing samples and their labels as JSON."""

import json
from typing import IO, Any, Literal

from ..._data import list_rows
from ..._utils import StrPath, checked, gc_paused, open_output
from ...spans._tags import are_spans, check_span


@gc_paused()
@checked
def write_jsonl(
    path: StrPath | IO[Any],
    X: Any,
    y: Any,
    *,
    tool: Literal["prodigy", "doccano", "label-studio"] = "prodigy",
) -> None:
    """Write texts with their spans or labels, or tokens with their tags, as UTF-8 JSON.

    The file appears whole or not at all.

    Parameters
    ----------
    path : str, path or file
        A name that ends in ".gz" gives a gzip file.
    X : list of str, or of lists of str
    y : list
        For each sample its spans, its tags or its label, as `fit` takes or `predict` gives
        them.
    tool : {"prodigy", "doccano", "label-studio"}, default="prodigy"
        The annotation tool that is to import the file. Prodigy's shape keeps all of a
        span, and is the one for `read_jsonl`; it alone takes tokens. doccano gets offsets
        in UTF-16. Label Studio gets one list of tasks with predictions, for a project whose
        controls have the names in its templates: "text", and "label" for spans or
        "sentiment" for choices.

    Examples
    --------
    >>> import sys
    >>> write_jsonl(sys.stdout, ["Ada sings"], [[(0, 3, "PER")]])
    {"text": "Ada sings", "spans": [{"start": 0, "end": 3, "label": "PER", "text": "Ada"}]}
    """
    X, y = list_rows(X, "X"), list_rows(y, "y")
    if len(X) != len(y):
        raise ValueError(f"X has {len(X)} samples, but y has {len(y)}.")
    records = []
    for i, (sample, answer) in enumerate(zip(X, y, strict=True)):
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        if isinstance(sample, str):
            records.append(_TOOLS[tool](sample, _checked(sample, answer, i)))
        elif tool != "prodigy":
            raise ValueError(f"X[{i}] is a list of tokens, but {tool} takes texts.")
        else:
            records.append(_tokens(list(sample), answer, i))
    lines = [
        json.dumps(record, ensure_ascii=False, default=_plain) for record in records
    ]
    text = (
        "[\n" + ",\n".join(lines) + "\n]\n"
        if tool == "label-studio"
        else "".join(f"{line}\n" for line in lines)
    )
    with open_output(path) as write:
        write(text.encode("utf-8", "backslashreplace"))


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"JSON cannot hold {value!r}.")
    return value.tolist()


def _checked(text: str, answer: Any, i: int) -> Any:
    """A label, or spans in Prodigy's shape. They quote their text, so their offsets are clear."""
    if not isinstance(answer, list | tuple):
        return answer
    spans = []
    for k, span in enumerate(answer):
        start, end, label = check_span(span, f"y[{i}][{k}]", len(text))
        score = {"probability": span[3]} if len(span) > 3 else {}
        spans.append(
            {
                "start": start,
                "end": end,
                "label": label,
                **score,
                "text": text[start:end],
            }
        )
    return spans


def _tokens(tokens: list[Any], answer: Any, i: int) -> dict[str, Any]:
    words = [token if isinstance(token, str) else token["word"] for token in tokens]
    if not isinstance(answer, list | tuple):
        return {"tokens": words, "label": answer}
    if len(answer) != len(words) or are_spans([answer]):
        raise ValueError(f"y[{i}] needs a tag for each of the {len(words)} tokens.")
    return {"tokens": words, "tags": answer}


def _prodigy(text: str, answer: Any) -> dict[str, Any]:
    return {"text": text, "spans" if isinstance(answer, list) else "label": answer}


def _doccano(text: str, answer: Any) -> dict[str, Any]:
    def utf16(offset: int) -> int:
        return len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2

    if not isinstance(answer, list):
        return {"text": text, "label": [str(answer)]}
    spans = [
        [utf16(span["start"]), utf16(span["end"]), span["label"]] for span in answer
    ]
    return {"text": text, "label": spans}


def _label_studio(text: str, answer: Any) -> dict[str, Any]:
    results: list[dict[str, Any]]
    if isinstance(answer, list):
        results = [
            {
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {key: span[key] for key in ("start", "end", "text")}
                | {"labels": [span["label"]]},
            }
            | ({"score": span["probability"]} if "probability" in span else {})
            for span in answer
        ]
    else:
        value = {"choices": [str(answer)]}
        results = [
            {
                "from_name": "sentiment",
                "to_name": "text",
                "type": "choices",
                "value": value,
            }
        ]
    return {"data": {"text": text}, "predictions": [{"result": results}]}


_TOOLS = {"prodigy": _prodigy, "doccano": _doccano, "label-studio": _label_studio}
