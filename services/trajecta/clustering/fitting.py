"""The one way to run any algorithm: checks first, fixed cluster numbers afterwards."""

import importlib
from dataclasses import replace

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.options import Admissibility, Clusterer
from trajecta.compiled import kernel
from trajecta.control import Control
from trajecta.distance.condensed import distance


def fit(
    space: Space, options: Clusterer, seed: int, admissibility: Admissibility, control: Control
) -> list[Fit]:
    """A fit for each k, or one fit if the algorithm finds the number of clusters itself."""
    distinct = _count_distinct(space.distances(control), len(space), max(options.ks, default=2))
    request = Request([k for k in options.ks if k <= distinct], seed, admissibility, control)
    impossible = [
        Fit(k=k, reason=f"k = {k} exceeds the number of distinct series, which is {distinct}.")
        for k in options.ks
        if k > distinct
    ]
    if impossible and not request.ks:
        return impossible
    algorithm = importlib.import_module(f"trajecta.clustering.{options.algorithm}")
    return [renumbered(found) for found in algorithm.fit(space, options, request)] + impossible


def renumbered(found: Fit) -> Fit:
    """Number the clusters from the largest down; of equal ones, the first to have a member."""
    if found.labels is None:
        return found
    labels, ranked = _by_size(found.labels)
    if found.k is not None and len(ranked) < found.k:
        return Fit(k=found.k, reason=f"Only {len(ranked)} of {found.k} clusters got members.")
    prototypes = None if found.prototypes is None else found.prototypes.take(ranked)
    return replace(found, labels=labels, prototypes=prototypes, k=len(ranked))


@kernel
def _by_size(labels: Ints) -> tuple[Ints, Ints]:
    """The new labels, and the old label of each new one."""
    n = len(labels)
    keys = np.zeros(labels.max() + 2, np.int64)  # the last is for noise
    for item in range(n):
        keys[labels[item]] -= n + (n - 1 - item) * (keys[labels[item]] == 0)
    ranked = np.argsort(keys[:-1])[: np.count_nonzero(keys[:-1])]
    number = np.full(len(keys), -1)
    for place, label in enumerate(ranked):
        number[label] = place
    return number[labels], ranked


@kernel
def _count_distinct(condensed: Floats, n: int, enough: int) -> int:
    seen = np.empty(enough, np.int64)
    count = 0
    for item in range(n):
        for other in seen[:count]:
            if distance(condensed, n, item, other) == 0:
                break
        else:
            seen[count] = item
            count += 1
            if count == enough:
                break
    return count
