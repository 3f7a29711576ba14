"""Hierarchical trees by a chain of nearest neighbours (Murtagh 1983).

The trees are SciPy's, but the matrix is neither copied nor changed. Only merged clusters and the
end of the chain get a whole row of distances, which can be searched and updated in vector lanes.
Those rows take at most 0.6 times the matrix, and usually far less.

One more linkage is known: the median of all distances between two clusters' members. (SciPy's
"median" averages centroids.) The median of a union lies between those of its parts, so the lower of
the two is a bound that spares most medians from ever being computed. Bounds have a negative sign.
"""

from typing import Any, NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints, Singles
from trajecta.compiled import inlined, kernel, reordered
from trajecta.control import Control
from trajecta.distances.condensed import pair_index, row_start
from trajecta.models.kernels.forest import tree_from_merges

LINKAGES = ("single", "complete", "average", "ward", "median")
SINGLE, COMPLETE, AVERAGE, WARD, MEDIAN = range(len(LINKAGES))

HELD_LINKS = 32  # single items deeper in the chain give up their rows
GONE_SHARE = 0.08  # of the columns, before the rows are closed up
BLOCK = 256


class _State(NamedTuple):
    """A cluster is known by its column. The columns are in the order of their last members."""

    item: Ints  # the last member
    sizes: Ints  # 0 once it is merged away
    gone: Any  # infinity once it is merged away, and 0 before
    row_of: Ints  # or -1
    column_of: Ints  # for each row in use; those are the first ones
    chain: Ints
    counts: Ints  # the rows in use, and the length of the chain
    next_member: Ints  # by item, in a ring
    merges: Floats


