"""The soft-DTW divergence (Cuturi and Blondel 2017; Blondel, Mensch and Vert 2021).

Soft-DTW, s, weighs all paths where DTW takes the best. It can be negative, and is not 0 between
equal series, so the divergence is s(x, y) − s(x, x) / 2 − s(y, y) / 2. Tables are in units of γ.
"""

import math
from itertools import batched
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel
from trajecta.control import Control
from trajecta.distances import barycentre
from trajecta.distances.barycentre import cell_of, columns, put_in_lanes
from trajecta.distances.elastic import LARGEST_OPTION
from trajecta.distances.rule import Cell, Pointer, Vector, plus_squared_gap
from trajecta.distances.table import TableDistance
from trajecta.lanes import (
    LANES,
    advance,
    aligned_zeros,
    load,
    maximum,
    minimum,
    multiply_add,
    pointer_at,
    splat,
    store,
)
from trajecta.series import Series

NEGLIGIBLE = -40.0  # its exponential is lost beside 1
# Each series from its highest power down, in pairs of coefficients.
EXP_SERIES = tuple(
    batched((1 / math.factorial(n) / 64**n for n in range(9, -1, -1)), 2, strict=True)
)
LOG_SERIES = tuple(batched((2 / n for n in range(23, 0, -2)), 2, strict=True))


@inlined
def _polynomial(x: Vector, pairs: tuple[tuple[float, ...], ...]) -> Vector:
    """By pairs, which halves the chain of steps that wait for each other."""
    found = multiply_add(splat(pairs[0][0]), x, splat(pairs[0][1]))
    for odd, even in pairs[1:]:
        found = multiply_add(found, x * x, multiply_add(splat(odd), x, splat(even)))
    return found


@inlined
def _exp(x: Vector) -> Vector:
    """For x ≤ 0, within 1e-14: the 64th power of a series. Not a number counts as negligible."""
    found = _polynomial(maximum(x, splat(NEGLIGIBLE)), EXP_SERIES)
    for _ in range(6):
        found = found * found
    return found


@inlined
def _log(x: Vector) -> Vector:
    """For x from 1 to 3, by the series of the inverse hyperbolic tangent around √3."""
    z = (x - splat(math.sqrt(3))) / (x + splat(math.sqrt(3)))
    return multiply_add(_polynomial(z * z, LOG_SERIES), z, splat(math.log(3) / 2))


class SoftDTW(TableDistance):
    name = "soft_dtw"
    title = "soft-DTW divergences"
    is_squared = True
    extras: ClassVar = 1  # half of s(x, x)
    cell_cost = 30

    gamma: float = Field(
        1.0,
        ge=1 / LARGEST_OPTION,
        le=LARGEST_OPTION,
        description="γ, how much paths other than the best count.",
    )

    @property
    def setting(self) -> float:
        return self.gamma

    def total(
        self, cell: Cell, diagonal: Vector, up: Vector, left: Vector
    ) -> tuple[Vector, Vector]:
        side = minimum(up, left)
        least = minimum(diagonal, side)
        others = _exp(least - maximum(diagonal, side)) + _exp(least - maximum(up, left))
        total = plus_squared_gap(least, cell) - _log(splat(1.0) + others)
        return total, total

    def distance(self, last: Cell, total: Vector, onward: Vector) -> Vector:
        return maximum(total - (splat(last.x[0]) + load(last.y, 0)), splat(0.0)) * splat(
            self.setting
        )

    def points(self, series: Series) -> Series:
        def with_halves() -> Series:
            points = self._without_halves(series)
            room = aligned_zeros(int(series.lengths.max()) * (points.channels + 1) + 1)
            radius = min(len(series.values), math.inf if self.band is None else self.band)
            _add_halves(
                self.for_kernels(points.channels), points.values, points.offsets, int(radius), room
            )
            return points

        return series.derived(self, with_halves)

    def _without_halves(self, series: Series) -> Series:
        values = np.pad(series.values / math.sqrt(self.gamma), ((0, 0), (0, 1)))
        return Series(values, series.offsets)

    def average(self, members: Series, start: Floats, control: Control) -> Floats:
        """A step down the gradient of the summed divergences, as long as DTW's averaging takes."""
        barycentre.check_length(members, start)
        centre = Series.from_stack(start[None])
        pulls, own = (self._expected_sums(centre, each, control) for each in (members, centre))
        # Alignment with itself smooths the centre, and the divergence takes that back.
        sharpening = len(members) * (own[:, -1:] * start - own[:, :-1])
        return np.asarray((pulls[:, :-1] + sharpening) / pulls[:, -1:])

    def _expected_sums(self, centre: Series, members: Series, control: Control) -> Floats:
        """For each point of the centre, the members' values and 1, by their chance to meet it."""
        x, points = self._without_halves(centre).values, self._without_halves(members).values
        n, width = x.shape

        def add(starts: Ints, m: int, band: int) -> Floats:
            wide = min(m, 2 * band + 1 + abs(m - n))
            sums, room = aligned_zeros(n * width), aligned_zeros(m * (width + 1) + 1)
            _add_expected(
                self.for_kernels(width),
                x,
                points,
                starts,
                m,
                band,
                room,
                aligned_zeros(2 * n * wide),
                sums,
            )
            return sums.reshape(n, width, LANES).sum(axis=2)

        sums = barycentre.sum_over_batches(add, members, n, self.band, control)
        sums[:, :-1] *= math.sqrt(self.gamma)
        return sums


