"""Linkage by the median of all distances between two clusters' members.

This is not SciPy's "median", which averages centroids. The median of a union lies between those of
its parts, so a chain of nearest neighbours finds the tree, and the lower of the two is a bound that
spares most medians from ever being computed. Bounds are stored with a negative sign.
"""

from typing import Any, NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.clustering.forest import tree_from_merges
from trajecta.compiled import inlined, kernel
from trajecta.control import Control
from trajecta.distance.condensed import pair_index

MERGES_PER_CALL = 64


class _State(NamedTuple):
    """A cluster is known by its first member."""

    between: Floats
    sizes: Ints
    next_member: Ints
    last_member: Ints
    chain: Ints
    merges: Floats


def median_linkage(condensed: Floats, n: int, control: Control) -> Floats:
    members = np.full(n, -1), np.arange(n)
    state = _State(
        condensed.copy(),
        np.ones(n, np.int64),
        *members,
        np.empty(n, np.int64),
        np.empty((n - 1, 3)),
    )
    depth = 0
    for start in range(0, n - 1, MERGES_PER_CALL):
        depth = _merge(condensed, state, depth, start, min(start + MERGES_PER_CALL, n - 1))
        control.report(start / n)
    return tree_from_merges(state.merges[np.argsort(state.merges[:, 2], kind="stable")])


@inlined
def _median(condensed: Floats, state: Any, a: int, b: int) -> Any:
    across, at = np.empty(state.sizes[a] * state.sizes[b]), 0
    while a >= 0:
        other = b
        while other >= 0:
            across[at] = condensed[pair_index(len(state.sizes), a, other)]
            at, other = at + 1, state.next_member[other]
        a = state.next_member[a]
    return np.median(across)


@inlined
def _nearest(condensed: Floats, state: Any, a: int, preferred: int) -> int:
    n = len(state.sizes)
    while True:
        best = preferred
        lowest = abs(state.between[pair_index(n, a, best)]) if best >= 0 else np.inf
        for other in range(n):
            if state.sizes[other] and other != a:
                gap = abs(state.between[pair_index(n, a, other)])
                if gap < lowest:
                    best, lowest = other, gap
        if not np.signbit(state.between[pair_index(n, a, best)]):
            return best
        state.between[pair_index(n, a, best)] = _median(condensed, state, a, best)


@kernel
def _merge(condensed: Floats, state: _State, depth: int, start: int, stop: int) -> int:
    n, chain, between = len(state.sizes), state.chain, state.between
    for row in range(start, stop):
        if depth == 0:
            chain[0], depth = 0, 1
        while True:
            before = chain[depth - 2] if depth > 1 else -1
            nearest = _nearest(condensed, state, chain[depth - 1], before)
            if nearest == before:
                break
            chain[depth] = nearest
            depth += 1
        depth -= 2
        a, b = min(chain[depth], chain[depth + 1]), max(chain[depth], chain[depth + 1])
        state.merges[row, 0], state.merges[row, 1] = a, b
        state.merges[row, 2] = between[pair_index(n, a, b)]
        state.next_member[state.last_member[a]], state.last_member[a] = b, state.last_member[b]
        state.sizes[a], state.sizes[b] = state.sizes[a] + state.sizes[b], 0
        for other in range(n):
            if state.sizes[other] and other != a:
                ours, theirs = pair_index(n, a, other), pair_index(n, b, other)
                between[ours] = -min(abs(between[ours]), abs(between[theirs]))
    return depth
