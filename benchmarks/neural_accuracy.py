"""Test scores of the taggers that use networks or vectors, with default parameters."""

import argparse
import statistics
from typing import Any

from corpora import CORPORA
from timing import table, timed

from skseq.taggers import (
    AttentionTagger,
    BertCRFTagger,
    BiLSTMCRFTagger,
    CNNTagger,
    CRFTagger,
)

#: For each run: the corpus, the tagger, and whether it gets the vectors.
RUNS: dict[str, tuple[str, Any, bool]] = {
    "bilstm": ("CoNLL-2003", BiLSTMCRFTagger(), False),
    "bilstm-vectors": ("CoNLL-2003", BiLSTMCRFTagger(), True),
    "cnn-vectors": ("CoNLL-2003", CNNTagger(), True),
    "attention-vectors": ("CoNLL-2003", AttentionTagger(), True),
    "crf-vectors": ("CoNLL-2003", CRFTagger(), True),
    "bilstm-resume": ("Resume", BiLSTMCRFTagger(), False),
    "bilstm-ewt": ("EWT", BiLSTMCRFTagger(), False),
    "bert": (
        "CoNLL-2003",
        BertCRFTagger(model_name="distilbert/distilbert-base-cased"),
        False,
    ),
    "bert-resume": (
        "Resume",
        BertCRFTagger(model_name="google-bert/bert-base-chinese"),
        False,
    ),
}


def run(name: str, vectors: str | None, n_seeds: int) -> list[str]:
    corpus, tagger, takes_vectors = RUNS[name]
    if takes_vectors:
        if vectors is None:
            raise SystemExit(f"{name} needs --vectors.")
        tagger.set_params(embeddings=vectors)
    train, test = CORPORA[corpus]("train"), CORPORA[corpus]("test")
    times, scores, alone = [], [], []
    for seed in range(n_seeds):
        times.append(timed(tagger.set_params(random_state=seed).fit, *train)[0])
        scores.append(100 * tagger.score(*test))
        if hasattr(tagger, "linear_"):  # the network trains the same without it
            tagger.linear_ = None
            alone.append(100 * tagger.score(*test))
    return [
        name,
        corpus,
        f"{statistics.mean(scores):.2f}",
        f"{statistics.mean(alone):.2f}" if alone else "",
        f"{statistics.mean(times):.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    parser.add_argument("--vectors", help="a file of English word vectors")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    rows = (run(name, options.vectors, options.seeds) for name in options.runs)
    table(["Run", "Corpus", "Score", "Network alone", "Seconds"], rows)
