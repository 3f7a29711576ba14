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
    inside = side == 0
    if 2 < inside.sum() < len(values):
        # Those at a bound continue the normal quantiles of the rest, in their patients' order.
        patient_mean = np.bincount(patient, values)[patient] / np.bincount(patient)[patient]
        order = np.lexsort((shift, patient_mean, np.where(inside, spread, 0), side))
        scores = np.empty(len(values))
        scores[order] = ndtri((np.arange(len(values)) + 0.5) / len(values))
        slope = np.polyfit(scores[inside], spread[inside], 1)[0]
        beyond = scores - np.clip(scores, scores[inside].min(), scores[inside].max())
        # From where the rest ends, since laboratories write half the limit for what is below it.
        edge = np.where(side < 0, spread[inside].min(), spread[inside].max())
        spread = np.where(inside, spread, edge + slope * beyond)
    return np.asarray(spread + half_step * rng.uniform(-1, 1, len(values)))


def _step(values: Floats) -> float:
    """The spacing of a score's values, or 0 for a measurement that is no score."""
    distinct, counts = np.unique(values, return_counts=True)
    common = counts >= max(3, 0.005 * len(values))
    if common.sum() < 2 or counts[common].sum() < 0.8 * len(values):
        return 0
    return float(np.quantile(np.diff(distinct[common]), 0.5, method="lower"))
