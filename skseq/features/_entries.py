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

from .._data import HashIndex, Strings, decode_character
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
#: In place of the power, a run has its first token.
_START = _POWER
#: The flags: the key is not empty; it opens or closes with a letter; the token has several
#: characters; it is its sentence's last; it has an irregular character, so its hashes are wrong.
_FILLED, _OPENS, _CLOSES, _LONG, _FINAL, _UNKNOWN = 4, 8, 16, 32, 64, 128
#: The two bits of a slot in the filter, which are a run's flags too.
_GOES_ON, _ENDS = 1, 2
#: Tokens whose hashes stay in the cache.
_BLOCK = 16384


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
        self._filter = np.zeros(
            1 << (len(texts.data) // 2 + 4096).bit_length(), np.uint8
        )
        _fill_filter(lines.data, lines.offsets, self._filter)

    @cached_property
    def tags(self) -> Strings:
        """`tags_of` the groups."""
        return tags_of(self.groups)

    def longest(self, words: Strings, offsets: Array, lowercase: bool) -> Array:
        """For each token, the length and the group of the longest match that starts there, or 0.

        A token with an empty key may stand inside a run.
        """
        longest = np.zeros((len(words), 2), np.int32)
        if len(longest) <= _BLOCK:  # one sentence a call must not pay for slices
            self._match(_hash_folded(words, lowercase), offsets, longest)
            return longest
        for first, stop in split_by_size(offsets, _BLOCK):
            tokens = slice(offsets[first], offsets[stop])
            hashes = _hash_folded(words[tokens], lowercase)
            self._match(hashes, offsets[first : stop + 1], longest[tokens])
        return longest

    def _match(self, hashes: Array, offsets: Array, longest: Array) -> None:
        active = np.empty((len(hashes), 4), np.uint64)
        capacity, count = -1, 2 * len(hashes)
        while count > capacity:
            capacity = count
            runs = np.empty((count + 1, 2), np.int32)
            keys = np.empty(count + 1, np.uint64)
            count = _list_runs(hashes, offsets, self._filter, active, runs, keys)
        if count:
            _keep_entries(
                runs, self._table.find(keys[:count]), self._group_ids, longest
            )


def tags_of(groups: list[Group]) -> Strings:
    """The tag "O", and then the four tags of each group."""
    names = map("+".join, groups)
    return Strings.pack([OUTSIDE], [f"{p}-{name}" for name in names for p in "IBES"])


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
        distinct, ids = words.take(at).distinct()
        folded = [fold(word, lowercase) for word in distinct.unpack()]
        known = _hash_words(Strings.pack(folded), plain_table())[0][ids]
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
    hashes: Array, offsets: Array, bits: Array, active: Array, runs: Array, keys: Array
) -> int:
    """List the start and length of each run that passes the filter, shortest first, and its hash.

    Returns their number, which may be more than `runs` holds. Each round adds a token to all
    `active` runs and looks them up in a loop without branches, so that cache misses overlap.
    """
    for s in range(len(offsets) - 1):
        if offsets[s + 1] > offsets[s]:
            hashes[offsets[s + 1] - offsets[0] - 1, _FLAGS] |= np.uint64(_FINAL)
    count, length, n_active = 0, 0, len(hashes)
    for t in range(n_active):
        active[t, _KEY] = active[t, _BREAKS] = active[t, _FLAGS] = 0
        active[t, _START] = t
    while n_active:
        for i in range(n_active):
            _extend(active, i, hashes, active[i, _START] + np.uint64(length))
        for i in range(n_active):
            byte, shift = _slot(active[i, _KEY], len(bits))
            passes = np.int64(bits[byte]) >> shift & (_GOES_ON | _ENDS)
            active[i, _FLAGS] |= np.uint64(passes)
        n_runs, n_active, length = n_active, 0, length + 1
        for i in range(n_runs):
            key, breaks, start = active[i, _KEY], active[i, _BREAKS], active[i, _START]
            flags = np.int64(active[i, _FLAGS])
            row = np.uint64(min(count, len(keys) - 1))
            runs[row, 0], runs[row, 1] = start, length
            keys[row] = key + (breaks + _ONE) * _MIXER * np.uint64(flags & _LONG != 0)
            count += flags & (_ENDS | _FILLED) == _ENDS | _FILLED
            row = np.uint64(n_active)
            active[row, _KEY], active[row, _BREAKS] = key, breaks
            active[row, _START], active[row, _FLAGS] = start, flags
            has_key = (length > 1) | (flags & _FILLED != 0)
            n_active += has_key & (flags & (_GOES_ON | _FINAL) == _GOES_ON)
    return count


@inline_kernel
def _extend(runs: Array, i: int, hashes: Array, token: np.uint64) -> None:
    """Add a token to run i, which takes its flags, and keeps those that tell of earlier ones."""
    earlier, flags = np.int64(runs[i, _FLAGS]), np.int64(hashes[token, _FLAGS])
    is_break = np.uint64((earlier & _CLOSES != 0) & (flags & _OPENS != 0))
    power = hashes[token, _POWER]
    runs[i, _KEY] = runs[i, _KEY] * power + hashes[token, _KEY]
    runs[i, _BREAKS] = (runs[i, _BREAKS] + is_break) * power + hashes[token, _BREAKS]
    runs[i, _FLAGS] = flags | earlier & (_LONG if flags & _FILLED else _LONG | _CLOSES)


@kernel
def _keep_entries(runs: Array, ids: Array, group_ids: Array, longest: Array) -> None:
    for i in range(len(ids)):
        if ids[i] >= 0:
            start = np.uint64(runs[i, 0])
            longest[start, 0], longest[start, 1] = runs[i, 1], group_ids[ids[i]]
