"""Files of every format load for good, and the table covers all that skseq stores.

The files in ``formats`` are never rewritten. A new format, or a new entry in the table, adds its
own.
"""

import collections
import dataclasses
import functools
import importlib
import json
import operator
import pkgutil
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_equal
from packaging.version import Version
from scipy import sparse, special
from sklearn.model_selection import KFold
from skops import io as skops

import skseq
from skseq._neural.config import CONSTANTS
from skseq._utils import Record
from skseq.io._storage import _table
from skseq.io._storage._trust import name_of
from skseq.taggers import CRFTagger
from skseq.text import Adjustment, SpanExtractor
from tests.helpers.estimators import ESTIMATORS
from tests.helpers.model_files import (
    FILES,
    FORMATS,
    OURS,
    Parts,
    editing,
    open_model,
    recorded,
    rezip,
)
from tests.helpers.processes import run_fresh


def as_json(value):
    return json.loads(json.dumps(value))


def check_answers(model, expected):
    X = expected["X"]
    if "scores" in expected:
        assert_allclose(model.score_samples(X), expected["scores"], atol=1e-3)
    elif "features" in expected:
        assert_allclose(model.transform(X), expected["features"], atol=1e-5)
    elif isinstance(model, SpanExtractor):
        spans = [[span[:3] for span in row] for row in model.predict(X)]
        assert as_json(spans) == expected["labels"]
        assert as_json(model.adjustments_) == expected.get("adjustments", [])
        assert {type(item) for item in model.adjustments_} <= {Adjustment}
    else:
        assert model.predict(X).tolist() == expected["labels"]
    if "marginals" in expected:
        marginals = np.vstack(model.predict_proba(X))
        assert_allclose(marginals, expected["marginals"], atol=1e-5)


@pytest.fixture(params=FILES, ids=lambda path: path.name)
def stored(request):
    written_by = Parts(request.param).manifest["versions"].get("sklearn")
    is_older = written_by and Version(sklearn.__version__) < Version(written_by)
    if is_older and request.param not in OURS:
        pytest.skip(f"it was written with scikit-learn {written_by}")
    return request.param


def test_files_of_every_format_load_and_save_again(stored, tmp_path):
    expected = recorded(stored)
    trusted = expected.get("trusted", ())
    check_answers(model := open_model(stored, trusted), expected)
    if stored.suffix == ".skseq":
        skseq.save(model, tmp_path / "model", trusted=trusted)
        check_answers(skseq.load(tmp_path / "model", trusted=trusted), expected)


def test_retuned_constants_leave_saved_models_alone(stored, monkeypatch):
    for key, value in CONSTANTS.items():
        monkeypatch.setitem(CONSTANTS, key, 2 * value)
    for name, value in {
        "_features._vectors._FORMS": ("word",),
        "_neural.inputs._units._MAX_UNIT_LENGTH": 2,
        "_linear._text_model._CONSTANT": 9,
        "_linear._text_model._LENGTHS": {"words": 9},
        "features._lda.ROUNDS": 1,
        "features._topics.ROUNDS": 1,
        "generation._seq2seq._LENGTH_RATIO": 0.1,
    }.items():
        monkeypatch.setattr(f"skseq.{name}", value)
    for cls in map(_table.class_of, _table.RECORDS):
        if defaults := getattr(cls.__init__, "__defaults__", None):
            monkeypatch.setattr(cls.__init__, "__defaults__", (None,) * len(defaults))
    expected = recorded(stored)
    check_answers(open_model(stored, expected.get("trusted", ())), expected)


def test_a_loaded_search_is_whole():
    search = skseq.load(FORMATS / "1-search.skseq")
    assert search.cv_results_["param_crftagger__c2"].tolist() == [None, 0.01, 1.0]
    assert search.cv.n_splits == 2
    assert search.best_estimator_[0].dictionaries == {
        "city": {"Paris", ("New", "York")}
    }
    tagger = skseq.load(FORMATS / "1-class-weights.skseq")
    assert tagger.class_weight_ == {"LOC": 1, "O": 0.5, "ORG": 1, "PER": 4}
    assert (tagger.scheme_, tagger.n_iter_) == ("IOB2", len(tagger.history_))
    assert tagger.templates_ == tagger.templates


