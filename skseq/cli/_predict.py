"""``skseq predict``: a batch of input at a time, so that memory stays constant."""

import codecs
import gc
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._meta import innermost
from .._utils import is_stream, open_output, suffix_of
from ..io._formats import is_spreadsheet
from ._answers import answers, tag
from ._corpora import reader_options
from ._models import open_model, reads_documents, task_of
from ._outputs import json_lines, table_lines, token_lines, unused
from ._streams import Input, open_input


def predict(options: Namespace) -> None:
    """Write the model's answer for each sample of the input."""
    model = open_model(options.model, options.trust)
    task, output = task_of(model), options.output
    if options.top_k > 1 and not (
        task == "classifier" and hasattr(model, "predict_proba")
    ):
        raise ValueError("--top-k needs a classifier that gives probabilities.")
    if output != "-" and Path(output).exists() and not is_stream(output):
        inputs = {options.file, options.model} - {"-"}
        if any(map(Path(output).samefile, inputs)):
            raise ValueError(f"{output} is an input. Write to another file.")
    labels = set(map(str, innermost(model).classes_)) if task == "tagger" else None
    source = open_input(
        options.file,
        options.format,
        reader_options(options),
        labels,
        options.keep_columns,
        reads_documents(model),
    )
    gc.freeze()  # or each collection would go through all that was imported
    try:
        with open_output(sys.stdout.buffer if output == "-" else output) as write:
            for data in _formatted(model, task, source, options):
                write(data)
    finally:
        gc.unfreeze()


def _formatted(
    model: Any, task: str, source: Input, options: Namespace
) -> Iterator[bytes]:
    keep, for_spreadsheet = options.keep_columns, is_spreadsheet(options.output)
    titles = source.titles if keep else []
    delimiter = None
    if keep and (
        source.shape == "table" or (source.shape == "tokens" and for_spreadsheet)
    ):
        by_suffix = {".tsv": "\t", ".csv": source.delimiter.replace("\t", ",")}
        delimiter = by_suffix.get(suffix_of(options.output), source.delimiter)

        if for_spreadsheet and source.needs_bom and task != "extractor":
            yield codecs.BOM_UTF8

    def title_line(names: Any) -> bytes:
        added = [[unused(name, titles)] for name in names]
        return (
            table_lines([titles], added, for_spreadsheet, delimiter) if titles else b""
        )

    batches = (batch for batch in source.batches if len(batch.samples))
    for number, (samples, given, documents) in enumerate(batches):
        if task == "tagger" and (not keep or source.shape == "tokens"):
            yield b"" if number else title_line(["prediction"])
            yield token_lines(
                *tag(model, samples, documents),
                given if keep else [],
                for_spreadsheet,
                delimiter,
            )
            continue
        found = answers(model, task, samples, options.top_k)
        if keep and source.shape == "records":
            yield json_lines(given, found)
        elif task == "extractor":
            records = [{"text": text} for text in samples]
            for record, row in zip(records, given if keep else [], strict=False):
                _add_cells(record, row, titles)
            yield json_lines(records, found)
        else:
            yield b"" if number else title_line(found)
            yield table_lines(
                given if keep else [], found.values(), for_spreadsheet, delimiter
            )


def _add_cells(record: dict[str, str], row: list[str], titles: list[str]) -> None:
    """Put a row's cells beside its text, under their titles or else their numbers."""
    for j, cell in enumerate(row):
        title = titles[j] if titles else str(j)
        if (title, cell) != ("text", record["text"]):
            record[f"{title}_{j}" if title in record else title] = cell
