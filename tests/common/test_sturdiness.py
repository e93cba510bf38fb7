"""Kills, full disks, read-only folders, forks, memory caps and very long input."""

import os
import shutil
import signal
import sys
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import skseq
from skseq.classifiers import CNNClassifier, LSTMClassifier, RetrievalClassifier
from skseq.datasets import make_messages, make_ner
from skseq.generation import LanguageModel
from skseq.metrics import span_f1_score
from skseq.taggers import BiLSTMCRFTagger, CRFTagger, HMMTagger, MEMMTagger
from tests.helpers.processes import run_forked, run_fresh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and rlimits")
OPENING = """
import os, resource, signal, sys, time, warnings
import pytest, skseq
from skseq.classifiers import *
from skseq.datasets import *
from skseq.generation import *
from skseq.taggers import *
X, y = make_ner(60, random_state=0)
def limit(what, size):
    resource.setrlimit(what, (size, resource.getrlimit(what)[1]))
"""


def run(code, folder):
    return run_forked(OPENING + code, folder)


def test_a_kill_during_save_keeps_the_earlier_file(tmp_path):
    code = """
skseq.save(HMMTagger(alpha=2), "model")
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
skseq.save(HMMTagger().fit(X, y), "model")
"""
    assert run(code, tmp_path) == -signal.SIGKILL
    assert skseq.load(tmp_path / "model").alpha == 2


def test_a_kill_during_a_checkpoint_keeps_the_one_before(tmp_path):
    fit = "m = BiLSTMCRFTagger(max_epochs=3, hidden_size=8, checkpoint_dir='states').fit(X, y)\n"
    kill = "calls = iter(range(2))\n"
    kill += (
        "os.fsync = lambda _: next(calls) and os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    count = "writes = []; os.fsync = writes.append\n"
    assert run(kill + fit, tmp_path) == -signal.SIGKILL
    assert run(count + fit + "assert (m.n_iter_, len(writes)) == (3, 2)", tmp_path) == 0
    assert not list((tmp_path / "states").iterdir())


def test_a_full_disk_loses_neither_a_file_nor_a_fit(tmp_path):
    code = """
skseq.save(HMMTagger(alpha=2), "model")
network = BiLSTMCRFTagger(max_epochs=2, hidden_size=8, checkpoint_dir="states")
network.fit(X, y)
limit(resource.RLIMIT_FSIZE, 1000)
with pytest.warns(UserWarning, match="checkpoint.*goes on"):
    assert network.fit(X, y).n_iter_ == 2
with pytest.raises(OSError):
    skseq.save(network, "model")
assert skseq.load("model").alpha == 2
assert sorted(os.listdir()) == ["model", "states"] and not os.listdir("states")
"""
    assert run(code, tmp_path) == 0


@pytest.mark.parametrize("trouble", ["read-only", "full"])
def test_kernels_run_where_they_cannot_be_cached(tmp_path, trouble):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(
        Path(skseq.__file__).parent, tmp_path / "skseq", ignore=ignored
    )
    code = "sys.dont_write_bytecode = True\n"
    code += "assert skseq.__file__.startswith(os.getcwd())\n"
    if trouble == "full":
        code += "limit(resource.RLIMIT_FSIZE, 100)\n"
    else:  # permissions would not stop root, but a file in the cache's place does
        for folder in [package, *package.rglob("*/")]:
            (folder / "__pycache__").touch()
    code += "assert HMMTagger().fit(X, y).score(X, y) > 0.9"
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], os.devnull)
    run_fresh(
        OPENING + code, cwd=tmp_path, NUMBA_CACHE_DIR="", NUMBA_OPT="0", **nowhere
    )
    assert not list(package.rglob("*.nbc"))


def test_a_fork_after_or_during_a_prediction_hangs_nothing(tmp_path):
    code = """
import multiprocessing, threading
texts = make_messages(300, random_state=0)
jobs = [
    (CRFTagger().fit(X, y), X * 40),
    (BiLSTMCRFTagger(max_epochs=1, n_threads=2).fit(X, y), X * 4),
    (CNNClassifier(max_epochs=1).fit(*texts), texts[0]),
    (Seq2Seq(max_epochs=1, max_length=9).fit(*make_dates(40)), make_dates(90)[0]),
]
skseq.save(jobs[1][0], "model")
def predict(_):
    signal.alarm(60)
    return [list(model.predict(data)) for model, data in [*jobs, (skseq.load("model"), X)]]
expected = predict(0)
# This holds torch's generator while the others fork.
slow = CNNTagger(max_epochs=999, linear_weight=0)
threading.Thread(target=slow.fit, args=(X, y), daemon=True).start()
time.sleep(0.5)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(predict, [0, 1]).get(30) == [expected] * 2
os._exit(0)
"""
    run_fresh(OPENING + code, cwd=tmp_path, OMP_NUM_THREADS="2")


def test_limits_refuse_within_little_memory(tmp_path):
    code = """
import torch
words = ["a"] * 100_000
tagger = HMMTagger().fit([words[:3000]], [range(3000)])
Seq2Seq(max_epochs=1, n_threads=1).fit(["a"], ["b"])
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
limit(resource.RLIMIT_AS, size + 2**29)
labels = list(range(len(words)))
for message, call in [
    ("limit is 4,096", lambda: CRFTagger().fit([words], [labels])),
    ("limit is 4,096", lambda: BiLSTMCRFTagger().fit([words], [labels])),
    ("limit is 4,096", lambda: CNNClassifier().fit(words, labels)),
    ("limit is 4,096", lambda: RetrievalClassifier().fit(words, labels)),
    ("limit is 62,500", lambda: CRFTagger().fit([words], [labels[:4000] * 25])),
    ("limit is 83,333", lambda: tagger.predict_proba([words])),
    ("at most 1e.15", lambda: CRFTagger().fit([[{"word": "a", "n": 1e16}]], [["x"]])),
    ("limit is 8,192", lambda: Seq2Seq().fit(["ab" * 500_000], ["a"])),
]:
    with pytest.raises(ValueError, match=message):
        call()
"""
    assert run(code, tmp_path) == 0


@pytest.mark.parametrize(
    "tagger",
    [
        CRFTagger(),
        MEMMTagger(),
        HMMTagger(),
        BiLSTMCRFTagger(hidden_size=8, embedding_dim=8, char_features=8, max_epochs=4),
    ],
    ids=str,
)
def test_a_million_tokens_are_tagged(tagger):
    short = [list(chain(*part)) for part in make_ner(110, random_state=0)]
    X, y = ([part * 1000] for part in short)
    assert len(X[0]) > 1_000_000
    tagger.fit(
        *((X, y) if isinstance(tagger, HMMTagger) else ([part] for part in short))
    )
    assert span_f1_score(y, tagger.predict(X)) > 0.9
    assert np.allclose(tagger.predict_proba(X)[0].sum(axis=1), 1)


def test_a_million_tokens_are_classified_and_scored():
    X, y = make_messages(200, random_state=0)
    text, small = (
        "my invoice and the refund " * 200_000,
        {"embedding_dim": 16, "random_state": 0},
    )
    for model in (
        CNNClassifier(**small),
        LSTMClassifier(**small, hidden_size=8),
        RetrievalClassifier(),
    ):
        assert model.fit(X, y).predict([text])[0] == "billing"
    assert -5 < LanguageModel(encoder="ngram", units="word").fit(X).score([text]) < 0
