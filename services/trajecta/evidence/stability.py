"""Whether clustering again, on resampled patients, finds the same clusters."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Floats, Ints
from trajecta.control import Control
from trajecta.distances.silhouette import mean_silhouettes, silhouette_samples
from trajecta.distances.space import Space
from trajecta.models.base import Model
from trajecta.models.centres import predict_together
from trajecta.schema import finite
from trajecta.series import Series
from trajecta.statistics.agreement import match_clusters

NULL_COHORTS, NULL_RESAMPLES = 4, 5


class Resample(NamedTuple):
    members: Ints
    model: Model
    jaccard: Floats  # for each original cluster
    meaning: Ints  # the original cluster that each new one stands for


class NullFigures(NamedTuple):
    """Of cohorts without clusters."""

    silhouettes: list[float | None]
    jaccard: float | None


def resample(
    model: Model,
    space: Space,
    labels: Ints,
    k: int,
    count: int,
    rng: np.random.Generator,
    control: Control,
) -> list[Resample]:
    """Fit copies of the model to bootstrap samples, each patient at most once (Hennig 2007)."""
    if model.uses_matrix_of(space):
        space.distances(control.silent())  # once, for all samples
    k, found = max(k, int(labels.max()) + 1), []
    for index in range(count):
        members = np.unique(rng.integers(len(space), size=len(space)))
        if len(members) <= k:
            continue
        again = _reseeded(model, index).fit_copy(space.take(members), control.piece(index, count))
        if isinstance(again, Model):
            matched = match_clusters(labels[members], again.labels_, k)
            found.append(Resample(members, again, *matched))
    return found


def _reseeded(model: Model, seed: int) -> Model:
    changes: dict[str, Any] = {"random_state": seed} if model.takes("random_state") else {}
    return dataclasses.replace(model, **changes)


def mean_jaccard(resamples: list[Resample], k: int) -> Floats:
    table = np.array([each.jaccard for each in resamples]).reshape(-1, k)
    counted = np.isfinite(table).sum(axis=0)
    return np.asarray(np.nansum(table, axis=0) / np.where(counted, counted, np.nan))


def null_cohort(space: Space, rng: np.random.Generator) -> Space:
    """As many patients from one Gaussian, with the real means, covariances, lengths and times."""
    items, n = space.items, len(space)
    steps = np.minimum(np.arange(items.lengths.max()), items.lengths[:, None] - 1)
    padded = items.values[items.offsets[:-1, None] + steps]  # each stays at its last value
    mean = padded.mean(axis=0)
    drawn = mean + np.tensordot(rng.normal(0, n**-0.5, (n, n)), padded - mean, 1)
    values = drawn[items.owners, items.steps]
    if space.distance.is_timed:
        values[:, -1] = items.values[:, -1]
    return Space(Series(values, items.offsets), space.distance)


def null_figures(
    model: Model, space: Space, k: int, rng: np.random.Generator, control: Control
) -> NullFigures:
    silhouettes: list[float | None] = []
    jaccards: list[float] = []
    for index in range(NULL_COHORTS):
        null = null_cohort(space, rng)
        fitted = model.fit_copy(null, control.silent())
        if not isinstance(fitted, Model) or fitted.n_clusters_ < 2:
            silhouettes.append(None)
            continue
        samples = silhouette_samples(null.distances(control), [fitted.labels_], control.silent())
        silhouettes.append(finite(mean_silhouettes(samples)[0]))
        piece = control.piece(index, NULL_COHORTS)
        for each in resample(model, null, fitted.labels_, k, NULL_RESAMPLES, rng, piece):
            jaccards.extend(each.jaccard)
    return NullFigures(silhouettes, finite(pd.Series(jaccards, dtype=float).mean()))


def agreement(
    everyone: Space, labels: Ints, sample: Series, resamples: list[Resample], control: Control
) -> Floats:
    """For each patient, drawn or not, the share of resamples that put them in their own cluster."""
    if not resamples:
        return np.full(len(everyone), np.nan)
    if (first := resamples[0].model).refers_to_members_ and not first.has_own_rule:
        # All members come from one sample, so the distances to it serve every resample.
        blocks = [
            [each.model.labels_[block[:, each.members].argmin(axis=1)] for each in resamples]
            for block in everyone.blocks_to(sample, control)
        ]
        predicted = np.concatenate(blocks, axis=1)
    else:
        predicted = predict_together([each.model for each in resamples], everyone, control)
    votes = (each.meaning[row] for each, row in zip(resamples, predicted, strict=True))
    return np.asarray(sum(vote == labels for vote in votes) / len(resamples))
