"""Pretrained word vectors, in files and in the taggers."""

import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import skseq
from skseq._data import Strings
from skseq._features import VectorContext, read_vectors
from skseq.taggers import BiLSTMCRFTagger, CRFTagger, MEMMTagger

GLOVE = "the 1 -1\n北京 -1 1\n. . . 1 1\n00 -1 -1\nthe 5 5\n"


def read(source, limit=10, needed=()):
    vectors = read_vectors(source, limit, Strings.pack(needed))
    return dict(
        zip(vectors.words.unpack(), vectors.matrix[vectors.rows].tolist(), strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        GLOVE,
        "5 2\n" + GLOVE.replace("\n", " \n"),
        "\ufeff5 2\r\n" + GLOVE.replace("\n", "\r\n\r\n"),
        GLOVE.replace("the ", "the\t").rstrip(),
    ],
)
def test_text_files(tmp_path, text):
    expected = {"the": [1, -1], "北京": [-1, 1], ". . .": [1, 1], "00": [-1, -1]}
    (tmp_path / "a.vec").write_bytes(text.encode())
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    assert read(tmp_path / "a.vec") == read(str(tmp_path / "a.gz")) == expected
    assert list(read(tmp_path / "a.vec", 2, ["42"])) == ["the", "00"]
    vectors = read_vectors(tmp_path / "a.vec", 9, Strings.pack())
    assert vectors.find(Strings.pack(["THE", "北京", "42", "other"])).tolist() == [
        0,
        1,
        3,
        -1,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no vectors"),
        (b"a 1 2\nb 1\n", "line 2"),
        (b"a 1 2\nb 1 x\n", "'b' is not numbers"),
        (b"a 1 nan\n", "'a' is not finite"),
        (b"a,1,2\n", "line 1"),
        (b"2 1\na \xff\xfe\x00\x00", "must end in .bin"),
        (b"3 2\na 1 2\nb 1 2\n", "has 2 vectors, but its first line promises 3"),
        (b"2 2\na 1 2 3\nb 1 2 3\n", "line 2: expected a word and 2 numbers"),
        ("北京 1 2\n上海市 1 2\n的 1 2\n".encode("gbk"), "not UTF-8"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.txt")


@pytest.mark.parametrize("header", [b"", b"4 2\n"])
def test_one_odd_key_rejects_no_file(tmp_path, header):
    lines = b"route 66 1 1\n" + "北京".encode()[:-1] + b" 1 -1\na -1 1\nb -1 -1\n"
    (tmp_path / "a.txt").write_bytes(header + lines)
    found = read(tmp_path / "a.txt")
    assert (found["route 66"], found["b"], len(found)) == ([1, 1], [-1, -1], 4)


@pytest.mark.parametrize("name", ["a.txt.gz", "a.bin.gz"])
def test_a_truncated_gzip_file(keyed, tmp_path, name):
    keyed.save_word2vec_format(str(path := tmp_path / name), binary="bin" in name)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match="is not a whole"):
        read(path)


def test_words_that_share_a_vector_count_once(tmp_path):
    (tmp_path / "a.txt").write_text(
        "Oslo 1 1\nthe 1 -1\nrare -1 1\nOSLO 1 1\nlost -1 -1\n"
    )
    assert read(tmp_path / "a.txt", 2) == {
        "Oslo": [1, 1],
        "the": [1, -1],
        "OSLO": [1, 1],
    }
    assert list(read(tmp_path / "a.txt", 2, ["lost"])) == ["Oslo", "OSLO", "lost"]


@pytest.fixture
def keyed():
    """Only a word's vector tells its class."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 9)) for _ in range(300)]
    matrix = rng.normal(size=(300, 8))
    matrix[:, 0] += 6 * (np.arange(300) % 2) - 3
    keyed = KeyedVectors(8)
    keyed.add_vectors(words, matrix)
    return keyed


def test_binary_and_text_files_equal_gensims(keyed, tmp_path):
    keyed.save_word2vec_format(tmp_path / "a.bin", binary=True)
    keyed.save_word2vec_format(tmp_path / "a.txt")
    assert (
        read(tmp_path / "a.bin", 300)
        == read(tmp_path / "a.txt", 300)
        == read(keyed, 300)
    )
    expected = keyed.vectors / np.sqrt(np.square(keyed.vectors).mean())
    assert_allclose(list(read(keyed, 300).values()), expected, atol=2e-3)


@pytest.mark.parametrize(
    "tagger",
    [
        CRFTagger(templates=["bias"]),
        MEMMTagger(templates=["bias"]),
        BiLSTMCRFTagger(
            hidden_size=8, char_encoder=None, random_state=0, linear_weight=0
        ),
        BiLSTMCRFTagger(
            hidden_size=8, char_encoder=None, random_state=0, freeze_embeddings=True
        ),
    ],
    ids=str,
)
def test_unseen_words_use_their_vectors_also_after_loading(tagger, keyed, tmp_path):
    X, y = [[word] for word in keyed.index_to_key], [["even"], ["odd"]] * 150
    tagger = clone(tagger).set_params(embeddings=keyed, max_vectors=200)
    assert clone(tagger).embeddings is keyed
    search = GridSearchCV(tagger, {}, cv=2).fit(X[200:], y[200:])
    skseq.save(search, tmp_path / "model")
    assert search.best_estimator_.embeddings is keyed
    loaded = skseq.load(tmp_path / "model").best_estimator_
    assert len(loaded.embeddings.words) == 200
    assert loaded.score(X[:100], y[:100]) > 0.95
    assert loaded.score(X[100:200], y[100:200]) < 0.7  # past max_vectors
    assert loaded.predict([[]])[0] == []

    has_linear_path = getattr(loaded, "linear_weight", 1)
    loaded.set_params(warm_start=True if has_linear_path else "fine_tune").fit(
        X[:20], [["even"], ["new"]] * 10, X_val=X[:4], y_val=y[:4]
    )
    assert loaded.predict(X[20:21])[0] == ["even"]


@pytest.mark.parametrize("cls", [CRFTagger, MEMMTagger])
def test_a_linear_models_vectors_are_ordinary_features(cls, keyed):
    rng = np.random.default_rng(0)
    indices = rng.integers(300, size=(40, 4))
    X = [[keyed.index_to_key[i] for i in row] for row in indices]
    y = [[str((row[t] + row[t - 1] // 100) % 3) for t in range(4)] for row in indices]
    options = {
        "templates": ["bias"],
        "delta": 1e-7,
        "c1": 0,
        "c2": 1,
        "all_possible_states": True,
    }
    tagger = cls(embeddings=keyed, **options).fit(X, y, X_val=X, y_val=y)
    assert tagger.history_[-1]["val_score"] == tagger.score(X, y)

    length = VectorContext().length
    matrix = keyed.vectors * length / np.sqrt(8 * np.square(keyed.vectors).mean())
    spelled = [
        [
            {
                f"{u - t},{d}": matrix[row[u], d]
                for u in range(4)
                if abs(u - t) < 3
                for d in range(8)
            }
            for t in range(4)
        ]
        for row in indices
    ]
    assert cls(**options).fit(spelled, y).loss_ == pytest.approx(tagger.loss_, rel=1e-3)
