"""The terms of a linear tagger's score for a path."""

from typing import Any

import numpy as np

from .._compute import Array, take_runs
from .._data import ragged, split_ragged
from .._linear import Rows, Weights

#: For some terms: their tokens, their names and their values.
Terms = tuple[Array, list[str], Array]


def attribute_terms(rows: Rows, weights: Weights, names: Any, path: Array) -> Terms:
    """Each attribute's value times its weight for the state on the path."""
    known = np.flatnonzero(rows.ids >= 0)
    features, offsets = take_runs(weights.starts, rows.ids[known])
    cells = np.repeat(known, np.diff(offsets))
    tokens = np.searchsorted(rows.starts, cells, side="right") - 1
    on_path = weights.states[features] == path[tokens]
    cells, values = cells[on_path], weights.values[features[on_path]]
    if len(rows.values):
        values = values * rows.values[cells]
    return tokens[on_path], names.take(rows.ids[cells]).unpack(), values


def transition_terms(
    transitions: Array, states: list[Any], path: Array, offsets: Array
) -> Terms:
    """Each token's score for following the one before it."""
    tokens = np.setdiff1d(np.arange(len(path)), offsets)
    names = [f"(after {states[state]})" for state in path[tokens - 1]]
    return tokens, names, transitions[path[tokens - 1], path[tokens]]


def by_sentence(
    parts: list[Terms], states: list[Any], path: Array, offsets: Array
) -> list[list[tuple[int, Any, str, float]]]:
    """The terms that are not zero, in order of token and then of size."""
    tokens, names, values = (
        np.concatenate([np.array(p[i], t) for p in parts])
        for i, t in enumerate([int, object, float])
    )
    order = np.lexsort((-np.abs(values), tokens))
    order = order[values[order] != 0]
    tokens = tokens[order]
    bounds = np.searchsorted(tokens, offsets)
    fields = (
        tokens - np.repeat(offsets[:-1], np.diff(bounds)),
        ragged(states)[path[tokens]],
        names[order],
        values[order],
    )
    return split_ragged(
        list(zip(*(field.tolist() for field in fields), strict=True)), bounds
    )