class TestTheTable:
    def test_lists_every_estimator_and_record(self):
        assert set(map(name_of, ESTIMATORS)) <= _table.ESTIMATORS.keys()
        for module in pkgutil.walk_packages(skseq.__path__, "skseq."):
            if not module.name.endswith(("__main__", "_triton", "_baum_welch")):
                importlib.import_module(module.name)

        def leaves(cls):
            below = cls.__subclasses__()
            return {leaf for own in below for leaf in leaves(own)} or {cls}

        assert leaves(Record) <= set(map(_table.class_of, _table.RECORDS))

    @pytest.mark.parametrize("tag", _table.RECORDS)
    def test_lists_every_field(self, tag):
        cls, entry = _table.class_of(tag), _table.RECORDS[tag]
        names = getattr(cls, "_fields", None) or [
            field.name for field in dataclasses.fields(cls)
        ]
        assert {own.name for own in entry.attributes().values()} == set(names)

    def test_each_entry_is_in_a_stored_file(self):
        found = {node[1] for path in FILES for node in Parts(path).records()}
        # That one is for users' own taggers, whose code a stored file cannot rely on.
        assert {*_table.RECORDS, *_table.MODELS} - found == {"tagger"}

    def test_an_upgrade_reads_the_earlier_versions(self, monkeypatch, tmp_path):
        """As if the blend had once stored a temperature, and now its inverse."""

        def invert(fields):
            fields["inverse_temperature"] = 1 / fields.pop("temperature")
            return fields

        shutil.copy(
            source := FORMATS / "2-long-pairs.skseq", path := tmp_path / "model"
        )
        with editing(path) as parts:
            fields = parts.fields("blend")
            fields["temperature"] = 1 / fields.pop("inverse_temperature")
        entry = _table.RECORDS["blend"]
        entry = dataclasses.replace(entry, upgrades=(invert, *entry.upgrades))
        with monkeypatch.context() as patch:
            patch.setitem(_table.RECORDS, "blend", entry)
            skseq.save(skseq.load(path), path)
            check_answers(skseq.load(path), recorded(source))
        with pytest.raises(
            ValueError, match=f"newer skseq.*{entry.version} of 'blend'"
        ):
            skseq.load(path)

    def test_is_all_that_a_rename_changes(self, tmp_path):
        """In a copy of the package, a class, a field and an estimator's attribute are renamed."""
        files = [FORMATS / f"{n}-long-pairs.skseq" for n in (1, 2)]
        inverse_temperature = skseq.load(files[0])._blend_.inverse_temperature
        # The copy has the compiled kernels, but not those that another worker is writing.
        ignored = shutil.ignore_patterns("*.pyc*", "*.tmp.*")
        shutil.copytree(Path(skseq.__file__).parent, tmp_path / "skseq", ignore=ignored)
        package = tmp_path / "skseq"
        for path in [
            *package.glob("classifiers/*.py"),
            *package.glob("_neural/tasks/*.py"),
        ]:
            text = re.sub(r"\bBlend\b", "Mixture", path.read_text("utf-8"))
            text = text.replace("margin_scale", "gain").replace(
                "._blend_", "._mixture_"
            )
            path.write_text(text, "utf-8")
        table = tmp_path / "skseq" / "io" / "_storage" / "_table.py"
        text = table.read_text("utf-8").replace(".Blend", ".Mixture")
        text = text.replace('"_blend_"', '"_mixture_"').replace(
            '"margin_scale": Scale', '"margin_scale": Attribute("gain", Scale)'
        )
        table.write_text(text, "utf-8")
        code = """
import sys, skseq
for path in sys.argv[1:]:
    mixture = skseq.load(path)._mixture_
    print(type(mixture).__name__, mixture.gain, mixture.inverse_temperature)
"""
        output = run_fresh(code, *files, cwd=tmp_path)
        assert output == f"Mixture 4.0 {inverse_temperature}\n" * 2


class Subclass(CRFTagger):
    pass


Point = collections.namedtuple("Point", "x y")


class TestFormat1:
    def test_a_users_subclass(self, tmp_path):
        shutil.copy(source := FORMATS / "1-vectors.skseq", path := tmp_path / "model")
        with editing(path) as parts:
            _, _, (state,) = parts.nodes[-1]
            parts.nodes[-1][1] = name_of(Subclass)
            parts.nodes[state][1].append("note")
            parts.nodes[state][2].append("mine")
        model = skseq.load(path, trusted=[Subclass])
        assert (type(model), model.note) == (Subclass, "mine")
        check_answers(model, recorded(source))

    @pytest.mark.parametrize(
        ("value", "trusted"),
        [
            (collections.OrderedDict([(2, "a"), (0.5, [None]), ("b", {3})]), []),
            (collections.defaultdict(list, a=[1]), []),
            (collections.Counter("aab"), []),
            ([slice(1, None, 2), b"\0a", bytearray(b"b"), np.dtype("f2")], []),
            ([np.float32, int, np.log1p, special.expit, np.int8(3), np.arange(3)], []),
            ([KFold, CRFTagger], []),
            (np.array([[1, "a"], [None, 2.5]], object), []),
            (np.ma.masked_less([1.0, 2.0], 2), []),
            (sparse.csc_array(np.eye(3, 2)), []),
            (sparse.coo_matrix(np.eye(2, 3)), []),
            (np.random.RandomState(1), []),
            (np.random.default_rng(1), []),
            (Point(1, (2,)), [Point]),
            (operator.itemgetter(1), [operator.itemgetter]),
            (functools.partial(np.add, 1, dtype=np.float32), []),
        ],
        ids=lambda value: type(value).__name__,
    )
    def test_what_skops_stored(self, value, trusted, tmp_path):
        def describe(item):
            if isinstance(item, np.random.RandomState | np.random.Generator):
                return item.random(3)
            return item.toarray() if sparse.issparse(item) else repr(item)

        nodes = [["skops", "0.skops"], ["dict", ["corpus"], [[0]]]]
        nodes += [["object", "skseq.features.TopicFeatures", [1]]]
        manifest = {"format": 1, "root": [2], "versions": {"skseq": "0.1.0"}}
        members = {
            "skseq.json": json.dumps(manifest | {"nodes": nodes}),
            "0.skops": skops.dumps(value),
        }
        (path := tmp_path / "model").write_bytes(rezip(members))
        loaded = skseq.load(path, trusted=trusted).corpus
        assert_equal(describe(loaded), describe(value))
