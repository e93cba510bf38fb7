"""A model's states, and how they stand for the caller's labels."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._chain import Chain, Masks, Targets, as_mask
from .._data import MAX_LABELS, Labels
from .._utils import Array, Record
from ..spans._tags import (
    OUTSIDE,
    ParsedTags,
    io_names,
    join_tag,
    name_labels,
    prefix_for,
    split_tag,
)


@dataclass(eq=False, repr=False)
class StateSpace(Record):
    """The states of a chain.

    Without a scheme, each label is a state. With one, a state is a label together with
    whether its token is the first of a span and whether it is the last, as in BIOES.
    Legal label sequences and legal paths then match one to one, so the probability of a
    path is that of its labels, and a span is a fixed run of states, but for their `twins`.

    Attributes
    ----------
    scheme : str or None
    label_names : dict
        The tag of each label that is not its own tag.
    classes : list
        The caller's labels, sorted.
    state_class : int array
        Each state's index in `classes`.
    first, last : bool arrays
        Both are true outside spans.
    """

    scheme: str | None
    label_names: dict[Any, str]
    classes: list[Any]
    state_class: Array
    first: Array
    last: Array

    @classmethod
    def build(
        cls, labels: list[Any], scheme: str | None, label_names: dict[Any, str]
    ) -> Self:
        """The states of these labels. The earlier of two states wins a tie."""
        classes = sorted(labels)
        index = {label_names.get(label, label): i for i, label in enumerate(classes)}
        states = [(label_names.get(label, label), True, True) for label in labels]
        if scheme is not None:
            types = sorted({_span_type(tag) for tag in index if tag != OUTSIDE})
            states = [(OUTSIDE, True, True)]
            flags = list(product([False, True], repeat=4))
            for span_type, (first, last, *touching) in product(types, flags):
                prefix = prefix_for(scheme, first, last, *touching)
                states.append((join_tag(prefix, span_type), first, last))
            # B, then S and O, E, I: the states that open a span are adjacent, as are those that
            # close one, so that whole vectors of transitions are forbidden and can be skipped.
            states.sort(key=lambda state: (not state[1], state[1] == state[2]))
        distinct = dict.fromkeys(states)
        rows = [(index[tag], *ends) for tag, *ends in distinct if tag in index]
        state_class, firsts, lasts = np.array(rows).T.copy()
        return cls(scheme, label_names, classes, state_class, firsts > 0, lasts > 0)

    def _is_consistent(self) -> bool:
        if not 0 < len(set(self.tags)) == len(self.classes) <= MAX_LABELS:
            return False
        expected = self.build(self.classes, self.scheme, self.label_names)
        own, wanted = (
            sorted(zip(s.state_class, s.first, s.last, strict=True))
            for s in (self, expected)
        )
        return (
            self.classes == expected.classes
            and own == wanted
            and len(set(self.state_class.tolist())) == len(self.classes)
            and bool((self.first & self.last).any())
        )

    def __len__(self) -> int:
        return len(self.state_class)

    @cached_property
    def tags(self) -> list[Any]:
        """The tag of each class."""
        return [self.label_names.get(label, label) for label in self.classes]

    @cached_property
    def labels(self) -> Array:
        """The label of each state, as an object array."""
        return np.array(self.classes, dtype=object)[self.state_class]

    @cached_property
    def types(self) -> list[Any]:
        """Each state's span type or "O"; without a scheme, its label."""
        if self.scheme is None:
            return self.labels.tolist()
        return [_span_type(self.tags[c]) for c in self.state_class]

    @cached_property
    def inside(self) -> Array:
        """Whether each state is part of a span."""
        return np.array([self.tags[c] != OUTSIDE for c in self.state_class])

    @cached_property
    def twins(self) -> Array:
        """For each state, the other with its type and place in a span, or else itself.

        IOB1 and IOE1 have such pairs, since one end's tag depends on the span beside it.
        """
        keys = list(zip(self.types, self.inside, self.first, self.last, strict=True))
        twins = np.arange(len(self), dtype=np.int32)
        seen: dict[Any, int] = {}
        for s, key in enumerate(keys):
            other = seen.setdefault(key, s)
            twins[s], twins[other] = other, s
        return twins

    @cached_property
    def names(self) -> list[Any]:
        """A distinct name for each state: its label, and its position if the label has several."""
        shared = np.bincount(self.state_class)[self.state_class] > 1
        words = np.array(["inner", "last", "first", "only"])
        positions = words[2 * self.first + self.last]
        return [
            f"{label} ({position})" if several else label
            for label, position, several in zip(
                self.labels, positions, shared, strict=True
            )
        ]

    @cached_property
    def rules(self) -> Chain:
        """A chain that scores legal transitions zero and forbids the rest."""
        n = len(self)
        if self.scheme is None:
            return Chain(
                np.broadcast_to(np.float32(0), (n, n)), np.zeros(n), np.zeros(n)
            )

        # Whether each state has the right tag, by whether its span is preceded and followed.
        spelled = np.zeros((2, 2, n), bool)
        for s, preceded, followed in product(range(n), (0, 1), (0, 1)):
            place = self.first[s], self.last[s], bool(preceded), bool(followed)
            prefix = prefix_for(self.scheme, *place) if self.inside[s] else OUTSIDE
            spelled[preceded, followed, s] = self.tags[self.state_class[s]][0] == prefix
        opens, opens_touching = self.first & spelled.any(axis=1)
        closes, closes_touching = self.last & spelled.any(axis=0)

        # Only states of the same type can continue a span, or touch one in a special way.
        zero, forbidden = np.float32(0), np.float32(-np.inf)
        start, end = (np.where(ok, zero, forbidden) for ok in (opens, closes))
        scores = end[:, None] + start
        ids = np.unique(np.array(self.types, dtype=object), return_inverse=True)[1]
        members = sparse.csr_array((self.inside, (np.arange(n), ids)))
        i, j = (members @ members.T).nonzero()
        touching = closes_touching[i] & opens_touching[j] & (self.scheme != "IO")
        legal = np.where(self.last[i], touching, ~self.first[j])
        scores[i, j] = np.where(legal, zero, forbidden)
        return Chain(scores, start, end)

    @cached_property
    def masks(self) -> Masks:
        """The masks that `rows` refers to: each state, each class, and last all states."""
        return Masks(self.state_class, len(self.classes))

    def rows(self, tags: Labels) -> Array:
        """The row of `masks` for each token, given legal tags."""
        index = {tag: c for c, tag in enumerate(self.tags)}
        classes = tags.recode([index[tag] for tag in tags.values], len(self.classes))
        # For each class, and for no label: the row at each position in a span, or if unknown.
        class_rows = len(self) + np.arange(len(self.classes) + 1)
        table = np.repeat(class_rows[:, None], 5, axis=1)
        table[self.state_class, 2 * self.first + self.last] = np.arange(len(self))
        alone = np.bincount(self.state_class)[self.state_class] == 1
        table[self.state_class[alone]] = np.flatnonzero(alone)[:, None]
        if self.scheme is None:
            return table[classes, 4].astype(np.int32)
        reading = ParsedTags(tags)
        positions = np.where(reading.certain, 2 * reading.first + reading.last, 4)
        return table[classes, positions].astype(np.int32)

    def constraint_masks(self, constraints: Labels) -> Array:
        """A mask for each distinct constraint, and last one for none."""
        index = {tag: c for c, tag in enumerate(self.tags)}
        allowed = np.ones((len(constraints.values) + 1, len(self)), bool)
        for code, value in enumerate(constraints.values):
            classes = []
            for label in value if isinstance(value, frozenset) else [value]:
                classes.append(index.get(self.label_names.get(label, label), -1))
                if classes[-1] < 0:
                    raise ValueError(
                        f"{constraints.locate_value(code)} asks for {label!r}, which the model "
                        "never saw. Use labels from classes_."
                    )
            allowed[code] = np.isin(self.state_class, classes)
        return as_mask(allowed)

    def name(self, labels: Labels) -> Labels:
        """The tags of the caller's labels."""
        names = self.label_names
        if names and names == io_names(names):  # also name types unseen in training
            names = io_names(labels.values)
        return name_labels(labels, names)

    def read(self, path: Array, offsets: Array) -> Labels:
        """The tags along a path."""
        return Labels(self.tags, self.state_class[path], offsets)

    def labels_of(self, targets: Targets) -> Labels:
        """The caller's labels that some targets stand for."""
        classes = np.concatenate([self.state_class, range(len(self.classes)), [-1]])
        return Labels(self.classes, classes[targets.rows], targets.offsets)

    def sum_by_class(self, values: Array) -> Array:
        """Add up the columns of each class's states, in float64."""
        order = np.argsort(self.state_class, kind="stable")
        bounds = np.searchsorted(self.state_class[order], range(len(self.classes)))
        return np.add.reduceat(values[:, order], bounds, axis=1, dtype=np.float64)

    def positions_in(self, other: "StateSpace") -> Array:
        """The index of each of these states in a space that has them all."""

        def keys(space: StateSpace) -> list[tuple[Any, ...]]:
            return list(zip(space.labels, space.first, space.last, strict=True))

        index = {key: i for i, key in enumerate(keys(other))}
        return np.array([index[key] for key in keys(self)])

    def mixtures_in(self, other: "StateSpace") -> Array:
        """The mixture of these states that initialises each of a larger space.

        A new state is the mean of "O" and the states at its position in a span, or of all labels.
        So it knows what a span looks like, but never scores above the best of them.
        The result has shape (len(self), len(other)).
        """
        same_first = self.first[:, None] == other.first
        alike = same_first & (self.last[:, None] == other.last) | ~self.inside[:, None]
        alike[:, ~alike.any(axis=0)] = True
        alike[:, self.positions_in(other)] = np.eye(len(self), dtype=bool)
        return np.divide(alike, alike.sum(axis=0), dtype=np.float32)


def _span_type(tag: str) -> str:
    prefix, span_type = split_tag(tag) or ("", "")
    return OUTSIDE if prefix == OUTSIDE else span_type
