"""The table of one series against LANES others at once, a pair per vector lane.

One row of the table is kept in memory. Each pass over it computes a few rows, whose cells stay in
registers and depend on each other loosely enough to keep the vector units busy.

Cell (i, j) lies on diagonal j - i. Lanes of unequal length have unequal bands, so near a band's
edge each cell adds its diagonal's `barrier`: 0 in the lanes that allow it, infinity elsewhere.
"""

from typing import Any, NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel, unrolled
from trajecta.distances.rule import Cell, Pointer, Vector
from trajecta.lanes import (
    LANES,
    advance,
    load,
    minus,
    multiply_add,
    pointer_at,
    registers,
    splat,
    store,
)

# Rows in a pass, as many as the registers hold: at most, with one channel, and with a few
# channels or a rule that looks back.
ROWS, ROWS_OF_ONE, ROWS_OF_FEW = (4, 4, 4) if LANES == 16 else (4, 3, 2)
AHEAD = 16  # columns whose gaps are summed before their cells, if the channels are many


class Table(NamedTuple):
    rule: Any
    x: Pointer
    y: Pointer
    row: Pointer
    onward: Pointer  # the row as diagonal steps see it
    barrier: Pointer
    ahead: Pointer
    width: int  # of a point: its channels and the rule's extras


@inlined
def _channels(table: Table) -> int:
    return int(table.rule.few or table.width - table.rule.extras)


@inlined
def _rows(table: Table, is_single: bool) -> int:
    """Worked out where it is used, since only a constant unrolls the loops over them."""
    if is_single or not table.rule.few:
        return 1 if is_single else ROWS
    return ROWS_OF_FEW if table.rule.few > 1 or table.rule.looks_back else ROWS_OF_ONE


@unrolled
def _gaps(table: Table, gaps: Pointer, i: int, is_single: bool, j: int) -> None:
    """For each row of column j, the gap as a `Cell` has it."""
    x, y, channels = table.x, table.y, _channels(table)
    width, rows = channels + table.rule.extras, _rows(table, is_single)
    for r in range(rows):
        gap = minus(load(y, j * width), splat(x[(i + r) * width]))
        store(gaps, r, gap * gap if table.rule.few != 1 else gap)
    for c in range(1, channels):
        for r in range(rows):
            gap = load(y, j * width + c) - splat(x[(i + r) * width + c])
            store(gaps, r, multiply_add(gap, gap, load(gaps, r)))


@inlined
def _cell(table: Table, gap: Any, i: int, j: int) -> Cell:
    channels, width = _channels(table), _channels(table) + table.rule.extras
    x, y = advance(table.x, i * width + channels), advance(table.y, LANES * (j * width + channels))
    return Cell(gap, table.rule.few != 1, x, y)


@inlined
def _keep(table: Table, j: int, total: Vector, onward: Vector) -> None:
    store(table.row, j, total)
    if table.rule.looks_back:
        store(table.onward, j, onward)


@inlined
def _shifted(table: Table) -> Table:
    """A pass puts each new cell in the place of its diagonal one, so the row moves left by one."""
    rule, x, y, row, onward, barrier, ahead, width = table
    return Table(rule, x, y, advance(row, -LANES), advance(onward, -LANES), barrier, ahead, width)


@unrolled
def _columns(
    table: Table, state: Any, i: int, is_single: bool, start: int, stop: int, masked: bool
) -> None:
    """Fill columns `start:stop` of a pass from row `i` on.

    `state` holds each row's cell to the left: its total, and what that is onward.
    """
    rule, row, ahead, many = table.rule, table.row, table.ahead, not table.rule.few
    (lefts, onwards), gaps, rows = state, registers(), _rows(table, is_single)
    while start < stop:
        end = min(start + AHEAD, stop) if many else stop
        for j in range(start, end if many else start):  # the sums need all the registers
            _gaps(table, gaps, i, is_single, j)
            for r in range(rows):
                store(ahead, (j - start) * ROWS + r, load(gaps, r))
        for j in range(start, end):
            if not many:
                _gaps(table, gaps, i, is_single, j)
            diagonal = onward = load(table.onward, j)
            up = load(row, j + 1)
            for r in range(rows):
                gap = load(ahead, (j - start) * ROWS + r) if many else load(gaps, r)
                left = load(lefts, r)
                up, onward = rule.total(_cell(table, gap, i + r, j), diagonal, up, left)
                if masked:
                    barrier = load(table.barrier, j - i - r)
                    up, onward = up + barrier, onward + barrier
                diagonal = load(onwards, r) if rule.looks_back else left
                store(lefts, r, up)
                store(onwards, r, onward)
            _keep(table, j, up, onward)
        start = end


