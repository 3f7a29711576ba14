"""Averaging along the best paths (Petitjean, Ketterlin and Gançarski 2011), a member per lane."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel
from trajecta.control import Control
from trajecta.distances.rule import Cell, Pointer
from trajecta.errors import FitError
from trajecta.lanes import (
    LANES,
    advance,
    aligned_zeros,
    exceeds,
    load,
    multiply_add,
    pointer_at,
    splat,
    store,
)
from trajecta.series import Series

LONGEST_SERIES = 2000  # the paths need a whole table for each thread


def check_length(members: Series, centre: Floats) -> None:
    if max(int(members.lengths.max()), len(centre)) > LONGEST_SERIES:
        raise FitError(f"kmeans averages series of up to {LONGEST_SERIES:,} points. Use kmedoids.")


def sum_over_batches(
    add: Callable[[Ints, int, int], Floats],
    members: Series,
    n: int,
    radius: int | None,
    control: Control,
) -> Floats:
    """`add` gets the first rows of some members, their length, and the radius for a centre of n."""
    lengths, batches = members.lengths, []
    for m in np.unique(lengths).tolist():  # of one length, so that all lanes have the same band
        starts, size = members.offsets[:-1][lengths == m], 16 * max(1, int(1e6 / (n * m)))
        band = n + m if radius is None else min(radius, n + m)
        batches += [(starts[at : at + size], m, band) for at in range(0, len(starts), size)]
    return np.asarray(np.sum(control.map(lambda batch: add(*batch), batches), axis=0))


def mean_of_aligned(
    rule: Any, centre: Floats, points: Series, members: Series, radius: int | None, control: Control
) -> Floats:
    """`centre` and `points` are in the form that the rule compares."""

    def add(starts: Ints, m: int, band: int) -> Floats:
        sums = np.zeros((len(centre), members.channels + 1))
        room = aligned_zeros(m * points.channels + 2 * (m + 1))
        _add_aligned(rule, centre, points.values, members.values, starts, m, band, room, sums)
        return sums

    sums = sum_over_batches(add, members, len(centre), radius, control)
    return np.asarray(sums[:, :-1] / sums[:, -1:])


@inlined
def put_in_lanes(points: Floats, starts: Ints, m: int, y: Pointer) -> None:
    for lane, start in enumerate(starts):
        source = pointer_at(points.ctypes.data, points.shape[1] * start)
        for at in range(m * points.shape[1]):
            y[at * LANES + lane] = source[at]


@inlined
def columns(i: int, n: int, m: int, radius: int) -> tuple[int, int]:
    """Where the band starts and stops in row i."""
    return max(0, i + min(0, m - n) - radius), min(m, i + max(0, m - n) + radius + 1)


@inlined
def cell_of(rule: Any, centre: Floats, y: Pointer, i: int, j: int) -> Cell:
    width = centre.shape[1]
    channels = rule.few or width - rule.extras
    x, y = pointer_at(centre.ctypes.data, i * width), advance(y, LANES * j * width)
    gap = load(y, 0) - splat(x[0])
    if channels > 1:
        gap = gap * gap
        for c in range(1, channels):
            other = load(y, c) - splat(x[c])
            gap = multiply_add(other, other, gap)
    return Cell(gap, channels > 1, advance(x, channels), advance(y, LANES * channels))


@kernel
def _add_aligned(
    rule: Any,
    centre: Floats,
    points: Floats,
    values: Floats,
    starts: Ints,
    m: int,
    radius: int,
    room: Floats,
    sums: Floats,
) -> None:
    """Add the values of each aligned point to its row of `sums`, whose last column counts them."""
    n, never = len(centre), splat(np.inf)
    row, onwards = pointer_at(room.ctypes.data, 0), pointer_at(room.ctypes.data, LANES * (m + 1))
    y = advance(onwards, LANES * (m + 1))
    # For each cell, the lanes whose best path does not come diagonally, and not from above.
    turns = np.empty((n, m, 2), np.uint16)
    for block in range(0, len(starts), LANES):
        put_in_lanes(points, starts[block : block + LANES], m, y)
        for j in range(2 * (m + 1)):
            store(row, j, never)
        store(onwards, 0, splat(0.0))
        for i in range(n):
            first, stop = columns(i, n, m, radius)
            diagonal, left = load(onwards, first), never
            store(onwards, first, never)
            for j in range(first, stop):
                cell, up = cell_of(rule, centre, y, i, j), load(row, j + 1)
                left, onward = rule.total(cell, diagonal, up, left)
                turns[i, j, 0] = exceeds(rule.total(cell, diagonal, never, never)[0], left)
                turns[i, j, 1] = exceeds(rule.total(cell, never, up, never)[0], left)
                diagonal = load(onwards, j + 1)
                store(row, j + 1, left)
                store(onwards, j + 1, onward)
        for lane, start in enumerate(starts[block : block + LANES]):
            i, j = n - 1, m - 1
            while i >= 0:
                for c in range(values.shape[1]):
                    sums[i, c] += values[start + j, c]
                sums[i, -1] += 1
                if not turns[i, j, 0] >> lane & 1:
                    i, j = i - 1, j - 1
                elif not turns[i, j, 1] >> lane & 1:
                    i -= 1
                else:
                    j -= 1
