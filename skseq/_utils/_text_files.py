"""Text from paths, gzip files and open files, and to them."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

from ._files import StrPath, atomic_write

type SourceFile = StrPath | IO[Any] | TextFile

#: The characters in a chunk.
_CHUNK = 2**21
#: "\r\r\n" is what the csv module writes on Windows without ``newline=""``.
_LINE = re.compile(r"[^\r\n]*(?:\r?\r?\n|\r)|.+")
#: Where files were concatenated.
_INNER_BOM = re.compile(r"(?m)^\ufeff(?=\S)")


def _name_of(file: Any) -> str:
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name else "the file"


def _is_gzip(path: StrPath) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def suffix_of(file: Any) -> str:
    """The suffix of a file's name before any ".gz", in lower case."""
    return Path(_name_of(file).lower().removesuffix(".gz")).suffix


class TextFile:
    """A text file that is read once, in chunks of whole lines, after a look at its start.

    `source` is a path, "-" for standard input, or an open file, which is left open.
    """

    def __init__(
        self, source: Any, encoding: str = "utf-8", errors: str = "strict"
    ) -> None:
        if not (isinstance(source, str | os.PathLike) or hasattr(source, "read")):
            raise TypeError(
                f"Expected a path or an open file; got a {type(source).__name__}."
            )
        self.source, self.encoding, self.errors = source, encoding, errors
        self.name = "standard input" if source == "-" else _name_of(source)
        self.suffix = suffix_of(source)
        self.has_bom = False
        #: Where the reader found what it read, for the user to check.
        self.layout = ""
        self._rest = self._read()

    @classmethod
    def of(cls, source: SourceFile, encoding: str) -> "TextFile":
        """The source itself, if it is a `TextFile` already."""
        return source if isinstance(source, TextFile) else cls(source, encoding)

    def __str__(self) -> str:
        return self.name

    def at(self, line: int) -> str:
        """A location, for messages."""
        return f"{self.name}, line {line}"

    def head(self, n_lines: int) -> list[str]:
        """The first lines, without their ends."""
        return self._head.split("\n", n_lines)[:n_lines]

    def exact_chunks(self) -> Iterator[str]:
        """The text, with the file's own line ends."""
        return chain(filter(None, [self._first]), self._rest)

    def exact_lines(self) -> Iterator[str]:
        """The lines, each with its own end."""
        return chain.from_iterable(map(_LINE.findall, self.exact_chunks()))

    def chunks(self) -> Iterator[str]:
        """The text, with a newline for each line end."""
        return map(_with_newlines, self.exact_chunks())

    def lines(self) -> Iterator[str]:
        """The lines, without their ends."""
        for chunk in self.chunks():
            yield from chunk.removesuffix("\n").split("\n")

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, each after its number."""
        return ((n, line) for n, line in enumerate(self.lines(), 1) if line.strip())

    @cached_property
    def _head(self) -> str:
        return _with_newlines(self._first).removesuffix("\n")

    @cached_property
    def _first(self) -> str:
        chunk = next(self._rest, "")
        self.has_bom = chunk.startswith("\ufeff")
        return chunk.removeprefix("\ufeff")

    def _read(self) -> Iterator[str]:
        try:
            with self._open() as file:
                size = 0 if file.isatty() else _CHUNK
                while chunk := file.read(size) + file.readline():
                    if "\0" in chunk:
                        raise UnicodeError("it holds NUL bytes")
                    yield chunk
        except UnicodeError as error:
            raise ValueError(
                f"{self} is not {self.encoding} text ({getattr(error, 'reason', error)}). "
                "Pass its encoding, such as encoding='gbk', 'cp1252' or 'utf-16', or unpack it."
            ) from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(
                f"{self} is not a whole gzip file ({error}). Copy or download it again."
            ) from error

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        source = self.source
        options: Any = {"encoding": self.encoding, "errors": self.errors, "newline": ""}
        if source == "-":
            with open(0, closefd=False, **options) as file:
                yield file
        elif isinstance(source, str | os.PathLike):
            opener: Any = gzip.open if _is_gzip(source) else open
            with opener(source, "rt", **options) as file:
                yield file
        elif isinstance(source.read(0), str):
            yield source
        else:
            wrapper = io.TextIOWrapper(source, **options)
            try:
                yield wrapper
            finally:
                if not source.closed:
                    wrapper.detach()


def _with_newlines(text: str) -> str:
    if "\ufeff" in text:
        text = _INNER_BOM.sub("", text)
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_output(
    target: StrPath | IO[Any], encoding: str = "utf-8"
) -> Iterator[Callable[[bytes], Any]]:
    """A function that writes encoded text to a path, atomically, or to an open file."""
    if isinstance(target, str | os.PathLike):
        with atomic_write(target) as file:
            if _is_gzip(target):
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed:
                    yield compressed.write
            else:
                yield file.write
    elif hasattr(target, "encoding"):
        yield lambda data: target.write(data.decode(encoding))
    else:
        yield lambda data: (target.write(data), target.flush())
