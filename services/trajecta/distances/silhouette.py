"""Silhouettes of many labelings in one pass over a condensed matrix."""

from collections.abc import Sequence

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import kernel
from trajecta.control import Control
from trajecta.distances.condensed import PANEL, VECTORS, fill_panel, new_panel, panel_batches
from trajecta.lanes import load, pointer_at, registers, splat, store


def silhouette_samples(condensed: Floats, labelings: Sequence[Ints], control: Control) -> Floats:
    """A row per labeling and a column per item.

    Noise (-1) is left out, and is NaN, as is a labeling with fewer than two clusters. An item
    alone in its cluster scores 0.
    """
    labels = np.array(labelings, dtype=np.int64)
    count, n = labels.shape
    members = np.argsort(labels.astype(np.int32), axis=1, kind="stable")
    clusters = int(labels.max()) + 2
    bounds = np.cumsum([np.bincount(row + 1, minlength=clusters) for row in labels], axis=1)
    scores = np.empty((count, n))

    def score(items: range) -> None:
        _score(condensed, labels, members, bounds, items.start, items.stop, new_panel(n), scores)

    control.map(score, panel_batches(n, count))
    return scores


def mean_silhouettes(samples: Floats) -> Floats:
    """The mean of each row of `silhouette_samples`; NaN where there is none."""
    counted = np.isfinite(samples).sum(axis=1)
    return np.asarray(np.nansum(samples, axis=1) / np.where(counted, counted, np.nan))


@kernel
def _score(
    condensed: Floats,
    labels: Ints,
    members: Ints,
    bounds: Ints,
    start: int,
    stop: int,
    room: Floats,
    scores: Floats,
) -> None:
    count, n = labels.shape
    panel = pointer_at(room.ctypes.data, 0)
    sums, own, other = registers(), registers(), registers()
    for first in range(start, stop, PANEL):
        lanes = fill_panel(condensed, n, first, panel)
        for row in range(count):
            for lane in range(lanes):
                own[lane], other[lane] = np.nan, np.inf
            for cluster in range(bounds.shape[1] - 1):
                low, high = bounds[row, cluster], bounds[row, cluster + 1]
                if low == high:
                    continue
                for vector in range(VECTORS):
                    total = splat(0.0)
                    for at in range(low, high):
                        total = total + load(panel, members[row, at] * VECTORS + vector)
                    store(sums, vector, total)
                for lane in range(lanes):
                    if labels[row, first + lane] != cluster:
                        other[lane] = min(other[lane], sums[lane] / (high - low))
                    elif high - low > 1:
                        own[lane] = sums[lane] / (high - low - 1)
            for lane in range(lanes):
                a, b = own[lane], other[lane]
                if labels[row, first + lane] < 0 or b == np.inf:
                    scores[row, first + lane] = np.nan
                else:
                    scores[row, first + lane] = (b - a) / max(a, b) if a + b > 0 else 0.0
