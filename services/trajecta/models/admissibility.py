"""Which clusterings may be selected. A split that peels off a few outliers scores well."""

import numpy as np
from pydantic import Field

from trajecta.arrays import Ints
from trajecta.schema import Options


class Admissibility(Options):
    """Limits on noise and on small clusters."""

    max_noise: float = Field(0.2, ge=0, le=1, description="The largest share of noise.")
    min_cluster: float = Field(
        0.05, ge=0, le=0.5, description="The smallest share in a cluster; at most 1 / 2k."
    )

    def smallest_allowed(self, k: int, total: int) -> float:
        return min(self.min_cluster, 0.5 / k) * total

    def allows(self, sizes: list[int], total: int) -> bool:
        return (
            len(sizes) >= 2
            and total - sum(sizes) <= self.max_noise * total + 1e-9
            and min(sizes) >= self.smallest_allowed(len(sizes), total) - 1e-9
        )


def cluster_sizes(labels: Ints) -> list[int]:
    """Noise is not counted."""
    return list(np.bincount(labels + 1)[1:].tolist())
