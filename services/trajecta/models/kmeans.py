"""K-means, with each distance's own average."""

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
from trajecta.models.kernels import lloyd, pam
from trajecta.models.kmedoids import KMedoids
from trajecta.series import Series

MAX_ROUNDS = 50
TOLERANCE = 1e-3  # of the summed squared distances
CHECKED_ITEMS = 600  # on which the exemplars' centres are compared with others

MedoidsByK = dict[int, pam.Medoids]


@dataclass(eq=False, repr=False)
class KMeans(CentreModel):
    """Clusters around their averages.

    With DTW these are barycentres (Petitjean et al. 2011) of up to 2,000 points. They start from
    the medoids, which takes 4 n² bytes for n series. With the Euclidean, city-block and
    correlation distances it starts by k-means++ and needs no matrix.

    Parameters
    ----------
    n_clusters : int, default 2
    starts : int, default 10
        Random starts, of which the best is kept.
    distance : {"dtw", "euclidean", "cityblock", "correlation"}, default "dtw"
    radius : int, "auto" or None, default "auto"
        How many steps DTW may shift a value: "auto" is a tenth of the length, None is no limit.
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
        The sum of the squared distances to the centres.

    Examples
    --------
    >>> model = KMeans(2, distance="euclidean").fit([[0, 0], [0, 2], [0, 4], [9, 9]])
    >>> model.cluster_centers_
    array([[0., 2.],
           [9., 9.]])
    """

    algorithm = "kmeans"
    title = "k-means"
    loss_power = 2

    n_clusters: NClusters = 2
    _: KW_ONLY
    starts: Annotated[int, Field(ge=1, le=1000, description="Random starts; the best is kept.")] = (
        10
    )
    random_state: Seed = 0

    def fit(self, X: SeriesLike, y: object = None) -> Self:
        super().fit(X)
        self.inertia_ = -self.score(X)
        return self

    def matrices(self, distance: Distance) -> float:
        return 0 if distance.name in lloyd.METRICS else 1

    def cost(self, items: int, features: float, distance: Distance) -> Cost:
        if self.matrices(distance):
            return KMedoids(self.n_clusters, starts=self.starts).cost(items, features, distance)
        return Cost(1e-8 * self.starts * self.n_clusters * items * features, 100 * items)

    def _shared_work(self, space: Space, ks: list[int], control: Control) -> MedoidsByK | None:
        if not self.matrices(space.distance):
            return None
        condensed = space.distances(control)
        return pam.find_medoids(condensed, len(space), ks, self.starts, self.seed_, control)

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
        exemplars = rows[space.exemplars]
        centres = lloyd.best_of(vectors, k, self.starts, seed, quiet, exemplars, metric).centres
        # Exemplars can miss a cluster, so a sample of all items may have clearly better centres.
        sample = draw(rows, max(CHECKED_ITEMS, k), seed)
        rival = lloyd.best_of(vectors, k, 10, seed, quiet, sample, metric)
        if rival.cost < 0.99 * lloyd.refine(vectors, centres, quiet, sample, metric).cost:
            centres = rival.centres
        return lloyd.refine(vectors, centres, control, rows, metric)

    def _fit_from_medoids(self, space: Space, start: pam.Medoids, control: Control) -> Ints:
        """Lloyd's rounds, with one step of the distance's averaging in each."""
        centres, labels, loss = space.subset(start.indices).items, start.labels, np.inf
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
            before, loss = loss, (distances.min(axis=1) ** 2).sum()
            centres, labels = moved, nearest
            if loss >= before * (1 - TOLERANCE):
                break
        self._refer_to(space, centres)
        return labels
