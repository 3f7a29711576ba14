"""Undoing what the scale of a measurement does to a continuum.

Whole-number scores leave empty steps between their values, and a floor or a ceiling piles patients
up. Both look like groups, so the test for gaps sees such values spread out again.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from trajecta.arrays import Floats, Ints
from trajecta.cohort.scaling import bounds
from trajecta.cohort.transforms import transform_named
from trajecta.series import Series


def spread_out(observed: Series, transforms: Sequence[str | None], rng: Generator) -> Series:
    """The values, transformed, as they might have been without rounding or bounds."""
    values = observed.values.copy()
    for column, transform in zip(values.T, transforms, strict=True):
        known = ~np.isnan(column)
        if known.any():
            column[known] = _spread(column[known], observed.owners[known], transform, rng)
    return Series(values, observed.offsets)


def _spread(values: Floats, patient: Ints, transform: str | None, rng: Generator) -> Floats:
    function = transform_named(transform).function
    half_step = function(values + _step(values) / 2) - function(values)
    # One shift for each patient, since a steady patient is rounded alike at every visit.
    shift = rng.uniform(-1, 1, patient.max() + 1)[patient]
    spread = function(values) + half_step * shift

    floor, ceiling = bounds(values)
    side = np.select([values == floor, values == ceiling], [-1, 1], 0)
    patient_mean = np.bincount(patient, values)[patient] / np.bincount(patient)[patient]
    spread = _beyond_bounds(spread, side, (shift, patient_mean))
    return np.asarray(spread + half_step * rng.uniform(-1, 1, len(values)))


def spread_yes_or_no(values: Floats, patient: Ints, rng: Generator) -> Floats:
    """Around a level for each patient, which is the probit of their share of ones.

    Those who never change are at the bounds of that share.
    """
    patient = np.unique(patient, return_inverse=True)[1]
    ones, visits = np.bincount(patient, values), np.bincount(patient)
    level = ndtri((ones + rng.random(len(ones))) / (visits + 1))
    level = _beyond_bounds(level, 1 * (ones == visits) - (ones == 0), (level,))
    return np.asarray(level[patient] + rng.normal(values - (ones / visits)[patient], 0.3))


def _beyond_bounds(values: Floats, side: Ints, order_by: tuple[Floats, ...]) -> Floats:
    """Those at a floor (-1) or ceiling (1) continue the normal quantiles of the rest (0)."""
    inside = side == 0
    if not 2 < inside.sum() < len(values):
        return values
    order = np.lexsort((*order_by, np.where(inside, values, 0), side))
    scores = np.empty(len(values))
    scores[order] = ndtri((np.arange(len(values)) + 0.5) / len(values))
    slope = np.polyfit(scores[inside], values[inside], 1)[0]
    beyond = scores - np.clip(scores, scores[inside].min(), scores[inside].max())
    # From where the rest ends, since laboratories write half the limit for what is below it.
    edge = np.where(side < 0, values[inside].min(), values[inside].max())
    return np.where(inside, values, edge + slope * beyond)


def _step(values: Floats) -> float:
    """The spacing of a score's values, or 0 for a measurement that is no score."""
    distinct, counts = np.unique(values, return_counts=True)
    common = counts >= max(3, 0.005 * len(values))
    if common.sum() < 2 or counts[common].sum() < 0.8 * len(values):
        return 0
    return float(np.quantile(np.diff(distinct[common]), 0.5, method="lower"))
