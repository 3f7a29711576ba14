"""Hierarchical trees by a chain of nearest neighbours (Murtagh 1983), on a copy of the matrix.

The trees are SciPy's, but building one here frees the GIL, can be cancelled, and knows one linkage
more: the median of all distances between two clusters' members. (SciPy's "median" averages
centroids.) The median of a union lies between those of its parts, so the lower of the two is a
bound that spares most medians from ever being computed. Bounds are stored with a negative sign.
"""

from typing import Any, NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints, Singles
from trajecta.clustering.forest import tree_from_merges
from trajecta.compiled import inlined, kernel
from trajecta.control import Control
from trajecta.distance.condensed import pair_index, row_start

LINKAGES = ("single", "complete", "average", "ward", "median")
SINGLE, COMPLETE, AVERAGE, WARD, MEDIAN = range(len(LINKAGES))


class _State(NamedTuple):
    """A cluster is known by its last member."""

    between: Any
    rows: Ints  # the distance of clusters a < b is between[rows[a] + b]
    alive: Ints  # the clusters that are left, in order, at the front
    sizes: Ints
    next_member: Ints
    last_member: Ints
    chain: Ints
    merges: Floats


def build_tree(
    condensed: Floats | Singles, n: int, linkage: str, control: Control, overwrite: bool = False
) -> Floats:
    items = np.arange(n)
    state = _State(
        between=condensed if overwrite else condensed.copy(),
        rows=row_start(n, items) - items - 1,
        alive=items.copy(),
        sizes=np.ones(n, np.int64),
        next_member=np.full(n, -1),
        last_member=items.copy(),
        chain=np.empty(n, np.int64),
        merges=np.empty((n - 1, 3)),
    )
    depth, at_once = 0, 1 + 1_000_000 // n
    for start in range(0, n - 1, at_once):
        stop = min(start + at_once, n - 1)
        depth = _merge(condensed, state, LINKAGES.index(linkage), depth, start, stop)
        control.report(1 - (1 - stop / n) ** 2)
    return tree_from_merges(state.merges[np.argsort(state.merges[:, 2], kind="stable")])


@inlined
def _median(condensed: Any, state: Any, a: int, b: int) -> Any:
    across, at = np.empty(state.sizes[a] * state.sizes[b]), 0
    while a >= 0:
        other = b
        while other >= 0:
            across[at] = condensed[pair_index(len(state.sizes), a, other)]
            at, other = at + 1, state.next_member[other]
        a = state.next_member[a]
    return np.median(across)


@inlined
def _nearest(state: Any, alive: Ints, a: int, preferred: int) -> int:
    between, rows = state.between, state.rows
    best = preferred
    lowest = abs(between[pair_index(len(rows), a, best)]) if best >= 0 else np.inf
    place = np.searchsorted(alive, a)
    for other in alive[:place]:
        gap = abs(between[np.uintp(rows[np.uintp(other)] + a)])
        if gap < lowest:
            best, lowest = other, gap
    row = rows[a]
    for other in alive[place + 1 :]:
        gap = abs(between[np.uintp(row + other)])
        if gap < lowest:
            best, lowest = other, gap
    return best


@inlined
def _joined(
    linkage: int, to_a: float, to_b: float, apart: float, a: int, b: int, other: int
) -> Any:
    """The distance from another cluster to the union of two; `a`, `b` and `other` are sizes."""
    if linkage == AVERAGE:
        return (a * to_a + b * to_b) / (a + b)
    if linkage == WARD:
        squares = (other + a) * to_a**2 + (other + b) * to_b**2 - other * apart**2
        return np.sqrt(max(squares, 0.0) / (a + b + other))
    if linkage == MEDIAN:
        return -min(abs(to_a), abs(to_b))
    return min(to_a, to_b) if linkage == SINGLE else max(to_a, to_b)


@kernel
def _merge(condensed: Any, state: _State, linkage: int, depth: int, start: int, stop: int) -> int:
    n, chain, between, rows, sizes = (
        len(state.rows),
        state.chain,
        state.between,
        state.rows,
        state.sizes,
    )
    for row in range(start, stop):
        alive = state.alive[: n - row]
        if depth == 0:
            chain[0], depth = alive[0], 1
        while True:
            tip, before = chain[depth - 1], chain[depth - 2] if depth > 1 else -1
            nearest = _nearest(state, alive, tip, before)
            if np.signbit(between[pair_index(n, tip, nearest)]):
                between[pair_index(n, tip, nearest)] = abs(_median(condensed, state, tip, nearest))
            elif nearest == before:
                break
            else:
                chain[depth] = nearest
                depth += 1
        depth -= 2
        a, b = min(tip, before), max(tip, before)
        apart, size_a, size_b = between[rows[a] + b], sizes[a], sizes[b]
        kept = 0
        for other in alive:
            alive[kept] = other
            kept += other != a
            if other != a and other != b:
                to_a = between[np.uintp(rows[min(a, other)] + max(a, other))]
                at = np.uintp(rows[min(b, other)] + max(b, other))
                between[at] = _joined(
                    linkage, to_a, between[at], apart, size_a, size_b, sizes[other]
                )
        sizes[b] += size_a
        state.next_member[state.last_member[b]], state.last_member[b] = a, state.last_member[a]
        state.merges[row, 0], state.merges[row, 1], state.merges[row, 2] = a, b, apart
    return depth
