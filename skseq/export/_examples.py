"""Made-up samples, on which a graph is traced and checked."""

from string import ascii_letters

import numpy as np
from scipy import sparse

from .._data import WORD, Sentences, check_sentences
from .._neural.config import ClassifierConfig, NetworkConfig
from .._neural.inputs import BertVocabulary, Vocabulary

#: In tokens. Only a pretrained encoder bounds its window; another's may be huge, to mean none.
_LONGEST_EXAMPLE = 1024


def make_examples(
    vocabulary: Vocabulary, config: NetworkConfig, *texts: str
) -> tuple[Sentences, sparse.csr_array | None]:
    """These texts, with the tokens' keys and the expansion that a network needs."""
    if isinstance(vocabulary, BertVocabulary):
        extra = vocabulary.extra
    else:
        extra = vocabulary.bags.get("extra")
    keys = [WORD] if extra is None else [*extra.vectorizer.required, WORD]
    rows = [[dict.fromkeys(keys, word) for word in text.split()] for text in texts]
    if not isinstance(config, ClassifierConfig):
        return check_sentences(rows), None
    width = config.expansion.n_features if config.expansion else 1
    last = np.arange(max(width - 16, 0), width)
    values = np.full(len(rows) * len(last), len(last) ** -0.5, np.float32)
    arrays = values, np.tile(last, len(rows)), np.arange(len(rows) + 1) * len(last)
    return check_sentences(rows), sparse.csr_array(arrays, (len(rows), width))


def texts_to_trace(config: NetworkConfig) -> tuple[str, str]:
    """Texts for `make_examples`. The trace of a length that fills its slices would fix it."""
    n_words = 3
    if slice_size := getattr(config.encoder, "slice_size", None):
        n_words = min(2 * slice_size + 1, config.window - 1, _LONGEST_EXAMPLE - 1)
    return " ".join(["a"] * (n_words - 1) + ["bc"]), "ef g"


def full_window(vocabulary: Vocabulary, config: NetworkConfig) -> str:
    """A text for `make_examples` that fills one window."""
    words, n_words = np.array(list(ascii_letters)), min(config.window, _LONGEST_EXAMPLE)
    if isinstance(vocabulary, BertVocabulary):
        letters, _ = make_examples(vocabulary, config, " ".join(words))
        counts = np.diff(vocabulary.encode(letters).starts)
        words = words[counts == counts.min()]
        n_words = -(-vocabulary.fit_window(config.window) // counts.min())
    return " ".join(np.resize(words, n_words))


def largest_ids(vocabulary: Vocabulary) -> dict[str, int]:
    """For each of a graph's inputs that indexes a table of the vocabulary's size."""
    if isinstance(vocabulary, BertVocabulary):
        return {} if vocabulary.extra is None else {"extra_ids": len(vocabulary.extra)}
    sizes = {f"{name}_ids": len(bag) for name, bag in vocabulary.bags.items()}
    return sizes | {"characters": len(vocabulary.alphabet)}
