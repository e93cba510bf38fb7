"""The corpora that the benchmarks use, read from the folder named by SKSEQ_DATA."""

import os
import warnings
from pathlib import Path
from typing import Any

from skseq.io import read_conll, read_conllu
from skseq.spans import spans_to_tags

warnings.filterwarnings("ignore", ".*are illegal in")  # real files have a few such tags

Corpus = tuple[list[Any], list[Any]]


def data_path(name: str) -> Path:
    """A file of a corpus."""
    if "SKSEQ_DATA" not in os.environ:
        raise SystemExit(
            "Set SKSEQ_DATA to the folder of corpora; see docs/benchmarks.md."
        )
    return Path(os.environ["SKSEQ_DATA"]) / name


def conll2003(split: str) -> Corpus:
    """English named entities, in IOB1."""
    name = {"train": "train", "dev": "testa", "test": "testb"}[split]
    return read_conll(data_path(f"conll2003/eng.{name}"))


def conll2000(split: str) -> Corpus:
    """English chunks, with parts of speech. It has no dev split."""
    return read_conll(data_path(f"conll2000/{split}.txt"), columns={"pos": 1})


def ewt(split: str, label: str = "upos") -> Corpus:
    """English parts of speech."""
    return read_conllu(
        data_path(f"ud_english_ewt/en_ewt-ud-{split}.conllu"), label=label
    )


def ewt_morphology(split: str) -> Corpus:
    """English morphology: 129 labels. Only 2,000 sentences train, for CRFsuite's sake."""
    X, y = ewt(split, "feats")
    return (X[:2000], y[:2000]) if split == "train" else (X, y)


def resume(split: str) -> Corpus:
    """Chinese named entities by character, in BMES."""
    return read_conll(data_path(f"resume_ner/{split}.char.bmes"))


def gsdsimp_ner(split: str) -> Corpus:
    """Chinese named entities by word."""
    return read_conll(
        data_path(f"uner_chinese_gsdsimp/zh_gsdsimp-ud-{split}.iob2"), label_column=2
    )


def gsdsimp(split: str) -> Corpus:
    """Chinese word segmentation, as BMES tags on characters."""
    sentences, _ = gsdsimp_ner(split)
    X = [list("".join(words)) for words in sentences]
    y = [
        [
            tag
            for word in words
            for tag in spans_to_tags([(0, len(word), "")], len(word), "BMES")
        ]
        for words in sentences
    ]
    return X, y


def wnut17(split: str) -> Corpus:
    """Rare English entities in noisy text."""
    names = {
        "train": "wnut17train.conll",
        "dev": "emerging.dev.conll",
        "test": "emerging.test.annotated",
    }
    return read_conll(data_path(f"wnut17/{names[split]}"))


def weibo(split: str) -> Corpus:
    """Chinese named entities by character, in noisy text."""
    X, y = read_conll(data_path(f"weibo_ner/weiboNER_2nd_conll.{split}"))
    return [[token[0] for token in sentence] for sentence in X], y


CORPORA = {
    "CoNLL-2003": conll2003,
    "CoNLL-2000": conll2000,
    "EWT": ewt,
    "EWT-feats": ewt_morphology,
    "Resume": resume,
    "GSDSimp": gsdsimp,
    "GSDSimp-NER": gsdsimp_ner,
    "WNUT-17": wnut17,
    "Weibo": weibo,
}
#: Those that the speed comparisons use by default.
SPEED = ["CoNLL-2003", "CoNLL-2000", "EWT", "Resume", "EWT-feats"]
