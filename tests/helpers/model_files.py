"""The stored model files, and ways to take any model file apart and change it."""

import base64
import io
import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import skseq
from skseq.export import OnnxPredictor

FORMATS = Path(__file__).parents[1] / "formats"
FILES = sorted(path for path in FORMATS.iterdir() if path.suffix != ".json")
#: Less those with scikit-learn's fitted estimators, which other versions of it may not run.
OURS = [
    path for path in FILES if path.stem[2:] not in ("scikit-learn", "trees", "samplers")
]


def recorded(path):
    """The input and answers of a stored file. A model has the same in every format."""
    first = min(FORMATS.glob(f"?-{path.stem[2:]}.json"))
    return json.loads(first.read_text("utf-8"))


def open_model(path, trusted=()):
    if path.suffix == ".onnx":
        return OnnxPredictor(path, trusted=trusted).estimator
    return skseq.load(path, trusted=trusted)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def unzip(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Parts:
    """The manifest and the members of a file from `save` or `to_onnx`."""

    def __init__(self, path):
        self._graph, content = None, path.read_bytes()
        if path.suffix == ".onnx":
            import onnx

            self._graph = onnx.load_from_string(content)
            content = base64.b64decode(self._graph.metadata_props[0].value)
        self.members = unzip(content)
        text = self.members.pop("skseq.json").decode("utf-8", "surrogatepass")
        self.manifest = json.loads(text)
        self.nodes = self.manifest["nodes"]

    def write(self, path, compression=zipfile.ZIP_STORED):
        members = {"skseq.json": json.dumps(self.manifest), **self.members}
        content = rezip(members, compression)
        if self._graph is not None:
            self._graph.metadata_props[0].value = base64.b64encode(content)
            content = self._graph.SerializeToString()
        path.write_bytes(content)

    def add(self, *node):
        """A new last node; gives its reference."""
        self.nodes.append(list(node))
        return [len(self.nodes) - 1]

    def records(self):
        """Each record and model, as ``["record", tag, version, fields]``."""
        found = (node[3] if node[0] == "estimator" else node for node in self.nodes)
        return [node for node in found if node and node[0] == "record"]

    def fields(self, tag):
        """Those of the last record with this tag."""
        return [node[3] for node in self.records() if node[1] == tag][-1]

    def change(self, tag, path, change):
        """Apply a function to what a path of keys leads to, within a record."""
        holder, key = self.fields(tag), path[0]
        for step in path[1:]:
            node = self.nodes[holder[key][0]]
            holder = node[-1]  # its items, values or fields
            key = node[2].index(step) if node[0] == "mapping" else step
        node = self.nodes[holder[key][0]] if isinstance(holder[key], list) else [None]
        if node[0] == "array":
            array = np.load(io.BytesIO(self.members[node[1]]))
            self.members[node[1]] = npy(change(array))
        else:
            holder[key] = change(holder[key])


@contextmanager
def editing(path, compression=zipfile.ZIP_STORED):
    parts = Parts(path)
    yield parts
    parts.write(path, compression)
