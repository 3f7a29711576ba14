"""Giving items the cluster of their nearest reference: a prototype, or a member."""

from collections.abc import Iterator

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Fit, Space
from trajecta.control import Control
from trajecta.distance.series import Series

BLOCK = 4_000_000  # distances held at once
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
    space: Space, references: Series, labels: Ints, control: Control
) -> tuple[Floats, Ints]:
    """Each item's distance to the nearest reference of each label, and those labels in order."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    blocks = distances_in_blocks(space, references.take(order), control)
    return np.concatenate([np.minimum.reduceat(block, starts, axis=1) for block in blocks]), names


def usual_distances(space: Space, fit: Fit, control: Control) -> list[float]:
    """For each cluster, the distance to a reference that 99% of its members are within."""
    assert fit.labels is not None
    if fit.prototypes is None:
        own = space.nearest_other
    else:
        own = space.distances_to(fit.prototypes, control)[np.arange(len(space)), fit.labels]
    sizes, noise = np.array(fit.sizes, np.int64), int((fit.labels < 0).sum())
    places = noise + np.cumsum(sizes) - sizes + np.ceil(USUAL_SHARE * (sizes - 1)).astype(np.int64)
    return [float(limit) for limit in own[np.lexsort((own, fit.labels))][places]]
