"""Finding the runs of tokens that spell a dictionary's entries.

A text's *key* is its folded characters without white space, and its *breaks* are the places
where a space or a token's end parts two letters. A run matches an entry if both are equal, so
"no table" is not "notable". For a run of single characters, the key is enough.

Each has a polynomial hash, so that a run's follows from its tokens'. As in `Strings.hashes`,
equal hashes are treated as equal texts. A Bloom filter of the keys' prefixes ends most runs at
their first token.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from .._data import WORD, HashIndex, Sentences, Strings, decode_character
from .._utils import Array, inline_kernel, kernel, split_by_size
from ..spans._tags import OUTSIDE
from ._folding import (
    CHANGE,
    IS_IRREGULAR,
    IS_LETTER,
    IS_SPACE,
    LAST_CODE,
    fold,
    folding_table,
    plain_table,
)

#: The names of the dictionaries that share an entry, sorted.
Group = tuple[str, ...]

_BASE, _MIXER = np.uint64(0xD6E8FEB86659FD93), np.uint64(0x9E3779B97F4A7C15)
_ZERO, _ONE = np.uint64(0), np.uint64(1)
#: The columns of a word's hashes. The power is the base to the length of the key.
_KEY, _BREAKS, _POWER, _FLAGS = range(4)
#: A key is not empty, starts or ends with a letter, is of several characters, or is unknown.
_FILLED, _OPENS, _CLOSES, _LONG, _UNKNOWN = 1, 2, 4, 8, 16
#: The two bits of a slot in the filter.
_GOES_ON, _ENDS = 1, 2
#: Tokens whose hashes stay in the cache.
_BLOCK = 8192


class EntryTable:
    """Entries by their hashes, from lines of a key, the spaced text or nothing, and a name."""

    def __init__(self, lines: Strings) -> None:
        tabs = np.flatnonzero(lines.data == ord("\t")).reshape(-1, 2)
        starts = np.column_stack([lines.offsets[:-1], tabs + 1])
        fields = Strings(lines.data, np.append(starts, len(lines.data)))
        firsts = np.arange(0, len(fields), 3)
        texts = fields.take(firsts + (tabs[:, 1] > tabs[:, 0] + 1))
        hashes = _hash_words(texts, plain_table())[0]

        keys = hashes[:, _KEY]
        self._table = HashIndex(2 * len(keys))
        both = np.append(keys, keys + (hashes[:, _BREAKS] + _ONE) * _MIXER)
        ids = self._table.add(both)[0].reshape(2, -1)
        self.groups, self._group_ids = _group(ids, fields.take(firsts + 2))
        self._filter = np.zeros(1 << (len(texts.data) + 4096).bit_length(), np.uint8)
        _fill_filter(lines.data, lines.offsets, self._filter)

    @cached_property
    def tags(self) -> Strings:
        return tags_of(self.groups)

    def find(self, sentences: Sentences, lowercase: bool) -> Array:
        """Rows of a start, a stop and a group, by start and then by stop. They may overlap.

        A token with an empty key may stand inside a run.
        """
        words = Sentences(sentences.column(WORD), sentences.offsets)
        parts = [
            self._find(words.part(first, stop), lowercase, words.offsets[first])
            for first, stop in split_by_size(words.offsets, _BLOCK)
        ]
        return np.concatenate(parts) if parts[1:] else parts[0]

    def _find(self, sentences: Sentences, lowercase: bool, shift: int) -> Array:
        hashes = _hash_folded(sentences.column(WORD), lowercase)
        capacity, count = -1, len(hashes)
        while count > capacity:
            capacity = count
            runs, keys = np.empty((count, 3), np.int64), np.empty(count, np.uint64)
            count = _list_runs(hashes, sentences.offsets, self._filter, runs, keys)
        if count:
            ids = self._table.find(keys[:count])
            count = _keep_entries(ids, self._group_ids, shift, runs)
        return runs[:count].copy()


def leftmost_longest(runs: Array) -> Array:
    """Of runs as `EntryTable.find` gives them, the winners. It overwrites its argument."""
    return runs[: _choose(runs)]


def tags_of(groups: list[Group]) -> Strings:
    """The tag "O", and then the four tags of each group."""
    names = map("+".join, groups)
    return Strings.pack([OUTSIDE], [f"{p}-{name}" for name in names for p in "IBES"])


def tag_ids(matches: Array, n_tokens: int) -> Array:
    """Each token's index in `tags_of`."""
    ids = np.zeros(n_tokens, np.int64)
    _write_tag_ids(matches, ids)
    return ids


def _group(ids: Array, names: Strings) -> tuple[list[Group], Array]:
    """The groups, and each id's. Column i of `ids` is in the dictionary ``names[i]``."""
    distinct, name_ids = names.distinct()
    order = np.argsort(name_ids, kind="stable")
    bounds = np.searchsorted(name_ids[order], np.arange(len(distinct) + 1)).tolist()
    groups: list[Group] = [()]
    group_ids = np.zeros(ids.size, np.int32)
    for name, (first, stop) in zip(distinct.unpack(), pairwise(bounds), strict=True):
        members = ids[:, order[first:stop]].ravel()
        earlier = np.unique(own := group_ids[members])
        group_ids[members] = len(groups) + np.searchsorted(earlier, own)
        groups += [tuple(sorted([*groups[g], name])) for g in earlier.tolist()]
    return groups, group_ids


