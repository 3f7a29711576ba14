"""The transforms of a biomarker's values."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats


class Transform(NamedTuple):
    function: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    # The mean in original units, of what is normal with this mean and variance once transformed.
    mean_of: Callable[[Floats, Floats], Floats]
    takes: Callable[[Floats], Bools]
    fault: str  # of the values that it does not take
    phrase: str  # as a methods paragraph says it


TRANSFORMS = {
    "log": Transform(
        function=np.log,
        inverse=np.exp,
        mean_of=lambda mean, variance: np.exp(mean + variance / 2),
        takes=lambda x: x > 0,
        fault="has no logarithm: it is zero or less",
        phrase="log-transformed",
    ),
    "log1p": Transform(
        function=np.log1p,
        inverse=np.expm1,
        mean_of=lambda mean, variance: np.expm1(mean + variance / 2),
        takes=lambda x: x > -1,
        fault="has no log1p: it is -1 or less",
        phrase="transformed to log(1 + x)",
    ),
    "sqrt": Transform(
        function=np.sqrt,
        inverse=lambda x: np.maximum(x, 0) ** 2,
        mean_of=lambda mean, variance: np.maximum(mean, 0) ** 2 + variance,
        takes=lambda x: x >= 0,
        fault="has no square root: it is negative",
        phrase="square-root-transformed",
    ),
}
UNCHANGED = Transform(np.asarray, np.asarray, lambda mean, _: mean, np.isfinite, "", "")


def transform_named(name: str | None) -> Transform:
    return UNCHANGED if name is None else TRANSFORMS[name]


def transformed(values: Floats, names: list[str], transforms: Mapping[str, str]) -> Floats:
    """A copy of `values`, which has a column for each of the names."""
    values = values.copy()
    for channel, name in enumerate(names):
        if name in transforms:
            values[:, channel] = TRANSFORMS[transforms[name]].function(values[:, channel])
    return values
