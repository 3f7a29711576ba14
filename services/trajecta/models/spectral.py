"""Spectral clustering."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from trajecta.arrays import Floats, Ints, draw
from trajecta.control import Control, library_threads
from trajecta.distances.base import Distance
from trajecta.distances.condensed import nearest_items
from trajecta.distances.space import Space
from trajecta.errors import FitError
from trajecta.models.base import Cost, DistanceModel
from trajecta.models.estimator import NClusters, Seed
from trajecta.models.kernels import lloyd

FEWEST_NEIGHBOURS = 3
SCALE_NEIGHBOUR = 7  # its distance is a series' own unit (Zelnik-Manor and Perona 2004)
BACKGROUND = 0.01  # of the mean weight, added between all pairs, so that the graph is in one piece
FURTHER_VECTORS = 10  # than k, so that a few outliers who take one do not take a cluster
MOST_DENSE, STARTS = 200, 10


class _Graph(NamedTuple):
    nodes: Space
    neighbours: Ints  # of each node from the nearest on, itself included
    distances: Floats  # to those
    nearest_node: Ints  # of each item


@dataclass(eq=False, repr=False)
class Spectral(DistanceModel):
    """Joins each series to its nearest ones, and cuts that graph where few links cross.

    It is k-means on the graph's leading eigenvectors (Ng, Jordan and Weiss 2001), weighted as in
    the commute time of a random walk (Qiu and Hancock 2007). New series go to the cluster of the
    nearest series of the graph.

    Parameters
    ----------
    n_clusters : int, default 2
    neighbours : int, default 10
        How many each series is joined to, but at most half of an average cluster.
    graph_size : int, default 5000
        If there are more series, the graph holds a random sample, and the rest are placed as new
        ones are. Its distances take 4 × graph_size² bytes.
    distance : str, default "dtw"
        Any of `trajecta.pairwise_distances`.
    radius : int, "auto" or None, default "auto"
        How many steps a value may be shifted: "auto" is a tenth of the length, None is no limit.
    distance_params : dict, optional
        Any other options of the distance.
    random_state : int, RandomState or None, default 0
    threads : int, optional
        By default all cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Clusters count from 0, from the largest down.
    settings_ : dict
        The `neighbours` that were used.

    Examples
    --------
    >>> beats = [[0, 5, 0, 0], [0, 0, 5, 0], [0, 4, 0, 0], [0, 0, 4, 0], [0, 6, 0, 0]]
    >>> flat = [[2, 2, 2, 2], [2, 3, 2, 2], [2, 2, 2, 3], [3, 2, 2, 2]]
    >>> Spectral(2).fit_predict(beats + flat)
    array([0, 0, 0, 0, 0, 1, 1, 1, 1])
    """

    algorithm = "spectral"
    title = "spectral clustering"

    n_clusters: NClusters = 2
    _: KW_ONLY
    neighbours: Annotated[
        int, Field(ge=1, le=500, description="How many others each is joined to in the graph.")
    ] = 10
    graph_size: Annotated[
        int,
        Field(
            ge=200,
            le=100_000,
            description="Of more, the graph holds a sample. The rest go with their nearest in it.",
        ),
    ] = 5000
    random_state: Seed = 0

    def matrices(self, distance: Distance) -> float:
        return 0

    def uses_matrix_of(self, space: Space) -> bool:
        return len(space) <= self.graph_size

    def cost(self, items: int, features: float, distance: Distance) -> Cost:
        nodes = min(items, self.graph_size)
        return Cost(2e-5 * nodes * self.n_clusters, 4 * nodes**2 + 100 * nodes * self.neighbours)

    def pairs(self, items: int, distance: Distance) -> float:
        nodes = min(items, self.graph_size)
        return nodes * (items - nodes / 2)

    def _shared_work(self, space: Space, ks: list[int], control: Control) -> _Graph:
        chosen = draw(np.arange(len(space)), self.graph_size, self.seed_)
        nodes = space if self.uses_matrix_of(space) else space.take(chosen)
        matrix = nodes.compact_distances(control.between(0, share := len(nodes) / len(space) / 2))
        neighbours, distances = nearest_items(
            matrix, len(nodes), min(self.neighbours + 1, len(nodes))
        )
        nearest = np.empty(len(space), np.int64)
        nearest[chosen] = np.arange(len(nodes))
        if len(rest := np.setdiff1d(np.arange(len(space)), chosen)):
            blocks = space.subset(rest).blocks_to(nodes.items, control.between(share, 1))
            nearest[rest] = np.concatenate([block.argmin(axis=1) for block in blocks])
        return _Graph(nodes.without_matrix(), neighbours, distances, nearest)

    def _fit(self, space: Space, shared: _Graph, control: Control) -> Ints:
        n, k = len(shared.nodes), self.n_clusters
        if k > n:
            raise FitError(f"k = {k} exceeds the graph_size.")
        count = min(self.neighbours, max(FEWEST_NEIGHBOURS, n // k // 2), n - 1)
        self.settings_ = {"neighbours": count}
        labels = np.zeros(n, np.int64)
        if k > 1:
            squares = space.distance.squared(shared.distances[:, : count + 1])
            points = _embedding(_weights(shared.neighbours[:, : count + 1], squares), k, self.seed_)
            # Equal series share the place of the first of them, and so their cluster.
            points = points[shared.neighbours[:, 0]]
            labels = lloyd.best_of(points, k, STARTS, self.seed_, control).labels
        if n < len(space):
            self._refer_to(space, shared.nodes.items, labels.astype(np.int64))
        return labels[shared.nearest_node]


def _weights(neighbours: Ints, squares: Floats) -> sparse.csr_array:
    """Links are weak where two series are far apart for the density around each."""
    n, width = neighbours.shape
    units = np.sqrt(squares[:, min(SCALE_NEIGHBOUR, width - 1)])
    with np.errstate(all="ignore"):
        weights = np.where(squares == 0, 1, np.exp(-squares / (units[:, None] * units[neighbours])))
    weights[neighbours == np.arange(n)[:, None]] = 0
    links = sparse.csr_array(
        (weights.ravel(), neighbours.ravel(), width * np.arange(n + 1)), (n, n)
    )
    return (links + links.T) / 2


def _embedding(weights: sparse.csr_array, k: int, seed: int) -> Floats:
    """A direction for each node, from the leading eigenvectors of the normalised graph.

    scikit-learn's would need the background as a dense matrix.
    """
    n = weights.shape[0]
    count = min(k + FURTHER_VECTORS, n)
    background = BACKGROUND * weights.sum() / n**2
    scale = (weights.sum(axis=1) + n * background)[:, None] ** -0.5

    def product(vectors: Floats) -> Floats:
        scaled = scale * vectors.reshape(n, -1)
        return np.asarray(scale * (weights @ scaled + background * scaled.sum(axis=0)))

    with library_threads(1):  # or the last digits would depend on the threads
        if n <= max(MOST_DENSE, 4 * count):
            values, vectors = linalg.eigh(product(np.eye(n)), subset_by_index=[n - count, n - 1])
        else:
            graph = LinearOperator((n, n), product, dtype=float)
            values, vectors = eigsh(graph, count, which="LA", tol=1e-9, rng=seed)
    points = vectors[:, :-1] / np.sqrt(1 - values[:-1])  # the last tells no node from another
    return np.ascontiguousarray(points / np.linalg.norm(points, axis=1, keepdims=True))
