"""Saving and loading models."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

from .._data import StrPath, atomic_write
from .._storage import read_archive, write_archive


def save(model: Any, path: StrPath) -> None:
    """Write a model to one file, without pickle.

    An earlier file at `path` is replaced only once the new one is complete.

    Parameters
    ----------
    model : estimator
        An estimator, a whole Pipeline or a fitted search. Other libraries' steps are stored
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
    # In memory first, so that a mistaken path cannot hide what is wrong with the model.
    content = BytesIO()
    write_archive(model, content)
    with atomic_write(path) as file:
        file.write(content.getbuffer())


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
    with Path(path).open("rb") as file:
        return read_archive(file, path, trusted)[0]
