"""An elastic distance as a contributor would add it: DTW of the values and their changes."""

import numpy as np
from pydantic import Field

from trajecta.distances.dtw import DTW
from trajecta.distances.elastic import ElasticDistance
from trajecta.series import Series


class SlopeDTW(ElasticDistance):
    name = "slope_dtw"
    title = "DTW distances of values and changes"

    slope_weight: float = Field(1, ge=0, description="Of a change, against a value.")

    def cross(self, queries, targets, control):
        return DTW(radius=self.band).cross(self._both(queries), self._both(targets), control)

    def _both(self, series):
        changes = np.diff(series.values, axis=0, prepend=0) * (series.steps > 0)[:, None]
        return Series(np.hstack([series.values, self.slope_weight * changes]), series.offsets)
