"""Agglomerative clustering."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
lazy from scipy.cluster import hierarchy

from trajecta.arrays import Floats, Ints
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.cityblock import Cityblock
from trajecta.distances.euclidean import Euclidean
from trajecta.distances.space import Space
from trajecta.errors import InputError
from trajecta.models.base import DistanceModel
from trajecta.models.estimator import NClusters
from trajecta.models.kernels import chain
from trajecta.models.kernels.forest import cut
from trajecta.models.state import Dendrogram

DRAWN_BRANCHES = 20

Linkage = Literal["single", "complete", "average", "median", "centroid", "ward"]


@dataclass(eq=False, repr=False)
class Hierarchical(DistanceModel):
    """Joins the nearest two clusters again and again, and cuts the tree.

    One tree serves every k. For n series it takes 4 n² to 6.4 n² bytes. New series go to the
    cluster of the nearest training series.

    Parameters
    ----------
    n_clusters : int, default 2
    linkage : {"average", "single", "complete", "median", "centroid", "ward"}, default "average"
        How far apart two clusters are. "median" is the median of the distances between their
        members. The last two need the Euclidean distance.
    metric : {"euclidean", "manhattan"}, optional
        With the Euclidean distance, "manhattan" builds the tree on city-block distances instead.
    threshold : float, optional
        Cut the tree at this height. Then `n_clusters` is not read.
    distance : str, default "dtw"
        Any of `trajecta.pairwise_distances`.
    radius : int, "auto" or None, default "auto"
        How many steps a value may be shifted: "auto" is a tenth of the length, None is no limit.
    distance_params : dict, optional
        Any other options of the distance.
    threads : int, optional
        By default all cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Clusters count from 0, from the largest down.
    n_clusters_ : int
    tree_ : array of shape (n - 1, 4)
        The merges, as from SciPy's `linkage`.

    Examples
    --------
    >>> model = Hierarchical(threshold=3).fit([[0, 0], [0, 1], [5, 5], [5, 6], [20, 20]])
    >>> model.labels_
    array([0, 0, 1, 1, 2])
    """

    algorithm = "hierarchical"
    title = "hierarchical clustering"
    takes_float32 = True

    n_clusters: NClusters = 2
    _: KW_ONLY
    linkage: Annotated[
        Linkage,
        Field(description="How far apart two clusters are. centroid and ward need features."),
    ] = "average"
    metric: Annotated[
        Literal["euclidean", "manhattan"] | None,
        Field(description="The distance between features that the tree is built on."),
    ] = None
    threshold: Annotated[
        float | None, Field(ge=0, description="Cut the tree at this height instead of at k.")
    ] = None

    @property
    def finds_k(self) -> bool:
        return self.threshold is not None

    def check_distance(self, distance: Distance) -> None:
        is_euclidean = isinstance(distance, Euclidean)
        if self.linkage in ("centroid", "ward") and (
            self.metric == "manhattan" or not is_euclidean
        ):
            other = self.metric if is_euclidean else distance.name
            message = f"{self.linkage} needs Euclidean distances, not {other}."
            raise InputError(message, field="linkage")
        if self.metric and not is_euclidean:
            raise InputError(f"{distance.name} is a distance of its own.", field="metric")

    def matrices(self, distance: Distance) -> float:
        return 2.6 if self.metric == "manhattan" else 1.6

    def _shared_work(
        self, space: Space, ks: list[int], control: Control
    ) -> tuple[Floats, Dendrogram | None]:
        if len(space) == 1:
            return np.empty((0, 4)), None
        items = space.items if self.metric == "manhattan" else None
        measured = space.shared("manhattan", lambda: Space(items, Cityblock())) if items else space
        tree = measured.shared(("tree", self.linkage), lambda: self._build_tree(measured, control))
        return tree, _top_of(tree)

    def _fit(
        self, space: Space, shared: tuple[Floats, Dendrogram | None], control: Control
    ) -> Ints:
        self.tree_, self.layout_ = shared
        if self.threshold is None:
            return cut(self.tree_, len(space) - self.n_clusters)
        # Centroid linkage can merge lower than before; the first merge above the threshold ends it.
        heights = np.maximum.accumulate(self.tree_[:, 2])
        return cut(self.tree_, int((heights <= self.threshold).sum()))

    def _build_tree(self, space: Space, control: Control) -> Floats:
        condensed = space.compact_distances(control)
        if self.linkage in chain.LINKAGES:
            return chain.build_tree(condensed, len(space), self.linkage, control)
        return np.asarray(hierarchy.linkage(condensed, self.linkage))


def _top_of(tree: Floats) -> Dendrogram:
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
    return Dendrogram(members=members, sizes=sizes, merges=top.tolist())
