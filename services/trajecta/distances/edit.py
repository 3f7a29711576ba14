"""Distances that edit one series into the other: TWE (Marteau 2009) and MSM (Stefan et al. 2013).

In both, deleting a point costs its change from the one before and a penalty. Matching two points
costs their gap, and that of the two before.
"""

import functools
import operator
from collections.abc import Iterable
from typing import ClassVar

import numpy as np
from pydantic import Field

from trajecta.arrays import Floats, true_spread
from trajecta.compiled import inlined
from trajecta.control import Control
from trajecta.distances.base import BLOCK, in_blocks
from trajecta.distances.elastic import LARGEST_OPTION
from trajecta.distances.rule import Cell, Vector, plain_gap
from trajecta.distances.table import TableDistance
from trajecta.lanes import absolute, load, minimum, minus, splat
from trajecta.series import Series


@inlined
def _edit(
    cell: Cell, gap: Vector, diagonal: Vector, up: Vector, left: Vector
) -> tuple[Vector, Vector]:
    """A point's first extra is the cost of deleting it."""
    total = minimum(minimum(diagonal + gap, left + load(cell.y, 0)), up + splat(cell.x[0]))
    return total, total + gap


def _changes(values: Floats) -> Floats:
    """A first point is never deleted, so its change may come from another series."""
    return np.diff(values, axis=0, prepend=values[:1])


class TWE(TableDistance):
    name = "twe"
    title = "time warp edit distances at the points’ own times, in median steps"
    is_timed = True
    looks_back: ClassVar = True
    extras: ClassVar = 2
    few_channels: ClassVar = 4
    cell_cost = 2.5

    stiffness: float = Field(
        0.001,
        ge=0,
        le=LARGEST_OPTION,
        description="ν, the cost of a unit of time: in a job, the usual time between visits.",
    )
    edit_penalty: float = Field(
        1.0, ge=0, le=LARGEST_OPTION, description="λ, the cost of leaving a value unmatched."
    )

    def total(
        self, cell: Cell, diagonal: Vector, up: Vector, left: Vector
    ) -> tuple[Vector, Vector]:
        offset = absolute(minus(load(cell.y, 1), splat(cell.x[1])))
        return _edit(cell, plain_gap(cell) + offset, diagonal, up, left)

    def points(self, series: Series) -> Series:
        values, times = series.values[:, :-1], self.stiffness * series.values[:, -1]
        deleting = np.linalg.norm(_changes(values), axis=1) + np.abs(_changes(times))
        return Series(
            np.column_stack([values, deleting + self.edit_penalty, times]), series.offsets
        )


class MSM(TableDistance):
    """The sum over the channels, each of which has its own path.

    Splitting or merging a costs the penalty and a's distance from the interval between b and d,
    which is (|a − b| + |a − d| − |b − d|) / 2. Along a path, the last two terms cancel but for the
    ends. What is left is the rule of editing on halved values, which takes half the instructions.
    """

    name = "msm"
    title = "move-split-merge distances"
    looks_back: ClassVar = True
    extras: ClassVar = 1
    cell_cost = 2

    split_cost: float = Field(
        1.0, ge=0, le=LARGEST_OPTION, description="c, the cost of splitting or merging a value."
    )
    slopes: bool = Field(False, description="Also compare how the values change. For dense series.")

    def total(
        self, cell: Cell, diagonal: Vector, up: Vector, left: Vector
    ) -> tuple[Vector, Vector]:
        return _edit(cell, plain_gap(cell), diagonal, up, left)

    def distance(self, last: Cell, total: Vector, onward: Vector) -> Vector:
        return onward

    def points(self, series: Series) -> Series:
        halves = series.values / 2
        return Series(
            np.hstack([halves, np.abs(_changes(halves)) + self.split_cost]), series.offsets
        )

    def cost(self, length: float, channels: int, length_sd: float = 0) -> float:
        return (1 + self.slopes) * super().cost(length, channels, length_sd)

    def cross(self, queries: Series, targets: Series, control: Control) -> Floats:
        parts = list(zip(self._parts(queries), self._parts(targets), strict=True))
        of_one = super().cross
        return _sum(of_one(*part, control.piece(at, len(parts))) for at, part in enumerate(parts))

    def pairwise(self, series: Series, control: Control, rows: range | None = None) -> Floats:
        parts, of_one = self._parts(series), super().pairwise

        def measure(some: range, control: Control) -> Floats:
            return _sum(
                of_one(part, control.piece(at, len(parts)), some) for at, part in enumerate(parts)
            )

        # Or each channel's matrix would stand beside their sum.
        return in_blocks(measure, len(series), rows, 5 * BLOCK // len(series), control)

    def _parts(self, series: Series) -> list[Series]:
        return series.each_channel() + (_slopes(series).each_channel() if self.slopes else [])

    def average(self, members: Series, start: Floats, control: Control) -> Floats:
        parts = zip(members.each_channel(), np.hsplit(start, members.channels), strict=True)
        return np.hstack([super().average(*part, control) for part in parts])


def _sum(parts: Iterable[Floats]) -> Floats:
    return functools.reduce(operator.iadd, parts)


def _slopes(series: Series) -> Series:
    """At each point, from its two neighbours; centred, and spread as widely as the values."""
    at, owners = np.arange(len(series.values)), series.owners
    before = np.maximum(at - 1, series.offsets[owners])
    after = np.minimum(at + 1, series.offsets[owners + 1] - 1)
    slopes = (series.values[after] - series.values[before]) / np.maximum(after - before, 1)[:, None]
    centred, spreads = Series(slopes, series.offsets).centred()
    spreads = true_spread(spreads, np.maximum.reduceat(np.abs(series.values), series.offsets[:-1]))
    factors = series.centred()[1] / np.where(spreads, spreads, np.inf)
    return Series(centred * factors[owners], series.offsets)
