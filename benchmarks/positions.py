"""AttentionTagger's kinds of position, on dev splits: the network alone, on little data."""

from corpora import CORPORA
from timing import table

from skseq.taggers import AttentionTagger

KINDS = ["relative", "sinusoidal", "learned"]


def run(corpus: str) -> list[str]:
    X, y = (part[:2000] for part in CORPORA[corpus]("train"))
    tagger = AttentionTagger(linear_weight=0, max_epochs=10, random_state=0)
    dev = CORPORA[corpus]("dev")
    scores = (tagger.set_params(positions=kind).fit(X, y).score(*dev) for kind in KINDS)
    return [corpus, *(f"{100 * score:.1f}" for score in scores)]


if __name__ == "__main__":
    table(["Corpus", *KINDS], map(run, ["CoNLL-2003", "Resume"]))
