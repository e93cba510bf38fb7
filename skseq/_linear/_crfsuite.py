"""Training with CRFsuite's online algorithms, and reading its model files."""

import ctypes
import struct
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._chain import Targets
from .._data import split_ragged
from .._features import SparseRows
from .._utils import Array, StrPath
from ._weights import Weights

_FEATURE = np.dtype(
    [("type", "<u4"), ("source", "<u4"), ("target", "<u4"), ("weight", "<f8")]
)
_RANDOM_LOCK = threading.Lock()


class CRFsuiteModel(NamedTuple):
    """The contents of a model file; its features refer to the two lists."""

    labels: list[str]
    attributes: list[str]
    features: Array

    def weights(
        self, ids: Array, states: Array, n_states: int
    ) -> tuple[Weights, Array]:
        """`Weights.from_features`, given skseq's id for each attribute and label."""
        is_transition = self.features["type"] == 1
        pairs, rest = self.features[is_transition], self.features[~is_transition]
        transitions = np.zeros((n_states, n_states))
        transitions[states[pairs["source"]], states[pairs["target"]]] = pairs["weight"]
        attributes, targets = ids[rest["source"]], states[rest["target"]]
        order = np.lexsort((targets, attributes))
        return Weights.from_features(
            attributes[order], targets[order], rest["weight"][order], transitions
        )


def read_crfsuite_model(path: StrPath) -> CRFsuiteModel:
    """Read the file itself: the text dump rounds weights and garbles some names."""
    data = Path(path).read_bytes()
    if data[:4] != b"lCRF":
        raise ValueError(f"{path} is not a CRFsuite model. Fit the estimator first.")
    n_labels, n_attributes, *sections = struct.unpack_from("<5I", data, 20)
    (n_features,) = struct.unpack_from("<I", data, sections[0] + 8)

    def strings(table: int, count: int) -> list[str]:
        (index,) = struct.unpack_from("<I", data, table + 20)
        found = []
        for record in struct.unpack_from(f"<{count}I", data, table + index):
            start = table + record + 8
            text = data[start : data.index(0, start)]
            found.append(text.decode("utf-8", "surrogatepass"))
        return found

    return CRFsuiteModel(
        strings(sections[1], n_labels),
        strings(sections[2], n_attributes),
        np.frombuffer(data, _FEATURE, n_features, sections[0] + 12),
    )


def train_with_crfsuite(
    blocks: list[tuple[SparseRows, Targets]],
    n_states: int,
    parameters: dict[str, Any],
    seed: int,
) -> tuple[Weights, Array, list[float]]:
    """The weights, the attributes that they refer to, and each iteration's loss."""
    from sklearn_crfsuite import CRF

    def sentences() -> Any:
        for rows, targets in blocks:
            names = list(map(str, rows.ids.tolist()))
            values = rows.values.tolist() or [1.0] * len(names)
            entries, tokens = list(zip(names, values, strict=True)), []
            for pairs in split_ragged(entries, rows.starts):
                token: dict[str, float] = {}
                for name, value in pairs:
                    token[name] = token.get(name, 0.0) + value
                tokens.append(token)
            yield from filter(None, split_ragged(tokens, targets.offsets))

    labels: list[list[str]] = []
    for _, targets in blocks:
        names = list(map(str, targets.rows.tolist()))
        labels += filter(None, split_ragged(names, targets.offsets))
    with _RANDOM_LOCK:  # CRFsuite shuffles with C's rand(), and has no seed of its own
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).srand(seed)
        crf = CRF(**parameters).fit(sentences(), labels)
    model = read_crfsuite_model(crf.modelfile.name)
    ids, states = np.array(model.attributes, np.int64), np.array(model.labels, np.int64)
    losses = [iteration["loss"] for iteration in crf.training_log_.iterations]
    return *model.weights(ids, states, n_states), losses
