"""From a neural classifier's samples to what its network and its linear path read."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._data import Sentences, Strings, Text, split_texts
from .._neural.inputs import SEPARATOR
from .._utils import offsets_of, split_by_size
from ._expansion import expand
from ._pairs import PairLimits, for_network, for_ngrams


class Preprocessed(NamedTuple):
    """The tokens for the linear path, those for the network, and the expansion for both."""

    linear_tokens: Sentences
    network_tokens: Sentences
    expansion: sparse.csr_array


def flatten_pairs(samples: list[Any], are_pairs: bool) -> list[Text]:
    """Each text; those of a pair follow each other."""
    return list(chain.from_iterable(samples)) if are_pairs else samples


class Preprocessor(NamedTuple):
    """Takes checked texts or, with `pair_limits`, pairs of them."""

    tokenizer: Any
    pair_limits: PairLimits | None
    #: A fitted transformer or None, and what its features are divided by.
    expansion: Any
    expansion_length: float
    #: Whether the network splits texts itself, and so gets each as one token.
    keeps_texts_whole: bool

    def __call__(self, samples: list[Any]) -> Preprocessed:
        limits = self.pair_limits
        texts = flatten_pairs(samples or [("", "") if limits else ""], bool(limits))
        tokens = split_texts(texts, self.tokenizer)
        if self.keeps_texts_whole:
            own = _whole(texts, bool(limits))
        else:
            own = for_network(tokens) if limits else tokens
        if limits:
            tokens = for_ngrams(tokens, limits)
        return Preprocessed(tokens, own.without_empty(), self._features(texts))

    def _features(self, texts: list[Text]) -> sparse.csr_array:
        """The scaled expansion of each sample; that of a pair's texts, side by side."""
        if self.expansion is None:
            return _no_features(len(texts) // (2 if self.pair_limits else 1))
        features = expand(self.expansion, texts)
        scaled = features.data / np.float32(self.expansion_length)
        features.data = scaled.clip(-1e4, 1e4)
        if self.pair_limits:
            return sparse.hstack([features[::2], features[1::2]], format="csr")
        return features

    def blocks(self, samples: list[Any], limit: int) -> list[list[Any]]:
        """Parts of about `limit` tokens; of less input, two, so that two cores share it."""
        if len(samples) < 2:
            return [samples]
        are_pairs = bool(self.pair_limits)
        # A character of Chinese is a whole token, and so counts for more than a letter.
        lengths = [
            len(text) * (1 if isinstance(text, str) and text.isascii() else 3)
            for text in flatten_pairs(samples, are_pairs)
        ]
        offsets = offsets_of(np.array(lengths, np.int64) + 1)[:: 1 + are_pairs]
        size = min(max(int(offsets[-1]) // 2 + 1, limit // 2), 3 * limit)
        return [samples[first:stop] for first, stop in split_by_size(offsets, size)]


@lru_cache(maxsize=16)
def _no_features(n_samples: int) -> sparse.csr_array:
    """Shared between calls, since making one takes as long as classifying a short text."""
    return sparse.csr_array((n_samples, 0), dtype=np.float32)


def _whole(texts: Sequence[Text], are_pairs: bool) -> Sentences:
    whole = [text if isinstance(text, str) else " ".join(text) for text in texts]
    if are_pairs:
        whole = list(map(SEPARATOR.join, zip(whole[::2], whole[1::2], strict=True)))
    return Sentences(Strings.pack(whole), np.arange(len(whole) + 1))
