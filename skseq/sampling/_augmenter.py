"""New samples, made by changing old ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, check_consistent_length

from .._data import list_rows, mark_copies
from .._meta import are_pairs, are_sequences, like
from .._utils import check_number, draw_seed, without_collections
from ..base import SharesParameters
from ..spans._tags import LabelNames
from ._base import Sampler
from ._editable import EditableSentences, EditableTexts
from ._edits import Site, draw, synonym_sites


@dataclass(kw_only=True, repr=False, eq=False)
class Augmenter(SharesParameters, Sampler):
    """Add changed copies: with synonyms, with other mentions, and with words left out.

    The originals come first. Every text gets all its copies, so the classes keep their shares;
    a sentence's copy is left out if it has not changed. A sentence's labels stay aligned and
    legal: a span is never cut, dropped or joined to its neighbour. One with unlabelled tokens
    gets synonyms alone. A new token has the other keys of the one that it replaces, so put this
    step before any that add columns.

    Each text, or list of labels, that comes out remembers its original. So a neural model that
    holds samples out takes only originals, and keeps their copies out of training meanwhile.
    For that, the column of a table comes back with pandas' dtype "category" or polars' ``Object``.

    Parameters
    ----------
    n_copies : int, default=None
        Of each sample. By default enough for about 10,000 copies in all, from 1 to 20.
    synonyms : mapping, path or gensim KeyedVectors, default=None
        From a word or a phrase to its replacements, as in ``{"big": ["large", "huge"]}``. Or
        word vectors, whose nearest words serve; those include opposites.
    synonym_rate : float, default=0.4
        The chance that a word that has synonyms is replaced.
    mentions : mapping or Gazetteer, default=None
        Names for each span type, beside the mentions in the data. In a text to classify, an
        entry of one of these dictionaries is swapped for another.
    swap_rate : float, default=0.2
        The chance that a mention is swapped for one of its type.
    drop_rate : float, default=0.05
        The chance that a token is left out.
    label_names : mapping or list, default=None
        The tag that each integer or home-made label stands for.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_ : ndarray
        The original of each row.

    Examples
    --------
    >>> augmenter = Augmenter(mentions={"LOC": ["New York"]}, drop_rate=0, random_state=1)
    >>> X, y = augmenter.fit_resample([["in", "Oslo"]], [["O", "B-LOC"]])
    >>> X[1], y[1]
    (['in', 'New', 'York'], ['O', 'B-LOC', 'I-LOC'])
    """

    n_copies: int | None = None
    synonyms: Any = None
    synonym_rate: float = 0.4
    mentions: Any = None
    swap_rate: float = 0.2
    drop_rate: float = 0.05
    label_names: LabelNames = None
    random_state: Any = None

    _shared = ("synonyms", "mentions")

    @without_collections()
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """`X` and `y` with the copies after them, in the same kind of container."""
        if self.n_copies is not None:
            check_number(self.n_copies, "n_copies", 0, integer=True)
        for name in "synonym_rate", "swap_rate", "drop_rate":
            check_number(getattr(self, name), name, 0, most=1)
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
        data: Any = (
            EditableSentences(X, y, self.label_names)
            if is_tagged
            else EditableTexts(X, y)
        )
        sites = data.swaps(dictionaries or {}, self.swap_rate)
        if self.synonyms is not None:
            for s, found in enumerate(
                synonym_sites(data.words, self.synonyms, self.synonym_rate)
            ):
                sites[s] += [site for site in found if data.may_replace(s, site)]
        for s, own in enumerate(sites):
            own += [Site(t, t + 1, [[]], self.drop_rate) for t in data.droppable(s)]

        rng = np.random.default_rng(draw_seed(self.random_state))
        samples = list(data.samples)
        labels = list(data.labels)
        origins = list(range(len(sites)))
        enough = int(np.clip(10_000 // max(len(sites), 1), 1, 20))
        for _ in range(enough if self.n_copies is None else self.n_copies):
            for s, own in enumerate(sites):
                made = (edits := draw(own, rng)) and data.apply(s, edits)
                if not (made and len(made[0]) and made[0] != data.samples[s]):
                    if is_tagged:
                        continue
                    # Or a class of short texts, which change less often, would lose its share.
                    made = data.samples[s], data.labels[s]
                samples.append(made[0])
                labels.append(made[1])
                origins.append(s)
        self.sample_indices_ = rows = np.array(origins, int)
        if not is_tagged:
            samples = mark_copies(samples, data.samples, rows, are_texts=True)
            return like(X, samples), _safe_indexing(y, rows)
        labels = mark_copies(labels, list_rows(y, "y"), rows, are_texts=False)
        return like(X, samples), like(y, labels)
