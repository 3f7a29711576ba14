"""K-means on feature vectors: k-means++ starts, then Lloyd's rounds until no item moves.

Bounds on each item's distances (Hamerly 2010) skip most of them, and a centre is updated only by
the items that moved. From the same start the answer is scikit-learn's. `rows` picks the items, so
that a fold of a large matrix is never copied.

`metric` is "euclidean"; "cityblock", whose centres are medians; or "correlation", for features
that went through `unit_rows` and centres that are scaled alike.
"""

from typing import Any, NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel, reordered
from trajecta.control import Control
from trajecta.distances.correlation import unit_rows

METRICS = ("euclidean", "cityblock", "correlation")
MAX_ROUNDS = 300
UNSETTLED = 1e-3  # the share of items that may still move at the end, with a reach under 1


class Partition(NamedTuple):
    centres: Floats
    labels: Ints
    cost: float


class _State(NamedTuple):
    rows: Ints
    centres: Any  # in the features' precision
    sums: Floats
    sizes: Ints
    labels: Ints
    upper: Floats  # no less than the distance to the item's own centre
    lower: Floats  # no more than the distance to any other
    reach: float  # the share of a centre's shift by which those widen at once
    deferred: Floats  # the rest, for each centre


def best_of(
    features: np.ndarray,
    k: int,
    starts: int,
    seed: int,
    control: Control,
    rows: Ints | None = None,
    metric: str = "euclidean",
) -> Partition:
    rows = np.arange(len(features)) if rows is None else rows
    draws = np.random.default_rng([seed, k]).random((starts, k, 2 + int(np.log(k))))
    firsts = (features[_spread_out(features, rows, each, metric == "cityblock")] for each in draws)
    found = (
        refine(features, first, control.piece(at, starts), rows, metric)
        for at, first in enumerate(firsts)
    )
    return min(found, key=lambda partition: partition.cost)


