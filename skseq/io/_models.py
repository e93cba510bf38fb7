"""Model files: a zip archive of one JSON manifest and NumPy arrays."""

import json
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from .._data import StrPath, atomic_write
from ._graph import Reader, Writer
from ._trust import UntrustedError, name_of

#: Raise this with any change to what is stored, and migrate the older versions in `load`.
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


def save(model: Any, path: StrPath) -> None:
    """Write a model to one file, without pickle.

    An earlier file at `path` is replaced only once the new one is complete.

    Parameters
    ----------
    model : estimator
        A tagger, a whole Pipeline or a fitted search. Other libraries' steps are stored
        with their version, and functions by name.
    path : str or path

    Raises
    ------
    TypeError
        If some part cannot be stored, such as a lambda. The message names it.

    Examples
    --------
    >>> import tempfile
    >>> from skseq.taggers import HMMTagger
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(HMMTagger().fit([["hello"]], [["INTJ"]]), f"{folder}/model.skseq")
    ...     load(f"{folder}/model.skseq").predict([["hello"]])[0]
    ['INTJ']
    """
    if not hasattr(model, "get_params"):
        raise TypeError(
            f"Call save(model, path) with an estimator; got {type(model).__name__}."
        )
    writer = Writer()
    manifest = {
        "format": FORMAT_VERSION,
        "root": writer.write(model, "model"),
        "versions": {
            name: _version_of(name) for name in sorted({"skseq", *writer.packages})
        },
        "nodes": writer.nodes,
    }
    text = json.dumps(manifest, ensure_ascii=False).encode("utf-8", "surrogatepass")
    with (
        atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, content in {_MANIFEST: text, **writer.members}.items():
            archive.writestr(name, content)


def load(path: StrPath, *, trusted: Iterable[Any] = ()) -> Any:
    """Read a model that :func:`save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
    trusted : list of classes, functions or their full names, default=()
        What the model may refer to, besides the estimators of skseq, scikit-learn and
        imbalanced-learn.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged, is from a newer skseq, or refers to something untrusted.
    """
    listed = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted
    names = {item if isinstance(item, str) else name_of(item) for item in listed}
    with Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            manifest = json.loads(
                archive.read(_MANIFEST).decode("utf-8", "surrogatepass")
            )
            version, written_by = manifest["format"], manifest["versions"]["skseq"]
            if version <= FORMAT_VERSION:
                reader = Reader(archive.read, names)
                model = reader.read(manifest["nodes"], manifest["root"])
                versions = {
                    name: manifest["versions"][name] for name in reader.packages
                }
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
                stacklevel=2,
            )
    return model
