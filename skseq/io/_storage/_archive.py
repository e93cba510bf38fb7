"""Writing and reading the archive."""

import json
import os
import sys
import warnings
import zipfile
from collections.abc import Callable
from importlib import import_module
from typing import Any, BinaryIO

import msgspec
import numpy as np

from ..._utils import PositiveFloat, StrPath, checked
from ._members import Members, SizeLimit, TooLargeError
from ._nodes import Manifest, Node
from ._reader import NewerVersionError, Reader
from ._trust import (
    UntrustedError,
    UntrustedWarning,
    code_named_by,
    is_allowed,
    names_of,
)
from ._writer import Writer

#: The version of the archive and its nodes. Each record has a version of its own.
FORMAT_VERSION = 2

_MANIFEST = "skseq.json"
#: Our own records are stable, as are these libraries' values. scikit-learn warns itself.
_NO_VERSION_WARNING = {"skseq", "sklearn", "numpy", "scipy", *sys.stdlib_module_names}

_OTHER_FILES = (
    "; from Git LFS, fetch the file itself. If it is packed, unpack it. An ONNX export is for "
    "skseq.export.OnnxPredictor"
)

Attach = Callable[[Any], None] | None


def _packages(nodes: list[Node]) -> set[str]:
    return {node.name.partition(".")[0] for node in nodes if hasattr(node, "name")}


def _version_of(package: str) -> str | None:
    version = getattr(import_module(package), "__version__", None)
    return None if version is None else str(version)


def _untrusted(nodes: list[Node], trusted: set[str]) -> set[str]:
    named = ((code_named_by(node), node) for node in nodes)
    return {
        name
        for name, node in named
        if name is not None and name not in trusted and not is_allowed(node)
    }


class Archive:
    """A model, ready to be written.

    `substitute` is called with each part and its location, and returns what to store.
    """

    def __init__(
        self, model: Any, substitute: Callable[[Any, str], Any] = lambda value, _: value
    ) -> None:
        if not hasattr(type(model), "get_params"):
            raise TypeError(
                f"The first argument must be an estimator; got {type(model).__name__}."
            )
        self._writer = writer = Writer(substitute)
        root = writer.write(model, "model")
        packages = sorted({"skseq", *_packages(writer.nodes)})
        versions = {name: _version_of(name) for name in packages}
        self._manifest = Manifest(FORMAT_VERSION, versions, root, writer.nodes)
        self._text = json.dumps(
            self._manifest, ensure_ascii=False, separators=(",", ":"), default=_as_json
        ).encode("utf-8", "surrogatepass")

    def check(self, trusted: Any, attach: Attach = None) -> None:
        """Rebuild the model as loading would, and warn if loading will need `trusted`."""
        nodes, arrays = self._manifest.nodes, self._writer.arrays
        size = len(self._text) + sum(array.nbytes for array in arrays.values())
        reader = Reader(arrays.__getitem__, size, attach)
        try:
            reader.read(nodes, self._manifest.root)
        except Exception as error:
            where = self._writer.places[min(len(reader.built), len(nodes) - 1)]
            raise TypeError(
                f"Cannot save {where}, since it would not load: {error}."
            ) from error
        if names := _untrusted(nodes, names_of(trusted)):
            warnings.warn(UntrustedWarning(names), stacklevel=3)

    def write(self, file: BinaryIO) -> None:
        """Compress only sparse arrays: dense weights hardly shrink, and are slow to compress."""
        with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
            archive.writestr(zipfile.ZipInfo(_MANIFEST), self._text)
            for name, array in self._writer.arrays.items():
                is_large = array.nbytes > zipfile.ZIP64_LIMIT // 2
                archive.compression = zipfile.ZIP_STORED
                if _is_mostly_zeros(array):
                    archive.compression = zipfile.ZIP_DEFLATED
                with archive.open(name, "w", force_zip64=is_large) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def _is_mostly_zeros(array: Any) -> bool:
    """Estimated from a sample. It holds for a linear model after a HashingVectorizer."""
    if array.dtype.kind != "f" or array.nbytes < 2**20:
        return False
    sample = array.flat[np.random.default_rng(0).integers(array.size, size=2000)]
    return bool(np.count_nonzero(sample) < 0.05 * len(sample))


def _as_json(struct: Any) -> Any:
    """msgspec's own JSON has no NaN, infinity or lone surrogate."""
    if isinstance(struct, Manifest):
        return msgspec.structs.asdict(struct)
    return [struct.__struct_config__.tag, *msgspec.structs.astuple(struct)]


@checked
def read_archive(
    file: BinaryIO,
    path: StrPath,
    trusted: Any,
    max_size: PositiveFloat,
    attach: Attach = None,
) -> Any:
    """The model. `path` names the file in messages."""
    names, written_by = names_of(trusted), None
    try:
        limit = SizeLimit(file.seek(0, os.SEEK_END), max_size)
        members = Members(file, limit)
        content = members.read_json(_MANIFEST)
        written_by = msgspec.convert(content["versions"]["skseq"], str)
        read_array: Callable[[str], Any] = members.read_array
        if content["format"] == 1:
            from ._format1 import migrate

            content, read_array = migrate(content, members)
        if content["format"] > FORMAT_VERSION:
            raise NewerVersionError(f"format {content['format']}")
        manifest = msgspec.convert(content, Manifest)
        if untrusted := _untrusted(manifest.nodes, names):
            raise UntrustedError(untrusted)
        reader = Reader(read_array, limit.unpacked, attach)
        model = reader.read(manifest.nodes, manifest.root)
    except (UntrustedError, TooLargeError, ImportError, Warning):
        raise
    except NewerVersionError as error:
        raise ValueError(
            f"{path} is from a newer skseq, or is damaged: it has {error}, and names skseq "
            f"{written_by:.20}. Upgrade skseq."
        ) from error
    except (KeyboardInterrupt, SystemExit):
        raise
    # Libraries raise anything for bad bytes: one in Rust may even raise PanicException.
    except BaseException as error:
        raise ValueError(
            f"{path} is damaged, or was not written by skseq.save ({error!s:.300}). "
            f"Copy it again from its source{_OTHER_FILES if written_by is None else ''}."
        ) from error
    for name in _packages(manifest.nodes) & manifest.versions.keys():
        saved = manifest.versions[name]
        if name not in _NO_VERSION_WARNING and saved != _version_of(name):
            warnings.warn(
                f"{path} was saved with {name} {saved}, but {_version_of(name)} is installed. "
                "Its steps may behave differently.",
                stacklevel=4,
            )
    return model
