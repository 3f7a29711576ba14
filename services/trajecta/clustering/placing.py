"""Giving items the cluster of their nearest reference: a prototype, or a member."""

import math
from collections.abc import Iterator

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Fit, Space
from trajecta.control import Control
from trajecta.distance.series import Series

BLOCK = 2_000_000  # distances held at once
USUAL_SHARE = 0.99


def distances_in_blocks(space: Space, references: Series, control: Control) -> Iterator[Floats]:
    """The rows of `space.distances_to(references)`, a bounded number at a time."""
    size = max(1, BLOCK // len(references))
    starts = range(0, len(space), size)
    for index, start in enumerate(starts):
        items = space.items.take(np.arange(start, min(start + size, len(space))))
        block = Space(items, space.metric, space.radius)
        yield block.distances_to(references, control.piece(index, len(starts)))


def distances_to_clusters(
    space: Space, references: Series, labels: Ints, control: Control, own: Ints | None = None
) -> tuple[Floats, Ints]:
    """Each item's distance to the nearest reference of each label, and those labels in order.

    `own` gives for each item a reference that does not count for it, or -1.
    """
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    nearest, done = [], 0
    for block in distances_in_blocks(space, references.take(order), control):
        if own is not None:
            block[own[done : done + len(block), None] == order] = np.inf
        nearest.append(np.minimum.reduceat(block, starts, axis=1))
        done += len(block)
    return np.concatenate(nearest), names


def nearest_prototypes(space: Space, models: list[Series], control: Control) -> np.ndarray:
    """A row for each model's prototypes, with the number of the one nearest to each item."""
    ends = np.cumsum([len(prototypes) for prototypes in models])[:-1]
    blocks = [
        np.array([part.argmin(axis=1) for part in np.split(block, ends, axis=1)], np.int16)
        for block in distances_in_blocks(space, Series.join(models), control)
    ]
    return np.concatenate(blocks, axis=1)


def usual_distances(space: Space, fit: Fit, control: Control) -> list[float]:
    """For each cluster, the distance to a reference that 99% of its members are within."""
    assert fit.labels is not None
    if fit.prototypes is None:
        own = space.nearest_other
    else:
        own = space.distances_to(fit.prototypes, control)[np.arange(len(space)), fit.labels]
    noise, *sizes = np.bincount(fit.labels + 1, minlength=(fit.k or 0) + 1).tolist()
    ordered, start, limits = own[np.lexsort((own, fit.labels))], noise, []
    for size in sizes:  # a sample may lack a small cluster
        limits.append(float(ordered[start + math.ceil(USUAL_SHARE * (size - 1))]) if size else 0.0)
        start += size
    return limits
