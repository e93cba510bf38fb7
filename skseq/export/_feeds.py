"""The inputs of an exported graph, which `_neural._tracing` reads by these names."""

from string import ascii_letters
from typing import Any

import numpy as np
from scipy import sparse

from .._data import WORD, Sentences, check_sentences
from .._features import SparseRows
from .._inputs import (
    FRAME_INPUTS,
    BertReader,
    Pieces,
    Windowing,
    Windows,
    WordReader,
    Words,
    filter_rows,
    read_distinct,
)
from .._utils import Array, offsets_of, ranges, take_runs

Feed = dict[str, Array]
#: In tokens. Only a pretrained encoder bounds its window; another's may be huge, to mean none.
_LONGEST_TRIAL = 1024


def make_feed(
    reader: Any,
    design: dict[str, Any],
    sentences: Sentences,
    expansion: sparse.csr_array | None,
) -> Feed:
    """The inputs for some samples, which must hold a token. A tagger has no `expansion`."""
    lengths, kinds = np.diff(sentences.offsets), np.arange(sentences.n_tokens)
    if expansion is None:
        data = reader.read(sentences)
    else:
        data, kinds = read_distinct(reader, sentences)

    if isinstance(reader, BertReader):
        feed, lengths = _pieces(reader, design, data, kinds, lengths)
    else:
        feed, encoder = _words(reader, design["inputs"], data), design["encoder"]
        n_words = len(data.kinds)
        if encoder["kind"] == "filters" and encoder.get("positions"):
            places = np.minimum(ranges(0 * lengths, lengths), encoder["window"] - 1)
            feed |= {"token_kinds": kinds, "token_places": places}
            kinds, n_words = np.arange(len(kinds)), len(kinds)
        for i, size in enumerate(encoder.get("kernel_sizes", [])):
            feed[f"filter{i}_rows"] = filter_rows(kinds, lengths, size, n_words)
        if encoder["kind"] != "filters":
            feed |= _windows("token", lengths, Windowing.of(design))
            feed["token_windows"] = kinds[feed["token_windows"]]

    if expansion is not None:
        feed |= _runs("text", lengths)
        if design["pooling"] == "last":
            cut = Windows.of(lengths, Windowing.of(design))
            feed |= {"first": cut.low, "last": cut.high - 1} | _runs("ends", cut.counts)
        if design["expansion"]:
            feed |= {
                "expansion_ids": expansion.indices,
                "expansion_values": expansion.data,
            }
            feed |= _runs("expansion", np.diff(expansion.indptr))
    return {
        name: array.astype(
            np.float32 if array.dtype.kind == "f" else np.int64, copy=False
        )
        for name, array in feed.items()
    }


def made_up(
    reader: Any, design: dict[str, Any], *texts: str
) -> tuple[Sentences, sparse.csr_array | None]:
    """Samples to try a network on, with the tokens' keys and the expansion that it needs."""
    extra = reader.extra if isinstance(reader, BertReader) else reader.bags.get("extra")
    keys = [WORD] if extra is None else [*extra.vectorizer.required, WORD]
    rows = [[dict.fromkeys(keys, word) for word in text.split()] for text in texts]
    if "expansion" not in design:
        return check_sentences(rows), None
    width = (design["expansion"] or {}).get("n_features", 1)
    last = np.arange(max(width - 16, 0), width)
    features = sparse.csr_array(
        (
            np.full(len(rows) * len(last), len(last) ** -0.5, np.float32),
            np.tile(last, len(rows)),
            np.arange(len(rows) + 1) * len(last),
        ),
        (len(rows), width),
    )
    return check_sentences(rows), features


def full_window(reader: Any, design: dict[str, Any]) -> str:
    """A text for `made_up` that fills one window."""
    windowing, words = Windowing.of(design), np.array(list(ascii_letters))
    if isinstance(reader, BertReader):
        letters, _ = made_up(reader, design, " ".join(words))
        counts = np.diff(reader.read(letters).starts)
        words = words[counts == counts.min()]
        n_words = -(-reader.fit_window(windowing).size // counts.min())
    else:
        n_words = min(windowing.size, _LONGEST_TRIAL)
    return " ".join(np.resize(words, n_words))


def vocabulary_sizes(reader: Any) -> dict[str, int]:
    """The largest index that each input may hold, where the reader's vocabularies set it."""
    if isinstance(reader, BertReader):
        return {} if reader.extra is None else {"extra_ids": len(reader.extra)}
    sizes = {f"{name}_ids": len(bag) for name, bag in reader.bags.items()}
    return sizes | {"characters": len(reader.alphabet)}


def free_axes(feed: Feed) -> dict[str, dict[int, str]]:
    """The axes whose sizes change from call to call."""
    padded = ("_windows", *FRAME_INPUTS)
    return {
        name: {0: f"{name}_batch", 1: f"{name}_length"}
        if name.endswith(padded)
        else {0: f"n_{name}"}
        for name in feed
    }


def _runs(name: str, lengths: Array) -> Feed:
    return {
        f"{name}_owners": np.repeat(np.arange(len(lengths)), lengths),
        f"{name}_sizes": lengths,
    }


def _bag(name: str, rows: SparseRows) -> Feed:
    values = (
        rows.values * (rows.ids >= 0) if len(rows.values) else np.ones(len(rows.ids))
    )
    return {f"{name}_ids": rows.ids + 1, f"{name}_values": values} | _runs(
        name, np.diff(rows.starts)
    )


def _windows(name: str, lengths: Array, window: Windowing) -> Feed:
    positions, sizes, kept = Windows.of(lengths, window).pad()
    return {
        f"{name}_windows": positions,
        f"{name}_lengths": sizes,
        f"{name}_kept": kept,
    }


def _words(reader: WordReader, inputs: dict[str, Any], words: Words) -> Feed:
    feed: Feed = {}
    for name, rows in words.bags.items():
        feed |= _bag(name, rows)
    if reader.vectors is not None:
        feed["vectors"] = reader.vectors.matrix[words.vector_rows[words.kinds]]
    if (kind := inputs["char_encoder"]) is not None:
        places, lengths = words.spell(
            np.arange(len(words.spellings) - 1),
            inputs["char_span"] if kind == "cnn" else None,
        )
        feed |= {"characters": words.characters[places], "kinds": words.kinds} | _runs(
            "spelling", lengths
        )
        if kind != "cnn":
            windowing = Windowing(inputs["char_window"], inputs["overlap"])
            feed |= _windows("spelling", lengths, windowing)
    return feed


def _pieces(
    reader: BertReader,
    design: dict[str, Any],
    pieces: Pieces,
    kinds: Array,
    lengths: Array,
) -> tuple[Feed, Array]:
    """Also returns the number of pieces in each sample."""
    chosen, firsts = take_runs(pieces.starts, kinds)
    lengths = np.diff(firsts[offsets_of(lengths)])
    positions, sizes, kept = Windows.of(
        lengths, reader.fit_window(Windowing.of(design))
    ).pad()
    feed = reader.frame(pieces, chosen[positions], sizes)
    row, column = np.divmod(kept, positions.shape[1])
    feed["token_kept"] = row * feed["input_ids"].shape[1] + len(reader.opening) + column
    if pieces.extra is not None:  # a tagger, which reads each token's first piece
        feed["token_kept"] = feed["token_kept"][firsts[:-1]]
        feed |= _bag("extra", pieces.extra)
    return feed, lengths
