"""A model with a rule of its own, which reads an option and an array that it has learned."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from trajecta.models.kmedoids import KMedoids


@dataclass(eq=False, repr=False, kw_only=True)
class WeightedMedoids(KMedoids):
    algorithm = "weighted"
    title = "weighted k-medoids"
    rule = "of the nearest medoid, favouring large clusters"
    saved_attributes = ("shares_",)

    favour: Annotated[float, Field(ge=0, description="How much a large cluster attracts.")] = 0

    def _fit(self, space, shared, control):
        self.shares_ = np.bincount(super()._fit(space, shared, control)) / len(space)
        return self.predict_space(space, control)

    def distances_to_clusters(self, space, control, own=None):
        distances, clusters = super().distances_to_clusters(space, control, own)
        return distances / self.shares_**self.favour, clusters
