"""K-means on feature vectors: k-means++ starts, then Lloyd's rounds until no item moves.

Bounds on each item's distances (Hamerly 2010) skip most of them, and a centre is updated only by
the items that moved. From the same start the answer is scikit-learn's, whose cost per call is what
a sweep of hundreds of small fits cannot afford.
"""

from typing import Any, NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import kernel, reordered
from trajecta.control import Control

MAX_ROUNDS = 300


class Partition(NamedTuple):
    centres: Floats
    labels: Ints
    cost: float


class _State(NamedTuple):
    centres: Floats
    sums: Floats
    sizes: Ints
    labels: Ints
    upper: Floats  # no less than the distance to the item's own centre
    lower: Floats  # no more than the distance to any other


def best_of(features: Floats, k: int, starts: int, seed: int, control: Control) -> Partition:
    draws = np.random.default_rng([seed, k]).random((starts, k, 2 + int(np.log(k))))
    found = (refine(features, features[_spread_out(features, each)], control) for each in draws)
    return min(found, key=lambda partition: partition.cost)


def refine(features: Floats, centres: Floats, control: Control) -> Partition:
    """A cluster that loses all its members keeps its centre."""
    n, k = len(features), len(centres)
    bounds = np.full(n, np.inf), np.zeros(n)
    state = _State(
        centres.copy(), np.zeros(centres.shape), np.zeros(k, np.int64), np.full(n, -1), *bounds
    )
    at_once = 1 + 200_000_000 // (features.size * k)
    for _ in range(0, MAX_ROUNDS, at_once):
        control.report(0)
        if _rounds(features, state, min(at_once, MAX_ROUNDS)):
            break
    return Partition(state.centres, state.labels, _settle(features, state))


@reordered
def _squared(a: Floats, i: int, b: Floats, j: int) -> Any:
    total = a.dtype.type(0)
    for column in range(a.shape[1]):
        gap = a[i, column] - b[j, column]
        total += gap * gap
    return total


@kernel
def _spread_out(features: Floats, draws: Floats) -> Ints:
    """Greedy k-means++: of a few items drawn far from the centres so far, take the best."""
    n, (k, trials) = len(features), draws.shape
    chosen, nearest, trial = np.empty(k, np.int64), np.full(n, 1e250), np.empty((trials, n))
    for centre in range(k):
        weights, best, lowest = np.cumsum(nearest), 0, np.inf
        for attempt in range(trials if centre else 1):
            item = min(
                np.searchsorted(weights, draws[centre, attempt] * weights[-1], "right"), n - 1
            )
            total = 0.0
            for other in range(n):
                trial[attempt, other] = min(
                    nearest[other], _squared(features, other, features, item)
                )
                total += trial[attempt, other]
            if total < lowest:
                chosen[centre], best, lowest = item, attempt, total
        for other in range(n):
            nearest[other] = trial[best, other]
    return chosen


@kernel
def _reassign(features: Floats, state: _State) -> int:
    centres, sums, sizes, labels, upper, lower = state
    moved = 0
    for item in range(len(features)):
        if upper[item] < lower[item]:
            continue
        best, first, second = 0, np.inf, np.inf
        for cluster in range(len(centres)):
            gap = _squared(features, item, centres, cluster)
            best = cluster if gap < first else best
            first, second = min(first, gap), min(second, max(first, gap))
        upper[item], lower[item] = np.sqrt(first), np.sqrt(second)
        was = labels[item]
        if best != was:
            moved, labels[item] = moved + 1, best
            for cluster, sign in ((best, 1), (was, -1)):
                if cluster >= 0:
                    sizes[cluster] += sign
                    for column in range(features.shape[1]):
                        sums[cluster, column] += sign * features[item, column]
    return moved


@kernel
def _rounds(features: Floats, state: _State, rounds: int) -> bool:
    """True once no item moves."""
    centres, sums, sizes, labels, upper, lower = state
    shifts = np.zeros(len(centres))
    for _ in range(rounds):
        if _reassign(features, state) == 0:
            return True
        before = centres.copy()
        for cluster in range(len(centres)):
            for column in range(centres.shape[1] if sizes[cluster] else 0):
                centres[cluster, column] = sums[cluster, column] / sizes[cluster]
            shifts[cluster] = np.sqrt(_squared(before, cluster, centres, cluster))
        largest = shifts.max()
        for item in range(len(features)):
            upper[item] += shifts[labels[item]]
            lower[item] -= largest
    return False


@kernel
def _settle(features: Floats, state: _State) -> float:
    """Give each item its nearest centre, also if the rounds ran out, and return the cost."""
    _reassign(features, state)
    cost = 0.0
    for item in range(len(features)):
        cost += _squared(features, item, state.centres, state.labels[item])
    return cost
