"""Every estimator, fitted on awkward data, loads in a new process with default arguments."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import skseq
from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages, make_ner
from skseq.features import Gazetteer
from tests.helpers.estimators import ESTIMATORS, OF_SENTENCES, OF_TEXTS
from tests.helpers.model_files import Parts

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
#: What each kind of estimator must have warned of.
WARNINGS = {
    "CRFTagger": ["illegal", "class_weight", "max_iterations"],
    "BiLSTMCRFTagger": ["illegal", "class_weight"],
    "CNNClassifier": ["class_weight", "column-vector"],
    "SpanExtractor": ["widened"],
}
METHODS = "predict", "predict_proba", "transform", "score_samples"
LOAD = f"""
import pickle, sys, warnings, skseq
warnings.simplefilter("error", UserWarning)
results = {{}}
for name, X in pickle.load(sys.stdin.buffer).items():
    try:
        model = skseq.load(name)
        methods = [getattr(model, m) for m in {METHODS} if hasattr(model, m)]
        results[name] = model, [list(method(X)) for method in methods]
    except Exception as error:
        results[name] = error
pickle.dump(results, open("results", "wb"))
"""


def data_for(kind):
    """What to fit on, and what to predict."""
    if kind in OF_SENTENCES or kind.__module__.startswith("skseq.sampling"):
        return SENTENCES, SENTENCES[0]
    if kind in OF_TEXTS or kind.__name__ == "LanguageModel":
        return TEXTS, TEXTS[0]
    return {
        "SpanExtractor": (SPANS, SPANS[0]),
        "WordSegmenter": ([SENTENCES[0]], TEXTS[0]),
        "Seq2Seq": ([TEXTS[0], TEXTS[0][::-1]], ODD),
    }[kind.__name__]


@pytest.fixture(scope="module")
def journey(tmp_path_factory, tiny_bert):
    """For each estimator: itself, its warnings, its file, and what the new process gave back."""
    folder, fitted = tmp_path_factory.mktemp("models"), {}
    for kind in ESTIMATORS:
        model, given = kind(), PARAMETERS | {"model_name": tiny_bert}
        model.set_params(**{k: v for k, v in given.items() if k in model.get_params()})
        if kind.__name__ == "TextEmbedder":
            model.set_params(estimator=CNNClassifier(max_epochs=1, device="cpu"))
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(*data_for(kind)[0])
        with warnings.catch_warnings(action="error", category=UserWarning):
            skseq.save(model, folder / kind.__name__)
        fitted[kind] = model, " ".join(str(item.message) for item in caught)
    inputs = pickle.dumps({kind.__name__: data_for(kind)[1] for kind in fitted})
    subprocess.run([sys.executable, "-c", LOAD], input=inputs, cwd=folder, check=True)
    results = pickle.loads((folder / "results").read_bytes())
    return {
        kind: (*own, folder / kind.__name__, results[kind.__name__])
        for kind, own in fitted.items()
    }


def test_after_a_fit_on_awkward_data(journey):
    """One test for all, so that one process fits them and one more loads them."""
    for kind, (model, warned, path, result) in journey.items():
        name, X = kind.__name__, data_for(kind)[1]
        assert not isinstance(result, Exception), f"{name}: {result!r}"
        assert all(word in warned for word in WARNINGS.get(name, [])), name
        loaded, answers = result
        assert vars(loaded).keys() == vars(model).keys(), name
        for key, value in vars(model).items():
            if key.endswith("_") and isinstance(
                value, np.ndarray | list | dict | int | float | str
            ):
                assert_equal(getattr(loaded, key), value, err_msg=f"{name}.{key}")
        methods = [getattr(model, m) for m in METHODS if hasattr(model, m)]
        for method, rows in zip(methods, answers, strict=True):
            for own, theirs in zip(method(X), rows, strict=True):
                if np.asarray(own).dtype.kind == "f":
                    assert_allclose(theirs, own, atol=1e-5, err_msg=name)
                else:
                    assert_equal(theirs, own, err_msg=name)
        # The table knows all that the fit has left.
        estimators = [node for node in Parts(path).nodes if node[0] == "estimator"]
        assert [node[4] for node in estimators if node[4]] == [], name
