"""The terms of a linear tagger's score for a path."""

from typing import Any

import numpy as np

from .._data import Strings, ragged, split_ragged
from .._features import SparseRows
from .._linear import Weights
from .._utils import Array, take_runs

#: For some terms: their tokens, their names and their values.
Terms = tuple[Array, Array, Array]


def attribute_terms(
    rows: SparseRows, weights: Weights, names: Strings, path: Array
) -> Terms:
    """Each attribute's value times its weight for the state on the path."""
    known = np.flatnonzero(rows.ids >= 0)
    features, offsets = take_runs(weights.starts, rows.ids[known])
    cells = np.repeat(known, np.diff(offsets))
    tokens = np.searchsorted(rows.starts, cells, side="right") - 1
    on_path = weights.states[features] == path[tokens]
    cells, values = cells[on_path], weights.values[features[on_path]]
    if len(rows.values):
        values = values * rows.values[cells]
    used, name_ids = np.unique(rows.ids[cells], return_inverse=True)
    return tokens[on_path], ragged(names.take(used).unpack())[name_ids], values


def transition_terms(
    transitions: Array, states: list[Any], path: Array, offsets: Array
) -> Terms:
    """Each token's score for following the one before it."""
    tokens = np.setdiff1d(np.arange(len(path)), offsets)
    names = ragged(f"(after {state})" for state in states)[path[tokens - 1]]
    return tokens, names, transitions[path[tokens - 1], path[tokens]]


def by_sentence(
    parts: list[Terms], states: list[Any], path: Array, offsets: Array
) -> list[list[tuple[int, Any, str, float]]]:
    """The terms that are not zero, in order of token and then of magnitude."""
    tokens, names, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((-np.abs(values), tokens))
    order = order[values[order] != 0]
    tokens = tokens[order]
    bounds = np.searchsorted(tokens, offsets)
    positions = tokens - np.repeat(offsets[:-1], np.diff(bounds))
    fields = positions, ragged(states)[path[tokens]], names[order], values[order]
    terms = zip(*(field.tolist() for field in fields), strict=True)
    return split_ragged(list(terms), bounds)
