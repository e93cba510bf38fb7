"""Reading a zip archive's members, within a limit on their size."""

import json
import math
import zipfile
from typing import IO, Any

import numpy as np

from ..._utils import Array
from ._builtins import check_shape

#: A file may unpack to at most _BASE_SIZE bytes plus _MAX_RATIO times its own size.
_BASE_SIZE, _MAX_RATIO = 2**26, 256
#: The maximum memory that a byte of JSON takes once it is parsed.
_JSON_COST = 32


class TooLargeError(ValueError):
    """A model needs more memory than the caller allows."""


class SizeLimit:
    """Counts what a file, and any archives within it, unpack to."""

    def __init__(self, file_size: int, max_size: float) -> None:
        self.unpacked = self._memory = 0
        self._max_unpacked, self._max_size = (
            _BASE_SIZE + _MAX_RATIO * file_size,
            max_size,
        )

    def spend(self, unpacked: int, memory: int) -> None:
        """Count these bytes, before they are read."""
        self.unpacked += unpacked
        self._memory += memory
        if self.unpacked > self._max_unpacked:
            raise TooLargeError(
                f"The file unpacks to over {_MAX_RATIO} times its size. It is damaged, or was "
                "zipped again: then zip its members without compression."
            )
        if self._memory > self._max_size:
            raise TooLargeError(
                f"The model may take {self._memory:,} bytes or more, and the limit is "
                f"{self._max_size:,.0f}. If you trust the file, pass a larger max_size."
            )


class Members:
    """The members of an archive. Each can be read once."""

    def __init__(self, file: IO[bytes], limit: SizeLimit) -> None:
        self._archive, self.limit = zipfile.ZipFile(file), limit
        self._unread = {info.filename: info for info in self._archive.infolist()}
        size = sum(info.file_size for info in self._unread.values())
        limit.spend(size, size)

    def names(self) -> list[str]:
        """The names of the members that are not yet read."""
        return list(self._unread)

    def _open(self, name: str) -> tuple[IO[bytes], int]:
        if name not in self._unread:
            raise ValueError(f"its member {name!r:.50} is missing, or is used twice")
        info = self._unread.pop(name)
        # The other methods decompress without any bound.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"its member {name!r:.50} has an unknown compression")
        return self._archive.open(info), info.file_size

    def read_bytes(self, name: str) -> bytes:
        """A member's raw bytes."""
        file, size = self._open(name)
        with file:
            return file.read(size)

    def read_json(self, name: str) -> Any:
        """A JSON member."""
        if name in self._unread:
            self.limit.spend(0, _JSON_COST * self._unread[name].file_size)
        return json.loads(self.read_bytes(name).decode("utf-8", "surrogatepass"))

    def read_array(self, name: str) -> Array:
        """A ``.npy`` member, whose header must agree with its size."""
        file, size = self._open(name)
        with file:
            is_short = np.lib.format.read_magic(file) == (1, 0)
            shape, _, dtype = (
                np.lib.format.read_array_header_1_0(file)
                if is_short
                else np.lib.format.read_array_header_2_0(file)
            )
            size -= file.tell()
            if not dtype.itemsize or size != math.prod(shape) * dtype.itemsize:
                raise ValueError(f"its member {name!r:.50} is not of its stated shape")
            check_shape(shape, size // dtype.itemsize)
            if dtype.itemsize > max(size, 2**20):  # of an empty array
                raise ValueError(f"its member {name!r:.50} has too large a type")
            file.seek(0)
            array = np.lib.format.read_array(file, allow_pickle=False)
        if not dtype.isnative:
            array = array.astype(dtype.newbyteorder("="))
        if dtype.kind == "U" and array.ravel().view("u4").max(initial=0) > 0x10FFFF:
            raise ValueError(f"its member {name!r:.50} is not text")
        return array
