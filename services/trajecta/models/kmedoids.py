"""K-medoids."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from trajecta.arrays import Ints
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.space import Space
from trajecta.models.base import Cost
from trajecta.models.centres import CentreModel
from trajecta.models.estimator import NClusters, Seed
from trajecta.models.kernels import pam


@dataclass(eq=False, repr=False)
class KMedoids(CentreModel):
    """Clusters around medoids: the real series that are nearest to their members.

    Medoids are swapped until no swap helps (FasterPAM; Schubert and Rousseeuw 2021). The distances
    between n series take 4 n² bytes.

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
    medoid_indices_ : array of shape (n_clusters,)
    inertia_ : float
        The sum of the distances to the medoids.

    Examples
    --------
    >>> model = KMedoids(2, radius=1).fit([[0, 5, 0, 0], [0, 0, 5, 0], [0, 0, 4, 0], [3, 3, 3, 3]])
    >>> model.labels_, model.predict([[3, 4, 3]])
    (array([0, 0, 0, 1]), array([1]))
    """

    algorithm = "kmedoids"
    title = "k-medoids"

    n_clusters: NClusters = 2
    _: KW_ONLY
    starts: Annotated[int, Field(ge=1, le=100, description="Random starts; the best is kept.")] = 10
    random_state: Seed = 0

    def cost(self, items: int, features: float, distance: Distance) -> Cost:
        seconds = 2.5e-10 * self.starts * items**2
        return Cost(seconds, pam.working_bytes(items, self.n_clusters, self.starts))

    def _shared_work(self, space: Space, ks: list[int], control: Control) -> dict[int, pam.Medoids]:
        condensed = space.distances(control)
        return pam.find_medoids(condensed, len(space), ks, self.starts, self.seed_, control)

    def _fit(self, space: Space, shared: dict[int, pam.Medoids], control: Control) -> Ints:
        self.medoid_indices_, labels, self.inertia_ = shared[self.n_clusters]
        self._refer_to(space, space.subset(self.medoid_indices_).items)
        return labels

    def take_labels(self, labels: Ints) -> Self:
        super().take_labels(labels)
        if hasattr(self, "medoid_indices_"):  # a restored model has its medoids, but no indices
            self.medoid_indices_ = self.medoid_indices_[
                np.argsort(self.labels_[self.medoid_indices_])
            ]
        return self
