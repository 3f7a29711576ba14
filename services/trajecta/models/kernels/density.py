"""DBSCAN for many settings at once. Its labels are scikit-learn's.

The matrix is read twice, whatever the number of settings: for each item's nearest neighbours,
and for a spanning tree under the distance max(d, both core distances). Any two core points
within the radius are linked through those edges alone, so a setting costs O(n) and not O(n²).
"""

from typing import Any

import numpy as np

from trajecta.arrays import Floats, Ints, Singles
from trajecta.compiled import kernel
from trajecta.control import Control
from trajecta.distances.condensed import distance, nearest_items
from trajecta.models.kernels.forest import join, root


class DensityGraph:
    """What it takes to label the items for any radius, and any minimum size up to `most`."""

    def __init__(self, condensed: Floats | Singles, n: int, most: int, control: Control) -> None:
        self._neighbours, self._reach = nearest_items(condensed, n, most)
        control.report(0.5)
        self._tree = _spanning_tree(condensed, self.core_distances(most))
        control.report(1)

    def core_distances(self, min_samples: int) -> Floats:
        """The radius at which each item becomes a core point."""
        return self._reach[:, min_samples - 1].copy()

    def labels(self, eps: float, min_samples: int) -> Ints:
        core = self.core_distances(min_samples)
        return _label(self._neighbours, self._reach, *self._tree, core, eps)


@kernel
def _spanning_tree(condensed: Any, core: Floats) -> tuple[Ints, Floats]:
    """Prim's algorithm. Returns each item's parent and the weight of the edge to it."""
    n = len(core)
    parents, heights = np.zeros(n, np.int64), np.full(n, np.inf)
    outside, newest = np.arange(n), 0
    for left in range(n, 1, -1):
        kept, closest, lowest = 0, 0, np.inf
        for at in range(left):
            item = outside[at]
            if item == newest:
                continue
            outside[kept] = item
            kept += 1
            weight = max(distance(condensed, n, newest, item), core[newest], core[item])
            if weight < heights[item]:
                parents[item], heights[item] = newest, weight
            if heights[item] < lowest:
                closest, lowest = item, heights[item]
        newest = closest
    return parents, heights


@kernel
def _label(
    neighbours: Ints, reach: Floats, parents: Ints, heights: Floats, core: Floats, eps: float
) -> Ints:
    n, count = neighbours.shape
    leader = np.arange(n)
    for item in range(n):
        if heights[item] <= eps:
            join(leader, item, parents[item])
        for at in range(count if core[item] <= eps else 0):
            if reach[item, at] <= eps and core[neighbours[item, at]] <= eps:
                join(leader, item, neighbours[item, at])
    labels, clusters = np.full(n, -1), 0
    for item in range(n):
        if core[item] <= eps:
            first = root(leader, item)
            if first == item:
                labels[item] = clusters
                clusters += 1
            labels[item] = labels[first]
    for item in range(n):  # a border point joins the first cluster that reaches it
        for at in range(count if core[item] > eps else 0):
            other = neighbours[item, at]
            reached = reach[item, at] <= eps and core[other] <= eps
            if reached and (labels[item] < 0 or labels[other] < labels[item]):
                labels[item] = labels[other]
    return labels
