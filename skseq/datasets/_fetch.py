"""Openly licensed corpora."""

import csv
import os
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from .._utils import StrPath, checked
from ..io import read_conll, read_conllu

_Subset = Literal["train", "dev", "test"]


def _sources() -> dict[str, dict[str, str]]:
    """Each file's repository, commit, path and checksum."""
    table = files(__package__).joinpath("sources.tsv").read_text("utf-8").splitlines()
    return {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}


def _download(name: str, data_home: StrPath | None) -> Path:
    """The path of a file from ``sources.tsv``, fetched unless a valid copy is cached."""
    import pooch

    source = _sources()[name]
    server = os.environ.get("SKSEQ_MIRROR") or "https://raw.githubusercontent.com"
    url = server.rstrip("/") + "/{repository}/{commit}/{path}".format_map(source)
    home = data_home or os.environ.get("SKSEQ_DATA") or pooch.os_cache("skseq")
    target = Path(home).expanduser() / name
    try:
        pooch.retrieve(url, f"sha256:{source['sha256']}", target.name, target.parent)
    except OSError as error:
        raise OSError(
            f"Could not fetch {url} ({error}). Set SKSEQ_MIRROR to a server that has it, or "
            f"put the file at {target}."
        ) from error
    return target


@checked
def fetch_wnut17(
    subset: _Subset = "train", *, data_home: StrPath | None = None
) -> tuple[Any, ...]:
    """WNUT-17: rare and new entities in English social media, in IOB2.

    By Derczynski, Nichols, van Erp and Limsopatham (2017), under CC BY 4.0.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
    data_home : str or path, default=None
        The cache folder, in place of ``SKSEQ_DATA``.

    Returns
    -------
    X, y : lists of lists of str
    """
    name = {
        "train": "wnut17train.conll",
        "dev": "emerging.dev.conll",
        "test": "emerging.test.annotated",
    }[subset]
    return read_conll(_download(f"wnut17/{name}", data_home))


@checked
def fetch_ud_english_ewt(
    subset: _Subset = "train", *, data_home: StrPath | None = None, **options: Any
) -> tuple[Any, ...]:
    """The English Web Treebank of Universal Dependencies 2.16: parts of speech.

    By Silveira et al. (2014) and the UD contributors. The annotations are under
    CC BY-SA 4.0; parts of the text are under third-party copyright.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
    data_home : str or path, default=None
        The cache folder, in place of ``SKSEQ_DATA``.
    **options
        For :func:`~skseq.io.read_conllu`, such as ``label="xpos"``.

    Returns
    -------
    X, y : lists of lists of str
    """
    path = _download(f"ud_english_ewt/en_ewt-ud-{subset}.conllu", data_home)
    return read_conllu(path, **options)


@checked
def fetch_ud_chinese_gsdsimp(
    subset: Literal["dev", "test"] = "dev",
    *,
    data_home: StrPath | None = None,
    **options: Any,
) -> tuple[Any, ...]:
    """Chinese GSDSimp from Universal Dependencies: words with parts of speech.

    By Peng Qi, Koichi Yasuoka and Google, under CC BY-SA 4.0. The words of the
    training split come with :func:`fetch_uner_chinese_gsdsimp`.

    Parameters
    ----------
    subset : {"dev", "test"}, default="dev"
    data_home : str or path, default=None
        The cache folder, in place of ``SKSEQ_DATA``.
    **options
        For :func:`~skseq.io.read_conllu`.

    Returns
    -------
    X, y : lists of lists of str
    """
    path = _download(f"ud_chinese_gsdsimp/zh_gsdsimp-ud-{subset}.conllu", data_home)
    return read_conllu(path, **options)


@checked
def fetch_uner_chinese_gsdsimp(
    subset: _Subset = "train", *, data_home: StrPath | None = None
) -> tuple[Any, ...]:
    """Universal NER for Chinese GSDSimp: words with entities, in IOB2.

    By Mayhew et al. (2024), under CC BY-SA 4.0.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
    data_home : str or path, default=None
        The cache folder, in place of ``SKSEQ_DATA``.

    Returns
    -------
    X, y : lists of lists of str
    """
    path = _download(f"uner_chinese_gsdsimp/zh_gsdsimp-ud-{subset}.iob2", data_home)
    return read_conll(path, label_column=2)


@checked
def fetch_banking77(
    subset: Literal["train", "test"] = "train", *, data_home: StrPath | None = None
) -> tuple[list[str], list[str]]:
    """Banking77: English customer questions, each with one of 77 intents.

    By Casanueva et al. (2020), under CC BY 4.0.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
    data_home : str or path, default=None
        The cache folder, in place of ``SKSEQ_DATA``.

    Returns
    -------
    texts, intents : lists of str
    """
    path = _download(f"banking77/{subset}.csv", data_home)
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["category"] for row in rows]
