"""Finding runs of tokens among sorted entries, which serve as a trie.

An entry is a key, a tab and anything else. Entries with one prefix are adjacent, so each
further byte of the text narrows one range of them.
"""

import numpy as np

from .._data import Strings
from .._utils import Array, inline_kernel, kernel

_TAB = ord("\t")


def find_keys(
    entries: Strings, words: Strings, word_ids: Array, offsets: Array
) -> Array:
    """Each run of tokens that spells a key, in order of start and with the longest first.

    Token t is ``words[word_ids[t]]``, which holds no tab. An empty one may stand inside a run.
    A row has the run's start and stop, and the start and stop of the entries with its key.
    """
    arrays = entries.data, entries.offsets, words.data, words.offsets
    first_ranges = np.empty((len(words), 2), np.int64)
    _find_first_ranges(*arrays, first_ranges)
    found, count = np.empty((0, 4), np.int64), len(word_ids) + 1
    while count > len(found):
        found = np.empty((count, 4), np.int64)
        count = _extend(*arrays, first_ranges, word_ids, offsets, found)
    return sort_runs(found[:count])


def sort_runs(runs: Array) -> Array:
    """Rows that begin with a start and a stop, in order of start and with the longest first."""
    return runs[np.lexsort((-runs[:, 1], runs[:, 0]))]


@inline_kernel
def _bisect(
    data: Array, starts: Array, low: int, high: int, depth: int, byte: int
) -> int:
    """The first of these entries whose byte at `depth` is at least `byte`."""
    while low < high:
        middle = (low + high) // 2
        if data[starts[middle] + depth] < byte:
            low = middle + 1
        else:
            high = middle
    return low


@inline_kernel
def _narrow(
    data: Array, starts: Array, low: int, high: int, depth: int, byte: int
) -> tuple[int, int]:
    """Of entries that share `depth` bytes, those that continue with this one."""
    low = _bisect(data, starts, low, high, depth, byte)
    return low, _bisect(data, starts, low, high, depth, byte + 1)


@kernel
def _find_first_ranges(
    data: Array, starts: Array, text: Array, bounds: Array, first_ranges: Array
) -> None:
    """The entries that start with each word; none for an empty one."""
    for word in range(len(first_ranges)):
        size = bounds[word + 1] - bounds[word] - 1
        low, high = 0, len(starts) - 1 if size else 0
        for i in range(size):
            low, high = _narrow(data, starts, low, high, i, text[bounds[word] + i])
        first_ranges[word, 0], first_ranges[word, 1] = low, high


@kernel
def _extend(
    data: Array,
    starts: Array,
    text: Array,
    bounds: Array,
    first_ranges: Array,
    word_ids: Array,
    offsets: Array,
    found: Array,
) -> int:
    """Fill `found` until it is full; return the total number of runs."""
    count = 0
    for s in range(len(offsets) - 1):
        for start in range(offsets[s], offsets[s + 1]):
            low = first_ranges[word_ids[start], 0]
            high = first_ranges[word_ids[start], 1]
            depth = 0
            for t in range(start, offsets[s + 1]):
                if low == high:
                    break
                first, stop = bounds[word_ids[t]], bounds[word_ids[t] + 1] - 1
                for i in range(first, stop):
                    if t > start:
                        low, high = _narrow(data, starts, low, high, depth, text[i])
                    depth += 1
                exact, longer = _narrow(data, starts, low, high, depth, _TAB)
                if first < stop and exact < longer:
                    if count < len(found):
                        row = found[count]
                        row[0], row[1], row[2], row[3] = start, t + 1, exact, longer
                    count += 1
    return count
