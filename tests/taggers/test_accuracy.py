"""Default taggers on real dev splits: floors that catch a change for the worse."""

import pytest

from skseq.io import read_conll, read_conllu
from skseq.metrics import span_precision_recall_f1_support
from skseq.taggers import CRFTagger, HMMTagger, MEMMTagger

pytestmark = pytest.mark.filterwarnings("ignore:.*are illegal in")


@pytest.mark.parametrize(
    ("train_name", "dev_name", "scheme", "floors"),
    [
        ("conll2003/eng.train", "conll2003/eng.testa", "IOB1", [91.0, 90.3, 84.3]),
        (
            "resume_ner/train.char.bmes",
            "resume_ner/dev.char.bmes",
            "BMES",
            [93.3, 92.4, 80.8],
        ),
        (
            "ud_english_ewt/en_ewt-ud-train.conllu",
            "ud_english_ewt/en_ewt-ud-dev.conllu",
            None,
            [95.0, 94.9, 92.1],
        ),
    ],
)
def test_default_scores(corpus, train_name, dev_name, scheme, floors):
    read = read_conllu if scheme is None else read_conll
    train, dev = read(corpus(train_name)), read(corpus(dev_name))
    for tagger, floor in zip(
        [CRFTagger(), MEMMTagger(), HMMTagger()], floors, strict=True
    ):
        assert 100 * tagger.fit(*train).score(*dev) > floor
        assert tagger.scheme_ == scheme


def test_balanced_weights_raise_recall_and_f1_on_rare_entities(corpus):
    train = read_conll(corpus("wnut17/wnut17train.conll"))
    X, y = read_conll(corpus("wnut17/emerging.dev.conll"))
    plain, balanced = (
        span_precision_recall_f1_support(
            y, CRFTagger(class_weight=w).fit(*train).predict(X)
        )
        for w in (None, "balanced")
    )
    assert balanced[1] > 1.4 * plain[1]
    assert balanced[2] > plain[2]
