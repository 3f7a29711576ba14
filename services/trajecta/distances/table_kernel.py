"""DTW of one series against LANES others at once, a pair per vector lane.

One row of the table is kept in memory. Each pass over it computes a few rows, whose cells stay in
registers and depend on each other loosely enough to keep the vector units busy.

Cell (i, j) lies on diagonal j - i. Lanes of unequal length have unequal bands, so near a band's
edge each cell adds its diagonal's `barrier`: 0 in the lanes that allow it, infinity elsewhere.
"""

from typing import Any

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel, unrolled
from trajecta.lanes import (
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

# Rows in a pass, as many as the registers hold: at most, with one channel, and with two to four.
ROWS, ROWS_OF_ONE, ROWS_OF_FEW = (4, 4, 4) if LANES == 16 else (4, 3, 2)
AHEAD = 16  # columns whose costs are summed before their cells, if the channels are many


@unrolled
def _costs(table: Any, cost: Any, i: int, rows: int, j: int, channels: int) -> None:
    """For each row of column j, the channels' summed squared gaps; of one channel, the gap."""
    x, y, _, _, _, minus_one = table
    for r in range(rows):
        # On AMD the minimums keep the adders busy, so a multiplier does this subtraction.
        gap = multiply_add(splat(x[(i + r) * channels]), splat(minus_one), load(y, j * channels))
        store(cost, r, gap * gap if channels > 1 else gap)
    for c in range(1, channels):
        for r in range(rows):
            gap = load(y, j * channels + c) - splat(x[(i + r) * channels + c])
            store(cost, r, multiply_add(gap, gap, load(cost, r)))


@unrolled
def _columns(
    table: Any, state: Any, i: int, rows: int, start: int, stop: int, shape: Any, masked: bool
) -> None:
    """Fill columns `start:stop` of rows `i:i + rows`.

    `state` holds the cell to the left in each row and, at ROWS, the first row's diagonal.
    """
    _, _, row, barrier, ahead, _ = table
    channels, many = shape
    cost = registers()
    while start < stop:
        end = min(start + AHEAD, stop) if many else stop
        for j in range(start, end if many else start):  # the sums need all the registers
            _costs(table, cost, i, rows, j, channels)
            for r in range(rows):
                store(ahead, (j - start) * ROWS + r, load(cost, r))
        for j in range(start, end):
            if not many:
                _costs(table, cost, i, rows, j, channels)
            up, diagonal = load(row, j + 1), load(state, ROWS)
            store(state, ROWS, up)
            for r in range(rows):
                own = load(ahead, (j - start) * ROWS + r) if many else load(cost, r)
                left = load(state, r)
                best = minimum(minimum(diagonal, left), up)
                up = best + own if many or channels > 1 else multiply_add(own, own, best)
                if masked:
                    up = up + load(barrier, j - i - r)
                store(state, r, up)
                diagonal = left
            store(row, j + 1, up)
        start = end


@unrolled
def _pass(table: Any, band: Any, i: int, rows: int, m: int, shape: Any) -> None:
    row = table[2]
    any_from, all_from, all_to, any_to = band  # the diagonals that any lane, or all, allow
    start, stop = max(0, i + any_from), min(m, i + rows + any_to)
    free_start = min(max(start, i + rows - 1 + all_from), stop)
    free_stop = max(min(stop, i + all_to + 1), free_start)
    state = registers()
    for r in range(rows):
        store(state, r, splat(np.inf))
    store(state, ROWS, load(row, start))
    store(row, start, splat(np.inf))
    _columns(table, state, i, rows, start, free_start, shape, True)
    _columns(table, state, i, rows, free_start, free_stop, shape, False)
    _columns(table, state, i, rows, free_stop, stop, shape, True)


@unrolled
def _fill(table: Any, band: Any, n: int, m: int, rows: int, shape: Any) -> None:
    row = table[2]
    store(row, 0, splat(0.0))
    for j in range(m):
        store(row, j + 1, splat(np.inf))
    for i in range(n % rows):
        _pass(table, band, i, 1, m, shape)
    for i in range(n % rows, n, rows):
        _pass(table, band, i, rows, m, shape)


@inlined
def _pack(values: Floats, offsets: Ints, targets: Ints, packed: Any) -> Ints:
    """Put each LANES targets side by side. Returns a row for each such block: where it starts, its
    shortest and longest length, its last target, and its first if they are consecutive, or -1.
    """
    blocks, start = np.empty((-(-len(targets) // LANES), 5), np.int64), 0
    for block, about in enumerate(blocks):
        own, last, m = targets[block * LANES : (block + 1) * LANES], 0, 0
        for lane, target in enumerate(own):
            last, m = max(last, target), offsets[target + 1] - offsets[target]
            source = pointer_at(values.ctypes.data, values.shape[1] * offsets[target])
            for at in range(m * values.shape[1]):
                packed[start + at * LANES + lane] = source[at]
        shortest = offsets[own[0] + 1] - offsets[own[0]]
        consecutive = shortest == m and len(own) == LANES and last - own[0] == LANES - 1
        about[0], about[1], about[2], about[3] = start, shortest, m, last
        about[4] = own[0] if consecutive else -1
        start += LANES * m * values.shape[1]
    return blocks


def scratch_vectors(lengths: Ints, longest: int, channels: int) -> int:
    """The room for a row, a barrier on both sides of 0, the costs ahead and the targets."""
    return 3 * longest + 1 + AHEAD * ROWS + int(lengths.sum() // LANES + 2 * longest) * channels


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
    channels, packed = x_values.shape[1], LANES * (3 * longest + 1 + AHEAD * ROWS)
    row = pointer_at(scratch.ctypes.data, 0)
    barrier = pointer_at(scratch.ctypes.data, LANES * (2 * longest + 1))
    ahead = pointer_at(scratch.ctypes.data, LANES * (3 * longest + 1))
    blocks = _pack(y_values, y_offsets, targets, pointer_at(scratch.ctypes.data, packed))
    minus_one = -1.0 if longest > 0 else 0.0  # LLVM would turn a constant back into a subtraction
    barrier_made_for = (0, 0, 0)
    for query in range(len(wanted_from)):
        n, wanted = x_offsets[query + 1] - x_offsets[query], wanted_from[query]
        x = pointer_at(x_values.ctypes.data, channels * x_offsets[query])
        origin = out_offsets[query]
        for block in range(len(blocks)):
            if blocks[block, 3] < wanted:
                continue
            shortest, m, first = blocks[block, 1], blocks[block, 2], blocks[block, 4]
            lanes = min(LANES, len(targets) - block * LANES)
            band = (
                min(0, shortest - n) - radius,
                min(0, m - n) - radius,
                max(0, shortest - n) + radius,
                max(0, m - n) + radius,
            )
            if radius < max(n, m) and (shortest != m or barrier_made_for != (n, m, m)):
                barrier_made_for = (n, shortest, m) if lanes == LANES else (0, 0, 0)
                for lane in range(lanes):
                    target = targets[block * LANES + lane]
                    extra = y_offsets[target + 1] - y_offsets[target] - n
                    for d in range(max(1 - n, band[0] - ROWS), min(m, band[3] + ROWS)):
                        inside = min(0, extra) - radius <= d <= max(0, extra) + radius
                        barrier[d * LANES + lane] = 0.0 if inside else np.inf

            y = pointer_at(scratch.ctypes.data, packed + blocks[block, 0])
            table = (x, y, row, barrier, ahead, minus_one)
            if channels == 1:
                _fill(table, band, n, m, ROWS_OF_ONE, (1, False))
            elif channels == 2:
                _fill(table, band, n, m, ROWS_OF_FEW, (2, False))
            elif channels == 3:
                _fill(table, band, n, m, ROWS_OF_FEW, (3, False))
            elif channels == 4:
                _fill(table, band, n, m, ROWS_OF_FEW, (4, False))
            else:
                _fill(table, band, n, m, ROWS, (channels, True))

            if first >= wanted:
                store(pointer_at(out.ctypes.data, origin + first), 0, square_root(load(row, m)))
                continue
            for lane in range(lanes):
                target = targets[block * LANES + lane]
                if target >= wanted:
                    length = y_offsets[target + 1] - y_offsets[target]
                    out[origin + target] = np.sqrt(row[length * LANES + lane])
