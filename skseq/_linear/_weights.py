"""The weights of a trained model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._chain import Chain
from .._features import SparseRows, WindowVectors
from .._utils import Array, Record, are_indices, are_offsets, offsets_of
from ._layout import Layout


@dataclass(eq=False, repr=False)
class Weights(Record):
    """A sparse matrix of attributes by states, and the dense matrix of transitions.

    Attribute a has ``values[f]`` for ``states[f]``, for f in ``starts[a]:starts[a + 1]``.
    """

    starts: Array
    states: Array
    values: Array
    transitions: Array
    #: The weights of `WindowVectors`, if the model has word vectors.
    dense: Array | None = None

    def _is_consistent(self) -> bool:
        n_states = len(self.transitions)
        return (
            are_offsets(self.starts, len(self.states), min_length=1)
            and are_indices(self.states, n_states)
            and len(self.values) == len(self.states)
            and self.transitions.shape == (n_states, n_states)
            and (self.dense is None or self.dense.shape[1] == n_states)
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def from_features(
        cls, attributes: Array, states: Array, values: Array, transitions: Array
    ) -> tuple["Weights", Array]:
        """From features in order of attribute, leaving out those that are zero.

        Also returns the attributes that remain, which get new, consecutive ids.
        """
        used = values != 0
        counts = np.bincount(attributes[used])
        weights = cls(
            offsets_of(counts[counts > 0]),
            states[used].astype(np.uint16),
            values[used].astype(np.float32),
            np.ascontiguousarray(transitions, np.float32),
        )
        return weights, np.flatnonzero(counts)

    @property
    def attributes(self) -> Array:
        """The attribute of each feature."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def in_states(self, mixtures: Array, rules: Chain) -> "Weights":
        """The weights of other states, each a mixture of these: (n_states, n_others)."""
        shape = len(self), len(mixtures)
        matrix = sparse.csr_array((self.values, self.states, self.starts), shape)
        mixed = (matrix @ sparse.csr_array(mixtures)).sorted_indices()
        return Weights(
            mixed.indptr.astype(np.int64),
            mixed.indices.astype(np.uint16),
            mixed.data,
            rules.mix(self.transitions, mixtures),
            None if self.dense is None else self.dense @ mixtures,
        )

    @cached_property
    def _laid_out(self) -> tuple[Layout, Array]:
        layout = Layout(self.starts, self.states, len(self.transitions))
        return layout, layout.buffer(self.values)

    def emissions(self, rows: SparseRows, window: WindowVectors | None = None) -> Array:
        """Each token's weights, summed and padded for the chain."""
        layout, buffer = self._laid_out
        emissions = layout.score(layout.arrange(rows), buffer)
        if window:
            window.add(self.dense, emissions)
        return emissions
