"""DTW of one series against LANES others at once, a pair per vector lane.

One row of the table is kept in memory. Each pass over it computes ROWS rows, whose cells stay
in registers and depend on each other loosely enough to keep the vector units busy.

Cell (i, j) lies on diagonal j - i. Lanes of unequal length have unequal bands, so near a band's
edge each cell adds its diagonal's `barrier`: 0 in the lanes that allow it, infinity elsewhere.
"""

from typing import Any

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel
from trajecta.distance.lanes import (
    LANES,
    load,
    minimum,
    multiply_add,
    pointer_at,
    registers,
    splat,
    square_root,
    store,
)

ROWS = 4


@inlined
def _costs(table: Any, i: int, rows: int, start: int, stop: int, channels: int) -> None:
    """Sum the channels' squared gaps ahead of the cells, off their chain of dependencies."""
    x, y, _, _, cost = table
    sums = registers()
    for j in range(start, stop):
        for r in range(rows):
            gap = load(y, j * channels) - splat(x[(i + r) * channels])
            store(sums, r, gap * gap)
        for c in range(1, channels):
            for r in range(rows):
                gap = load(y, j * channels + c) - splat(x[(i + r) * channels + c])
                store(sums, r, multiply_add(gap, gap, load(sums, r)))
        for r in range(rows):
            store(cost, j * ROWS + r, load(sums, r))


@inlined
def _columns(
    table: Any, state: Any, i: int, rows: int, start: int, stop: int, channels: int, masked: bool
) -> None:
    """Fill columns `start:stop` of rows `i:i + rows`.

    `state` holds the cell to the left in each row and, at ROWS, the first row's diagonal.
    """
    x, y, row, barrier, cost = table
    for j in range(start, stop):
        up, diagonal = load(row, j + 1), load(state, ROWS)
        store(state, ROWS, up)
        for r in range(rows):
            left = load(state, r)
            best = minimum(minimum(diagonal, left), up)
            if channels > 1:
                up = best + load(cost, j * ROWS + r)
            else:
                gap = load(y, j) - splat(x[i + r])
                up = multiply_add(gap, gap, best)
            if masked:
                up = up + load(barrier, j - i - r)
            store(state, r, up)
            diagonal = left
        store(row, j + 1, up)


@inlined
def _pass(table: Any, band: Any, i: int, rows: int, m: int, channels: int) -> None:
    row = table[2]
    any_from, all_from, all_to, any_to = band  # the diagonals that any lane, or all, allow
    start, stop = max(0, i + any_from), min(m, i + rows + any_to)
    free_start = min(max(start, i + rows - 1 + all_from), stop)
    free_stop = max(min(stop, i + all_to + 1), free_start)
    if channels > 1:
        _costs(table, i, rows, start, stop, channels)
    state = registers()
    for r in range(rows):
        store(state, r, splat(np.inf))
    store(state, ROWS, load(row, start))
    store(row, start, splat(np.inf))
    _columns(table, state, i, rows, start, free_start, channels, True)
    _columns(table, state, i, rows, free_start, free_stop, channels, False)
    _columns(table, state, i, rows, free_stop, stop, channels, True)


@inlined
def _fill(table: Any, band: Any, n: int, m: int, channels: int) -> None:
    row = table[2]
    store(row, 0, splat(0.0))
    for j in range(m):
        store(row, j + 1, splat(np.inf))
    for i in range(n % ROWS):
        _pass(table, band, i, 1, m, channels)
    for i in range(n % ROWS, n, ROWS):
        _pass(table, band, i, ROWS, m, channels)


def scratch_vectors(longest: int, channels: int) -> int:
    """The room that `fill_tile` needs: targets, a row, a barrier on both sides of 0, and costs."""
    return longest * (channels + 3 + ROWS) + 1


@kernel
def fill_tile(
    x_values: Floats,
    x_offsets: Ints,
    y_values: Floats,
    y_offsets: Ints,
    targets: Ints,
    radius: int,
    wanted_from: Ints,
    out_offsets: Ints,
    out: Floats,
    scratch: Floats,
    longest: int,
) -> None:
    """Write the distance of query `q` and each target `t >= wanted_from[q]`.

    It goes to `out[out_offsets[q] + t]`. `targets` is sorted by length, then by number.
    """
    channels = x_values.shape[1]
    y = pointer_at(scratch.ctypes.data, 0)
    row = pointer_at(scratch.ctypes.data, LANES * longest * channels)
    barrier = pointer_at(scratch.ctypes.data, LANES * (longest * (channels + 2) + 1))
    cost = pointer_at(scratch.ctypes.data, LANES * (longest * (channels + 3) + 1))
    barrier_made_for = (0, 0, 0)
    for block in range(0, len(targets), LANES):
        lanes = min(LANES, len(targets) - block)
        head, latest, m = targets[block], 0, 0
        for lane in range(lanes):
            target = targets[block + lane]
            latest, m = max(latest, target), y_offsets[target + 1] - y_offsets[target]
            source = pointer_at(y_values.ctypes.data, channels * y_offsets[target])
            for at in range(m * channels):
                y[at * LANES + lane] = source[at]
        shortest = y_offsets[head + 1] - y_offsets[head]
        consecutive = shortest == m and lanes == LANES and latest - head == LANES - 1

        for query in range(len(wanted_from)):
            if latest < wanted_from[query]:
                continue
            n = x_offsets[query + 1] - x_offsets[query]
            band = (
                min(0, shortest - n) - radius,
                min(0, m - n) - radius,
                max(0, shortest - n) + radius,
                max(0, m - n) + radius,
            )
            if radius < max(n, m) and (shortest != m or barrier_made_for != (n, m, m)):
                barrier_made_for = (n, shortest, m)
                for lane in range(lanes):
                    target = targets[block + lane]
                    extra = y_offsets[target + 1] - y_offsets[target] - n
                    for d in range(max(1 - n, band[0] - ROWS), min(m, band[3] + ROWS)):
                        inside = min(0, extra) - radius <= d <= max(0, extra) + radius
                        barrier[d * LANES + lane] = 0.0 if inside else np.inf

            x = pointer_at(x_values.ctypes.data, channels * x_offsets[query])
            table = (x, y, row, barrier, cost)
            # LLVM unrolls a constant number of channels, which is about a fifth faster.
            if channels == 1:
                _fill(table, band, n, m, 1)
            elif channels == 2:
                _fill(table, band, n, m, 2)
            elif channels == 3:
                _fill(table, band, n, m, 3)
            else:
                _fill(table, band, n, m, channels)

            distances = pointer_at(out.ctypes.data, out_offsets[query])
            if consecutive and head >= wanted_from[query]:
                all_lanes = pointer_at(out.ctypes.data, out_offsets[query] + head)
                store(all_lanes, 0, square_root(load(row, m)))
                continue
            for lane in range(lanes):
                target = targets[block + lane]
                if target >= wanted_from[query]:
                    length = y_offsets[target + 1] - y_offsets[target]
                    distances[target] = np.sqrt(row[length * LANES + lane])
