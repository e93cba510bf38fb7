"""A vocabulary of hashes."""

import numpy as np

from .._utils import Array, inline_kernel, kernel

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class HashIndex:
    """Gives each 64-bit key an id, in order of insertion. A hash table with open addressing."""

    def __init__(self, capacity: int = 0) -> None:
        self.size = 0
        self._allocate(capacity)

    @classmethod
    def of(cls, keys: Array) -> "HashIndex":
        """A table of these keys."""
        table = cls(len(keys))
        table.add(keys)
        return table

    def _allocate(self, capacity: int) -> None:
        self._bits = max(2 * capacity, 16).bit_length()
        self._slots = np.zeros(1 << self._bits, np.uint32)  # a key's id plus one
        self._keys = np.empty(1 << (self._bits - 1), np.uint64)

    def add(self, keys: Array) -> tuple[Array, Array]:
        """Each key's id, and the position of each new key's first occurrence."""
        ids = np.empty(len(keys), np.int32)
        firsts = np.empty(len(keys), np.int64)
        before, done = self.size, 0
        while True:
            table = self._slots, self._keys, self._bits, self.size
            done, self.size = _add(*table, before, keys, done, ids, firsts)
            if done == len(keys):
                return ids, firsts[: self.size - before]
            known, self.size = self._keys, 0
            self._allocate(len(known))
            self.add(known)

    def find(self, keys: Array) -> Array:
        """Each key's id, or -1."""
        ids = np.empty(len(keys), np.int32)
        _find(self._slots, self._keys, self._bits, keys, ids)
        return ids

    def find_with_missing(self, keys: Array) -> tuple[Array, Array]:
        """Each key's id or -1, and the positions of those that the table lacks."""
        ids, missing = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        count = _find_with_missing(
            self._slots, self._keys, self._bits, keys, ids, missing
        )
        return ids, missing[:count]


@inline_kernel
def _probe(slots: Array, known: Array, bits: int, key: np.uint64) -> np.uint64:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot = (key * _GOLDEN_RATIO) >> np.uint64(64 - bits)
    while slots[slot] and known[slots[slot] - np.uint64(1)] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def _find(slots: Array, known: Array, bits: int, keys: Array, ids: Array) -> None:
    for i in range(len(keys)):
        ids[i] = np.int64(slots[_probe(slots, known, bits, keys[i])]) - 1


@kernel
def _find_with_missing(
    slots: Array, known: Array, bits: int, keys: Array, ids: Array, missing: Array
) -> int:
    _find(slots, known, bits, keys, ids)
    count = 0
    for i in range(len(keys)):
        if ids[i] < 0:
            missing[count] = i
            count += 1
    return count


@kernel
def _add(
    slots: Array,
    known: Array,
    bits: int,
    size: int,
    before: int,
    keys: Array,
    done: int,
    ids: Array,
    firsts: Array,
) -> tuple[int, int]:
    """Add ``keys[done:]`` until the table is full; return the new `done` and `size`."""
    for i in range(done, len(keys)):
        slot = _probe(slots, known, bits, keys[i])
        if not slots[slot]:
            if size == len(known):
                return i, size
            known[size], firsts[size - before] = keys[i], i
            size += 1
            slots[slot] = size
        ids[i] = slots[slot] - 1
    return len(keys), size
