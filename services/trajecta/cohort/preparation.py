"""From a cohort's observed values to complete series on a common scale."""

import numpy as np
from pydantic import BaseModel, Field

from trajecta.arrays import Floats
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.filling import Filling
from trajecta.cohort.options import Preparation
from trajecta.cohort.scaling import Scaling, standardise_each
from trajecta.cohort.transforms import transformed
from trajecta.series import Series


class LearnedPreparation(BaseModel):
    """The steps that learn from the cohort that is clustered, and then apply to new patients."""

    filling: Filling = Field(description="How gaps are filled.")
    scaling: Scaling = Field(description="Of the biomarkers.")

    def apply(self, cohort: Cohort, options: Preparation) -> Series:
        return self.fill_and_scale(_transformed(cohort, options), cohort.times, options)

    def fill_and_scale(self, observed: Series, times: Floats, options: Preparation) -> Series:
        """For values that have been transformed already."""
        filled = _filled(self.filling, observed, times, options)
        return Series(self.scaling.apply(filled), observed.offsets)


def learn_preparation(cohort: Cohort, options: Preparation) -> tuple[LearnedPreparation, Series]:
    """Also returns the cohort's own prepared series."""
    observed = _transformed(cohort, options)
    filling = Filling.learn(observed, cohort.times, options)
    filled = _filled(filling, observed, cohort.times, options)
    scaling = Scaling.learn(filled, options.scale)
    series = Series(scaling.apply(filled), observed.offsets)
    return LearnedPreparation(filling=filling, scaling=scaling), series


def _transformed(cohort: Cohort, options: Preparation) -> Series:
    values = transformed(cohort.observed.values, cohort.summary.biomarkers, options.transform)
    return Series(values, cohort.observed.offsets)


def _filled(filling: Filling, observed: Series, times: Floats, options: Preparation) -> Floats:
    filled = filling.apply(observed, times)
    if options.scale != "per_series":
        return filled.values
    values = standardise_each(filled)
    if filling.mixed_models:  # or the slight drift of a flat course's filled end would be blown up
        firsts = observed.offsets[:-1]
        low, high = (each.reduceat(observed.values, firsts) for each in (np.fmin, np.fmax))
        values[(low == high)[observed.owners]] = 0
    return values