def refine(
    features: np.ndarray,
    centres: np.ndarray,
    control: Control,
    rows: Ints | None = None,
    metric: str = "euclidean",
    reach: float = 1,
) -> Partition:
    """A cluster that loses all its members keeps its centre. A `reach` under 1 is approximate."""
    rows = np.arange(len(features)) if rows is None else rows
    state, is_cityblock = _new_state(features, rows, centres, reach), metric == "cityblock"
    at_once = min(1 + 200_000_000 // (len(rows) * centres.size), MAX_ROUNDS)
    for _ in range(0, MAX_ROUNDS, at_once if metric == "euclidean" else 1):
        control.report(0)
        if metric == "euclidean":
            if _rounds(features, state, at_once, is_cityblock):
                break
        elif _goes_on(features, state, is_cityblock):
            moved = (
                _medians(features, state)
                if is_cityblock
                else unit_rows(state.sums.astype(features.dtype))
            )
            _move_centres(
                state, np.where(state.sizes[:, None] > 0, moved, state.centres), is_cityblock
            )
        else:
            break
    return Partition(state.centres, state.labels, _settle(features, state, is_cityblock))


def nearest(features: np.ndarray, rows: Ints, centres: np.ndarray, metric: str) -> Ints:
    _reassign(features, state := _new_state(features, rows, centres), metric == "cityblock")
    return state.labels


def _new_state(features: np.ndarray, rows: Ints, centres: np.ndarray, reach: float = 1) -> _State:
    n, sizes = len(rows), np.zeros(len(centres), np.int64)
    bounds = np.full(n, np.inf), np.zeros(n)
    return _State(
        rows,
        centres.astype(features.dtype),
        np.zeros(centres.shape),
        sizes,
        np.full(n, -1),
        *bounds,
        float(reach),
        np.zeros(len(centres)),
    )


def _medians(features: np.ndarray, state: _State) -> np.ndarray:
    medians = state.centres.copy()
    for cluster in np.flatnonzero(state.sizes):
        rows = state.rows[state.labels == cluster]
        for start in range(0, features.shape[1], 64):  # numpy sorts rows far faster than columns
            ordered = np.sort(np.ascontiguousarray(features[rows, start : start + 64].T))
            medians[cluster, start : start + 64] = ordered[
                :, [(len(rows) - 1) // 2, len(rows) // 2]
            ].mean(axis=1)
    return np.asarray(medians)


@reordered
def _cost(a: Any, i: int, b: Any, j: int, is_cityblock: bool) -> Any:
    """The city-block distance, or the squared Euclidean one."""
    total = a.dtype.type(0)
    for column in range(a.shape[1]):
        gap = a[i, column] - b[j, column]
        total += abs(gap) if is_cityblock else gap * gap
    return total


@inlined
def _as_distance(cost: float, is_cityblock: bool) -> Any:
    return cost if is_cityblock else np.sqrt(cost)


@kernel
def _spread_out(features: Any, rows: Ints, draws: Floats, is_cityblock: bool) -> Ints:
    """Greedy k-means++: of a few items drawn far from the centres so far, take the best."""
    n, (k, trials) = len(rows), draws.shape
    chosen, closest = np.empty(k, np.int64), np.full(n, 1e250)
    drawn, trial = np.empty(trials, np.int64), np.empty((trials, n))
    for centre in range(k):
        weights, tried = np.cumsum(closest), trials if centre else 1
        for attempt in range(tried):
            drawn[attempt] = rows[
                min(np.searchsorted(weights, draws[centre, attempt] * weights[-1], "right"), n - 1)
            ]
        for item in range(n):
            for attempt in range(tried):
                trial[attempt, item] = min(
                    closest[item],
                    _cost(features, rows[item], features, drawn[attempt], is_cityblock),
                )
        best = 0
        for attempt in range(1, tried):
            best = attempt if trial[attempt].sum() < trial[best].sum() else best
        chosen[centre] = drawn[best]
        for item in range(n):
            closest[item] = trial[best, item]
    return chosen


@kernel
def _reassign(features: Any, state: _State, is_cityblock: bool) -> int:
    """Returns how many items moved."""
    rows, centres, sums, sizes, labels, upper, lower, _, _ = state
    moved = 0
    for item, row in enumerate(rows):
        if upper[item] < lower[item]:
            continue
        best, first, second = 0, np.inf, np.inf
        for cluster in range(len(centres)):
            gap = _cost(features, row, centres, cluster, is_cityblock)
            best = cluster if gap < first else best
            first, second = min(first, gap), min(second, max(first, gap))
        upper[item], lower[item] = (
            _as_distance(first, is_cityblock),
            _as_distance(second, is_cityblock),
        )
        was = labels[item]
        if best != was:
            moved, labels[item] = moved + 1, best
            for cluster, sign in ((best, 1), (was, -1)):
                if cluster >= 0:
                    sizes[cluster] += sign
                    for column in range(features.shape[1]):
                        sums[cluster, column] += sign * features[row, column]
    return moved


@kernel
def _move_centres(state: _State, moved: Any, is_cityblock: bool) -> None:
    shifts = np.empty(len(moved))
    for cluster in range(len(moved)):
        shifts[cluster] = _as_distance(
            _cost(moved, cluster, state.centres, cluster, is_cityblock), is_cityblock
        )
        for column in range(moved.shape[1]):
            state.centres[cluster, column] = moved[cluster, column]
        state.deferred[cluster] += (1 - state.reach) * shifts[cluster]
    _widen(state, shifts, state.reach)


@kernel
def _widen(state: _State, shifts: Floats, share: float) -> None:
    largest = share * shifts.max()
    for item, label in enumerate(state.labels):
        state.upper[item] += share * shifts[label]
        state.lower[item] -= largest


@kernel
def _goes_on(features: Any, state: _State, is_cityblock: bool) -> bool:
    """Reassign the items. Before the end, the bounds become true ones for a last look."""
    if _reassign(features, state, is_cityblock):
        return True
    if state.deferred.max() == 0:
        return False
    _widen(state, state.deferred, 1.0)
    state.deferred[:] = 0
    return _reassign(features, state, is_cityblock) > UNSETTLED * len(state.rows)


@kernel
def _rounds(features: Any, state: _State, rounds: int, is_cityblock: bool) -> bool:
    """Rounds with means as centres, without a return to Python. True once no item moves."""
    means = state.centres.copy()
    for _ in range(rounds):
        if not _goes_on(features, state, is_cityblock):
            return True
        for cluster in range(len(means)):
            for column in range(means.shape[1] if state.sizes[cluster] else 0):
                means[cluster, column] = state.sums[cluster, column] / state.sizes[cluster]
        _move_centres(state, means, is_cityblock)
    return False


@kernel
def _settle(features: Any, state: _State, is_cityblock: bool) -> float:
    """Give each item its nearest centre, also if the rounds ran out, and return the cost."""
    _widen(state, state.deferred, 1.0)
    _reassign(features, state, is_cityblock)
    cost = 0.0
    for item, row in enumerate(state.rows):
        cost += _cost(features, row, state.centres, state.labels[item], is_cityblock)
    return cost
