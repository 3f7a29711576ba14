"""The city-block, or Manhattan, distance."""

import numpy as np
lazy from scipy.spatial.distance import cdist, pdist

from trajecta.arrays import Floats
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.series import Series


class Cityblock(Distance):
    name = "cityblock"
    title = "city-block distances"
    offered_for = ("vectors",)

    def cross(self, queries: Series, targets: Series, control: Control) -> Floats:
        return np.asarray(cdist(queries.as_vectors(), targets.as_vectors(), "cityblock"))

    def pairwise(self, series: Series, control: Control, rows: range | None = None) -> Floats:
        if rows is not None:
            return super().pairwise(series, control, rows)
        return np.asarray(pdist(series.as_vectors(), "cityblock"))

    def average(self, members: Series, start: Floats, control: Control) -> Floats:
        return np.asarray(np.median(members.stack(), axis=0))
