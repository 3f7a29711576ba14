"""Agglomerative clustering. One tree serves every cut; building it copies the matrix."""

import numpy as np
from scipy.cluster import hierarchy

from trajecta.arrays import Floats, Ints
from trajecta.clustering import chain
from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.options import Clusterer
from trajecta.compiled import kernel
from trajecta.control import Control


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    tree = tree_of(space, options, request.control)
    if options.threshold is not None:
        # Centroid linkage can merge lower than before; the first merge above the threshold ends it.
        merges = (np.maximum.accumulate(tree[:, 2]) <= options.threshold).sum()
        return [Fit(cut(tree, int(merges)))]
    return [Fit(cut(tree, len(space) - k), k=k) for k in request.ks]


def tree_of(space: Space, options: Clusterer, control: Control) -> Floats:
    """The merges, in the form of SciPy's `linkage`."""
    if options.metric == "manhattan":
        space = space.manhattan
    linkage = str(options.linkage)
    if linkage not in space.trees:
        condensed = space.distances(control)
        if linkage in chain.LINKAGES:
            space.trees[linkage] = chain.build_tree(condensed, len(space), linkage, control)
        else:
            space.trees[linkage] = hierarchy.linkage(condensed, linkage)
    return space.trees[linkage]


@kernel
def cut(tree: Floats, merges: int) -> Ints:
    """The clusters after the first merges. Unlike a height, that gives exactly k despite ties."""
    n = len(tree) + 1
    labels, clusters = np.full(n + merges, -1), 0
    for node in range(n + merges - 1, -1, -1):
        if labels[node] < 0:
            labels[node] = clusters
            clusters += 1
        if node >= n:
            labels[int(tree[node - n, 0])] = labels[int(tree[node - n, 1])] = labels[node]
    return labels[:n]
