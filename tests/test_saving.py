import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import loguniform
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skseq
from skseq.features import Gazetteer
from skseq.metrics import span_f1_macro_scorer
from skseq.model_selection import StratifiedSequenceKFold
from skseq.taggers import CRFTagger, HMMTagger, MEMMTagger
from skseq.text import SpanExtractor

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skseq"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["skseq.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"skseq.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "saved", sorted(FORMATS.glob("*.skseq")), ids=lambda path: path.name
)
@pytest.mark.parametrize("again", [False, True], ids=["as it is", "saved again"])
def test_files_of_every_format_still_load(saved, again, path):
    """These files are never rewritten. A new format adds its own."""
    expected = json.loads(saved.with_suffix(".json").read_text("utf-8"))
    model = skseq.load(saved)
    if again:
        skseq.save(model, path)
        model = skseq.load(path)
    if "scores" in expected:
        assert_allclose(
            model.score_samples(expected["X"]), expected["scores"], atol=1e-3
        )
        return
    predicted = json.loads(json.dumps(model.predict(expected["X"]).tolist()))
    if isinstance(model, SpanExtractor):
        predicted = [[span[:3] for span in row] for row in predicted]
    assert predicted == expected["labels"]
    if "marginals" in expected:
        assert_allclose(
            np.vstack(model.predict_proba(expected["X"])),
            expected["marginals"],
            atol=1e-5,
        )


def test_whole_searches(train, test, path):
    pipeline = Pipeline(
        [("names", Gazetteer({"city": {"Paris"}})), ("tagger", CRFTagger())]
    )
    grid = [
        {"tagger": [HMMTagger(), MEMMTagger()]},
        {"tagger__c2": np.logspace(-1, 0, 2)},
    ]
    for search in (
        GridSearchCV(
            pipeline, grid, cv=StratifiedSequenceKFold(2), scoring=span_f1_macro_scorer
        ),
        RandomizedSearchCV(
            CRFTagger(), {"c2": loguniform(0.1, 1)}, n_iter=2, cv=KFold(2)
        ),
    ):
        skseq.save(search.fit(*train), path)
        loaded = skseq.load(path)
        assert list(skseq.predict_spans(loaded, test[0])) == list(
            skseq.predict_spans(search, test[0])
        )
        assert loaded.score(*test) == search.score(*test)
        assert repr(loaded.cv_results_["mean_test_score"]) == repr(
            search.cv_results_["mean_test_score"]
        )
        assert loaded.fit(*train).best_score_ > 0.7


def test_other_libraries_steps(path):
    texts, y = ["good film", "bad film", "good", "so bad"], [1, 0, 1, 0]
    model = make_pipeline(TfidfVectorizer(), RandomForestClassifier(3, random_state=0))
    skseq.save(model.fit(texts, y), path)
    loaded = skseq.load(path, trusted=["sklearn.tree._tree.Tree"])
    assert_allclose(loaded.predict_proba(texts), model.predict_proba(texts))


def test_another_librarys_version_is_checked(path):
    from imblearn.over_sampling import RandomOverSampler

    skseq.save(RandomOverSampler(), path)
    rewrite(path, lambda manifest, _: manifest["versions"].update(imblearn="0.1"))
    with pytest.warns(UserWarning, match="saved with imblearn 0.1"):
        skseq.load(path)


class Custom(BaseEstimator):
    def __init__(self, part=None):
        self.part = part


def test_own_code_must_be_trusted(path):
    skseq.save(Custom(FunctionTransformer(os.path.basename)), path)
    with pytest.raises(ValueError, match=r"trusted=\[.*basename.*Custom"):
        skseq.load(path)
    loaded = skseq.load(path, trusted=[Custom, f"{os.path.__name__}.basename"])
    assert loaded.part.func is os.path.basename


@pytest.mark.parametrize(
    "name",
    [
        "os.system",
        "this.s",
        "sklearn.utils._testing.TempMemmap",
        "skseq.io._models.Path",
    ],
)
@pytest.mark.parametrize("kind", ["object", "function"])
def test_a_file_cannot_name_arbitrary_code(path, name, kind, capsys):
    skseq.save(HMMTagger(), path)
    rewrite(path, lambda manifest, _: manifest["nodes"].append([kind, name, None]))
    with pytest.raises(ValueError, match="not trusted"):
        skseq.load(path)
    assert capsys.readouterr().out == ""  # importing "this" would print


@pytest.mark.parametrize(
    "array", [np.array([print], dtype=object), np.array([0, 10**9])]
)
def test_pickled_and_inconsistent_arrays_are_refused(train, path, array):
    def replace_arrays(manifest, members):
        buffer = io.BytesIO()
        np.save(buffer, array)
        members.update(
            {name: buffer.getvalue() for name in members if name.endswith(".npy")}
        )

    skseq.save(CRFTagger().fit(*train), path)
    rewrite(path, replace_arrays)
    with pytest.raises(ValueError, match="damaged"):
        skseq.load(path)


def test_damage_is_an_error_or_harmless(train, test, path):
    tagger = CRFTagger().fit(*train)
    skseq.save(tagger, path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for content in b"", b"Ada O\n", whole[:-30], whole[: len(whole) // 2]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            skseq.load(path)
    for at in [
        *rng.integers(len(whole), size=100),
        *range(len(whole) - 200, len(whole)),
    ]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert list(skseq.load(path).predict(test[0])) == list(
                tagger.predict(test[0])
            )
        except ValueError as error:
            assert "damaged" in str(error)


def test_a_newer_file(path):
    skseq.save(HMMTagger(), path)
    rewrite(path, lambda manifest, _: manifest.update(format=99, nodes=None))
    with pytest.raises(ValueError, match="newer skseq.*Upgrade"):
        skseq.load(path)


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    skseq.save(HMMTagger(alpha=2), path)
    path.chmod(0o600)
    with pytest.raises(TypeError, match=r"steps\[0\]\[1\]\.func: .*<lambda>"):
        skseq.save(make_pipeline(FunctionTransformer(lambda X: X), HMMTagger()), path)

    def full_disk(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(OSError, match="No space"):
            skseq.save(HMMTagger(), path)
    assert skseq.load(path).alpha == 2
    assert list(path.parent.iterdir()) == [path]
    mode = path.stat().st_mode
    skseq.save(HMMTagger(), path)
    assert path.stat().st_mode == mode
