"""TopicFeatures."""

import zipfile

import numpy as np
import pytest
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import skseq
from skseq.datasets import make_messages
from skseq.features import TopicFeatures, _lda, _topics

CORPUS = make_messages(1500, random_state=0)[0]


def test_the_compiled_step_trains_gensims_model():
    class Ones(np.random.RandomState):
        """Starts each text where ours does; the topics start at random."""

        def gamma(self, shape, scale, size):
            return np.ones(size) if size[0] == 60 else super().gamma(shape, scale, size)

    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(0.3, (60, 20)))
    model = LdaModel(
        Sparse2Corpus(counts, False), 3, passes=5, update_every=0, alpha=0.3, eta=0.4, decay=0,
        iterations=_lda.ROUNDS - 1, gamma_threshold=0, random_state=Ones(7),
    )  # fmt: skip
    rows = [np.stack([row.indices, row.data], axis=1) for row in counts]
    assert_allclose(
        _lda.learn_topics(rows, 20, 3, 0.3, 0.4, 5, 7),
        model.state.get_lambda().T,
        rtol=2e-3,
    )


@pytest.mark.parametrize("language", ["en", "zh"])
def test_background_topics_help_few_labels(language):
    corpus, train, test = (
        make_messages(n, language=language, random_state=seed)
        for seed, n in enumerate([3000, 24, 500])
    )
    topics = TopicFeatures(32, corpus[0], topics_per_model=4, random_state=0)
    words = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3))
    plain = make_pipeline(words, LinearSVC()).fit(*train).score(*test)
    assert (
        make_pipeline(make_union(words, topics), LinearSVC()).fit(*train).score(*test)
        > plain + 0.03
    )
    assert (
        make_pipeline(topics, DecisionTreeClassifier(random_state=0))
        .fit(*train)
        .score(*test)
        > 0.6
    )


@pytest.mark.parametrize("n_topics", [1, 7, 31])
def test_rows_and_names(n_topics):
    topics = TopicFeatures(n_topics, n_passes=2, random_state=0).set_output(
        transform="pandas"
    )
    rows = topics.fit(CORPUS).transform(["my CARD", "my card", "", "zzz"])
    assert rows.shape == (4, n_topics)
    assert_allclose(rows.sum(axis=1), 1)
    assert_allclose(rows.iloc[0], rows.iloc[1])
    assert_allclose(rows.iloc[2:], 1 / n_topics)
    assert rows.columns[0] == "topic0:" + "_".join(topics.top_words(3)[0])


@pytest.mark.parametrize(
    ("start", "end", "encoding"),
    [("", "\n", "utf-8"), ("\ufeff", "\r\n \r\n", "utf-8"), ("", "\r", "gbk")],
)
def test_a_streamed_file_gives_the_lists_topics(
    start, end, encoding, tmp_path, monkeypatch
):
    corpus = CORPUS[:200] + make_messages(200, language="zh", random_state=0)[0]
    expected = TopicFeatures(4, corpus, n_passes=3, random_state=0).fit()
    (tmp_path / "corpus").write_bytes((start + end.join(corpus)).encode(encoding))
    topics = clone(expected).set_params(corpus=tmp_path / "corpus", encoding=encoding)
    assert_allclose(topics.fit().transform(corpus), expected.transform(corpus))
    monkeypatch.setattr(_topics, "_BLOCK", 70)
    assert sorted(topics.fit().topics_.terms.unpack()) == sorted(
        expected.topics_.terms.unpack()
    )
    assert_allclose(
        topics.topics_.models[0].sum(), expected.topics_.models[0].sum(), rtol=1e-4
    )


def test_the_corpus_is_shared_and_not_saved(tmp_path):
    topics = TopicFeatures(2, [*CORPUS, "a private remark"], n_passes=1).fit()
    assert clone(topics).corpus is topics.corpus
    skseq.save(topics, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert not any(b"private" in archive.read(name) for name in archive.namelist())
    with pytest.raises(ValueError, match="holds no corpus"):
        skseq.load(tmp_path / "model").fit(CORPUS)


def test_bad_corpora(tmp_path):
    (tmp_path / "gbk").write_bytes("北京".encode("gbk"))
    for corpus, message in [
        (iter(CORPUS), "only once"),
        (["one", None], r"corpus\[1\] is None"),
        (["all", "different"], "larger corpus"),
        ([], "larger corpus"),
        (tmp_path / "gbk", "gbk is not utf-8.*encoding="),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            TopicFeatures(corpus=corpus).fit()
