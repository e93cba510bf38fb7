"""The bounds on stored numbers, which msgspec checks on loading."""

from typing import Annotated

from msgspec import Meta

#: No stored number is larger, so that sums of them cannot overflow float32.
LARGEST = 1e30

Count = Annotated[int, Meta(ge=0, le=2**62)]
Size = Annotated[int, Meta(ge=1, le=2**62)]
#: For what loops or tables grow with, and no array in the file bounds.
Small = Annotated[int, Meta(ge=1, le=4096)]
Number = Annotated[float, Meta(ge=0, le=LARGEST)]
Positive = Annotated[float, Meta(gt=0, le=LARGEST)]
#: A factor of scores.
Scale = Annotated[float, Meta(ge=1e-9, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]
