"""New samples, made by changing old ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, check_consistent_length

from .._data import list_rows, mark_copies
from .._meta import are_pairs, are_sequences, in_container_of
from .._utils import (
    NonNegativeInt,
    Probability,
    check_parameters,
    draw_seed,
    gc_paused,
    inherit_docs,
)
from ..base import SharesParameters
from ..spans._tags import LabelNames
from ._base import Sampler, has_span_lists
from ._editable import EditableSentences, EditableTexts
from ._editable_spans import EditableSpans
from ._edits import Site, draw_edits, synonym_sites

#: The tokens of a raw text that count as one sentence, for the default number of copies.
_SENTENCE_LENGTH = 25


@inherit_docs()
@dataclass(kw_only=True, repr=False, eq=False)
class Augmenter(SharesParameters, Sampler):
    """Add changed copies: with synonyms, with other mentions, and with words left out.

    The originals come first. Every text gets all its copies, so the classes keep their shares;
    a sentence's copy is left out if it has not changed. A sentence's labels stay aligned and
    legal: a span is never cut, dropped or joined to its neighbour. One with unlabelled tokens
    gets synonyms alone. A new token has the other keys of the one that it replaces, so put this
    step before any that add columns.

    Raw texts with lists of ``(start, end, label)`` are changed as sentences are, and keep their
    line breaks and other white space. A mention is swapped together with the spans nested in it.
    One that crosses another span, splits a token or holds a line break is not swapped.

    Each text, or list of labels or spans, that comes out remembers its original. So a neural model
    that holds samples out takes only originals, and keeps their copies out of training meanwhile.
    For that, the column of a table comes back with pandas' dtype "category" or polars' ``Object``.

    Parameters
    ----------
    n_copies
        The number of copies of each sample. By default enough for about 10,000 copies in all,
        from 1 to 20. A long text with spans counts as one sample for every 25 tokens.
    synonyms : mapping, path, gensim KeyedVectors or None
        From a word or a phrase to its replacements, as in ``{"big": ["large", "huge"]}``. With
        word vectors, the nearest words are used; those include opposites.
    synonym_rate
        The probability that a word that has synonyms is replaced.
    mentions : mapping, Gazetteer or None
        Names for each span type, beside the mentions in the data. In a text to classify, an
        entry of one of these dictionaries is swapped for another.
    swap_rate
        The probability that a mention is swapped for one of its type.
    drop_rate
        The probability that a token is left out.

    See Also
    --------
    SequenceSampler : Repeats samples without changing them.

    References
    ----------
    Dai and Adel (2020). An Analysis of Simple Data Augmentation for Named Entity Recognition.

    Examples
    --------
    >>> augmenter = Augmenter(mentions={"LOC": ["New York"]}, drop_rate=0, random_state=1)
    >>> X, y = augmenter.fit_resample([["in", "Oslo"]], [["O", "B-LOC"]])
    >>> X[1], y[1]
    (['in', 'New', 'York'], ['O', 'B-LOC', 'I-LOC'])
    >>> X, y = augmenter.fit_resample(["in Oslo"], [[(3, 7, "LOC")]])
    >>> X[1], y[1]
    ('in New York', [(3, 11, 'LOC')])
    """

    n_copies: NonNegativeInt | None = None
    synonyms: Any = None
    synonym_rate: Probability = 0.4
    mentions: Any = None
    swap_rate: Probability = 0.2
    drop_rate: Probability = 0.05
    label_names: LabelNames = None
    random_state: Any = None

    _shared = ("synonyms", "mentions")

    @gc_paused()
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """`X` and `y` with the copies after them, in the same kind of container."""
        check_parameters(self)
        check_consistent_length(X, y)
        dictionaries = getattr(self.mentions, "dictionaries", self.mentions)
        if dictionaries is not None and not isinstance(dictionaries, Mapping):
            raise TypeError(
                "mentions must map each type to names, as in {'LOC': ['Oslo']}."
            )
        if not (is_tagged := are_sequences(y)) and are_pairs(X):
            raise ValueError(
                "Augmenter takes one column of texts. In a pair, a changed word changes the label."
            )
        data: Any
        size = len(y)
        if has_span_lists(X, y):
            data = EditableSpans(X, y)
            size = max(size, data.words.n_tokens // _SENTENCE_LENGTH)
        elif is_tagged:
            data = EditableSentences(X, y, self.label_names)
        else:
            data = EditableTexts(X, y)
        sites = data.swaps(dictionaries or {}, self.swap_rate)
        if self.synonyms is not None:
            by_sample = synonym_sites(data.words, self.synonyms, self.synonym_rate)
            for s, found in enumerate(by_sample):
                sites[s] += [site for site in found if data.may_replace(s, site)]
        for s, found in enumerate(sites):
            found += [Site(t, t + 1, [[]], self.drop_rate) for t in data.droppable(s)]

        rng = np.random.default_rng(draw_seed(self.random_state))
        samples, labels = list(data.samples), list(data.labels)
        origins = list(range(len(sites)))
        default = int(np.clip(10_000 // max(size, 1), 1, 20))
        for _ in range(default if self.n_copies is None else self.n_copies):
            for s, found in enumerate(sites):
                edited = (edits := draw_edits(found, rng)) and data.apply(s, edits)
                if not (edited and len(edited[0]) and edited[0] != data.samples[s]):
                    if is_tagged:
                        continue
                    # Keep it, or a class of short texts, which change less often, would shrink.
                    edited = data.samples[s], data.labels[s]
                samples.append(edited[0])
                labels.append(edited[1])
                origins.append(s)
        self.sample_indices_ = rows = np.array(origins, int)
        if not is_tagged:
            samples = mark_copies(samples, data.samples, rows, are_texts=True)
            return in_container_of(X, samples), _safe_indexing(y, rows)
        labels = mark_copies(labels, list_rows(y, "y"), rows, are_texts=False)
        return in_container_of(X, samples), in_container_of(y, labels)
