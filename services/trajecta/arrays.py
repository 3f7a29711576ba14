"""The array types in signatures, and what they may hold."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

LARGEST_VALUE = 1e100  # so that no sum of squares overflows
