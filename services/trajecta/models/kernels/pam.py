"""K-medoids by eager swaps (FasterPAM; Schubert and Rousseeuw 2021), on the condensed matrix.

A panel of candidates is tried in vector lanes, and all starts and all values of k share each
panel once it is gathered. A run ends when no single swap lowers its cost. Memory beyond the
matrix is about (k + 4) n numbers a run.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel
from trajecta.control import Control
from trajecta.distances.condensed import (
    PANEL,
    VECTORS,
    distance,
    fill_panel,
    new_panel,
    panel_batches,
)
from trajecta.lanes import load, minimum, pointer_at, registers, splat, store


class _Runs(NamedTuple):
    """The state of several searches; the first axis is the run."""

    k: Ints
    medoids: Ints
    to_medoid: Floats  # (run, medoid, item)
    labels: Ints
    nearest: Floats  # each item's distance to its own medoid
    second: Floats  # and to the next one
    members: Ints  # the items, sorted by cluster
    bounds: Ints  # where each cluster starts in `members`
    cost: Floats
    untried: Ints  # panels left to try since the last swap


class Medoids(NamedTuple):
    indices: Ints
    labels: Ints
    cost: float


def find_medoids(
    condensed: Floats, n: int, ks: list[int], starts: int, seed: int, control: Control
) -> dict[int, Medoids]:
    """For each k, the best of its starts."""
    found, batches = {}, _batches(ks)
    for index, batch in enumerate(batches):
        runs = _search(condensed, n, batch, starts, seed, control.piece(index, len(batches)))
        for k in batch:
            best = np.argmin(np.where(runs.k == k, runs.cost, np.inf))
            indices, labels = runs.medoids[best, :k].copy(), runs.labels[best].copy()
            found[k] = Medoids(indices, labels, float(runs.cost[best]))
    return found


def working_bytes(n: int, k: int, starts: int) -> float:
    """Of the runs for one k, beyond the matrix."""
    return 8.0 * (k + 4) * n * starts


def _batches(ks: list[int]) -> list[list[int]]:
    """Large values of k go one at a time, to bound the memory of their runs."""
    return [batch for batch in [[k for k in ks if k <= 10], *([k] for k in ks if k > 10)] if batch]


def _search(
    condensed: Floats, n: int, ks: list[int], starts: int, seed: int, control: Control
) -> _Runs:
    count, most = len(ks) * starts, max(ks)
    runs = _Runs(
        k=np.tile(ks, starts),
        medoids=np.zeros((count, most), np.int64),
        to_medoid=np.empty((count, most, n)),
        labels=np.empty((count, n), np.int64),
        nearest=np.empty((count, n)),
        second=np.empty((count, n)),
        members=np.empty((count, n), np.int64),
        bounds=np.empty((count, most + 1), np.int64),
        cost=np.empty(count),
        untried=np.empty(count, np.int64),
    )
    # A start draws the same numbers whichever other values of k are asked for.
    draws = np.random.default_rng(seed).random((most, starts)).T.repeat(len(ks), axis=0)
    _start(condensed, runs, draws)
    threads = min(control.threads, count) if n > 500 else 1
    shares = np.array_split(np.arange(count), threads)

    def improve(share: Ints) -> None:
        room, scratch = new_panel(n), new_panel(most)
        for items in itertools.cycle(panel_batches(n, len(share))):
            if not runs.untried[share].any():
                return
            _improve(condensed, runs, share, items.start, items.stop, room, scratch)
            control.report(1 - runs.untried.mean() * PANEL / (n + PANEL))

    control.map(improve, shares)
    return runs


@inlined
def _assign(runs: Any, run: int) -> None:
    """Bring a run's state up to date with its medoids."""
    k, n = runs.k[run], runs.labels.shape[1]
    labels, nearest, second = runs.labels[run], runs.nearest[run], runs.second[run]
    for item in range(n):
        labels[item], nearest[item], second[item] = 0, np.inf, np.inf
    for cluster in range(k):
        to_medoid = runs.to_medoid[run, cluster]
        for item in range(n):  # without branches, so that it is vectorised
            here, so_far, runner_up = to_medoid[item], nearest[item], second[item]
            labels[item] += (cluster - labels[item]) * (here < so_far)
            loser = so_far if here < so_far else here
            second[item] = loser if loser < runner_up else runner_up
            nearest[item] = here if here < so_far else so_far
    for cluster in range(k):
        labels[runs.medoids[run, cluster]] = cluster  # even if another medoid is as near
    bounds, members = runs.bounds[run], runs.members[run]
    for cluster in range(k + 1):
        up_to = 0
        for item in range(n):
            up_to += labels[item] <= cluster
        bounds[cluster] = up_to
    cost = 0.0
    for item in range(n - 1, -1, -1):
        label = np.uintp(labels[np.uintp(item)])
        bounds[label] -= 1
        members[np.uintp(bounds[label])] = item
        cost += nearest[np.uintp(item)]
    runs.cost[run] = cost
    runs.untried[run] = -(-n // PANEL)


@kernel
def _start(condensed: Floats, runs: _Runs, draws: Floats) -> None:
    """Draw each medoid with a chance in proportion to its distance from the earlier ones."""
    count, n = runs.labels.shape
    for run in range(count):
        weight = runs.nearest[run]
        for item in range(n):
            weight[item] = 1e200
        for cluster in range(runs.k[run]):
            remaining, medoid = draws[run, cluster] * weight.sum(), 0
            for item in range(n):
                if weight[item] > 0 and remaining >= 0:
                    medoid = item
                remaining -= weight[item]
            runs.medoids[run, cluster] = medoid
            for item in range(n):
                here = distance(condensed, n, item, medoid)
                runs.to_medoid[run, cluster, item] = here
                weight[item] = min(weight[item], max(here, 1e-200))
            weight[medoid] = 0
        _assign(runs, run)


@kernel
def _improve(
    condensed: Floats, runs: _Runs, share: Ints, start: int, stop: int, room: Floats, sums: Floats
) -> None:
    """For each panel from `start` to `stop`, make each unfinished run's best swap into it."""
    n = runs.labels.shape[1]
    panel = pointer_at(room.ctypes.data, 0)
    removal = pointer_at(sums.ctypes.data, 0)  # what it adds to drop each cluster's medoid
    kept = registers()  # the cost with the candidate added to all the medoids
    with_it, without_it = registers(), registers()  # one cluster's part, by its medoid's fate
    for first in range(start, stop, PANEL):
        lanes = fill_panel(condensed, n, first, panel)
        for run in share:
            if runs.untried[run] == 0:
                continue
            nearest = pointer_at(runs.nearest.ctypes.data, run * n)
            second = pointer_at(runs.second.ctypes.data, run * n)
            for vector in range(VECTORS):
                store(kept, vector, splat(0.0))
            for cluster in range(runs.k[run]):
                for vector in range(VECTORS):
                    store(with_it, vector, splat(0.0))
                    store(without_it, vector, splat(0.0))
                for at in range(runs.bounds[run, cluster], runs.bounds[run, cluster + 1]):
                    item = runs.members[run, np.uintp(at)]
                    for vector in range(VECTORS):
                        here = load(panel, item * VECTORS + vector)
                        near, far = (
                            minimum(here, splat(nearest[item])),
                            minimum(here, splat(second[item])),
                        )
                        store(with_it, vector, load(with_it, vector) + near)
                        store(without_it, vector, load(without_it, vector) + far)
                for vector in range(VECTORS):
                    store(kept, vector, load(kept, vector) + load(with_it, vector))
                    store(
                        removal,
                        cluster * VECTORS + vector,
                        load(without_it, vector) - load(with_it, vector),
                    )

            lowest = runs.cost[run] * (1 - 1e-11)  # a gain must be more than rounding error
            leaving, entering = -1, -1
            for cluster in range(runs.k[run]):
                for lane in range(lanes):
                    cost = kept[lane] + removal[cluster * PANEL + lane]
                    if cost < lowest:
                        lowest, leaving, entering = cost, cluster, lane
            runs.untried[run] -= 1
            if leaving >= 0:
                runs.medoids[run, leaving] = first + entering
                for other in range(n):
                    runs.to_medoid[run, leaving, other] = panel[other * PANEL + entering]
                _assign(runs, run)
