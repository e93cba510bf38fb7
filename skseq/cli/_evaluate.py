"""``skseq evaluate``."""

import json
import sys
from argparse import Namespace
from itertools import chain
from typing import Any

from sklearn.metrics import classification_report

from .._data import IGNORED
from .._meta import innermost
from ..metrics import span_classification_report
from ..spans._tags import trim_spans, word_spans
from ._corpora import read_corpus, reader_options
from ._models import open_model, reads_documents, task_of


def evaluate(options: Namespace) -> None:
    """Print precision, recall and F1 for each type or class."""
    model = open_model(options.model, options.trust)
    task, last = task_of(model), innermost(model)
    reading = reader_options(options)
    corpus = read_corpus(
        options.file, task, options.format, reading, reads_documents(model)
    ).for_task(task)
    print(corpus.summary(), file=sys.stderr)
    X, y = corpus.X, corpus.y
    style: dict[str, Any] = {"digits": 4, "output_dict": options.json}
    if task == "segmenter":
        true, predicted = X, model.predict(list(map("".join, X)))
        sides = list(map(word_spans, true)), list(map(word_spans, predicted))
        report = span_classification_report(*sides, **style)
    elif task == "extractor":
        true = list(map(trim_spans, X, y))
        report = span_classification_report(true, model.predict(X), **style)
    elif task == "classifier":  # a file's labels are text, whatever the model's are
        y, predicted = list(map(str, y)), list(map(str, model.predict(X)))
        report = classification_report(y, predicted, zero_division=0, **style)
    else:
        known = {str(label): label for label in last.classes_.tolist()}
        y = [[known.get(str(label), label) for label in row] for row in y]
        predicted = model.predict(X)
        if last.scheme_ is not None:
            report = span_classification_report(
                y, predicted, scheme=last.scheme_, label_names=last.label_names, **style
            )
        else:
            pairs = [
                (str(a), str(b))
                for a, b in zip(chain(*y), chain(*predicted), strict=True)
                if a is not None and a not in IGNORED
            ]
            report = classification_report(
                *zip(*pairs, strict=True), zero_division=0, **style
            )
    text = json.dumps(report, indent=2) if options.json else report.rstrip()
    sys.stdout.buffer.write(f"{text}\n".encode())
