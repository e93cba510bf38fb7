"""Choosing the samples to hold out."""

import numpy as np
from scipy import sparse

from skseq._data import Lineage, choose_holdout
from skseq._data._holdout import _near_copies
from skseq._utils import offsets_of


def test_the_holdout_keeps_families_together_and_labels_in_training():
    rng = np.random.default_rng(0)
    originals = rng.integers(3000, size=(200, 12))
    family = rng.permutation(np.repeat(np.arange(200), rng.integers(1, 5, 200)))
    words = originals[family]
    words[::2, 5] = rng.integers(3000, size=len(words[::2]))  # as a synonym would
    labels = np.zeros_like(words)
    labels[:, 0] = np.where(family < 100, family + 1, 0)
    offsets = offsets_of([12] * len(words))
    lineage = Lineage.of(words)
    held, rest = choose_holdout(
        words.ravel(), offsets, labels.ravel(), offsets, lineage
    )
    assert sorted([*held, *rest]) == list(range(len(words)))
    assert 0.08 * len(words) < len(held) <= 0.1 * len(words)
    assert not set(family[held]) & set(np.delete(family, held))
    assert set(np.delete(labels, held, axis=0).flat) == set(labels.flat)
    few = offsets[:51]
    assert not len(
        choose_holdout(
            words[:50].ravel(), few, labels[:50].ravel(), few, Lineage.of(words[:50])
        )[0]
    )


def test_near_copies_are_all_that_share_enough():
    present = np.random.default_rng(0).random((300, 14)) < np.linspace(0.05, 0.8, 14)
    shared, sizes = present @ present.T.astype(int), present.sum(axis=1)
    expected = np.argwhere(
        (shared >= 0.6 * (sizes + sizes[:, None] - shared)) & (shared > 0)
    )
    found = _near_copies(sparse.csr_array(present.astype(np.int32)), np.arange(300))
    assert sorted(found.T.tolist()) == expected.tolist()
