"""torchrun and Dask, with two real processes on loopback, against one process."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skseq
from skseq.classifiers import BertClassifier, CNNClassifier, RetrievalClassifier
from skseq.datasets import make_messages, make_ner
from skseq.features import Gazetteer
from skseq.taggers import BiLSTMCRFTagger, CRFTagger

#: Each process draws its own dropout, so only without it is the result the same.
EXACT = {"max_epochs": 3, "dropout": 0, "input_dropout": 0, "word_dropout": 0}
EXACT |= {"embedding_dim": 8, "random_state": 0, "device": "cpu", "batch_size": 8}
SCRIPT = """
import os, pickle
from sklearn.model_selection import cross_val_score

rank, jobs = int(os.environ["RANK"]), pickle.load(open("jobs", "rb"))
results = [model.fit(*data, **options) for model, data, options in jobs]
model, data, _ = pickle.load(open("jobs", "rb"))[0]
try:
    model.fit(*(part[rank::2] for part in data))
except ValueError as error:
    results.append(str(error))
if rank == 0:
    cross_val_score(model, *data, cv=2, n_jobs=2, error_score="raise")
pickle.dump(results, open(f"rank{rank}", "wb"))
"""


def test_torchrun_trains_the_model_of_one_process(tmp_path, tiny_bert, test):
    # The last batch of 41 has one sentence, and leaves a process idle.
    sentences, texts = make_ner(41, random_state=0), make_messages(150, random_state=0)
    tagger = BiLSTMCRFTagger(
        **EXACT, hidden_size=8, l2=1e-4, checkpoint_dir=tmp_path / "states"
    )
    jobs = [
        (tagger, sentences, {"X_val": test[0], "y_val": test[1]}),
        (
            CNNClassifier(**EXACT, n_filters=16),
            texts,
            {"sample_weight": np.arange(150) % 3},
        ),
        (BertClassifier(model_name=tiny_bert, max_epochs=2, device="cpu"), texts, {}),
    ]
    (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
    (tmp_path / "script.py").write_text(SCRIPT)
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--local-addr=127.0.0.1",
    ]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "script.py"]
    subprocess.run([sys.executable, *launch], cwd=tmp_path, check=True, timeout=240)

    first, second = (pickle.loads((tmp_path / f"rank{r}").read_bytes()) for r in (0, 1))
    assert first.pop() == second[-1] and "same parameters and data" in second.pop()
    for one, other, (model, data, options) in zip(first, second, jobs, strict=True):
        found = np.vstack(one.predict_proba(data[0]))
        assert_allclose(np.vstack(other.predict_proba(data[0])), found, atol=1e-6)
        if model.random_state is not None:
            expected = np.vstack(model.fit(*data, **options).predict_proba(data[0]))
            assert_allclose(found, expected, atol=1e-3)
            assert one.history_ == [pytest.approx(h, abs=1e-3) for h in model.history_]
    assert not list(tagger.checkpoint_dir.iterdir())


@pytest.fixture(scope="module")
def client():
    dask, distributed = map(pytest.importorskip, ["dask", "distributed"])
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_search_on_a_dask_cluster(client, train):
    model = make_pipeline(Gazetteer(["Paris"]), CRFTagger())
    grid = [{"crftagger__c2": [0.1, 10]}, {"crftagger": [BiLSTMCRFTagger(**EXACT)]}]
    search = GridSearchCV(model, grid, cv=2, error_score="raise")
    expected = clone(search).fit(*train).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        search.set_params(n_jobs=-1).fit(*train)
    assert_allclose(search.cv_results_["mean_test_score"], expected, atol=0.02)
    assert any(client.run(lambda: "skseq.taggers" in sys.modules).values())


def test_a_bag_is_tagged_by_partition(client, train, test):
    import dask.bag

    model = make_pipeline(Gazetteer(["Paris"]), CRFTagger()).fit(*train)
    # A filter leaves lazy partitions, and here an empty one.
    bag = dask.bag.from_sequence([None] * 10 + test[0], 10).filter(bool)
    assert skseq.predict_partitions(model, bag).compute() == list(
        model.predict(test[0])
    )
    spans = skseq.predict_partitions(model, bag, "predict_spans").compute()
    assert spans == list(skseq.predict_spans(model, test[0]))


def test_a_dataframe_is_labelled_by_partition(client, train, test):
    import dask.dataframe

    texts, labels = make_messages(60, random_state=0)
    table = pd.DataFrame({"text": texts[:30], "tokens": test[0]}, index=range(100, 130))
    with dask.config.set({"dataframe.convert-string": False}):
        parts = dask.dataframe.from_pandas(table, npartitions=3).query("index >= 110")
    tagger, classifier = (
        CRFTagger().fit(*train),
        RetrievalClassifier().fit(texts, labels),
    )
    found = parts.assign(
        tags=skseq.predict_partitions(tagger, parts["tokens"]),
        label=skseq.predict_partitions(classifier, parts[["text"]]),
        probabilities=skseq.predict_partitions(
            classifier, parts["text"], "predict_proba"
        ),
    ).compute()
    assert found.index.tolist() == list(range(110, 130))
    assert found["tags"].tolist() == list(tagger.predict(test[0][10:]))
    assert found["label"].tolist() == classifier.predict(texts[10:30]).tolist()
    assert_allclose(
        np.vstack(found["probabilities"]), classifier.predict_proba(texts[10:30])
    )
    with pytest.raises(ValueError, match="convert-string"):
        skseq.predict_partitions(
            classifier, dask.dataframe.from_pandas(table)["tokens"]
        ).compute()
    with pytest.raises(TypeError, match="Dask bag"):
        skseq.predict_partitions(tagger, test[0])
