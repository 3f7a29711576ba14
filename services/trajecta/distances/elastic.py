"""What distances that align two series in time have in common."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field

from trajecta.arrays import Floats
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.errors import FitError
from trajecta.series import Series

LARGEST_OPTION = 1e12


class ElasticDistance(Distance):
    """It takes series of any lengths, and keeps its alignments within `band`."""

    offered_for = ("series",)  # a window of a scan has no time to align
    is_elastic = True

    radius: Literal["auto"] | Annotated[int, Field(ge=0, le=10**15)] | None = Field(
        "auto",
        description="How many steps a value may be shifted. auto is a tenth of the length, and "
        "null is no limit.",
    )

    @property
    def band(self) -> int | None:
        assert self.radius != "auto", "call for_series first"
        return self.radius

    def for_length(self, length: float) -> Self:
        if self.radius != "auto":
            return self
        return self.model_copy(update={"radius": math.ceil(length / 10)})

    def average(self, members: Series, start: Floats, control: Control) -> Floats:
        """A plain mean would blur the shape of series that are not aligned."""
        raise FitError(f"{self.name} has no average of its own. Use kmedoids.")

    def cost(self, length: float, channels: int, length_sd: float = 0) -> float:
        width = length if self.band is None else min(length, 2 * self.band + 4 + length_sd)
        return length * width * channels
