"""Dynamic time warping, and its amerced form (Herrmann and Webb 2023)."""

from typing import ClassVar

from pydantic import Field

from trajecta.distances.elastic import LARGEST_OPTION
from trajecta.distances.rule import Cell, Vector, plus_squared_gap
from trajecta.distances.table import TableDistance
from trajecta.lanes import minimum, splat, square_root


class DTW(TableDistance):
    """The root of the summed squared gaps along the best path, which all channels share."""

    name = "dtw"
    title = "dynamic time warping distances"
    few_channels: ClassVar = 4

    def total(
        self, cell: Cell, diagonal: Vector, up: Vector, left: Vector
    ) -> tuple[Vector, Vector]:
        total = plus_squared_gap(minimum(minimum(diagonal, left), up), cell)
        return total, total

    def distance(self, last: Cell, total: Vector, onward: Vector) -> Vector:
        return square_root(total)


class ADTW(DTW):
    name = "adtw"
    title = "amerced dynamic time warping distances"
    cell_cost = 1.3

    warp_penalty: float = Field(
        1.0, ge=0, le=LARGEST_OPTION, description="ω, the cost of each step that shifts a value."
    )

    @property
    def setting(self) -> float:
        return self.warp_penalty

    def total(
        self, cell: Cell, diagonal: Vector, up: Vector, left: Vector
    ) -> tuple[Vector, Vector]:
        total = plus_squared_gap(minimum(diagonal, minimum(left, up) + splat(self.setting)), cell)
        return total, total
