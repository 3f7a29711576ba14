"""DBSCAN, with a search over its radius and minimum size."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from trajecta.arrays import Ints
from trajecta.control import Control
from trajecta.distances.silhouette import silhouette_samples
from trajecta.distances.space import Space
from trajecta.errors import FitError
from trajecta.models.admissibility import Admissibility, cluster_sizes
from trajecta.models.base import DistanceModel
from trajecta.models.kernels.density import DensityGraph

MIN_SAMPLES = (3, 5, 8, 12, 20)
CORE_SHARES = np.linspace(0.24, 1, 20)  # each radius makes this share of the items core points


class _Setting(NamedTuple):
    eps: float
    min_samples: int
    labels: Ints
    sizes: list[int]


@dataclass(eq=False, repr=False, kw_only=True)
class DBSCAN(DistanceModel):
    """Clusters are regions where series lie densely, and the rest is noise (Ester et al. 1996).

    The settings that are not given are searched, 100 in all, for the best admissible silhouette.
    The distances between n series take 4 n² bytes. New series go to the cluster of the nearest
    training series, which may be noise.

    Parameters
    ----------
    eps : float, optional
        The radius of a neighbourhood.
    min_samples : int, optional
        How many series, itself included, a core series has within that radius.
    admissibility : Admissibility, optional
        By default the search allows 20% noise, and no cluster under 5%.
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
        Clusters count from 0, from the largest down. Noise is -1.
    n_clusters_ : int
    settings_ : dict
        The `eps` and `min_samples` that were used.

    Examples
    --------
    >>> DBSCAN(eps=2, min_samples=2).fit_predict([[0, 0], [0, 1], [5, 5], [5, 6], [20, 20]])
    array([ 0,  0,  1,  1, -1])
    """

    algorithm = "dbscan"
    title = "DBSCAN"
    takes_float32 = True

    eps: Annotated[
        float | None,
        Field(
            gt=0,
            description="The radius of a neighbourhood; searched if left null.",
        ),
    ] = None
    min_samples: Annotated[
        int | None,
        Field(
            ge=2,
            le=1000,
            description="The fewest in a dense neighbourhood; searched if left null.",
        ),
    ] = None
    admissibility: Admissibility | None = None

    def _fit(self, space: Space, shared: None, control: Control) -> Ints:
        settings = self._distinct_settings(space, control.between(0, 0.6))
        best = self._best(settings, space, control.between(0.6, 1))
        self.settings_ = {"eps": best.eps, "min_samples": best.min_samples}
        return best.labels

    def _distinct_settings(self, space: Space, control: Control) -> list[_Setting]:
        """Of settings that give the same labels, the first."""
        n = len(space)
        sizes = [self.min_samples] if self.min_samples else MIN_SAMPLES
        if not (sizes := [size for size in sizes if size <= n]):
            have = "one sample" if n == 1 else f"{n} patients"
            raise FitError(f"DBSCAN needs more than {have} for its minimum size.")
        graph = DensityGraph(space.compact_distances(control), n, max(sizes), control)
        distinct: dict[bytes, _Setting] = {}
        for size in sizes:
            searched = np.unique(np.quantile(graph.core_distances(size), CORE_SHARES))
            for eps in [float(self.eps)] if self.eps else searched.tolist():
                labels = graph.labels(eps, size)
                if labels.tobytes() not in distinct:
                    distinct[labels.tobytes()] = _Setting(eps, size, labels, cluster_sizes(labels))
        return list(distinct.values())

    def _best(self, settings: list[_Setting], space: Space, control: Control) -> _Setting:
        rule, n = self.admissibility or Admissibility(), len(space)
        admissible = [each for each in settings if rule.allows(each.sizes, n)]
        split = [each for each in settings if len(each.sizes) > 1]
        covering = [each for each in split if sum(each.sizes) >= (1 - rule.max_noise) * n]
        candidates = admissible or covering or split or settings[-1:]
        if len(candidates) == 1:
            return candidates[0]
        labelings = [each.labels for each in candidates]
        silhouettes = silhouette_samples(space.distances(control), labelings, control)
        # Here noise scores 0, or the search would always shed as many patients as it may.
        return candidates[int(np.nansum(silhouettes, axis=1).argmax())]