@inlined
def _fill(
    rule: Any, x: Floats, y: Pointer, m: int, radius: int, row: Pointer, shares: Pointer | None
) -> None:
    """`shares` gets, cell after cell, those of its paths that come diagonally and from above."""
    n, never, at = len(x), splat(np.inf), 0
    for j in range(m + 1):
        store(row, j, never if j else splat(0.0))
    for i in range(n):
        first, stop = columns(i, n, m, radius)
        diagonal, left = load(row, first), never
        store(row, first, never)
        for j in range(first, stop):
            cell, up = cell_of(rule, x, y, i, j), load(row, j + 1)
            left = rule.total(cell, diagonal, up, left)[0]
            if shares is not None:
                store(shares, at, _exp(left - plus_squared_gap(diagonal, cell)))
                store(shares, at + 1, _exp(left - plus_squared_gap(up, cell)))
            diagonal, at = up, at + 2
            store(row, j + 1, left)


@kernel
def _add_halves(rule: Any, points: Floats, offsets: Ints, radius: int, room: Floats) -> None:
    for at in range(len(offsets) - 1):
        x, row = points[offsets[at] : offsets[at + 1]], pointer_at(room.ctypes.data, 0)
        y = advance(row, LANES * (len(x) + 1))
        put_in_lanes(points, offsets[at : at + 1], len(x), y)
        _fill(rule, x, y, len(x), radius, row, None)
        x[:, -1] = row[LANES * len(x)] / 2


@kernel
def _add_expected(
    rule: Any,
    x: Floats,
    points: Floats,
    starts: Ints,
    m: int,
    radius: int,
    room: Floats,
    table: Floats,
    lane_sums: Floats,
) -> None:
    """Walks back from the last cell, passing each cell's chance on to the three before it."""
    (n, width), zero = x.shape, splat(0.0)
    row, shares = pointer_at(room.ctypes.data, 0), pointer_at(table.ctypes.data, 0)
    y, sums = advance(row, LANES * (m + 1)), pointer_at(lane_sums.ctypes.data, 0)
    cells = sum([columns(i, n, m, radius)[1] - columns(i, n, m, radius)[0] for i in range(n)])
    for block in range(0, len(starts), LANES):
        own, at = starts[block : block + LANES], 2 * cells
        put_in_lanes(points, own, m, y)
        _fill(rule, x, y, m, radius, row, shares)
        room[: LANES * (m + 1)] = 0
        room[LANES * m : LANES * m + len(own)] = 1
        for i in range(n - 1, -1, -1):
            first, stop = columns(i, n, m, radius)
            from_right = to_diagonal = zero
            for j in range(stop - 1, first - 1, -1):
                chance, at = load(row, j + 1) + from_right, at - 2
                to_up = chance * load(shares, at + 1)
                store(row, j + 1, to_up + to_diagonal)
                to_diagonal = chance * load(shares, at)
                from_right = chance - to_up - to_diagonal
                for c in range(width):
                    value = load(y, j * width + c) if c < width - 1 else splat(1.0)
                    store(
                        sums, i * width + c, multiply_add(chance, value, load(sums, i * width + c))
                    )
            store(row, first, to_diagonal)
