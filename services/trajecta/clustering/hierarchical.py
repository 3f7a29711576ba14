"""Agglomerative clustering. One tree serves every cut; SciPy copies the matrix to build it."""

import numpy as np
from scipy.cluster import hierarchy

from trajecta.arrays import Ints
from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.options import Clusterer


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    assert options.linkage is not None
    if options.linkage not in space.trees:
        condensed = space.distances(request.control)
        space.trees[options.linkage] = hierarchy.linkage(condensed, options.linkage)
    tree = space.trees[options.linkage]
    # Cutting by the order of the merges gives exactly k clusters even where heights tie.
    in_order = tree.copy()
    in_order[:, 2] = np.arange(1, len(space))

    def after(merges: int) -> Ints:
        return np.asarray(hierarchy.fcluster(in_order, merges, "distance") - 1, np.int64)

    if options.threshold is not None:
        return [Fit(after(int((np.maximum.accumulate(tree[:, 2]) <= options.threshold).sum())))]
    return [Fit(after(len(space) - k), k=k) for k in request.ks]
