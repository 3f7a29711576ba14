"""Whether clustering again, on resampled patients, finds the same clusters."""

from typing import NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Fit, Space
from trajecta.clustering.fitting import fit
from trajecta.clustering.options import Admissibility, Clusterer
from trajecta.clustering.placing import distances_in_blocks, nearest_prototypes
from trajecta.control import Control
from trajecta.distance.series import Series
from trajecta.evaluation.agreement import match_clusters


class Resample(NamedTuple):
    members: Ints
    fit: Fit
    jaccard: Floats  # for each original cluster
    meaning: Ints  # the original cluster that each new one stands for


def resample(
    space: Space,
    labels: Ints,
    k: int,
    method: Clusterer,
    admissibility: Admissibility,
    count: int,
    rng: np.random.Generator,
    control: Control,
) -> list[Resample]:
    """Bootstrap samples, with each patient at most once (Hennig 2007)."""
    space.distances(control.silent())
    found = []
    for index in range(count):
        members = np.unique(rng.integers(len(space), size=len(space)))
        if len(members) > k:
            piece = control.piece(index, count)
            (again,) = fit(space.take(members), method, index, admissibility, piece)
            if again.labels is not None:
                found.append(
                    Resample(members, again, *match_clusters(labels[members], again.labels, k))
                )
    return found


def mean_jaccard(resamples: list[Resample], k: int) -> Floats:
    table = np.array([each.jaccard for each in resamples]).reshape(-1, k)
    counted = np.isfinite(table).sum(axis=0)
    return np.asarray(np.nansum(table, axis=0) / np.where(counted, counted, np.nan))


def without_clusters(space: Space, rng: np.random.Generator) -> Space:
    """As many patients from one Gaussian, with the real means, covariances and lengths."""
    items, n = space.items, len(space)
    steps = np.minimum(np.arange(items.lengths.max()), items.lengths[:, None] - 1)
    padded = items.values[items.offsets[:-1, None] + steps]  # each stays at its last value
    mean = padded.mean(axis=0)
    drawn = mean + np.tensordot(rng.normal(0, n**-0.5, (n, n)), padded - mean, 1)
    return Space(
        Series(drawn[items.owners, items.steps], items.offsets), space.metric, space.radius
    )


def agreement(
    everyone: Space, labels: Ints, sample: Series, resamples: list[Resample], control: Control
) -> Floats:
    """For each patient, drawn or not, the share of resamples that put them in their own cluster."""
    if not resamples:
        return np.full(len(everyone), np.nan)
    if prototypes := [p for each in resamples if (p := each.fit.prototypes) is not None]:
        nearest = nearest_prototypes(everyone, prototypes, control)
        meanings = [each.meaning for each in resamples]
    else:
        blocks = [
            [block[:, each.members].argmin(axis=1) for each in resamples]
            for block in distances_in_blocks(everyone, sample, control)
        ]
        nearest = np.concatenate(blocks, axis=1)
        meanings = [each.meaning[each.fit.labels] for each in resamples]
    votes = (meaning[row] for meaning, row in zip(meanings, nearest, strict=True))
    return np.asarray(sum(vote == labels for vote in votes) / len(resamples))
