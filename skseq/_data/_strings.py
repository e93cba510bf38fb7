"""Many strings in one array of bytes, where kernels can read and hash them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from .._utils import Array, Record, are_offsets, kernel, offsets_of
from ._hash_index import HashIndex

_POWERS = np.array([pow(0xD6E8FEB86659FD93, n, 2**64) for n in range(9)], np.uint64)


@dataclass(eq=False, repr=False)
class Strings(Record):
    """UTF-8 strings. String i is ``data[offsets[i]:offsets[i + 1] - 1]``; a NUL follows."""

    data: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _is_consistent(self) -> bool:
        return (
            are_offsets(self.offsets, len(self.data), min_length=1)
            and not self.data[self.offsets[1:] - 1].any()
        )

    def are_text(self) -> bool:
        """Whether all are valid UTF-8, which the kernels that read characters assume."""
        try:
            str(self.data.data, "utf-8", "surrogatepass")
        except UnicodeError:
            return False
        return True

    @classmethod
    def pack(cls, *rows: Sequence[str]) -> Self:
        """From lists of Python strings, which may hold any code points."""
        joined = "\0".join([*map("\0".join, filter(len, rows)), ""])
        data = np.frombuffer(bytearray(joined, "utf-8", "surrogatepass"), np.uint8)
        count = sum(map(len, rows))
        offsets = np.zeros(count + 2, np.int64)
        if _find_ends(data, offsets) == count:
            return cls(data, offsets[:-1])
        # Some string contains a NUL.
        encoded = (s.encode("utf-8", "surrogatepass") for row in rows for s in row)
        return cls(data, offsets_of([len(item) + 1 for item in encoded]))

    @classmethod
    def concatenate(cls, parts: Sequence["Strings"]) -> Self:
        """The strings of all parts, in order."""
        shifts = accumulate((len(part.data) for part in parts), initial=0)
        starts = [part.offsets[:-1] + next(shifts) for part in parts]
        offsets = np.concatenate([*starts, [next(shifts)]])
        return cls(np.concatenate([part.data for part in parts]), offsets)

    def unpack(self) -> list[str]:
        """As Python strings."""
        data = self.data.tobytes()
        if data.count(0) == len(self):
            return data.decode("utf-8", "surrogatepass").split("\0")[:-1]
        return [
            data[a : b - 1].decode("utf-8", "surrogatepass")
            for a, b in pairwise(self.offsets.tolist())
        ]

    def __getitem__(self, bounds: slice) -> "Strings":
        offsets = self.offsets[bounds.start : bounds.stop + 1]
        return Strings(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, indices: Array) -> "Strings":
        """The strings at these indices."""
        return self.join(indices[:, None])

    def distinct(self) -> tuple["Strings", Array]:
        """The distinct strings in order of appearance, and each one's index among them."""
        ids, firsts = HashIndex(len(self) // 4).add(self.hashes()[0])
        return self.take(firsts), ids

    def join(self, indices: Array) -> "Strings":
        """For each row of indices, the concatenation of those strings; -1 is skipped."""
        offsets = np.zeros(len(indices) + 1, np.int64)
        indices = np.ascontiguousarray(indices, np.int64)
        _join(self.data, self.offsets, indices, np.empty(0, np.uint8), offsets)
        data = np.empty(offsets[-1], np.uint8)
        _join(self.data, self.offsets, indices, data, offsets)
        return Strings(data, offsets)

    def code_points(self) -> tuple[Array, Array]:
        """The strings' code points, each between start and end marks, and their offsets."""
        texts = self.unpack()
        joined = "\2" + "\3\2".join(texts) + "\3" if texts else ""
        codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        return codes, offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 2)

    def hashes(self) -> Array:
        """Two uint64 rows: each string's hash, and the power that `join_hashes` needs.

        The hash is a polynomial in the bytes, so the hash of a concatenation follows from
        those of its parts. Equal hashes are treated as equal strings: a lookup among a
        million strings collides about once in 10**13.
        """
        out = np.empty((2, len(self)), np.uint64)
        _hash_all(self.data, self.offsets, out)
        return out


@kernel
def join_hashes(left: np.uint64, right: np.uint64, right_power: np.uint64) -> np.uint64:
    """The hash of one string followed by another."""
    return left * right_power + right


@kernel
def _hash_all(data: Array, offsets: Array, out: Array) -> None:
    for s in range(len(offsets) - 1):
        value, power, stop = np.uint64(0), np.uint64(1), offsets[s + 1] - 1
        # Eight bytes a round, so that the loop's length is easy to predict.
        for start in range(offsets[s], stop, 8):
            size, term = min(stop - start, 8), np.uint64(0)
            for i in range(8):
                byte = data[np.uint64(max(start + size - 1 - i, start))]
                digit = np.uint64(byte) + np.uint64(1)
                term += digit * _POWERS[i] * np.uint64(i < size)
            value = join_hashes(value, term, _POWERS[np.uint64(size)])
            power *= _POWERS[np.uint64(size)]
        out[0, s], out[1, s] = value, power


@kernel
def _find_ends(data: Array, offsets: Array) -> int:
    """Record the position after each NUL, until `offsets` is full; return their number."""
    found = 0
    for i in range(len(data)):
        offsets[np.uint64(found + 1)] = i + 1
        found += data[i] == 0
        if found == len(offsets) - 1:
            break
    return found


@kernel
def _join(data: Array, offsets: Array, indices: Array, out: Array, ends: Array) -> None:
    """Fill `ends`, and `out` too unless it is empty."""
    size = 0
    for row in range(len(indices)):
        for k in range(indices.shape[1]):
            index = indices[row, k]
            if index < 0:
                continue
            start, length = offsets[index], offsets[index + 1] - offsets[index] - 1
            for i in range(length if len(out) else 0):
                out[np.uint64(size + i)] = data[np.uint64(start + i)]
            size += length
        if len(out):
            out[size] = 0
        size += 1
        ends[row + 1] = size
