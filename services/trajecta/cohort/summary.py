"""What became of a cohort's patients and values."""

from datetime import datetime

from pydantic import BaseModel, Field


class StudyDates(BaseModel):
    """Of a study whose time counts from one day."""

    start: datetime = Field(description="That day, on which the most patients began.")
    is_shared: bool = Field(description="Whether over half of them did.")
    earliest: datetime = Field(description="Of all visits.")
    latest: datetime = Field(description="Of all visits.")


class Sampling(BaseModel):
    """Each sample was clustered, and everyone got the nearest prototype of the best clustering."""

    samples: int = Field(description="How many were clustered.")
    size: int = Field(description="Give it as `sample_size` to repeat the job on any machine.")


class ValueCounts(BaseModel):
    """What became of one biomarker's values. `used` and `filled` count included patients only."""

    read: int = Field(description="How many the data has.")
    censored: int = Field(0, description="Assay limits, taken as the value.")
    without_time: int = Field(0, description="Left out for having no time.")
    averaged: int = Field(0, description="Merged with another value at the same time.")
    without_divisor: int = Field(0, description="Left out for having nothing to be divided by.")
    off_timeline: int = Field(0, description="Left out for lying beyond the timeline.")
    superseded: int = Field(0, description="Another value was nearer to the timeline point.")
    used: int = Field(0, description="Measured values in the series.")
    filled: int = Field(0, description="Points of the series that were filled in.")
    range: tuple[float, float] | None = Field(None, description="Of the values that were read.")


class CohortSummary(BaseModel):
    biomarkers: list[str] = Field(description="Those of this cohort.")
    patients: int = Field(description="In the data.")
    included: int = Field(description="How many were analysed.")
    excluded: dict[str, int] = Field(description="How many were not, by the reason.")
    steps: dict[str, int] = Field(description="The patients left after each filter, in order.")
    timeline: dict[str, list[float]] | None = Field(
        description="Each biomarker's time points; null if visits were taken as observed."
    )
    time_unit: str | None = Field(description="Where the data states one.")
    time_origin: str = Field(description="What time counts from: given, or first_visit.")
    dates: StudyDates | None = Field(None, description="Where time counts from one day.")
    units: dict[str, str] = Field({}, description="Of the biomarkers, where the file states them.")
    values: dict[str, ValueCounts] = Field(description="What became of each biomarker's values.")
    sampling: Sampling | None = Field(None, description="Null if all were clustered together.")
