"""A fitted model as plain data: all that it takes to go from raw visits to a label."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from trajecta.clustering.options import Admissibility
from trajecta.trajectories.mixed_model import MixedModel
from trajecta.trajectories.spec import Method, Preparation


class Scaling(BaseModel):
    """Per biomarker or feature. A spread of 0 marks a constant, which scales to zero."""

    centre: list[float]
    spread: list[float]
    baseline: list[float] | None = Field(None, description="What a missing baseline becomes.")
    mixed_models: list[MixedModel] = Field([], description="They fill the ends of a series.")
    time_scale: list[float] | None = None


class StudyDates(BaseModel):
    """Of a study whose time counts from one day."""

    start: datetime = Field(description="That day, on which the most patients began.")
    is_shared: bool = Field(description="Whether over half of them did.")
    earliest: datetime = Field(description="Of all visits.")
    latest: datetime


class SavedModel(BaseModel):
    """Its references are prototypes, or else the scaled series of the patients, without ids."""

    version: Literal[1, 2] = 2
    model: str
    kind: Literal["table", "series"]
    preparation: Preparation = Field(description="With the timeline and origin that were used.")
    time_unit: str | None
    dates: StudyDates | None = None
    units: dict[str, str] = {}
    ranges: dict[str, tuple[float, float]] = Field({}, description="To tell codes from values.")
    scaling: Scaling
    feature_scaling: Scaling | None
    method: Method
    admissibility: Admissibility
    references: list[list[list[float]]]
    reference_labels: list[int]
    usual_distances: list[float] = Field(description="Within which 99% of each cluster lies.")
