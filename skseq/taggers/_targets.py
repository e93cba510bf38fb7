"""From training labels to states, and to the targets of a loss."""

import reprlib
import warnings
from typing import Any

import numpy as np

from .._chain import Targets, viterbi
from .._data import MAX_LABELS, Labels
from .._utils import Array, offsets_of, ranges, split_by_size
from ..spans._tags import (
    OUTSIDE,
    LabelNames,
    ParsedTags,
    check_unambiguous,
    join_tag,
    name_labels,
    prefix_for,
    resolve_scheme,
    span_names,
    split_tag,
)
from ._states import StateSpace


def learn_states(
    labels: Labels, scheme: Any, label_names: LabelNames, previous: StateSpace | None
) -> tuple[StateSpace, Labels]:
    """The states that the labels need, after those of `previous`; and their legal tags."""
    if not labels.values:
        raise ValueError("y has no labelled token. Label at least one sentence.")
    _check_count(labels.values)
    if previous is not None and scheme == "auto":
        scheme = previous.scheme
    names = span_names(labels, label_names, scheme)
    if previous is not None and label_names is None:
        names = previous.label_names | names
    tags = name_labels(labels, names)
    if is_guessed := scheme == "auto":
        check_unambiguous(tags)
    scheme = resolve_scheme(tags, scheme)
    if is_guessed and scheme is not None:
        _require_outside(tags, scheme)
    needed = list(tags.values)
    if scheme is not None:
        tags = _repair(tags, scheme)
        needed = [*needed, *tags.values, *_fillers(needed + tags.values, scheme)]

    # Where several labels share a tag, the most frequent one is given back.
    label_of = {
        tag: label for label, tag in names.items() if not isinstance(label, str)
    }
    for code in np.argsort(labels.counts(), kind="stable"):
        label = labels.values[code]
        label_of[names.get(label, label)] = label
    if isinstance(labels.values[0], str):
        named = {tag: label for label, tag in names.items()}
        label_of = {tag: tag for tag in needed} | named | label_of
    if previous is not None:
        _check_warm_start(previous, labels, scheme, names)
        label_of |= dict(zip(previous.tags, previous.classes, strict=True))
        needed = previous.tags + needed
    for tag in set(needed) - set(label_of):
        raise ValueError(
            f"Legal {scheme} sequences need {tag!r}; add it to label_names."
        )
    classes = [label_of[tag] for tag in dict.fromkeys(needed)]
    _check_count(classes)
    return StateSpace.build(classes, scheme, names), tags


def _require_outside(tags: Labels, scheme: str) -> None:
    """Refuse spans with None between them: nothing would teach where there is no span."""
    is_typed = any(
        span_type for _, span_type in filter(None, map(split_tag, tags.values))
    )
    if OUTSIDE in tags.values or not is_typed:
        return
    known = np.diff(offsets_of(tags.codes >= 0)[tags.offsets])
    is_partial = (known < np.diff(tags.offsets))[known > 0]
    if 2 * is_partial.sum() > len(is_partial):
        raise ValueError(
            f"y has spans and unlabelled tokens, as {tags.locate_value(-1)}, but no 'O', so every "
            "token would be marked. Write 'O' for the tokens outside spans: None means unknown. "
            f"If every token is in a span, pass scheme={scheme!r}."
        )


def _check_count(labels: list[Any]) -> None:
    if len(labels) > MAX_LABELS:
        raise ValueError(
            f"y has {len(labels):,} distinct labels, such as {reprlib.repr(labels)}; the limit "
            f"is {MAX_LABELS:,}. Check that it holds the label column and not the words."
        )


def _check_warm_start(
    previous: StateSpace, labels: Labels, scheme: str | None, names: dict[Any, str]
) -> None:
    old, new = previous.classes[0], labels.values[0]
    same_type = isinstance(old, str) == isinstance(new, str)
    same_tags = previous.tags == [names.get(label, label) for label in previous.classes]
    if not (same_type and same_tags and scheme == previous.scheme):
        raise ValueError(
            "warm_start needs the fitted model's scheme, label_names and type of label. "
            "Set warm_start=False to start afresh."
        )


def _repair(tags: Labels, scheme: str) -> Labels:
    """Rewrite illegal sequences as conlleval reads them, with one warning."""
    reading = ParsedTags(tags)
    illegal = np.flatnonzero(reading.illegal(scheme))
    if not len(illegal):
        return tags
    repaired = reading.rewrite(scheme)
    listed = ", ".join(
        f"{tags.locate(t)} ({tags.values[tags.codes[t]]} read as "
        f"{repaired.values[repaired.codes[t]]})"
        for t in illegal[:3]
    )
    warnings.warn(
        f"{len(illegal)} tag(s) are illegal in {scheme} and were read as conlleval reads them: "
        f"{listed}{', ...' if len(illegal) > 3 else ''}.",
        stacklevel=4,
    )
    return repaired


def _fillers(tags: list[str], scheme: str) -> list[str]:
    """A one-token tag, if without it some sentence lengths would have no legal path."""
    single = prefix_for(scheme, True, True, False, False)
    parts = sorted(filter(None, map(split_tag, tags)))
    if any(prefix in (OUTSIDE, single) for prefix, _ in parts):
        return []
    return [join_tag(single, parts[0][1])]


def make_targets(states: StateSpace, tags: Labels, weights: Array) -> Targets:
    """The targets of the loss. Partial labels must leave a legal path."""
    targets = Targets(tags.offsets, states.rows(tags), states.masks, weights)
    if not targets.token_weights[tags.codes >= 0].any():
        raise ValueError("Every labelled sentence has a sample_weight of zero.")
    if not targets.are_complete(len(states)):
        for first, stop in split_by_size(targets.offsets, 2**21 // states.rules.width):
            part = targets.part(first, stop)
            path = viterbi(states.rules, part.masks[part.rows], part.offsets)
            for t in np.flatnonzero(path < 0):
                raise ValueError(
                    f"No legal {states.scheme} sequence of the labels in y fills the gaps in "
                    f"the sentence that starts at {tags.locate(tags.offsets[first] + t)}. "
                    "Label its spans whole."
                )
    return targets


def legal_cuts(targets: Targets, states: StateSpace) -> Array:
    """The tokens before which the labels show that no span crosses."""
    # A row allows that only if each of its states does.
    shares, forbidden = (
        targets.shares(len(states)),
        np.isinf(states.rules.edges[:, : len(states)]),
    )
    blocked = shares @ forbidden.T > 0
    blocked[-1] = forbidden.any(axis=1)
    may_start, may_end = ~blocked[targets.rows].T
    return np.flatnonzero(may_end[:-1] & may_start[1:]) + 1


def cut_at(targets: Targets, cuts: Array) -> Targets:
    """With a new sentence from each of these tokens on."""
    offsets = np.union1d(targets.offsets, cuts)
    weights = targets.token_weights[offsets[:-1]]
    return Targets(offsets, targets.rows, targets.masks, weights)


def cut_long_sentences(targets: Targets, states: StateSpace, length: int) -> Targets:
    """Cut sentences into chunks of about `length`, so that no batch is a whole document."""
    cuts = legal_cuts(targets, states)
    counts = np.maximum(np.diff(targets.offsets) // length - 1, 0)
    multiples = ranges(np.ones_like(counts), counts)
    wanted = np.repeat(targets.offsets[:-1], counts) + length * multiples
    found = np.searchsorted(cuts, wanted)
    return cut_at(targets, cuts[found[found < len(cuts)]])
