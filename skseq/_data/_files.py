"""Reading lines, and writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {path}: there is no folder {target.parent}."
        )
    draft = target.with_name(f".skseq-{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read_lines(path: StrPath, encoding: str = "utf-8-sig") -> Iterator[str]:
    """A text file's lines, one at a time and without their ends."""
    try:
        with Path(path).open(encoding=encoding) as file:
            for number, line in enumerate(file):
                if "\0" in line:
                    raise ValueError(
                        f"{path} holds NUL bytes. If it is UTF-16, pass encoding='utf-16'."
                    )
                yield (line if number else line.removeprefix("\ufeff")).removesuffix(
                    "\n"
                )
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text: {error}. Name its encoding "
            "with encoding=, such as 'gbk', 'cp1252' or 'utf-16', or unpack it first."
        ) from error
