"""What an algorithm is given and what it returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads a subpackage only when it is used

from trajecta.arrays import Floats, Ints
from trajecta.clustering.options import Admissibility
from trajecta.control import Control
from trajecta.distance import dtw
from trajecta.distance.condensed import among, nearest_items
from trajecta.distance.series import Series


@dataclass
class Space:
    """The items to cluster, and work on them that algorithms share.

    A feature vector is a series of one step. With `metric` "dtw", `radius` is the band.
    """

    items: Series
    metric: str
    radius: int | None = None
    condensed: Floats | None = None
    trees: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of_features(cls, features: Floats, metric: str = "euclidean") -> "Space":
        return cls(Series.from_stack(features[:, None, :]), metric)

    def __len__(self) -> int:
        return len(self.items)

    def distances(self, control: Control) -> Floats:
        if self.condensed is None:
            if self.metric == "dtw":
                self.condensed = dtw.pairwise(self.items, self.radius, control)
            else:
                self.condensed = scipy.spatial.distance.pdist(self.items.values, self.metric)
        return self.condensed

    def distances_to(self, others: Series, control: Control) -> Floats:
        """A row per item and a column for each of the others."""
        if self.metric == "dtw":
            # DTW is symmetric, and a few targets would leave most vector lanes empty.
            if len(others) < len(self):
                return dtw.cross(others, self.items, self.radius, control).T
            return dtw.cross(self.items, others, self.radius, control)
        return np.asarray(
            scipy.spatial.distance.cdist(self.items.values, others.values, self.metric)
        )

    def take(self, chosen: Ints) -> "Space":
        part = None if self.condensed is None else among(self.condensed, len(self), chosen)
        return Space(self.items.take(chosen), self.metric, self.radius, part)

    @cached_property
    def nearest_other(self) -> Floats:
        """Each item's distance to its nearest neighbour."""
        return nearest_items(self.distances(Control()), len(self), 2)[1][:, 1]

    @cached_property
    def manhattan(self) -> "Space":
        return Space(self.items, "cityblock")


@dataclass(frozen=True)
class Request:
    """How to fit: the values of k that the data allows, and the job's settings."""

    ks: list[int]
    seed: int
    admissibility: Admissibility
    control: Control


@dataclass
class Fit:
    """One clustering, or the reason why there is none.

    Where the algorithm gives each item to its nearest prototype, `prototypes` has one for each
    cluster. `parameters` is whatever it found out about its own settings. `layout` is for
    drawing: small groups, each with one of its `members` and its size, and how they are arranged.
    """

    labels: Ints | None = None
    prototypes: Series | None = None
    parameters: dict[str, float] = field(default_factory=dict)
    k: int | None = None
    layout: dict[str, Any] | None = None
    reason: str | None = None

    @cached_property
    def sizes(self) -> list[int]:
        return [] if self.labels is None else np.bincount(self.labels + 1)[1:].tolist()
