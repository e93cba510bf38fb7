"""A document's other sentences as evidence."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq._data import check_sentences, split_ragged
from skseq._features import votes_of_other_mentions
from skseq._features._documents import are_documents, document_columns
from skseq.io import read_conll, write_conll
from skseq.sampling import Augmenter
from skseq.taggers import CNNTagger, CRFTagger, HMMTagger, MEMMTagger
from tests.helpers.corpora import stories

DOCUMENTS = st.lists(
    st.lists(st.sampled_from(["Ab", "ab", "AB", "Cd", "x", ".", "\n"]), max_size=9),
    max_size=3,
)


def others(words, t):
    return [
        u for u, word in enumerate(words) if u != t and word.lower() == words[t].lower()
    ]


@given(DOCUMENTS)
def test_columns_against_a_plain_loop(documents):
    sentences = check_sentences(documents)
    columns = {
        name: split_ragged(column.unpack(), sentences.offsets)
        for name, column in document_columns(sentences).items()
    }
    for d, words in enumerate(documents):
        padded = [*words, ""]  # so that both -1 and the end give nothing

        def rank(u, words=words, padded=padded):
            return 2 * words[u].istitle() + (
                padded[u - 1].istitle() or padded[u + 1].istitle()
            )

        for t, word in enumerate(words):
            mentions = [
                u
                for u in others(words, t)
                if words[u][0].isupper() and word[0].isupper()
            ]
            best = max(mentions, key=rank, default=None)
            assert columns["mention_before"][d][t] == (
                "" if best is None else padded[best - 1]
            )
            has_lower = any(words[u].islower() for u in others(words, t))
            assert ("l" in columns["mention_case"][d][t]) == has_lower
            starts = [0, *(u + 1 for u in range(t) if words[u] == "\n")]
            assert columns["line_above"][d][t] == (
                words[starts[-2]] if starts[1:] else ""
            )


@given(DOCUMENTS)
def test_votes_against_a_plain_loop(documents):
    sentences = check_sentences(documents)
    rows = np.random.default_rng(0).random((sentences.n_tokens, 2))
    votes = votes_of_other_mentions(sentences, rows)
    for first, words in zip(sentences.offsets, documents, strict=False):
        for t, word in enumerate(words):
            voters = [first + u for u in others(words, t) if words[u][0].isupper()]
            expected = word[0].isupper() * rows[voters].sum(axis=0) / (len(voters) + 1)
            assert votes[first + t] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi . Ada sings .", True),
        ("hi \n ada", True),
        ("3 . 5 or a . com !", False),
        ("", False),
    ],
)
def test_what_counts_as_documents(text, expected):
    assert are_documents(check_sentences([text.split(" ")] * 2)) == expected


@pytest.mark.parametrize(
    "tagger",
    [CRFTagger(), MEMMTagger(), CNNTagger(max_epochs=2, hidden_size=8, random_state=0)],
    ids=lambda tagger: type(tagger).__name__,
)
def test_a_name_is_known_by_its_other_mention(tagger):
    X, y = stories(20, 1)
    assert tagger.fit(*stories(40, 0)).score(X, y) > 0.95
    together, alone = tagger.predict_proba(X)[3], tagger.predict_proba(X[3:4])[0]
    assert together == pytest.approx(alone, abs=1e-5)


def test_an_augmenter_keeps_the_line_breaks():
    X, _ = Augmenter(random_state=0).fit_resample(*stories(10, 0))
    assert (len(X) > 10, {row.count("\n") for row in X}) == (True, {1})


def test_documents_in_files():
    text = "-DOCSTART- O\n\nOslo I-LOC\n\nRome I-LOC\n\n-DOCSTART- O\n\nHi O\n"
    X, y = read_conll(io.StringIO(text), documents=True)
    assert (X, y) == (
        [["Oslo", "\n", "Rome"], ["Hi"]],
        [["I-LOC", "O", "I-LOC"], ["O"]],
    )
    write_conll(file := io.StringIO(), X, y)
    assert read_conll(io.StringIO(file.getvalue()), documents=True) == (X, y)
    X, y = read_conll(io.StringIO("a DT\n\ndog NN\n"), documents=True)
    assert y == [["DT", None, "NN"]]
    assert HMMTagger().fit(X, y).score(X, y) == 1


@pytest.mark.filterwarnings("ignore:.*illegal in IOB1")
def test_conll_2003(corpus):
    train, dev = (
        read_conll(corpus(f"conll2003/eng.{name}"), documents=True)
        for name in ("train", "testa")
    )
    assert len(train[0]) == 946
    tagger = CRFTagger().fit(*train)
    assert tagger.score(*dev) > 0.93
    assert tagger.score(*read_conll(corpus("conll2003/eng.testa"))) > 0.89
