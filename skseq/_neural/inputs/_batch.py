"""What a network's ``forward`` takes. `T` is an array after collation, and then a tensor."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._utils import Array


class Runs[T](NamedTuple):
    """Consecutive runs of rows, such as the tokens of each text."""

    #: Where each run starts, then the number of rows.
    offsets: T
    sizes: T
    #: The run of each row.
    owners: T


class Bags[T](NamedTuple):
    """A run of ids for each token or text. Without `values`, all have a weight of one."""

    ids: T
    values: T | None
    runs: Runs[T]


class PaddedWindows[T](NamedTuple):
    """Windows over flat sequences, padded in groups of about one length."""

    #: For each group: positions of shape (n_windows, length), and each window's length.
    groups: list[tuple[T, T]]
    #: Each position's row among the flattened outputs of all groups.
    kept: T
    #: Each position's row of the input, where that has a row for each distinct word.
    word_ids: T | None = None


class FlatWindows[T](NamedTuple):
    """Some windows laid end to end, where position p is row ``rows[word_ids[p]]`` of the input."""

    rows: T
    word_ids: T
    lengths: T
    #: The positions whose output is used.
    kept: T | slice


class FilterWindows[T](NamedTuple):
    """What the filters see around each token."""

    word_ids: T
    #: Each token's place in its text, if the filters add a vector for that.
    places: T | None
    #: Tables of the words around each token; none for the CPU's kernel.
    neighbours: list[T]


class WindowEnds[T](NamedTuple):
    """The first and last position of each window's output, and each text's run of windows."""

    first: T
    last: T
    runs: Runs[T]


class Spellings[T](NamedTuple):
    """The characters of the distinct words, a run for each, and each token's word."""

    characters: T
    runs: Runs[T]
    windows: PaddedWindows[T] | None
    word_ids: T


class WordBatch[T](NamedTuple):
    """What `WordInputs` takes."""

    bags: dict[str, Bags[T]]
    vectors: T | None
    spellings: Spellings[T] | None
    #: The tokens that share a dropout mask.
    sentences: Runs[T]


class PieceBatch[T](NamedTuple):
    """What `BertInputs` takes."""

    #: The pretrained encoder's arguments, for each group of windows.
    groups: list[dict[str, T]]
    #: The rows to keep of the flattened outputs of all groups.
    kept: T
    extra: Bags[T] | None


class Batch[T](NamedTuple):
    """What the network of a tagger takes. A classifier's has the other fields too."""

    inputs: WordBatch[T] | PieceBatch[T]
    windows: PaddedWindows[T] | list[FlatWindows[T]] | FilterWindows[T] | None
    texts: Runs[T] | None = None
    ends: WindowEnds[T] | None = None
    expansion: Bags[T] | None = None


class UnitBatch[T](NamedTuple):
    """What a decoder is scored on."""

    #: The unit before each target, padded to (n_texts, length).
    previous: T
    #: The cells of that table that are not padding, and the targets there.
    real: T
    targets: T


class SourceBatch[T](NamedTuple):
    """What the encoder of a sequence-to-sequence model takes."""

    ids: T
    places: T
    windows: PaddedWindows[T] | FilterWindows[T]
    texts: Runs[T]
    #: Each text's positions, padded to (n_texts, length).
    padded: T


def map_arrays(function: Callable[[Array], object], batch: Any) -> Any:
    """The same nested tuples, lists and dicts, with a function applied to each array."""
    if isinstance(batch, np.ndarray):
        return function(batch)
    if isinstance(batch, dict):
        return {key: map_arrays(function, item) for key, item in batch.items()}
    if not isinstance(batch, tuple | list):
        return batch
    items = [map_arrays(function, item) for item in batch]
    return getattr(batch, "_make", type(batch))(items)


def name_inputs(batch: Batch[Array]) -> dict[str, Array]:
    """The arrays that an ONNX graph takes. Their names are part of the file format."""
    named: dict[str, Array | None] = {}

    def add(prefix: str, part: object) -> None:
        match part:
            case Runs(_, sizes, owners):
                named.update({f"{prefix}_sizes": sizes, f"{prefix}_owners": owners})
            case Bags(ids, values, runs):
                named.update({f"{prefix}_ids": ids, f"{prefix}_values": values})
                add(prefix, runs)
            case PaddedWindows([(positions, lengths)], kept):
                named.update({f"{prefix}_windows": positions, f"{prefix}_kept": kept})
                named[f"{prefix}_lengths"] = lengths
            case FilterWindows(word_ids, places, neighbours):
                named.update(token_kinds=word_ids, token_places=places)
                named.update({f"filter{i}_rows": n for i, n in enumerate(neighbours)})
            case WindowEnds(first, last, runs):
                named.update(first=first, last=last)
                add(prefix, runs)
            case Spellings(characters, runs, windows, word_ids):
                named.update(characters=characters, kinds=word_ids)
                add(prefix, runs)
                add(prefix, windows)
            case WordBatch(bags, vectors, spellings):
                named.update(vectors=vectors)
                for item in [*bags.items(), ("spelling", spellings)]:
                    add(*item)
            case PieceBatch([arguments], kept, extra):
                named.update(arguments, token_kept=kept)
                add("extra", extra)

    for item in zip(["", "token", "text", "ends", "expansion"], batch, strict=True):
        add(*item)
    return {name: array for name, array in named.items() if array is not None}


def graph_inputs(batch: Batch[Array]) -> dict[str, Array]:
    """`name_inputs`, in the graph's two dtypes."""
    return {
        name: array.astype(
            "float32" if array.dtype.kind == "f" else "int64", copy=False
        )
        for name, array in name_inputs(batch).items()
    }
