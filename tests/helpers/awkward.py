"""Awkward data for every estimator, and a fit on it."""

import warnings
from functools import cache

import numpy as np

from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages, make_ner
from skseq.features import Gazetteer
from tests.helpers.estimators import (
    OF_SENTENCES,
    OF_TEXTS,
    set_known,
)

ODD = ["", " ", "\0", "\ud83d", "𠀀İ", "👩‍🔬", "x" * 300]
NER, MESSAGES = make_ner(20, random_state=0), make_messages(30, random_state=0)
#: With an illegal tag, an unlabelled token, an empty sentence and a type that occurs once.
SENTENCES = (
    [*NER[0], ["in", "Oslo"], ["in", "Oslo"], [], ODD],
    [*NER[1], ["O", "I-LOC"], [None, "B-稀"], [], ["O"] * len(ODD)],
)
#: With conflicting copies, and a class that occurs once. `y` is a column, as from a table.
TEXTS = (
    [*MESSAGES[0], *ODD, "same", "same"],
    np.array([*MESSAGES[1], *["billing"] * len(ODD), "billing", "稀"])[:, None],
)
#: With spans to widen, that overlap, and that are blank.
SPANS = (
    ["pay USD5", "Ada  Lovelace", *ODD],
    [[(7, 8, "AMT")], [(0, 13, "PER"), (0, 3, "PER"), (3, 5, "X")], *[[]] * len(ODD)],
)
#: Set where an estimator has them. Most are as a search's grid would give them.
PARAMETERS = {
    "max_epochs": np.int64(1),
    "max_iterations": 2,
    "hidden_size": np.int64(8),
    "dropout": np.float64(0.1),
    "window": np.int64(16),
    "max_length": 5,
    "device": "cpu",
    "mixed_precision": False,
    "random_state": np.random.RandomState(0),
    "class_weight": {"absent": np.float64(2)},
    "n_topics": 4,
    "min_df": 1,
    "dictionaries": {"odd": ODD},
    "dictionary": ODD,
    "expansion": Gazetteer(ODD),
}


def data_for(cls):
    """What to fit on, and what to predict."""
    if cls in OF_SENTENCES or cls.__module__.startswith("skseq.sampling"):
        return SENTENCES, SENTENCES[0]
    if cls in OF_TEXTS or cls.__name__ == "LanguageModel":
        return TEXTS, TEXTS[0]
    return {
        "SpanExtractor": (SPANS, SPANS[0]),
        "WordSegmenter": ([SENTENCES[0]], TEXTS[0]),
        "Seq2Seq": ([TEXTS[0], TEXTS[0][::-1]], ODD),
    }[cls.__name__]


@cache
def fit_on_awkward_data(cls, tiny_bert):
    """A fitted estimator, which callers must not change, and the text of its warnings."""
    model = set_known(cls(), **PARAMETERS, model_name=tiny_bert)
    if cls.__name__ == "TextEmbedder":
        model.set_params(estimator=CNNClassifier(max_epochs=1, device="cpu"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(*data_for(cls)[0])
    return model, " ".join(str(item.message) for item in caught)
