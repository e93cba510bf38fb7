"""What every public estimator promises, whatever it reads."""

import inspect
import pickle
import re

import pytest
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.utils import estimator_checks

from skseq.datasets import make_messages, make_ner
from skseq.features import TextColumn
from tests.helpers.awkward import fit_on_awkward_data
from tests.helpers.devices import DEVICES
from tests.helpers.estimators import (
    ESTIMATORS,
    OF_SENTENCES,
    OF_TEXTS,
    assert_same,
    briefly,
    build,
    fitted,
)
from tests.helpers.processes import run_fresh

DATA_FREE_CHECKS = """
    estimator_cloneable estimator_repr no_attributes_set_in_init set_params mixin_order
    parameters_default_constructible get_params_invariance valid_tag_types
    do_not_raise_errors_in_init_or_set_params estimator_tags_renamed
"""


def test_discovery_finds_the_estimators():
    assert {cls.__name__ for cls in OF_SENTENCES} >= {"CRF", "CNNTagger", "Gazetteer"}
    assert {cls.__name__ for cls in OF_TEXTS} >= {"CNNClassifier", "TopicFeatures"}
    others = set(ESTIMATORS) - {*OF_SENTENCES, *OF_TEXTS}
    assert {cls.__name__ for cls in others} == {
        "Augmenter",
        "DifficultySampler",
        "LanguageModel",
        "RedundancySampler",
        "Seq2Seq",
        "SequenceSampler",
        "SpanExtractor",
        "WordSegmenter",
    }


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_scikit_learns_checks_that_need_no_data(cls):
    for name in DATA_FREE_CHECKS.split():
        getattr(estimator_checks, f"check_{name}")(cls.__name__, cls())


def sections_of(docstring):
    """The text under each numpydoc heading."""
    _, *parts = re.split(
        r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.M
    )
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries_of(section):
    """For each name that has a description: what follows its colon."""
    entries = re.findall(r"^(\w[\w, ]*?) : (.+)\n    .*\w", section, flags=re.M)
    return {name: types for names, types in entries for name in names.split(", ")}


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_is_documented(cls, tiny_bert):
    """`help` tells the whole story, with no need to look at a base class."""
    sections, missing = sections_of(vars(cls)["__doc__"]), []
    parameters = entries_of(sections.get("Parameters", ""))
    for name, parameter in inspect.signature(cls).parameters.items():
        default = repr(parameter.default).replace("'", '"')
        types, _, stated = parameters.pop(name, "").partition(", default=")
        if not types or stated != default:
            missing.append(f"{name} : <type>, default={default}")
    attributes = entries_of(sections.get("Attributes", ""))
    model, _ = fit_on_awkward_data(cls, tiny_bert)
    missing += [name for name in fitted_attributes(model) if name not in attributes]
    if not sections.get("See Also", "").strip():
        missing.append("See Also")
    if ">>>" not in sections.get("Examples", ""):
        missing.append("Examples")
    assert not missing, f"{cls.__name__} does not describe {missing}"
    assert not parameters, f"{cls.__name__} has no parameters {list(parameters)}"


def fitted_attributes(model):
    """Their public names, with those of properties."""
    names = (name for name in dir(model) if re.fullmatch(r"[a-z]\w*_", name))
    return [name for name in names if hasattr(model, name)]


FIT_EACH = """
import pickle, sys
results = []
for job, forbidden in pickle.load(sys.stdin.buffer):
    model, data = pickle.loads(job)
    results.append(model.fit(*data))
    assert not forbidden & set(sys.modules), model
pickle.dump(results, open("results", "wb"))
"""


def needless_imports(model):
    """The heavy libraries that a fit must not import."""
    if "device" in str(model.get_params()):
        return set()
    if type(model) in OF_TEXTS:
        return {"torch"}
    return {"torch", "gensim", "hmmlearn", "skops"}


@pytest.mark.parametrize("device", DEVICES)
def test_is_the_same_in_another_process(device, tiny_bert, tmp_path):
    """One process fits them all, since it takes seconds to start; the light ones first."""
    classes = [cls for cls in OF_SENTENCES + OF_TEXTS if cls is not TextColumn]
    models = [
        briefly(build(cls, device=device, model_name=tiny_bert)) for cls in classes
    ]
    models.sort(key=lambda model: len(needless_imports(model)), reverse=True)
    sentences = make_ner(90, random_state=0), make_ner(30, random_state=1)[0]
    texts = make_messages(200, random_state=0), make_messages(60, random_state=1)[0]
    data = [sentences if type(model) in OF_SENTENCES else texts for model in models]
    jobs = [
        (pickle.dumps((model, train)), needless_imports(model))
        for model, (train, _) in zip(models, data, strict=True)
    ]
    run_fresh(FIT_EACH, stdin=pickle.dumps(jobs), cwd=tmp_path, PYTHONHASHSEED="7")
    results = pickle.loads((tmp_path / "results").read_bytes())
    for model, theirs, (train, X) in zip(models, results, data, strict=True):
        assert_same(theirs, fitted(model, *train), X)
