"""The options of a new network that no parameter sets.

They are copied into its design, and read only from there, so a change here leaves saved models
as they are.
"""

from typing import Any

#: The share of a window that the next one reads too.
WINDOWS: dict[str, Any] = {"overlap": 0.25}
WORD_INPUTS: dict[str, Any] = {
    # The characters that a convolution over a word sees, and a recurrence at a time.
    "char_span": 5,
    "char_window": 64,
    # The root mean square of pretrained vectors.
    "vector_scale": 0.5,
}
#: The farthest distance with a bias of its own, and the positions that a convolution sees.
TRANSFORMER: dict[str, Any] = {"reach": 16, "n_taps": 7}
#: The width of the layer that scores positions for attention pooling.
POOLING: dict[str, Any] = {"pooling_size": 64}