@unrolled
def _pass(table: Table, band: Any, i: int, is_single: bool, m: int) -> None:
    rows = _rows(table, is_single)
    any_from, all_from, all_to, any_to = band  # the diagonals that any lane, or all, allow
    start, stop = max(0, i + any_from), min(m, i + rows + any_to)
    free_start = min(max(start, i + rows - 1 + all_from), stop)
    free_stop = max(min(stop, i + all_to + 1), free_start)
    state = lefts, onwards = registers(), registers()
    for r in range(rows):
        store(lefts, r, splat(np.inf))
        store(onwards, r, splat(np.inf))
    _columns(table, state, i, is_single, start, free_start, True)
    _columns(table, state, i, is_single, free_start, free_stop, False)
    _columns(table, state, i, is_single, free_stop, stop, True)
    _keep(table, start - 1, splat(np.inf), splat(np.inf))
    _keep(table, stop, splat(np.inf), splat(np.inf))


@unrolled
def _filled(table: Table, band: Any, n: int, m: int) -> Table:
    rows = _rows(table, False)
    _keep(table, 0, splat(0.0), splat(0.0))
    for j in range(m):
        _keep(table, j + 1, splat(np.inf), splat(np.inf))
    for i in range(n % rows):
        _pass(table, band, i, True, m)
        table = _shifted(table)
    for i in range(n % rows, n, rows):
        _pass(table, band, i, False, m)
        table = _shifted(table)
    return table


@inlined
def _distances(table: Table, n: int, m: int) -> Any:
    last = _cell(table, splat(0.0), n - 1, m - 1)
    return table.rule.distance(last, load(table.row, m), load(table.onward, m))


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


def scratch_vectors(lengths: Ints, longest: int, width: int) -> int:
    """The room for two moving rows, a barrier around 0, the gaps ahead and the targets."""
    return 6 * longest + 2 + AHEAD * ROWS + int(lengths.sum() // LANES + 2 * longest) * width


@kernel
def fill_tile(
    rule: Any,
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
    width, room = x_values.shape[1], scratch.ctypes.data
    row, ends = pointer_at(room, LANES * longest), registers()
    onward = pointer_at(room, LANES * (3 * longest + 1)) if rule.looks_back else row
    barrier = pointer_at(room, LANES * (5 * longest + 2))
    ahead = pointer_at(room, LANES * (6 * longest + 2))
    packed = advance(ahead, LANES * AHEAD * ROWS)
    blocks = _pack(y_values, y_offsets, targets, packed)
    barrier_made_for = (0, 0, 0)
    for query in range(len(wanted_from)):
        n, wanted = x_offsets[query + 1] - x_offsets[query], wanted_from[query]
        x = pointer_at(x_values.ctypes.data, width * x_offsets[query])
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

            y = advance(packed, blocks[block, 0])
            table = Table(rule, x, y, row, onward, barrier, ahead, width)
            table = _filled(table, band, n, m)

            if first >= wanted:
                store(pointer_at(out.ctypes.data, origin + first), 0, _distances(table, n, m))
                continue
            for lane in range(lanes):
                target = targets[block * LANES + lane]
                if target >= wanted:
                    store(ends, 0, _distances(table, n, y_offsets[target + 1] - y_offsets[target]))
                    out[origin + target] = ends[lane]
