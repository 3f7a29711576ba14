"""The Euclidean distance. Between many long vectors, it comes from matrix products."""

import itertools

import numpy as np
lazy from scipy.spatial.distance import cdist, pdist

from trajecta.arrays import Floats, Ints, Singles
from trajecta.compiled import kernel
from trajecta.control import Control, library_threads
from trajecta.distances.base import Distance
from trajecta.distances.condensed import row_start
from trajecta.series import Series

BLOCK = 1536  # rows


class Euclidean(Distance):
    name = "euclidean"
    title = "Euclidean distances"
    offered_for = ("vectors",)  # on patients' series, it is the representation `visits`

    def cross(self, queries: Series, targets: Series, control: Control) -> Floats:
        return np.asarray(cdist(queries.as_vectors(), targets.as_vectors()))

    def pairwise(self, series: Series, control: Control, rows: range | None = None) -> Floats:
        if rows is not None:
            return super().pairwise(series, control, rows)
        return np.asarray(pdist(series.as_vectors()))

    def pairwise_in_float32(self, vectors: Singles, rows: Ints, control: Control) -> Singles:
        """The products are taken in float64."""
        n = len(rows)
        out = np.empty(row_start(n, n - 1), np.float32)

        def block_at(first: int) -> Floats:
            return vectors[rows[first : first + BLOCK]].astype(np.float64)

        def fill(corner: tuple[int, int]) -> None:
            top, left = corner
            upper = block_at(top)
            lower = upper if left == top else block_at(left)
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