def _hash_words(words: Strings, table: Array) -> tuple[Array, int]:
    """Each word's hashes, and how many of them are unknown, for an irregular character."""
    hashes = np.empty((len(words), 4), np.uint64)
    return hashes, _hash_all(words.data, words.offsets, table, hashes)


def _hash_folded(words: Strings, lowercase: bool) -> Array:
    hashes, n_unknown = _hash_words(words, folding_table(lowercase))
    if n_unknown:
        at = np.flatnonzero(hashes[:, _FLAGS] >= _UNKNOWN)
        folded = [fold(word, lowercase) for word in words.take(at).unpack()]
        known = _hash_words(Strings.pack(folded), plain_table())[0]
        # Length is that of the token as it was given.
        known[:, _FLAGS] ^= (known[:, _FLAGS] ^ hashes[at, _FLAGS]) & _LONG
        hashes[at] = known
    return hashes


@kernel
def _hash_all(data: Array, offsets: Array, table: Array, hashes: Array) -> int:
    n_unknown = 0
    for word in range(len(hashes)):
        i, stop = offsets[word], offsets[word + 1] - 1
        key, breaks, power = _ZERO, _ZERO, _ONE
        # The items of the key's first and last characters, and of the word's latest.
        first = last = latest = -1
        seen = length = 0
        while i < stop:
            code, i = decode_character(data, i)
            item = int(np.int64(table[np.uint64(min(code, LAST_CODE))]))
            if not item & IS_SPACE:
                is_break = last >= 0 and last & ~latest & item & IS_LETTER != 0
                key = key * _BASE + np.uint64((code ^ item & CHANGE) + 1)
                breaks = (breaks + np.uint64(is_break)) * _BASE
                power *= _BASE
                first, last = item if first < 0 else first, item
            latest, seen, length = item, seen | item, length + 1
        flags = _LONG * (length > 1) + _UNKNOWN * (seen & IS_IRREGULAR != 0)
        if first >= 0:
            flags += _FILLED + _OPENS * (first & IS_LETTER != 0)
            flags += _CLOSES * (last & IS_LETTER != 0)
        n_unknown += flags >= _UNKNOWN
        hashes[word, _KEY], hashes[word, _BREAKS] = key, breaks
        hashes[word, _POWER], hashes[word, _FLAGS] = power, flags
    return n_unknown


@inline_kernel
def _slot(key: np.uint64, size: int) -> tuple[np.uint64, int]:
    """A key's byte in a filter of this size, and the place of its two bits there."""
    mixed = key * _MIXER
    shift = int(np.int64(mixed >> np.uint64(62))) * 2
    return mixed >> np.uint64(30) & np.uint64(size - 1), shift


@kernel
def _fill_filter(data: Array, offsets: Array, bits: Array) -> None:
    for line in range(len(offsets) - 1):
        i, key = offsets[line], _ZERO
        while data[i] != ord("\t"):
            code, i = decode_character(data, i)
            key = key * _BASE + np.uint64(code + 1)
            byte, shift = _slot(key, len(bits))
            bits[byte] |= (_ENDS if data[i] == ord("\t") else _GOES_ON) << shift


@kernel
def _list_runs(
    hashes: Array, offsets: Array, bits: Array, runs: Array, keys: Array
) -> int:
    """Record the runs that pass the filter, until `runs` is full; return their total number."""
    count = 0
    for s in range(len(offsets) - 1):
        for start in range(offsets[s], offsets[s + 1]):
            key, breaks, seen, previous = _ZERO, _ZERO, 0, 0
            for t in range(start, offsets[s + 1]):
                row = np.uint64(t)
                flags = int(np.int64(hashes[row, _FLAGS]))
                seen |= flags
                if not flags & _FILLED:
                    if t == start:
                        break
                    continue
                is_break = (previous & _CLOSES != 0) & (flags & _OPENS != 0)
                power, previous = hashes[row, _POWER], flags
                key = key * power + hashes[row, _KEY]
                breaks = (breaks + np.uint64(is_break)) * power + hashes[row, _BREAKS]
                byte, shift = _slot(key, len(bits))
                passes = int(np.int64(bits[byte])) >> shift
                if passes & _ENDS:
                    if count < len(keys):
                        runs[count, 0], runs[count, 1] = start, t + 1
                        spacing = (breaks + _ONE) * _MIXER if seen & _LONG else _ZERO
                        keys[count] = key + spacing
                    count += 1
                if not passes & _GOES_ON:
                    break
    return count


@kernel
def _keep_entries(ids: Array, group_ids: Array, shift: int, runs: Array) -> int:
    """Move the runs that have an id to the front, with their groups; return their number."""
    count = 0
    for i in range(len(ids)):
        if ids[i] >= 0:
            runs[count, 0], runs[count, 1] = runs[i, 0] + shift, runs[i, 1] + shift
            runs[count, 2] = group_ids[ids[i]]
            count += 1
    return count


@kernel
def _choose(runs: Array) -> int:
    count = done = 0
    for i in range(len(runs)):
        is_longest = i + 1 == len(runs) or runs[i + 1, 0] > runs[i, 0]
        if is_longest and runs[i, 0] >= done:
            done = runs[i, 1]
            for column in range(3):
                runs[count, column] = runs[i, column]
            count += 1
    return count


@kernel
def _write_tag_ids(matches: Array, ids: Array) -> None:
    for i in range(len(matches)):
        start, stop = matches[i, 0], matches[i, 1]
        for t in range(start, stop):
            ids[t] = 1 + 4 * matches[i, 2] + (t == start) + 2 * (t == stop - 1)
