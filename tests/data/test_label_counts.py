"""The counts of labels that a warm start keeps."""

import numpy as np

from skseq._data import add_counts, stands_in_for


def test_a_random_half_stands_in_for_the_data_and_a_tenth_does_not():
    rng = np.random.default_rng(0)
    earlier = {"O": 5000.0, "PER": 300.0, "rare": 3.0}
    for _ in range(100):
        half, tenth = (
            {label: float(rng.binomial(n, share)) for label, n in earlier.items()}
            for share in (0.5, 0.1)
        )
        assert stands_in_for(half, earlier)
        assert not stands_in_for(tenth, earlier)
        assert add_counts(half, earlier) == earlier
        assert add_counts(tenth, earlier)["O"] == 5000 + tenth["O"]
    assert not stands_in_for(earlier | {"PER": 0.0}, earlier)
    assert not stands_in_for(earlier, None)
