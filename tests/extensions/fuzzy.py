"""A model as a contributor would add it: fuzzy c-means (Bezdek 1981)."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from trajecta.models.base import Model
from trajecta.models.estimator import NClusters, Seed


@dataclass(eq=False, repr=False)
class FuzzyCMeans(Model):
    algorithm = "fuzzy"
    title = "fuzzy c-means"

    n_clusters: NClusters = 2
    _: KW_ONLY
    fuzziness: Annotated[float, Field(gt=1, description="Higher makes softer clusters.")] = 2
    random_state: Seed = 0

    def _fit(self, space, shared, control):
        vectors = space.items.as_vectors()
        shares = np.random.default_rng(self.seed_).dirichlet([1] * self.n_clusters, len(space))
        for _ in range(30):
            weights = shares**self.fuzziness
            centres = space.as_items(weights.T @ vectors / weights.sum(axis=0)[:, None])
            nearness = (space.distances_to(centres, control) + 1e-9) ** (2 / (1 - self.fuzziness))
            shares = nearness / nearness.sum(axis=1, keepdims=True)
        self._refer_to(space, centres)
        self.scores_ = {"partition_coefficient": float((shares**2).sum(axis=1).mean())}
        return shares.argmax(axis=1)
