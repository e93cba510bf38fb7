"""A stream of texts as bags of words, kept on disk."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from .._data import HashIndex, Sentences, Strings, split_ragged
from .._features import TopicTerms
from .._utils import Array, offsets_of


class Bags:
    """Reads the blocks once, and can then be iterated many times, also by several threads.

    Attributes
    ----------
    terms : Strings
    frequencies : int array
        How many texts have each term.
    """

    def __init__(self, blocks: Iterable[Sentences]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._files: list[Path] = []
        self._size, self.frequencies = 0, np.zeros(0, np.int64)
        table, names = HashIndex(), [Strings.pack()]
        for block in blocks:
            terms = TopicTerms.of(block)
            ids, firsts = table.add(terms.strings.hashes()[0])
            names.append(terms.strings.take(firsts))
            counts = terms.to_matrix(ids, table.size)
            seen = np.bincount(counts.indices, minlength=table.size)
            self.frequencies = seen + np.pad(self.frequencies, (0, len(firsts)))
            self._files.append(Path(self._folder.name) / f"{len(self._files)}.npz")
            rows = np.stack([counts.indices, counts.data], axis=1)
            np.savez(self._files[-1], counts.indptr, rows)
            self._size += len(block)
        self.terms = Strings.concatenate(names)

    def keep(self, chosen: Array) -> None:
        """Keep only these terms, and renumber them."""
        new_ids = np.full(len(self.terms), -1, np.int32)
        new_ids[chosen] = np.arange(len(chosen))
        for file, (starts, rows) in zip(self._files, self._blocks(), strict=True):
            rows[:, 0] = new_ids[rows[:, 0]]
            kept = rows[:, 0] >= 0
            np.savez(file, offsets_of(kept)[starts], rows[kept])
        self.terms, self.frequencies = self.terms.take(chosen), self.frequencies[chosen]

    def _blocks(self) -> Iterator[list[Array]]:
        for file in self._files:
            with np.load(file) as arrays:
                block = list(arrays.values())
            yield block

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Array]:
        for starts, rows in self._blocks():
            yield from split_ragged(rows, starts)

    def close(self) -> None:
        """Delete the files."""
        self._folder.cleanup()