def build_tree(condensed: Floats | Singles, n: int, linkage: str, control: Control) -> Floats:
    state = _State(
        item=np.arange(n),
        sizes=np.ones(n, np.int64),
        gone=np.zeros(n, condensed.dtype),
        row_of=np.full(n, -1),
        column_of=np.empty(n + 1, np.int64),
        chain=np.empty(n, np.int64),
        counts=np.zeros(2, np.int64),
        next_member=np.arange(n),
        merges=np.empty((n - 1, 3)),
    )
    # With w columns, at most n - w + GONE_SHARE w clusters are merged ones. Pages that are never
    # written cost no memory.
    room = np.empty(int(n * n / 4 / (1 - GONE_SHARE)) + (HELD_LINKS + 4) * n, condensed.dtype)
    done, kind = 0, LINKAGES.index(linkage)
    while done < n - 1:
        width = len(state.item)
        rows = room[: len(room) // width * width].reshape(-1, width)
        end = min(done + max(int(GONE_SHARE * width), HELD_LINKS), n - 1)
        for start in range(done, end, at_once := 1 + 2_000_000 // width):
            _merge(condensed, rows, state, kind, start, min(start + at_once, end))
            control.report(1 - (1 - start / n) ** 2)
        done, state = end, _close_up(room, state)
    return tree_from_merges(state.merges[np.argsort(state.merges[:, 2], kind="stable")])


def _close_up(room: Any, state: _State) -> _State:
    """Drop the columns that are gone."""
    left, (held, depth) = np.flatnonzero(state.sizes), state.counts
    _keep_columns(room, held, len(state.item), left)
    for columns in (state.column_of[:held], state.chain[:depth]):
        columns[:] = np.searchsorted(left, columns)
    by_column = ("item", "sizes", "gone", "row_of")
    return state._replace(**{name: getattr(state, name)[left] for name in by_column})


@kernel
def _keep_columns(room: Any, held: int, width: int, left: Ints) -> None:
    for row in range(held):
        source, target = room[row * width :], room[row * len(left) :]
        for at in range(len(left)):
            target[at] = source[np.uintp(left[at])]


@inlined
def _hold(condensed: Any, rows: Any, state: Any, column: int) -> None:
    """Give a single item a row: from the matrix, and from the rows of the others that have one."""
    n, held, own = len(state.next_member), state.counts[0], state.item[column]
    row, item, sizes = rows[held], state.item, state.sizes
    for other in range(column):
        # Without a branch, so that many reads wait for memory at once.
        at = (row_start(n, item[other]) + own - item[other] - 1) * (sizes[other] == 1)
        row[other] = condensed[np.uintp(at)]
    later, after = row[column + 1 :], item[column + 1 :]
    start = row_start(n, own) - own - 1
    for other in range(len(later)):
        later[other] = condensed[np.uintp(start + after[other])]
    row[column] = 0
    for other in range(held):
        row[np.uintp(state.column_of[other])] = rows[other, np.uintp(column)]
    state.row_of[column], state.column_of[held], state.counts[0] = held, column, held + 1


@inlined
def _release(rows: Any, state: Any, column: int) -> None:
    """The last row in use moves into the gap."""
    gap, last = state.row_of[column], state.counts[0] - 1
    if gap != last:
        target, source = rows[gap], rows[last]
        for at in range(len(target)):
            target[at] = source[at]
    state.column_of[gap] = state.column_of[last]
    state.row_of[state.column_of[gap]] = gap
    state.row_of[column], state.counts[0] = -1, last


@reordered
def _lowest(row: Any, gone: Any) -> Any:
    lowest = row.dtype.type(np.inf)
    for at in range(len(row)):
        gap = abs(row[at]) + gone[at]
        lowest = gap if gap < lowest else lowest
    return lowest


@inlined
def _nearest(row: Any, gone: Any, own: int, preferred: int) -> int:
    """Of equally near clusters, `preferred` or else the first."""
    lowest, block = abs(row[preferred]) if preferred >= 0 else np.inf, -1
    gone[own] = np.inf
    for start in range(0, len(row), BLOCK):
        here = _lowest(row[start : start + BLOCK], gone[start : start + BLOCK])
        if here < lowest:
            lowest, block = here, start
    while block >= 0 and abs(row[block]) + gone[block] != lowest:
        block += 1
    gone[own] = 0
    return block if block >= 0 else preferred


@inlined
def _median(condensed: Any, state: Any, a: int, b: int) -> Any:
    across, ring = np.empty((state.sizes[a], state.sizes[b])), state.next_member
    one, other = state.item[a], state.item[b]
    for i in range(across.shape[0]):
        for j in range(across.shape[1]):
            across[i, j], other = condensed[pair_index(len(ring), one, other)], ring[other]
        one = ring[one]
    return np.median(across)


@inlined
def _join_rows(linkage: int, from_a: Any, from_b: Any, sizes: Ints, a: int, b: int) -> None:
    """Make `from_b` the distances from the union of a and b (Lance and Williams 1967)."""
    apart, size_a, size_b = from_a[b], sizes[a], sizes[b]
    for at in range(len(from_b)):
        to_a, to_b = from_a[at], from_b[at]
        if linkage == AVERAGE:
            from_b[at] = (size_a * to_a + size_b * to_b) / (size_a + size_b)
        elif linkage == WARD:
            other = np.float64(np.int32(sizes[at]))  # AVX2 has no vector form for 64 bits
            squares = (other + size_a) * to_a**2 + (other + size_b) * to_b**2 - other * apart**2
            from_b[at] = np.sqrt(max(squares, 0.0) / (size_a + size_b + other))
        elif linkage == MEDIAN:
            from_b[at] = -min(abs(to_a), abs(to_b))
        else:
            from_b[at] = min(to_a, to_b) if linkage == SINGLE else max(to_a, to_b)


@kernel
def _merge(condensed: Any, rows: Any, state: _State, linkage: int, start: int, stop: int) -> None:
    chain, sizes, row_of, ring = state.chain, state.sizes, state.row_of, state.next_member
    depth = state.counts[1]
    for merge in range(start, stop):
        if depth == 0:
            chain[0], depth = np.argmin(state.gone), 1
        while True:
            tip, before = chain[depth - 1], chain[depth - 2] if depth > 1 else -1
            for column in (tip, before):
                if column >= 0 and row_of[column] < 0:
                    _hold(condensed, rows, state, column)
            row = rows[row_of[tip]]
            nearest = _nearest(row, state.gone, tip, before)
            if linkage == MEDIAN and np.signbit(row[nearest]):
                row[nearest] = abs(_median(condensed, state, tip, nearest))
                if row_of[nearest] >= 0:
                    rows[row_of[nearest], tip] = row[nearest]
            elif nearest == before:
                break
            else:
                chain[depth] = nearest
                depth += 1
                deep = chain[max(depth - HELD_LINKS, 0)]
                if depth >= HELD_LINKS and sizes[deep] == 1 and row_of[deep] >= 0:
                    _release(rows, state, deep)
        depth -= 2
        a, b = min(tip, before), max(tip, before)
        one, other, joined = state.item[a], state.item[b], rows[row_of[b]]
        state.merges[merge, 0], state.merges[merge, 1], state.merges[merge, 2] = (
            one,
            other,
            joined[a],
        )
        _join_rows(linkage, rows[row_of[a]], joined, sizes, a, b)
        for held in range(state.counts[0]):
            rows[held, np.uintp(b)] = joined[np.uintp(state.column_of[held])]
        sizes[a], sizes[b], state.gone[a] = 0, sizes[a] + sizes[b], np.inf
        ring[one], ring[other] = ring[other], ring[one]
        _release(rows, state, a)
    state.counts[1] = depth
