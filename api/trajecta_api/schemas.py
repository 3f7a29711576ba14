"""The bodies of answers."""

import functools
import operator
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from trajecta.registry import ANALYSES
from trajecta.tables.summary import Summary
from trajecta_shared.errors import Problem
from trajecta_shared.records import Row
from trajecta_shared.tables import Status

if TYPE_CHECKING:
    AnySpec = AnyResult = Any
else:
    AnySpec, AnyResult = (
        functools.reduce(operator.or_, kinds) for kinds in zip(*ANALYSES.values(), strict=True)
    )


class _Upload(BaseModel):
    id: str
    name: str | None
    created_at: datetime


class Dataset(Summary, _Upload):  # in this order, the id comes first
    @classmethod
    def of(cls, row: Row) -> "Dataset":
        return cls(**row.summary, id=row.id, name=row.name, created_at=row.created_at)


class Job(BaseModel):
    id: str
    status: Status
    progress: float = Field(description="From 0 to 1.")
    stage: str | None
    error: Problem | None
    spec: dict[str, Any] = Field(description="With its defaults, and without inline data.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, row: Row) -> "Job":
        return cls.model_validate(row, from_attributes=True)


class DatasetPage(BaseModel):
    items: list[Dataset]
    next_cursor: str | None


class JobPage(BaseModel):
    items: list[Job]
    next_cursor: str | None


class Label(BaseModel):
    patient: str
    cluster: int | None = Field(description="From 0; -1 is noise; null if excluded.")
    excluded: str | None = Field(description="Why the patient has no cluster.")


class Health(BaseModel):
    status: str = "ok"
