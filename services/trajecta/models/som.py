"""A self-organising map (MiniSom), whose winning neurons are then clustered by their weights."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
lazy from minisom import MiniSom
lazy from scipy.cluster import hierarchy

from trajecta.arrays import Floats, Ints
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.space import Space
from trajecta.errors import FitError
from trajecta.models.base import Cost, Model
from trajecta.models.estimator import NClusters, Seed
from trajecta.models.kernels.forest import cut
from trajecta.models.state import NeuronMap

STEPS_PER_NEURON = 10
MOST_REFERENCES = 10_000  # beyond this many items, looking through them all would be slow


class _Map(NamedTuple):
    weights: Floats  # of the neurons that won any item
    winner_of: Ints  # each item's place among those
    tree: Floats
    layout: NeuronMap


@dataclass(eq=False, repr=False)
class SOM(Model):
    """A self-organising map (Kohonen 1982), whose neurons are joined by Ward's linkage.

    The map has about 5 √n neurons, so one serves every k. The series must be equally long, and no
    matrix of distances is needed. New series go to the cluster of the nearest training series or,
    if there were over 10,000 of those, of the nearest neuron.

    Parameters
    ----------
    n_clusters : int, default 2
    random_state : int, RandomState or None, default 0
    threads : int, optional
        By default all cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Clusters count from 0, from the largest down.
    settings_ : dict
        The map's `side`.

    Examples
    --------
    >>> SOM(2).fit_predict([[0, 0], [0, 1], [1, 1], [8, 8], [8, 9]])
    array([0, 0, 0, 1, 1])
    """

    algorithm = "som"
    title = "a self-organising map"

    n_clusters: NClusters = 2
    _: KW_ONLY
    random_state: Seed = 0

    def cost(self, items: int, features: float, distance: Distance) -> Cost:
        return Cost(seconds=0.1 + 2e-7 * items * features, bytes=50 * items)

    def _shared_work(self, space: Space, ks: list[int], control: Control) -> _Map:
        vectors, rows = space.vectors()
        side = min(15, max(4, round(math.sqrt(5 * math.sqrt(len(space))))))
        steps = max(500, STEPS_PER_NEURON * side**2)
        som = MiniSom(side, side, vectors.shape[1], sigma=side / 4, random_seed=self.seed_)
        som.random_weights_init(vectors if len(rows) == len(vectors) else vectors[rows])
        order = np.resize(np.random.default_rng(self.seed_).permutation(len(space)), steps)
        som.train(vectors[rows[order]], steps)

        weights = som.get_weights().reshape(side**2, -1)
        blocks = space.blocks_to(space.as_items(weights), control)
        nearest = np.concatenate([block.argmin(axis=1) for block in blocks])
        winners, members, winner_of, sizes = np.unique_all(nearest)
        layout = NeuronMap(
            members=members.tolist(), sizes=sizes.tolist(), neurons=winners.tolist(), side=side
        )
        tree = hierarchy.linkage(weights[winners], "ward") if len(winners) > 1 else np.empty((0, 4))
        return _Map(weights[winners], winner_of, tree, layout)

    def _fit(self, space: Space, shared: _Map, control: Control) -> Ints:
        winners = len(shared.weights)
        if self.n_clusters > winners:
            raise FitError(f"Only {winners} neurons of the map won any patient.")
        neuron_labels = cut(shared.tree, winners - self.n_clusters)
        self.settings_, self.layout_ = {"side": shared.layout.side}, shared.layout
        if len(space) > MOST_REFERENCES:
            self._refer_to(space, space.as_items(shared.weights), neuron_labels)
        return neuron_labels[shared.winner_of]
