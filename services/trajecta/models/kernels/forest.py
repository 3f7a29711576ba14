"""Union-find for kernels: `parent` links each item towards the root of its set."""

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel


@inlined
def root(parent: Ints, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@inlined
def join(parent: Ints, a: int, b: int) -> None:
    """The lowest item stays the root."""
    a, b = root(parent, a), root(parent, b)
    parent[max(a, b)] = min(a, b)


@kernel
def tree_from_merges(merges: Floats) -> Floats:
    """SciPy's form of a tree, from rows of (a member, a member of the other side, height)."""
    n = len(merges) + 1
    parent, sizes, tree = np.arange(2 * n - 1), np.ones(2 * n - 1), np.empty((n - 1, 4))
    for row in range(n - 1):
        a, b = root(parent, int(merges[row, 0])), root(parent, int(merges[row, 1]))
        parent[a] = parent[b] = n + row
        sizes[n + row] = sizes[a] + sizes[b]
        tree[row, 0], tree[row, 1] = min(a, b), max(a, b)
        tree[row, 2], tree[row, 3] = merges[row, 2], sizes[n + row]
    return tree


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
