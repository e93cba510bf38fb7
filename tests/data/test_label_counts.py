"""The counts of labels that a warm start keeps."""

import numpy as np

from skseq._data import is_representative, update_counts


def test_a_random_half_stands_in_for_the_data_and_a_tenth_does_not():
    rng = np.random.default_rng(0)
    earlier = {"O": 5000.0, "PER": 300.0, "rare": 3.0}
    for _ in range(100):
        half, tenth = (
            {label: float(rng.binomial(n, share)) for label, n in earlier.items()}
            for share in (0.5, 0.1)
        )
        assert is_representative(half, earlier)
        assert not is_representative(tenth, earlier)
        assert update_counts(half, half, earlier)[0] == earlier
        assert update_counts(tenth, tenth, earlier)[0]["O"] == 5000 + tenth["O"]
    assert not is_representative(earlier | {"PER": 0.0}, earlier)
    assert not is_representative(earlier, None)
