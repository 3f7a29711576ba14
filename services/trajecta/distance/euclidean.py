"""Euclidean distances between many long vectors, as matrix products."""

import itertools

import numpy as np

from trajecta.arrays import Floats, Ints, Singles
from trajecta.compiled import kernel
from trajecta.control import Control, library_threads
from trajecta.distance.condensed import row_start

BLOCK = 1536  # rows


def euclidean_distances(features: Singles, rows: Ints, control: Control) -> Singles:
    """The condensed matrix of `rows`, computed in float64 and kept in float32."""
    n = len(rows)
    out = np.empty(row_start(n, n - 1), np.float32)

    def fill(corner: tuple[int, int]) -> None:
        top, left = corner
        upper = features[rows[top : top + BLOCK]].astype(np.float64)
        lower = upper if left == top else features[rows[left : left + BLOCK]].astype(np.float64)
        norms = [np.einsum("ij,ij->i", block, block) for block in (upper, lower)]
        _store(upper @ lower.T, norms[0], norms[1], top, left, n, out)

    with library_threads(1):
        control.map(fill, list(itertools.combinations_with_replacement(range(0, n, BLOCK), 2)))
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
