"""The transforms of a biomarker's values."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats


class Transform(NamedTuple):
    function: Callable[[Floats], Floats]
    takes: Callable[[Floats], Bools]
    fault: str  # of the values that it does not take
    phrase: str  # as a methods paragraph says it


TRANSFORMS = {
    "log": Transform(
        np.log, lambda x: x > 0, "has no logarithm: it is zero or less", "log-transformed"
    ),
    "log1p": Transform(
        np.log1p, lambda x: x > -1, "has no log1p: it is -1 or less", "transformed to log(1 + x)"
    ),
    "sqrt": Transform(
        np.sqrt, lambda x: x >= 0, "has no square root: it is negative", "square-root-transformed"
    ),
}


def transformed(values: Floats, names: list[str], transforms: Mapping[str, str]) -> Floats:
    """A copy of `values`, which has a column for each of the names."""
    values = values.copy()
    for channel, name in enumerate(names):
        if name in transforms:
            values[:, channel] = TRANSFORMS[transforms[name]].function(values[:, channel])
    return values
