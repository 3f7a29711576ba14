"""The data that latent classes are fitted to: each value at its own time."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from trajecta.arrays import Floats, Ints
from trajecta.cohort.options import Covariate
from trajecta.series import Series


class Term(BaseModel):
    """A covariate as a number: its own value, or 1 for one of its categories."""

    column: str = Field(description="The covariate.")
    level: str | None = Field(None, description="The category; null if it is a number.")
    reference: str | None = Field(None, description="The category that it is compared with.")
    centre: float = Field(description="Its mean, which is subtracted.")
    spread: float = Field(gt=0, description="Its standard deviation, by which it is then divided.")

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


class Variables(BaseModel):
    """What the columns of some courses are."""

    biomarkers: list[str]
    transforms: dict[str, str]
    terms: list[Term]
    time_column: str | None
    of_hazards: list[Covariate]

    def places(self, covariates: list[Covariate]) -> list[int]:
        """Of their terms."""
        names = [each.column for each in covariates]
        return [at for name in names for at, term in enumerate(self.terms) if term.column == name]


@dataclass
class Events:
    """Each patient is at risk from `entry` to `end`."""

    entry: Floats
    end: Floats
    status: Ints  # 0 if censored, or else the cause

    def take(self, chosen: Ints) -> Events:
        return Events(self.entry[chosen], self.end[chosen], self.status[chosen])


class Measured(NamedTuple):
    """The values of one biomarker."""

    patient: Ints
    time: Floats
    value: Floats
    covariates: Floats


@dataclass
class Courses:
    """`values`, `time` and `covariates` have a row for each visit."""

    values: Series  # transformed, with a column for each biomarker, and NaN where it has no value
    time: Floats
    covariates: Floats  # a column for each term, standardised
    events: Events | None = None

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def without_visits(cls, covariates: Floats, events: Events | None = None) -> Courses:
        count = len(covariates)
        values = Series(np.zeros((count, 1)), np.arange(count + 1))
        return cls(values, np.zeros(count), covariates, events)

    def take(self, chosen: Ints) -> Courses:
        rows, events = self.values.rows_of(chosen), self.events and self.events.take(chosen)
        return Courses(self.values.take(chosen), self.time[rows], self.covariates[rows], events)

    def begin(self, chosen: Ints, visits: int) -> Courses:
        """The first visits of patients who have that many, without their events."""
        rows = (self.first[chosen, None] + np.arange(visits)).ravel()
        values = Series(self.values.values[rows], visits * np.arange(len(chosen) + 1))
        return Courses(values, self.time[rows], self.covariates[rows])

    def measured(self, channel: int) -> Measured:
        value = self.values.values[:, channel]
        columns = self.values.owners, self.time, value, self.covariates
        known = ~np.isnan(value)
        return Measured(*(columns if known.all() else (each[known] for each in columns)))

    @cached_property
    def first(self) -> Ints:
        """The row of each patient's first visit."""
        return self.values.offsets[:-1]

    @cached_property
    def last(self) -> Ints:
        return self.values.offsets[1:] - 1
