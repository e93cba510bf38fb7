"""Scores on parts of a test set."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._data import HashIndex, Sentences, check_strings
from .._features import hash_words
from .._meta import any_in_sample, sample_words, sentence_words
from .._utils import Array, Probability, checked, draw_seed
from ..spans._tags import LabelNames
from ._comparison import Comparison, FlatSpans, compare
from ._matching import exact_matches
from ._overlap import text_overlap

_RESAMPLES = 2000
#: The names of some slices, and a function that gives the index of each span's slice.
_Slicing = tuple[list[Any], Callable[[FlatSpans], Array]]
_Speller = Callable[[FlatSpans], list[str]]


class Slice(NamedTuple):
    """The score on one part of a test set."""

    #: What the test set is divided by, and this part's value of it.
    by: str
    value: Any
    score: float
    #: The ends of the interval.
    low: float
    high: float
    #: The number of true spans, tokens or texts.
    support: int


class Slices(list[Slice]):
    """A list of :class:`Slice` that prints as a table. ``pandas.DataFrame`` takes it as it is."""

    def __repr__(self) -> str:
        names = [f"{part.by}: {part.value}" for part in self]
        width = max(map(len, names), default=0)
        lines = [f"{'':<{width}}  score        interval  support"]
        lines += [
            f"{name:<{width}}  {s.score:.3f}  {s.low:.3f} to {s.high:.3f}  {s.support:>7}"
            for name, s in zip(names, self, strict=True)
        ]
        return "\n".join(lines)


@checked
def slice_scores(
    X: Any,
    y_true: Any,
    y_pred: Any,
    *,
    train: tuple[Any, Any] | None = None,
    groups: Any = None,
    confidence: Probability = 0.95,
    scheme: str | None = "auto",
    label_names: LabelNames = None,
    random_state: Any = 0,
) -> Slices:
    """The score on the whole test set, and on each slice of it.

    The score is span F1, or else accuracy. By "class" and by "frequency", a prediction counts
    in the slice of its own class, so there the score is F1.

    ===========  ========================================================================
    "length"     quarters of the samples, by their number of tokens
    "class"      the class, or the span type
    "frequency"  how often `train` has that class
    "seen"       whether `train` has the mention as one, or else the word; for a text,
                 whether it has a near-copy, or all of its words
    ===========  ========================================================================

    Parameters
    ----------
    X : list of texts or of sentences
    y_true, y_pred : labels, or lists of labels or of spans
    train : (X_train, y_train), default=None
        Needed for the slices by "frequency" and by "seen".
    groups : array, or dict or DataFrame of arrays, default=None
        Your own slices: a value for each sample.
    confidence : float, default=0.95
        Of the intervals. They are a Bayesian bootstrap over whole samples, with half a right
        and half a wrong one added, so that a small slice without errors does not look certain.
    scheme : str or None, default="auto"
        As for a tagger, whose ``scheme_`` you can pass: a scheme scores spans, and None tokens.
    label_names : mapping or list, default=None
        The tag that each integer or custom label stands for.
    random_state : int, RandomState or None, default=0
        Seeds the bootstrap.

    Returns
    -------
    Slices

    Examples
    --------
    >>> X, y = ["fine"] * 30 + ["dull"] * 10, ["good"] * 30 + ["bad"] * 10
    >>> parts = slice_scores(X, y, ["good"] * 40, groups=["web"] * 28 + ["app"] * 12)
    >>> [(part.value, round(part.score, 2), part.support) for part in parts[-2:]]
    [('app', 0.17, 12), ('web', 1.0, 28)]
    """
    both = compare(y_true, y_pred, label_names, scheme)
    words = _check_words(X, both, "X")
    slicings = {
        "all": _by_sample(both, np.full(len(words), "all")),
        "length": _by_length(both, np.diff(words.offsets)),
        "class": (both.classes, lambda spans: spans.class_ids),
    }
    if train is not None:
        X_train, y_train = train
        # The training labels are read as the test labels were, whatever their share of "O".
        training = compare(
            y_train, y_train, label_names, None if both.level == "tokens" else scheme,
            spans_only=both.level == "spans",
        )  # fmt: skip
        known = _check_words(X_train, training, "X_train")
        slicings["frequency"] = _by_frequency(both, training)
        if both.level == "texts":
            slicings["seen"] = _by_words(both, words, known)
        else:
            mentions = set(_speller(X_train, known, training)(training.true))
            slicings["seen"] = _by_mention(_speller(X, words, both), mentions)
    if not hasattr(groups, "keys") or getattr(groups, "ndim", 2) != 2:
        groups = {} if groups is None else {"group": groups}
    custom = [(str(by), _by_sample(both, values, by)) for by, values in groups.items()]

    rng = np.random.default_rng(draw_seed(random_state))
    right = exact_matches(both) >= 0
    return Slices(
        Slice(by, *row)
        for by, slicing in [*slicings.items(), *custom]
        for row in _measure(both, right, slicing, confidence, rng)
    )


def _check_words(X: Any, both: Comparison, name: str) -> Sentences:
    by_token = both.level in ("spans", "tokens")
    words = (sentence_words if by_token else sample_words)(X, name)
    if len(words) != len(both.offsets) - 1 or (
        by_token and (words.offsets != both.offsets).any()
    ):
        raise ValueError(
            f"{name} does not have the samples, or the tokens, that its labels have."
        )
    return words


def _by_sample(both: Comparison, values: Any, name: Any = "") -> _Slicing:
    values = np.asarray(values, object).tolist()
    if np.ndim(values) != 1 or len(values) != len(both.offsets) - 1:
        raise ValueError(
            f"groups needs one value for each sample, but {name!r} does not have it."
        )
    # NaN is not equal to itself, so values are compared as strings.
    spelled = list(map(str, values))
    _, firsts, codes = np.unique(spelled, return_index=True, return_inverse=True)
    return [values[i] for i in firsts], lambda spans: codes[both.samples(spans)]


def _by_length(both: Comparison, lengths: Array) -> _Slicing:
    quartiles = np.quantile(lengths, [0.25, 0.5, 0.75, 1], method="inverted_cdf")
    maxima = np.unique(quartiles)
    names = [
        f"{a + 1}-{b}" if a + 1 < b else str(b)
        for a, b in pairwise([min(lengths) - 1, *maxima])
    ]
    return names, lambda spans: np.searchsorted(maxima, lengths[both.samples(spans)])


def _by_frequency(both: Comparison, training: Comparison) -> _Slicing:
    counts = dict(
        zip(training.classes, np.bincount(training.true.class_ids), strict=True)
    )
    maxima = [0, 9, 29, 99, 299, 999, 9999]
    names = ["0", *(f"{a + 1}-{b}" for a, b in pairwise(maxima)), "10000+"]
    codes = np.searchsorted(maxima, [int(counts.get(name, 0)) for name in both.classes])
    return names, lambda spans: codes[spans.class_ids]


def _by_words(both: Comparison, words: Sentences, known: Sentences) -> _Slicing:
    is_new = HashIndex.of(hash_words(known)).find(hash_words(words)) < 0
    has_new = any_in_sample(is_new, words.offsets)
    codes = np.where(text_overlap(known, words).rows >= 0, 0, 1 + has_new)
    names = ["near-copy", "known words", "new words"]
    return names, lambda spans: codes[both.samples(spans)]


def _speller(X: Any, words: Sentences, both: Comparison) -> _Speller:
    """A function that gives the text of each span."""
    if both.level != "characters":
        tokens = words.tokens()
        return lambda spans: [
            " ".join(tokens[a:b]) for a, b in np.transpose(spans[:2]).tolist()
        ]
    sizes = np.diff(both.offsets).tolist()
    text = "".join(
        t[:size].ljust(size) for t, size in zip(check_strings(X), sizes, strict=True)
    )
    return lambda spans: [text[a:b] for a, b in np.transpose(spans[:2]).tolist()]


def _by_mention(spell: _Speller, known: set[str]) -> _Slicing:
    names = ["yes", "no"]
    return names, lambda spans: np.array([m not in known for m in spell(spans)], int)


def _measure(
    both: Comparison,
    right: Array,
    slicing: _Slicing,
    confidence: float,
    rng: np.random.Generator,
) -> Iterator[tuple[Any, ...]]:
    """Each slice's fields. F1 is twice the right predictions over the spans of both sides."""
    (names, slice_of), n_samples = slicing, len(both.offsets)
    sides = both.true, both.predicted
    parts = [slice_of(spans) for spans in sides]
    samples = np.concatenate([both.samples(spans) for spans in sides])
    # A cell is one sample's part of one slice.
    keys = np.concatenate(parts) * n_samples + samples
    cells, cell_ids = np.unique(keys, return_inverse=True)
    hits = 2 * np.bincount(cell_ids[len(parts[0]) :][right], minlength=len(cells))
    sizes = np.bincount(cell_ids)
    supports = np.bincount(parts[0], minlength=len(names)).tolist()
    bounds = np.searchsorted(cells, np.arange(len(names) + 1) * n_samples)
    quantiles = [(1 - confidence) / 2, (1 + confidence) / 2]
    for name, support, (a, b) in zip(names, supports, pairwise(bounds), strict=True):
        if a < b:
            # Cells with the same hits (real part) and size (imaginary part) share one draw.
            pairs, counts = np.unique(hits[a:b] + 1j * sizes[a:b], return_counts=True)
            weights = rng.gamma([*counts, 0.5, 0.5], size=(_RESAMPLES, len(counts) + 2))
            sums = weights @ np.append(pairs, [2j, 2 + 2j])
            low, high = np.quantile(sums.real / sums.imag, quantiles)
            score = float(hits[a:b].sum() / sizes[a:b].sum())
            yield name, score, min(float(low), score), max(float(high), score), support
