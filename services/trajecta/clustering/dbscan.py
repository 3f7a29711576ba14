"""DBSCAN with a search over its radius and minimum size. Its labels are scikit-learn's.

The matrix is read twice, whatever the number of settings: for each item's nearest neighbours,
and for a spanning tree under the distance max(d, both core distances). Any two core points
within the radius are linked through those edges alone, so a setting costs O(n) and not O(n²).
"""

from typing import Any

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.forest import join, root
from trajecta.clustering.options import Clusterer
from trajecta.compiled import kernel
from trajecta.distance.condensed import distance, nearest_items
from trajecta.evaluation.silhouette import silhouette_samples

MIN_SAMPLES = (3, 5, 8, 12, 20)
CORE_SHARES = np.linspace(0.24, 1, 20)  # each radius makes this share of the items core points


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    n, control = len(space), request.control
    sizes = [options.min_samples] if options.min_samples else MIN_SAMPLES
    if not (sizes := [size for size in sizes if size <= n]):
        return [Fit(reason=f"DBSCAN needs more than {n} patients for its minimum size.")]
    condensed = space.distances(control)
    neighbours, reach = nearest_items(condensed, n, max(sizes))
    control.report(0.3)
    parents, heights = _spanning_tree(condensed, reach[:, -1].copy())
    control.report(0.6)

    distinct: dict[bytes, Fit] = {}
    for size in sizes:
        core = reach[:, size - 1].copy()
        radii = [options.eps] if options.eps else np.unique(np.quantile(core, CORE_SHARES))
        for eps in radii:
            labels = _label(neighbours, reach, parents, heights, core, eps)
            found = Fit(labels, parameters={"eps": float(eps), "min_samples": size})
            distinct.setdefault(labels.tobytes(), found)

    fits = list(distinct.values())
    admissible = [found for found in fits if request.admissibility.allows(found.sizes, n)]
    split = [found for found in fits if len(found.sizes) > 1]
    covering = [f for f in split if sum(f.sizes) >= (1 - request.admissibility.max_noise) * n]
    if not (candidates := admissible or covering or split):
        return fits[-1:]
    labelings = [found.labels for found in candidates if found.labels is not None]
    samples = silhouette_samples(condensed, labelings, control.between(0.6, 1))
    # Here noise scores 0, or the search would always shed as many patients as it may.
    return [candidates[np.nansum(samples, axis=1).argmax()]]


def labels_at(condensed: Any, n: int, eps: float, min_samples: int) -> Ints:
    """One setting, on a matrix of either precision."""
    neighbours, reach = nearest_items(condensed, n, min_samples)
    core = reach[:, -1].copy()
    return _label(neighbours, reach, *_spanning_tree(condensed, core), core, eps)


@kernel
def _spanning_tree(condensed: Floats, core: Floats) -> tuple[Ints, Floats]:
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
