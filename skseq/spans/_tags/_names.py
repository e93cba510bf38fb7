"""The tags that a user's own labels stand for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._data import Labels

LabelNames = Mapping[Any, str] | Sequence[str] | None


def check_label_names(label_names: Any) -> dict[Any, str]:
    """As a dict; a sequence names the integers from zero."""
    if label_names is None:
        return {}
    if isinstance(label_names, list | tuple | np.ndarray):
        label_names = dict(enumerate(label_names))
    if not isinstance(label_names, Mapping) or not all(
        isinstance(name, str) for name in label_names.values()
    ):
        raise TypeError(
            "label_names must be a list of tags, or a mapping from your labels to tags "
            f"such as {{0: 'O', 1: 'B-PER'}}; got {label_names!r}."
        )
    return {
        label.item() if isinstance(label, np.generic) else label: str(name)
        for label, name in label_names.items()
    }


def name_labels(labels: Labels, label_names: LabelNames) -> Labels:
    """Replace labels by their names. A string that has none stands for itself."""
    names = check_label_names(label_names)
    if not names:
        return labels
    for code, value in enumerate(labels.values):
        if value not in names and not isinstance(value, str):
            raise ValueError(
                f"{labels.locate_value(code)} is {value!r}, which label_names does not "
                "name. Add it there, or use None for an unlabelled token."
            )
    code_of: dict[str, int] = {}
    table = [code_of.setdefault(names.get(v, v), len(code_of)) for v in labels.values]
    return Labels(list(code_of), labels.recode(table), labels.offsets, labels.name)
