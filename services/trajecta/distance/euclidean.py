"""Euclidean distances between many long vectors, as matrix products."""

from collections.abc import Iterator

import numpy as np

from trajecta.arrays import Floats, Ints, Singles
from trajecta.compiled import kernel
from trajecta.control import Control
from trajecta.distance.condensed import row_start

BLOCK = 1536  # rows


def in_blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))


def euclidean_distances(features: Singles, rows: Ints, control: Control) -> Singles:
    """The condensed matrix of `rows`, computed in float64 and kept in float32."""
    n = len(rows)
    out = np.empty(row_start(n, n - 1), np.float32)
    for top in range(0, n, BLOCK):
        upper = features[rows[top : top + BLOCK]].astype(np.float64)
        upper_norms = np.einsum("ij,ij->i", upper, upper)
        for left in range(top, n, BLOCK):
            control.report(1 - (1 - top / n) ** 2)
            lower = upper if left == top else features[rows[left : left + BLOCK]].astype(np.float64)
            _store(
                upper @ lower.T, upper_norms, np.einsum("ij,ij->i", lower, lower), top, left, n, out
            )
    return out


@kernel
def _store(
    products: Floats, upper: Floats, lower: Floats, top: int, left: int, n: int, out: Singles
) -> None:
    for i in range(len(upper)):
        first = max(0, top + i + 1 - left)
        start = row_start(n, top + i) + left + first - top - i - 1
        target, dots, norms = out[start:], products[i, first:], lower[first:]
        for j in range(len(dots)):
            target[j] = np.sqrt(max(upper[i] + norms[j] - 2 * dots[j], 0.0))
