"""Every public estimator, tool, metric and reader, on one sample, 20,000 tokens and 200,000.

The corpora are ones that no code was tuned on. Where one is too small, it is repeated with new
words. Networks train for one epoch. A growth far above 10 is a fault.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle, pairwise
from pathlib import Path
from typing import Any

from corpora import weibo, wnut17
from seqeval import metrics as seqeval
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from texts import ag_news, movie_reviews, waimai
from timing import fastest, table, timed

import skseq
from skseq import (
    classifiers,
    features,
    inspection,
    io,
    metrics,
    sampling,
    spans,
    taggers,
    text,
)
from skseq.active import query
from skseq.compat import CRF
from skseq.generation import LanguageModel, Seq2Seq
from skseq.model_selection import StratifiedSequenceKFold, cross_val_marginals

Data = tuple[list[Any], list[Any]]
#: A name, and what makes the call to time from some data.
Job = tuple[str, Callable[[Data], Callable[[], Any]]]
SIZES = 20_000, 200_000
BERT = {"model_name": "google/bert_uncased_L-2_H-128_A-2", "mixed_precision": False}
METHODS = [
    "predict", "predict_proba", "predict_spans", "predict_nbest", "decision_function",
    "transform", "kneighbors", "score_samples", "score",
]  # fmt: skip


def sized(data: Data, n_tokens: int) -> Data:
    """Samples from all over the corpus. In later copies, a word gets a new ending."""
    X, y, n = [], [], len(data[0])
    for i in count():
        sample, ending = data[0][i * 7919 % n], "x" * (i // n)
        X.append(
            sample + ending
            if isinstance(sample, str)
            else [*sample[:-1], sample[-1] + ending]
        )
        y.append(data[1][i * 7919 % n])
        n_tokens -= len(
            sample.split() if isinstance(sample, str) and sample.isascii() else sample
        )
        if n_tokens <= 0:
            break
    return X, y


def as_strings(data: Data) -> Data:
    """Sentences as strings, with spans by character."""
    rows = []
    for words, tags in zip(*data, strict=True):
        starts = [0, *map(len, words)]
        starts = [sum(starts[: t + 1]) + t for t in range(len(starts))]
        rows.append(
            [(starts[a], starts[b] - 1, k) for a, b, k in spans.tags_to_spans(tags)]
        )
    return list(map(" ".join, data[0])), rows


def as_words(tokens: list[str], tags: list[str]) -> list[str]:
    """With each name as one word, so that even characters give a segmenter something to learn."""
    starts = [t for t, tag in enumerate(tags) if not t or tag[0] != "I"]
    return ["".join(tokens[a:b]) for a, b in pairwise([*starts, len(tokens)])]


def of_estimator(
    model: Any, shape: Callable[[Data], Data], folder: Path, name: str = ""
) -> Iterator[Job]:
    """The later jobs use the model that the first has left, which is the largest."""
    name = name or type(model).__name__
    path = folder / "model.skseq"
    fitted = clone(model)
    yield f"{name}.fit", lambda d: partial(fitted.fit, *shape(d))
    for method in METHODS:
        if hasattr(model, method):

            def call(data: Data, method: str = method) -> Any:
                X, y = shape(data)
                more = {"score": [y], "predict_nbest": [3]}.get(method, [])
                return partial(getattr(fitted, method), X, *more)

            yield f"{name}.{method}", call
    yield f"{name}: save", lambda _: partial(skseq.save, fitted, path)
    yield f"{name}: load", lambda _: partial(skseq.load, path)


def of_tools(model: Any, data: Data) -> Iterator[Job]:
    """What serves both taggers and classifiers."""
    fitted = clone(model).fit(*data)
    for kind in sampling.__all__:
        yield (
            kind,
            lambda d, kind=kind: partial(getattr(sampling, kind)().fit_resample, *d),
        )
    yield "query", lambda d: partial(query, fitted, d[0], 100)
    yield "query, first batch", lambda d: partial(query, None, d[0], 100)
    yield (
        "find_label_errors",
        lambda d: partial(inspection.find_label_errors, model, *d),
    )
    yield "text_overlap", lambda d: partial(metrics.text_overlap, d[0][::2], d[0][1::2])
    yield (
        "slice_scores",
        lambda d: partial(metrics.slice_scores, *d, fitted.predict(d[0]), train=data),
    )


def of_command(
    model: str, write: Callable[[Data], Path], folder: Path
) -> Iterator[Job]:
    def run(*arguments: Any) -> Any:
        command = [sys.executable, "-m", "skseq", *map(str, arguments)]
        return partial(subprocess.run, command, check=True, capture_output=True)

    path = folder / "command.skseq"
    yield (
        f"skseq train --model {model}",
        lambda d: run("train", "--model", model, write(d), "-o", path),
    )
    for verb in "predict", "evaluate":
        yield f"skseq {verb}", lambda d, verb=verb: run(verb, path, write(d))


def tagging(data: Data, folder: Path) -> Iterator[Job]:
    names = {
        " ".join(x[a:b])
        for x, t in zip(*data, strict=True)
        for a, b, _ in spans.tags_to_spans(t)
    }
    quick, crf = {"max_epochs": 1, "device": "cpu"}, taggers.CRFTagger()
    for model in (
        taggers.HMMTagger(), taggers.MEMMTagger(), crf, taggers.BiLSTMCRFTagger(**quick),
        taggers.CNNTagger(**quick), taggers.AttentionTagger(**quick),
        taggers.BertCRFTagger(**quick, **BERT), features.Gazetteer(names), features.TokenFeatures(),
    ):  # fmt: skip
        yield from of_estimator(model, tuple, folder)
    yield from of_estimator(
        make_pipeline(features.Gazetteer(names), crf), tuple, folder
    )
    as_dicts = features.TokenFeatures().fit(data[0]).transform
    yield from of_estimator(
        CRF(max_iterations=20, scheme="auto"), lambda d: (as_dicts(d[0]), d[1]), folder
    )
    yield from of_estimator(text.SpanExtractor(), as_strings, folder)
    yield from of_tools(crf, data)

    fitted, segmenter = clone(crf).fit(*data), text.WordSegmenter()
    yield "WordSegmenter.fit", lambda d: partial(segmenter.fit, list(map(as_words, *d)))
    yield (
        "WordSegmenter.predict",
        lambda d: partial(segmenter.predict, list(map("".join, d[0]))),
    )
    for function in (
        metrics.span_f1_score, metrics.span_classification_report, metrics.token_accuracy_score,
        metrics.span_errors, metrics.span_confusion_matrix,
    ):  # fmt: skip
        yield (
            function.__name__,
            lambda d, f=function: partial(f, d[1], fitted.predict(d[0])),
        )
    yield "convert_scheme", lambda d: partial(spans.convert_scheme, d[1], "BIOES")
    yield "tags_to_spans", lambda d: lambda: list(map(spans.tags_to_spans, d[1]))
    yield "highlight", lambda d: partial(inspection.highlight, *d)
    yield (
        "feature_contributions",
        lambda d: partial(inspection.feature_contributions, fitted, d[0]),
    )
    yield (
        "StratifiedSequenceKFold",
        lambda d: lambda: list(StratifiedSequenceKFold().split(*d)),
    )
    yield (
        "cross_val_marginals",
        lambda d: partial(cross_val_marginals, taggers.HMMTagger(), *d),
    )

    def write(lines: Any, name: str) -> Path:
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return folder / name

    def columns(d: Data) -> Path:
        io.write_conll(folder / "data.txt", *d)
        return folder / "data.txt"

    def universal(d: Data) -> Iterator[str]:
        for words in d[0]:
            yield from (
                "\t".join([str(t), w, "_", "X", *"______"])
                for t, w in enumerate(words, 1)
            )
            yield ""

    def tagged(d: Data) -> Iterator[str]:
        return (" ".join(map("{}|{}".format, *pair)) for pair in zip(*d, strict=True))

    def records(d: Data) -> Iterator[str]:
        return (
            json.dumps({"text": t, "label": s})
            for t, s in zip(*as_strings(d), strict=True)
        )

    yield "write_conll", lambda d: partial(columns, d)
    yield "read_conll", lambda d: partial(io.read_conll, columns(d))
    yield (
        "read_conllu",
        lambda d: partial(io.read_conllu, write(universal(d), "data.conllu")),
    )
    yield (
        "read_jsonl",
        lambda d: partial(io.read_jsonl, write(records(d), "data.jsonl")),
    )
    yield (
        "read_segmented",
        lambda d: partial(io.read_segmented, write(map(" ".join, d[0]), "words")),
    )
    yield "read_tagged", lambda d: partial(io.read_tagged, write(tagged(d), "tagged"))
    yield (
        "write_jsonl",
        lambda d: partial(io.write_jsonl, folder / "out", *as_strings(d)),
    )
    yield from of_command("crf", columns, folder)


def classifying(data: Data, folder: Path) -> Iterator[Job]:
    quick = {"max_epochs": 1, "device": "cpu"}
    retrieval = classifiers.RetrievalClassifier()
    cnn = classifiers.CNNClassifier(**quick)
    for model in (
        cnn, classifiers.LSTMClassifier(**quick), classifiers.AttentionClassifier(**quick),
        classifiers.BertClassifier(**quick, **BERT), retrieval, features.TopicFeatures(n_passes=1),
        features.TextColumn(), features.TextEmbedder(cnn),
        make_pipeline(features.TextColumn(), cnn),
        LanguageModel(**quick, hidden_size=128),
    ):  # fmt: skip
        yield from of_estimator(model, tuple, folder)
    yield from of_estimator(
        LanguageModel(encoder="ngram"), tuple, folder, "LanguageModel, n-gram"
    )
    heads = partial(map, lambda sample: sample[:12])
    yield from of_estimator(
        Seq2Seq(**quick), lambda d: (list(heads(d[0])),) * 2, folder
    )
    pairs = clone(cnn).set_params(pairs=True)
    yield from of_estimator(
        pairs, lambda d: (list(zip(d[0], cycle(d[0][::-1]))), d[1]), folder, "pairs"
    )
    yield from of_tools(retrieval, data)
    fitted = clone(cnn).fit(*data)
    yield (
        "token_attributions",
        lambda d: partial(inspection.token_attributions, fitted, d[0][::20]),
    )

    def write(d: Data) -> Path:
        with (folder / "data.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *zip(*d, strict=True)])
        return folder / "data.csv"

    yield "read_csv", lambda d: partial(io.read_csv, write(d))
    yield from of_command("retrieval", write, folder)


def measure(
    jobs: Iterator[Job], sets: list[Data], only: list[str]
) -> Iterator[list[str]]:
    """Quick calls are timed again, and the best time counts."""

    def seconds(call: Callable[[], Any]) -> float:
        first = timed(call)[0]
        return first if first > 0.1 else min(first, *fastest(call, rounds=2))

    for name, prepare in jobs:
        if only and not any(part in name for part in only):
            continue
        if name.endswith((": save", ": load")):
            yield [name, "", "", f"{1000 * seconds(prepare(sets[-1])):.1f}", ""]
            continue
        # Fewer than five samples cannot be cross-validated.
        needs_more = any(
            part in name.lower()
            for part in ("fit", "train", "fold", "cross", "label_e")
        )
        few = prepare(tuple(part[: 20 if needs_more else 1] for part in sets[0]))
        few()  # compiles and imports
        one = "" if needs_more else f"{1000 * seconds(few):.1f}"
        small, large = (seconds(prepare(data)) for data in sets)
        cells = [f"{1000 * s:.1f}" for s in (small, large)]
        yield [name, one, *cells, f"{large / small:.1f}"]


def against_seqeval(name: str, data: Data) -> list[str]:
    (X, y), cells = sized(data, SIZES[-1]), [name]
    predicted = list(taggers.HMMTagger().fit(*sized(data, SIZES[0])).predict(X))
    for ours, theirs in (
        (metrics.span_f1_score, seqeval.f1_score),
        (
            metrics.span_classification_report,
            partial(seqeval.classification_report, zero_division=0),
        ),
    ):
        fast, slow = fastest(
            *(partial(f, y, predicted) for f in (ours, theirs)), rounds=3
        )
        cells.append(f"{slow / fast:.1f}x")
    return cells


if __name__ == "__main__":
    corpora = {
        "WNUT-17": (tagging, partial(wnut17, "train")),
        "Weibo": (tagging, partial(weibo, "train")),
        "MR": (classifying, movie_reviews),
        "AG-News": (classifying, ag_news),
        "waimai": (classifying, waimai),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(corpora))
    parser.add_argument(
        "--only", nargs="+", default=[], help="parts of the calls' names"
    )
    options = parser.parse_args()
    for corpus in options.corpora:
        jobs, read = corpora[corpus]
        sets = [sized(read(), size) for size in SIZES]
        with tempfile.TemporaryDirectory() as folder:
            rows = measure(jobs(sets[0], Path(folder)), sets, options.only)
            table([corpus, "One sample, ms", "Small", "Large", "Growth"], rows)
        if jobs is tagging:
            table(
                ["Against seqeval", "F1", "Report"], [against_seqeval(corpus, read())]
            )
