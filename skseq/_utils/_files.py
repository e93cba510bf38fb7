"""Reading text, and writing files atomically."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]
#: The default limit on the bytes that a model file's contents may take.
MAX_MODEL_SIZE = 2**33


def _temp_name(target: Path, suffix: str) -> str:
    return f".skseq-{zlib.crc32(os.fsencode(target.name)):08x}-{suffix}.part"


def remove_with_temp_files(path: Path) -> None:
    """Delete a file, and any temporary files that an interrupted `atomic_write` left."""
    for file in [path, *path.parent.glob(_temp_name(path, "*"))]:
        file.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {path}: there is no folder {target.parent}."
        )
    temp = target.with_name(_temp_name(target, uuid.uuid4().hex))
    try:
        with temp.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temp)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temp.replace(target)
    finally:
        temp.unlink(missing_ok=True)


def read_chunks(path: StrPath, encoding: str, size: int) -> Iterator[str]:
    """A text file in chunks of whole lines, of about `size` characters.

    "-" is standard input. A terminal is read a line at a time.
    """
    try:
        source = 0 if path == "-" else path
        with open(source, encoding=encoding, closefd=path != "-") as file:
            size, bom = 0 if file.isatty() else size, "\ufeff"
            while chunk := (file.read(size) + file.readline()).removeprefix(bom):
                if "\0" in chunk:
                    raise ValueError(
                        f"{path} holds NUL bytes. If it is UTF-16, pass encoding='utf-16'."
                    )
                bom = ""
                yield chunk
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text ({getattr(error, 'reason', error)}). "
            "Name its encoding with encoding=, such as 'gbk', 'cp1252' or 'utf-16', or unpack it."
        ) from error


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """A text file's lines, without their ends."""
    for chunk in read_chunks(path, encoding, 2**16):
        yield from chunk.removesuffix("\n").split("\n")
