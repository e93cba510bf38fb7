"""Saving and loading models."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._utils import MAX_MODEL_SIZE, StrPath, atomic_write


def save(model: Any, path: StrPath, *, trusted: Iterable[Any] = ()) -> None:
    """Write a model to one file, without pickle.

    An earlier file at `path` is replaced only once the new one is complete.

    Parameters
    ----------
    model : estimator
        An estimator, a whole Pipeline or a fitted search. Other libraries' steps are stored
        with their version, and functions by name.
    path : str or path
    trusted : list of classes, functions or their full names, default=()
        What you will pass to :func:`load`. If loading needs anything else to be trusted, a
        warning names it.

    Raises
    ------
    TypeError
        If some part cannot be stored, such as a lambda, or would not load. The message
        names it.

    Examples
    --------
    >>> import tempfile
    >>> from skseq.taggers import HMMTagger
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(HMMTagger().fit([["hello"]], [["INTJ"]]), f"{folder}/model.skseq")
    ...     load(f"{folder}/model.skseq").predict([["hello"]])[0]
    ['INTJ']
    """
    from ._storage import Archive

    archive = Archive(model)
    archive.check(trusted)
    with atomic_write(path) as file:
        archive.write(file)


def load(
    path: StrPath, *, trusted: Iterable[Any] = (), max_size: float = MAX_MODEL_SIZE
) -> Any:
    """Read a model that :func:`save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
    trusted : list of classes, functions or their full names, default=()
        What the model may refer to, besides the estimators of skseq, scikit-learn and
        imbalanced-learn; see :doc:`/files`.
    max_size : int, default=2**33
        The limit, in bytes, on the memory that the file's contents take: by default 8 GiB.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged, is from a newer skseq, is too large, or refers to something
        untrusted.
    """
    from ._storage import read_archive

    with Path(path).open("rb") as file:
        return read_archive(file, path, trusted, max_size)
