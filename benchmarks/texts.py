"""The labelled texts that the benchmarks use. Each function takes "train" or "test"."""

import csv
import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
from corpora import data_path

Texts = tuple[list[str], list[str]]


def _lines(name: str, encoding: str = "utf-8-sig") -> list[str]:
    return data_path(name).read_text(encoding).rstrip("\n").split("\n")


def _rows(name: str) -> list[list[str]]:
    with data_path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def take(data: Texts, chosen: np.ndarray) -> Texts:
    """The texts and labels at these indices."""
    return [data[0][i] for i in chosen], [data[1][i] for i in chosen]


def trec(split: str, fine: bool) -> Texts:
    """English questions, by the kind of answer."""
    name = {"train": "train_5500", "test": "TREC_10"}[split]
    pairs = [line.split(" ", 1) for line in _lines(f"trec/{name}.label", "latin-1")]
    return [text for _, text in pairs], [
        tag if fine else tag.split(":")[0] for tag, _ in pairs
    ]


def sst2(split: str) -> Texts:
    """English film reviews, by sentiment."""
    lines = _lines(f"sst2/stsa.binary.{split}")
    return [line[2:] for line in lines], [line[0] for line in lines]


def banking77(split: str) -> Texts:
    """English requests to a bank, by intent."""
    rows = _rows(f"banking77/{split}.csv")[1:]
    return [text for text, _ in rows], [label for _, label in rows]


def thucnews(split: str) -> Texts:
    """Chinese headlines, by topic. Its dev file serves for training."""
    name = {"train": "dev", "test": "test"}[split]
    pairs = [line.rsplit("\t", 1) for line in _lines(f"thucnews_titles/{name}.txt")]
    return [text for text, _ in pairs], [label for _, label in pairs]


def sms_spam(split: str) -> Texts:
    """English text messages. A quarter are for testing; copies stay on one side."""
    pairs = [line.split("\t", 1) for line in _lines("sms_spam/SMSSpamCollection")]
    own = [
        p for p in pairs if (zlib.crc32(p[1].encode()) % 4 == 0) == (split == "test")
    ]
    return [text for _, text in own], [label for label, _ in own]


def sick(split: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Pairs of English sentences, by entailment. It also has a "dev" split."""
    name = {"train": "train", "dev": "trial", "test": "test_annotated"}[split]
    rows = [line.split("\t") for line in _lines(f"sick/SICK_{name}.txt")[1:]]
    return [(row[1], row[2]) for row in rows], [row[4] for row in rows]


def movie_reviews() -> Texts:
    """English, by sentiment."""
    parts = {
        name: _lines(f"mr/rt-polarity.{name}", "cp1252") for name in ("pos", "neg")
    }
    return parts["pos"] + parts["neg"], [name for name in parts for _ in parts[name]]


def ag_news() -> Texts:
    """English news, by topic."""
    rows = _rows("ag_news/test.csv")
    return [f"{title} {text}" for _, title, text in rows], [row[0] for row in rows]


def waimai() -> Texts:
    """Chinese reviews of food deliveries, by sentiment."""
    rows = _rows("waimai_10k/waimai_10k.csv")[1:]
    return [text for _, text in rows], [label for label, _ in rows]


def search_snippets(split: str) -> Texts:
    """English search results, by topic. The two splits come from different queries."""
    part = {"train": slice(2280, None), "test": slice(2280)}[split]
    texts, labels = (
        _lines(f"search_snippets/SearchSnippets{s}.txt") for s in ("", "_gnd")
    )
    return texts[part], [label.strip() for label in labels[part]]


def background() -> list[str]:
    """Unlabelled English: the paragraphs of WikiText-2, and AG News."""
    wiki = _lines("wikitext2/valid.txt") + _lines("wikitext2/test.txt")
    return [line for line in wiki if line.strip()] + ag_news()[0]


TEXTS: dict[str, Callable[[str], Texts]] = {
    "TREC-6": partial(trec, fine=False),
    "TREC-50": partial(trec, fine=True),
    "SST-2": sst2,
    "Banking77": banking77,
    "THUCNews": thucnews,
}


def _part(read: Callable[[], Texts], split: str) -> Texts:
    """A random 2,000 texts are for testing. Each text stands once."""
    data = read()
    rows = list({text: row for row, text in enumerate(data[0])}.values())
    order = np.random.default_rng(0).permutation(rows)
    return take(data, order[:2000] if split == "test" else order[2000:])


#: No default is chosen on these.
UNTUNED: dict[str, Callable[[str], Texts]] = {
    "MR": partial(_part, movie_reviews),
    "AG News": partial(_part, ag_news),
    "waimai": partial(_part, waimai),
}
