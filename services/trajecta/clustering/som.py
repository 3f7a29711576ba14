"""A self-organising map (MiniSom), whose winning neurons are then clustered by their weights.

The map's size depends only on the number of items, so one map serves every k.
"""

import math

import numpy as np
from minisom import MiniSom
from scipy.cluster import hierarchy

from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.hierarchical import cut
from trajecta.clustering.options import Clusterer
from trajecta.distance.series import Series

STEPS_PER_NEURON = 10


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    features = space.items.values
    side = min(15, max(4, round(math.sqrt(5 * math.sqrt(len(space))))))  # about 5 √n neurons
    steps = max(500, STEPS_PER_NEURON * side**2)
    som = MiniSom(side, side, features.shape[1], sigma=side / 4, random_seed=request.seed)
    som.random_weights_init(features)
    order = np.resize(np.random.default_rng(request.seed).permutation(len(space)), steps)
    som.train(features[order], steps)

    weights = som.get_weights().reshape(side**2, -1)
    nearest = space.distances_to(Series.from_stack(weights[:, None]), request.control).argmin(
        axis=1
    )
    winners, members, winner_of, sizes = np.unique_all(nearest)
    layout = {
        "members": members.tolist(),
        "sizes": sizes.tolist(),
        "neurons": winners.tolist(),
        "side": side,
    }
    tree = hierarchy.linkage(weights[winners], "ward") if len(winners) > 1 else np.empty((0, 4))
    return [
        Fit(cut(tree, len(winners) - k)[winner_of], parameters={"side": side}, k=k, layout=layout)
        if k <= len(winners)
        else Fit(k=k, reason=f"Only {len(winners)} neurons of the map won any patient.")
        for k in request.ks
    ]
