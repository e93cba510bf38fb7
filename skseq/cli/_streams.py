"""The input of ``skseq predict``, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._data import Text, split_texts
from .._utils import TextFile
from ..io import _formats as formats
from ._corpora import OPTIONS, holds_tokens_given
from ._keys import check_keys

#: The characters in a batch of rows or records.
_BATCH = 2**21
#: Not for the streams, though they may come along from training.
_LABEL_OPTIONS = {"label_column", "label", "unlabelled", "encoding", "documents"}
_LABEL_OPTIONS |= OPTIONS["jsonl"] - {"text_key"}


class Batch(NamedTuple):
    """Samples, and all that the input has for them."""

    samples: Any
    #: A table's rows, JSON's objects, or the packed columns of tokens.
    given: Any = ()
    #: Each sentence's document, where those are tagged whole.
    documents: list[int] | None = None


@dataclass
class Input:
    """Batches, and the shape of the file that they come from."""

    shape: Literal["lines", "tokens", "table", "records"]
    batches: Iterable[Batch]
    titles: list[str] = field(default_factory=list)
    delimiter: str = "\t"
    #: Whether it seems to come from Excel, which needs a byte-order mark to read UTF-8.
    needs_bom: bool = False


def open_input(
    path: str,
    given: str | None,
    options: dict[str, Any],
    labels: set[str] | None,
    keep: bool,
    documents: bool,
) -> Input:
    """The samples of a file. `labels` are a tagger's, which takes tokens as well as texts.

    `documents` is the default of that option.
    """
    file = TextFile(path, options.get("encoding", "utf-8"))
    documents = options.get("documents", documents)
    options = {
        key: value for key, value in options.items() if key not in _LABEL_OPTIONS
    }
    name = _choose_format(file, given, options, labels)
    check_keys(
        options,
        OPTIONS.get(name, set()) - _LABEL_OPTIONS,
        f"an option for {name} input",
    )
    if labels is None and name in ("conll", "conllu"):
        raise ValueError(
            f"This model reads whole texts, but {file} is {name}. Give a text on each line."
        )
    if keep and name not in ("conll", "csv", "jsonl"):
        raise ValueError(
            f"{file} is read as {name}, of which --keep-columns keeps no columns."
        )
    match name:
        case "conll":
            tokens = formats.TokenTable(file, False, **options)
            batches = starmap(Batch, formats.stream_conll(tokens, keep, documents))
            return Input(
                "tokens",
                batches,
                tokens.titles,
                tokens.lines.delimiter or "\t",
                _needs_bom(file),
            )
        case "conllu":
            return Input(
                "tokens",
                starmap(
                    Batch, formats.stream_conllu(file, documents=documents, **options)
                ),
            )
        case "csv":
            table = _open_table(file, options, given)
            rows = ((row[table.text], row) for _, row in table.rows())
            return Input(
                "table", _batches(rows), table.titles, table.delimiter, _needs_bom(file)
            )
        case "jsonl":
            key, records = options.get("text_key"), formats.stream_records(file)
            pairs = ((r.sample(key, labels is not None)[1], r.given) for r in records)
            return Input("records", _batches(pairs))
        case "tagged":
            tagged = formats.stream_tagged(file, **options)
            return Input("lines", _batches((words, None) for words, _ in tagged))
        case "brat":
            if not (paths := sorted(Path(path).glob("*.txt"))):
                raise ValueError(f"{path} is no folder with .txt files.")
            texts = ("".join(TextFile(p, file.encoding).exact_chunks()) for p in paths)
            return Input("lines", _batches((text, None) for text in texts))
    return Input("lines", _lines(file, name, labels is not None))


def _open_table(
    file: TextFile, options: dict[str, Any], given: str | None
) -> formats.Table:
    try:
        return formats.Table(file, False, **options)
    except ValueError as error:
        if given or options or formats.is_spreadsheet(file.name):
            raise
        raise ValueError(
            f"{error} To take each line whole, pass --format text."
        ) from error


def _needs_bom(file: TextFile) -> bool:
    return file.has_bom or file.encoding.lower().replace("-", "") != "utf8"


def _choose_format(
    file: TextFile, given: str | None, options: dict[str, Any], labels: set[str] | None
) -> str:
    name = given or formats.certain_format(file)
    if name == "tagged" and not given and labels is None:
        name = None
    if name not in (None, "csv"):
        return str(name)
    if labels is not None and holds_tokens_given(file, options, labels):
        return "conll"
    is_table = name or options or formats.is_spreadsheet(file.name)
    return "csv" if is_table or formats.holds_table(file) else "text"


def _lines(file: TextFile, name: str, for_tagger: bool) -> Iterator[Batch]:
    for chunk in file.chunks():
        lines = chunk.removesuffix("\n").split("\n")
        if name == "fasttext":
            lines = list(map(formats.without_fasttext_labels, lines))
        elif name == "labelled":
            lines = [formats.split_label(line)[1] for line in lines]
        if for_tagger:  # an empty line is no sentence
            tokenizer = str.split if name == "segmented" else None
            yield Batch(
                split_texts([line for line in lines if line.strip()], tokenizer)
            )
        else:
            yield Batch(lines)


def _batches(pairs: Iterable[tuple[Text, Any]]) -> Iterator[Batch]:
    batch, size = Batch([], []), 0
    for sample, given in pairs:
        batch.samples.append(sample)
        batch.given.append(given)
        if (size := size + len(sample) + 64) > _BATCH:
            yield batch
            batch, size = Batch([], []), 0
    yield batch
