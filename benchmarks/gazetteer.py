"""A CRF after a Gazetteer, as a share of the speed of the CRF alone, from tokens.

The large dictionary has the names of the corpus's other splits, so matches are frequent, and is
filled up with jieba's words for Chinese, and with word sequences of WikiText-2 for English.
A Pipeline of the CRF alone shows what scikit-learn's own checks cost.
"""

import argparse
import gc
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import jieba
from corpora import CORPORA, data_path
from sklearn.pipeline import make_pipeline
from timing import fastest, table

from skseq.features import Gazetteer
from skseq.spans import tags_to_spans
from skseq.taggers import CRFTagger

#: Whether each corpus is Chinese. CoNLL-2000's tokens are mappings, with parts of speech.
IS_CHINESE = {
    "CoNLL-2003": False,
    "WNUT-17": False,
    "CoNLL-2000": False,
    "Resume": True,
    "Weibo": True,
    "GSDSimp-NER": True,
}
N_ENTRIES = 300_000


@cache
def filler(is_chinese: bool) -> list[str]:
    if is_chinese:
        path = Path(jieba.__file__).with_name("dict.txt")
        words = [line.split()[0] for line in path.read_text("utf-8").splitlines()]
        return [word for word in words if len(word) > 1][:N_ENTRIES]
    paths = (data_path(f"wikitext2/{split}.txt") for split in ("valid", "test"))
    words = [word for path in paths for word in path.read_text("utf-8").split()]
    runs = (" ".join(words[t : t + 2 + t % 3]) for t in range(len(words)))
    return list(dict.fromkeys(run for run in runs if run[0].isalpha()))[:N_ENTRIES]


def names_in(X: list[Any], y: list[Any]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for tokens, tags in zip(X, y, strict=True):
        words = [token if isinstance(token, str) else token["word"] for token in tokens]
        for start, stop, name in tags_to_spans(tags):
            names.setdefault(name, []).append(" ".join(words[start:stop]))
    return names


def one_by_one(model: Any, X: list[Any]) -> None:
    for sentence in X:
        model.predict([sentence])


def measure(corpus: str, rounds: int) -> Iterator[list[str]]:
    (X, y), test = CORPORA[corpus]("train"), CORPORA[corpus]("test")
    names = names_in(*test)
    dictionaries = [
        {name: entries[:1] for name, entries in islice(names.items(), 2)},
        names | {"other": filler(IS_CHINESE[corpus])},
    ]
    models = [CRFTagger(), make_pipeline(CRFTagger())]
    models += (make_pipeline(Gazetteer(d), CRFTagger()) for d in dictionaries)
    for model in models[2:3]:  # compiles and imports
        model.fit(X[:50], y[:50])
    gc.freeze()  # the corpora would slow each collection
    fits = fastest(*(partial(model.fit, X, y) for model in models), rounds=1)
    X = list(chain(test[0], X))
    batches = fastest(*(partial(m.predict, X) for m in models), rounds=rounds)
    few = test[0][:200]
    singles = fastest(*(partial(one_by_one, m, few) for m in models), rounds=rounds)
    for call, times, alone in (
        ("predict", batches, f"{sum(map(len, X)) / batches[0] / 1e6:.2f} M tokens/s"),
        ("one sentence a call", singles, f"{singles[0] / len(few) * 1e6:.0f} µs"),
        ("fit", fits, f"{fits[0]:.2f} s"),
    ):
        yield [corpus, call, alone, *(f"{times[0] / t:.2f}x" for t in times[1:])]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(IS_CHINESE))
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    table(
        [
            "Corpus",
            "Call",
            "The CRF alone",
            "In a Pipeline",
            "Two entries",
            "A large dictionary",
        ],
        chain.from_iterable(measure(name, options.rounds) for name in options.corpora),
    )
