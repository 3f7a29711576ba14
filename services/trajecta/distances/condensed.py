"""Reading a condensed distance matrix without ever making it square.

Algorithms that need whole rows take a panel: the distances from PANEL consecutive items to all
items, stored so that each vector holds one item's distances to the panel.
"""

from typing import Any

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel
from trajecta.lanes import LANES, aligned_zeros, load, pointer_at, store

PANEL = 16  # the same on every CPU, so that results are too
VECTORS = PANEL // LANES


@inlined
def row_start[Index: (int, Ints)](n: int, i: Index) -> Index:
    """Where the distances from item `i` to the later items begin."""
    return i * (2 * n - i - 1) // 2


@inlined
def pair_index(n: int, i: int, j: int) -> int:
    return row_start(n, min(i, j)) + abs(i - j) - 1


@inlined
def distance(condensed: Floats, n: int, i: int, j: int) -> Any:
    return 0.0 if i == j else condensed[pair_index(n, i, j)]


def new_panel(n: int) -> Floats:
    return aligned_zeros(n * VECTORS)


@inlined
def fill_panel(condensed: Floats, n: int, first: int, panel: Any) -> int:
    """Set `panel[item * PANEL + lane]` to the distance of `item` and `first + lane`.

    Returns the number of lanes that stand for an item.
    """
    lanes = min(PANEL, n - first)
    copied = first if lanes == PANEL else 0
    for item in range(copied):
        source = pointer_at(condensed.ctypes.data, pair_index(n, item, first))
        for vector in range(VECTORS):
            store(panel, item * VECTORS + vector, load(source, vector))
    for item in range(copied, first + lanes):
        for lane in range(lanes):
            panel[item * PANEL + lane] = distance(condensed, n, item, first + lane)
    # In stretches that stay in the first-level cache while all lanes are written.
    for start in range(first + lanes, n, 128):
        for lane in range(lanes):
            source = pointer_at(condensed.ctypes.data, pair_index(n, first + lane, start))
            for step in range(min(128, n - start)):
                panel[(start + step) * PANEL + lane] = source[step]
    return lanes


def panel_batches(n: int, passes: int) -> list[range]:
    """Cut the items into whole panels' worth, about 20 ms each if read `passes` times."""
    size = PANEL * max(1, int(1e8 / (n * PANEL * (passes + 8))))
    return [range(start, min(start + size, n)) for start in range(0, n, size)]


@kernel
def among(condensed: Floats, n: int, items: Ints) -> Floats:
    """The condensed matrix of some of the items."""
    part, at = np.empty(len(items) * (len(items) - 1) // 2), 0
    for i in range(len(items)):
        for j in range(i + 1, len(items)):
            part[at] = distance(condensed, n, items[i], items[j])
            at += 1
    return part


@kernel
def nearest_items(condensed: Any, n: int, count: int) -> tuple[Ints, Floats]:
    """Each item's `count` nearest items, itself included, and their distances."""
    neighbours, reach = np.empty((n, count), np.int64), np.full((n, count), np.inf)
    limit = np.full(n, np.inf)
    at = 0
    for i in range(n):
        _insert(neighbours, reach, limit, i, i, 0.0)
        for j in range(i + 1, n):
            if condensed[at] < limit[i]:
                _insert(neighbours, reach, limit, i, j, condensed[at])
            if condensed[at] < limit[j]:
                _insert(neighbours, reach, limit, j, i, condensed[at])
            at += 1
    return neighbours, reach


@inlined
def _insert(neighbours: Ints, reach: Floats, limit: Floats, i: int, j: int, gap: float) -> None:
    place = reach.shape[1] - 1
    while place > 0 and reach[i, place - 1] > gap:
        neighbours[i, place], reach[i, place] = neighbours[i, place - 1], reach[i, place - 1]
        place -= 1
    neighbours[i, place], reach[i, place] = j, gap
    limit[i] = reach[i, -1]
