"""Many strings in one array of bytes, where kernels can read and hash them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from .._compute import Array, kernel, offsets_of
from ._record import Record, are_offsets

_BASE = np.uint64(0xD6E8FEB86659FD93)


@dataclass(eq=False, repr=False)
class Strings(Record):
    """UTF-8 strings. String i is ``data[offsets[i]:offsets[i + 1] - 1]``; a NUL follows."""

    data: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _is_consistent(self) -> bool:
        return are_offsets(self.offsets, len(self.data), least=1)

    @classmethod
    def pack(cls, strings: Sequence[str]) -> Self:
        """From Python strings, which may hold any code points."""
        encoded = bytearray("\0".join(strings), "utf-8", "surrogatepass")
        encoded.append(0)
        data = np.frombuffer(encoded, np.uint8)[: None if strings else 0]
        offsets = np.zeros(len(strings) + 2, np.int64)
        if _find_ends(data, offsets) == len(strings):
            return cls(data, offsets[:-1])
        sizes = [len(s.encode("utf-8", "surrogatepass")) + 1 for s in strings]
        return cls(data, offsets_of(sizes))

    @classmethod
    def concatenate(cls, parts: Sequence["Strings"]) -> Self:
        """One after another."""
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(np.concatenate([part.data for part in parts]), offsets_of(sizes))

    def unpack(self) -> list[str]:
        """As Python strings."""
        data = self.data.tobytes()
        return [
            data[a : b - 1].decode("utf-8", "surrogatepass")
            for a, b in pairwise(self.offsets.tolist())
        ]

    def take(self, indices: Array) -> "Strings":
        """The strings at these indices."""
        return self.join(indices[:, None])

    def join(self, pieces: Array) -> "Strings":
        """For each row of indices, those strings run together; -1 is skipped."""
        offsets = np.zeros(len(pieces) + 1, np.int64)
        pieces = np.ascontiguousarray(pieces, np.int64)
        _join(self.data, self.offsets, pieces, np.empty(0, np.uint8), offsets)
        data = np.empty(offsets[-1], np.uint8)
        _join(self.data, self.offsets, pieces, data, offsets)
        return Strings(data, offsets)

    def hashes(self) -> Array:
        """Two uint64 rows: each string's hash, and the power that `join_hashes` needs.

        The hash is a polynomial in the bytes, so that the hash of strings run together
        follows from theirs. Equal hashes are taken for equal strings: a lookup among a
        million strings errs about once in 10**13.
        """
        out = np.empty((2, len(self)), np.uint64)
        _hash_all(self.data, self.offsets, out)
        return out


@kernel
def join_hashes(left: np.uint64, right: np.uint64, right_power: np.uint64) -> np.uint64:
    """The hash of one string followed by another."""
    return left * right_power + right


@kernel
def hash_bytes(data: Array, start: int, stop: int) -> tuple[np.uint64, np.uint64]:
    """The hash and power of ``data[start:stop]``."""
    value, power = np.uint64(0), np.uint64(1)
    for i in range(np.uint64(start), np.uint64(stop)):
        value = join_hashes(value, np.uint64(data[i]) + np.uint64(1), _BASE)
        power *= _BASE
    return value, power


@kernel
def _hash_all(data: Array, offsets: Array, out: Array) -> None:
    for i in range(len(offsets) - 1):
        out[0, i], out[1, i] = hash_bytes(data, offsets[i], offsets[i + 1] - 1)


@kernel
def _find_ends(data: Array, offsets: Array) -> int:
    """Note what follows each NUL, until `offsets` is full; return how many there were."""
    found = 0
    for i in range(len(data)):
        offsets[np.uint64(found + 1)] = i + 1
        found += data[i] == 0
        if found == len(offsets) - 1:
            break
    return found


@kernel
def _join(data: Array, offsets: Array, pieces: Array, out: Array, ends: Array) -> None:
    """Fill `ends`, and `out` too unless it is empty."""
    size = 0
    for row in range(len(pieces)):
        for k in range(pieces.shape[1]):
            piece = pieces[row, k]
            if piece < 0:
                continue
            start, length = offsets[piece], offsets[piece + 1] - offsets[piece] - 1
            for i in range(length if len(out) else 0):
                out[np.uint64(size + i)] = data[np.uint64(start + i)]
            size += length
        if len(out):
            out[size] = 0
        size += 1
        ends[row + 1] = size
