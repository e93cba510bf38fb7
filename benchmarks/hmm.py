"""HMMTagger.predict beside hmmlearn and rustling. Usage: hmm.py [corpus ...]

All go from tokens to labels. hmmlearn's batched call is also timed alone, from word ids
to state numbers.
"""

import sys

from corpora import CORPORA, SPEED
from peers import HmmlearnTagger, words_of
from rustling.hmm import HiddenMarkovModel
from timing import fastest, table

from skseq.taggers import HMMTagger


def compare(name: str) -> list[str]:
    X, y = CORPORA[name]("train")
    X, test = list(map(words_of, X)), list(map(words_of, CORPORA[name]("test")[0]))
    ours, hmmlearn = HMMTagger().fit(X, y), HmmlearnTagger(X, y)
    rustling = HiddenMarkovModel(n_states=len(hmmlearn.labels))
    rustling.fit(X, y)
    encoded = hmmlearn.encode(test)
    own, *others = fastest(
        lambda: ours.predict(test),
        lambda: hmmlearn.predict(test),
        lambda: hmmlearn.model.predict(*encoded),
        lambda: rustling.predict(test),
        rounds=10,
    )
    rate = sum(map(len, test)) / own
    return [name, f"{rate / 1e6:.1f}", *(f"{other / own:.1f}x" for other in others)]


if __name__ == "__main__":
    header = ["Corpus", "Million tokens/s", "hmmlearn", "Its call alone", "rustling"]
    table(header, map(compare, sys.argv[1:] or SPEED))
