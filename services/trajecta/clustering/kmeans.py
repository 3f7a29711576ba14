"""K-means: with means on features, and with DTW barycentres on series."""

import numpy as np

from trajecta.clustering import kmedoids, lloyd
from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.options import Clusterer
from trajecta.control import Control
from trajecta.distance.barycentre import LONGEST_SERIES, improve_barycentre
from trajecta.distance.series import Series

MAX_ROUNDS = 50
TOLERANCE = 1e-3  # of the summed squared distances


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    if space.metric == "dtw":
        if space.items.lengths.max() > LONGEST_SERIES:
            reason = f"Barycentres take series of up to {LONGEST_SERIES:,} points."
            return [Fit(k=k, reason=reason) for k in request.ks]
        starts = kmedoids.fit(space, options, request)
        return [
            _with_barycentres(space, start, request.control.piece(at, len(starts)))
            for at, start in enumerate(starts)
        ]

    def on_features(k: int) -> Fit:
        assert options.starts is not None
        found = lloyd.best_of(space.items.values, k, options.starts, request.seed, request.control)
        return Fit(found.labels, Series.from_stack(found.centres[:, None]), k=k)

    return request.control.map(on_features, request.ks)


def _with_barycentres(space: Space, start: Fit, control: Control) -> Fit:
    """Lloyd's rounds from the medoids, with one step of DTW barycentre averaging in each."""
    found, cost = start, np.inf
    for _ in range(MAX_ROUNDS):
        assert found.labels is not None and found.prototypes is not None
        improved = [
            improve_barycentre(centre, space.items.take(members), space.radius, control.silent())
            for cluster, centre in enumerate(found.prototypes.split())
            for members in [np.flatnonzero(found.labels == cluster)]
        ]
        centres = Series.from_lengths(np.concatenate(improved), found.prototypes.lengths)
        distances = space.distances_to(centres, control.silent())
        labels, before = distances.argmin(axis=1), cost
        if len(np.unique(labels)) < len(centres):
            break  # keep the last round in which every cluster had members
        found, cost = Fit(labels, centres, k=start.k), (distances.min(axis=1) ** 2).sum()
        if cost >= before * (1 - TOLERANCE):
            break
    return found
