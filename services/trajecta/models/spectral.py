"""Spectral clustering."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy import linalg, sparse
lazy from scipy.sparse.linalg import LinearOperator, eigsh

from trajecta.arrays import Floats, Ints, draw
from trajecta.control import Control, library_threads
from trajecta.distances.base import Distance
from trajecta.distances.condensed import nearest_items
from trajecta.distances.space import Space
from trajecta.errors import FitError
from trajecta.models.admissibility import Admissibility, cluster_sizes
from trajecta.models.base import Cost, DistanceModel
from trajecta.models.estimator import NClusters, Seed
from trajecta.models.kernels import lloyd

FEWEST_NEIGHBOURS = 3
SCALE_NEIGHBOUR = 7  # its distance is a series' own unit (Zelnik-Manor and Perona 2004)
BACKGROUND = 0.01  # of the mean weight, added between all pairs, so that the graph is in one piece
FURTHER_VECTORS = 10  # than k, so that a few outliers who take one do not take a cluster
CLEAN_CUT = 0.2  # of the links that another cut crosses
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
    nearest series of the graph. Equal series are one node.

    Parameters
    ----------
    n_clusters : int, default 2
    neighbours : int, default 10
        How many each series is joined to, but at most half of an average cluster.
    graph_size : int, default 5000
        If there are more series, the graph holds a random sample, and the rest are placed as new
        ones are. Its distances take 4 × graph_size² bytes.
    admissibility : Admissibility, optional
        A group that the graph all but cuts off becomes a cluster if this allows its size: by
        default, from 5% of the series.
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
    admissibility: Admissibility | None = None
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
        # Many equal series would be each other's only neighbours, and lose touch with the rest.
        is_first = nearest_items(matrix, len(nodes), 2)[0][:, 0] == np.arange(len(nodes))
        if not is_first.all():
            chosen, nodes = chosen[is_first], nodes.take(np.flatnonzero(is_first))
        count = min(self.neighbours + 1, len(nodes))
        neighbours, distances = nearest_items(nodes.compact_distances(control), len(nodes), count)
        nearest = np.empty(len(space), np.int64)
        nearest[chosen] = np.arange(len(nodes))
        if len(rest := np.setdiff1d(np.arange(len(space)), chosen)):
            blocks = space.subset(rest).blocks_to(nodes.items, control.between(share, 1))
            nearest[rest] = np.concatenate([block.argmin(axis=1) for block in blocks])
        return _Graph(nodes.without_matrix(), neighbours, distances, nearest)

    def _fit(self, space: Space, shared: _Graph, control: Control) -> Ints:
        n, k = len(shared.nodes), self.n_clusters
        if k > n:
            raise FitError(f"k = {k} exceeds the distinct series in the graph, which are {n}.")
        count = min(self.neighbours, max(FEWEST_NEIGHBOURS, n // k // 2), n - 1)
        self.settings_ = {"neighbours": count}
        labels = self._cut(shared, count, control) if k > 1 else np.zeros(n, np.int64)
        if len(space) > self.graph_size:
            self._refer_to(space, shared.nodes.items, labels)
        return labels[shared.nearest_node]

    def _cut(self, graph: _Graph, count: int, control: Control) -> Ints:
        def cluster(points: Floats) -> Ints:
            directions = points / np.linalg.norm(points, axis=1, keepdims=True)
            found = lloyd.best_of(np.ascontiguousarray(directions), k, STARTS, self.seed_, control)
            return found.labels.astype(np.int64)

        k, squares = self.n_clusters, graph.nodes.distance.squared(graph.distances[:, : count + 1])
        weights = _weights(graph.neighbours[:, : count + 1], squares)
        values, vectors = _leading(weights, min(k + FURTHER_VECTORS, len(squares)), self.seed_)
        usual = cluster(vectors[:, 1:] / np.sqrt(1 - values[1:]))  # the first is alike for all
        # That would rather halve a large group than split off a small one, which k vectors do.
        plain, rule = cluster(vectors[:, :k]), self.admissibility or Admissibility()
        is_clean = _crossing(weights, plain) < CLEAN_CUT * _crossing(weights, usual)
        sizes = cluster_sizes(plain[graph.nearest_node])
        return plain if is_clean and rule.allows(sizes, sum(sizes)) else usual


def _weights(neighbours: Ints, squares: Floats) -> sparse.csr_array:
    """Links are weak where two series are far apart for the density around each."""
    n, width = neighbours.shape
    units = np.sqrt(squares[:, min(SCALE_NEIGHBOUR, width - 1)])
    weights = np.exp(-squares / (units[:, None] * units[neighbours]))
    weights[neighbours == np.arange(n)[:, None]] = 0
    links = sparse.csr_array(
        (weights.ravel(), neighbours.ravel(), width * np.arange(n + 1)), (n, n)
    )
    return (links + links.T) / 2


def _crossing(weights: sparse.csr_array, labels: Ints) -> float:
    """The normalised cut: the share of each cluster's links that leave it, summed."""
    members = np.eye(labels.max() + 1)[labels]
    between = members.T @ (weights @ members)
    totals = between.sum(axis=1)
    return float(((totals - between.diagonal()) / np.where(totals, totals, 1)).sum())


def _leading(weights: sparse.csr_array, count: int, seed: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of the normalised graph, from the first down, and their vectors.

    scikit-learn's would need the background as a dense matrix.
    """
    n = weights.shape[0]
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
    return values[::-1], vectors[:, ::-1]
