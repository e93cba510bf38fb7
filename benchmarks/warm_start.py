"""What a warm start on a small batch with a new label costs on the earlier labels."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from corpora import Corpus, conll2003
from texts import take, trec
from timing import table

from skseq.classifiers import CNNClassifier
from skseq.taggers import BiLSTMCRFTagger, CRFTagger

SIZES = 2, 20, 100


def divide(data: Corpus, is_new: Callable[[Any], bool]) -> tuple[Corpus, Corpus]:
    """The samples without the new label and those with it, shuffled."""
    order = np.random.default_rng(0).permutation(len(data[1]))
    new = np.array([is_new(data[1][row]) for row in order])
    return take(data, order[~new]), take(data, order[new])


def rows() -> Iterator[list[str]]:
    entities = conll2003, lambda tags: "I-MISC" in tags
    questions = partial(trec, fine=False), lambda label: label == "NUM"
    for model, (read, is_new), n_earlier in [
        (CRFTagger(), entities, None),
        (BiLSTMCRFTagger(random_state=0), entities, 2000),
        (CNNClassifier(random_state=0), questions, None),
    ]:
        (earlier, new), (test, _) = (divide(read(s), is_new) for s in ("train", "test"))
        model.set_params(warm_start=True).fit(*(part[:n_earlier] for part in earlier))
        row = [type(model).__name__, f"{100 * model.score(*test):.1f}"]
        for size in SIZES:
            batch = [part[:size] for part in new]
            warm = copy.deepcopy(model).fit(*batch)
            row.append(
                f"{100 * warm.score(*test):.1f} ({100 * warm.score(*batch):.0f})"
            )
        yield row


if __name__ == "__main__":
    table(["Model", "Before", *(f"After {size} (the batch)" for size in SIZES)], rows())
