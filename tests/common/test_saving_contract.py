"""Every estimator, fitted on awkward data, loads in a new process with default arguments."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import skseq
from tests.helpers.awkward import data_for, fit_on_awkward_data
from tests.helpers.estimators import (
    ESTIMATORS,
)
from tests.helpers.model_files import Parts
from tests.helpers.processes import run_fresh

#: What each kind of estimator must have warned of.
WARNINGS = {
    "CRFTagger": ["illegal", "class_weight", "max_iterations"],
    "BiLSTMCRFTagger": ["illegal", "class_weight"],
    "CNNClassifier": ["class_weight", "column-vector"],
    "SpanExtractor": ["blank"],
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


@pytest.fixture(scope="module")
def round_trips(tmp_path_factory, tiny_bert):
    """For each estimator: itself, its warnings, its file, and what the new process gave back."""
    folder = tmp_path_factory.mktemp("models")
    fits = {cls: fit_on_awkward_data(cls, tiny_bert) for cls in ESTIMATORS}
    for cls, (model, _) in fits.items():
        with warnings.catch_warnings(action="error", category=UserWarning):
            skseq.save(model, folder / cls.__name__)
    inputs = pickle.dumps({cls.__name__: data_for(cls)[1] for cls in fits})
    run_fresh(LOAD, stdin=inputs, cwd=folder)
    results = pickle.loads((folder / "results").read_bytes())
    return {
        cls: (*fit, folder / cls.__name__, results[cls.__name__])
        for cls, fit in fits.items()
    }


def test_after_a_fit_on_awkward_data(round_trips):
    """One test for all, so that one process fits them and one more loads them."""
    for cls, (model, warned, path, result) in round_trips.items():
        name, X = cls.__name__, data_for(cls)[1]
        assert not isinstance(result, Exception), f"{name}: {result!r}"
        assert all(word in warned for word in WARNINGS.get(name, [])), name
        loaded, answers = result
        assert vars(loaded).keys() == vars(model).keys(), name
        for key, value in vars(model).items():
            if key == "inner_taggers_":
                assert repr(loaded.inner_taggers_) == repr(value) != "[]"
            elif key.endswith("_") and isinstance(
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
