"""Whether clustering again, on resampled patients, finds the same clusters."""

from typing import NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Fit, Space
from trajecta.clustering.fitting import fit
from trajecta.clustering.options import Admissibility, Clusterer
from trajecta.clustering.placing import distances_in_blocks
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


def agreement(
    everyone: Space, labels: Ints, sample: Series, resamples: list[Resample], control: Control
) -> Floats:
    """For each patient, drawn or not, the share of resamples that put them in their own cluster."""
    if not resamples:
        return np.full(len(everyone), np.nan)
    prototypes = [p for each in resamples if (p := each.fit.prototypes) is not None]
    if prototypes:
        references, k = Series.join(prototypes), len(prototypes[0])
        voters = [(at * k + np.arange(k), each.meaning) for at, each in enumerate(resamples)]
    else:
        references = sample
        voters = [(each.members, each.meaning[each.fit.labels]) for each in resamples]
    votes = [
        np.column_stack([meaning[block[:, columns].argmin(axis=1)] for columns, meaning in voters])
        for block in distances_in_blocks(everyone, references, control)
    ]
    return np.asarray((np.concatenate(votes) == labels[:, None]).mean(axis=1))
