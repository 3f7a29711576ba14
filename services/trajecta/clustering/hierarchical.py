"""Agglomerative clustering. One tree serves every cut."""

from typing import Any

import numpy as np
from scipy.cluster import hierarchy

from trajecta.arrays import Floats, Ints
from trajecta.clustering import chain
from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.options import Clusterer
from trajecta.compiled import kernel
from trajecta.control import Control

DRAWN_BRANCHES = 20


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    tree = tree_of(space, options, request.control)
    layout = _top_of(tree)
    if options.threshold is not None:
        # Centroid linkage can merge lower than before; the first merge above the threshold ends it.
        merges = (np.maximum.accumulate(tree[:, 2]) <= options.threshold).sum()
        return [Fit(cut(tree, int(merges)), layout=layout)]
    return [Fit(cut(tree, len(space) - k), k=k, layout=layout) for k in request.ks]


def _top_of(tree: Floats) -> dict[str, Any]:
    """The last merges, as a tree of their own whose leaves are whole branches."""
    n, below = len(tree) + 1, max(0, len(tree) + 1 - DRAWN_BRANCHES)
    top = tree[below:].copy()
    nodes = np.sort(top[:, :2].ravel())
    top[:, :2], top[:, 3] = np.searchsorted(nodes, top[:, :2]), 2
    members, sizes = [], []
    for node in nodes[: len(top) + 1].astype(int).tolist():
        sizes.append(1 if node < n else int(tree[node - n, 3]))
        while node >= n:
            node = int(tree[node - n, 0])
        members.append(node)
    return {"members": members, "sizes": sizes, "merges": top.tolist()}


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
