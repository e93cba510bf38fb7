"""Synthetic data that tests in several folders use."""

from skseq._utils import offsets_of
from skseq.datasets import make_ner, make_pos
from skseq.spans import tags_to_spans

WORDS = make_pos(300, language="zh", random_state=0)[0]


def raw(n, language="en", seed=0):
    """Synthetic strings, and their spans by character."""
    X, y, gap = [], [], "  " * (language == "en")
    for tokens, tags in zip(
        *make_ner(n, language=language, random_state=seed), strict=True
    ):
        starts = offsets_of([len(token + gap) for token in tokens]).tolist()
        X.append(gap.join(tokens))
        y.append(
            [
                (starts[a], starts[b] - len(gap), span_type)
                for a, b, span_type in tags_to_spans(tags)
            ]
        )
    return X, y


DRINKS = [["we", "drank", "Früh", "."]] * 2, [["O", "O", "B-DRINK", "O"]] * 2
