"""Filling the gaps in patients' series."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from trajecta.arrays import Floats, Ints, for_kernel
from trajecta.cohort import mixed_model
from trajecta.cohort.mixed_model import MixedModel
from trajecta.cohort.options import Preparation
from trajecta.compiled import kernel
from trajecta.series import Series

# A model's cost grows with the cube of its knots, so it takes a few biomarkers at a time.
BIOMARKERS_TOGETHER, OWN_KNOTS_TOGETHER = 6, 18


class Filling(BaseModel):
    """Learned from one cohort. Applied to another, no patient's series depends on the others."""

    baseline: list[float] | None = Field(None, description="What a missing baseline becomes.")
    mixed_models: list[MixedModel] = Field([], description="They fill the ends of a series.")

    @classmethod
    def learn(cls, observed: Series, times: Floats, spec: Preparation) -> Self:
        baseline = _mean_baseline(observed, spec)
        return cls(baseline=baseline, mixed_models=_fit_models(observed, times, spec))

    def apply(self, observed: Series, times: Floats) -> Series:
        values, firsts = observed.values.copy(), observed.offsets[:-1]
        if self.baseline:
            values[firsts] = np.where(np.isnan(values[firsts]), self.baseline, values[firsts])
        _interpolate(values, for_kernel(times), observed.offsets, not self.mixed_models)
        _fill_ends(values, observed, times, self.mixed_models)
        return Series(values, observed.offsets)


def _mean_baseline(observed: Series, spec: Preparation) -> list[float] | None:
    baselines = observed.values[observed.offsets[:-1]]
    if spec.fill_baseline != "cohort_mean" or np.isnan(baselines).all(axis=0).any():
        return None
    return list(np.nanmean(baselines, axis=0).tolist())


def _fit_models(observed: Series, times: Floats, spec: Preparation) -> list[MixedModel]:
    """Also where this cohort has no gaps, since new patients will. Ready series never do."""
    if spec.fill != "model" or spec.columns is None:
        return []
    observed, times = mixed_model.thinned(observed, times, mixed_model.CHUNK)
    models, on_timeline = [], mixed_model.share_times(observed, times)
    for first in range(0, observed.channels, BIOMARKERS_TOGETHER):
        part, their_times = _channels(observed, times, first)
        most_own = min(OWN_KNOTS_TOGETHER // part.channels, 5)
        knots = [
            mixed_model.choose_knots(time[~np.isnan(values)], on_timeline, most_own)
            for values, time in zip(part.values.T, their_times.T, strict=True)
        ]
        models.append(mixed_model.fit(part, their_times, knots))
    return models


def _fill_ends(values: Floats, observed: Series, times: Floats, models: list[MixedModel]) -> None:
    """What `values` still lacks becomes its expected value, given the patient's observed ones."""
    if not (gaps := np.isnan(values)).any():
        return
    lacking = np.flatnonzero(np.logical_or.reduceat(gaps, observed.offsets[:-1]).any(axis=1))
    rows, patients = observed.rows_of(lacking), observed.take(lacking)
    expected = [
        mixed_model.expected_values(
            model, *_channels(patients, times[rows], at * BIOMARKERS_TOGETHER)
        )
        for at, model in enumerate(models)
    ]
    values[rows] = np.where(np.isnan(values[rows]), np.hstack(expected), values[rows])


def _channels(observed: Series, times: Floats, first: int) -> tuple[Series, Floats]:
    chosen = slice(first, first + BIOMARKERS_TOGETHER)
    return Series(observed.values[:, chosen], observed.offsets), times[:, chosen]


@kernel
def _interpolate(values: Floats, times: Floats, offsets: Ints, carry: bool) -> None:
    """Linear in time between known values. With `carry`, level before and after them."""
    for patient in range(len(offsets) - 1):
        start, stop = offsets[patient], offsets[patient + 1]
        for c in range(values.shape[1]):
            before = -1
            for after in range(start, stop):
                if np.isnan(values[after, c]):
                    continue
                if before >= 0:
                    rise = values[after, c] - values[before, c]
                    run = times[after, c] - times[before, c]
                    for gap in range(before + 1, after):
                        share = (times[gap, c] - times[before, c]) / run
                        values[gap, c] = values[before, c] + share * rise
                elif carry:
                    for gap in range(start, after):
                        values[gap, c] = values[after, c]
                before = after
            if carry:
                for gap in range(before + 1, stop):
                    values[gap, c] = values[before, c]
