"""A biomarker's scale: its bounds, and making it common to all."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from trajecta.arrays import Floats, true_spread
from trajecta.series import Series

PILE = 0.02  # the share of values at the lowest or highest one that makes it a floor or ceiling


class Scaling(BaseModel):
    """Learned from one cohort, and applied to any."""

    centre: list[float] = Field(description="What is subtracted from each biomarker or feature.")
    spread: list[float] = Field(description="What it is then divided by. A constant has 0.")

    @classmethod
    def learn(cls, values: Floats, scale: str) -> Self:
        centre, spread = np.zeros(values.shape[1]), np.ones(values.shape[1])
        if scale == "standard":
            centre = values.mean(axis=0)
            spread = true_spread(values.std(axis=0), centre)
        elif scale == "minmax":
            centre = values.min(axis=0)
            spread = true_spread(np.ptp(values, axis=0), centre)
        return cls(centre=centre.tolist(), spread=spread.tolist())

    def apply(self, values: Floats) -> Floats:
        return rescale(values, self.centre, self.spread)


def standardise_each(series: Series) -> Floats:
    centred, deviations = series.centred()
    return rescale(centred, 0, deviations[series.owners])


def bounds(values: Floats) -> tuple[float, float]:
    """The floor and the ceiling at which values pile up; infinite where there is none."""
    low, high = values.min(), values.max()
    enough = max(3, PILE * len(values))
    floor = low if (values == low).sum() >= enough else -np.inf
    return floor, high if (values == high).sum() >= enough else np.inf


def rescale(values: Floats, centre: ArrayLike, spread: ArrayLike) -> Floats:
    """A constant scales to zero."""
    return np.asarray((values - np.asarray(centre)) / np.where(spread, spread, np.inf))
