"""Declared ranges, and the docstrings that are built from them."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest

from skseq._utils import (
    Fraction,
    PositiveFloat,
    PositiveInt,
    Range,
    check_parameters,
    check_value,
    checked,
)
from skseq.classifiers import CNNClassifier
from skseq.compat import CRF
from skseq.taggers import BiLSTMCRFTagger, CRFTagger


@pytest.mark.parametrize(
    ("annotation", "valid", "invalid", "wrong_type"),
    [
        (PositiveInt, [1, np.int64(9)], [0, -1], [1.0, True, "1", None, np.ones(2)]),
        (PositiveFloat | None, [1e-9, 3, None], [0, np.inf, np.nan], ["1"]),
        (Fraction | Literal["auto"], [0, np.float32(0.5), "auto"], [1, -0.1], ["Auto"]),
        (Annotated[float, Range(0, 1, "right")], [1, 0.1], [0, 1.1], [None]),
        (Annotated[float, Range()], [-1e300], [-np.inf, np.nan], []),
        (
            bool | Literal["auto"],
            [True, np.False_, 1],
            ["no", 1.0, None, [], np.ones(2)],
            [],
        ),
    ],
)
def test_a_range_takes_its_values_and_no_others(annotation, valid, invalid, wrong_type):
    for value in valid:
        check_value(value, "size", annotation)
    for error, values in (ValueError, invalid), (TypeError, wrong_type):
        for value in values:
            with pytest.raises(error, match="^size must be .*; got"):
                check_value(value, "size", annotation)


def test_the_message_names_all_that_is_allowed():
    with pytest.raises(ValueError) as error:
        check_parameters(CNNClassifier(linear_weight=1))
    assert (
        str(error.value)
        == "linear_weight must be a number >= 0 and < 1, or 'auto'; got 1."
    )


def test_arguments_are_checked_by_position_and_by_name():
    @checked
    def repeat(text: str, n: PositiveInt = 1):
        return text * n

    assert repeat("a") + repeat("b", 2) == "abb"
    for call in lambda: repeat("a", 0), lambda: repeat("a", n=0):
        with pytest.raises(ValueError, match="n must be an integer >= 1"):
            call()


def test_a_subclass_keeps_the_ranges_that_it_does_not_restate():
    @dataclass(kw_only=True, repr=False, eq=False)
    class Subclass(CRFTagger):
        c2: float = 3

    check_parameters(Subclass())
    with pytest.raises(ValueError, match="c2 must be"):
        check_parameters(Subclass(c2=-1))


def test_a_subclass_may_fix_parameters_in_its_own_constructor(train):
    class Subclass(BiLSTMCRFTagger):
        def __init__(self, size=8, unused: bool = None, later: "Undefined" = 0):  # noqa: F821, RUF013
            super().__init__(hidden_size=size, max_epochs=1, random_state=0)
            self.size, self.unused, self.later = size, unused, later

    assert Subclass().fit(*train).model_.config.encoder.hidden_size == 8


def test_a_docstring_has_the_nearest_description_and_the_important_parameters_first():
    assert (
        "Parameters\n----------\nc1 : float >= 0 or None, default=None\n"
        in CRFTagger.__doc__
    )
    entry = "dropout : float >= 0 and < 1, default=0.5\n    The dropout rate before the head.\n"
    assert entry in CNNClassifier.__doc__
    assert CRF.__doc__.count("default=") == len(CRF().get_params())
    assert CNNClassifier.__doc__.count("\ndropout :") == 1
