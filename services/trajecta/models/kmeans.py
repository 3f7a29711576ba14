"""K-means, with each distance's own average."""

import itertools
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from trajecta.arrays import Ints, draw
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.space import Space
from trajecta.models.base import Cost
from trajecta.models.centres import CentreModel
from trajecta.models.estimator import NClusters, Seed, SeriesLike
from trajecta.models.kernels import lloyd, pam, wide
from trajecta.models.kmedoids import KMedoids
from trajecta.series import Series, Times

MAX_ROUNDS = 50
TOLERANCE = 1e-3  # of the summed squared distances
CHECKED_ITEMS = 600  # on which the exemplars' centres are compared with others
STARTING_WORK = 3e5  # over the cost of a pair, the size of the sample whose medoids are the start

MedoidsByK = dict[int, Ints]


@dataclass(eq=False, repr=False)
class KMeans(CentreModel):
    """Clusters around their averages.

    With an elastic distance these are means along the alignments, of up to 2,000 points; with
    "sbd" this is k-Shape. They start from the medoids of all series or, if those are long, of a
    sample. With the Euclidean, city-block and correlation distances it starts by k-means++.

    Parameters
    ----------
    n_clusters : int, default 2
    starts : int, default 10
        Random starts, of which the best is kept.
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
    cluster_centers_ : array, or a list if their lengths differ
    inertia_ : float
        The sum of the squared distances to the centres. "sbd" and "soft_dtw" count as squared.

    Examples
    --------
    >>> model = KMeans(2, distance="euclidean").fit([[0, 0], [0, 2], [0, 4], [9, 9]])
    >>> model.cluster_centers_
    array([[0., 2.],
           [9., 9.]])
    """

    algorithm = "kmeans"
    title = "k-means"
    sums_squares = True

    n_clusters: NClusters = 2
    _: KW_ONLY
    starts: Annotated[int, Field(ge=1, le=1000, description="Random starts; the best is kept.")] = (
        10
    )
    random_state: Seed = 0

    def fit(self, X: SeriesLike, y: object = None, times: Times = None) -> Self:
        super().fit(X, times=times)
        self.inertia_ = -self.score(X, times=times)
        return self

    def matrices(self, distance: Distance) -> float:
        return 0 if distance.name in lloyd.METRICS else 1

    def cost(self, items: int, features: float, distance: Distance) -> Cost:
        if self.matrices(distance):
            return KMedoids(self.n_clusters, starts=self.starts).cost(items, features, distance)
        return Cost(1e-8 * self.starts * self.n_clusters * items * features, 100 * items)

    def uses_matrix_of(self, space: Space) -> bool:
        return bool(self.matrices(space.distance)) and _starting_size(space, 1) == len(space)

    def _shared_work(self, space: Space, ks: list[int], control: Control) -> MedoidsByK | None:
        if not self.matrices(space.distance):
            return None
        found: MedoidsByK = {}
        for size, alike in itertools.groupby(ks, lambda k: _starting_size(space, k)):
            rows, wanted = draw(np.arange(len(space)), size, self.seed_), list(alike)
            sample = space if size == len(space) else space.take(rows)
            sample.distances(control.silent())
            if sample.count_distinct(max(wanted), control) < max(wanted):
                rows, sample = np.arange(len(space)), space
            medoids = pam.find_medoids(
                sample.distances(control),
                len(rows),
                wanted,
                self.starts,
                self.seed_,
                control.silent(),
            )
            found |= {k: rows[each.indices] for k, each in medoids.items()}
        return found

    def _fit(self, space: Space, shared: MedoidsByK | None, control: Control) -> Ints:
        if shared is not None:
            return self._fit_from_medoids(space, shared[self.n_clusters], control.silent())
        found = self._fit_vectors(space, control)
        self._refer_to(space, space.as_items(found.centres))
        return found.labels

    def _fit_vectors(self, space: Space, control: Control) -> lloyd.Partition:
        (vectors, rows), metric = space.vectors(), space.distance.name
        k, seed, quiet = self.n_clusters, self.seed_, control.silent()
        if space.exemplars is None:
            return lloyd.best_of(vectors, k, self.starts, seed, control, rows, metric)
        exemplars, kernel = rows[space.exemplars], wide if wide.suits(vectors, metric) else lloyd
        found: lloyd.Partition = kernel.best_of(
            vectors, k, self.starts, seed, quiet, exemplars, metric
        )
        if len(exemplars) == len(rows):
            return found
        # Exemplars can miss a cluster, so a sample of all items may have clearly better centres.
        sample = draw(rows, max(CHECKED_ITEMS, k), seed)
        rival = kernel.best_of(vectors, k, 10, seed, quiet, sample, metric)
        if rival.cost < 0.99 * kernel.refine(vectors, found.centres, quiet, sample, metric).cost:
            found = rival
        refined: lloyd.Partition = kernel.refine(vectors, found.centres, control, rows, metric)
        return refined

    def _fit_from_medoids(self, space: Space, medoids: Ints, control: Control) -> Ints:
        """Lloyd's rounds, with one step of the distance's averaging in each."""
        centres, loss = space.subset(medoids).items, np.inf
        labels: Ints = space.distances_to(centres, control).argmin(axis=1)
        for _ in range(MAX_ROUNDS):
            averages = []
            for cluster, centre in enumerate(centres.split()):
                members = space.subset(np.flatnonzero(labels == cluster)).items
                averages.append(space.distance.average(members, centre, control))
            moved = Series.from_lengths(np.concatenate(averages), centres.lengths)
            distances = space.distances_to(moved, control)
            nearest = distances.argmin(axis=1)
            if len(np.unique(nearest)) < len(moved):
                break  # keep the last round in which every cluster had members
            before, loss = loss, space.distance.squared(distances.min(axis=1)).sum()
            centres, labels = moved, nearest
            if loss >= before * (1 - TOLERANCE):
                break
        self._refer_to(space, centres)
        return labels


def _starting_size(space: Space, k: int) -> int:
    """The matrix of many long series would take far longer than all the rounds."""
    return min(
        len(space), max(int(STARTING_WORK / space.distance.pair_cost(space.items)), 50 + 10 * k)
    )
