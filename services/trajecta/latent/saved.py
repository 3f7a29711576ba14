"""A saved latent-class model, and what it says of new patients."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from trajecta.arrays import Bools, Floats
from trajecta.cohort.cohort import Biomarker
from trajecta.cohort.options import Covariate
from trajecta.cohort.patients import Sources
from trajecta.cohort.saved import SavedReading
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.latent.courses import Courses, Events
from trajecta.latent.design import Design
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.options import MAX_CLASSES, ClassMethod
from trajecta.latent.reading import Included, include

UNUSUAL = 0.01  # the share of the model's own patients who are
VISITS_SO_FAR, FEWEST_PATIENTS = (1, 2, 4, 10, 30), 30


class Posteriors(NamedTuple):
    probabilities: Floats  # by class and patient
    typicality: Floats  # the mean log density of a patient's values


class SavedClasses(SavedReading):
    """All that it takes to go from raw visits to posteriors. It holds no patient's data."""

    analysis: Literal["latent_classes"] = Field(description="The kind of job that fitted it.")
    version: Literal[1] = Field(1, description="Of this format.")
    method: ClassMethod = Field(description="The one that gives this model, to fit afresh.")
    design: Design = Field(description="The parts of the model.")
    parameters: list[list[float]] = Field(
        min_length=1, max_length=MAX_CLASSES, description="A row for each class, standardised."
    )
    period: tuple[float, float] = Field(description="The first and last time of its cohort.")
    horizon: float | None = Field(description="Of a joint model: the usual time at risk.")
    least_typical: dict[int, float] = Field(
        min_length=1, description="By number of visits: the mean log density that 99% exceeded."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if {len(row) for row in self.parameters} != {len(self.design.roles)}:
            raise InputError("The parameters do not fit the design.")
        return self

    @property
    def n_clusters(self) -> int:
        return len(self.parameters)

    @property
    def times(self) -> list[float]:
        """About ten across the period, at a step of 1, 2 or 5 in some digit."""
        first, last = self.period
        steps = 10 ** np.floor(np.log10((last - first) / 12)) * np.array([1, 2, 5, 10])
        step = steps[(last - first) / steps <= 12][0]
        return list((step * np.arange(np.ceil(first / step), last // step + 1)).round(9))

    @property
    def covariates(self) -> list[Covariate]:
        kinds = {term.column: term.level is not None for term in self.design.terms}
        return [Covariate(column=name, categorical=kind) for name, kind in kinds.items()]

    def is_discrete(self, biomarker: str) -> bool:
        return self.method.is_discrete(biomarker)

    def include(
        self, sources: Sources, biomarkers: Mapping[str, Biomarker], memory: int
    ) -> Included:
        found = include(sources, biomarkers, self.covariates, memory, self.design.terms)
        for part in self.design.biomarkers:
            part.check(found.courses.measured(part.channel).value)
        return found

    def posteriors(self, courses: Courses, control: Control) -> Posteriors:
        return posteriors_so_far(self.design, np.array(self.parameters), courses, control)

    def are_unusual(self, courses: Courses, found: Posteriors) -> Bools:
        visits, least = zip(*sorted(self.least_typical.items()), strict=True)
        return np.asarray(found.typicality < np.interp(courses.values.lengths, visits, least))


def posteriors_so_far(
    design: Design, parameters: Floats, courses: Courses, control: Control
) -> Posteriors:
    """A joint model takes each patient to have had no event by their last visit."""
    if len(courses) == 0:
        return Posteriors(np.zeros((len(parameters), 0)), np.zeros(0))
    first, last = (np.maximum(courses.time[rows], 0) for rows in (courses.first, courses.last))
    events = Events(first, last, np.zeros(len(courses), np.int64))
    likelihood = Likelihood(design, replace(courses, events=events), control)
    densities, probabilities = likelihood.posteriors(parameters)
    if not np.isfinite(probabilities).all():
        raise InputError(
            "Some patients' times lie too far beyond the model's. Is the unit the same?"
        )
    counts = np.add.reduceat((~np.isnan(courses.values.values)).sum(axis=1), courses.first)
    return Posteriors(probabilities, densities / counts)


def least_typical(
    design: Design, parameters: Floats, courses: Courses, control: Control
) -> dict[int, float]:
    """A mean over few values varies more, so each number of visits has its own limit."""
    found = {}
    for visits in VISITS_SO_FAR:
        enough = np.flatnonzero(courses.values.lengths >= visits)
        if visits == 1 or len(enough) >= FEWEST_PATIENTS:
            so_far = posteriors_so_far(design, parameters, courses.begin(enough, visits), control)
            found[visits] = float(np.quantile(so_far.typicality, UNUSUAL))
    return found
