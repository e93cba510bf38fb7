"""Writing and reading the archive."""

import json
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, BinaryIO

from .._data import StrPath
from ._graph import Reader, Writer
from ._trust import UntrustedError, name_of

#: Raise this with any change to what is stored, and migrate the older versions in
#: `read_archive`.
FORMAT_VERSION = 1

_MANIFEST = "skseq.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _version_of(package: str) -> str | None:
    version = getattr(import_module(package), "__version__", None)
    return None if version is None else str(version)


def write_archive(
    model: Any,
    file: BinaryIO,
    substitute: Callable[[Any, str], Any] = lambda value, _: value,
) -> None:
    """Store a model. `substitute` gets each part and its place, and gives what to store."""
    if not hasattr(model, "get_params"):
        raise TypeError(
            f"The first argument must be an estimator; got {type(model).__name__}."
        )
    writer = Writer(substitute)
    manifest = {
        "format": FORMAT_VERSION,
        "root": writer.write(model, "model"),
        "versions": {
            name: _version_of(name) for name in sorted({"skseq", *writer.packages})
        },
        "nodes": writer.nodes,
    }
    text = json.dumps(manifest, ensure_ascii=False).encode("utf-8", "surrogatepass")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {_MANIFEST: text, **writer.members}.items():
            archive.writestr(name, content)


def read_archive(
    file: BinaryIO, path: StrPath, trusted: Iterable[Any]
) -> tuple[Any, list[Any]]:
    """The model, and all of its parts. `path` names the file in messages."""
    listed = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted
    names = {item if isinstance(item, str) else name_of(item) for item in listed}
    try:
        archive = zipfile.ZipFile(file)
        manifest = json.loads(archive.read(_MANIFEST).decode("utf-8", "surrogatepass"))
        version, written_by = manifest["format"], manifest["versions"]["skseq"]
        if version <= FORMAT_VERSION:
            reader = Reader(archive.read, names)
            model = reader.read(manifest["nodes"], manifest["root"])
            versions = {name: manifest["versions"][name] for name in reader.packages}
    except UntrustedError:
        raise
    except _DAMAGE as error:
        raise ValueError(
            f"{path} is damaged, or was not written by skseq.save ({error}). "
            "Copy it again from its source."
        ) from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} is from a newer skseq, {written_by}: its format is {version}, and this "
            f"one reads up to {FORMAT_VERSION}. Upgrade skseq."
        )
    for name, saved in versions.items():
        # Our own records are stable, and scikit-learn gives this warning itself.
        if name not in ("skseq", "sklearn") and saved != _version_of(name):
            warnings.warn(
                f"{path} was saved with {name} {saved}, but {_version_of(name)} is installed. "
                "Its steps may behave differently.",
                stacklevel=3,
            )
    return model, reader.built
