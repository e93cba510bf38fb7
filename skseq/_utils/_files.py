"""Writing files atomically."""

import io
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


def is_stream(path: StrPath) -> bool:
    """Whether a path is a pipe, a device, or an open descriptor such as /dev/stdout."""
    path = Path(path).absolute()
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or path.is_fifo() or path.is_char_device()


class _Forward(io.BufferedWriter):
    """Refuses to seek, which zipfile would try, and which does nothing when appending."""

    def seek(self, *_: int) -> int:
        raise io.UnsupportedOperation("seek")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete.

    A pipe or a device is written to in place.
    """
    if is_stream(path):
        with Path(path).open("ab", buffering=0) as stream, _Forward(stream) as file:
            yield file
        return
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
