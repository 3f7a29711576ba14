"""A distance as a contributor would add it."""

from pydantic import Field
from scipy.spatial.distance import cdist

from trajecta.distances.base import Distance


class Minkowski(Distance):
    name = "minkowski"
    title = "Minkowski distances"

    power: float = Field(3, ge=1, description="Of the gaps, before they are summed.")

    def cross(self, queries, targets, control):
        return cdist(queries.as_vectors(), targets.as_vectors(), "minkowski", p=self.power)
