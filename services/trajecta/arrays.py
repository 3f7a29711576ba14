"""The array types in signatures, and what they may hold."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

LARGEST_VALUE = 1e100  # so that no sum of squares overflows


def for_kernel(values: ArrayLike) -> Floats:
    """Kernels read memory directly, and numba would compile again for a read-only array."""
    return np.require(values, np.float64, ["C", "W"])


def draw(rows: Ints, most: int, seed: int) -> Ints:
    """A random sample, in order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def true_spread(spread: Floats, level: ArrayLike) -> Floats:
    """Zero where the spread is only rounding error."""
    return np.where(spread > 1e-12 * np.abs(level), spread, 0)
