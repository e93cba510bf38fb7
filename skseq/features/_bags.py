"""A stream of texts as bags of numbered terms, kept on disk."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from .._data import WORD, HashIndex, Sentences, Strings, lower_case, split_ragged
from .._utils import Array, offsets_of


def terms_of(sentences: Sentences) -> tuple[Strings, Array, Array]:
    """The distinct terms, each occurrence's index among them, and each occurrence's text.

    A term is a token with a letter, in lower case, or a pair of neighbouring characters of
    a script without case or spaces. A single Chinese character says too little.
    """
    words, kinds = lower_case(sentences.column(WORD)).distinct()
    texts = np.repeat(np.arange(len(sentences)), np.diff(sentences.offsets))
    spelled = words.unpack()
    is_term = np.array([any(map(str.isalpha, word)) for word in spelled], bool)[kinds]
    is_single = (
        np.array([len(w) == 1 and w == w.upper() for w in spelled], bool)[kinds]
        & is_term
    )
    firsts = np.flatnonzero(is_single[:-1] & is_single[1:] & (texts[:-1] == texts[1:]))
    pairs, pair_kinds = words.join(
        np.stack([kinds[firsts], kinds[firsts + 1]], axis=1)
    ).distinct()
    return (
        Strings.concatenate([words, pairs]),
        np.append(kinds[is_term], pair_kinds + len(words)),
        np.append(texts[is_term], texts[firsts]),
    )


def count_terms(ids: Array, texts: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each text has each term; an id of -1 is left out."""
    known = ids >= 0
    return sparse.csr_array(
        (np.ones(known.sum(), np.int32), (texts[known], ids[known])), shape
    )


class Bags:
    """Reads the blocks once. Then it can be iterated again and again, also by several threads.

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
            terms, kinds, texts = terms_of(block)
            ids, firsts = table.add(terms.hashes()[0])
            names.append(terms.take(firsts))
            counts = count_terms(ids[kinds], texts, (len(block), table.size))
            seen = np.bincount(counts.indices, minlength=table.size)
            self.frequencies = seen + np.pad(self.frequencies, (0, len(firsts)))
            self._files.append(Path(self._folder.name) / f"{len(self._files)}.npz")
            np.savez(
                self._files[-1],
                counts.indptr,
                np.stack([counts.indices, counts.data], axis=1),
            )
            self._size += len(block)
        self.terms = Strings.concatenate(names)

    def keep(self, chosen: Array) -> None:
        """Forget all terms but these, and number them afresh."""
        numbers = np.full(len(self.terms), -1, np.int32)
        numbers[chosen] = np.arange(len(chosen))
        for file, (starts, rows) in zip(self._files, self._blocks(), strict=True):
            rows[:, 0] = numbers[rows[:, 0]]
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
